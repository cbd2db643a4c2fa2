//! Queries with known answers, for calibration.

use fastrand::Rng;
use pivotry_codecs::vectors::{Metric, VectorStore};
use pivotry_codecs::{Damage, RowSet, floats};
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
/// And one in so many may be hidden by a trial.
const ROWS_PER_HELD_OUT: usize = 6;
/// The largest k that is measured.
pub(super) const LARGEST_K: usize = 100;
/// A trial's near-copies are sought among so many rows more than an answer has.
const SPARE: usize = 8;
/// They end where the next row is this many times as far.
const JUMP: f32 = 1.5;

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

    /// The share of an answer of `k` that `proposed` rows would get wrong. Any row that ties for the last place will do.
    pub(super) fn missed(&self, k: usize, proposed: &[u32]) -> f32 {
        let k = k.min(self.nearest.len());
        let wanted = self.nearest.iter().take_while(|row| row.distance <= self.nearest[k - 1].distance);
        k.saturating_sub(wanted.filter(|row| proposed.contains(&row.doc)).count()) as f32 / k.max(1) as f32
    }

    /// Hides the row that the trial was made of, and its near-copies. They would be trivial to find, and a real query
    /// need have none.
    fn hide_copies(&mut self, own: u32, store: &VectorStore, metric: Metric) -> Result<(), Damage> {
        let (mut query, mut values, mut gaps) = (self.query.clone(), self.query.clone(), vec![(0.0, own)]);
        let direct = |values: &mut [f32]| metric == Metric::Cosine && floats::normalise(values);
        direct(&mut query);
        for row in self.nearest.iter().filter(|row| row.doc != own) {
            store.read(row.doc, &mut values)?;
            direct(&mut values);
            floats::add_scaled(&mut values, -1.0, &query);
            gaps.push((floats::length(&values) as f32, row.doc));
        }
        gaps.sort_by(|a, b| a.0.total_cmp(&b.0));
        // The best inner products are not the nearest rows, and jump with their lengths.
        let farthest = if metric == Metric::Dot { 0.3 * floats::length(&query) as f32 } else { f32::INFINITY };
        let last = gaps.windows(2).rposition(|pair| pair[0].0 <= farthest && pair[1].0 > JUMP * pair[0].0).unwrap_or(0);
        self.absent = gaps[..=last].iter().map(|&(_, row)| row).collect();
        self.nearest.retain(|row| !self.absent.contains(&row.doc));
        Ok(())
    }
}

/// The rows to use as trials. No two are equal.
fn draw(store: &VectorStore, rng: &mut Rng) -> Result<Vec<u32>, Damage> {
    let (mut seen, mut rows, mut values) = (FxHashSet::default(), Vec::new(), vec![0.0; store.width()]);
    for row in sample(store.len(), MOST_TRIALS.min(store.len() / ROWS_PER_TRIAL), rng) {
        store.read(row, &mut values)?;
        if seen.insert(crc32fast::hash(bytemuck::cast_slice(&values))) {
            rows.push(row);
        }
    }
    Ok(rows)
}

/// Trials made of rows, and all the rows that they hide, sorted. The method should not learn from those.
pub(in crate::similarity) fn of_rows(
    store: &VectorStore,
    metric: Metric,
    rng: &mut Rng,
) -> Result<(Vec<Trial>, Vec<u32>), Damage> {
    let (mut trials, mut rows) = (Vec::new(), draw(store, rng)?);
    // The trials that have many copies are solved again, with room for them.
    for (round, limit) in [LARGEST_K + SPARE, 2 * (LARGEST_K + SPARE)].into_iter().enumerate() {
        let mut queries = Matrix::zeros(rows.len(), store.width());
        rows.iter().zip(queries.rows_mut()).try_for_each(|(&row, query)| store.read(row, query))?;
        let mut solved = solve(store, metric, &queries, limit)?;
        solved.par_iter_mut().zip(&rows).try_for_each(|(trial, &row)| trial.hide_copies(row, store, metric))?;
        for (trial, row) in solved.into_iter().zip(std::mem::take(&mut rows)) {
            if round == 0 && trial.nearest.len() <= LARGEST_K { rows.push(row) } else { trials.push(trial) }
        }
    }
    let mut held_out = Vec::new();
    rng.shuffle(&mut trials);
    trials.retain(|trial| {
        let room = held_out.len() < store.len() / ROWS_PER_HELD_OUT;
        held_out.extend_from_slice(if room { &trial.absent } else { &[] });
        room
    });
    held_out.sort_unstable();
    Ok((trials, held_out))
}

/// Trials that point anywhere, and so resemble no row.
pub(in crate::similarity) fn of_strangers(
    store: &VectorStore,
    metric: Metric,
    rng: &mut Rng,
) -> Result<Vec<Trial>, Damage> {
    let values = (0..STRANGERS * store.width()).map(|_| rng.f32() + rng.f32() - rng.f32() - rng.f32()).collect();
    solve(store, metric, &Matrix { values, width: store.width() }, LARGEST_K + SPARE)
}

/// Finds the nearest `limit` rows to each query.
fn solve(store: &VectorStore, metric: Metric, queries: &Matrix, limit: usize) -> Result<Vec<Trial>, Damage> {
    let source = Source { part: 0, store, owners: &Owners::IDENTITY };
    let share = queries.len().div_ceil(rayon::current_num_threads()).max(64);
    let groups = queries.values.par_chunks(share * queries.width).map(|values| {
        let queries = Matrix { values: values.to_vec(), width: queries.width };
        let mut collectors: Vec<_> = queries.rows().map(|_| Collector::without_ties(limit)).collect();
        scan_together(source, &RowSet::default(), metric, &queries, &mut collectors)?;
        let trial = |(found, query): (Collector, &[f32])| Trial {
            query: query.to_vec(),
            absent: Vec::new(),
            nearest: found.finish(),
        };
        let trials = collectors.into_iter().zip(queries.rows()).map(trial);
        Ok(trials.collect())
    });
    Ok(groups.collect::<Result<Vec<Vec<_>>, Damage>>()?.into_iter().flatten().collect())
}
