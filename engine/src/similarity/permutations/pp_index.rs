//! `pp-index`: the pivots are dealt into sets, and each set has a trie of the rows' prefixes. A query reads its own
//! prefix in each, then the prefixes that stray least from it. The candidates are the rows that turn up early and often.

use std::io;

use pivotry_codecs::Damage;
use pivotry_codecs::container::Section;
use pivotry_codecs::postings::{Tally, Trie};

use super::Postings;
use crate::similarity::sorter::Sorter;

/// A leaf with more rows is split.
const LEAF: usize = 24;
/// What straying costs at each depth, against the one before.
const FADE: f32 = 0.75;

/// How the pivots are dealt. Pivot `p` is number `p / sets` of set `p % sets`.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) struct Deal {
    pub(super) sets: usize,
    /// Of a prefix.
    pub(super) depth: usize,
}

impl Deal {
    /// A set has at most 256 pivots, so that each is a byte.
    pub(super) fn new(pivots: usize, sets: Option<usize>, depth: Option<usize>) -> Self {
        let sets = sets.unwrap_or(8).clamp(pivots.div_ceil(256), pivots);
        Self { sets, depth: depth.unwrap_or(5).min(pivots / sets) }
    }

    /// Appends a prefix for each set.
    pub(super) fn prefixes(self, distances: &[f32], sorter: &mut Sorter, out: &mut Vec<u8>) {
        for set in 0..self.sets {
            out.extend(sorter.closest(&self.of_set(set, distances), self.depth).iter().map(|&pivot| pivot as u8));
        }
    }

    fn of_set(self, set: usize, distances: &[f32]) -> Vec<f32> {
        distances.iter().skip(set).step_by(self.sets).copied().collect()
    }
}

pub(super) struct PpIndex {
    pub(super) tries: Vec<Trie>,
    pub(super) deal: Deal,
    /// Its rows, for each that the pivots were chosen for.
    pub(super) share: f32,
}

impl PpIndex {
    /// `prefixes` has what [`Deal::prefixes`] gave for each row.
    pub(super) fn new(prefixes: &[u8], deal: Deal) -> io::Result<Self> {
        let of_set = |set| Vec::from_iter(prefixes.chunks_exact(deal.depth).skip(set).step_by(deal.sets));
        let tries = (0..deal.sets).map(|set| Trie::new(&of_set(set), LEAF)).collect::<Result<_, _>>()?;
        Ok(Self { tries, deal, share: 1.0 })
    }
}

impl Postings for PpIndex {
    fn sections(&self) -> Vec<&Section> {
        self.tries.iter().flat_map(Trie::sections).collect()
    }

    fn least_reach(&self, k: usize) -> f32 {
        (40.0 + 3.0 * k as f32).sqrt()
    }

    /// The square of the reach is the number of rows to take from each trie.
    fn tally(&self, distances: &[f32], reach: f32, sorter: &mut Sorter, tally: &mut Tally) -> Result<f32, Damage> {
        let wanted = (reach * reach * self.share).max(1.0);
        let (most, mut cost) = (f32::from(u16::MAX) / self.deal.sets as f32, 0.0);
        for (set, trie) in self.tries.iter().enumerate() {
            let distances = self.deal.of_set(set, distances);
            let distance = |pivot: u32| distances.get(pivot as usize).copied().unwrap_or(0.0);
            let own = sorter.closest(&distances, self.deal.depth).iter().zip(0..);
            let own = Vec::from_iter(own.map(|(&pivot, depth)| (distance(pivot), FADE.powi(depth))));
            let toll = |depth: usize, pivot: u8| {
                own.get(depth).map_or(0.0, |&(own, weight)| weight * (distance(pivot.into()) - own).max(0.0))
            };
            let gain = |before: usize| (most * (1.0 - 0.75 * (before as f32 / wanted).sqrt())) as u16;
            cost += 300.0 + 3.0 * wanted + 18.0 * trie.tally(wanted as usize, toll, gain, tally)? as f32;
        }
        Ok(cost)
    }
}
