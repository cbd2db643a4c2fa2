use std::sync::{Arc, Mutex, Weak};

use crate::search::{Cache, Segment, Snapshot};
use crate::storage::{Commit, FileLock, Folder, Witness, lock};
use crate::{Result, Searcher};

/// The newest commit and snapshot that an index's handles have seen, so that nothing is parsed or opened twice.
pub(crate) struct Latest {
    pub folder: Folder,
    pub cache: Arc<Cache>,
    commit: Mutex<Arc<Commit>>,
    searcher: Mutex<Option<Searcher>>,
    /// Of the `meta.json` in which this commit was last found.
    witness: Mutex<Option<(Arc<Witness>, Weak<Commit>)>>,
    /// Held while a snapshot opens. Only those wait for it who would otherwise open the same files.
    opening: Mutex<()>,
}

impl Latest {
    pub fn open(folder: Folder) -> Result<Self> {
        let commit = Mutex::new(Arc::new(Commit::parse(&folder, folder.read_meta()?, None)?));
        let (cache, searcher, witness, opening) = Default::default();
        Ok(Self { folder, cache, commit, searcher, witness, opening })
    }

    pub fn known_commit(&self) -> Arc<Commit> {
        lock(&self.commit).clone()
    }

    /// The commit that is in the folder now.
    pub fn commit(&self) -> Result<Arc<Commit>> {
        let (sealed, known) = (self.folder.read_meta()?, self.known_commit());
        if sealed == known.sealed {
            return Ok(known);
        }
        let commit = Arc::new(Commit::parse(&self.folder, sealed, Some(&known))?);
        *lock(&self.commit) = commit.clone();
        Ok(commit)
    }

    /// A snapshot of the commit that is in the folder now.
    pub fn searcher(&self) -> Result<Searcher> {
        if let Some(searcher) = self.vouched_for() {
            return Ok(searcher);
        }
        // Before the reading, so that it notices any commit after that.
        let witness = self.folder.witness();
        if let Some(searcher) = self.cached(&self.folder.read_meta()?) {
            let commit = Arc::downgrade(&searcher.snapshot().commit);
            *lock(&self.witness) = witness.map(|witness| (Arc::new(witness), commit));
            return Ok(searcher);
        }
        let _opening = lock(&self.opening);
        let _lock = FileLock::for_opening(self.folder.path())?;
        self.open_snapshot(&self.commit()?, &[], true)
    }

    /// A snapshot of a commit whose files the caller holds, and some of whose segments it may have `opened`.
    pub fn searcher_of(&self, commit: &Arc<Commit>, opened: &[&Segment]) -> Result<Searcher> {
        if let Some(searcher) = self.cached(&commit.sealed) {
            return Ok(searcher);
        }
        let _opening = lock(&self.opening);
        self.open_snapshot(commit, opened, commit.generation >= self.known_commit().generation)
    }

    fn vouched_for(&self) -> Option<Searcher> {
        let (witness, commit) = lock(&self.witness).clone()?;
        let searcher = lock(&self.searcher).clone()?;
        (commit.as_ptr() == Arc::as_ptr(&searcher.snapshot().commit) && witness.vouches()).then_some(searcher)
    }

    fn cached(&self, sealed: &[u8]) -> Option<Searcher> {
        let searcher = lock(&self.searcher).clone();
        searcher.filter(|searcher| searcher.snapshot().commit.sealed == sealed)
    }

    fn open_snapshot(&self, commit: &Arc<Commit>, opened: &[&Segment], is_latest: bool) -> Result<Searcher> {
        if let Some(searcher) = self.cached(&commit.sealed) {
            return Ok(searcher);
        }
        let previous = lock(&self.searcher).clone();
        let known = previous.iter().flat_map(|previous| &previous.snapshot().segments).chain(opened.iter().copied());
        let searcher = Searcher::new(Snapshot::open(commit.clone(), &known.collect::<Vec<_>>())?, self.cache.clone());
        if is_latest {
            *lock(&self.commit) = commit.clone();
            *lock(&self.searcher) = Some(searcher.clone());
        }
        Ok(searcher)
    }
}
