//! Rules out most of a tile of rows for many queries at once, by a matrix product.

use pivotry_codecs::vectors::Metric;
use pivotry_codecs::{Pool, floats, split_key};

use super::matrix::Matrix;
use super::refine::Sink;
use crate::Result;
use crate::spaces::Screen;

/// The rows that pass are measured so many at a time, the most hopeful first.
const RUN: usize = 8;

/// Queries in the form of a space's [`Screen`], and buffers that are kept from one tile to the next.
pub(super) struct Screener<'a> {
    screen: &'a dyn Screen,
    form: Form,
    queries: Matrix,
    terms: Vec<Terms>,
    tile: Matrix,
    products: Matrix,
}

impl<'a> Screener<'a> {
    pub(super) fn new(screen: &'a dyn Screen, rows: &[&[u8]]) -> Self {
        let (metric, width) = screen.shape();
        let mut queries = Matrix::zeros(rows.len(), width);
        rows.iter().zip(queries.rows_mut()).for_each(|(row, values)| screen.query(row, values));
        let form = Form::new(metric, &queries);
        let terms = queries.rows_mut().map(|query| form.prepare(query)).collect();
        Self { screen, form, queries, terms, tile: Matrix::zeros(0, width), products: Matrix::zeros(0, 1) }
    }

    /// About the nanoseconds for each row and query.
    pub(super) fn cost(screen: &dyn Screen) -> f32 {
        0.5 + 0.02 * screen.shape().1 as f32
    }

    /// Gives each query's sink those of `rows` that could be within its bound. `objects` has one for each row.
    pub(super) fn sift(&mut self, rows: &[u32], objects: &[&[u8]], sinks: &mut [Sink]) -> Result<()> {
        let Self { screen, form, queries, terms, tile, products } = self;
        let (mut offsets, mut longest) = (Vec::with_capacity(rows.len()), 0.0f32);
        tile.resize(rows.len());
        for (object, values) in objects.iter().zip(tile.rows_mut()) {
            screen.object(object, values);
            let terms = form.prepare(values);
            offsets.push(terms.offset);
            longest = longest.max(terms.length);
        }
        products.set_products(queries.view(), tile.view());
        let (places, mut pool, mut ranked) = (Vec::from_iter(0..rows.len() as u32), Pool::default(), Vec::new());
        for ((products, terms), sink) in products.rows().zip(terms).zip(sinks) {
            let limit = |sink: &Sink| form.limit(screen.reach(sink.bound()), terms, longest);
            pool.reset(limit(sink));
            pool.offer_differences(&offsets, products, &places);
            if pool.is_empty() {
                continue;
            }
            pool.rank(&mut ranked);
            for keys in ranked.chunks(RUN) {
                if split_key(keys[0]).0 > limit(sink) {
                    break;
                }
                let place = |at: usize| split_key(keys[at.min(keys.len() - 1)]).1 as usize;
                let rows: [u32; RUN] = std::array::from_fn(|at| rows[place(at)]);
                let objects: [&[u8]; RUN] = std::array::from_fn(|at| objects[place(at)]);
                sink.measure_read(&rows[..keys.len()], &objects[..keys.len()])?;
            }
        }
        Ok(())
    }
}

/// Writes a distance as a *measure* that rises with it: a row's offset, plus the query's, minus their product.
struct Form {
    metric: Metric,
    /// Euclidean products are taken around the queries' mean, since they would cancel far from the origin.
    centre: Vec<f32>,
    centre_length: f64,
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
        let (centre, error) = (queries.mean(), (queries.width + 8) as f64 * f64::from(f32::EPSILON));
        Self { metric, centre_length: floats::length(&centre), centre, error }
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

    /// A row within `reach` of the query, and no longer than `longest`, has an offset less its product below this.
    fn limit(&self, reach: f64, query: &Terms, longest: f32) -> f32 {
        let length = f64::from(query.length);
        // A screen's vectors were rounded before they were centred.
        let rounding = 4.0 * f64::from(f32::EPSILON) * (self.centre_length + length + reach.abs());
        let measure = if self.metric == Metric::L2 { (reach.max(0.0) + rounding).powi(2) / 2.0 } else { reach };
        ((measure - f64::from(query.offset) + self.error * length * f64::from(longest) + Self::TINY) as f32).next_up()
    }
}
