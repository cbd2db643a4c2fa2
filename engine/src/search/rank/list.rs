//! The one list of which all of a search's pages are slices.
//!
//! An approximate search for more documents finds some that a smaller one missed, and would shift every page. So the list
//! is built in stretches of fixed lengths, whatever the page: the best 10, then on to 30, to 100, and so forth.
//! A document that is found too late for its place waits for the end of the list.

use rustc_hash::FxHashSet;

use super::{Entry, Ranking, Recall};
use crate::Result;

pub(in crate::search) struct List<'a> {
    pub entries: Vec<Entry<'a>>,
    /// Exact from the first stretch that is.
    recall: Recall,
    /// The list ends past this cost.
    within: f64,
    /// Whether to ask for just what is wanted.
    single_page: bool,
    /// Where the last stretch was to end.
    reached: usize,
    ended: bool,
}

impl<'a> List<'a> {
    /// The end of the first stretch.
    pub const FIRST: usize = 10;

    pub fn new(recall: Recall, within: f64, single_page: bool) -> Self {
        Self { entries: Vec::new(), recall, within, single_page, reached: 0, ended: false }
    }

    /// Makes it at least so long, unless it ends before. The ranking is always the same.
    pub fn reach(&mut self, ranking: &mut dyn Ranking<'a>, wanted: usize) -> Result<()> {
        while self.entries.len() < wanted && !self.ended {
            let (count, recall) = self.next_stretch(ranking, wanted)?;
            let mut found = ranking.top(count, recall)?;
            found.truncate(found.partition_point(|entry| entry.cost <= self.within));
            self.ended = found.len() < count;
            let Some(last) = self.entries.last() else {
                self.entries = found;
                continue;
            };
            let listed = FxHashSet::from_iter(self.entries.iter().map(|entry| entry.address));
            found.retain(|entry| !listed.contains(&entry.address));
            let (late, rest) = found.split_at(found.partition_point(|entry| entry.merit(last).is_lt()));
            let (tied, worse) = rest.split_at(rest.partition_point(|entry| entry.merit(last).is_eq()));
            // Ties whose keys are too low wait only for the last of their equals.
            let (low, high) = tied.split_at(tied.partition_point(|entry| entry.key < last.key));
            let low = if self.ended || !worse.is_empty() { low } else { &[] };
            let timely = high.iter().chain(low).chain(worse);
            if self.ended {
                self.entries.extend(timely.chain(late));
            } else {
                self.entries.extend(timely.take(self.reached.saturating_sub(self.entries.len())));
            }
        }
        Ok(())
    }

    fn next_stretch(&mut self, ranking: &dyn Ranking<'a>, wanted: usize) -> Result<(usize, Recall)> {
        let earlier = self.reached;
        self.reached = match earlier {
            _ if self.single_page && wanted < usize::MAX => wanted.max(earlier.saturating_mul(3)),
            0 => Self::FIRST,
            _ if earlier.is_multiple_of(3) => (earlier / 3).saturating_mul(10),
            _ => earlier.saturating_mul(3),
        };
        if let Some(recall) = self.recall {
            // A search's last hits are its poorest, and a poor one that is listed makes all that it passed come too late. So
            // a later stretch is searched a third longer than it is listed, which also makes up for the late ones.
            let count = self.reached.saturating_add(if earlier == 0 { 0 } else { self.reached / 3 });
            // At a low target more come too late than that makes up for, above all after the short first stretch.
            let (missed, lateness) = (1.0 - recall, if earlier == Self::FIRST { 4.0 } else { 1.0 });
            let recall = if earlier == 0 { recall } else { 1.0 - missed / (1.0 + lateness * missed) };
            if !ranking.is_exact(count, recall)? {
                return Ok((count, Some(recall)));
            }
        }
        // An exact ranking is one list as it is, so a stretch may have any length.
        let is_open_ended = self.within < f64::INFINITY && !ranking.stops_at(self.within);
        let least = if is_open_ended { wanted.min(Self::FIRST) } else { wanted };
        (self.recall, self.reached) = (None, least.max(earlier.saturating_mul(3)));
        Ok((self.reached, None))
    }
}
