//! One word's postings in one segment, read forwards.

use std::ops::Range;
use std::sync::Arc;

use tantivy::postings::{BlockSegmentPostings, TermInfo};
use tantivy::{DocId, TERMINATED};

use super::formula::Formula;
use super::outline::{MANY_REPEATS, Outline};
use super::segment_words::{BLOCK, Words};
use crate::Result;
use crate::meter::Meter;

/// A document, and the sum of the words that it has been scored for.
#[derive(Clone, Copy, Default)]
pub(super) struct Candidate {
    pub doc: DocId,
    pub score: f64,
}

pub(super) struct List<'a> {
    pub words: &'a Words,
    pub postings: &'a TermInfo,
    pub formula: Formula,
    blocks: Box<BlockSegmentPostings>,
    outline: Arc<Outline>,
    /// How many peaks lie behind.
    passed: usize,
    /// No posting that is still to come lies before this document.
    pub next: DocId,
    /// How many postings have been looked at.
    pub read: u64,
}

impl<'a> List<'a> {
    pub fn open(words: &'a Words, postings: &'a TermInfo, formula: Formula, meter: &Meter) -> Result<Self> {
        let blocks = Box::new(words.blocks(postings)?);
        let outline = match postings.doc_freq {
            ..=BLOCK => Arc::new(Outline { peaks: vec![words.peak(blocks.docs(), blocks.freqs())], table: None }),
            _ => words.outline(postings, meter)?,
        };
        Ok(Self { words, postings, formula, next: blocks.doc(0), blocks, outline, passed: 0, read: 0 })
    }

    #[inline]
    pub fn score(&self, doc: DocId, repeats: u32) -> f64 {
        self.formula.score(repeats, self.words.length(doc))
    }

    /// Shows the postings in a range, a run at a time: their documents, and how often each has the word.
    #[inline]
    pub fn read_within(&mut self, range: Range<DocId>, mut visit: impl FnMut(&Self, &[DocId], &[u32])) {
        if self.next >= range.end {
            return;
        }
        let mut from = self.blocks.seek(range.start);
        loop {
            let docs = self.blocks.docs();
            let is_last = docs.last().is_none_or(|&last| last >= range.end);
            let to = if is_last { docs.partition_point(|&doc| doc < range.end) } else { docs.len() };
            if from < to {
                visit(self, &docs[from..to], &self.blocks.freqs()[from..to]);
                self.read += (to - from) as u64;
            }
            if is_last {
                self.next = docs.get(to).copied().unwrap_or(TERMINATED);
                return;
            }
            self.blocks.advance();
            from = 0;
        }
    }

    /// Whether [`look_up`](Self::look_up) reads no blocks.
    pub fn has_table(&self) -> bool {
        self.outline.table.is_some()
    }

    /// Adds to the scores of these sorted candidates.
    pub fn look_up(&mut self, candidates: &mut [Candidate]) {
        let (words, formula) = (self.words, self.formula);
        let mut seek = |doc| {
            if doc < self.next {
                return 0;
            }
            let at = self.blocks.seek(doc);
            self.next = self.blocks.doc(at);
            if self.next == doc { self.blocks.freq(at) } else { 0 }
        };
        for Candidate { doc, score } in &mut *candidates {
            match &self.outline.table {
                Some(table) => {
                    let repeats = Some(table.get(*doc)).filter(|&repeats| repeats < MANY_REPEATS);
                    *score += formula.score_or_zero(repeats.unwrap_or_else(|| seek(*doc)), words.length(*doc));
                }
                None => {
                    if let repeats @ 1.. = seek(*doc) {
                        *score += formula.score(repeats, words.length(*doc));
                    }
                }
            }
        }
        self.read += candidates.len() as u64;
    }

    /// The most that a document in a range scores. No later range may start earlier.
    pub fn ceiling(&mut self, range: Range<DocId>) -> f64 {
        let peaks = &self.outline.peaks;
        self.passed += peaks[self.passed..].iter().take_while(|peak| peak.last_doc < range.start).count();
        let mut least = u32::MAX;
        for peak in &peaks[self.passed..] {
            least = least.min(peak.drag.to_bits());
            if peak.last_doc >= range.end - 1 {
                break;
            }
        }
        if least == u32::MAX { 0.0 } else { self.formula.ceiling(f32::from_bits(least), self.words.damping) }
    }
}
