//! `pp-index`: a query reads its own prefix in each trie, then the prefixes that stray least from it. The candidates are
//! the rows that turn up early and often.

use pivotry_codecs::Damage;
use pivotry_codecs::container::Section;
use pivotry_codecs::postings::Tally;

use super::tries::Tries;
use super::{Effort, Postings};
use crate::similarity::sorter::Sorter;

/// A leaf with more rows is split.
pub(super) const LEAF: usize = 24;

pub(super) struct PpIndex {
    pub(super) tries: Tries,
    /// Its rows, for each that the pivots were chosen for.
    pub(super) share: f32,
}

impl Postings for PpIndex {
    fn sections(&self) -> Vec<&Section> {
        self.tries.sections()
    }

    fn least_reach(&self, k: usize) -> f32 {
        (40.0 + 3.0 * k as f32).sqrt()
    }

    /// The square of the reach is the number of rows to take from each trie.
    fn tally(&self, distances: &[f32], effort: Effort, sorter: &mut Sorter, tally: &mut Tally) -> Result<f32, Damage> {
        self.tries.tally(distances, (effort.reach * effort.reach * self.share).max(1.0), sorter, tally)
    }
}
