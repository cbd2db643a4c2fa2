//! `ppp-codes`: each trie ranks the rows, and a row's final rank is a percentile of its ranks. So the tries are read side
//! by side, and a row becomes a candidate when enough of them have shown it.

use pivotry_codecs::Damage;
use pivotry_codecs::container::Section;
use pivotry_codecs::postings::Tally;

use super::tries::{Tries, reading_cost};
use super::{Effort, Postings, fading};
use crate::similarity::sorter::Sorter;

pub(super) struct PppCodes {
    tries: Tries,
    /// How many tries must have shown a row. Until then, its score counts them.
    quorum: u16,
}

impl PppCodes {
    pub(super) fn new(tries: Tries, percentile: Option<usize>) -> Self {
        Self { quorum: (tries.deal.sets * percentile.unwrap_or(50)).div_ceil(100) as u16, tries }
    }
}

impl Postings for PppCodes {
    fn sections(&self) -> Vec<&Section> {
        self.tries.sections()
    }

    fn tally(&self, distances: &[f32], effort: Effort, sorter: &mut Sorter, tally: &mut Tally) -> Result<f32, Damage> {
        let start = |set| self.tries.nearest(set, distances, sorter).map(|leaves| (leaves, 0));
        let mut readers = (0..self.tries.deal.sets).map(start).collect::<Result<Vec<_>, _>>()?;
        let mut elected = 0;
        while elected < effort.rows
            && let Some((set, (leaves, read))) = readers.iter_mut().enumerate().min_by_key(|(_, (_, read))| *read)
            && let Some(places) = leaves.next()
        {
            *read += places.len();
            tally.lists += 1;
            tally.postings += places.len();
            let (scores, elect) = (tally.scores(), fading(elected as f32 / effort.rows as f32));
            for row in self.tries.tries[set].rows(places)? {
                if let Some(score) = scores.get_mut(row as usize) {
                    let is_elected = *score == self.quorum - 1;
                    *score = if is_elected { elect } else { *score + u16::from(*score < self.quorum) };
                    elected += usize::from(is_elected);
                }
            }
        }
        Ok(readers.iter().map(|(leaves, read)| reading_cost(*read as f32, leaves.branches())).sum())
    }
}
