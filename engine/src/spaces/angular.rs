//! `angular`, which ranks as the cosine does.

use std::f64::consts::PI;

use pivotry_codecs::distances::Angle;
use pivotry_codecs::vectors::Metric;

use super::{Ruler, Screen, Space, floats, ruler_of_floats};

pub(super) struct Angular {
    pub(super) width: usize,
}

impl Space for Angular {
    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        let mut query = Angle::new(floats(query));
        ruler_of_floats(move |row, bound| query.distance(row, bound))
    }

    fn cost(&self, _: usize) -> f32 {
        6.0 + 0.05 * self.width as f32
    }

    fn stand_in(&self) -> Option<(Metric, usize)> {
        Some(self.shape())
    }

    fn screen(&self) -> Option<&dyn Screen> {
        Some(self)
    }

    fn is_metric(&self) -> bool {
        true
    }

    fn rounding(&self, _: &[u8]) -> f64 {
        1e-12
    }
}

impl Screen for Angular {
    fn shape(&self) -> (Metric, usize) {
        (Metric::Cosine, self.width)
    }

    fn reach(&self, distance: f64) -> f64 {
        1.0 - (PI * distance.clamp(0.0, 1.0)).cos()
    }
}
