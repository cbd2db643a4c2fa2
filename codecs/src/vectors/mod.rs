//! The store of dense vectors: rows of one width, kept bit for bit, and their distances to a query.

mod bound;
mod encoding;
mod exact;
mod miniatures;
mod previews;
mod probe;
#[cfg(test)]
mod tests;

pub use encoding::Encoding;
pub(crate) use exact::total;
pub use miniatures::Miniatures;
pub use previews::{PreviewBuffers, Previewer, Previews};
pub use probe::{Metric, Probe};

use crate::Damage;
use crate::container::Section;
use crate::simd::{dispatch, prefetch, prefetch_line};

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

    /// Fills `out` with the values of `rows`, one after another.
    pub fn read_all(&self, rows: &[u32], out: &mut [f32]) -> Result<(), Damage> {
        dispatch!(|_| self.each_row(
            (rows, self.stride()),
            true,
            out.chunks_exact_mut(self.width),
            #[inline(always)]
            |record, out| self.encoding.decode(record.bytes(), out)
        ))
    }

    /// Asks for a row that will be read soon.
    #[inline]
    pub fn prefetch(&self, row: u32) {
        self.section.prefetch(self.span(row, self.stride().min(Lookahead::BYTES)));
    }

    /// The bytes of a row that [`Self::lower_bounds`] reads.
    #[inline(always)]
    pub fn front(&self) -> usize {
        self.width * self.encoding.front()
    }

    #[inline(always)]
    fn stride(&self) -> usize {
        self.width * self.encoding.size()
    }

    /// Sets each of `outs` from the first `len` bytes of one of `rows`. They are all verified first, so that the loop has
    /// nothing else to do.
    #[inline(always)]
    fn each_row<T>(
        &self,
        (rows, len): (&[u32], usize),
        revisited: bool,
        outs: impl IntoIterator<Item = T>,
        mut set: impl FnMut(Record, T),
    ) -> Result<(), Damage> {
        let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else { return Ok(()) };
        let (stride, is_run) = (self.stride(), rows.is_sorted() && ((last - first) as usize) < 2 * rows.len());
        // The processor follows a stream by itself.
        let scattered = if is_run && len == stride { &[] } else { rows };
        let mut ahead = Lookahead::new(&self.section, scattered, stride, len, revisited);
        // A run is verified whole, unless there is damage, which may lie between its rows.
        if !is_run || self.section.get(first as usize * stride..self.span(last, len).end).is_err() {
            for &row in rows {
                self.section.get(self.span(row, len))?;
            }
        }
        let (bytes, mut outs) = (self.section.unverified(), outs.into_iter());
        for &row in rows {
            let Some(out) = outs.next() else { break };
            ahead.advance();
            set(Record { onward: &bytes[row as usize * stride..], len }, out);
        }
        Ok(())
    }

    #[inline(always)]
    fn span(&self, row: u32, len: usize) -> std::ops::Range<usize> {
        let start = row as usize * self.stride();
        start..start + len
    }
}

/// Asks for the start of each of `rows` some way ahead of its turn, so that the waits overlap.
struct Lookahead<'a> {
    bytes: &'a [u8],
    rows: std::slice::Iter<'a, u32>,
    stride: usize,
    len: usize,
    /// Whether they should stay in the caches.
    revisited: bool,
}

impl<'a> Lookahead<'a> {
    /// About what one core can have on its way from memory.
    const BYTES: usize = 6144;

    #[inline(always)]
    fn new(section: &'a Section, rows: &'a [u32], stride: usize, len: usize, revisited: bool) -> Self {
        let (bytes, lead) = (section.unverified(), Self::BYTES.div_ceil(len.max(128)));
        // A line of each row first, so that the processor looks up their pages side by side.
        for &row in rows.iter().take(if revisited { 0 } else { 64 }) {
            prefetch_line::<true>(bytes.as_ptr().wrapping_add(row as usize * stride));
        }
        let mut lookahead = Self { bytes, rows: rows.iter(), stride, len, revisited };
        for _ in 0..lead.min(rows.len()) {
            lookahead.advance();
        }
        lookahead
    }

    #[inline(always)]
    fn advance(&mut self) {
        if let Some(&row) = self.rows.next() {
            let start = row as usize * self.stride;
            let bytes = self.bytes.get(start..start + self.len).unwrap_or_default();
            if self.revisited { prefetch::<false>(bytes) } else { prefetch::<true>(bytes) }
        }
    }
}

/// A part of a row, and the bytes after it, which let its last group be loaded whole.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    onward: &'a [u8],
    len: usize,
}

impl<'a> Record<'a> {
    #[inline(always)]
    fn bytes(self) -> &'a [u8] {
        &self.onward[..self.len]
    }

    /// Calls `visit` with each `N` bytes, the last padded with zeros, and the query's values for them.
    #[inline(always)]
    fn each_group<const N: usize, T>(self, query: &[T], mut visit: impl FnMut(&[u8; N], &T)) {
        const MASKS: [[u8; 4 * GROUP]; 2] = [[u8::MAX; 4 * GROUP], [0; 4 * GROUP]];
        let (whole, rest) = self.bytes().as_chunks();
        for (group, query) in whole.iter().zip(query) {
            visit(group, query);
        }
        if let ([_, ..], Some(query)) = (rest, query.get(whole.len())) {
            let mut padded = [0; N];
            match self.onward[N * whole.len()..].first_chunk::<N>() {
                Some(group) => {
                    let mask = &MASKS.as_flattened()[4 * GROUP - rest.len()..][..N];
                    for at in 0..N {
                        padded[at] = group[at] & mask[at];
                    }
                }
                None => padded = pad(rest),
            }
            visit(&padded, query);
        }
    }
}

/// A sum that overflowed says nothing.
#[inline(always)]
fn finite(low: f32) -> f32 {
    if low.is_finite() { low } else { f32::NEG_INFINITY }
}

#[cold]
fn pad<const N: usize>(bytes: &[u8]) -> [u8; N] {
    std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
}
