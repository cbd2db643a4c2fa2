//! `l1`, `linf` and `lp`. The vectors stand in for themselves under the Euclidean distance.

use pivotry_codecs::distances::Minkowski;
use pivotry_codecs::vectors::Metric;

use super::{Ruler, Space, floats, ruler_of_floats};
use crate::Unfit;

pub(super) struct Powers {
    p: f64,
    width: usize,
}

impl Powers {
    pub(super) fn new(p: f64, width: usize) -> Result<Self, Unfit> {
        // A distance can be the largest gap times the width to the power of 1 / p.
        let least = (width as f64).ln() / (f64::MAX / 4.0 / f64::from(f32::MAX)).ln();
        if p < least {
            let least = (least * 1e4).ceil() / 1e4;
            return Err(Unfit::new(format!(
                "with {width} values p must be at least {least}, or distances would be too large for a double"
            )));
        }
        Ok(Self { p, width })
    }
}

impl Space for Powers {
    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        let query = Minkowski::new(floats(query), self.p);
        ruler_of_floats(move |row, bound| query.distance(row, bound))
    }

    fn cost(&self, _: usize) -> f32 {
        let plain = [0.5, 1.0, f64::INFINITY].contains(&self.p);
        4.0 + self.width as f32 * if plain { 0.05 } else { 0.45 }
    }

    fn stand_in(&self) -> Option<(Metric, usize)> {
        Some((Metric::L2, self.width))
    }

    fn weighs_extremes(&self) -> bool {
        self.p > 4.0
    }

    fn is_metric(&self) -> bool {
        self.p >= 1.0
    }
}
