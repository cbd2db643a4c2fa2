//! The store of dense vectors: rows of one width, kept bit for bit, and their distances to a query.

mod bound;
mod encoding;
mod exact;
mod probe;
#[cfg(test)]
mod tests;

pub use encoding::Encoding;
pub use probe::{Metric, Probe};

use crate::Damage;
use crate::container::Section;
use crate::simd::dispatch;

/// The widest vector. Up to here, sums of products of bytes fit an `i32`.
pub const MAX_WIDTH: usize = 16_384;

/// How many values a kernel takes in one step. Queries are padded with zeros to a multiple of it.
pub(crate) const GROUP: usize = 32;

/// Rows that lie one after another in a section.
#[derive(Clone)]
pub struct VectorStore {
    section: Section,
    encoding: Encoding,
    width: usize,
}

impl VectorStore {
    /// Takes `section` as rows of `width` values.
    pub fn open(section: Section, encoding: Encoding, width: usize) -> Result<Self, Damage> {
        if !(1..=MAX_WIDTH).contains(&width) || !section.len().is_multiple_of(width * encoding.size()) {
            return Err(section.damage(format_args!("{} bytes are not rows of {width} values", section.len())));
        }
        Ok(Self { section, encoding, width })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.section.len() / self.stride()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.section.is_empty()
    }

    /// The number of values in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// How the values are kept.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The bytes of all the rows.
    pub fn section(&self) -> &Section {
        &self.section
    }

    /// Fills `out`, which has the store's width, with a row's values.
    pub fn read(&self, row: u32, out: &mut [f32]) -> Result<(), Damage> {
        let record = self.section.get(self.span(row, self.stride()))?;
        dispatch!(|_| self.encoding.decode(record, out));
        Ok(())
    }

    /// Asks for a row that will be read soon.
    #[inline]
    pub fn prefetch(&self, row: u32) {
        self.section.prefetch(self.span(row, self.stride().min(Lookahead::BYTES)));
    }

    /// The bytes of a row that [`Self::lower_bounds`] reads: all of them, or the high halves of split floats.
    #[inline(always)]
    pub fn front(&self) -> usize {
        if self.encoding == Encoding::SplitF32 { self.stride() / 2 } else { self.stride() }
    }

    #[inline(always)]
    fn stride(&self) -> usize {
        self.width * self.encoding.size()
    }

    #[inline(always)]
    fn span(&self, row: u32, len: usize) -> std::ops::Range<usize> {
        let start = row as usize * self.stride();
        start..start + len
    }
}

/// Asks for a part of each of `rows` some way ahead of its turn, so that the waits overlap.
pub(crate) struct Lookahead<'a> {
    section: &'a Section,
    rows: std::slice::Iter<'a, u32>,
    stride: usize,
    part: std::ops::Range<usize>,
}

impl<'a> Lookahead<'a> {
    /// About what one core can have on its way from memory.
    const BYTES: usize = 3072;

    #[inline(always)]
    pub(crate) fn new(section: &'a Section, rows: &'a [u32], stride: usize, part: std::ops::Range<usize>) -> Self {
        let lead = Self::BYTES.div_ceil(part.len().max(128));
        let mut lookahead = Self { section, rows: rows.iter(), stride, part };
        for _ in 0..lead.min(rows.len()) {
            lookahead.advance();
        }
        lookahead
    }

    #[inline(always)]
    pub(crate) fn advance(&mut self) {
        if let Some(&row) = self.rows.next() {
            let start = row as usize * self.stride;
            self.section.prefetch(start + self.part.start..start + self.part.end);
        }
    }
}

/// Calls `visit` with each `N` bytes of `row`, the last padded with zeros, and the query's values for them.
#[inline(always)]
pub(crate) fn each_group<const N: usize, T>(row: &[u8], query: &[T], mut visit: impl FnMut(&[u8; N], &T)) {
    let (whole, rest) = row.as_chunks();
    for (group, query) in whole.iter().zip(query) {
        visit(group, query);
    }
    if let ([_, ..], Some(query)) = (rest, query.get(whole.len())) {
        let mut padded = [0; N];
        padded[..rest.len()].copy_from_slice(rest);
        visit(&padded, query);
    }
}
