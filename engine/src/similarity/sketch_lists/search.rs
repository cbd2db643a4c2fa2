//! Proposes a query's candidates, for a search or for calibration.

use std::io;
use std::sync::Arc;

use pivotry_codecs::sketch::Excerpt;
use pivotry_codecs::{Damage, Pool};

use super::frame::write_lists;
use super::transform::Buffers;
use super::walk::{Effort, Level, Walker};
use super::{MOST_LEVELS, SketchLists};
use crate::Result;
use crate::meter::{Meter, Work};
use crate::similarity::check::all_posted;
use crate::similarity::finder::{Ask, Finder, Kept, Out, Proposal, Stored, reuse};
use crate::similarity::frame::Frame;
use crate::similarity::recall::Knobs;
use crate::similarity::sieve::Estimated;
use crate::similarity::team::Lineup;
use crate::similarity::{ColumnStats, Method};
use crate::spaces::floats;

thread_local!(static SCRATCH: Kept<(Buffers, Walker)> = Kept::default());

impl Finder for SketchLists {
    fn method(&self) -> Method {
        Method::SketchLists
    }

    fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        self.lists().iter().try_for_each(|lists| write_lists(lists, prefix, out))
    }

    fn frame(&self) -> Option<Arc<dyn Frame>> {
        Some(self.frame.clone())
    }

    fn check(&self, stored: &Stored) -> Result<(), Damage> {
        let mut posted = vec![false; self.rows];
        for pivot in 0..self.pivots().count() as u32 {
            for row in self.lists()[0].list(pivot)?.ids() {
                let absent = || stored.damage(format_args!("list {pivot} holds row {row}, which is not there"));
                *posted.get_mut(row as usize).ok_or_else(absent)? = true;
            }
        }
        all_posted(posted, stored)
    }

    fn describe(&self, stats: &mut ColumnStats) {
        stats.sketches = Some(self.stats());
    }

    fn place(&self, query: &[u8], place: &mut Vec<f32>, _: &Meter) -> Result<()> {
        if self.frame.space.metric().is_none() {
            place.resize(self.frame.transform.centre.len(), 0.0);
            self.frame.space.place_query(query, place);
        }
        Ok(())
    }

    fn meets_strangers(&self) -> bool {
        self.frame.transform.is_inner()
    }

    /// The knobs are each level's reach and keep, from the top.
    fn least_knobs(&self, k: usize) -> Vec<f32> {
        let k = k as f32;
        let upper = self.levels[..self.levels.len() - 1].iter();
        // A single list is always read whole.
        let reach = |level: &Level| if level.pivots.count() == 1 { 0.0 } else { 13.0 + 0.1 * k };
        let mut knobs: Vec<f32> = upper.flat_map(|level| [reach(level), 8.0 + 0.1 * k]).collect();
        knobs.extend([(150.0 + 20.0 * k).sqrt(), 3.0 + 1.5 * k]);
        knobs
    }

    /// A reach is the root of the postings to read.
    fn widened(&self, knobs: Knobs, times: f32) -> Knobs {
        std::array::from_fn(|at| knobs[at] * if at % 2 == 0 { times.sqrt() } else { times })
    }

    fn propose(&self, ask: &Ask, knobs: &Knobs, pool: &mut Pool) -> Result<Option<Proposal>> {
        reuse(&SCRATCH, |(buffers, walker)| {
            std::mem::swap(pool, &mut walker.pool);
            let proposal = self.walk(vector(ask), knobs, ask, buffers, walker);
            std::mem::swap(pool, &mut walker.pool);
            proposal
        })
    }

    fn candidates(&self, knobs: &Knobs) -> f32 {
        knobs[2 * self.levels.len() - 1]
    }

    fn estimate<'a>(&self, ask: &Ask, lineup: &Lineup<'a>, estimates: &mut [f32]) -> Result<Option<Estimated<'a>>> {
        reuse(&SCRATCH, |scratch| self.estimate_all((vector(ask), lineup), scratch, estimates, ask.meter))
    }

    fn estimating_cost(&self, rows: usize) -> Option<f32> {
        Some(self.cost_of_all(rows))
    }

    fn excerpt(&self, rows: &[u32], meter: &Meter) -> Result<Option<Excerpt>> {
        self.copy(rows, meter).map(Some)
    }
}

/// The query, or its stand-in.
fn vector<'a>(ask: &Ask<'a>) -> &'a [f32] {
    if ask.place.is_empty() { floats(ask.query) } else { ask.place }
}

impl SketchLists {
    fn walk(
        &self,
        query: &[f32],
        knobs: &Knobs,
        &Ask { absent, meter, .. }: &Ask,
        buffers: &mut Buffers,
        walker: &mut Walker,
    ) -> Result<Option<Proposal>> {
        if !self.frame.transform.place_query(query, buffers) {
            return Ok(None);
        }
        let effort = |level: usize| Effort { reach: knobs[2 * level], keep: knobs[2 * level + 1].round() as usize };
        let mut efforts: [Effort; MOST_LEVELS] = std::array::from_fn(effort);
        let last = &mut efforts[self.levels.len() - 1];
        let keep = last.keep;
        last.keep += 4 * absent.len();
        (walker.cost, walker.work) = (0.0, Work::default());
        walker.query.aim(&buffers.point, self.frame.transform.is_inner());
        walker.descend(&self.levels, &efforts)?;
        meter.add(walker.work);
        if !absent.is_empty() {
            walker.pool.retain(|row| !absent.contains(&row));
            walker.pool.tighten(keep, keep / 8);
        }
        let postings = walker.pool.len();
        walker.drop_repeats(self.rows);
        // The more often the best rows turn up in several lists, the fewer have turned up in none.
        let familiarity = 1.0 - walker.pool.len() as f32 / postings.max(1) as f32;
        Ok(Some(Proposal { cost: walker.cost, familiarity }))
    }
}
