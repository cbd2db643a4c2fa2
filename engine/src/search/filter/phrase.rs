//! Words in a row, or near each other.

use roaring::RoaringBitmap;
use tantivy::postings::{Postings, SegmentPostings, TermInfo};
use tantivy::schema::Field;
use tantivy::{DocId, DocSet, TERMINATED};

use super::matcher::{Clause, Site};
use super::pattern::starting;
use crate::fields::{Kinds, Scalar};
use crate::search::postings::Lists;
use crate::{Analyser, Result};

/// The deadline is looked at once in this many documents.
const RUN: usize = 128;

/// The words of a declared text, or those of the undeclared strings, which have no name.
#[derive(Clone)]
pub(super) struct Place {
    pub name: Option<String>,
    pub field: Field,
    pub analyser: Analyser,
}

/// Two words or more, as they are indexed.
pub(super) struct Phrase {
    pub place: Place,
    pub words: Vec<String>,
    /// How far, in all, they may lie from the spot that follows the word before.
    pub slop: u32,
    /// If there is one, a word that starts so must follow. There is then no slop, and one word may do.
    pub next_start: Option<String>,
}

impl Site<'_> {
    pub fn phrase(self, phrase: &Phrase) -> Result<RoaringBitmap> {
        let (name, Place { field, analyser, .. }) = (phrase.place.name.as_deref(), phrase.place.clone());
        let holding = |word: &String| Clause::Terms(field, vec![word.clone().into()]);
        let (docs, mut lists) =
            (self.matches(&Clause::And(phrase.words.iter().map(holding).collect()))?, self.lists(field)?);
        let mut postings = Vec::new();
        for word in phrase.words.iter().take_while(|_| !docs.is_empty()) {
            postings.extend(lists.find(word.as_bytes())?.map(|list| lists.with_positions(&list)).transpose()?);
        }
        let (mut chain, mut ends, mut loose) = (Chain::default(), Vec::new(), RoaringBitmap::new());
        let exact = self.sifted(&docs, RUN, |doc| {
            let chains = chain.follow(postings.iter_mut(), phrase.slop, |postings, out| positions(postings, doc, out));
            if phrase.next_start.is_some() {
                ends.extend(chains.iter().map(|&(last, _)| (doc, last + 1)));
            }
            let least = chains.iter().map(|&(_, slop)| slop).min();
            loose.extend(least.is_some_and(|slop| slop > 0).then_some(doc));
            Ok(least == Some(0))
        })?;
        if let Some(start) = &phrase.next_start {
            let mut found = self.found();
            lists.for_each_term(&starting(start.as_bytes()), |lists, _, list| {
                docs_with_word_at(lists, list, &ends, |doc| found.add(&[doc]))
            })?;
            return Ok(found.finish());
        }
        // Slop can bridge the gap that the index leaves between two texts, so only the document can tell.
        let is_here =
            |path: &str| name.map_or_else(|| self.segment.schema().field_type(path).is_none(), |name| name == path);
        let has_phrase = |text: &str| {
            let words = analyser.words(text);
            let find = |wanted: &String, out: &mut Vec<u32>| {
                *out = words.iter().filter(|(_, word)| word == wanted).map(|&(at, _)| at as u32).collect();
            };
            let is_date = name.is_none() && Scalar::string(text).kind() == Kinds::DATE;
            !is_date && !Chain::default().follow(phrase.words.iter(), phrase.slop, find).is_empty()
        };
        Ok(exact | self.confirmed(loose, is_here, has_phrase)?)
    }
}

/// Buffers for following a phrase through one document.
#[derive(Default)]
struct Chain {
    positions: Vec<u32>,
    reached: Vec<(u32, u32)>,
    before: Vec<(u32, u32)>,
}

impl Chain {
    /// Each position where the phrase can end, with the least slop that takes. `find` sets a word's rising positions.
    fn follow<W>(
        &mut self,
        words: impl Iterator<Item = W>,
        slop: u32,
        mut find: impl FnMut(W, &mut Vec<u32>),
    ) -> &[(u32, u32)] {
        let Self { positions, reached, before } = self;
        for (number, word) in words.enumerate() {
            std::mem::swap(reached, before);
            reached.clear();
            if number > 0 && before.is_empty() {
                break;
            }
            find(word, positions);
            let mut near = &before[..];
            for &position in &*positions {
                while near.first().is_some_and(|&(last, _)| last + 1 + slop < position) {
                    near = &near[1..];
                }
                let near = near.iter().take_while(|&&(last, _)| last < position + slop);
                let least = near.map(|&(last, spent)| spent + position.abs_diff(last + 1)).min();
                let least = if number == 0 { Some(0) } else { least.filter(|&least| least <= slop) };
                reached.extend(least.map(|least| (position, least)));
            }
        }
        reached
    }
}

/// Those in a document that the list has.
fn positions(postings: &mut SegmentPostings, doc: DocId, out: &mut Vec<u32>) {
    out.clear();
    if postings.doc() <= doc && postings.seek(doc) == doc {
        postings.positions(out);
    }
}

/// Gives each document that has a list's word at one of the sorted `spots`.
fn docs_with_word_at(
    lists: &mut Lists,
    list: &TermInfo,
    mut spots: &[(DocId, u32)],
    mut take: impl FnMut(DocId),
) -> Result<()> {
    if spots.is_empty() {
        return Ok(());
    }
    let (mut postings, mut found) = (lists.with_positions(list)?, Vec::new());
    while postings.doc() != TERMINATED {
        lists.step()?;
        spots = &spots[spots.partition_point(|&(doc, _)| doc < postings.doc())..];
        let Some(&(doc, _)) = spots.first() else { break };
        positions(&mut postings, doc, &mut found);
        let here = spots.split_off(..spots.partition_point(|spot| spot.0 == doc)).unwrap_or_default();
        if here.iter().any(|(_, position)| found.binary_search(position).is_ok()) {
            take(doc);
        }
    }
    Ok(())
}
