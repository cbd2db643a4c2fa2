use std::f64::consts::PI;

use super::lanes::{Padded, padded, slack, sum, total};
use crate::simd::{Simd, dispatch};

/// A query under the angle between vectors, as a share of π. A zero vector is at right angles to everything.
pub struct Angle {
    query: Padded<f32>,
    length: f64,
    slack: f64,
    /// The last bound, and its cosine.
    cosine: (f64, f64),
}

impl Angle {
    /// Between these lengths, no product that matters overflows or underflows a single float.
    const ORDINARY: std::ops::Range<f64> = 1e-12..1e12;

    /// Prepares `query`.
    pub fn new(query: &[f32]) -> Self {
        let length = dispatch!(|simd| total(simd, query, |x: f64| x * x)).sqrt();
        Self { query: padded(query.iter().copied()), length, slack: slack(query.len()), cosine: (1.0, -1.0) }
    }

    /// The distance to `row`, or infinity if it is clearly above `bound`.
    pub fn distance(&mut self, row: &[f32], bound: f64) -> f64 {
        if bound != self.cosine.0 {
            self.cosine = (bound, (PI * bound.clamp(0.0, 1.0)).cos());
        }
        dispatch!(|simd| if self.exceeds(simd, row) { f64::INFINITY } else { self.exact(simd, row) })
    }

    #[inline(always)]
    fn exceeds(&self, simd: impl Simd, row: &[f32]) -> bool {
        let length = f64::from(total(simd, row, |x: f32| x * x).sqrt());
        let dot = f64::from(sum(simd, row, &self.query, |x: f32, q| x * q));
        let ordinary = Self::ORDINARY.contains(&length) && Self::ORDINARY.contains(&self.length);
        ordinary && dot < (self.cosine.1 - self.slack) * length * self.length
    }

    /// From the diagonals of the rhombus that the directions span. An arccosine would lose small angles.
    #[inline(always)]
    fn exact(&self, simd: impl Simd, row: &[f32]) -> f64 {
        let length = total(simd, row, |x: f64| x * x).sqrt();
        if length == 0.0 || self.length == 0.0 {
            return 0.5;
        }
        let (of_row, of_query) = (1.0 / length, 1.0 / self.length);
        let across = sum(simd, row, &self.query, |x: f64, q| (x * of_row - q * of_query).powi(2));
        let along = sum(simd, row, &self.query, |x: f64, q| (x * of_row + q * of_query).powi(2));
        2.0 * across.sqrt().atan2(along.sqrt()) / PI
    }
}
