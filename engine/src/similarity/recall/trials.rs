//! Queries with known answers, made from a column's own rows.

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
/// One row in so many may be a trial.
const ROWS_PER_TRIAL: usize = 12;
/// The largest k that is measured.
pub(super) const LARGEST_K: usize = 100;

/// Rows often have near-copies, which real queries lack. So a trial's nearest rows, itself among them, are hidden.
const HIDDEN: usize = 3;

pub(in crate::similarity) struct Trial {
    pub(in crate::similarity) query: Vec<f32>,
    /// The rows that the method must not see.
    pub(in crate::similarity) absent: Vec<u32>,
    /// The nearest of the others. `doc` is a row.
    nearest: Vec<Neighbour>,
}

impl Trial {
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

/// Finds the exact answers for `rows`.
pub(in crate::similarity) fn solve(store: &VectorStore, metric: Metric, rows: &[u32]) -> Result<Vec<Trial>, Damage> {
    let source = Source { part: 0, store, owners: &Owners::IDENTITY };
    let groups = rows.par_chunks(rows.len().div_ceil(rayon::current_num_threads()).max(64)).map(|rows| {
        let mut queries = Matrix::zeros(rows.len(), store.width());
        rows.iter().zip(queries.rows_mut()).try_for_each(|(&row, query)| store.read(row, query))?;
        let mut collectors: Vec<_> = rows.iter().map(|_| Collector::without_ties(HIDDEN + LARGEST_K + 1)).collect();
        scan_together(source, &RowSet::default(), metric, &queries, &mut collectors)?;
        let trials = collectors.into_iter().zip(queries.rows()).map(|(collector, query)| {
            let mut nearest = collector.finish();
            let absent = nearest.drain(..HIDDEN.min(nearest.len())).map(|row| row.doc).collect();
            Trial { query: query.to_vec(), absent, nearest }
        });
        Ok(trials.collect())
    });
    Ok(groups.collect::<Result<Vec<Vec<_>>, Damage>>()?.into_iter().flatten().collect())
}
