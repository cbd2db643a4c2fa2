//! The eigenvalues and eigenvectors of a symmetric matrix, and the map that turns its form into a squared length.

use faer::{Mat, Side};
use pivotry_codecs::distances::LinearMap;

use crate::Unfit;

pub(super) struct Spectrum {
    /// From the largest.
    pub(super) values: Vec<f64>,
    /// A column for each value.
    vectors: Mat<f64>,
}

impl Spectrum {
    pub(super) fn new(width: usize, value: impl Fn(usize, usize) -> f64) -> Result<Self, Unfit> {
        let eigen =
            Mat::from_fn(width, width, |i, j| (value(i, j) + value(j, i)) / 2.0).self_adjoint_eigen(Side::Lower);
        let eigen = eigen.map_err(|_| Unfit::new("the eigenvalues of the matrix cannot be found".to_owned()))?;
        let values = eigen.S().column_vector().iter().rev().copied().collect();
        Ok(Self { values, vectors: eigen.U().reverse_cols().to_owned() })
    }

    /// The eigenvectors whose values are above zero, times the roots of those.
    pub(super) fn axes(&self) -> Vec<Vec<f64>> {
        let positive = self.vectors.col_iter().zip(&self.values).filter(|&(_, &value)| value > 0.0);
        positive.map(|(vector, value)| vector.iter().map(|part| part * value.sqrt()).collect()).collect()
    }

    /// The symmetric square root, with negative eigenvalues taken as zero. Stand-ins are stored, and unlike the axes it
    /// is the same whichever eigenvectors a machine finds.
    pub(super) fn root(&self) -> LinearMap {
        let width = self.values.len();
        let half = Mat::from_fn(width, width, |i, j| self.vectors[(i, j)] * self.values[j].max(0.0).powf(0.25));
        let root = &half * half.transpose();
        LinearMap::new(root.col_iter().map(|column| column.iter().copied()))
    }
}

/// The largest absolute value in a matrix, unless it is so large that a distance could overflow.
pub(super) fn largest_entry(matrix: &[Vec<f64>]) -> Result<f64, Unfit> {
    const LIMIT: f64 = 1e100;
    match matrix.iter().flatten().fold(0.0, |most, value| value.abs().max(most)) {
        largest @ ..=LIMIT => Ok(largest),
        largest => Err(Unfit::new(format!("the matrix has a value of size {largest:e}, and the limit is {LIMIT:e}"))),
    }
}
