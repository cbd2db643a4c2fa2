//! BM25, summed over the words of a query and the places that have words. Only the scope's population counts, so no
//! score depends on merges or on the filter.

mod formula;
mod leaders;
mod list;
mod outline;
mod segment_words;
mod totals;
mod walk;

use std::collections::BTreeMap;

use roaring::RoaringBitmap;
use tantivy::DocAddress;
use tantivy::postings::TermInfo;

use self::formula::Formula;
use self::leaders::Leaders;
use self::list::{Candidate, List};
pub(crate) use self::segment_words::SegmentWords;
use self::segment_words::Words;
use self::totals::Totals;
pub(crate) use self::totals::{TextTotals, WordCounts};
use self::walk::Walk;
use super::scope::Scope;
use crate::fields::{analysed, written_words};
use crate::meter::{Meter, Work};
use crate::storage::{StoredFields, TextPlace};
use crate::{Error, Result, Schema};

/// Plain words, bound to a scope.
pub(crate) struct TextQuery<'a> {
    scope: &'a Scope<'a>,
    terms: Vec<Term<'a>>,
}

/// One word in one place, which some document of the population has.
struct Term<'a> {
    formula: Formula,
    /// For each segment.
    postings: Vec<Option<(&'a Words, TermInfo)>>,
}

/// What the population has of one word in one place.
struct Sighting<'a> {
    place: usize,
    word: String,
    totals: Totals,
    holders: u64,
    postings: Vec<Option<(&'a Words, TermInfo)>>,
}

impl WordCounts {
    /// Notes those of the words in a scope's population. The arguments are as for [`TextQuery::new`].
    pub fn note(&mut self, scope: &Scope, words: &str, fields: &[&str], meter: &Meter) -> Result<()> {
        look_up(scope, (words, fields), meter, |Sighting { place, word, totals, holders, .. }| {
            self.0.entry(place).or_insert_with(|| (totals, BTreeMap::new())).1.insert(word, holders);
        })
    }
}

impl<'a> TextQuery<'a> {
    /// Searches the declared texts that are named, or with no names all that has words.
    pub fn new(scope: &'a Scope<'a>, words: &str, fields: &[&str], meter: &Meter) -> Result<Self> {
        let (pooled, mut terms) = (scope.searcher.pool.as_ref().and_then(|pool| pool.words()), Vec::new());
        look_up(scope, (words, fields), meter, |Sighting { place, word, totals, holders, postings }| {
            let (totals, holders) = pooled.and_then(|counts| counts.of(place, &word)).unwrap_or((totals, holders));
            terms.extend((holders > 0).then(|| Term { formula: Formula::new(totals, holders), postings }));
        })?;
        let highest = terms.iter().map(|term| term.formula.weight()).sum();
        terms.iter_mut().for_each(|term| term.formula.round_for_sums_to(highest));
        Ok(Self { scope, terms })
    }

    /// The best documents in scope that have any word, by falling score and then by rising key.
    pub fn top(&self, count: usize, meter: &Meter) -> Result<Vec<(f64, DocAddress)>> {
        let mut walk = Walk::new(Leaders::new(self.scope.snapshot, count), meter);
        for segment in 0..self.scope.snapshot.segments.len() {
            let visible = self.scope.visible(segment);
            if count > 0 && visible.len() > 0 {
                let max_doc = self.scope.snapshot.segments[segment].reader.max_doc();
                walk.segment(segment, max_doc, self.lists(segment, meter).collect::<Result<_>>()?, visible)?;
            }
        }
        Ok(walk.leaders.into_sorted())
    }

    /// The score of each of these documents, which are sorted. It is 0 for one without any word.
    pub fn scores(&self, docs: &[DocAddress], meter: &Meter) -> Result<Vec<f64>> {
        let mut scores = Vec::with_capacity(docs.len());
        for docs in docs.chunk_by(|a, b| a.segment_ord == b.segment_ord) {
            let mut candidates = Vec::from_iter(docs.iter().map(|doc| Candidate { doc: doc.doc_id, score: 0.0 }));
            for list in self.lists(docs[0].segment_ord as usize, meter) {
                let mut list = list?;
                for candidates in candidates.chunks_mut(walk::WIDEST) {
                    meter.check()?;
                    list.look_up(candidates);
                }
                meter.add(Work { postings: list.read, ..Work::default() });
            }
            scores.extend(candidates.iter().map(|candidate| candidate.score));
        }
        Ok(scores)
    }

    /// The documents of a segment that are in scope and have any word.
    pub fn members(&self, segment: usize, meter: &Meter) -> Result<RoaringBitmap> {
        let (visible, reader) = (self.scope.visible(segment), &self.scope.snapshot.segments[segment].reader);
        let mut bits = vec![0u8; reader.max_doc().div_ceil(8) as usize];
        for (words, postings) in self.terms.iter().filter_map(|term| term.postings[segment].as_ref()) {
            words.for_each_block(postings, |docs, _| {
                docs.iter().for_each(|&doc| bits[doc as usize / 8] |= 1 << (doc % 8));
                meter.check()
            })?;
        }
        let members = RoaringBitmap::from_lsb0_bytes(0, &bits);
        Ok(if visible.is_all() { members } else { members & visible.to_bitmap() })
    }

    fn lists(&self, segment: usize, meter: &Meter) -> impl Iterator<Item = Result<List<'_>>> {
        self.terms.iter().filter_map(move |term| {
            let (words, postings) = term.postings[segment].as_ref()?;
            meter.add(Work { lists: 1, ..Work::default() });
            Some(meter.check().and_then(|()| List::open(words, postings, term.formula, meter)))
        })
    }
}

fn look_up<'a>(
    scope: &Scope<'a>,
    (words, fields): (&str, &[&str]),
    meter: &Meter,
    mut visit: impl FnMut(Sighting<'a>),
) -> Result<()> {
    let (snapshot, written) = (scope.snapshot, written_words(words)?);
    for (number, place) in places(&snapshot.schema, fields)? {
        let segments =
            snapshot.segments.iter().map(|segment| segment.content.words.of(number, place, &segment.reader, meter));
        let segments = segments.collect::<Result<Vec<_>>>()?;
        let totals = scope.memo().text.totals(number, &segments, scope, meter)?;
        // Another shard may have words there, whose weights decide how scores are rounded.
        if totals.documents == 0 && scope.searcher.pool.is_none() {
            continue;
        }
        for word in analysed(&written, place.analyser) {
            meter.check()?;
            let find = |&words: &&'a Words| Ok(words.find(&word)?.map(|postings| (words, postings)));
            let postings = segments.iter().map(find).collect::<Result<Vec<_>>>()?;
            let holders = scope.memo().text.holders(number, &postings, scope, meter)?;
            visit(Sighting { place: number, word, totals, holders, postings });
        }
    }
    Ok(())
}

/// The places of these declared texts, or all, each with its number.
fn places(schema: &Schema, fields: &[&str]) -> Result<Vec<(usize, TextPlace)>> {
    if let Some(name) = fields.iter().find(|name| schema.text_field(name).is_none()) {
        let known = Vec::from_iter(schema.texts().map(|(name, ..)| name));
        return Err(Error::InvalidSearch(format!(
            "field {name:?} is not declared as text, so its words cannot be searched apart; the declared ones are {known:?}"
        )));
    }
    let is_wanted = |name: Option<&str>| fields.is_empty() || name.is_some_and(|name| fields.contains(&name));
    let places = StoredFields::text_places(schema).enumerate();
    Ok(places.filter(|(_, (name, _))| is_wanted(*name)).map(|(number, (_, place))| (number, place)).collect())
}

#[cfg(test)]
mod tests;
