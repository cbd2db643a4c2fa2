use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use rustc_hash::FxHashSet;
use tantivy::index::SegmentId;
use tantivy::indexer::{IndexWriterOptions, NoMergePolicy};
use tantivy::{Directory, IndexWriter, SegmentMeta, SegmentReader, TantivyError};

use super::deletions::Deletions;
use super::merge_policy::{Candidate, Size, next_merge};
use crate::storage::{Folder, Payload, Plugin, SegmentFile};
use crate::{Error, Key, Result};

/// The committed segments, which change by commits and by merges.
///
/// We start the merges, since tantivy's policies see only counts, and it only logs their errors.
#[derive(Clone)]
pub(super) struct SegmentList(Arc<Shared>);

struct Shared {
    folder: Folder,
    index: tantivy::Index,
    state: Mutex<State>,
    merge_ended: Condvar,
}

struct State {
    writer: IndexWriter,
    merging: FxHashSet<SegmentId>,
    first_merge_error: Option<Error>,
}

impl SegmentList {
    /// Opens the last commit, and removes what a crash left. The caller holds the writer's lock.
    pub fn open(folder: Folder) -> Result<(Self, Payload)> {
        // The last writer may have died before its commit was durable, and then the files it replaced still matter.
        folder.sync_directory()?;
        let mut index = tantivy::Index::open(folder.clone())?;
        let payload = Payload::of(&index.load_metas()?)?;
        let plugin = Plugin { schema: payload.schema.clone(), scratch_folder: folder.path().to_owned() };
        index.register_plugin(Arc::new(plugin));
        // The merge threads are a rayon pool, in which the merged columns are built.
        let options = IndexWriterOptions::builder().num_merge_threads(rayon::current_num_threads()).build();
        let writer: IndexWriter = index.writer_with_options(options)?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        // The first opstamp is the last commit's again: a merge would take a delete that bore it for committed.
        writer.run([])?;
        let state = Mutex::new(State { writer, merging: FxHashSet::default(), first_merge_error: None });
        let list = Self(Arc::new(Shared { folder, index, state, merge_ended: Condvar::new() }));
        list.remove_unused_files()?;
        Ok((list, payload))
    }

    pub fn index(&self) -> &tantivy::Index {
        &self.0.index
    }

    pub fn commit(&self, new: Vec<SegmentMeta>, deletions: Option<Deletions>, payload: &Payload) -> Result<()> {
        let mut state = self.state();
        new.into_iter().try_for_each(|segment| state.writer.add_segment(segment))?;
        if let Some(deletions) = deletions {
            state.writer.delete_query(Box::new(deletions))?;
        }
        let mut commit = state.writer.prepare_commit()?;
        commit.set_payload(&payload.to_json()?);
        commit.commit()?;
        if let Err(error) = self.start_due_merges(&mut state) {
            state.first_merge_error.get_or_insert(error);
        }
        Ok(())
    }

    pub fn remove_unused_files(&self) -> Result<()> {
        self.state().writer.garbage_collect_files().wait()?;
        Ok(())
    }

    /// No other merge may be running.
    pub fn merge_all(&self) -> Result<()> {
        let segments = self.0.index.searchable_segment_metas()?;
        if segments.len() > 1 || segments.iter().any(SegmentMeta::has_deletes) {
            self.start_merge(&mut self.state(), segments)?;
        }
        self.wait_for_merges()
    }

    pub fn wait_for_merges(&self) -> Result<()> {
        let settled = self.0.merge_ended.wait_while(self.state(), |state| !state.merging.is_empty());
        settled.unwrap_or_else(PoisonError::into_inner).first_merge_error.take().map_or(Ok(()), Err)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn start_due_merges(&self, state: &mut State) -> Result<()> {
        loop {
            let segments = self.0.index.searchable_segment_metas()?;
            let idle = segments.into_iter().filter(|segment| !state.merging.contains(&segment.id()));
            let sources = next_merge(idle.map(|segment| self.candidate(segment)).collect());
            if sources.is_empty() {
                return Ok(());
            }
            self.start_merge(state, sources)?;
        }
    }

    fn candidate(&self, segment: SegmentMeta) -> Candidate<SegmentMeta> {
        let deleted_share = f64::from(segment.num_deleted_docs()) / f64::from(segment.max_doc());
        let bytes = self.0.folder.file_bytes(&segment.relative_path(SegmentFile::component()));
        let live = Size { documents: segment.num_docs().into(), bytes: (bytes as f64 * (1.0 - deleted_share)) as u64 };
        Candidate { segment, live, deleted_share }
    }

    fn start_merge(&self, state: &mut State, sources: Vec<SegmentMeta>) -> Result<()> {
        // In this order, consecutive keys stay so, and go on taking no space.
        let by_key = sources.into_iter().map(|source| Ok((self.first_key(&source)?, source.id())));
        let mut by_key = by_key.collect::<Result<Vec<_>>>()?;
        by_key.sort_unstable();
        let sources: Vec<SegmentId> = by_key.into_iter().map(|(_, source)| source).collect();

        let (list, watched) = (self.clone(), sources.clone());
        thread::Builder::new().name("pivotry-merge".to_owned()).spawn(move || list.run_merge(&watched))?;
        state.merging.extend(sources);
        Ok(())
    }

    fn first_key(&self, segment: &SegmentMeta) -> Result<Key> {
        let file = SegmentFile::open(&SegmentReader::open(&self.0.index.segment(segment.clone()))?)?;
        Ok(Key::owned(file.keys.key(0)?))
    }

    fn run_merge(&self, sources: &[SegmentId]) {
        let merge = self.state().writer.merge(sources);
        let outcome = match merge.wait() {
            Ok(_) => Ok(()),
            // A commit deleted all of one source meanwhile, and tantivy gave the merge up.
            Err(TantivyError::InvalidArgument(_)) if self.has_lost_one_of(sources) => Ok(()),
            Err(error) => Err(Error::from(error)),
        };
        let swept = self.remove_unused_files();
        let mut state = self.state();
        state.merging.retain(|segment| !sources.contains(segment));
        if let Err(error) = outcome.and(swept).and_then(|()| self.start_due_merges(&mut state)) {
            state.first_merge_error.get_or_insert(error);
        }
        self.0.merge_ended.notify_all();
    }

    fn has_lost_one_of(&self, sources: &[SegmentId]) -> bool {
        // Under the lock, the commit that dropped the source has also been written.
        let _state = self.state();
        self.0.index.searchable_segment_ids().is_ok_and(|live| !sources.iter().all(|source| live.contains(source)))
    }
}
