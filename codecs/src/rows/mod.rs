//! Rows of bytes, of any lengths: as they are, or compressed.

mod packed;

use std::ops::Range;

pub use packed::{PackedRows, Packer, Unpacked};

use crate::Damage;
use crate::container::Section;

/// Rows that lie one after another in a section, and where each ends.
#[derive(Clone)]
pub struct RowStore {
    bytes: Section,
    /// A `u64` for each row.
    ends: Section,
}

impl RowStore {
    /// Takes the rows' bytes, and their ends.
    pub fn open(bytes: Section, ends: Section) -> Self {
        Self { bytes, ends }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.ends.len() / size_of::<u64>()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The size of all the rows.
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    /// A row, verified.
    #[inline]
    pub fn get(&self, row: u32) -> Result<&[u8], Damage> {
        self.bytes.get(self.span(row)?)
    }

    /// Many rows, verified. They are all asked for before any is read, unless they follow each other.
    pub fn get_all(&self, rows: &[u32]) -> Result<Vec<&[u8]>, Damage> {
        let mut found = Vec::with_capacity(rows.len());
        if let [first, .., last] = *rows
            && rows.iter().zip(first..=last).filter(|&(&row, next)| row == next).count() == rows.len()
        {
            let (mut start, end) = (self.span(first)?.start, self.span(last)?.end);
            let mut rest = self.bytes.get(start..end)?;
            for end in
                self.ends.get(first as usize * size_of::<u64>()..(last as usize + 1) * size_of::<u64>())?.as_chunks().0
            {
                let end = u64::from_le_bytes(*end) as usize;
                found.push(
                    rest.split_off(..end.wrapping_sub(start))
                        .ok_or_else(|| self.ends.damage("its rows are out of order"))?,
                );
                start = end;
            }
            return Ok(found);
        }
        rows.iter().take(32).for_each(|&row| self.prefetch(row));
        rows.iter().try_for_each(|&row| self.get(row).map(|row| found.push(row))).map(|()| found)
    }

    /// Asks for the start of a row that will be read soon.
    #[inline]
    pub fn prefetch(&self, row: u32) {
        if let Ok(span) = self.span(row) {
            self.bytes.prefetch(span.start..span.end.min(span.start.saturating_add(1024)));
        }
    }

    #[inline]
    fn span(&self, row: u32) -> Result<Range<usize>, Damage> {
        let start = if row == 0 { 0 } else { self.ends.read::<u64>(row as usize - 1)? };
        Ok(start as usize..self.ends.read::<u64>(row as usize)? as usize)
    }
}
