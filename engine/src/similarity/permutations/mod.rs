//! The permutation methods, which need nothing of a space but its distance. `docs/methods.md` describes them.
//!
//! They share the pivots, the sketches and the choice of candidates, and differ in their [`Postings`]. `lsh` is one of
//! them in all but its pivots, which are random lines.

mod build;
mod codes;
mod frame;
mod hyperplanes;
mod lsh;
mod m_index;
mod marks;
mod matches;
mod mi_file;
mod napp;
mod permutation_scan;
mod pins;
mod pivots;
mod pp_index;
mod ppp_codes;
mod projections;
mod select;
mod sketches;
mod surrogate;
mod thresholds;
mod tries;

use std::io;
use std::sync::Arc;

pub(super) use build::build;
pub(super) use frame::PrefixFrame;
use pivotry_codecs::container::Section;
use pivotry_codecs::postings::Tally;
use pivotry_codecs::{Damage, Pool};
pub(super) use pivots::{Objects as PivotObjects, Pivots};
use serde::{Deserialize, Serialize};
pub(crate) use surrogate::text_options;
pub(super) use tries::MOST_IN_A_TRIE;

use self::sketches::Gauge;
use self::tries::Deal;
use super::bounds::Sweep;
use super::check::all_posted;
use super::finder::{Ask, Finder, Kept, Out, Proposal, Stored, reuse};
use super::frame::Frame;
use super::recall::Knobs;
use super::sieve::Estimated;
use super::sorter::Sorter;
use super::team::Lineup;
use super::{ColumnStats, ListStats, Method};
use crate::Result;
use crate::meter::{Meter, Work};

/// An inverted file of prefixes.
trait Postings: Send + Sync {
    /// What has to be stored.
    fn sections(&self) -> Vec<&Section> {
        Vec::new()
    }

    /// A reach that is too low for any useful recall at `k`, or zero if the method has no use for one.
    fn least_reach(&self, _k: usize) -> f32 {
        0.0
    }

    /// Scores the rows that are near a query with these `distances` to the pivots, and returns about the nanoseconds
    /// that this takes.
    fn tally(&self, distances: &[f32], effort: Effort, sorter: &mut Sorter, tally: &mut Tally) -> Result<f32, Damage>;

    /// Gives a score to every row that is posted. `zeros` has one for each pivot.
    fn raise_all(&self, zeros: &[f32], tally: &mut Tally) -> Result<(), Damage> {
        self.tally(zeros, Effort { reach: u16::MAX.into(), rows: usize::MAX }, &mut Sorter::default(), tally).map(drop)
    }

    /// See [`Finder::cells`]. The distances are true ones.
    fn cells(&self, _distances: &[f32], _sorter: &mut Sorter, _sweep: &mut Sweep) -> Result<bool> {
        Ok(false)
    }

    /// Finishes the tally as if `rows` were not there.
    fn hide(&self, rows: &[u32], tally: &mut Tally) {
        tally.clear(rows);
    }
}

#[derive(Clone, Copy)]
struct Effort {
    /// The higher it is, the more postings are read.
    reach: f32,
    /// About how many of the best-scored rows will be taken.
    rows: usize,
}

/// The score of what is found after a `share` of a query's reading, from 0 to 1.
fn fading(share: f32) -> u16 {
    (f32::from(u16::MAX) * (1.0 - 0.75 * share.sqrt())) as u16
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Shape {
    /// Of a row's prefix.
    length: usize,
    deal: Deal,
}

/// The prefixes of one segment, or of several with the same pivots.
pub(super) struct Permuted {
    frame: Arc<PrefixFrame>,
    members: Vec<Member>,
    /// Their rows, for each that the pivots were chosen for.
    growth: f32,
}

/// One segment's part.
struct Member {
    postings: Box<dyn Postings>,
    rows: usize,
    sketches: Section,
    /// Only a merge and `permutation-scan` read them.
    codes: Section,
}

impl Member {
    #[inline]
    fn sketch(&self, row: usize, size: usize) -> Result<&[u8], Damage> {
        self.sketches.get(row * size..(row + 1) * size)
    }

    /// Scores its rows, and returns about the nanoseconds that this takes. The caller clears the tally, even after an error.
    fn tally(&self, ask: &Ask, effort: Effort, Scratch { sorter, tally, .. }: &mut Scratch) -> Result<f32, Damage> {
        tally.start(self.rows);
        let reading = self.postings.tally(ask.place, effort, sorter, tally);
        ask.meter.add(Work { lists: tally.lists as u64, postings: tally.postings as u64, distances: 0 });
        self.postings.hide(ask.absent, tally);
        reading
    }

    fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        out.add(&format!("{prefix}/sketches"), self.sketches.all()?)?;
        out.add(&format!("{prefix}/prefixes"), self.codes.all()?)?;
        let mut sections = self.postings.sections().into_iter().enumerate();
        sections.try_for_each(|(number, section)| out.add(&format!("{prefix}/postings{number}"), section.all()?))
    }
}

#[derive(Default)]
struct Scratch {
    sorter: Sorter,
    tally: Tally,
    gauge: Gauge,
    best: Vec<(u16, u32)>,
    members_best: Vec<(u16, u32)>,
    rows: Vec<u32>,
    gaps: Vec<f32>,
}

thread_local!(static SCRATCH: Kept<Scratch> = Kept::default());

impl Permuted {
    fn rows(&self) -> usize {
        self.members.iter().map(|member| member.rows).sum()
    }

    fn sketch(&self, mut row: usize) -> Result<&[u8], Damage> {
        let mut members = &self.members[..];
        while members.len() > 1 && row >= members[0].rows {
            (row, members) = (row - members[0].rows, &members[1..]);
        }
        members[0].sketch(row, self.frame.sketcher.size())
    }

    /// Leaves the `count` rows with the best scores in `best`, and returns about the nanoseconds that this takes.
    fn tally(&self, ask: &Ask, reach: f32, count: usize, scratch: &mut Scratch) -> Result<f32> {
        let (mut first_row, mut cost) = (0, 0.0);
        scratch.best.clear();
        for member in &self.members {
            ask.meter.check()?;
            let rows = (count.min(self.rows()) * member.rows).div_ceil(self.rows()).max(1) + ask.absent.len();
            let reading = member.tally(ask, Effort { reach, rows }, scratch);
            let Scratch { tally, best, members_best, .. } = scratch;
            // Also after an error, since it clears the tally.
            tally.take_best(count, members_best);
            best.extend(members_best.iter().map(|&(score, row)| (score, first_row + row)));
            (first_row, cost) = (first_row + member.rows as u32, cost + reading?);
        }
        let best = &mut scratch.best;
        if best.len() > count.max(1) {
            best.select_nth_unstable_by_key(count, |&(score, _)| !score);
            best.truncate(count.max(1));
        }
        Ok(cost)
    }

    /// Offers the best-scored rows to the pool.
    fn rank(
        &self,
        ask: &Ask,
        Scratch { gauge, best, rows, gaps, .. }: &mut Scratch,
        pool: &mut Pool,
    ) -> Result<(), Damage> {
        gauge.aim(&self.frame.sketcher, (ask.query, ask.place));
        rows.clear();
        rows.extend(best.iter().map(|&(_, row)| row));
        gaps.clear();
        for &row in rows.iter() {
            gaps.push(gauge.gap(self.sketch(row as usize)?));
        }
        blend(gaps, best.iter().map(|&(score, _)| f32::from(score)));
        pool.reset(f32::INFINITY);
        pool.offer(gaps, rows);
        Ok(())
    }
}

/// Makes estimates of the `gaps` between sketches, in which those and the rows' `scores` have an equal say.
fn blend(gaps: &mut [f32], scores: impl ExactSizeIterator<Item = f32> + Clone) {
    let weight = spread(gaps.iter().copied()) / spread(scores.clone());
    let best = scores.clone().fold(0.0, f32::max);
    gaps.iter_mut().zip(scores).for_each(|(gap, score)| *gap += weight * (best - score));
}

/// The mean distance from the mean. Never zero.
fn spread(values: impl ExactSizeIterator<Item = f32> + Clone) -> f32 {
    let count = values.len() as f32;
    let mean = values.clone().sum::<f32>() / count;
    (values.map(|value| (value - mean).abs()).sum::<f32>() / count).max(1e-3)
}

impl Finder for Permuted {
    fn method(&self) -> Method {
        self.frame.method
    }

    fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        self.members.iter().try_for_each(|member| member.write(prefix, out))
    }

    fn frame(&self) -> Option<Arc<dyn Frame>> {
        Some(self.frame.clone())
    }

    fn check(&self, stored: &Stored) -> Result<(), Damage> {
        let (pivots, mut tally) = (self.frame.pivots.count(), Tally::default());
        let sketches = self.members[0].sketches.len() / self.frame.sketcher.size();
        if sketches != stored.rows {
            return Err(stored.damage(format_args!("there are {sketches} sketches for {} rows", stored.rows)));
        }
        tally.start(stored.rows);
        self.members[0].postings.raise_all(&vec![0.0; pivots], &mut tally)?;
        all_posted(tally.scores().iter().map(|&score| score > 0 || self.frame.settings.window.is_some()), stored)
    }

    fn describe(&self, stats: &mut ColumnStats) {
        let (pivots, postings) = (self.frame.pivots.count(), self.frame.code(self.method()).postings() * self.rows());
        (stats.lists, stats.sketch_bits) = (Some(ListStats { pivots, postings }), Some(8 * self.frame.sketcher.size()));
    }

    fn cells(&self, query: &[u8], sweep: &mut Sweep) -> Result<bool> {
        let (pivots, mut distances) = (self.frame.pivots.as_ref(), Vec::new());
        if self.method() != Method::MIndex || !matches!(pivots, Pivots::Objects(_)) {
            return Ok(false);
        }
        pivots.measure_in_time(query, &mut distances, sweep.meter())?;
        self.members[0].postings.cells(&distances, &mut Sorter::default(), sweep)
    }

    fn place(&self, query: &[u8], place: &mut Vec<f32>, meter: &Meter) -> Result<()> {
        if !self.frame.pivots.measure_in_time(query, place, meter)? {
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
        vec![self.members[0].postings.least_reach(k), (2.0 * kept).sqrt(), kept.sqrt()]
    }

    /// Even a reach that counts pivots grows by the root, since their lists overlap ever more.
    fn widened(&self, knobs: Knobs, times: f32) -> Knobs {
        knobs.map(|knob| knob * times.sqrt())
    }

    fn candidates(&self, &[_, _, kept, ..]: &Knobs) -> f32 {
        kept * kept
    }

    fn estimate<'a>(&self, ask: &Ask, lineup: &Lineup<'a>, estimates: &mut [f32]) -> Result<Option<Estimated<'a>>> {
        let estimate = || reuse(&SCRATCH, |scratch| self.estimate_all((ask, lineup), scratch, estimates));
        (!ask.place.is_empty()).then(estimate).transpose()
    }

    fn estimating_cost(&self, rows: usize) -> Option<f32> {
        Some(self.cost_of_all(rows))
    }

    fn propose(&self, ask: &Ask, &[reach, cut, kept, ..]: &Knobs, pool: &mut Pool) -> Result<Option<Proposal>> {
        if ask.place.is_empty() {
            return Ok(None);
        }
        let rows = |squares: f32| (squares * self.growth) as usize;
        let (proposed, kept) = ask.fixed.unwrap_or((rows(cut * cut + kept * kept), rows(kept * kept)));
        reuse(&SCRATCH, |scratch| {
            let reading = self.tally(ask, reach, proposed, scratch)?;
            let ranking = (21.0 + 0.5 * self.frame.sketcher.size() as f32) * scratch.best.len() as f32;
            let cost = self.frame.pivots.cost() + reading + 0.03 * self.rows() as f32 + ranking;
            self.rank(ask, scratch, pool)?;
            let kept = kept.clamp(1, self.rows());
            pool.tighten(kept, if ask.fixed.is_some() { 0 } else { kept / 16 });
            Ok(Some(Proposal { cost, familiarity: 0.0 }))
        })
    }
}
