//! Arithmetic on slices of floats. Slices that go together have the same length.

use bytemuck::Zeroable;

use crate::simd::{LANES, Simd, dispatch, largest};

/// The inner product.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    dispatch!(|simd| sum_of_products::<_, false>(simd, a, b))
}

/// The squared Euclidean distance.
pub fn squared_gap(a: &[f32], b: &[f32]) -> f32 {
    dispatch!(|simd| sum_of_products::<_, true>(simd, a, b))
}

/// The Euclidean length, which is right however large or small the values are.
pub fn length(values: &[f32]) -> f64 {
    match dot(values, values) {
        square @ 1e-30..1e30 => f64::from(square).sqrt(),
        _ => values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt(),
    }
}

/// Scales `values` to length 1, or returns false if they are all zero.
pub fn normalise(values: &mut [f32]) -> bool {
    let length = length(values);
    if length > 0.0 {
        scale(values, 1.0 / length);
    }
    length > 0.0
}

/// Brings `values` within `limit` of zero, and tells whether they were already.
pub fn clamp(values: &mut [f32], limit: f32) -> bool {
    let within = dispatch!(|_| largest(values)) <= limit;
    if !within {
        values.iter_mut().for_each(|value| *value = value.clamp(-limit, limit));
    }
    within
}

/// Multiplies `values` by a factor that need not fit a single float.
pub fn scale(values: &mut [f32], factor: f64) {
    dispatch!(|_| match factor as f32 {
        single if single.is_normal() => values.iter_mut().for_each(|value| *value *= single),
        _ => values.iter_mut().for_each(|value| *value = (f64::from(*value) * factor) as f32),
    })
}

/// Adds `factor` times `other` to `values`.
pub fn add_scaled(values: &mut [f32], factor: f32, other: &[f32]) {
    dispatch!(|_| for (value, other) in values.iter_mut().zip(other) {
        *value += factor * other;
    })
}

/// The middle value, or the higher of the two in the middle.
pub fn median(mut values: Vec<f64>) -> Option<f64> {
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// Sums `a * b`, or with `GAPS` the squares of `a - b`.
#[inline(always)]
pub(crate) fn sum_of_products<S: Simd, const GAPS: bool>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let (mut sums, mut waiting) = (S::Floats::zeroed(), S::Floats::zeroed());
    for (a, b) in a.iter().zip(b) {
        let (a, b) = (simd.load(a), simd.load(b));
        let (a, b) = if GAPS { (simd.sub(a, b), simd.sub(a, b)) } else { (a, b) };
        // Two sums take turns, so that neither waits for its last addition.
        (sums, waiting) = (waiting, simd.mul_add(a, b, sums));
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| if GAPS { (a - b) * (a - b) } else { a * b });
    rest.fold(simd.sum(simd.add(sums, waiting)), |sum, term| sum + term)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn sums_cover_every_value() {
        for len in [0, 1, 15, 16, 17, 48, 100] {
            let (a, b) = (Vec::from_iter((0..len).map(|i| i as f32)), vec![2.0; len as usize]);
            let expected = [len * (len - 1), (0..len).map(|i: i32| (i - 2).pow(2)).sum()].map(|sum| sum as f32);
            at_each_level(|| assert_eq!([dot(&a, &b), squared_gap(&a, &b)], expected));
        }
    }

    #[test]
    fn any_finite_vector_can_be_normalised() {
        for unit in [1.0, 8e37, f32::from_bits(1), 0.0] {
            let mut values = [3.0 * unit, -4.0 * unit];
            normalise(&mut values);
            let expected = if unit == 0.0 { [0.0, 0.0] } else { [0.6, -0.8] };
            assert!(squared_gap(&values, &expected) < 1e-12, "{unit}: {values:?}");
        }
    }
}
