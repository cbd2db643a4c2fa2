//! `kl`, `reverse-kl`, `js`, `hellinger` and `chi2`, which sum a term for each bin. The square roots of the shares stand
//! in for a histogram.

use std::f64::consts::LN_2;

use pivotry_codecs::distances::{Divergence, Formula, kl_logs, kl_weights, root_shares};
use pivotry_codecs::floats::normalise;
use pivotry_codecs::vectors::Metric;

use super::{Ruler, Screen, Space, floats, histogram, ruler_of_floats};
use crate::Unfit;

pub(super) struct Binwise {
    pub(super) formula: Formula,
    pub(super) width: usize,
}

impl Space for Binwise {
    fn check(&self, bins: &[f32]) -> Result<(), Unfit> {
        histogram::check(bins)
    }

    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        let query = Divergence::new(floats(query), self.formula);
        ruler_of_floats(move |row, bound| query.distance(row, bound))
    }

    fn cost(&self, _: usize) -> f32 {
        let per_bin = match self.formula {
            Formula::Hellinger | Formula::Chi2 => 0.08,
            Formula::Kl | Formula::ReverseKl => 0.15,
            Formula::Js => 0.3,
        };
        8.0 + per_bin * self.width as f32
    }

    fn stand_in(&self) -> Option<(Metric, usize)> {
        Some((Metric::L2, self.width))
    }

    fn place(&self, row: &[u8], out: &mut [f32]) {
        root_shares(floats(row), out);
    }

    /// `kl` punishes a row for what it has where the query has little, far more than the roots show. So the query's
    /// small roots are pushed down. `reverse-kl` punishes a row for what it lacks, so there they are raised.
    fn place_query(&self, query: &[u8], out: &mut [f32]) {
        self.place(query, out);
        // The root of an even share.
        let even = (self.width as f32).sqrt().recip();
        match self.formula {
            Formula::Kl => {
                out.iter_mut().for_each(|root| *root += 0.1 * even * (*root / (3.0 * even)).clamp(3e-3, 1.0).ln())
            }
            Formula::ReverseKl => {
                out.iter_mut().for_each(|root| *root = (*root * root.sqrt()).sqrt());
                normalise(out);
            }
            _ => {}
        }
    }

    fn has_families(&self) -> bool {
        true
    }

    fn screen(&self) -> Option<&dyn Screen> {
        Some(self)
    }

    fn is_symmetric(&self) -> bool {
        !matches!(self.formula, Formula::Kl | Formula::ReverseKl)
    }

    fn is_metric(&self) -> bool {
        matches!(self.formula, Formula::Hellinger)
    }

    fn is_euclidean(&self) -> bool {
        self.is_metric()
    }

    fn rounding(&self, _: &[u8]) -> f64 {
        1e-12
    }
}

/// `kl` is an inner product: of one side's shares and entropy, with the other's logarithms. The rest are
/// bounded by the distance between the roots.
impl Screen for Binwise {
    fn shape(&self) -> (Metric, usize) {
        match self.formula {
            Formula::Kl | Formula::ReverseKl => (Metric::Dot, self.width + 1),
            _ => (Metric::L2, self.width),
        }
    }

    fn object(&self, row: &[u8], out: &mut [f32]) {
        match self.formula {
            Formula::Kl => kl_weights(floats(row), out),
            Formula::ReverseKl => kl_logs(floats(row), out),
            _ => self.place(row, out),
        }
    }

    fn query(&self, query: &[u8], out: &mut [f32]) {
        match self.formula {
            Formula::Kl => kl_logs(floats(query), out),
            Formula::ReverseKl => kl_weights(floats(query), out),
            _ => self.place(query, out),
        }
    }

    fn reach(&self, distance: f64) -> f64 {
        let distance = distance.max(0.0) + 1e-12;
        match self.formula {
            Formula::Kl | Formula::ReverseKl => distance,
            Formula::Js => (2.0 * distance / LN_2).sqrt(),
            Formula::Hellinger => 2f64.sqrt() * distance,
            Formula::Chi2 => distance.sqrt(),
        }
    }
}
