//! Estimates for all the matches of a filter. Those that share no pivot with the query are ranked by their sketches alone.

use std::borrow::Cow;

use super::{Effort, Permuted, Scratch, blend};
use crate::Result;
use crate::similarity::finder::Ask;
use crate::similarity::sieve::Estimated;
use crate::similarity::team::Lineup;

/// The lists are read with this many times the least reach for so many neighbours.
const REACH: (f32, usize) = (6.0, 10);
/// A method that has no reach scores one row in so many.
const ROWS_PER_SCORE: usize = 16;
/// In about nanoseconds: that reading, for each row of the column, and a match's estimate.
const ROW_COST: f32 = 1.0;
const MATCH_COST: f32 = 10.0;

impl Permuted {
    pub(super) fn estimate_all<'a>(
        &self,
        (ask, lineup): (&Ask, &Lineup<'a>),
        scratch: &mut Scratch,
        estimates: &mut [f32],
    ) -> Result<Estimated<'a>> {
        let estimated = Vec::from_iter(lineup.members().map(|(part, _)| Cow::from(part.shown.to_vec())));
        let (size, mut scores) = (self.frame.sketcher.size(), Vec::new());
        scratch.gauge.aim(&self.frame.sketcher, (ask.query, ask.place));
        for (member, rows) in self.members.iter().zip(&estimated).filter(|(_, rows)| !rows.is_empty()) {
            ask.meter.check()?;
            for (estimate, &row) in estimates[scores.len()..].iter_mut().zip(rows.iter()) {
                *estimate = scratch.gauge.gap(member.sketch(row as usize, size)?);
            }
            let effort = Effort {
                reach: REACH.0 * member.postings.least_reach(REACH.1),
                rows: 1 + member.rows / ROWS_PER_SCORE,
            };
            let reading = member.tally(ask, effort, scratch);
            let all = scratch.tally.scores();
            scores.extend(rows.iter().map(|&row| f32::from(all[row as usize])));
            all.fill(0);
            reading?;
        }
        blend(&mut estimates[..scores.len()], scores.into_iter());
        Ok(estimated)
    }

    /// About the nanoseconds of estimating so many `matches`.
    pub(super) fn cost_of_all(&self, matches: usize) -> f32 {
        self.frame.pivots.cost() + ROW_COST * self.rows() as f32 + MATCH_COST * matches as f32
    }
}
