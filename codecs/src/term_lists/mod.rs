//! An inverted file whose postings bound a score from above.
//!
//! ```text
//! lists      each term's runs. A run has the term's postings in one window of 8,192 rows
//!   run      the window's first row plus the number of postings less one (u32), and then
//!            - each posting's row in the window (u16), and then each one's weight; or,
//!            - if an eighth of the window's rows have the term, the lowest and the highest weight, and then one for
//!              every row, zero for the others
//!   weight   the upper half of an f32, rounded to the nearest but never to zero
//! terms      for each rising term, the term (u32) and the start of its list (u64); then an entry for the end
//! directory  for each value of a term's highest bits, the number of terms before it (u32); then the number of terms
//! ```
//!
//! Terms are hashes, so that the directory's buckets are even.

mod reader;
mod scores;
#[cfg(test)]
mod tests;
mod writer;

pub use reader::TermLists;
pub use scores::{Gain, Scores, Sweep};
pub use writer::{Posting, TermListsWriter};

/// The scores of so many rows stay in the fastest cache.
const WINDOW: usize = 1 << 13;

const TERM_BYTES: usize = 12;

/// The rows in the window that starts at `first`.
fn window_len(first: usize, rows: usize) -> usize {
    WINDOW.min(rows.saturating_sub(first))
}

/// Whether a run is quicker to add, 16 rows at a time, as a weight for every row.
fn is_dense(postings: usize, window_len: usize) -> bool {
    8 * postings >= window_len
}

fn bucket(term: u32, buckets: usize) -> usize {
    ((u64::from(term) * buckets as u64) >> 32) as usize
}

#[inline(always)]
fn widen(weight: &[u8; 2]) -> f32 {
    f32::from_bits(u32::from(u16::from_le_bytes(*weight)) << 16)
}
