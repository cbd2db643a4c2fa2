use super::lanes::{Padded, padded};
use crate::simd::{LANES, dispatch};

/// A square matrix, which multiplies in doubles so that nothing cancels or overflows on the way.
pub struct LinearMap {
    columns: Vec<Padded<f64>>,
}

impl LinearMap {
    /// Takes the columns.
    pub fn new(columns: impl Iterator<Item = impl ExactSizeIterator<Item = f64>>) -> Self {
        Self { columns: columns.map(padded).collect() }
    }

    /// Fills `out` with the product, cut off at the range of single floats.
    pub fn apply(&self, vector: &[f32], out: &mut [f32]) {
        let mut sums = vec![0.0; out.len().next_multiple_of(LANES)];
        dispatch!(|_| {
            for (column, &value) in self.columns.iter().zip(vector).filter(|&(_, &value)| value != 0.0) {
                for (sum, part) in sums.iter_mut().zip(column.as_flattened()) {
                    *sum += f64::from(value) * part;
                }
            }
            for (out, &sum) in out.iter_mut().zip(&sums) {
                *out = (sum as f32).clamp(f32::MIN, f32::MAX);
            }
        })
    }
}
