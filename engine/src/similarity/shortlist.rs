//! Approximate search in one column: a method's candidates, for a recall target.

use std::io::{self, Write};
use std::path::Path;

use fastrand::Rng;
use pivotry_codecs::container::{Container, ContainerWriter};
use pivotry_codecs::vectors::{Encoding, Metric, VectorStore};
use pivotry_codecs::{Damage, Pool, RowSet, split_key};
use rustc_hash::FxHashSet;

use super::owners::{Owners, inverse};
use super::recall::{Calibration, Knobs, Proposal, Setting, Trial, Tunable, trials};
use super::refine::Source;
use super::sketch_lists::{Scratch, SketchLists, SketchStats, scanned_row};

/// A method with its calibration.
pub(super) struct Shortlister {
    lists: SketchLists,
    calibration: Calibration,
}

/// Buffers that are kept from one query to the next.
#[derive(Default)]
pub(super) struct Shortlist {
    scratch: Scratch,
    useful: Useful,
}

impl Shortlist {
    pub(super) fn rows(&self) -> &[u32] {
        &self.useful.rows
    }
}

/// The candidates that are not hidden.
#[derive(Default)]
struct Useful {
    rows: Vec<u32>,
    docs: FxHashSet<u32>,
    ranked: Vec<u64>,
}

impl Useful {
    /// Takes them from `pool`. If they make `k` documents, returns how many places among the nearest rows it takes to.
    fn sift(&mut self, pool: &Pool, (owners, hidden): (&Owners, &RowSet), k: usize) -> Result<Option<f32>, Damage> {
        let mut by_rank = None;
        self.rows.clear();
        self.docs.clear();
        pool.rank(&mut self.ranked);
        let rows = self.ranked.iter().map(|&key| split_key(key).1);
        for (row, place) in rows.zip(1..).filter(|&(row, _)| !hidden.contains(row)) {
            self.rows.push(row);
            self.docs.insert(if owners.is_one_to_one() { row } else { owners.doc(row)? });
            by_rank = by_rank.or((self.docs.len() == k).then_some(place as f32));
        }
        // Estimates can put a row too early, so the share of all the candidates has a say as well.
        Ok(by_rank.map(|places| places.max(k as f32 * pool.len() as f32 / self.docs.len() as f32)))
    }
}

impl Shortlister {
    /// Indexes `given`, and returns the order in which its rows must be `stored`. `store` gets that order early, and
    /// runs beside the calibration.
    pub(super) fn build(
        given: &VectorStore,
        stored: Encoding,
        metric: Metric,
        scratch_folder: &Path,
        store: impl FnOnce(&[u32]) -> io::Result<()>,
    ) -> io::Result<(Self, Vec<u32>)> {
        let (rng, front) = (&mut Rng::with_seed(0), given.width() * stored.front());
        let (mut rows, held_out) = trials::of_rows(given, metric, rng)?;
        let (lists, order) = SketchLists::build(given, front, metric, &held_out, scratch_folder, rng)?;
        // Queries by inner product are often of another kind than the objects, such as users and products.
        let mut strangers = if lists.is_inner() { trials::of_strangers(given, metric, rng)? } else { Vec::new() };
        let places = inverse(&order);
        rows.iter_mut().chain(&mut strangers).for_each(|trial| trial.renumber(&places));
        let tuning = Tuning { lists: &lists, rows: given.len(), front };
        let mut calibration = Ok(Calibration::default());
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| calibration = Calibration::new(&tuning, &rows, &strangers));
            store(&order)
        })?;
        Ok((Self { lists, calibration: calibration? }, order))
    }

    pub(super) fn write(&self, prefix: &str, out: &mut ContainerWriter<impl Write>) -> io::Result<()> {
        self.lists.write(prefix, out)?;
        out.add_json(&format!("{prefix}/calibration"), &self.calibration)
    }

    pub(super) fn open(width: usize, file: &Container, prefix: &str) -> Result<Self, Damage> {
        let calibration = file.section(&format!("{prefix}/calibration"))?.json()?;
        Ok(Self { lists: SketchLists::open(width, file, prefix)?, calibration })
    }

    pub(super) fn stats(&self) -> SketchStats {
        self.lists.stats()
    }

    /// Leaves rows of at least `k` documents in `shortlist`, none of them hidden. Returns false if a scan is better.
    ///
    /// Hidden rows, and a document's further rows, take up places among the nearest. So the method is asked for as
    /// many more as their share calls for, and again if they prove to take more places near this query.
    pub(super) fn shortlist(
        &self,
        (source, hidden): (Source, &RowSet),
        query: &[f32],
        (k, recall): (usize, f32),
        Shortlist { scratch, useful }: &mut Shortlist,
    ) -> Result<bool, Damage> {
        let tuning = Tuning { lists: &self.lists, rows: source.store.len(), front: source.store.front() };
        let size = (tuning.rows, tuning.front);
        let familiarity = match self.calibration.probe() {
            Some(knobs) => self.lists.propose(query, knobs, size, &[], scratch)?.map_or(0.0, |found| found.familiarity),
            None => 0.0,
        };
        let mut asked = k as f32 * tuning.rows as f32 / (tuning.rows - hidden.len()) as f32;
        let cheap = |setting: &Setting| setting.cost < tuning.scan_cost();
        while let Some(setting) = self.calibration.setting(asked, recall, familiarity).filter(cheap) {
            let Some(Proposal { pool, .. }) = self.lists.propose(query, &setting.knobs, size, &[], scratch)? else {
                break;
            };
            let places = if hidden.is_empty() && source.owners.is_one_to_one() {
                useful.rows.clear();
                useful.rows.extend_from_slice(pool.ids());
                (pool.len() >= k).then_some(k as f32)
            } else {
                useful.sift(pool, (source.owners, hidden), k)?
            };
            // Scattered deletes vary the count by about its root.
            if places.is_some_and(|places| places <= asked + asked.sqrt().min(0.25 * asked)) {
                return Ok(true);
            }
            // Twice as many, because the last of the nearest are found less often than the first.
            asked = 2.0 * asked.max(places.unwrap_or(pool.len() as f32));
        }
        Ok(false)
    }
}

struct Tuning<'a> {
    lists: &'a SketchLists,
    rows: usize,
    /// The bytes of a row that refining reads.
    front: usize,
}

impl Tunable for Tuning<'_> {
    type Scratch = Scratch;

    fn least_knobs(&self, k: usize) -> Vec<f32> {
        self.lists.least_knobs(k)
    }

    fn scan_cost(&self) -> f32 {
        self.rows as f32 * scanned_row(self.front)
    }

    fn propose<'a>(
        &self,
        trial: &Trial,
        knobs: &Knobs,
        scratch: &'a mut Scratch,
    ) -> Result<Option<Proposal<'a>>, Damage> {
        self.lists.propose(&trial.query, knobs, (self.rows, self.front), &trial.absent, scratch)
    }
}
