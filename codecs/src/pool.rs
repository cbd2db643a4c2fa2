//! Candidates under a bound, in no order. Appending takes no branch and bisection lowers the bound, so that a scan
//! needs no heap.

use bytemuck::cast;

use crate::simd::{LANES, Simd, dispatch};

/// An integer that sorts by `value`, and then by `id`, which is its low half.
#[inline(always)]
pub fn sort_key(value: f32, id: u32) -> u64 {
    let bits = value.to_bits();
    u64::from(bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)) << 32 | u64::from(id)
}

/// The value and the id in a [`sort_key`].
#[inline(always)]
pub fn split_key(key: u64) -> (f32, u32) {
    let bits = (key >> 32) as u32;
    (f32::from_bits(bits ^ ((!bits as i32 >> 31) as u32 | 1 << 31)), key as u32)
}

/// Ids with values below a bound. It keeps its buffers from one use to the next.
#[derive(Default)]
pub struct Pool {
    values: Vec<f32>,
    ids: Vec<u32>,
    len: usize,
    bound: f32,
}

/// The end of a pool, held in registers while a kernel appends to it.
pub(crate) struct Appender<'a, S: Simd> {
    simd: S,
    values: &'a mut [u32],
    ids: &'a mut [u32],
    bound: S::Floats,
    len: usize,
}

impl<S: Simd> Appender<'_, S> {
    #[inline(always)]
    pub(crate) fn offer(&mut self, values: S::Floats, ids: S::Ints) {
        self.offer_lanes(u16::MAX, values, ids);
    }

    #[inline(always)]
    pub(crate) fn offer_lanes(&mut self, lanes: u16, values: S::Floats, ids: S::Ints) {
        let mask = self.simd.less(values, self.bound) & lanes;
        if let (Some(values_end), Some(ids_end)) =
            (self.values[self.len..].first_chunk_mut(), self.ids[self.len..].first_chunk_mut())
        {
            self.simd.compress(mask, cast(values), values_end);
            self.simd.compress(mask, ids, ids_end);
            self.len += mask.count_ones() as usize;
        }
    }
}

impl Pool {
    /// Empties the pool and sets its bound.
    pub fn reset(&mut self, bound: f32) {
        (self.len, self.bound) = (0, bound);
    }

    /// Only values below this get in.
    pub fn bound(&self) -> f32 {
        self.bound
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The entries' values.
    pub fn values(&self) -> &[f32] {
        &self.values[..self.len]
    }

    /// The entries' ids.
    pub fn ids(&self) -> &[u32] {
        &self.ids[..self.len]
    }

    /// Offers each id with its value.
    pub fn offer(&mut self, values: &[f32], ids: &[u32]) {
        self.offer_each::<false>(values, values, ids);
    }

    /// Offers each id with the value `a - b`.
    pub fn offer_differences(&mut self, a: &[f32], b: &[f32], ids: &[u32]) {
        self.offer_each::<true>(a, b, ids);
    }

    fn offer_each<const SUBTRACT: bool>(&mut self, a: &[f32], b: &[f32], ids: &[u32]) {
        let ((a, a_rest), (b, b_rest), (ids, ids_rest)) = (a.as_chunks(), b.as_chunks(), ids.as_chunks::<LANES>());
        dispatch!(|simd| self.append(
            simd,
            (a.len() + 1) * LANES,
            #[inline(always)]
            |end| {
                for ((a, b), ids) in a.iter().zip(b).zip(ids) {
                    let values = if SUBTRACT { simd.sub(simd.load(a), simd.load(b)) } else { simd.load(a) };
                    if simd.less(values, end.bound) != 0 {
                        end.offer(values, cast(*ids));
                    }
                }
            }
        ));
        for ((a, b), &id) in a_rest.iter().zip(b_rest).zip(ids_rest) {
            let value = if SUBTRACT { a - b } else { *a };
            (self.values[self.len], self.ids[self.len]) = (value, id);
            self.len += usize::from(value < self.bound);
        }
    }

    /// Keeps the best `keep` entries and up to `slack` more, and lowers the bound to match.
    pub fn tighten(&mut self, keep: usize, slack: usize) {
        if self.len <= keep + slack {
            return;
        }
        let padded = self.len.next_multiple_of(LANES);
        self.values[self.len..padded].fill(f32::NAN);
        dispatch!(|simd| {
            let Some(bound) = bisect(simd, self.values[..padded].as_chunks().0, keep..=keep + slack) else {
                return self.select(keep);
            };
            self.reset(bound);
            self.append(
                simd,
                padded,
                #[inline(always)]
                |end| {
                    for at in (0..padded).step_by(LANES) {
                        end.offer(cast(lanes_at(end.values, at)), cast(lanes_at(end.ids, at)));
                    }
                },
            );
        })
    }

    /// Keeps the entries whose ids are `wanted`, in their order.
    #[inline]
    pub fn retain(&mut self, mut wanted: impl FnMut(u32) -> bool) {
        let (values, ids, mut len) = (&mut self.values[..self.len], &mut self.ids[..self.len], 0);
        for place in 0..ids.len() {
            let id = ids[place];
            (values[len], ids[len]) = (values[place], id);
            len += usize::from(wanted(id));
        }
        self.len = len;
    }

    /// Sets `keys` to each entry's [`sort_key`], in rising order.
    pub fn rank(&self, keys: &mut Vec<u64>) {
        keys.clear();
        let entries = self.values().iter().zip(self.ids()).map(|(&value, &id)| sort_key(value, id));
        if self.len <= COUNTED {
            keys.resize(self.len, 0);
            for (key, place) in entries.zip(dispatch!(|_| rough_places(self.values()))) {
                keys[place as usize] = key;
            }
        } else {
            keys.extend(entries);
        }
        // Almost always a single pass, after counting.
        keys.sort_unstable();
    }

    /// [`Self::rank`], but only the `first` keys need be in order.
    pub fn rank_first(&self, first: usize, keys: &mut Vec<u64>) {
        if self.len <= COUNTED.max(first) {
            return self.rank(keys);
        }
        keys.clear();
        keys.extend(self.values().iter().zip(self.ids()).map(|(&value, &id)| sort_key(value, id)));
        keys.select_nth_unstable(first).0.sort_unstable();
    }

    /// Holds just `ids`, with any values.
    pub(crate) fn set_ids(&mut self, ids: &[u32]) {
        if self.ids.len() < ids.len() + LANES {
            self.grow(ids.len() + LANES);
        }
        self.ids[..ids.len()].copy_from_slice(ids);
        (self.len, self.bound) = (ids.len(), f32::INFINITY);
    }

    /// The ids and their values, four at a time. The last four are filled up with id 0.
    #[inline(always)]
    pub(crate) fn fours(&mut self) -> impl Iterator<Item = (&[u32; 4], &mut [f32; 4])> {
        let padded = self.len.next_multiple_of(4);
        self.ids[self.len..padded].fill(0);
        self.ids[..padded].as_chunks().0.iter().zip(self.values[..padded].as_chunks_mut().0)
    }

    /// Keeps exactly `keep` entries, where ties or a vast range defeat bisection.
    #[cold]
    fn select(&mut self, keep: usize) {
        let mut keys: Vec<u64> =
            self.values().iter().zip(self.ids()).map(|(&value, &id)| sort_key(value, id)).collect();
        self.reset(split_key(*keys.select_nth_unstable(keep).1).0);
        for (place, &key) in keys[..keep].iter().enumerate() {
            (self.values[place], self.ids[place]) = split_key(key);
        }
        self.len = keep;
    }

    /// Lets `fill` offer up to `most` entries.
    #[inline(always)]
    pub(crate) fn append<S: Simd>(&mut self, simd: S, most: usize, fill: impl FnOnce(&mut Appender<S>)) {
        let room = self.len + most + LANES;
        if self.ids.len() < room {
            self.grow(room);
        }
        let (values, ids) = (bytemuck::cast_slice_mut(&mut self.values[..room]), &mut self.ids[..room]);
        let mut end = Appender { simd, values, ids, bound: simd.splat(self.bound), len: self.len };
        fill(&mut end);
        self.len = end.len;
    }

    #[cold]
    fn grow(&mut self, room: usize) {
        self.values.resize(2 * room, 0.0);
        self.ids.resize(2 * room, 0);
    }
}

/// Up to so many entries are sorted by counting, which takes more steps than comparing but no branches.
const COUNTED: usize = 128;

/// Each value's place in rising order, if their last few bits are ignored.
#[inline(always)]
fn rough_places(values: &[f32]) -> [i32; COUNTED] {
    let (mut marks, mut places) = ([0; COUNTED], [0; COUNTED]);
    for ((mark, &value), at) in marks.iter_mut().zip(values).zip(0..) {
        *mark = ((sort_key(value, 0) >> 32) as i32 ^ i32::MIN) & -(COUNTED as i32) | at;
    }
    let groups = marks.as_chunks::<32>().0.iter().zip(places.as_chunks_mut::<32>().0);
    for (group, places) in groups.take(values.len().div_ceil(32)) {
        let mut counts = [0; 32];
        for &other in &marks[..values.len()] {
            // Opaque, so that the inner loop is the one to be vectorised.
            let other = std::hint::black_box(other);
            for lane in 0..32 {
                counts[lane] += i32::from(other < group[lane]);
            }
        }
        *places = counts;
    }
    places
}

#[inline(always)]
fn lanes_at(words: &[u32], at: usize) -> [u32; LANES] {
    words[at..at + LANES].as_chunks().0[0]
}

/// A bound that has a `wanted` number of `values` below it. NaNs are padding.
#[inline(always)]
fn bisect<S: Simd>(simd: S, values: &[[f32; LANES]], wanted: std::ops::RangeInclusive<usize>) -> Option<f32> {
    let first = values.first()?[0];
    let (mut lows, mut highs) = ([first; LANES], [first; LANES]);
    for values in values {
        for lane in 0..LANES {
            lows[lane] = if values[lane] < lows[lane] { values[lane] } else { lows[lane] };
            highs[lane] = if values[lane] > highs[lane] { values[lane] } else { highs[lane] };
        }
    }
    // The lanes' means are quicker to find than their extremes, and nearer to the bound.
    let (mut low, mut high) = (simd.sum(simd.load(&lows)) / LANES as f32, simd.sum(simd.load(&highs)) / LANES as f32);
    (low, high) = (low - (high - low), high + (high - low));
    // Three bounds at a time, since a round waits for the one before and is otherwise short of work.
    for _ in 0..8 {
        let step = 0.25 * (high - low);
        let (bounds, mut counts) = ([low + step, low + 2.0 * step, low + 3.0 * step], [0; 3]);
        for values in values {
            for (count, bound) in counts.iter_mut().zip(bounds) {
                *count += simd.less(simd.load(values), simd.splat(bound)).count_ones() as usize;
            }
        }
        let short = counts.iter().filter(|&count| count < wanted.start()).count();
        if (short < 3) & (counts[short.min(2)] <= *wanted.end()) {
            return Some(bounds[short]);
        }
        low += short as f32 * step;
        high = low + step;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn keys_sort_by_value_and_split_again() {
        let entries = [(f32::MIN, 9), (-1.5, 2), (0.0, 7), (1e-40, 0), (2.0, 1), (2.0, 3), (f32::INFINITY, 0)];
        let keys = entries.map(|(value, id)| sort_key(value, id));
        assert!(keys.is_sorted());
        assert_eq!(keys.map(split_key), entries);
    }

    #[test]
    fn tightening_keeps_the_best_of_even_skewed_and_tied_values() {
        let shapes: [fn(f32) -> f32; 4] = [|x| x - 0.5, |x| (80.0 * x).exp(), |x| (3.0 * x).floor(), |_| 1.0];
        for seed in 0..400 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (len, keep, slack) = (rng.usize(..300), rng.usize(..60), rng.usize(..10));
            let values = Vec::from_iter((0..len).map(|_| shapes[seed as usize % 4](rng.f32())));
            let mut sorted = values.clone();
            sorted.sort_by(f32::total_cmp);
            at_each_level(|| {
                let (mut pool, mut keys) = (Pool::default(), Vec::new());
                pool.reset(f32::INFINITY);
                pool.offer(&values, &Vec::from_iter(0..len as u32));
                pool.tighten(keep, slack);
                pool.rank(&mut keys);
                assert!((keep.min(len)..=keep + slack).contains(&keys.len()), "seed {seed}");
                for (&key, &best) in keys.iter().zip(&sorted) {
                    assert_eq!((split_key(key).0, values[key as u32 as usize]), (best, best), "seed {seed}");
                }
            });
        }
    }
}
