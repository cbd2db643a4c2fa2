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
        let mask = self.simd.less(values, self.bound);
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

    /// Offers each id with the value `a - b`.
    pub fn offer_differences(&mut self, a: &[f32], b: &[f32], ids: &[u32]) {
        let ((a, a_rest), (b, b_rest), (ids, ids_rest)) = (a.as_chunks(), b.as_chunks(), ids.as_chunks::<LANES>());
        dispatch!(|simd| self.append(
            simd,
            (a.len() + 1) * LANES,
            #[inline(always)]
            |end| {
                for ((a, b), ids) in a.iter().zip(b).zip(ids) {
                    let values = simd.sub(simd.load(a), simd.load(b));
                    if simd.less(values, end.bound) != 0 {
                        end.offer(values, cast(*ids));
                    }
                }
            }
        ));
        for ((a, b), &id) in a_rest.iter().zip(b_rest).zip(ids_rest) {
            (self.values[self.len], self.ids[self.len]) = (a - b, id);
            self.len += usize::from(a - b < self.bound);
        }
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
