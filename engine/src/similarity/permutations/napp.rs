//! `napp`: the candidates are the rows that share the most pivots with the query.

use pivotry_codecs::Damage;
use pivotry_codecs::container::Section;
use pivotry_codecs::postings::{RoaringLists, Tally};

use super::{Effort, Postings};
use crate::similarity::sorter::Sorter;

pub(super) struct Napp {
    pub(super) lists: RoaringLists,
    /// Of a row's prefix.
    pub(super) length: usize,
}

impl Postings for Napp {
    fn sections(&self) -> Vec<&Section> {
        self.lists.sections().into()
    }

    fn least_reach(&self, _: usize) -> f32 {
        0.25 * self.length as f32
    }

    /// The reach is the number of the query's pivots. One more shared pivot outweighs any order, which only settles
    /// who gets in among the rows that share the fewest.
    fn tally(&self, distances: &[f32], effort: Effort, sorter: &mut Sorter, tally: &mut Tally) -> Result<f32, Damage> {
        let (closest, mut cost) = (sorter.closest(distances, effort.reach.ceil() as usize), 0.0);
        let shared = usize::from(u16::MAX) / (self.length + 1);
        for (position, &pivot) in closest.iter().enumerate() {
            let early = shared / self.length * (closest.len() - 1 - position) / closest.len();
            cost += 200.0 + 0.8 * self.lists.tally(pivot as usize, (shared + early) as u16, tally)? as f32;
        }
        Ok(cost)
    }
}
