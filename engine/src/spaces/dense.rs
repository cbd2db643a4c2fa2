//! `l2`, `cosine` and `dot`. The vector store measures these in place, and a ruler serves rows from anywhere else.

use pivotry_codecs::vectors::{Metric, Probe};

use super::{Ruler, Screen, Space, floats};

pub(super) struct Dense {
    pub(super) metric: Metric,
    pub(super) width: usize,
}

impl Space for Dense {
    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        Box::new(Probe::new(self.metric, floats(query)))
    }

    fn cost(&self, _: usize) -> f32 {
        15.0 + 0.1 * self.width as f32
    }

    fn stand_in(&self) -> Option<(Metric, usize)> {
        Some((self.metric, self.width))
    }

    fn metric(&self) -> Option<Metric> {
        Some(self.metric)
    }

    fn screen(&self) -> Option<&dyn Screen> {
        Some(self)
    }

    fn is_metric(&self) -> bool {
        self.metric == Metric::L2
    }

    fn is_euclidean(&self) -> bool {
        self.is_metric()
    }
}

impl Screen for Dense {
    fn shape(&self) -> (Metric, usize) {
        (self.metric, self.width)
    }

    fn reach(&self, distance: f64) -> f64 {
        distance
    }
}

impl Ruler for Probe {
    fn distance(&mut self, row: &[u8], _: f64) -> f64 {
        self.distance_of(floats(row))
    }
}
