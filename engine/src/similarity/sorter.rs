use pivotry_codecs::{Pool, split_key};

/// Finds the closest of some pivots or blocks. It keeps its buffers from one use to the next.
#[derive(Default)]
pub(super) struct Sorter {
    numbers: Vec<u32>,
    pool: Pool,
    keys: Vec<u64>,
    closest: Vec<u32>,
}

impl Sorter {
    /// The places of the least `count` finite distances or of all, in order. Of two that tie, the earlier comes first.
    pub(super) fn closest(&mut self, distances: &[f32], count: usize) -> &[u32] {
        self.fill(distances);
        self.pool.tighten(count, count.max(16));
        self.pool.rank(&mut self.keys);
        self.closest.clear();
        self.closest.extend(self.keys.iter().take(count).map(|&key| split_key(key).1));
        &self.closest
    }

    /// The same, for less work.
    pub(super) fn closest_in_any_order(&mut self, distances: &[f32], count: usize) -> &[u32] {
        self.fill(distances);
        self.pool.tighten(count, 0);
        self.pool.ids()
    }

    fn fill(&mut self, distances: &[f32]) {
        self.numbers.extend(self.numbers.len() as u32..distances.len() as u32);
        self.pool.reset(f32::INFINITY);
        self.pool.offer(distances, &self.numbers[..distances.len()]);
    }
}
