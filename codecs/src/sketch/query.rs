use super::table::Table;
use super::{Format, Words};
use crate::floats::sum_of_products;
use crate::simd::dispatch;

/// A point in the forms that pivots and lists are measured with. It keeps its buffers from one use to the next.
#[derive(Default)]
pub struct Query {
    pub(super) values: Vec<f32>,
    pub(super) square: f32,
    /// Scores are `-2⟨query, point⟩` plus this times all the other terms of a squared distance.
    pub(super) weight: f32,
    pub(super) words: Words,
    pub(super) table: Table,
}

impl Query {
    /// Prepares to measure pivots, by squared distance or, with `inner`, by minus twice the inner product.
    pub fn aim(&mut self, point: &[f32], inner: bool) {
        self.values.clear();
        self.values.extend_from_slice(point);
        self.weight = if inner { 0.0 } else { 1.0 };
        dispatch!(|simd| {
            self.square = sum_of_products::<_, false>(simd, point, point);
            self.words.set(point);
        })
    }

    /// Prepares to scan lists as well.
    pub fn tabulate(&mut self, format: Format) {
        dispatch!(|simd| self.table.fill(simd, format, &self.values))
    }

    /// Whether scores are inner products.
    pub fn is_inner(&self) -> bool {
        self.weight == 0.0
    }
}
