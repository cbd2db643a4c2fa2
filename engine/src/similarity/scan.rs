//! The `scan` method, which is also how every other method answers exactly.

use pivotry_codecs::vectors::{Metric, VectorStore};
use pivotry_codecs::{Damage, Pool, RowSet, floats};

use super::collector::Collector;
use super::matrix::Matrix;
use super::refine::{Buffers, Sink, Source};
use super::store::Tile;

/// How many rows are bounded at once.
const RUN: usize = 1024;
/// The most values in a tile of rows, which should stay in the cache.
const TILE: usize = 1 << 17;

pub(super) fn scan(hidden: &RowSet, sink: &mut Sink) -> Result<(), Damage> {
    let (count, mut rows) = (sink.source.store.len(), Vec::new());
    for first in (0..count).step_by(RUN) {
        hidden.others(first..count.min(first + RUN), &mut rows);
        sink.refine(&rows)?;
    }
    Ok(())
}

/// Scans for many queries at once, so that each tile of rows is read once.
pub(super) fn scan_together(
    source: Source,
    hidden: &RowSet,
    queries: &[&[u8]],
    collectors: &mut [Collector],
) -> Result<(), Damage> {
    let mut buffers: Vec<Buffers> = queries.iter().map(|_| Buffers::default()).collect();
    let each_query = queries.iter().zip(&mut buffers).zip(collectors);
    let mut sinks: Vec<Sink> =
        each_query.map(|((query, buffers), collector)| Sink::new(source, query, buffers, collector)).collect();
    if let Some((store, metric)) = source.native() {
        let values = queries.iter().flat_map(|query| crate::spaces::floats(query)).copied().collect();
        return scan_products((store, metric), hidden, &Matrix { values, width: store.width() }, &mut sinks);
    }
    let (count, mut rows, mut tile) = (source.store.len(), Vec::new(), Tile::default());
    let run = (TILE * count / source.store.bytes().max(1)).clamp(16, RUN);
    for first in (0..count).step_by(run) {
        hidden.others(first..count.min(first + run), &mut rows);
        let objects = source.store.read(&rows, &mut tile)?;
        sinks.iter_mut().try_for_each(|sink| sink.measure_read(&rows, &objects))?;
    }
    Ok(())
}

/// A matrix product bounds a tile of rows for all the queries.
fn scan_products(
    (store, metric): (&VectorStore, Metric),
    hidden: &RowSet,
    queries: &Matrix,
    sinks: &mut [Sink],
) -> Result<(), Damage> {
    let form = Form::new(metric, queries);
    let mut queries = queries.clone();
    let query_terms: Vec<Terms> = queries.rows_mut().map(|query| form.prepare(query)).collect();
    let (mut tile, mut products) = (Matrix::zeros(0, queries.width), Matrix::zeros(0, 1));
    let (mut rows, mut offsets, mut pool) = (Vec::new(), Vec::new(), Pool::default());
    let run = (TILE / queries.width).clamp(64, RUN);
    for first in (0..store.len()).step_by(run) {
        hidden.others(first..store.len().min(first + run), &mut rows);
        if rows.is_empty() {
            continue;
        }
        tile.resize(rows.len());
        offsets.clear();
        let mut longest = 0.0f32;
        for (&row, values) in rows.iter().zip(tile.rows_mut()) {
            store.read(row, values)?;
            let terms = form.prepare(values);
            offsets.push(terms.offset);
            longest = longest.max(terms.length);
        }
        products.set_products(queries.view(), tile.view());
        let each_query = products.rows().zip(&query_terms).zip(sinks.iter_mut());
        for ((products, terms), sink) in each_query {
            let shift =
                f64::from(terms.offset) - form.error * f64::from(terms.length) * f64::from(longest) - Form::TINY;
            pool.reset(((form.measure_of(sink.bound()) - shift) as f32).next_up());
            pool.offer_differences(&offsets, products, &rows);
            if !pool.is_empty() {
                let lows: Vec<f32> = pool.values().iter().map(|&value| form.low_of(f64::from(value) + shift)).collect();
                sink.settle(pool.ids(), &lows)?;
            }
        }
    }
    Ok(())
}

/// Writes a distance as a *measure* that rises with it: a row's offset, plus the query's, minus their product.
struct Form {
    metric: Metric,
    /// Euclidean products are taken around the queries' mean, since they would cancel far from the origin.
    centre: Vec<f32>,
    /// The most that rounding changes a sum of products, as a share of the lengths' product.
    error: f64,
}

struct Terms {
    offset: f32,
    length: f32,
}

impl Form {
    /// Covers products that underflow.
    const TINY: f64 = 1e-36;
    /// Products of longer vectors could overflow.
    const LONGEST: f64 = 1e18;

    fn new(metric: Metric, queries: &Matrix) -> Self {
        Self { metric, centre: queries.mean(), error: (queries.width + 8) as f64 * f64::from(f32::EPSILON) }
    }

    fn prepare(&self, values: &mut [f32]) -> Terms {
        match self.metric {
            Metric::L2 => floats::add_scaled(values, -1.0, &self.centre),
            Metric::Cosine => _ = floats::normalise(values),
            Metric::Dot => {}
        }
        let length = floats::length(values);
        if length > Self::LONGEST {
            values.fill(0.0);
            return Terms { offset: f32::NEG_INFINITY, length: 0.0 };
        }
        let offset = match self.metric {
            Metric::L2 => length * length * (1.0 - self.error) / 2.0,
            Metric::Cosine => (1.0 - self.error) / 2.0,
            Metric::Dot => 0.0,
        };
        Terms { offset: offset as f32, length: (length as f32).next_up() }
    }

    fn measure_of(&self, distance: f64) -> f64 {
        if self.metric == Metric::L2 { distance * distance.abs() / 2.0 } else { distance }
    }

    fn low_of(&self, measure: f64) -> f32 {
        let distance = if self.metric == Metric::L2 { (2.0 * measure.max(0.0)).sqrt() } else { measure };
        (distance as f32).next_down()
    }
}
