//! Estimates for all the matches of a filter, from a copy of their postings.

use pivotry_codecs::sketch::{Address, Excerpt};

use super::transform::Buffers;
use super::walk::Walker;
use super::{SketchLists, cost};
use crate::Result;
use crate::meter::{Meter, Work};
use crate::similarity::sieve::Estimated;
use crate::similarity::team::Lineup;

impl SketchLists {
    /// Copies a posting for each of `rows`. These are the lists of one column.
    pub(super) fn copy(&self, rows: &[u32], meter: &Meter) -> Result<Excerpt> {
        let (pivots, lists) = (self.pivots(), &self.lists()[0]);
        let all: &[Address] = match self.addresses.get() {
            _ if rows.is_empty() => &[],
            Some(addresses) => addresses,
            None => {
                let addresses = lists.addresses((self.rows, pivots.count()), || meter.check())?;
                self.addresses.get_or_init(|| addresses)
            }
        };
        let addressed = rows.iter().map(|&row| (all[row as usize], row)).collect();
        Excerpt::new((pivots, lists), addressed, || meter.check())
    }

    pub(super) fn estimate_all<'a>(
        &self,
        (query, lineup): (&[f32], &Lineup<'a>),
        (buffers, walker): &mut (Buffers, Walker),
        mut estimates: &mut [f32],
        meter: &Meter,
    ) -> Result<Option<Estimated<'a>>> {
        let (transform, mut estimated) = (&self.frame.transform, Vec::new());
        if !transform.place_query(query, buffers) {
            return Ok(None);
        }
        walker.query.aim(&buffers.point, transform.is_inner());
        walker.query.tabulate(transform.format);
        for (part, _) in lineup.members() {
            let Some(excerpt) = part.excerpt(meter)? else { return Ok(None) };
            meter.check()?;
            meter.add(Work { lists: excerpt.pivots() as u64, postings: excerpt.rows().len() as u64, distances: 0 });
            excerpt.estimate(self.pivots(), &walker.query, &mut walker.pool, estimates)?;
            estimates = &mut estimates[excerpt.rows().len()..];
            estimated.push(excerpt.rows().into());
        }
        Ok(Some(estimated))
    }

    /// About the nanoseconds of estimating so many rows that are scattered.
    pub(super) fn cost_of_all(&self, rows: usize) -> f32 {
        let (transform, pivots, rows) = (&self.frame.transform, self.pivots().count() as f32, rows as f32);
        let met = pivots * rows / (pivots + rows);
        cost::projection(transform.centre.len(), transform.format.width) + cost::excerpt(transform.format, rows, met)
    }
}
