//! `mi-file`: the candidates are the rows whose closest pivots come in about the query's order.
//!
//! A pivot that is missing from a prefix counts as being just past its end. The footrule and rho are then a constant
//! less a *gain* for each pivot that both prefixes have, so a query reads only the lists of its own pivots.

use pivotry_codecs::Damage;
use pivotry_codecs::container::Section;
use pivotry_codecs::postings::{PositionLists, Tally};

use super::{Effort, Postings};
use crate::Ranking;
use crate::similarity::sorter::Sorter;

pub(super) struct MiFile {
    pub(super) lists: PositionLists,
    /// Of a row's prefix.
    pub(super) length: usize,
    pub(super) ranking: Ranking,
    pub(super) window: Option<usize>,
}

impl MiFile {
    /// For a pivot that lies so many places before the ends of two prefixes.
    fn gain(&self, in_query: f32, in_row: f32) -> f32 {
        match self.ranking {
            Ranking::Footrule => 2.0 * in_query.min(in_row),
            _ => 2.0 * in_query * in_row,
        }
    }

    /// What a unit of gain counts in a tally, which the best row then fills.
    fn unit(&self) -> f32 {
        let length = self.length as f32;
        f32::from(u16::MAX) / (1..=self.length).map(|places| self.gain(length, places as f32)).sum::<f32>()
    }
}

impl Postings for MiFile {
    fn sections(&self) -> Vec<&Section> {
        self.lists.sections().into()
    }

    fn least_reach(&self, _: usize) -> f32 {
        0.25 * self.length as f32
    }

    /// The reach is the length of the query's prefix, whose positions are stretched to match a row's.
    fn tally(&self, distances: &[f32], effort: Effort, sorter: &mut Sorter, tally: &mut Tally) -> Result<f32, Damage> {
        let (closest, mut cost, unit) = (sorter.closest(distances, effort.reach.ceil() as usize), 0.0, self.unit());
        tally.lists += closest.len();
        for (position, &pivot) in closest.iter().enumerate() {
            let stretched = (position * self.length) as f32 / closest.len() as f32;
            let within = |at: &usize| self.window.is_none_or(|window| at.abs_diff(stretched as usize) <= window);
            for at in (0..self.length).filter(within) {
                let rows = self.lists.rows(pivot as usize, at)?;
                cost += 15.0 + 0.8 * rows.len() as f32;
                let gain = self.gain(self.length as f32 - stretched, (self.length - at) as f32);
                tally.add(rows, ((unit * gain) as u16).max(1));
            }
        }
        Ok(cost)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The objects a, b, c and d in the talk of Naidan, Boytsov and Nyberg (2015), with pivots counted from 0.
    const ORDERS: [[u16; 4]; 4] = [[0, 1, 2, 3], [0, 1, 3, 2], [2, 0, 1, 3], [3, 1, 0, 2]];

    /// Each object's distance from a, which has the gain of a perfect match.
    fn from_a(ranking: Ranking, window: Option<usize>) -> Vec<f32> {
        let file = MiFile { lists: PositionLists::new(ORDERS.as_flattened(), 4, 4), length: 4, ranking, window };
        let mut tally = Tally::default();
        tally.start(4);
        file.tally(&[1.0, 2.0, 3.0, 4.0], Effort { reach: 4.0, rows: 4 }, &mut Sorter::default(), &mut tally).unwrap();
        let scores = tally.scores();
        scores.iter().map(|&score| (f32::from(scores[0] - score) / file.unit()).round()).collect()
    }

    #[test]
    fn the_four_objects_have_the_footrules_of_the_talk() {
        assert_eq!(from_a(Ranking::Footrule, None), [0.0, 2.0, 4.0, 6.0]);
        assert_eq!(from_a(Ranking::Rho, None), [0.0, 2.0, 6.0, 14.0]);
    }

    #[test]
    fn a_window_skips_pivots_that_have_moved_farther() {
        assert_eq!(from_a(Ranking::Footrule, Some(1)), [0.0, 2.0, 8.0, 12.0]);
    }

    #[test]
    fn the_four_objects_have_the_lists_of_the_talk() {
        let lists = PositionLists::new(&ORDERS.map(|order| [order[0], order[1]]).concat(), 2, 4);
        let list = |pivot| {
            let at = |position| {
                lists.rows(pivot, position).unwrap().map(move |row| (b"abcd"[row as usize] as char, position + 1))
            };
            Vec::from_iter(at(0).chain(at(1)))
        };
        assert_eq!(list(0), [('a', 1), ('b', 1), ('c', 2)]);
        assert_eq!(list(1), [('a', 2), ('b', 2), ('d', 2)]);
        assert_eq!((list(2), list(3)), (vec![('c', 1)], vec![('d', 1)]));
    }
}
