//! The inverted files of the permutation methods, and the counters that queries add their postings to.

mod buckets;
mod codes;
mod fst_check;
mod positions;
mod roaring_lists;
mod tally;
#[cfg(test)]
mod tests;
mod trie;

pub use buckets::Buckets;
pub use codes::{GROUP, Gap, Region};
pub use positions::PositionLists;
pub use roaring_lists::RoaringLists;
pub use tally::Tally;
pub use trie::{Leaves, Trie};

use std::ops::Range;

use crate::Damage;
use crate::container::Section;

/// Groups rows by list. `postings` yields each list and row, by rising row. Returns where each list starts, then the
/// end, and the rows.
fn invert(lists: usize, postings: impl Iterator<Item = (usize, u32)> + Clone) -> (Vec<u64>, Vec<u32>) {
    let mut starts = vec![0u64; lists + 2];
    postings.clone().for_each(|(list, _)| starts[list + 2] += 1);
    (2..starts.len()).for_each(|list| starts[list] += starts[list - 1]);
    let mut rows = vec![0; starts[lists + 1] as usize];
    postings.for_each(|(list, row)| {
        rows[starts[list + 1] as usize] = row;
        starts[list + 1] += 1;
    });
    starts.pop();
    (starts, rows)
}

/// The items of a list, from a section of `u64` starts.
fn span(starts: &Section, list: usize) -> Result<Range<usize>, Damage> {
    Ok(starts.read::<u64>(list)? as usize..starts.read::<u64>(list + 1)? as usize)
}

/// A range of a section of `u32`.
fn rows_in(rows: &Section, range: Range<usize>) -> Result<impl ExactSizeIterator<Item = u32>, Damage> {
    let bytes = rows.get(range.start.saturating_mul(4)..range.end.saturating_mul(4))?;
    Ok(bytes.as_chunks().0.iter().map(|&row| u32::from_le_bytes(row)))
}
