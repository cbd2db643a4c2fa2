//! Inner products of a vector in 16 bits with rows in 8.

use bytemuck::{Zeroable, cast};

use crate::simd::{Simd, dispatch, largest, round};
use crate::vectors::GROUP;

/// Appends `values` as signed bytes, padded with zeros to a multiple of 32, and returns the value of a unit.
pub fn push_bytes(values: &[f32], out: &mut Vec<u8>) -> f32 {
    let step = (largest(values) / 127.0).max(1e-30);
    out.extend(values.iter().map(|value| round(value / step) as u8));
    out.resize(out.len() + values.len().next_multiple_of(GROUP) - values.len(), 0);
    step
}

/// A vector rounded to 16 bits or, if it is so wide that sums would overflow, to fewer.
#[derive(Default)]
pub struct Words {
    groups: Vec<[i16; GROUP]>,
    pub(crate) step: f32,
}

impl Words {
    /// Sets `out` to the product of a matrix and `values`. Its rows and their `steps` are from [`push_bytes`], and
    /// their number is a multiple of four.
    pub fn project(&mut self, values: &[f32], rows: &[u8], steps: &[f32], out: &mut [f32]) {
        dispatch!(|simd| {
            self.set(values);
            let stride = self.groups.len() * GROUP;
            let fours = rows.chunks_exact(4 * stride);
            for (rows, out) in fours.zip(out.as_chunks_mut::<4>().0) {
                let dots = self.dots(simd, [rows, &rows[stride..], &rows[2 * stride..], &rows[3 * stride..]]);
                *out = cast(dots);
            }
            for (out, step) in out.iter_mut().zip(steps) {
                *out = out.to_bits() as i32 as f32 * (step * self.step);
            }
        })
    }

    #[inline(always)]
    pub(crate) fn groups(&self) -> &[[i16; GROUP]] {
        &self.groups
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, values: &[f32]) {
        let top = (i32::MAX as usize / 128 / values.len()).min(32_000);
        self.step = (largest(values) / top as f32).max(1e-30);
        self.groups.resize(values.len().div_ceil(GROUP), [0; GROUP]);
        let (words, padding) = self.groups.as_flattened_mut().split_at_mut(values.len());
        let per_step = 1.0 / self.step;
        for (word, value) in words.iter_mut().zip(values) {
            *word = round(value * per_step) as i16;
        }
        padding.fill(0);
    }

    /// Four rows at a time share the loads of this vector, and the work of summing lanes.
    #[inline(always)]
    pub(super) fn dots<S: Simd>(&self, simd: S, [a, b, c, d]: [&[u8]; 4]) -> [i32; 4] {
        let len = self.groups.len();
        let rows = [&a.as_chunks().0[..len], &b.as_chunks().0[..len], &c.as_chunks().0[..len], &d.as_chunks().0[..len]];
        let mut sums = [S::Ints::zeroed(); 4];
        for (group, &words) in self.groups.iter().enumerate() {
            for row in 0..4 {
                let bytes = simd.words_from_bytes::<true>(&rows[row][group]);
                sums[row] = simd.dot_words(sums[row], bytes, cast(words));
            }
        }
        simd.sum_ints(sums)
    }
}
