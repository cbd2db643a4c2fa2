use std::f32::consts::FRAC_1_SQRT_2;

use crate::simd::dispatch;

/// A fixed rotation that spreads any vector evenly over the dimensions, in `width × log(width)` steps.
#[derive(Clone)]
pub struct Rotation {
    /// For each round, a sign for each pair of values.
    signs: Vec<f32>,
    half: usize,
}

impl Rotation {
    /// For vectors of an even `width`.
    pub fn new(width: usize) -> Self {
        let rounds = (width.next_power_of_two().ilog2() as usize).next_multiple_of(2);
        // Stored sketches depend on these signs, so they come from no library's generator.
        let mut state = 0u64;
        let signs = (0..rounds * width / 2).map(|_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            if state >> 63 == 0 { FRAC_1_SQRT_2 } else { -FRAC_1_SQRT_2 }
        });
        Self { signs: signs.collect(), half: width / 2 }
    }

    /// The width that it was made for.
    pub fn width(&self) -> usize {
        2 * self.half
    }

    /// Rotates `values`, with the help of a `spare` buffer.
    pub fn apply(&self, values: &mut [f32], spare: &mut Vec<f32>) {
        spare.resize(values.len(), 0.0);
        dispatch!(|_| for signs in self.signs.chunks_exact(2 * self.half) {
            mix(values, &signs[..self.half], spare);
            mix(spare, &signs[self.half..], values);
        })
    }
}

/// Turns each value of the first half against its fellow in the second, and lays the two results side by side.
#[inline(always)]
fn mix(from: &[f32], signs: &[f32], to: &mut [f32]) {
    let (first, second) = from.split_at(signs.len());
    for (((pair, a), b), sign) in to.as_chunks_mut().0.iter_mut().zip(first).zip(second).zip(signs) {
        let (a, b) = (a * sign, b * FRAC_1_SQRT_2);
        *pair = [a + b, a - b];
    }
}
