//! Spaces: a kind of object with a distance. The rest of the engine knows objects only as *rows* of bytes.

mod custom;
mod dense;
mod levenshtein;

use std::sync::Arc;

pub use custom::{CustomDistance, register_distance};
pub(crate) use levenshtein::Levenshtein;
use pivotry_codecs::vectors::Metric;

use crate::{Distance, Kind, Object, Similarity, Unfit};

/// The space of a field whose settings are otherwise valid.
pub(crate) fn of(field: &Similarity) -> Result<Arc<dyn Space>, Unfit> {
    let dense = |metric| Arc::new(dense::Dense { metric, width: field.width() });
    Ok(match (field.distance(), field.kind()) {
        (Distance::L2, _) => dense(Metric::L2),
        (Distance::Cosine, Kind::Vector) => dense(Metric::Cosine),
        (Distance::Dot, Kind::Vector) => dense(Metric::Dot),

        (_, Kind::Text) => Arc::new(Levenshtein::of(field)),

        (Distance::Custom, _) => Arc::new(custom::Custom::new(field.custom_name().unwrap_or_default())),

        (distance, kind) => return Err(Unfit::new(format!("{distance} does not measure objects of the kind {kind}"))),
    })
}

/// Rows of [`Kind::Vector`] are finite `f32` values of the field's width, which [`floats`] gives, and such a space needs
/// no `encode` or `decode`. Other rows are what `encode` wrote, at any alignment.
pub(crate) trait Space: Send + Sync {
    /// Checks an object or a query, and appends its row.
    fn encode(&self, object: &Object, _row: &mut Vec<u8>) -> Result<(), Unfit> {
        Err(Unfit::wrong_kind(object, "a vector"))
    }

    fn decode(&self, row: &[u8]) -> Object<'static> {
        row.to_vec().into()
    }

    /// Checks a vector or a query of finite values.
    fn check(&self, _values: &[f32]) -> Result<(), Unfit> {
        Ok(())
    }

    /// Prepares to measure many rows against one query.
    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_>;

    /// About the nanoseconds that a ruler takes for a row of this size.
    fn cost(&self, row_bytes: usize) -> f32;

    /// The metric and width of dense vectors that rank about as the objects do, if [`Self::place`] makes such.
    fn stand_in(&self) -> Option<(Metric, usize)> {
        None
    }

    /// Fills `out` with a row's stand-in, whose values are finite.
    fn place(&self, row: &[u8], out: &mut [f32]) {
        out.copy_from_slice(floats(row));
    }

    /// The distance, if it is one that the vector store measures itself.
    fn metric(&self) -> Option<Metric> {
        None
    }

    /// Lays out pivots, if they can be measured faster together than by a ruler.
    fn panel(&self, _pivots: &[&[u8]]) -> Option<Box<dyn Panel>> {
        None
    }

    /// The name of a custom distance that nobody has registered. Nothing can be measured without it.
    fn missing(&self) -> Option<&str> {
        None
    }
}

/// A query, prepared for measuring.
pub(crate) trait Ruler {
    /// The true distance from a row to the query, which is never NaN. One above `bound` may come back as any value
    /// above `bound`.
    fn distance(&mut self, row: &[u8], bound: f64) -> f64;

    /// The same for many rows, with one dynamic call.
    fn distances(&mut self, rows: &[&[u8]], bound: f64, out: &mut [f64]) {
        for (row, out) in rows.iter().zip(out) {
            *out = self.distance(row, bound);
        }
    }
}

/// Pivots, prepared for being measured.
pub(crate) trait Panel: Send + Sync {
    /// Fills `out` with each pivot's distance to `query`.
    fn measure(&self, query: &[u8], out: &mut [f32]);

    /// About the nanoseconds that this takes.
    fn cost(&self) -> f32;
}

/// The values of a vector's row. Every such row was made of floats, and so is aligned.
pub(crate) fn floats(row: &[u8]) -> &[f32] {
    bytemuck::cast_slice(row)
}
