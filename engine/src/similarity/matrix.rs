//! Rows of floats, and products between them.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

/// Rows of one width, one after another.
#[derive(Clone, Debug)]
pub(super) struct Matrix {
    pub(super) values: Vec<f32>,
    pub(super) width: usize,
}

impl Matrix {
    pub(super) fn zeros(rows: usize, width: usize) -> Self {
        Self { values: vec![0.0; rows * width], width }
    }

    pub(super) fn len(&self) -> usize {
        self.values.len() / self.width
    }

    pub(super) fn resize(&mut self, rows: usize) {
        self.values.resize(rows * self.width, 0.0);
    }

    pub(super) fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.width..][..self.width]
    }

    pub(super) fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.width)
    }

    pub(super) fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, f32> {
        self.values.chunks_exact_mut(self.width)
    }

    pub(super) fn view(&self) -> MatRef<'_, f32> {
        MatRef::from_row_major_slice(&self.values, self.len(), self.width)
    }

    /// Sums in doubles, so that the mean of any finite rows is finite.
    pub(super) fn mean(&self) -> Vec<f32> {
        let mut sums = vec![0.0; self.width];
        for row in self.rows() {
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        sums.into_iter().map(|sum| (sum / self.len().max(1) as f64) as f32).collect()
    }

    /// The inner products of each row of `left` with each row of `right`.
    pub(super) fn products(left: MatRef<f32>, right: MatRef<f32>) -> Self {
        let mut products = Self::zeros(0, 1);
        products.set_products(left, right);
        products
    }

    /// Becomes the inner products of each row of `left` with each row of `right`.
    pub(super) fn set_products(&mut self, left: MatRef<f32>, right: MatRef<f32>) {
        self.width = right.nrows();
        self.resize(left.nrows());
        let products = MatMut::from_column_major_slice_mut(&mut self.values, right.nrows(), left.nrows());
        matmul(products, Accum::Replace, right, left.transpose(), 1.0, Par::Seq);
    }
}
