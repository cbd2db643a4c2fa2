//! Sums over a row, sixteen values at a time.

use super::real::Real;
use crate::simd::{LANES, Simd};

/// A query's values, padded with zeros.
pub(super) type Padded<T> = Vec<[T; LANES]>;

pub(super) fn padded<T: Real>(values: impl ExactSizeIterator<Item = T>) -> Padded<T> {
    let mut groups = vec![[T::ZERO; LANES]; values.len().div_ceil(LANES)];
    groups.as_flattened_mut().iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    groups
}

/// The most that rounding changes a sum of `width` single floats, as a share of their absolute values, with room for the
/// terms' own errors.
pub(super) fn slack(width: usize) -> f64 {
    (width / LANES + 64) as f64 * 2.0 * f64::from(f32::EPSILON)
}

/// Calls `visit` with each sixteen values of `row`, the last padded with zeros, and what `beside` has for them.
#[inline(always)]
pub(super) fn each_group<B>(row: &[f32], mut beside: impl Iterator<Item = B>, mut visit: impl FnMut(&[f32; LANES], B)) {
    let (whole, rest) = row.as_chunks();
    for (group, beside) in whole.iter().zip(beside.by_ref()) {
        visit(group, beside);
    }
    if let ([_, ..], Some(beside)) = (rest, beside.next()) {
        let mut group = [0.0; LANES];
        group[..rest.len()].copy_from_slice(rest);
        visit(&group, beside);
    }
}

/// Sums a term of each value in `row` and the query's two at its place. The term of zeros must be zero.
#[inline(always)]
pub(super) fn sum_with_two<T: Real, Q: Copy>(
    simd: impl Simd,
    row: &[f32],
    [first, second]: [&[[Q; LANES]]; 2],
    term: impl Fn(T, Q, Q) -> T,
) -> T {
    let mut sums = [T::ZERO; LANES];
    each_group(
        row,
        first.iter().zip(second),
        #[inline(always)]
        |values, (first, second)| {
            for lane in 0..LANES {
                sums[lane] = sums[lane] + term(values[lane].into(), first[lane], second[lane]);
            }
        },
    );
    T::total(simd, sums)
}

/// [`sum_with_two`] for a query of single floats.
#[inline(always)]
pub(super) fn sum<T: Real>(simd: impl Simd, row: &[f32], query: &[[f32; LANES]], term: impl Fn(T, T) -> T) -> T {
    sum_with_two(
        simd,
        row,
        [query, query],
        #[inline(always)]
        |value, query, _| term(value, query.into()),
    )
}

/// Sums a term of each value. That of zero must be zero.
#[inline(always)]
pub(super) fn total<T: Real>(simd: impl Simd, row: &[f32], term: impl Fn(T) -> T) -> T {
    let mut sums = [T::ZERO; LANES];
    each_group(
        row,
        std::iter::repeat(()),
        #[inline(always)]
        |values, ()| {
            for lane in 0..LANES {
                sums[lane] = sums[lane] + term(values[lane].into());
            }
        },
    );
    T::total(simd, sums)
}

#[inline(always)]
pub(super) fn dot<T: Real>(simd: impl Simd, a: &[[T; LANES]], b: &[[T; LANES]]) -> T {
    let mut sums = [T::ZERO; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] = sums[lane] + a[lane] * b[lane];
        }
    }
    T::total(simd, sums)
}
