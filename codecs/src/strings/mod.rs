//! Edit distances between strings of Unicode characters: one pair at a time, or a query against a block of 512.

mod alphabet;
mod block;
mod pattern;
mod profiles;
mod sweep;
mod tally;
#[cfg(test)]
mod tests;

pub use alphabet::Alphabet;
pub use block::{BLOCK_STRINGS, Block, Shape};
pub use pattern::Pattern;
pub use profiles::{Profile, Profiles};
pub use sweep::Sweep;

/// The diagonals of the edit matrix that a path of few edits can touch. Rows are the query's characters, columns the
/// other string's, and both count from 1.
#[derive(Clone, Copy)]
struct Band {
    /// How far a cell's column can be ahead of its row.
    ahead: usize,
    /// And how far behind.
    behind: usize,
}

impl Band {
    /// For paths of at most `edits` through `rows` rows, which end in any column from `shortest` to `longest`.
    fn new(rows: usize, (shortest, longest): (usize, usize), edits: usize) -> Self {
        let reach = |from: usize, to: usize| ((to + edits).saturating_sub(from) / 2).max(to.saturating_sub(from));
        Self { ahead: reach(rows, longest), behind: reach(shortest, rows) }
    }

    /// The edits to allow after `tried`, on the way to `limit`. Long strings are tried in thin bands first, which cost
    /// little beside the last and are enough for similar strings.
    fn widen(tried: usize, limit: usize) -> usize {
        Some(4 * tried.max(16)).filter(|&next| next < limit / 4).unwrap_or(limit)
    }
}
