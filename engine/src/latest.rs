use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, SystemTime};

use crate::search::{Cache, Segment, Snapshot};
use crate::storage::{Commit, FileLock, Folder, lock};
use crate::{Result, Searcher};

/// File systems round a file's time by up to this much, so only an older one tells it from every later file.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);
/// A network's file system may answer from its cache until the file is opened.
const TRUSTED_FOR: Duration = Duration::from_millis(10);

/// The newest commit and snapshot that an index's handles have seen, so that nothing is parsed or opened twice.
pub(crate) struct Latest {
    pub folder: Folder,
    pub cache: Arc<Cache>,
    commit: Mutex<Arc<Commit>>,
    searcher: Mutex<Option<Searcher>>,
    sighting: Mutex<Option<Sighting>>,
    /// Held while a snapshot opens. Only those wait for it who would otherwise open the same files.
    opening: Mutex<()>,
}

/// The last reading of `meta.json`, and the commit that it found.
struct Sighting {
    written_at: SystemTime,
    read_at: SystemTime,
    commit: Weak<Commit>,
}

impl Latest {
    pub fn open(folder: Folder) -> Result<Self> {
        let commit = Mutex::new(Arc::new(Commit::parse(&folder, folder.read_meta()?, None)?));
        let (cache, searcher, sighting, opening) = Default::default();
        Ok(Self { folder, cache, commit, searcher, sighting, opening })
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
        let (read_at, written_at) = (SystemTime::now(), self.folder.meta_written_at());
        if let Some(searcher) = self.unchanged(written_at, read_at) {
            return Ok(searcher);
        }
        if let Some(searcher) = self.cached(&self.folder.read_meta()?) {
            let is_old = |&time: &SystemTime| read_at.duration_since(time).is_ok_and(|age| age > COARSEST_CLOCK);
            let commit = Arc::downgrade(&searcher.snapshot().commit);
            *lock(&self.sighting) =
                written_at.filter(is_old).map(|written_at| Sighting { written_at, read_at, commit });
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

    /// The cached searcher, if the time of `meta.json` shows that it need not be read.
    fn unchanged(&self, written_at: Option<SystemTime>, now: SystemTime) -> Option<Searcher> {
        let searcher = lock(&self.searcher).clone()?;
        let holds = |seen: &Sighting| {
            Some(seen.written_at) == written_at
                && now.duration_since(seen.read_at).is_ok_and(|age| age < TRUSTED_FOR)
                && seen.commit.as_ptr() == Arc::as_ptr(&searcher.snapshot().commit)
        };
        lock(&self.sighting).as_ref().is_some_and(holds).then_some(searcher)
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
