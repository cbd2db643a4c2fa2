//! `quadratic`: `√(dᵀAd)`, which is the Euclidean distance once the vectors are multiplied by a root of `A`.

use pivotry_codecs::distances::{LinearMap, Quadratic, QuadraticForm};
use pivotry_codecs::vectors::Metric;

use super::spectrum::{Spectrum, largest_entry};
use super::{Ruler, Screen, Space, floats, ruler_of_floats};
use crate::Unfit;

/// A matrix may be so far from symmetric and from semi-definite, against its size, as one rounded to single floats is.
const TOLERANCE: f64 = 1e-6;
/// If eigenvalues differ by no more than this factor, rounding changes no distance by a thousandth.
const CONDITION: f64 = 1e9;

pub(super) struct Form {
    form: QuadraticForm,
    /// Of the matrix over `unit` squared.
    root: LinearMap,
    unit: f64,
    width: usize,
    well_conditioned: bool,
}

impl Form {
    pub(super) fn new(given: &[Vec<f64>]) -> Result<Self, Unfit> {
        // A power of two, so that dividing by it rounds nothing.
        let (width, unit) = (given.len(), (largest_entry(given)?.log2() / 2.0).ceil().max(-500.0).exp2());
        let matrix: Vec<Vec<f64>> =
            given.iter().map(|row| row.iter().map(|value| value / unit / unit).collect()).collect();
        let mut places = (0..width).flat_map(|i| (0..i).map(move |j| (i, j)));
        if let Some((i, j)) = places.find(|&(i, j)| (matrix[i][j] - matrix[j][i]).abs() > TOLERANCE) {
            let (below, above) = (given[i][j], given[j][i]);
            return Err(Unfit::new(format!(
                "the matrix is not symmetric: it has {above} at [{j}][{i}] and {below} at [{i}][{j}]"
            )));
        }
        let spectrum = Spectrum::new(width, |i, j| matrix[i][j])?;
        let (most, least) = (spectrum.values[0], spectrum.values[width - 1]);
        if least < -TOLERANCE * most || (0..width).any(|i| matrix[i][i] < 0.0) {
            let least = least * unit * unit;
            return Err(Unfit::new(format!(
                "the matrix is not positive semi-definite: it has the eigenvalue {least:.3e}"
            )));
        }
        let deficit = (-least).max(0.0) + most * width as f64 * 8.0 * f64::EPSILON;
        let form = QuadraticForm::new(&matrix, unit, &spectrum.axes(), deficit);
        Ok(Self { form, root: spectrum.root(), unit, width, well_conditioned: least * CONDITION > most })
    }
}

impl Space for Form {
    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        let mut query = Quadratic::new(floats(query), &self.form);
        ruler_of_floats(move |row, bound| query.distance(row, bound))
    }

    fn cost(&self, _: usize) -> f32 {
        20.0 + 0.01 * self.width.pow(2) as f32
    }

    fn stand_in(&self) -> Option<(Metric, usize)> {
        Some(self.shape())
    }

    fn place(&self, row: &[u8], out: &mut [f32]) {
        self.root.apply(floats(row), out);
    }

    fn screen(&self) -> Option<&dyn Screen> {
        self.well_conditioned.then_some(self)
    }

    fn is_metric(&self) -> bool {
        self.well_conditioned
    }
}

impl Screen for Form {
    fn shape(&self) -> (Metric, usize) {
        (Metric::L2, self.width)
    }

    fn object(&self, row: &[u8], out: &mut [f32]) {
        self.place(row, out);
    }

    fn reach(&self, distance: f64) -> f64 {
        1.001 * distance / self.unit
    }
}
