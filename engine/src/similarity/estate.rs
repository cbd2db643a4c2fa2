//! The pivot sets that a field's segments use, and when a new segment takes one of them over.

use std::io;
use std::sync::Arc;

use super::finder::Job;
use super::frame::{GONE, Legacy};
use super::{Column, Method, PivotSet, finders};

/// A column with fewer rows is scanned, whatever pivots there are.
const FEWEST_POSTED: usize = 16;
/// Pivots are outgrown once this many rows have come after them, for each that they were chosen for.
const MOST_NEWCOMERS: f64 = 0.5;
/// And they are too many once the live rows have fallen to this share of those.
const FEWEST_LEFT: f64 = 0.5;

/// The sets by falling live rows. The default has none, so that every column chooses its own pivots.
#[derive(Clone, Default)]
pub(crate) struct Estate(Vec<Holding>);

/// What the writer is doing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pace {
    /// More commits may follow, which would soon outgrow new pivots too. So pivots also stay while most rows chose them.
    Writing,
    Settling,
}

#[derive(Clone)]
struct Holding {
    set: Arc<PivotSet>,
    live_rows: f64,
    pace: Pace,
}

impl Holding {
    fn is_sparse(&self) -> bool {
        self.live_rows < FEWEST_LEFT * self.set.header.rows as f64
    }

    /// Only the column that has most of the set's rows replaces it, or the small ones would each choose pivots in vain.
    fn is_outgrown_by(&self, rows: f64, newcomers: usize, rows_elsewhere: f64) -> bool {
        newcomers as f64 > MOST_NEWCOMERS * self.set.header.rows as f64
            && (self.pace == Pace::Settling || 2.0 * newcomers as f64 > rows)
            && rows >= rows_elsewhere
    }
}

impl Estate {
    /// Takes each column of a commit, with the share of its documents that is live.
    pub(crate) fn of<'a>(columns: impl Iterator<Item = (&'a Column, f64)>, pace: Pace) -> Self {
        let mut holdings = Vec::<Holding>::new();
        for (column, live) in columns {
            let Some(set) = &column.pivots else { continue };
            let place = holdings.iter().position(|holding| holding.set.name == set.name).unwrap_or_else(|| {
                holdings.push(Holding { set: set.clone(), live_rows: 0.0, pace });
                holdings.len() - 1
            });
            holdings[place].live_rows += live * column.store.len() as f64;
        }
        holdings.sort_by(|a, b| b.live_rows.total_cmp(&a.live_rows));
        Self(holdings)
    }

    pub(crate) fn sets(&self) -> impl Iterator<Item = &Arc<PivotSet>> {
        self.0.iter().map(|holding| &holding.set)
    }

    /// Whether one of the columns would get other pivots, if it were rewritten.
    pub(crate) fn is_stale(&self, column: &Column, live: f64) -> bool {
        let rows = live * column.store.len() as f64;
        let holding = self.0.iter().find(|holding| column.uses(&holding.set));
        // With a margin, since live rows are estimated here and counted by the merge.
        holding.is_some_and(|holding| {
            let newcomers = (0.9 * live * column.newcomers.count as f64) as usize;
            holding.is_sparse() || holding.is_outgrown_by(0.9 * rows, newcomers, holding.live_rows - rows)
        })
    }

    /// The set under which to post the job's rows, and which of them are newcomers to it. `legacies` gives the columns whose
    /// rows are posted under a set already.
    pub(super) fn choose<'a>(
        &self,
        job: Job,
        legacies: impl Fn(&PivotSet) -> Vec<Legacy<'a>>,
    ) -> io::Result<Option<(Arc<PivotSet>, Vec<bool>)>> {
        let rows = job.rows.len();
        // Rows that do not fit slow down only the queries among them, and a scan would slow down all.
        let is_too_small = finders::choose(job.similarity, job.space.as_ref(), rows) == Method::Scan;
        let usable = |holding: &&Holding| !holding.is_sparse() && holding.set.similarity == *job.similarity;
        for holding in self.0.iter().filter(|_| rows >= FEWEST_POSTED).filter(usable) {
            let (mut are_new, mut posted) = (vec![true; rows], 0);
            for Legacy { newcomers, entries, .. } in legacies(&holding.set) {
                for (row, &entry) in (0..).zip(entries).filter(|&(_, &entry)| entry != GONE) {
                    (are_new[entry as usize], posted) = (newcomers.contains(row)?, posted + 1);
                }
            }
            let newcomers = are_new.iter().filter(|&&is_new| is_new).count();
            if !holding.is_outgrown_by(rows as f64, newcomers, holding.live_rows - posted as f64)
                && (is_too_small || holding.set.suits(job, rows - posted)?)
            {
                return Ok(Some((holding.set.clone(), are_new)));
            }
        }
        Ok(None)
    }
}
