use super::lanes::{Padded, each_group, padded, slack};
use super::shares::{fill, rough_scale, scaled};
use crate::simd::{LANES, Simd, dispatch};

/// A query under the earth mover's distance between histograms whose bins lie in a line, one apart. That is the sum of
/// the gaps between their running sums.
pub struct RunningSums {
    shares: Vec<f64>,
    rough: Padded<f32>,
    slack: f64,
}

impl RunningSums {
    /// Prepares `query`.
    pub fn new(query: &[f32]) -> Self {
        let mut shares = vec![0.0; query.len()];
        dispatch!(|simd| fill(simd, query, &mut shares, |share| share));
        Self { rough: padded(shares.iter().map(|&share| share as f32)), shares, slack: slack(query.len()) }
    }

    /// The distance to `row`, or infinity if it is clearly above `bound`.
    pub fn distance(&self, row: &[f32], bound: f64) -> f64 {
        dispatch!(|simd| {
            let margin = self.slack * (bound + self.rough.as_flattened().len() as f64);
            if let Some(scale) = rough_scale(simd, row)
                && f64::from(self.estimate(simd, row, scale)) > bound + margin
            {
                return f64::INFINITY;
            }
            let ((row, scale), mut carried, mut work) = (scaled(simd, row), 0.0, 0.0);
            // Nothing is carried past the last bin.
            for (&bin, share) in row.iter().zip(&self.shares).take(row.len().saturating_sub(1)) {
                carried += f64::from(bin) * scale - share;
                work += carried.abs();
            }
            work
        })
    }

    #[inline(always)]
    fn estimate(&self, simd: impl Simd, row: &[f32], scale: f32) -> f32 {
        let (mut carried, mut work) = (0.0, [0.0; LANES]);
        each_group(
            row,
            self.rough.iter(),
            #[inline(always)]
            |bins, shares| {
                let lacks = simd.mul_add(simd.load(bins), simd.splat(-scale), simd.load(shares));
                let sums: [f32; LANES] = bytemuck::cast(simd.running_sums(lacks));
                for lane in 0..LANES {
                    work[lane] += f32::abs(carried + sums[lane]);
                }
                carried += sums[LANES - 1];
            },
        );
        simd.sum(simd.load(&work))
    }
}

/// Fills `out` with the running sums of a histogram's shares.
pub fn running_shares(bins: &[f32], out: &mut [f32]) {
    let mut sum = 0.0;
    dispatch!(|simd| fill(
        simd,
        bins,
        out,
        #[inline(always)]
        |share| {
            sum += share;
            sum as f32
        }
    ))
}
