//! When merges start, and what becomes of their failures.

use std::sync::Arc;
use std::thread;

use rustc_hash::{FxHashMap, FxHashSet};
use tantivy::SegmentMeta;
use tantivy::index::{SegmentComponent, SegmentId};

use super::merge::Merge;
use super::merge_policy::{Candidate, Size, next_merge, tidying};
use super::segment_list::{Published, SegmentList};
use crate::error::catching_panics;
use crate::search::Segment;
use crate::similarity::{Estate, Pace};
use crate::storage::{Commit, SegmentFile};
use crate::{Error, Result};

/// Past this many segments, a commit waits for the running merges.
const MAX_SEGMENTS: usize = 48;

/// A segment whose merges keep failing waits for up to this many commits.
const LONGEST_REST: u32 = 1024;

/// Fewer deleted bytes than this call for no merge, whatever their share.
const LEAST_WASTE: f64 = (1 << 20) as f64;

/// The background merges of one writer.
pub(super) struct Merges {
    /// The size of each merge's pool.
    pub threads: usize,
    busy: FxHashSet<SegmentId>,
    resting: FxHashMap<SegmentId, Rest>,
    first_error: Option<Error>,
    /// The documents that commits have brought since the writer was last idle.
    written: u64,
    pace: Pace,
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
        Self { threads: rayon::current_num_threads(), busy, resting, first_error, written: 0, pace: Pace::Writing }
    }

    pub fn are_running(&self) -> bool {
        !self.busy.is_empty()
    }

    pub fn are_behind(&self, commit: &Commit) -> bool {
        // No merge makes fewer of the segments that are over half full.
        let may_go = |segment: &&SegmentMeta| {
            let Size { documents, bytes } = live_size(segment, |file| commit.folder.size(file).ok());
            !Size { documents: 2 * documents, bytes: 2 * bytes }.reaches(Size::LIMIT)
        };
        self.are_running()
            && commit.segments.len() > MAX_SEGMENTS
            && commit.segments.iter().filter(may_go).count() > MAX_SEGMENTS
    }

    /// Starts what is due now that no commit is coming.
    pub fn begin_settling(&mut self, list: &SegmentList) {
        self.pace = Pace::Settling;
        if self.written > 0 {
            self.start_due(list);
        }
    }

    /// Gives the first failure since the last call.
    pub fn end_settling(&mut self) -> Result<()> {
        (self.written, self.pace) = (0, Pace::Writing);
        self.first_error.take().map_or(Ok(()), Err)
    }

    pub fn after_commit(&mut self, list: &SegmentList, written: u64) {
        let current = list.current();
        self.resting.retain(|&segment, _| current.commit.segment(segment).is_some());
        self.resting.values_mut().for_each(|rest| rest.left = rest.left.saturating_sub(1));
        self.written += written;
        self.start_due(list);
    }

    fn start_due(&mut self, list: &SegmentList) {
        let current = list.current();
        let searcher = match list.searcher_of(&current) {
            Ok(searcher) => searcher,
            Err(error) => return self.end(&[], Err(error)),
        };
        let estates = searcher.snapshot().estates(self.pace);
        let all = || {
            let segments = current.commit.segments.iter().zip(&searcher.snapshot().segments);
            segments.map(|(meta, segment)| candidate(meta, segment, &estates))
        };
        if self.pace == Pace::Settling && self.resting.is_empty() {
            let sources = tidying(all().collect(), self.written);
            // It will replace what any other merge would make.
            if !sources.is_empty() {
                if !self.are_running() {
                    self.written = 0;
                    self.start(list, &current, sources);
                }
                return;
            }
        }
        while list.folder().check_running().is_ok() {
            match next_merge(all().filter(|candidate| self.is_idle(candidate.segment)).collect()) {
                sources if sources.is_empty() => return,
                sources => self.start(list, &current, sources),
            }
        }
    }

    fn start(&mut self, list: &SegmentList, base: &Arc<Published>, sources: Vec<SegmentId>) {
        let merge = Merge { base: base.clone(), sources: sources.clone(), threads: self.threads, pace: self.pace };
        self.busy.extend(&sources);
        let (list, thread) = (list.clone(), thread::Builder::new().name("pivotry-merge".to_owned()));
        if let Err(error) = thread.spawn(move || run_in_background(&list, merge)) {
            self.end(&sources, Err(error.into()));
        }
    }

    fn is_idle(&self, segment: SegmentId) -> bool {
        !self.busy.contains(&segment) && self.resting.get(&segment).is_none_or(|rest| rest.left == 0)
    }

    fn end(&mut self, sources: &[SegmentId], outcome: Result<()>) {
        self.busy.retain(|segment| !sources.contains(segment));
        if let Err(error) = outcome {
            // Only one rests, so that the others can go on merging. The policy gives the largest last.
            let is_blamed = |source: &&SegmentId| matches!(&error, Error::Damaged(damage) if damage.file().starts_with(&source.uuid_string()));
            if let Some(&culprit) = sources.iter().find(is_blamed).or(sources.last()) {
                let rest = self.resting.entry(culprit).or_default();
                rest.length = (2 * rest.length).clamp(1, LONGEST_REST);
                rest.left = rest.length;
            }
            self.first_error.get_or_insert(error);
        }
    }
}

fn run_in_background(list: &SegmentList, merge: Merge) {
    let sources = merge.sources.clone();
    let outcome = catching_panics(|| merge.run(list));
    list.folder().remove_unused_if_easy();
    let mut merges = list.merges();
    merges.end(&sources, outcome);
    // Those who wait wake only once the turn is given up, and so see what starts next.
    list.announce_end_of_merge();
    merges.start_due(list);
}

fn candidate(meta: &SegmentMeta, segment: &Segment, estates: &[Estate]) -> Candidate<SegmentId> {
    let (columns, live) = (&segment.content.columns, segment.live_share());
    let is_copyable = columns.iter().all(|column| column.is_copyable());
    Candidate {
        segment: meta.id(),
        live: live_size(meta, |file| segment.files.get(file).copied()),
        deleted_share: deleted_share(meta, segment),
        pivots: if is_copyable { segment.content.file.shared_files() } else { Vec::new() },
        stale: columns.iter().zip(estates).any(|(column, estate)| estate.is_stale(column, live)),
    }
}

/// Of the documents or of their bytes, whichever is more.
fn deleted_share(meta: &SegmentMeta, segment: &Segment) -> f64 {
    let bytes = segment.reader.alive_bitset().and_then(|alive| segment.content.file.weights.deleted(alive));
    let of_bytes = bytes.filter(|&(deleted, _)| deleted >= LEAST_WASTE).map_or(0.0, |(deleted, all)| deleted / all);
    of_bytes.max(f64::from(meta.num_deleted_docs()) / f64::from(meta.max_doc()))
}

fn live_size(segment: &SegmentMeta, size_of: impl Fn(&str) -> Option<u64>) -> Size {
    // A file that has no size will fail its merge, which says why.
    let size = |component| size_of(&Commit::file_of(segment, component)).unwrap_or(0);
    let bytes = size(SegmentFile::component()) + size(SegmentComponent::Store);
    let documents = u64::from(segment.num_docs());
    Size { documents, bytes: (bytes as f64 * documents as f64 / f64::from(segment.max_doc())) as u64 }
}
