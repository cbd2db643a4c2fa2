use super::{invert, rows_in, span};
use crate::Damage;
use crate::container::Section;

/// For each pivot and position, the rows whose prefixes have that pivot there.
pub struct PositionLists {
    starts: Section,
    rows: Section,
    length: usize,
}

impl PositionLists {
    /// Inverts `prefixes`, which holds `length` pivots below `pivots` for each row.
    pub fn new(prefixes: &[u16], length: usize, pivots: usize) -> Self {
        let postings = prefixes.chunks_exact(length).zip(0..).flat_map(|(prefix, row)| {
            prefix.iter().enumerate().map(move |(position, &pivot)| (usize::from(pivot) * length + position, row))
        });
        let (starts, rows) = invert(pivots * length, postings);
        Self::open([Section::of_values(&starts), Section::of_values(&rows)], length)
    }

    /// Opens the starts and the rows.
    pub fn open([starts, rows]: [Section; 2], length: usize) -> Self {
        Self { starts, rows, length }
    }

    /// What [`Self::open`] took.
    pub fn sections(&self) -> [&Section; 2] {
        [&self.starts, &self.rows]
    }

    /// The rows that have `pivot` at `position`, counting from 0.
    #[inline]
    pub fn rows(&self, pivot: usize, position: usize) -> Result<impl ExactSizeIterator<Item = u32>, Damage> {
        rows_in(&self.rows, span(&self.starts, pivot.saturating_mul(self.length).saturating_add(position))?)
    }
}
