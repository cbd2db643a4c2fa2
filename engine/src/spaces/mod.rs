//! Spaces: a kind of object with a distance. The rest of the engine knows objects only as *rows* of bytes.

mod angular;
mod custom;
mod dense;
mod divergence;
mod emd;
mod hamming;
mod histogram;
mod levenshtein;
mod minkowski;
pub(crate) mod points;
mod quadratic;
pub(crate) mod series;
pub(crate) mod sets;
mod signatures;
pub(crate) mod sparse;
mod spectrum;
mod trees;

use std::sync::Arc;

pub use custom::{CustomDistance, register_distance};
pub(crate) use levenshtein::Levenshtein;
use pivotry_codecs::distances::Formula;
use pivotry_codecs::series::Pattern;
use pivotry_codecs::vectors::Metric;

use crate::{Distance, Kind, Object, Similarity, Unfit};

/// The space of a field whose settings are otherwise valid.
pub(crate) fn of(field: &Similarity) -> Result<Arc<dyn Space>, Unfit> {
    let width = field.width();
    let dense = |metric| Arc::new(dense::Dense { metric, width });
    let binwise = |formula| Arc::new(divergence::Binwise { formula, width });
    Ok(match (field.distance(), field.kind()) {
        (Distance::L2, _) => dense(Metric::L2),
        (Distance::Cosine, Kind::Vector) => dense(Metric::Cosine),
        (Distance::Dot, Kind::Vector) => dense(Metric::Dot),
        (Distance::L1, _) => Arc::new(minkowski::Powers::new(1.0, width)?),
        (Distance::Linf, _) => Arc::new(minkowski::Powers::new(f64::INFINITY, width)?),
        (Distance::Lp { p }, _) => Arc::new(minkowski::Powers::new(p, width)?),
        (Distance::Angular, _) => Arc::new(angular::Angular { width }),
        (Distance::Quadratic, _) => Arc::new(quadratic::Form::new(field.matrix().unwrap_or_default())?),
        (Distance::Hamming, _) => Arc::new(hamming::Hamming { bytes: width }),
        (Distance::Kl, _) => binwise(Formula::Kl),
        (Distance::ReverseKl, _) => binwise(Formula::ReverseKl),
        (Distance::Js, _) => binwise(Formula::Js),
        (Distance::Hellinger, _) => binwise(Formula::Hellinger),
        (Distance::Chi2, _) => binwise(Formula::Chi2),
        (Distance::Emd, _) => match field.matrix() {
            Some(costs) => Arc::new(emd::Terrain::new(costs)?),
            None => Arc::new(emd::Line { width }),
        },

        (_, Kind::Text) => Arc::new(Levenshtein::of(field)),

        (distance, Kind::Sparse) => Arc::new(sparse::Sparse { cosine: distance == Distance::Cosine }),
        (Distance::Jaccard, _) => Arc::new(sets::Sets),
        (Distance::Hausdorff, _) => Arc::new(points::Hausdorff { width: field.width() }),
        (Distance::Sqfd { alpha }, _) => Arc::new(signatures::Signatures::new(field.width(), alpha)),
        (Distance::TreeEdit, _) => Arc::new(trees::Trees),
        (Distance::ZEuclidean, _) => Arc::new(series::Sliding { band: 0.0 }),
        (Distance::Dtw { band }, _) => Arc::new(series::Sliding { band }),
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

    /// Checks the row of a query that is no vector, if not every object will do as one.
    fn check_query(&self, _query: &[u8]) -> Result<(), Unfit> {
        Ok(())
    }

    /// Prepares to find a query's windows, if the rows are series.
    fn pattern(&self, _query: &[u8]) -> Option<Pattern> {
        None
    }

    /// Prepares to measure many rows against one query.
    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_>;

    /// About the nanoseconds that a ruler takes for a row of this size.
    fn cost(&self, row_bytes: usize) -> f32;

    /// Whether object and query are sure to be as far apart when they change places, but for rounding.
    fn is_symmetric(&self) -> bool {
        true
    }

    /// Whether the distance is symmetric and obeys the triangle inequality. Rounding may change it by a thousandth, and
    /// by [`Self::rounding`] more.
    fn is_metric(&self) -> bool {
        false
    }

    /// Whether the objects could be points whose Euclidean distances these are, to twelve digits and [`Self::rounding`].
    fn is_euclidean(&self) -> bool {
        false
    }

    /// The most that rounding adds to or takes from a distance to `query`, or to an object beside it, however small.
    fn rounding(&self, _query: &[u8]) -> f64 {
        0.0
    }

    /// Whether a ruler rules out most rows at a small share of their [`cost`](Self::cost).
    fn has_own_bounds(&self) -> bool {
        false
    }

    /// The metric and width of dense vectors that rank about as the objects do, if [`Self::place`] makes such.
    fn stand_in(&self) -> Option<(Metric, usize)> {
        None
    }

    /// Fills `out` with a row's stand-in, whose values are finite.
    fn place(&self, row: &[u8], out: &mut [f32]) {
        out.copy_from_slice(floats(row));
    }

    /// The same for a query, which may be better placed elsewhere if the distance is not symmetric.
    fn place_query(&self, query: &[u8], out: &mut [f32]) {
        self.place(query, out);
    }

    /// Whether the few largest gaps between stand-ins decide the distance.
    fn weighs_extremes(&self) -> bool {
        false
    }

    /// Whether the objects are histograms, which tend to come in families, such as the patches of one picture. A query
    /// from a new family is far from every row, and a far harder one than a row is.
    fn has_families(&self) -> bool {
        false
    }

    /// Makes a row into a trial query, where real queries tend to be harder than rows.
    fn mistype(&self, _row: &mut Vec<u8>, _rng: &mut fastrand::Rng) {}

    /// What lets a matrix product rule out rows for many queries at once.
    fn screen(&self) -> Option<&dyn Screen> {
        None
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
pub(crate) trait Ruler: Send {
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

/// Dense vectors that are near whenever the objects are. Their values are finite, and right but for one rounding.
pub(crate) trait Screen {
    /// Their metric and width.
    fn shape(&self) -> (Metric, usize);

    fn object(&self, row: &[u8], out: &mut [f32]) {
        out.copy_from_slice(floats(row));
    }

    fn query(&self, query: &[u8], out: &mut [f32]) {
        self.object(query, out);
    }

    /// The farthest that the vectors can be, if an object is within `distance` of a query.
    fn reach(&self, distance: f64) -> f64;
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

/// A ruler for vectors, from a function of a row's values and the bound.
fn ruler_of_floats<'a>(distance: impl FnMut(&[f32], f64) -> f64 + Send + 'a) -> Box<dyn Ruler + 'a> {
    struct OfFloats<F>(F);

    impl<F: FnMut(&[f32], f64) -> f64 + Send> Ruler for OfFloats<F> {
        fn distance(&mut self, row: &[u8], bound: f64) -> f64 {
            self.0(floats(row), bound)
        }
    }
    Box::new(OfFloats(distance))
}
