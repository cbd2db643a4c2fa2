//! The rows of a column that a search may return.

use std::ops::Range;

use pivotry_codecs::RowSet;

use crate::Result;

/// Up to one row in so many, a list of the rows that are shown is smaller than a bit for each row.
const SPARSE: usize = 32;

#[derive(Clone)]
pub(super) enum Shown {
    /// Of so many rows, all but the hidden ones.
    AllBut(usize, RowSet),
    /// Sorted.
    Only(Box<[u32]>),
}

impl Shown {
    pub(super) fn all(rows: usize) -> Self {
        Self::AllBut(rows, RowSet::default())
    }

    /// The `chosen` among so many `rows`. They are in any order, and those that are not there are left out.
    pub(super) fn only(rows: usize, mut chosen: Vec<u32>) -> Self {
        if chosen.len() > rows / SPARSE {
            return Self::AllBut(rows, RowSet::all_but(rows, &chosen));
        }
        chosen.sort_unstable();
        chosen.dedup();
        chosen.truncate(chosen.partition_point(|&row| (row as usize) < rows));
        Self::Only(chosen.into())
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::AllBut(rows, hidden) => rows.saturating_sub(hidden.len()),
            Self::Only(rows) => rows.len(),
        }
    }

    /// Whether no row is hidden, for sure.
    pub(super) fn is_all(&self) -> bool {
        matches!(self, Self::AllBut(_, hidden) if hidden.is_empty())
    }

    #[inline]
    pub(super) fn contains(&self, row: u32) -> bool {
        match self {
            Self::AllBut(_, hidden) => !hidden.contains(row),
            Self::Only(rows) => rows.binary_search(&row).is_ok(),
        }
    }

    pub(super) fn has_any(&self, mut range: Range<u32>) -> bool {
        match self {
            Self::AllBut(_, hidden) => range.any(|row| !hidden.contains(row)),
            Self::Only(rows) => {
                rows.get(rows.partition_point(|&row| row < range.start)).is_some_and(|&row| row < range.end)
            }
        }
    }

    pub(super) fn hide(&mut self, row: u32) {
        match self {
            Self::AllBut(_, hidden) => hidden.insert(row),
            Self::Only(rows) => *rows = rows.iter().copied().filter(|&other| other != row).collect(),
        }
    }

    /// Gives `each` all the rows in order, up to `most` at a time and never none.
    pub(super) fn in_runs(&self, most: usize, mut each: impl FnMut(&[u32]) -> Result<()>) -> Result<()> {
        let (count, hidden) = match self {
            Self::AllBut(count, hidden) => (*count, hidden),
            Self::Only(rows) => return rows.chunks(most).try_for_each(each),
        };
        let mut rows = Vec::new();
        for first in (0..count).step_by(most) {
            hidden.push_others(first..count.min(first + most), &mut rows);
            if rows.len() >= most {
                each(&rows[..most])?;
                rows.drain(..most);
            }
        }
        rows.chunks(most).try_for_each(each)
    }

    pub(super) fn to_vec(&self) -> Vec<u32> {
        let mut rows = Vec::with_capacity(self.len());
        match self {
            Self::AllBut(count, hidden) => hidden.push_others(0..*count, &mut rows),
            Self::Only(only) => rows.extend_from_slice(only),
        }
        rows
    }

    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::AllBut(_, hidden) => hidden.bytes(),
            Self::Only(rows) => size_of_val(&**rows),
        }
    }
}
