//! When merges start, and what becomes of their failures.

use std::thread;

use rustc_hash::{FxHashMap, FxHashSet};
use tantivy::SegmentMeta;
use tantivy::index::SegmentId;

use super::merge::Merge;
use super::merge_policy::{Candidate, Size, next_merge};
use super::segment_list::SegmentList;
use crate::error::catching_panics;
use crate::storage::{Commit, SegmentFile};
use crate::{Error, Result};

/// Past this many segments, a commit waits for the running merges.
const MAX_SEGMENTS: usize = 48;

/// The sources of a merge that keeps failing wait for up to this many commits.
const LONGEST_REST: u32 = 1024;

/// The background merges of one writer.
pub(super) struct Merges {
    /// The size of each merge's pool.
    pub threads: usize,
    busy: FxHashSet<SegmentId>,
    resting: FxHashMap<SegmentId, Rest>,
    first_error: Option<Error>,
}

/// Counted in commits. It doubles with each failure.
#[derive(Default)]
struct Rest {
    length: u32,
    left: u32,
}

impl Merges {
    pub fn new() -> Self {
        let (busy, resting, first_error) = Default::default();
        Self { threads: rayon::current_num_threads(), busy, resting, first_error }
    }

    pub fn are_running(&self) -> bool {
        !self.busy.is_empty()
    }

    pub fn are_behind(&self, commit: &Commit) -> bool {
        // No merge makes fewer of the segments that are over half full.
        let may_go = |segment: &&SegmentMeta| {
            let Size { documents, bytes } = candidate(commit, segment).live;
            !Size { documents: 2 * documents, bytes: 2 * bytes }.reaches(Size::LIMIT)
        };
        self.are_running()
            && commit.segments.len() > MAX_SEGMENTS
            && commit.segments.iter().filter(may_go).count() > MAX_SEGMENTS
    }

    /// The first failure since the last call.
    pub fn take_error(&mut self) -> Result<()> {
        self.first_error.take().map_or(Ok(()), Err)
    }

    pub fn after_commit(&mut self, list: &SegmentList) {
        let current = list.current();
        self.resting.retain(|&segment, _| current.commit.segment(segment).is_some());
        self.resting.values_mut().for_each(|rest| rest.left = rest.left.saturating_sub(1));
        self.start_due(list);
    }

    fn start_due(&mut self, list: &SegmentList) {
        let current = list.current();
        while list.folder().check_running().is_ok() {
            let idle = current.commit.segments.iter().filter(|segment| self.is_idle(segment.id()));
            let sources = next_merge(idle.map(|segment| candidate(&current.commit, segment)).collect());
            if sources.is_empty() {
                return;
            }
            let merge =
                Merge { base: current.clone(), sources: sources.clone(), threads: self.threads, fresh_pivots: false };
            self.busy.extend(&sources);
            let list = list.clone();
            let thread = thread::Builder::new().name("pivotry-merge".to_owned());
            if let Err(error) = thread.spawn(move || run_in_background(&list, merge)) {
                self.end(&sources, Err(error.into()));
            }
        }
    }

    fn is_idle(&self, segment: SegmentId) -> bool {
        !self.busy.contains(&segment) && self.resting.get(&segment).is_none_or(|rest| rest.left == 0)
    }

    fn end(&mut self, sources: &[SegmentId], outcome: Result<()>) {
        self.busy.retain(|segment| !sources.contains(segment));
        if let Err(error) = outcome {
            self.first_error.get_or_insert(error);
            for &source in sources {
                let rest = self.resting.entry(source).or_default();
                rest.length = (2 * rest.length).clamp(1, LONGEST_REST);
                rest.left = rest.length;
            }
        }
    }
}

fn run_in_background(list: &SegmentList, merge: Merge) {
    let sources = merge.sources.clone();
    let outcome = catching_panics(|| merge.run(list));
    list.folder().remove_unused_if_easy();
    let mut merges = list.merges();
    merges.end(&sources, outcome);
    merges.start_due(list);
    list.announce_end_of_merge();
}

fn candidate(commit: &Commit, segment: &SegmentMeta) -> Candidate<SegmentId> {
    let deleted_share = f64::from(segment.num_deleted_docs()) / f64::from(segment.max_doc());
    // A file that has no size will fail its merge, which says why.
    let bytes = commit.folder.size(&segment.relative_path(SegmentFile::component()).to_string_lossy()).unwrap_or(0);
    let live = Size { documents: segment.num_docs().into(), bytes: (bytes as f64 * (1.0 - deleted_share)) as u64 };
    Candidate { segment: segment.id(), live, deleted_share }
}
