//! The `sketch-lists` method for dense vectors. `docs/sketch-lists.md` describes it.

mod cost;
mod fit;
mod kmeans;
mod means;
mod points;
mod post;
mod router;
mod search;
mod transform;
mod walk;

use std::io;
use std::sync::Arc;

use fastrand::Rng;
pub(super) use means::Means;
use pivotry_codecs::Damage;
use pivotry_codecs::container::Container;
use pivotry_codecs::sketch::{Lists, Pivots};
use serde::Serialize;

use self::points::Points;
use self::router::Build;
use self::transform::Transform;
use self::walk::Level;
use super::finder::{Job, Out};
use super::owners::inverse;
use super::recall::MOST_KNOBS;
use super::stand_ins;
use crate::spaces::Space;

/// A column with fewer rows is scanned.
pub(super) const FEWEST_ROWS: usize = 4_000;

/// Each has two knobs.
const MOST_LEVELS: usize = MOST_KNOBS / 2;

const PIVOT_SECTIONS: [&str; 3] = ["heads", "pivots", "fine-pivots"];
const LIST_SECTIONS: [&str; 2] = ["starts", "blocks"];

pub(super) struct SketchLists {
    space: Arc<dyn Space>,
    /// The number of rows.
    rows: usize,
    transform: Transform,
    /// From the top. Never empty.
    levels: Vec<Level>,
}

impl SketchLists {
    /// Indexes the rows or their stand-ins, and returns the order in which they must be stored.
    pub(super) fn build(job: Job, rng: &mut Rng) -> io::Result<(Self, Vec<u32>)> {
        let Job { space, held_out, scratch_folder, .. } = job;
        let (rows, metric) = &stand_ins::of(space.as_ref(), job.rows, scratch_folder)?;
        let transform = fit::fit(rows, job, *metric, rng)?;
        let copies = cost::copies(transform.format, job);
        let (points, build) = (
            Points::Rows(rows, &transform),
            Build { format: transform.format, inner: transform.is_inner(), scratch_folder },
        );
        let pivots = (rows.len() as f32 * copies / cost::list_length(transform.format, job)) as usize;
        let router = kmeans::train(points, held_out, pivots, build, rng)?;
        let mut placement = post::place(points, &router, copies)?;
        let mut order = std::mem::take(&mut placement.order);
        if job.similarity.is_compact() {
            // Rows in the order of their documents need no table of owners.
            order.sort_unstable();
        }
        let levels = post::write(points, router, placement, Some(&inverse(&order)), build)?;
        Ok((Self { space: space.clone(), rows: rows.len(), transform, levels }, order))
    }

    fn write_sections(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        self.transform.write(prefix, out)?;
        for (depth, Level { pivots, lists }) in self.levels.iter().enumerate() {
            let sections = pivots.sections().into_iter().chain(lists.sections());
            for (name, section) in PIVOT_SECTIONS.iter().chain(&LIST_SECTIONS).zip(sections) {
                out.add(&format!("{prefix}/level{depth}/{name}"), section.all()?)?;
            }
        }
        Ok(())
    }

    pub(super) fn open(space: &Arc<dyn Space>, rows: usize, file: &Container, prefix: &str) -> Result<Self, Damage> {
        let (transform, mut levels) = (Transform::open(space.as_ref(), file, prefix)?, Vec::new());
        while levels.is_empty() || file.has(&format!("{prefix}/level{}/heads", levels.len())) {
            let section = |name| file.section(&format!("{prefix}/level{}/{name}", levels.len()));
            if levels.len() == MOST_LEVELS {
                return Err(section("heads")?.damage("it has too many levels of pivots"));
            }
            let ([heads, bytes, floats], [starts, blocks]) = (PIVOT_SECTIONS.map(section), LIST_SECTIONS.map(section));
            let pivots = Pivots::open([heads?, bytes?, floats?], transform.format.width)?;
            levels.push(Level { pivots, lists: Lists::open([starts?, blocks?], transform.format)? });
        }
        Ok(Self { space: space.clone(), rows, transform, levels })
    }

    fn stats(&self) -> SketchStats {
        SketchStats {
            dimensions: self.transform.format.width,
            bits: self.transform.format.bits,
            projected: self.transform.is_projection(),
            pivots: self.levels.iter().map(|level| level.pivots.count()).collect(),
            postings: self.levels.last().map_or(0, |level| level.lists.postings()),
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
