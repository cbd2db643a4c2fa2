use super::lanes::{Padded, padded, slack, sum};
use super::real::Real;
use crate::simd::{Simd, dispatch};

/// A query under `(Σ |x − q|ᵖ)^(1/p)`, where `p` is above zero and may be infinite.
pub struct Minkowski {
    query: Padded<f32>,
    p: f64,
    /// An estimate is no more than this many times the true sum of powers.
    excess: f64,
}

impl Minkowski {
    /// Above this `p`, the largest gap is about as good an estimate as the powers.
    const STEEP: f64 = 64.0;

    /// Prepares `query`.
    pub fn new(query: &[f32], p: f64) -> Self {
        let excess = 1.0 + slack(query.len()) * (2.0 + p.min(Self::STEEP));
        Self { query: padded(query.iter().copied()), p, excess }
    }

    /// The distance to `row`, or infinity if it is clearly above `bound`.
    pub fn distance(&self, row: &[f32], bound: f64) -> f64 {
        dispatch!(|simd| if self.exceeds(simd, row, bound) { f64::INFINITY } else { self.exact(simd, row) })
    }

    #[inline(always)]
    fn exceeds(&self, simd: impl Simd, row: &[f32], bound: f64) -> bool {
        let (estimate, limit) = match self.p {
            1.0 => (self.gaps(simd, row), bound),
            0.5 => (self.roots(simd, row), bound.sqrt()),
            Self::STEEP.. => (self.largest_gap(row), bound),
            // The gaps are taken as shares of the bound, so one that overflows is rightly above it.
            _ if (1e-30..1e30).contains(&bound) => {
                let scale = (1.0 / bound) as f32;
                (self.powers(simd, row, |gap: f32| gap * scale), 1.0)
            }
            _ => return false,
        };
        f32::is_finite(estimate) && f64::from(estimate) > limit * self.excess
    }

    #[inline(always)]
    fn exact(&self, simd: impl Simd, row: &[f32]) -> f64 {
        match self.p {
            1.0 => self.gaps(simd, row),
            0.5 => self.roots::<f64>(simd, row).powi(2),
            p => {
                // Compares bits, since integer maxima vectorise.
                let gaps = row.iter().zip(self.query.as_flattened()).map(|(&x, &q)| f64::from(x) - f64::from(q));
                let largest = f64::from_bits(gaps.fold(0, |most, gap| most.max(gap.abs().to_bits())));
                if largest == 0.0 || p == f64::INFINITY {
                    return largest;
                }
                largest * self.powers(simd, row, |gap: f64| gap / largest).powf(1.0 / p)
            }
        }
    }

    #[inline(always)]
    fn gaps<T: Real>(&self, simd: impl Simd, row: &[f32]) -> T {
        sum(simd, row, &self.query, |x: T, q| (x - q).abs())
    }

    #[inline(always)]
    fn roots<T: Real>(&self, simd: impl Simd, row: &[f32]) -> T {
        sum(simd, row, &self.query, |x: T, q| (x - q).abs().sqrt())
    }

    #[inline(always)]
    fn largest_gap(&self, row: &[f32]) -> f32 {
        let gaps = row.iter().zip(self.query.as_flattened()).map(|(x, q)| x - q);
        f32::from_bits(gaps.fold(0, |most, gap| most.max(gap.abs().to_bits())))
    }

    /// Of the gaps, each first `scaled` to about 1 so that no power overflows.
    #[inline(always)]
    fn powers<T: Real>(&self, simd: impl Simd, row: &[f32], scaled: impl Fn(T) -> T) -> T {
        let p = T::of(self.p);
        sum(
            simd,
            row,
            &self.query,
            #[inline(always)]
            |x: T, q| {
                let gap = scaled((x - q).abs());
                let power = (p * gap.ln()).exp();
                if gap >= T::TINY { power } else { T::ZERO }
            },
        )
    }
}
