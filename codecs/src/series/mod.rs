//! Time series, and the search for their windows that have the shape of a query.
//!
//! Lower bounds are computed in single floats, for sixteen windows at once. A distance that is reported is computed in
//! doubles, from the window's own values and without fused operations, so every level gives the same bits.

mod chunk;
mod exact;
mod outline;
mod pattern;
mod shortlist;
#[cfg(test)]
mod tests;
mod warp;

use std::ops::Range;

pub use pattern::Pattern;

/// Values as they are stored: little-endian, at any address.
#[derive(Clone, Copy)]
pub enum Series<'a> {
    /// If these hold every value exactly.
    Singles(&'a [[u8; 4]]),
    /// Otherwise.
    Doubles(&'a [[u8; 8]]),
}

/// As many values of a series as the query has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    /// The place of its first value.
    pub offset: usize,
    /// From the query.
    pub distance: f64,
}

impl<'a> Series<'a> {
    /// No value is farther from zero than this, so that differences are finite.
    pub const LARGEST_VALUE: f64 = 1e300;

    /// Appends a row: a byte with the size of a value, and the values.
    pub fn write(values: &[f64], row: &mut Vec<u8>) {
        if values.iter().all(|&value| f64::from(value as f32) == value) {
            row.push(4);
            row.extend(values.iter().flat_map(|&value| (value as f32).to_le_bytes()));
        } else {
            row.push(8);
            row.extend_from_slice(bytemuck::cast_slice(values));
        }
    }

    /// The series of a row. One that [`Self::write`] did not make may be empty.
    pub fn read(row: &'a [u8]) -> Self {
        match row {
            [4, values @ ..] => Self::Singles(values.as_chunks().0),
            [8, values @ ..] => Self::Doubles(values.as_chunks().0),
            _ => Self::Doubles(&[]),
        }
    }

    /// The number of values.
    pub fn len(self) -> usize {
        match self {
            Self::Singles(values) => values.len(),
            Self::Doubles(values) => values.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// All the values.
    pub fn to_vec(self) -> Vec<f64> {
        let mut values = vec![0.0; self.len()];
        self.copy(0..self.len(), &mut values);
        values
    }

    #[inline(always)]
    fn copy(self, range: Range<usize>, out: &mut [f64]) {
        let out = &mut out[..range.len()];
        match self {
            Self::Singles(values) => {
                let values = &values[range];
                for at in 0..out.len().min(values.len()) {
                    out[at] = f32::from_le_bytes(values[at]).into();
                }
            }
            Self::Doubles(values) => bytemuck::cast_slice_mut(out).copy_from_slice(&values[range]),
        }
    }

    /// Fills `out` with the values from `start` on, less the one at `out[anchor]`, and times a power of two that brings
    /// them under 2. So neither a large offset nor an extreme scale costs a digit. Returns whether any two differ.
    #[inline(always)]
    fn rebase(self, start: usize, anchor: usize, out: &mut [f64]) -> bool {
        self.copy(start..start + out.len(), out);
        let (origin, mut peak) = (out[anchor], 0);
        for value in &mut *out {
            *value -= origin;
            peak = peak.max(value.abs().to_bits() as i64);
        }
        let scale = f64::from_bits(((2046 - (peak >> 52)).max(1) as u64) << 52);
        for value in out {
            *value *= scale;
        }
        peak > 0
    }
}
