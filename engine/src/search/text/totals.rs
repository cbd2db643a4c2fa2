//! The statistics of a population: the live documents that a searcher may see.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tantivy::postings::TermInfo;

use super::segment_words::{BLOCK, BLOCKS_PER_CHECK, POSTINGS_PER_SEEK, Words};
use crate::Result;
use crate::meter::Meter;
use crate::search::scope::Scope;
use crate::storage::lock;

/// A count is remembered for each so many documents of the population, and at most so many. They so take about as much
/// room as the list of a restriction's documents does.
const DOCUMENTS_PER_COUNT: usize = 16;
const MAX_COUNTS: usize = 1 << 14;

/// How many documents have words in a place, and how many words in all.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub documents: u64,
    pub words: u64,
}

impl Totals {
    pub fn count(&mut self, length: u64) {
        self.documents += u64::from(length > 0);
        self.words += length;
    }
}

/// What BM25 needs to know of some words: under each place's number, its totals and how many documents have each.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct WordCounts(pub(super) BTreeMap<usize, (Totals, BTreeMap<String, u64>)>);

impl WordCounts {
    /// Adds those of other documents.
    pub fn add(&mut self, other: Self) {
        for (place, (more, words)) in other.0 {
            let (totals, holders) = self.0.entry(place).or_default();
            (totals.documents, totals.words) = (totals.documents + more.documents, totals.words + more.words);
            words.into_iter().for_each(|(word, count)| *holders.entry(word).or_default() += count);
        }
    }

    pub(super) fn of(&self, place: usize, word: &str) -> Option<(Totals, u64)> {
        let (totals, holders) = self.0.get(&place)?;
        Some((*totals, *holders.get(word)?))
    }
}

/// What has been counted so far.
#[derive(Default)]
pub(crate) struct TextTotals {
    places: Mutex<FxHashMap<usize, Totals>>,
    /// For common words, by their place, the first segment that has them, and the offset of their list there.
    holders: Mutex<FxHashMap<(u32, u32, usize), u64>>,
}

impl TextTotals {
    /// On the heap.
    pub fn bytes(&self) -> usize {
        fn of<K, V>(map: &Mutex<FxHashMap<K, V>>) -> usize {
            lock(map).capacity() * (size_of::<(K, V)>() + 1) * 8 / 7
        }
        of(&self.places) + of(&self.holders)
    }

    pub(super) fn totals(&self, place: usize, segments: &[&Words], scope: &Scope, meter: &Meter) -> Result<Totals> {
        if let Some(&totals) = lock(&self.places).get(&place) {
            return Ok(totals);
        }
        let mut totals = Totals::default();
        for (segment, words) in segments.iter().enumerate() {
            let population = scope.population(segment);
            if population.is_all() || words.totals.documents == 0 {
                totals.documents += words.totals.documents;
                totals.words += words.totals.words;
                continue;
            }
            for (seen, doc) in population.iter().enumerate() {
                totals.count(words.length(doc).into());
                if seen.is_multiple_of(BLOCK as usize * BLOCKS_PER_CHECK) {
                    meter.check()?;
                }
            }
        }
        lock(&self.places).insert(place, totals);
        Ok(totals)
    }

    /// How many documents have the word whose list in each segment is given.
    pub(super) fn holders(
        &self,
        place: usize,
        lists: &[Option<(&Words, TermInfo)>],
        scope: &Scope,
        meter: &Meter,
    ) -> Result<u64> {
        let present = || lists.iter().enumerate().filter_map(|(segment, list)| Some((segment, list.as_ref()?)));
        let count =
            || present().map(|(segment, (words, list))| count_holders(words, list, scope, segment, meter)).sum();
        let to_read = present().filter(|&(segment, _)| !scope.population(segment).is_all());
        let is_costly = to_read.map(|(_, (_, list))| u64::from(list.doc_freq)).sum::<u64>() >= BLOCK.into();
        let Some((segment, (_, list))) = present().next().filter(|_| is_costly) else { return count() };
        let word = (place as u32, segment as u32, list.postings_range.start);
        if let Some(&holders) = lock(&self.holders).get(&word) {
            return Ok(holders);
        }
        let (holders, population) = (count()?, (0..lists.len()).map(|segment| scope.population(segment).len()));
        let mut known = lock(&self.holders);
        if known.len() > (population.sum::<usize>() / DOCUMENTS_PER_COUNT).min(MAX_COUNTS) {
            // The commonest words are soon back.
            known.clear();
        }
        known.insert(word, holders);
        Ok(holders)
    }
}

fn count_holders(words: &Words, list: &TermInfo, scope: &Scope, segment: usize, meter: &Meter) -> Result<u64> {
    let (population, mut holders) = (scope.population(segment), 0);
    if population.is_all() {
        return Ok(list.doc_freq.into());
    }
    let mut steps = 0usize;
    let mut step = || {
        steps += 1;
        if steps.is_multiple_of(BLOCKS_PER_CHECK) { meter.check() } else { Ok(()) }
    };
    if population.len() * POSTINGS_PER_SEEK < list.doc_freq as usize {
        let mut blocks = words.blocks(list)?;
        for doc in population.iter() {
            let at = blocks.seek(doc);
            holders += u64::from(blocks.doc(at) == doc);
            step()?;
        }
    } else {
        words.for_each_block(list, |docs, _| {
            holders += docs.iter().filter(|&&doc| population.contains(doc)).count() as u64;
            step()
        })?;
    }
    Ok(holders)
}
