use std::ops::Range;

/// A set of row numbers, as bits. An empty one takes no memory.
#[derive(Clone, Debug, Default)]
pub struct RowSet {
    words: Vec<u64>,
    len: usize,
}

impl RowSet {
    /// The number of rows in the set.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether `row` is in the set.
    #[inline(always)]
    pub fn contains(&self, row: u32) -> bool {
        self.words.get(row as usize / 64).is_some_and(|word| word >> (row % 64) & 1 == 1)
    }

    /// Adds `row`.
    pub fn insert(&mut self, row: u32) {
        self.len += usize::from(!self.contains(row));
        self.words.resize(self.words.len().max(row as usize / 64 + 1), 0);
        self.words[row as usize / 64] |= 1 << (row % 64);
    }

    /// Sets `out` to the rows of `range` that are not in the set.
    pub fn others(&self, range: Range<usize>, out: &mut Vec<u32>) {
        out.clear();
        out.extend(range.start as u32..range.end as u32);
        if !self.is_empty() {
            out.retain(|&row| !self.contains(row));
        }
    }
}
