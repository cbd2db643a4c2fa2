//! Queries with known answers, for calibration.

use fastrand::Rng;
use pivotry_codecs::vectors::{Metric, VectorStore};
use pivotry_codecs::{Damage, RowSet};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::similarity::collector::{Collector, Neighbour};
use crate::similarity::matrix::Matrix;
use crate::similarity::owners::Owners;
use crate::similarity::refine::Source;
use crate::similarity::scan::scan_together;
use crate::similarity::sketch_lists::sample;

const MOST_TRIALS: usize = 1_000;
const STRANGERS: usize = 500;
/// One row in so many may be a trial.
const ROWS_PER_TRIAL: usize = 12;
/// The largest k that is measured.
pub(super) const LARGEST_K: usize = 100;

/// Rows often have near-copies, which real queries lack. So a trial's nearest rows, itself among them, are hidden.
const HIDDEN: usize = 2;

pub(in crate::similarity) struct Trial {
    pub(in crate::similarity) query: Vec<f32>,
    /// The rows that the method must not see.
    pub(in crate::similarity) absent: Vec<u32>,
    /// The nearest of the others. `doc` is a row.
    nearest: Vec<Neighbour>,
}

impl Trial {
    /// Follows the rows to their new `places`.
    pub(in crate::similarity) fn renumber(&mut self, places: &[u32]) {
        let nearest = self.nearest.iter_mut().map(|row| &mut row.doc);
        nearest.chain(&mut self.absent).for_each(|row| *row = places[*row as usize]);
    }

    /// The rows that an answer of `k` must have. Where the last place is tied, any of the rows in the tie would do.
    pub(super) fn wanted(&self, k: usize) -> impl ExactSizeIterator<Item = u32> {
        let next = self.nearest.get(k).map_or(f64::INFINITY, |next| next.distance);
        self.nearest[..self.nearest.partition_point(|row| row.distance < next)].iter().map(|row| row.doc)
    }
}

/// The rows to use as trials, sorted. No two are equal.
pub(in crate::similarity) fn draw(store: &VectorStore, rng: &mut Rng) -> Result<Vec<u32>, Damage> {
    let (mut seen, mut rows, mut values) = (FxHashSet::default(), Vec::new(), vec![0.0; store.width()]);
    for row in sample(store.len(), MOST_TRIALS.min(store.len() / ROWS_PER_TRIAL), rng) {
        store.read(row, &mut values)?;
        if seen.insert(crc32fast::hash(bytemuck::cast_slice(&values))) {
            rows.push(row);
        }
    }
    rows.sort_unstable();
    Ok(rows)
}

/// Trials made of `rows`.
pub(in crate::similarity) fn of_rows(store: &VectorStore, metric: Metric, rows: &[u32]) -> Result<Vec<Trial>, Damage> {
    let mut queries = Matrix::zeros(rows.len(), store.width());
    rows.iter().zip(queries.rows_mut()).try_for_each(|(&row, query)| store.read(row, query))?;
    solve(store, metric, &queries, HIDDEN)
}

/// Trials that point anywhere, and so resemble no row.
pub(in crate::similarity) fn of_strangers(
    store: &VectorStore,
    metric: Metric,
    rng: &mut Rng,
) -> Result<Vec<Trial>, Damage> {
    let values = (0..STRANGERS * store.width()).map(|_| rng.f32() + rng.f32() - rng.f32() - rng.f32()).collect();
    solve(store, metric, &Matrix { values, width: store.width() }, 0)
}

/// Finds the exact answers, and hides the first few of each.
fn solve(store: &VectorStore, metric: Metric, queries: &Matrix, hidden: usize) -> Result<Vec<Trial>, Damage> {
    let source = Source { part: 0, store, owners: &Owners::IDENTITY };
    let share = queries.len().div_ceil(rayon::current_num_threads()).max(64);
    let groups = queries.values.par_chunks(share * queries.width).map(|values| {
        let queries = Matrix { values: values.to_vec(), width: queries.width };
        let mut collectors: Vec<_> = queries.rows().map(|_| Collector::without_ties(hidden + LARGEST_K + 1)).collect();
        scan_together(source, &RowSet::default(), metric, &queries, &mut collectors)?;
        let trials = collectors.into_iter().zip(queries.rows()).map(|(collector, query)| {
            let mut nearest = collector.finish();
            let absent = nearest.drain(..hidden.min(nearest.len())).map(|row| row.doc).collect();
            Trial { query: query.to_vec(), absent, nearest }
        });
        Ok(trials.collect())
    });
    Ok(groups.collect::<Result<Vec<Vec<_>>, Damage>>()?.into_iter().flatten().collect())
}
