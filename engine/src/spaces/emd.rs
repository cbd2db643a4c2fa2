//! `emd`, the earth mover's distance: along a line of bins, or under a matrix of costs.

use pivotry_codecs::distances::{Ground, LinearMap, RunningSums, Transport, running_shares, shares};
use pivotry_codecs::vectors::Metric;

use super::spectrum::{Spectrum, largest_entry};
use super::{Ruler, Space, floats, histogram, ruler_of_floats};
use crate::Unfit;

/// Bins that are one apart. The running sums of the shares stand in for a histogram.
pub(super) struct Line {
    pub(super) width: usize,
}

impl Space for Line {
    fn check(&self, bins: &[f32]) -> Result<(), Unfit> {
        histogram::check(bins)
    }

    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        let query = RunningSums::new(floats(query));
        ruler_of_floats(move |row, bound| query.distance(row, bound))
    }

    fn cost(&self, _: usize) -> f32 {
        8.0 + 0.2 * self.width as f32
    }

    fn stand_in(&self) -> Option<(Metric, usize)> {
        Some((Metric::L2, self.width))
    }

    fn place(&self, row: &[u8], out: &mut [f32]) {
        running_shares(floats(row), out);
    }

    fn has_families(&self) -> bool {
        true
    }

    fn is_metric(&self) -> bool {
        true
    }

    fn rounding(&self, _: &[u8]) -> f64 {
        1e-14 * self.width.pow(2) as f64
    }
}

/// Bins with any costs between them.
pub(super) struct Terrain {
    ground: Ground,
    /// Places the bins so that their squared distances are about the costs. A histogram's stand-in is the mean of its
    /// bins' places. For bins along a line, that is as good as the running sums.
    places: LinearMap,
    width: usize,
}

impl Terrain {
    pub(super) fn new(costs: &[Vec<f64>]) -> Result<Self, Unfit> {
        let (width, unit) = (costs.len(), largest_entry(costs)?.max(f64::MIN_POSITIVE));
        let mut places = (0..width).flat_map(|i| (0..width).map(move |j| (i, j)));
        if let Some((i, j)) = places.find(|&(i, j)| costs[i][j] < 0.0) {
            let cost = costs[i][j];
            return Err(Unfit::new(format!(
                "the matrix has {cost} at [{i}][{j}], but no distance between bins is negative"
            )));
        }
        let gap = |i: usize, j: usize| (costs[i][j] + costs[j][i]) / unit;
        let means = Vec::from_iter((0..width).map(|i| (0..width).map(|j| gap(i, j)).sum::<f64>() / width as f64));
        let mean = means.iter().sum::<f64>() / width as f64;
        let spectrum = Spectrum::new(width, |i, j| means[i] + means[j] - mean - gap(i, j))?;
        Ok(Self { ground: Ground::new(costs), places: spectrum.root(), width })
    }
}

impl Space for Terrain {
    fn check(&self, bins: &[f32]) -> Result<(), Unfit> {
        histogram::check(bins)
    }

    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        let mut query = Transport::new(floats(query), &self.ground);
        ruler_of_floats(move |row, bound| query.distance(row, bound))
    }

    /// Of a row that is near, as candidates are, and so has a fair chance of being solved.
    fn cost(&self, _: usize) -> f32 {
        100.0 + 0.2 * self.width.pow(2) as f32
    }

    fn stand_in(&self) -> Option<(Metric, usize)> {
        Some((Metric::L2, self.width))
    }

    fn place(&self, row: &[u8], out: &mut [f32]) {
        let mut scaled = vec![0.0; self.width];
        shares(floats(row), &mut scaled);
        self.places.apply(&scaled, out);
    }

    fn has_families(&self) -> bool {
        true
    }

    fn is_symmetric(&self) -> bool {
        self.ground.is_symmetric()
    }

    fn is_metric(&self) -> bool {
        self.ground.is_metric()
    }

    fn rounding(&self, _: &[u8]) -> f64 {
        1e-8 * self.ground.unit()
    }

    fn has_own_bounds(&self) -> bool {
        true
    }
}
