//! `permutation-scan`: no lists. The query's permutation is compared with every row's.

use pivotry_codecs::Damage;
use pivotry_codecs::container::Section;
use pivotry_codecs::postings::{GROUP, Gap, Tally};

use super::{Effort, Postings};
use crate::Ranking;
use crate::similarity::sorter::Sorter;

/// A byte for each pivot's position, or under [`Gap::Hamming`] a bit that is set if it is in the closer half.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Positions {
    pivots: usize,
    gap: Gap,
}

impl Positions {
    pub(super) fn new(pivots: usize, ranking: Option<Ranking>) -> Self {
        let gap = match ranking {
            Some(Ranking::Footrule) => Gap::Footrule,
            Some(Ranking::Rho) => Gap::Rho,
            Some(Ranking::Hamming) | None => Gap::Hamming,
        };
        Self { pivots, gap }
    }

    pub(super) fn size(self) -> usize {
        self.pivots.div_ceil(if self.gap == Gap::Hamming { 8 } else { 1 }).next_multiple_of(GROUP)
    }

    pub(super) fn write(self, distances: &[f32], sorter: &mut Sorter, out: &mut Vec<u8>) {
        let start = out.len();
        out.resize(start + self.size(), 0);
        let code = &mut out[start..];
        if self.gap == Gap::Hamming {
            let closer = sorter.closest_in_any_order(distances, self.pivots / 2);
            return closer.iter().for_each(|&pivot| code[pivot as usize / 8] |= 1 << (pivot % 8));
        }
        for (position, &pivot) in sorter.closest(distances, self.pivots).iter().enumerate() {
            code[pivot as usize] = (position * 256 / self.pivots.max(256)) as u8;
        }
    }
}

pub(super) struct PermutationScan {
    pub(super) codes: Section,
    pub(super) positions: Positions,
}

impl Postings for PermutationScan {
    fn tally(&self, distances: &[f32], _: Effort, sorter: &mut Sorter, tally: &mut Tally) -> Result<f32, Damage> {
        let (mut query, size) = (Vec::new(), self.positions.size());
        self.positions.write(distances, sorter, &mut query);
        self.positions.gap.score(self.codes.all()?, &query, tally.scores());
        tally.postings += self.codes.len() / size;
        Ok(5.0 * distances.len() as f32 + 0.04 * self.codes.len() as f32)
    }
}
