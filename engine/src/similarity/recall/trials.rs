//! Queries with known answers, for calibration.

use fastrand::Rng;
use pivotry_codecs::floats;
use pivotry_codecs::vectors::Metric;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::families;
use crate::Result;
use crate::meter::Meter;
use crate::similarity::Query;
use crate::similarity::collector::{Collector, Neighbour};
use crate::similarity::finder::Finder;
use crate::similarity::owners::Owners;
use crate::similarity::refine::{Buffers, Sink, Source};
use crate::similarity::scan::{exactly, scan_together};
use crate::similarity::shown::Shown;
use crate::similarity::sketch_lists::sample;
use crate::similarity::store::{Store, Tile};
use crate::spaces::Space;

const MOST_TRIALS: usize = 1_000;
/// Where distances are dear, there are no more than this.
pub(in crate::similarity) const FEWEST_TRIALS: usize = 300;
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
/// A trial remembers so many rows, if they tie for its last place.
const MOST_TIES: usize = 1_000;

pub(in crate::similarity) struct Trial {
    pub(in crate::similarity) query: Query<'static>,
    /// From [`Finder::place`].
    pub(in crate::similarity) place: Vec<f32>,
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

    /// The distance of the `k`-th nearest row.
    pub(super) fn gap(&self, k: usize) -> Option<f64> {
        self.nearest.get(k - 1).map(|row| row.distance)
    }

    /// The share of an answer of `k` that `proposed` rows would get wrong. Any row that ties for the last place will do.
    pub(super) fn missed(&self, k: usize, proposed: &[u32]) -> f32 {
        let k = k.min(self.nearest.len());
        let wanted = self.nearest.iter().take_while(|row| row.distance <= self.nearest[k - 1].distance);
        k.saturating_sub(wanted.filter(|row| proposed.contains(&row.doc)).take(k).count()) as f32 / k.max(1) as f32
    }

    /// Hides the row that the trial was made of, and its near-copies. They would be trivial to find, and a real query
    /// need have none.
    fn hide_copies(&mut self, own: u32, Examiner { space, store, .. }: Examiner) -> Result<()> {
        // No more, so that a whole answer is left.
        let others = self.nearest.iter().filter(|row| row.doc != own).take(LARGEST_K + SPARE);
        let (mut gaps, mut farthest) =
            (Vec::from_iter(others.map(|row| (row.distance as f32, row.doc))), f32::INFINITY);
        match space.stand_in() {
            Some((metric, width)) => {
                let place = |row: &[u8]| {
                    let mut values = vec![0.0; width];
                    space.place(row, &mut values);
                    _ = metric == Metric::Cosine && floats::normalise(&mut values);
                    values
                };
                let (query, mut tile) = (place(self.query.row()), Tile::default());
                for (gap, row) in &mut gaps {
                    let mut values = place(store.read(&[*row], &mut tile)?[0]);
                    floats::add_scaled(&mut values, -1.0, &query);
                    *gap = floats::length(&values) as f32;
                }
                // The best inner products are not the nearest rows, and jump with their lengths.
                if metric == Metric::Dot {
                    farthest = 0.3 * floats::length(&query) as f32;
                }
            }
            None => {
                let nought = space.ruler(self.query.row()).distance(self.query.row(), f64::INFINITY) as f32;
                gaps.iter_mut().for_each(|(gap, _)| *gap = (*gap - nought).abs());
                // Under a product, or where a row is not its own nearest, a distance does not tell a near-copy.
                if nought < 0.0 || self.nearest.first().is_some_and(|row| (row.distance as f32) < nought) {
                    farthest = 0.0;
                }
            }
        }
        gaps.insert(0, (0.0, own));
        gaps.sort_by(|a, b| a.0.total_cmp(&b.0));
        let last = gaps.windows(2).rposition(|pair| pair[0].0 <= farthest && pair[1].0 > JUMP * pair[0].0).unwrap_or(0);
        self.absent = gaps[..=last].iter().map(|&(_, row)| row).collect();
        self.nearest.retain(|row| !self.absent.contains(&row.doc));
        Ok(())
    }
}

/// Finds the true answers of trials.
#[derive(Clone, Copy)]
pub(in crate::similarity) struct Examiner<'a> {
    pub(in crate::similarity) space: &'a dyn Space,
    pub(in crate::similarity) store: &'a Store,
    /// A method with an exact search of `store`.
    pub(in crate::similarity) finder: Option<&'a dyn Finder>,
}

/// How many trials to make where distances are cheap. Those of a new family take many times longer to run.
pub(in crate::similarity) fn most(space: &dyn Space) -> usize {
    if space.has_families() { 2 * FEWEST_TRIALS } else { MOST_TRIALS }
}

/// Up to `count` rows to use as trials. No two are equal.
fn draw(store: &Store, count: usize, rng: &mut Rng) -> Result<Vec<u32>> {
    let (mut seen, mut rows) = (FxHashSet::default(), Vec::new());
    for row in sample(store.len(), count.min(store.len() / ROWS_PER_TRIAL), rng) {
        if seen.insert(crc32fast::hash(store.query(row)?.row())) {
            rows.push(row);
        }
    }
    Ok(rows)
}

/// Up to `count` trials made of rows, and all the rows that they hide, sorted. The method should not learn from those.
pub(in crate::similarity) fn of_rows(
    examiner: Examiner,
    count: usize,
    rng: &mut Rng,
) -> Result<(Vec<Trial>, Vec<u32>)> {
    let store = examiner.store;
    let (mut trials, mut rows) = (Vec::new(), draw(store, count, rng)?);
    // The trials that have many copies are solved again, with room for them.
    for (round, limit) in [LARGEST_K + SPARE, 2 * (LARGEST_K + SPARE)].into_iter().enumerate() {
        let mut queries = rows.iter().map(|&row| store.query(row)).collect::<Result<Vec<_>, _>>()?;
        if examiner.space.has_families() {
            queries = families::estrange(&queries, rng);
        }
        for query in &mut queries {
            if let Query::Bytes(row) = query {
                examiner.space.mistype(row, rng);
            }
        }
        let mut solved = solve(examiner, &queries, limit)?;
        solved.par_iter_mut().zip(&rows).try_for_each(|(trial, &row)| trial.hide_copies(row, examiner))?;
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

/// About normal, with a variance of a third.
pub(super) fn bell(rng: &mut Rng) -> f32 {
    rng.f32() + rng.f32() - rng.f32() - rng.f32()
}

/// Vectors that point anywhere, and so resemble no row.
pub(in crate::similarity) fn of_strangers(examiner: Examiner, width: usize, rng: &mut Rng) -> Result<Vec<Trial>> {
    let stranger = |_| Query::Floats((0..width).map(|_| bell(rng)).collect());
    solve(examiner, &Vec::from_iter((0..STRANGERS).map(stranger)), LARGEST_K + SPARE)
}

/// Finds the nearest `limit` rows to each query.
fn solve(Examiner { space, store, finder }: Examiner, queries: &[Query<'static>], limit: usize) -> Result<Vec<Trial>> {
    let (source, shown) =
        (Source { part: 0, space, store, previews: None, owners: &Owners::IDENTITY }, &Shown::all(store.len()));
    let share = queries.len().div_ceil(rayon::current_num_threads()).max(64);
    let groups = queries.par_chunks(share).map(|queries| {
        let rows = Vec::from_iter(queries.iter().map(Query::row));
        let mut collectors: Vec<_> = rows.iter().map(|_| Collector::keeping(limit, MOST_TIES)).collect();
        match finder {
            None => scan_together(source, shown, &rows, &mut collectors)?,
            Some(finder) => {
                for (query, collector) in rows.iter().zip(&mut collectors) {
                    let buffers = &mut Buffers::default();
                    exactly(
                        finder,
                        query,
                        shown,
                        &mut Sink::new(source, query, buffers, collector, &Meter::new(None)),
                    )?;
                }
            }
        }
        let trial = |(found, query): (Collector, &Query<'static>)| Trial {
            query: query.clone(),
            place: Vec::new(),
            absent: Vec::new(),
            nearest: found.finish(),
        };
        Ok(collectors.into_iter().zip(queries).map(trial).collect())
    });
    Ok(groups.collect::<Result<Vec<Vec<_>>>>()?.into_iter().flatten().collect())
}
