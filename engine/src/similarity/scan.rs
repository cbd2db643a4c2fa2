//! The `scan` method, which is also how every other method answers exactly.

use pivotry_codecs::vectors::Metric;
use pivotry_codecs::{Damage, Pool, RowSet, floats};

use super::collector::Collector;
use super::matrix::Matrix;
use super::refine::{Refiner, Source};

/// How many rows are bounded at once.
const RUN: usize = 1024;
/// The most values in a tile of rows, which should stay in the cache.
const TILE: usize = 1 << 17;

pub(super) fn scan(
    source: Source,
    hidden: &RowSet,
    refiner: &mut Refiner,
    collector: &mut Collector,
) -> Result<(), Damage> {
    let mut rows = Vec::new();
    for first in (0..source.store.len()).step_by(RUN) {
        hidden.others(first..source.store.len().min(first + RUN), &mut rows);
        refiner.refine(source, &rows, collector)?;
    }
    Ok(())
}

/// Scans for many queries at once. A matrix product bounds a tile of rows for them all.
pub(super) fn scan_together(
    source: Source,
    hidden: &RowSet,
    metric: Metric,
    queries: &Matrix,
    collectors: &mut [Collector],
) -> Result<(), Damage> {
    let mut refiners: Vec<Refiner> = queries.rows().map(|_| Refiner::default()).collect();
    refiners.iter_mut().zip(queries.rows()).for_each(|(refiner, query)| refiner.aim(source, metric, query));
    let form = Form::new(metric, queries);
    let mut queries = queries.clone();
    let query_terms: Vec<Terms> = queries.rows_mut().map(|query| form.prepare(query)).collect();
    let (mut tile, mut products) = (Matrix::zeros(0, queries.width), Matrix::zeros(0, 1));
    let (mut rows, mut offsets, mut pool) = (Vec::new(), Vec::new(), Pool::default());
    let run = (TILE / queries.width).clamp(64, RUN);
    for first in (0..source.store.len()).step_by(run) {
        hidden.others(first..source.store.len().min(first + run), &mut rows);
        if rows.is_empty() {
            continue;
        }
        tile.resize(rows.len());
        offsets.clear();
        let mut longest = 0.0f32;
        for (&row, values) in rows.iter().zip(tile.rows_mut()) {
            source.store.read(row, values)?;
            let terms = form.prepare(values);
            offsets.push(terms.offset);
            longest = longest.max(terms.length);
        }
        products.set_products(queries.view(), tile.view());
        let each_query = products.rows().zip(&query_terms).zip(refiners.iter_mut().zip(collectors.iter_mut()));
        for ((products, terms), (refiner, collector)) in each_query {
            let shift =
                f64::from(terms.offset) - form.error * f64::from(terms.length) * f64::from(longest) - Form::TINY;
            pool.reset(((form.measure_of(collector.bound()) - shift) as f32).next_up());
            pool.offer_differences(&offsets, products, &rows);
            if !pool.is_empty() {
                let lows: Vec<f32> = pool.values().iter().map(|&value| form.low_of(f64::from(value) + shift)).collect();
                refiner.settle(source, pool.ids(), &lows, collector)?;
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
