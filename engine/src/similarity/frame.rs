//! What a method must do for its pivots to pass from segment to segment.

use std::io;
use std::sync::Arc;

use pivotry_codecs::Damage;

use super::census::Home;
use super::finder::{Finder, Job, Out, Stored};
use super::newcomers::Newcomers;
use super::store::Store;

/// The entry of a row that a merge leaves out.
pub(super) const GONE: u32 = u32::MAX;

/// A method's pivots, and all else that does not depend on which rows are posted under them.
pub(super) trait Frame: Send + Sync {
    fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()>;

    /// The nearest pivot of each of a few of the job's rows.
    fn homes(&self, rows: &Store, job: Job) -> io::Result<Vec<Home>>;

    /// Writes the job's postings, copying those of `legacies`, and returns the order in which the rows must be stored.
    fn post(&self, job: Job, legacies: &[Legacy], prefix: &str, out: &mut Out) -> io::Result<Vec<u32>>;

    /// Searches several columns as one. Together they have `growth` times the rows that the pivots were chosen for.
    fn finder(self: Arc<Self>, members: &[&Stored], growth: f32) -> Result<Box<dyn Finder>, Damage>;
}

/// A column that is being merged, and whose rows are posted under the frame already.
#[derive(Clone)]
pub(super) struct Legacy<'a> {
    pub(super) stored: &'a Stored,
    pub(super) newcomers: &'a Newcomers,
    /// For each of its rows, the place among the job's, or [`GONE`].
    pub(super) entries: &'a [u32],
}

/// The job's rows that come from none of `legacies`.
pub(super) fn unposted(job: Job, legacies: &[Legacy]) -> Vec<u32> {
    let mut posted = vec![false; job.rows.len()];
    let entries = legacies.iter().flat_map(|legacy| legacy.entries).filter(|&&entry| entry != GONE);
    entries.for_each(|&entry| posted[entry as usize] = true);
    (0..posted.len() as u32).filter(|&entry| !posted[entry as usize]).collect()
}
