//! Approximate search in one column: a method's candidates, for a recall target.

use std::io::{self, Write};
use std::path::Path;

use fastrand::Rng;
use pivotry_codecs::container::{Container, ContainerWriter};
use pivotry_codecs::vectors::{Encoding, Metric, VectorStore};
use pivotry_codecs::{Damage, RowSet};

use super::owners::inverse;
use super::recall::{Calibration, Knobs, Proposal, Trial, Tunable, trials};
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
    pub(super) rows: Vec<u32>,
    docs: Vec<u32>,
}

impl Shortlister {
    /// Indexes `given`, which will be `stored` in another encoding, and in the order returned.
    pub(super) fn build(
        given: &VectorStore,
        stored: Encoding,
        metric: Metric,
        scratch_folder: &Path,
    ) -> io::Result<(Self, Vec<u32>)> {
        let (rng, front) = (&mut Rng::with_seed(0), given.width() * stored.front());
        let held_out = trials::draw(given, rng)?;
        let (lists, order) = SketchLists::build(given, front, metric, &held_out, scratch_folder, rng)?;
        let mut rows = trials::of_rows(given, metric, &held_out)?;
        // Queries by inner product are often of another kind than the objects, such as users and products.
        let mut strangers = if lists.is_inner() { trials::of_strangers(given, metric, rng)? } else { Vec::new() };
        let places = inverse(&order);
        rows.iter_mut().chain(&mut strangers).for_each(|trial| trial.renumber(&places));
        let tuning = Tuning { lists: &lists, rows: given.len(), front };
        let calibration = Calibration::new(&tuning, &rows, &strangers)?;
        Ok((Self { lists, calibration }, order))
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
    /// many more as their share calls for, and again if their share near this query proves larger.
    pub(super) fn shortlist(
        &self,
        (source, hidden): (Source, &RowSet),
        query: &[f32],
        (k, recall): (usize, f32),
        Shortlist { scratch, rows, docs }: &mut Shortlist,
    ) -> Result<bool, Damage> {
        let tuning = Tuning { lists: &self.lists, rows: source.store.len(), front: source.store.front() };
        let mut asked = k as f32 * source.store.len() as f32 / (source.store.len() - hidden.len()) as f32;
        let strangeness = self.calibration.strangeness(|knobs| {
            Ok(self
                .lists
                .propose(query, knobs, (tuning.rows, tuning.front), &[], scratch)?
                .map_or(0.0, |found| found.familiarity))
        })?;
        let cheap = |cost| cost < tuning.scan_cost();
        while let Some(setting) =
            self.calibration.setting(asked, recall, strangeness).filter(|setting| cheap(setting.cost))
        {
            let Some(found) = self.lists.propose(query, &setting.knobs, (tuning.rows, tuning.front), &[], scratch)?
            else {
                break;
            };
            rows.clear();
            rows.extend_from_slice(found.rows);
            if !hidden.is_empty() {
                rows.retain(|&row| !hidden.contains(row));
            }
            let mut useful = rows.len();
            if !source.owners.is_one_to_one() {
                docs.clear();
                rows.iter().try_for_each(|&row| source.owners.doc(row).map(|doc| docs.push(doc)))?;
                docs.sort_unstable();
                useful = docs.chunk_by(|a, b| a == b).count();
            }
            let needed = k as f32 * found.rows.len() as f32 / useful.max(1) as f32;
            if useful >= k && needed <= 1.25 * asked {
                return Ok(true);
            }
            asked = needed.max(1.5 * asked);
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
