//! One word's postings in one segment, read forwards.

use std::ops::Range;
use std::sync::Arc;

use tantivy::postings::{BlockSegmentPostings, TermInfo};
use tantivy::{DocId, TERMINATED};

use super::formula::{Damping, Formula};
use super::segment_words::{BLOCK, Peak, Words};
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
    /// No posting that is still to come lies before this document.
    pub next: DocId,
    /// How many postings have been looked at.
    pub read: u64,
}

impl<'a> List<'a> {
    pub fn open(words: &'a Words, postings: &'a TermInfo, formula: Formula) -> Result<Self> {
        let blocks = Box::new(words.blocks(postings)?);
        Ok(Self { words, postings, formula, next: blocks.doc(0), blocks, read: 0 })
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

    /// Adds to the scores of these sorted candidates, by seeking each.
    pub fn look_up(&mut self, candidates: &mut [Candidate]) {
        for candidate in candidates {
            if candidate.doc >= self.next {
                let at = self.blocks.seek(candidate.doc);
                (self.next, self.read) = (self.blocks.doc(at), self.read + 1);
                if self.next == candidate.doc {
                    candidate.score += self.score(candidate.doc, self.blocks.freq(at));
                }
            }
        }
    }

    /// For a list that has not been read yet.
    pub fn ceilings(&self, meter: &Meter) -> Result<Ceilings> {
        let peaks = match self.postings.doc_freq {
            ..=BLOCK => Arc::from([self.words.peak(self.blocks.docs(), self.blocks.freqs())]),
            _ => self.words.peaks(self.postings, meter)?,
        };
        Ok(Ceilings { peaks, passed: 0, formula: self.formula, damping: Damping::new(self.words.totals) })
    }
}

/// Bounds on a list's scores, for ranges of documents that never move back.
pub(super) struct Ceilings {
    peaks: Arc<[Peak]>,
    passed: usize,
    formula: Formula,
    damping: Damping,
}

impl Ceilings {
    pub fn within(&mut self, range: Range<DocId>) -> f64 {
        self.passed += self.peaks[self.passed..].iter().take_while(|peak| peak.last_doc < range.start).count();
        let mut least = u32::MAX;
        for peak in &self.peaks[self.passed..] {
            least = least.min(peak.drag.to_bits());
            if peak.last_doc >= range.end - 1 {
                break;
            }
        }
        if least == u32::MAX { 0.0 } else { self.formula.ceiling(f32::from_bits(least), self.damping) }
    }
}
