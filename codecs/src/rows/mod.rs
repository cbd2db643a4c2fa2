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
