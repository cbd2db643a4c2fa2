//! `m-index`: one trie, whose leaves are cells that were split as they filled. A cell's rows lie together in the store, in
//! the order of their *keys*: their distances to their closest pivot.

use std::io;
use std::ops::Range;

use pivotry_codecs::Damage;
use pivotry_codecs::container::Section;
use pivotry_codecs::postings::Tally;

use super::tries::{Deal, Tries};
use super::{Effort, Postings};
use crate::Result;
use crate::similarity::bounds::Sweep;
use crate::similarity::sorter::Sorter;

/// A cell with more rows is split.
const CAPACITY: usize = 128;

pub(super) struct MIndex {
    pub(super) tries: Tries,
    /// An `f32` for each row.
    pub(super) keys: Section,
}

impl MIndex {
    /// A row's code is its prefix and its key.
    pub(super) fn new<'a>(codes: impl Iterator<Item = &'a [u8]> + Clone, deal: Deal) -> io::Result<Self> {
        let keys = Vec::from_iter(codes.clone().map(|code| code.last_chunk().copied().map_or(0.0, f32::from_le_bytes)));
        Ok(Self { tries: Tries::new(codes, deal, CAPACITY)?, keys: Section::of_values(&keys) })
    }

    /// The rows by cell and key. Once they are stored so, a cell's places are its rows.
    pub(super) fn order(&self) -> Result<Vec<u32>, Damage> {
        let (cells, keys, mut order) = (&self.tries.tries[0], self.keys.to_vec::<f32>()?, Vec::new());
        cells.walk(|_, places| {
            let first = order.len();
            order.extend(cells.rows(places.unwrap_or_default())?);
            order[first..].sort_by(|&a, &b| keys[a as usize].total_cmp(&keys[b as usize]));
            Ok::<_, Damage>(true)
        })?;
        Ok(order)
    }

    /// The part of a cell whose keys are between two. It is empty if the whole cell lies inside or outside that ring.
    fn between(&self, cell: Range<usize>, [least, most]: [f32; 2]) -> Result<Range<usize>, Damage> {
        let keys = self.keys.get(4 * cell.start..4 * cell.end)?.as_chunks().0;
        let start = keys.partition_point(|&key| f32::from_le_bytes(key) < least);
        let len = keys[start..].partition_point(|&key| f32::from_le_bytes(key) <= most);
        Ok(cell.start + start..cell.start + start + len)
    }
}

impl Postings for MIndex {
    fn sections(&self) -> Vec<&Section> {
        self.tries.sections().into_iter().chain([&self.keys]).collect()
    }

    fn tally(&self, distances: &[f32], effort: Effort, sorter: &mut Sorter, tally: &mut Tally) -> Result<f32, Damage> {
        self.tries.tally(distances, effort.rows as f32, sorter, tally)
    }

    fn cells(&self, distances: &[f32], sorter: &mut Sorter, sweep: &mut Sweep) -> Result<bool> {
        let closest = sorter.closest(distances, self.tries.deal.depth);
        let distance = |pivot: u8| distances.get(usize::from(pivot)).copied().unwrap_or(0.0);
        self.tries.tries[0].walk(|prefix, cell| -> Result<bool> {
            let Some((&last, before)) = prefix.split_last() else { return Ok(true) };
            // The rows here are no farther from the last pivot than from any that the prefix has yet to name.
            let rival = closest.iter().map(|&pivot| pivot as u8).find(|pivot| !before.contains(pivot)).unwrap_or(last);
            if sweep.ring(distance(last))[0] > sweep.ring(distance(rival))[1] {
                return Ok(false);
            }
            if let Some(cell) = cell {
                sweep.visit(self.between(cell, sweep.ring(distance(prefix[0])))?)?;
            }
            Ok(true)
        })?;
        Ok(true)
    }
}
