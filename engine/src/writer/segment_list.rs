use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use tantivy::index::SegmentId;

use super::deletions::Deletions;
use super::job::Built;
use super::merges::Merges;
use crate::latest::Latest;
use crate::storage::{Commit, Hold, NewFiles, Payload, WritableFolder, lock};
use crate::{Result, Searcher};

/// The committed segments, which change by commits and by merges, one at a time.
#[derive(Clone)]
pub(super) struct SegmentList(Arc<Shared>);

struct Shared {
    latest: Arc<Latest>,
    folder: Arc<WritableFolder>,
    /// Apart from the state, so that reading it never waits for a sync.
    current: Mutex<Arc<Published>>,
    /// Held by whoever publishes.
    merges: Mutex<Merges>,
    merge_ended: Condvar,
}

/// A commit whose files stay for as long as this does.
pub(super) struct Published {
    pub commit: Arc<Commit>,
    _files: Hold,
}

/// How the next commit differs from the current one.
#[derive(Default)]
pub(super) struct Edit {
    /// Its list of shared files is ignored.
    pub payload: Option<Payload>,
    pub added: Vec<Built>,
    pub removed: Vec<SegmentId>,
    /// In added segments and in those that stay.
    pub deletions: Deletions,
}

impl SegmentList {
    /// Opens the last commit, but none of its segments. The caller holds the writer's lock.
    pub fn open(latest: Arc<Latest>) -> Result<Self> {
        let commit = latest.commit()?;
        commit.payload.schema.require_distances()?;
        let (folder, _files) = WritableFolder::open(&latest.folder, &commit)?;
        let (current, merges) = (Mutex::new(Arc::new(Published { commit, _files })), Mutex::new(Merges::new()));
        Ok(Self(Arc::new(Shared { latest, folder, current, merges, merge_ended: Condvar::new() })))
    }

    pub fn folder(&self) -> &Arc<WritableFolder> {
        &self.0.folder
    }

    pub fn current(&self) -> Arc<Published> {
        lock(&self.0.current).clone()
    }

    /// A snapshot of the current commit.
    pub fn searcher(&self) -> Result<Searcher> {
        self.searcher_of(&self.current())
    }

    pub fn searcher_of(&self, published: &Published) -> Result<Searcher> {
        self.0.latest.searcher_of(&published.commit, &[])
    }

    /// Publishes a writer's edit, whose deletions were `found` in a snapshot that merges may have outdated.
    pub fn commit(&self, mut edit: Edit, found: Option<Searcher>) -> Result<()> {
        let mut merges = self.wait_while(|merges| merges.are_behind(&self.current().commit));
        if let Some(found) = found {
            edit.deletions.follow(found.snapshot(), self.searcher()?.snapshot())?;
        }
        let written = edit.added.iter().map(|built| u64::from(built.meta.num_docs())).sum();
        self.publish(&mut merges, edit)?;
        merges.after_commit(self, written);
        drop(merges);
        self.folder().remove_unused_if_easy();
        Ok(())
    }

    /// Makes an edit durable and visible. After a failure, either nothing has changed or the writer has stopped.
    pub fn publish(&self, _turn: &mut MutexGuard<Merges>, edit: Edit) -> Result<()> {
        let Edit { payload, added, removed, deletions } = edit;
        let (last, deletes) = (self.current().commit.clone(), NewFiles::new(self.folder()));
        let kept = last.segments.iter().filter(|segment| !removed.contains(&segment.id()));
        let mut segments = Vec::new();
        for segment in kept.chain(added.iter().map(|built| &built.meta)).cloned() {
            let Some(dead) = deletions.of(segment.id()) else {
                segments.push(segment);
                continue;
            };
            let mut live = last.live_documents(&segment)?;
            dead.iter().for_each(|doc| live.remove(doc));
            if live.len() > 0 {
                segments.push(last.write_deletes(segment, &live, &deletes)?);
            }
        }

        let mut payload = payload.unwrap_or_else(|| last.payload.clone());
        let shared = |built: &Built| (built.meta.id().uuid_string(), built.segment.content.file.shared_files());
        payload.shared_files = last.payload.shared_files.clone().into_iter().chain(added.iter().map(shared)).collect();
        let commit = Arc::new(last.next(segments, payload)?);
        let files = Vec::from_iter(added.iter().map(|built| &*built.files).chain([&*deletes]));
        let _files = self.folder().publish(&commit, &files)?;
        // Spares the next search the opening, and lets go of replaced segments. Whoever needs it meets any error again.
        let _ = self.0.latest.searcher_of(&commit, &Vec::from_iter(added.iter().map(|built| &built.segment)));
        *lock(&self.0.current) = Arc::new(Published { commit, _files });
        Ok(())
    }

    /// The running merges, and with them the turn to publish.
    pub fn merges(&self) -> MutexGuard<'_, Merges> {
        lock(&self.0.merges)
    }

    /// The same once `waiting` is false, which it is asked whenever a merge has ended.
    pub fn wait_while(&self, waiting: impl FnMut(&mut Merges) -> bool) -> MutexGuard<'_, Merges> {
        self.0.merge_ended.wait_while(self.merges(), waiting).unwrap_or_else(PoisonError::into_inner)
    }

    pub fn announce_end_of_merge(&self) {
        self.0.merge_ended.notify_all();
    }
}
