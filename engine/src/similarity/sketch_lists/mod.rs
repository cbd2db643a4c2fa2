//! The `sketch-lists` method for dense vectors. `docs/architecture.md` describes it.

mod cost;
mod fit;
mod frame;
mod kmeans;
mod matches;
mod means;
mod points;
mod post;
mod regions;
mod router;
mod search;
mod splice;
mod transform;
mod walk;

use std::io;
use std::sync::{Arc, OnceLock};

use fastrand::Rng;
pub(super) use frame::SketchFrame;
pub(super) use means::Means;
use pivotry_codecs::container::Section;
use pivotry_codecs::sketch::{Address, Lists, Pivots};
use serde::Serialize;

use self::points::Points;
use self::post::Rounding;
use self::router::Build;
use self::walk::Level;
use super::finder::Job;
use super::finders::Built;
use super::owners::inverse;
use super::recall::MOST_KNOBS;
use super::stand_ins;

/// A column with fewer rows chooses no pivots.
pub(super) const FEWEST_ROWS: usize = 4_000;

/// Each has two knobs.
const MOST_LEVELS: usize = MOST_KNOBS / 2;

const PIVOT_SECTIONS: [&str; 3] = ["heads", "pivots", "fine-pivots"];

/// The lists of one segment, or of several with the same pivots.
pub(super) struct SketchLists {
    frame: Arc<SketchFrame>,
    /// The frame's, with those lists in the last.
    levels: Vec<Level>,
    /// The number of rows.
    rows: usize,
    /// Where each row's best posting is, once a filter has needed that. Only the lists of one segment have them.
    addresses: OnceLock<Box<[Address]>>,
}

impl SketchLists {
    /// Chooses pivots, and indexes the rows or their stand-ins.
    pub(super) fn build(job: Job, rng: &mut Rng) -> io::Result<Built> {
        let Job { space, held_out, scratch_folder, .. } = job;
        let (rows, metric) = &stand_ins::of(space.as_ref(), job.rows, scratch_folder)?;
        let transform = fit::fit(rows, job, *metric, rng)?;
        let copies = cost::copies(transform.format, job);
        let (points, build) = (Points::Rows(rows, &transform), Build::new(&transform, job));
        let pivots = (rows.len() as f32 * copies / cost::list_length(transform.format, job)) as usize;
        let router = kmeans::train(points, held_out, pivots, build, rng)?;
        let mut placement = post::place(points, &router, copies, Rounding::WholeBlocks)?;
        let (mut order, homes) = (std::mem::take(&mut placement.order), std::mem::take(&mut placement.homes));
        if job.similarity.is_compact() {
            // Rows in the order of their documents need no table of owners.
            order.sort_unstable();
        }
        let (lists, shares) = post::write((points, None), &router.pivots, placement, Some(&inverse(&order)), build)?;
        let mut levels = router.with_lists(lists, build);
        let lists = levels.last_mut().map(|last| std::mem::take(&mut last.lists)).unwrap_or_default();
        let frame = SketchFrame { space: space.clone(), transform, levels, shares: Section::of_values(&shares) };
        let finder = Self::new(Arc::new(frame), lists, rows.len());
        Ok(Built { rivals: vec![Box::new(finder)], order, homes })
    }

    fn new(frame: Arc<SketchFrame>, lists: Vec<Lists>, rows: usize) -> Self {
        let mut levels = frame.levels.clone();
        levels[frame.levels.len() - 1].lists = lists;
        Self { frame, levels, rows, addresses: OnceLock::new() }
    }

    fn pivots(&self) -> &Pivots {
        &self.levels[self.levels.len() - 1].pivots
    }

    fn lists(&self) -> &[Lists] {
        &self.levels[self.levels.len() - 1].lists
    }

    fn stats(&self) -> SketchStats {
        SketchStats {
            dimensions: self.frame.transform.format.width,
            bits: self.frame.transform.format.bits,
            projected: self.frame.transform.is_projection(),
            pivots: self.levels.iter().map(|level| level.pivots.count()).collect(),
            postings: self.lists().iter().map(|lists| lists.spans().postings()).sum(),
        }
    }
}

/// What `sketch-lists` chose for a segment's vectors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SketchStats {
    /// The dimensions of a sketch.
    pub dimensions: usize,
    /// The bits of each.
    pub bits: usize,
    /// Whether they are the vectors' main axes, and not all their dimensions.
    pub projected: bool,
    /// The number of pivots in each level, from the top.
    pub pivots: Vec<usize>,
    /// The size of the last level's lists.
    pub postings: usize,
}

/// `size` different numbers below `count`, in random order.
pub(super) fn sample(count: usize, size: usize, rng: &mut Rng) -> Vec<u32> {
    let mut numbers = Vec::from_iter(0..count as u32);
    (0..size).for_each(|place| numbers.swap(place, rng.usize(place..count)));
    numbers.truncate(size);
    numbers
}

/// Takes out the rows that are `held_out`, which is sorted. A draw for a very few pivots stays, if it is held out whole.
pub(super) fn drop_held_out(drawn: &mut Vec<u32>, held_out: &[u32]) {
    let usable = |row: &u32| held_out.binary_search(row).is_err();
    if drawn.iter().any(usable) {
        drawn.retain(usable);
    }
}
