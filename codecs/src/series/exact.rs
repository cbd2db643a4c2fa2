//! The true distance of a window.

use super::Series;
use super::warp::{Arithmetic, warp};
use crate::simd::dispatch;

const LANES: usize = 16;

/// Fills `out` with the window at `offset`, shifted to a mean of 0 and scaled to a variance of 1. A constant window
/// becomes zeros, and the result is then false.
pub(super) fn normalise(series: Series, offset: usize, out: &mut [f64]) -> bool {
    dispatch!(|_| {
        if !series.rebase(offset, 0, out) {
            return false;
        }
        let count = out.len() as f64;
        let mean = sum(
            out,
            out,
            #[inline(always)]
            |value, _| value,
        ) / count;
        for value in &mut *out {
            *value -= mean;
        }
        let squares = sum(
            out,
            out,
            #[inline(always)]
            |a, b| a * b,
        );
        let scale = (count / squares).sqrt();
        for value in &mut *out {
            *value *= scale;
        }
        true
    })
}

/// Adds up a term of each pair, in an order that no level changes.
#[inline(always)]
fn sum(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((groups, rest), (others, other_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for at in 0..groups.len().min(others.len()) {
        for lane in 0..LANES {
            sums[lane] += term(groups[at][lane], others[at][lane]);
        }
    }
    sums.iter().sum::<f64>() + rest.iter().zip(other_rest).map(|(&a, &b)| term(a, b)).sum::<f64>()
}

pub(super) struct Exact {
    /// Normalised.
    pub query: Vec<f64>,
    varies: bool,
    /// How many places a value may move.
    pub band: usize,
    window: Vec<f64>,
    /// The last window that was warped, and its distance. All the windows of a ramp are the same.
    last: (Vec<f64>, f64),
    costs: Vec<f64>,
}

impl Exact {
    pub fn new(series: Series, band: usize) -> Self {
        let mut query = vec![0.0; series.len()];
        let varies = !query.is_empty() && normalise(series, 0, &mut query);
        // Warping brings nothing nearer to a constant.
        let band = if varies { band.min(query.len() - 1) } else { 0 };
        Self { window: query.clone(), last: (query.clone(), 0.0), query, varies, band, costs: Vec::new() }
    }

    pub fn distance(&mut self, series: Series, offset: usize) -> f64 {
        let Self { query, window, last, costs, .. } = self;
        match (normalise(series, offset, window), self.varies) {
            (false, false) => 0.0,
            // Not left to rounding, which would break these ties at random.
            (false, true) | (true, false) => (query.len() as f64).sqrt(),
            _ if self.band == 0 => sum(window, query, |a, b| (a - b) * (a - b)).sqrt(),
            _ if *window == last.0 => last.1,
            _ => {
                last.1 = warp(Doubles, window, query, self.band, costs, |_, _| true).sqrt();
                std::mem::swap(window, &mut last.0);
                last.1
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Doubles;

impl Arithmetic for Doubles {
    type Number = f64;
    type Cost = f64;

    fn constant(self, value: f32) -> f64 {
        value.into()
    }

    fn least(self, a: f64, b: f64) -> f64 {
        if a < b { a } else { b }
    }

    fn step(self, value: f64, query: f64, before: f64) -> f64 {
        (value - query) * (value - query) + before
    }
}
