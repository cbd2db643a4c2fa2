//! The means and variances of a run of windows that all share one value, the *anchor*.
//!
//! Sums run outwards from the anchor, so those of a window hold its own values alone. However far the series is from
//! zero, and whatever came before the window, nothing large is added and then taken away again.

use bytemuck::cast;

use super::Series;
use crate::simd::{LANES, Simd, dispatch};

/// Single floats cannot follow a window with less variance than this, where the chunk's values are about 1.
const LEAST_VARIANCE: f32 = 1e-36;

/// The arrays of single floats are padded for the last lanes.
#[derive(Default)]
pub(super) struct Chunk {
    /// At most as many as a window has values.
    pub windows: usize,
    /// Whether no window is too quiet beside its neighbours for what follows to be trusted.
    pub is_sure: bool,
    pub values: Vec<f32>,
    /// The sum of a range of values is the difference of these at its ends.
    pub sums: Vec<f32>,
    /// A window is normalised by multiplying with its scale and adding its shift.
    pub scales: Vec<f32>,
    pub shifts: Vec<f32>,
    /// The least and the greatest value around each, once [`Self::envelop`] has been called.
    pub envelope: [Vec<f32>; 2],
    doubles: Vec<f64>,
    totals: Vec<f64>,
    squares: Vec<f64>,
}

impl Chunk {
    /// Takes the windows of this `length` from the offset `first` on. There is at least one.
    pub fn load(&mut self, series: Series, first: usize, length: usize) {
        let windows = length.min(series.len() + 1 - length - first);
        let (anchor, span) = (windows - 1, windows - 1 + length);
        for array in [&mut self.values, &mut self.sums, &mut self.scales, &mut self.shifts] {
            array.resize(2 * length + LANES, 0.0);
        }
        for array in [&mut self.doubles, &mut self.totals, &mut self.squares] {
            array.resize(2 * length, 0.0);
        }
        self.envelope[0].clear();
        self.windows = windows;
        self.is_sure = dispatch!(|_| {
            let (doubles, values) = (&mut self.doubles[..span], &mut self.values[..span]);
            series.rebase(first, anchor, doubles);
            for at in 0..span {
                values[at] = doubles[at] as f32;
            }
            let (totals, squares) = (&mut self.totals[..=span], &mut self.squares[..=span]);
            run_outwards(doubles, anchor, totals, squares);
            let sums = &mut self.sums[..=span];
            for at in 0..span + 1 {
                sums[at] = totals[at] as f32;
            }
            let (scales, shifts) = (&mut self.scales[..windows], &mut self.shifts[..windows]);
            let (totals, totals_after) = (&totals[..windows], &totals[length..][..windows]);
            let (squares, squares_after) = (&squares[..windows], &squares[length..][..windows]);
            let (share, mut quiet) = (1.0 / length as f64, 0u32);
            for at in 0..windows {
                let mean = (totals_after[at] - totals[at]) * share;
                let variance = ((squares_after[at] - squares[at]) * share - mean * mean) as f32;
                let is_quiet = variance < LEAST_VARIANCE;
                scales[at] = if is_quiet { 0.0 } else { 1.0 / variance.sqrt() };
                shifts[at] = -(mean as f32) * scales[at];
                quiet += u32::from(is_quiet);
            }
            quiet == 0
        }) || self.quiet_ones_are_constant(series, first, length);
    }

    fn quiet_ones_are_constant(&mut self, series: Series, first: usize, length: usize) -> bool {
        let anchor = self.windows - 1;
        series.copy(first..first + anchor + length, &mut self.doubles);
        let (before, after) = self.doubles[..anchor + length].split_at(anchor);
        let start = anchor - before.iter().rev().take_while(|&&value| value == after[0]).count();
        let end = anchor + after.iter().take_while(|&&value| value == after[0]).count();
        (0..self.windows).all(|window| self.scales[window] != 0.0 || start <= window && window + length <= end)
    }

    pub fn envelop(&mut self, length: usize, band: usize) {
        if self.envelope[0].is_empty() {
            envelop(&self.values[..self.windows - 1 + length], band, &mut self.envelope);
        }
    }
}

/// Sets `totals[i]` to the sum of the values from `anchor` up to `i`, or to minus that from `i` up to `anchor`. Likewise
/// `squares`. At least as many values follow the anchor as come before it.
#[inline(always)]
fn run_outwards(values: &[f64], anchor: usize, totals: &mut [f64], squares: &mut [f64]) {
    let (before, after) = values.split_at(anchor);
    let (totals_before, totals_after) = totals[..=values.len()].split_at_mut(anchor);
    let (squares_before, squares_after) = squares[..=values.len()].split_at_mut(anchor);
    let [mut total, mut square, mut total_back, mut square_back] = [0.0; 4];
    // Both ways in one loop, so that each sum waits for its last addition while the others work.
    for step in 0..after.len() {
        (totals_after[step], squares_after[step]) = (total, square);
        (total, square) = (total + after[step], square + after[step] * after[step]);
        if let Some(at) = anchor.checked_sub(step + 1) {
            (total_back, square_back) = (total_back - before[at], square_back - before[at] * before[at]);
            (totals_before[at], squares_before[at]) = (total_back, square_back);
        }
    }
    (totals_after[after.len()], squares_after[after.len()]) = (total, square);
}

/// Starts `out` with the least and the greatest of the values within `band` places of each, and pads it.
pub(super) fn envelop(values: &[f32], band: usize, out: &mut [Vec<f32>; 2]) {
    let (Some(&first), Some(&last)) = (values.first(), values.last()) else { return };
    for side in &mut *out {
        side.clear();
        side.resize(band, first);
        side.extend_from_slice(values);
        side.resize(values.len() + 2 * band + LANES, last);
    }
    let [lows, highs] = out;
    dispatch!(|simd| {
        let mut width = 1;
        while width < 2 * band + 1 {
            let step = width.min(2 * band + 1 - width);
            width += step;
            for at in (0..values.len() + 2 * band + 1 - width).step_by(LANES) {
                let low: [f32; LANES] = cast(simd.min(lanes(simd, lows, at), lanes(simd, lows, at + step)));
                let high: [f32; LANES] = cast(simd.max(lanes(simd, highs, at), lanes(simd, highs, at + step)));
                lows[at..at + LANES].copy_from_slice(&low);
                highs[at..at + LANES].copy_from_slice(&high);
            }
        }
    });
}

#[inline(always)]
pub(super) fn lanes<S: Simd>(_: S, values: &[f32], at: usize) -> S::Floats {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[at..at + LANES]))
}
