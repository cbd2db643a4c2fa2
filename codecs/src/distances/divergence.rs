use super::lanes::{Padded, slack, sum_with_two, total};
use super::real::Real;
use super::shares::{fill, rough_scale, scaled};
use crate::simd::{LANES, Simd, dispatch};

/// A distance between histograms that sums a term for each bin. The row's share of a bin is `p`, and the query's `q`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formula {
    /// `Σ p ln(p / q)`.
    Kl,
    /// `Σ q ln(q / p)`.
    ReverseKl,
    /// `½ Σ p ln(p / m) + q ln(q / m)`, where `m` is their mean.
    Js,
    /// The root of `½ Σ (√p − √q)²`.
    Hellinger,
    /// `Σ (p − q)² / (p + q)`.
    Chi2,
}

/// The logarithm of an empty bin's share, taken as 10⁻¹⁰⁰. No histogram of single floats has a smaller one.
const LOG_EMPTY: f64 = -100.0 * std::f64::consts::LN_10;

/// A query under a [`Formula`].
pub struct Divergence {
    formula: Formula,
    /// The shares, and their logarithms or roots.
    exact: [Padded<f64>; 2],
    rough: [Padded<f32>; 2],
    slack: f64,
}

impl Divergence {
    /// Prepares `query`.
    pub fn new(query: &[f32], formula: Formula) -> Self {
        let groups = query.len().div_ceil(LANES);
        let [mut shares, mut images] = [(); 2].map(|()| vec![[0.0; LANES]; groups]);
        let mut rough = [(); 2].map(|()| vec![[0.0; LANES]; groups]);
        dispatch!(|simd| {
            fill(
                simd,
                query,
                shares.as_flattened_mut(),
                #[inline(always)]
                |share| share,
            );
            for (image, &share) in images.as_flattened_mut().iter_mut().zip(shares.as_flattened()) {
                *image = if formula == Formula::Hellinger { share.sqrt() } else { log(share) };
            }
            for (rough, exact) in rough.iter_mut().zip([&shares, &images]) {
                for (rough, &exact) in rough.as_flattened_mut().iter_mut().zip(exact.as_flattened()) {
                    *rough = exact as f32;
                }
            }
        });
        Self { formula, exact: [shares, images], rough, slack: slack(query.len()) }
    }

    /// The distance from `row`, or infinity if it is clearly above `bound`.
    pub fn distance(&self, row: &[f32], bound: f64) -> f64 {
        let rooted = self.formula == Formula::Hellinger;
        let limit = if rooted { bound * bound } else { bound };
        dispatch!(|simd| {
            if let Some(scale) = rough_scale(simd, row)
                && f64::from(self.sum(simd, row, scale, &self.rough)) > limit + self.slack * (1.0 + limit)
            {
                return f64::INFINITY;
            }
            let (row, scale) = scaled(simd, row);
            let sum = self.sum(simd, &row, scale, &self.exact).max(0.0);
            if rooted { sum.sqrt() } else { sum }
        })
    }

    #[inline(always)]
    fn sum<T: Real>(&self, simd: impl Simd, row: &[f32], scale: T, [shares, images]: &[Padded<T>; 2]) -> T {
        macro_rules! sum {
            (|$p:ident, $q:pat_param, $image:pat_param| $term:expr) => {
                sum_with_two(
                    simd,
                    row,
                    [shares, images],
                    #[inline(always)]
                    |bin: T, $q: T, $image: T| {
                        let $p = bin * scale;
                        $term
                    },
                )
            };
        }
        let half = T::of(0.5);
        match self.formula {
            Formula::Kl => sum!(|p, _, log_q| p * (p.ln() - log_q)),
            // A share can underflow a single float, so the bin says whether it is empty.
            Formula::ReverseKl => sum_with_two(
                simd,
                row,
                [shares, images],
                #[inline(always)]
                |bin: T, q: T, log_q: T| {
                    let log_p = (bin * scale).ln();
                    q * (log_q - if bin > T::ZERO { log_p } else { T::of(LOG_EMPTY) })
                },
            ),
            Formula::Js => sum!(|p, q, log_q| {
                let log_mean = (half * (p + q)).ln();
                half * (p * (p.ln() - log_mean) + q * (log_q - log_mean))
            }),
            Formula::Hellinger => half * sum!(|p, _, root_q| (p.sqrt() - root_q) * (p.sqrt() - root_q)),
            Formula::Chi2 => sum!(|p, q, _| (p - q) * (p - q) / (p + q).at_least(T::TINY)),
        }
    }
}

#[inline(always)]
fn log(share: f64) -> f64 {
    Real::ln(share).at_least(LOG_EMPTY)
}

/// The entropy is scaled down by this, and its factor up, which keeps both vectors of a product short.
const BALANCE: f32 = 8.0;

/// Fills `out`, which is one wider, with the shares and a little less than minus their entropy. Minus the inner product
/// with another histogram's [`kl_logs`] is then the divergence from this one to that, or just under it.
pub fn kl_weights(bins: &[f32], out: &mut [f32]) {
    let Some((last, shares)) = out.split_last_mut() else { return };
    super::shares(bins, shares);
    let sum: f32 = dispatch!(|simd| total(
        simd,
        shares,
        #[inline(always)]
        |share| share * Real::ln(share)
    ));
    *last = (sum - (1.0 - sum) * slack(bins.len()) as f32) / BALANCE;
}

/// Fills `out`, which is one wider, with the logarithms of the shares and the factor of an entropy.
pub fn kl_logs(bins: &[f32], out: &mut [f32]) {
    out.fill(-BALANCE);
    dispatch!(|simd| fill(
        simd,
        bins,
        out,
        #[inline(always)]
        |share| log(share) as f32
    ))
}
