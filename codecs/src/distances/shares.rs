//! A histogram's bins as shares of their sum. Bins are not negative, and a histogram of zeros counts as an even one.

use std::borrow::Cow;
use std::convert::identity;

use super::lanes::total;
use crate::simd::{Simd, dispatch};

/// The bins, and what scales them to sum 1.
#[inline(always)]
pub(super) fn scaled(simd: impl Simd, bins: &[f32]) -> (Cow<'_, [f32]>, f64) {
    match total::<f64>(simd, bins, identity) {
        0.0 => (vec![1.0; bins.len()].into(), 1.0 / bins.len() as f64),
        sum => (bins.into(), 1.0 / sum),
    }
}

/// The same scale for an estimate, if a single float holds it well.
#[inline(always)]
pub(super) fn rough_scale(simd: impl Simd, bins: &[f32]) -> Option<f32> {
    let sum: f32 = total(simd, bins, identity);
    (1e-30..1e30).contains(&sum).then(|| 1.0 / sum)
}

/// Fills `out` with the shares.
pub fn shares(bins: &[f32], out: &mut [f32]) {
    dispatch!(|simd| fill(simd, bins, out, |share| share as f32))
}

/// Fills `out` with the square roots of the shares.
pub fn root_shares(bins: &[f32], out: &mut [f32]) {
    dispatch!(|simd| fill(simd, bins, out, |share| (share as f32).sqrt()))
}

#[inline(always)]
pub(super) fn fill<T>(simd: impl Simd, bins: &[f32], out: &mut [T], mut map: impl FnMut(f64) -> T) {
    let (bins, scale) = scaled(simd, bins);
    for (out, &bin) in out.iter_mut().zip(bins.iter()) {
        *out = map(f64::from(bin) * scale);
    }
}
