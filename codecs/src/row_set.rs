use std::ops::Range;

/// A set of row numbers, as bits. An empty one takes no memory.
#[derive(Clone, Debug, Default)]
pub struct RowSet {
    words: Vec<u64>,
    len: usize,
}

impl RowSet {
    /// The rows below `count` that are not among `others`.
    pub fn all_but(count: usize, others: &[u32]) -> Self {
        let mut words = vec![u64::MAX; count.div_ceil(64)];
        if let Some(last) = words.last_mut() {
            *last >>= count.wrapping_neg() % 64;
        }
        for &row in others {
            if let Some(word) = words.get_mut(row as usize / 64) {
                *word &= !(1 << (row % 64));
            }
        }
        Self { len: words.iter().map(|word| word.count_ones() as usize).sum(), words }
    }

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

    /// Appends the rows of `range` that are not in the set.
    pub fn push_others(&self, range: Range<usize>, out: &mut Vec<u32>) {
        if self.is_empty() {
            return out.extend(range.start as u32..range.end as u32);
        }
        for first in (range.start / 64 * 64..range.end).step_by(64) {
            let mut others = !self.words.get(first / 64).unwrap_or(&0);
            others &= u64::MAX << range.start.saturating_sub(first);
            others &= u64::MAX >> (first + 64).saturating_sub(range.end);
            out.extend((0..others.count_ones()).map(|_| {
                let row = first as u32 + others.trailing_zeros();
                others &= others - 1;
                row
            }));
        }
    }

    /// Its size on the heap.
    pub fn bytes(&self) -> usize {
        self.words.capacity() * size_of::<u64>()
    }
}
