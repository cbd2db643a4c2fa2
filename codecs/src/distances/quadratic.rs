use super::lanes::{Padded, dot, padded, slack};
use crate::simd::{LANES, Simd, dispatch};

/// A symmetric matrix `A`, for the distance `√(dᵀAd)`.
pub struct QuadraticForm {
    /// The rows up to the diagonal, over `unit` squared. Values off it count twice.
    triangle: Vec<Padded<f64>>,
    axes: Vec<Padded<f32>>,
    unit: f64,
    /// How far the root of an estimate can be above the truth, as a share of the difference's length.
    rounding: f64,
    /// The same for the estimate itself and the squared length, because `A` may be a little short of semi-definite.
    deficit: f64,
}

impl QuadraticForm {
    /// The matrix is `unit²` times `matrix`, whose values are within 1 of zero. Its `axes` are eigenvectors times the
    /// roots of their values, the longest first, and no value is below minus `deficit`.
    pub fn new(matrix: &[Vec<f64>], unit: f64, axes: &[Vec<f64>], deficit: f64) -> Self {
        let size = axes.iter().flatten().map(|value| value * value).sum::<f64>().sqrt();
        let folded = |i: usize, j: usize| if i == j { matrix[i][i] } else { matrix[i][j] + matrix[j][i] };
        Self {
            triangle: (0..matrix.len()).map(|i| padded((0..i + 1).map(|j| folded(i, j)))).collect(),
            axes: axes.iter().map(|axis| padded(axis.iter().map(|&value| value as f32))).collect(),
            unit,
            rounding: 2.0 * size * slack(matrix.len()),
            deficit,
        }
    }
}

/// A query under a [`QuadraticForm`].
pub struct Quadratic<'a> {
    form: &'a QuadraticForm,
    query: Vec<f32>,
    gaps: Padded<f64>,
    rough_gaps: Padded<f32>,
}

impl<'a> Quadratic<'a> {
    /// Prepares `query`.
    pub fn new(query: &[f32], form: &'a QuadraticForm) -> Self {
        let groups = query.len().div_ceil(LANES);
        Self { form, query: query.to_vec(), gaps: vec![[0.0; LANES]; groups], rough_gaps: vec![[0.0; LANES]; groups] }
    }

    /// The distance to `row`, or infinity if it is clearly above `bound`.
    pub fn distance(&mut self, row: &[f32], bound: f64) -> f64 {
        dispatch!(|simd| if self.exceeds(simd, row, bound) { f64::INFINITY } else { self.exact(simd, row) })
    }

    /// Sums the squares along the axes. The first few rule out most rows.
    #[inline(always)]
    fn exceeds(&mut self, simd: impl Simd, row: &[f32], bound: f64) -> bool {
        for (gap, (x, q)) in self.rough_gaps.as_flattened_mut().iter_mut().zip(row.iter().zip(&self.query)) {
            *gap = x - q;
        }
        let (form, gaps) = (self.form, &self.rough_gaps);
        let square = f64::from(dot(simd, gaps, gaps));
        if !(1e-24..1e24).contains(&square) || bound == f64::INFINITY {
            return false;
        }
        let root = ((bound / form.unit).powi(2) + form.deficit * square).sqrt() + form.rounding * square.sqrt();
        let mut room = root * root;
        for axis in &form.axes {
            room -= f64::from(dot(simd, axis, gaps)).powi(2);
            if room < 0.0 {
                return true;
            }
        }
        false
    }

    #[inline(always)]
    fn exact(&mut self, simd: impl Simd, row: &[f32]) -> f64 {
        for (gap, (&x, &q)) in self.gaps.as_flattened_mut().iter_mut().zip(row.iter().zip(&self.query)) {
            *gap = f64::from(x) - f64::from(q);
        }
        let mut sum = 0.0;
        for (values, gap) in self.form.triangle.iter().zip(self.gaps.as_flattened()) {
            sum += gap * dot(simd, values, &self.gaps);
        }
        self.form.unit * sum.max(0.0).sqrt()
    }
}
