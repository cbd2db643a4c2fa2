//! Tries of the rows' prefixes, one for each set of pivots, which `pp-index`, `ppp-codes` and `m-index` read in their ways.

use std::io;

use pivotry_codecs::Damage;
use pivotry_codecs::container::Section;
use pivotry_codecs::postings::{Leaves, Tally, Trie};

use crate::similarity::sorter::Sorter;

/// The most pivots in a set, so that each is a byte.
pub(in crate::similarity) const MOST_IN_A_TRIE: usize = 256;
/// What straying costs at each depth, against the one before.
const FADE: f32 = 0.75;

/// How the pivots are dealt. Pivot `p` is number `p / sets` of set `p % sets`.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct Deal {
    pub(super) sets: usize,
    /// Of a prefix.
    pub(super) depth: usize,
}

impl Deal {
    pub(super) fn new(pivots: usize, sets: usize, depth: Option<usize>) -> Self {
        let sets = sets.clamp(pivots.div_ceil(MOST_IN_A_TRIE), pivots);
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

pub(super) struct Tries {
    pub(super) tries: Vec<Trie>,
    pub(super) deal: Deal,
}

impl Tries {
    /// Each row's code starts with what [`Deal::prefixes`] gave. A leaf with more than `leaf` rows is split.
    pub(super) fn new<'a>(codes: impl Iterator<Item = &'a [u8]> + Clone, deal: Deal, leaf: usize) -> io::Result<Self> {
        let of_set = |set| Vec::from_iter(codes.clone().map(|code| &code[set * deal.depth..][..deal.depth]));
        Ok(Self { tries: (0..deal.sets).map(|set| Trie::new(&of_set(set), leaf)).collect::<Result<_, _>>()?, deal })
    }

    pub(super) fn sections(&self) -> Vec<&Section> {
        self.tries.iter().flat_map(Trie::sections).collect()
    }

    /// A trie's leaves, from the query's own on to those whose prefixes stray most from it.
    pub(super) fn nearest(
        &self,
        set: usize,
        distances: &[f32],
        sorter: &mut Sorter,
    ) -> Result<Leaves<'_, impl Fn(usize, u8) -> f32 + use<>>, Damage> {
        let distances = self.deal.of_set(set, distances);
        let own = sorter.closest(&distances, self.deal.depth).iter().zip(0..);
        let own = Vec::from_iter(own.map(|(&pivot, depth)| (distances[pivot as usize], FADE.powi(depth))));
        self.tries[set].cheapest(move |depth, pivot| {
            let step = own.get(depth).zip(distances.get(usize::from(pivot)));
            step.map_or(0.0, |(&(own, weight), distance)| weight * (distance - own).max(0.0))
        })
    }

    /// Raises about `wanted` rows from each trie, the earlier the more. Returns about the nanoseconds that this takes.
    pub(super) fn tally(
        &self,
        distances: &[f32],
        wanted: f32,
        sorter: &mut Sorter,
        tally: &mut Tally,
    ) -> Result<f32, Damage> {
        let mut cost = 0.0;
        for (set, trie) in self.tries.iter().enumerate() {
            let (mut leaves, mut found) = (self.nearest(set, distances, sorter)?, 0.0);
            while found < wanted
                && let Some(places) = leaves.next()
            {
                let gain = super::fading(found / wanted) / self.deal.sets as u16;
                found += places.len() as f32;
                tally.lists += 1;
                tally.add(trie.rows(places)?, gain);
            }
            cost += reading_cost(found, leaves.branches());
        }
        Ok(cost)
    }
}

/// About the nanoseconds of taking so many rows from a trie.
pub(super) fn reading_cost(rows: f32, branches: usize) -> f32 {
    300.0 + 3.0 * rows + 18.0 * branches as f32
}
