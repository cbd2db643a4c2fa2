//! The permutation methods, which need nothing of a space but its distance. `docs/permutations.md` describes them.
//!
//! They share the pivots, the sketches and the choice of candidates, and differ in their [`Postings`].

mod build;
mod hyperplanes;
mod mi_file;
mod napp;
mod open;
mod pins;
mod pivots;
mod pp_index;
mod select;
mod surrogate;

use std::io;
use std::sync::Arc;

pub(super) use build::build;
pub(super) use open::open;
use pivotry_codecs::container::Section;
use pivotry_codecs::postings::Tally;
use pivotry_codecs::{Damage, Pool};
pub(super) use pivots::Pivots;
use serde::{Deserialize, Serialize};
pub(crate) use surrogate::text_options;

use self::hyperplanes::{Gauge, Plane};
use self::pp_index::Deal;
use super::finder::{Ask, Finder, Kept, Out, Proposal, reuse};
use super::recall::Knobs;
use super::sorter::Sorter;
use super::{ColumnStats, ListStats, Method};

/// An inverted file of prefixes.
trait Postings: Send + Sync {
    fn method(&self) -> Method;

    /// What has to be stored.
    fn sections(&self) -> Vec<&Section> {
        Vec::new()
    }

    /// A reach that is too low for any useful recall at `k`.
    fn least_reach(&self, _k: usize) -> f32 {
        1.0
    }

    /// Scores the rows that are near a query with these `distances` to the pivots, and returns about the nanoseconds
    /// that this takes. The higher the `reach`, the more postings are read.
    fn tally(&self, distances: &[f32], reach: f32, sorter: &mut Sorter, tally: &mut Tally) -> Result<f32, Damage>;

    /// Finishes the tally as if `rows` were not there.
    fn hide(&self, rows: &[u32], tally: &mut Tally) {
        tally.clear(rows);
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Shape {
    /// Of a row's prefix.
    length: usize,
    deal: Deal,
}

/// What the methods have in common.
struct Frame {
    pivots: Arc<Pivots>,
    /// Pinned pivots are stored with the schema.
    pinned: bool,
    /// Whether the distance is an inner product.
    inner: bool,
    shape: Shape,
    planes: Vec<Plane>,
    /// A `u64` for each row.
    sketches: Section,
}

pub(super) struct Permuted {
    frame: Arc<Frame>,
    postings: Box<dyn Postings>,
}

#[derive(Default)]
struct Scratch {
    sorter: Sorter,
    tally: Tally,
    best: Vec<(u16, u32)>,
    rows: Vec<u32>,
    gaps: Vec<f32>,
}

thread_local!(static SCRATCH: Kept<Scratch> = Kept::default());

impl Frame {
    fn rows(&self) -> usize {
        self.sketches.len() / size_of::<u64>()
    }

    /// Offers the best-scored rows to the pool. Their sketches and their scores have an equal say in the ranking.
    fn rank(
        &self,
        distances: &[f32],
        Scratch { best, rows, gaps, .. }: &mut Scratch,
        pool: &mut Pool,
    ) -> Result<(), Damage> {
        let (gauge, sketches) = (Gauge::new(&self.planes, distances), &self.sketches);
        rows.clear();
        rows.extend(best.iter().map(|&(_, row)| row));
        gaps.clear();
        for &row in rows.iter() {
            gaps.push(gauge.gap(sketches.read(row as usize)?));
        }
        let scores = best.iter().map(|&(score, _)| f32::from(score));
        let weight = spread(gaps.iter().copied()) / spread(scores.clone());
        gaps.iter_mut().zip(scores).for_each(|(gap, score)| *gap -= weight * score);
        pool.reset(f32::INFINITY);
        pool.offer(gaps, rows);
        Ok(())
    }
}

/// The mean distance from the mean. Never zero.
fn spread(values: impl ExactSizeIterator<Item = f32> + Clone) -> f32 {
    let count = values.len() as f32;
    let mean = values.clone().sum::<f32>() / count;
    (values.map(|value| (value - mean).abs()).sum::<f32>() / count).max(1e-3)
}

impl Finder for Permuted {
    fn method(&self) -> Method {
        self.postings.method()
    }

    fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        let Frame { pivots, pinned, shape, planes, sketches, .. } = &*self.frame;
        if !pinned {
            pivots.write(prefix, out)?;
        }
        out.add_json(&format!("{prefix}/shape"), shape)?;
        out.add(&format!("{prefix}/planes"), bytemuck::cast_slice(planes))?;
        out.add(&format!("{prefix}/sketches"), sketches.all()?)?;
        let mut sections = self.postings.sections().into_iter().enumerate();
        sections.try_for_each(|(number, section)| out.add(&format!("{prefix}/postings{number}"), section.all()?))
    }

    fn describe(&self, stats: &mut ColumnStats) {
        let Shape { length, deal } = self.frame.shape;
        let per_row = if self.method() == Method::PpIndex { deal.sets } else { length };
        stats.lists = Some(ListStats { pivots: self.frame.pivots.count(), postings: per_row * self.frame.rows() });
    }

    fn place(&self, query: &[u8], place: &mut Vec<f32>) -> Result<(), Damage> {
        if !self.frame.pivots.measure(query, place)? {
            place.clear();
        }
        Ok(())
    }

    /// It cannot tell them, so all queries get the work that the harder kind needs.
    fn meets_strangers(&self) -> bool {
        self.frame.inner
    }

    /// The reach, and the roots of two numbers of rows: those that the sketches cut, and those that they keep.
    fn least_knobs(&self, k: usize) -> Vec<f32> {
        let kept = 8.0 + 2.0 * k as f32;
        vec![self.postings.least_reach(k), (2.0 * kept).sqrt(), kept.sqrt()]
    }

    fn propose(&self, ask: &Ask, &[reach, cut, kept, ..]: &Knobs, pool: &mut Pool) -> Result<Option<Proposal>, Damage> {
        if ask.place.is_empty() {
            return Ok(None);
        }
        let (proposed, kept) = ask.fixed.unwrap_or(((cut * cut + kept * kept) as usize, (kept * kept) as usize));
        reuse(&SCRATCH, |scratch| {
            let Scratch { sorter, tally, best, .. } = scratch;
            tally.start(self.frame.rows());
            let reading = self.postings.tally(ask.place, reach, sorter, tally);
            self.postings.hide(ask.absent, tally);
            // Also after an error, since it clears the tally.
            tally.take_best(proposed, best);
            let cost = self.frame.pivots.cost() + reading? + 0.03 * self.frame.rows() as f32 + 25.0 * best.len() as f32;
            self.frame.rank(ask.place, scratch, pool)?;
            let kept = kept.clamp(1, self.frame.rows());
            pool.tighten(kept, if ask.fixed.is_some() { 0 } else { kept / 16 });
            Ok(Some(Proposal { cost, familiarity: 0.0 }))
        })
    }
}
