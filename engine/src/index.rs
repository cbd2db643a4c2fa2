use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crate::check::Findings;
use crate::latest::Latest;
use crate::storage::{Commit, CommitFiles, Folder};
use crate::{CacheStats, Damage, Error, Interrupt, Result, Schema, Searcher, Writer};

/// How long `create` waits for another that is creating the index.
const CREATION: Duration = Duration::from_secs(10);

/// A folder of segments. It has at most one writer and any number of searchers, across threads and processes.
///
/// Clones share their open segments.
#[derive(Clone)]
pub struct Index(Arc<Latest>);

impl Index {
    /// Creates an index in a folder that is absent or empty. It waits up to ten seconds for another that is doing so.
    ///
    /// # Errors
    ///
    /// [`NotEmpty`](crate::Error::NotEmpty), also if another has just created the index.
    /// [`InvalidSchema`](crate::Error::InvalidSchema) and [`MissingDistance`](crate::Error::MissingDistance).
    pub fn create(path: impl AsRef<Path>, schema: Schema) -> Result<Self> {
        schema.validate()?;
        schema.require_distances()?;
        let started = Instant::now();
        loop {
            match Commit::create_first(path.as_ref(), schema.clone()) {
                // Another is creating it, which takes a few syncs.
                Err(Error::Locked(_)) if started.elapsed() < CREATION => thread::sleep(Duration::from_millis(5)),
                created => return created.and_then(|()| Self::open(path)),
            }
            Interrupt::check()?;
        }
    }

    /// Opens an index. Searching it needs no right to write. Its custom distances must be registered.
    ///
    /// # Errors
    ///
    /// [`NoIndex`](crate::Error::NoIndex), [`FormatVersion`](crate::Error::FormatVersion) and
    /// [`MissingDistance`](crate::Error::MissingDistance).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let index = Self::inspect(path)?;
        index.schema().require_distances().map(|()| index)
    }

    /// Opens an index whose custom distances need not be registered. Only a writer and a search of such a field fail.
    ///
    /// # Errors
    ///
    /// [`NoIndex`](crate::Error::NoIndex) and [`FormatVersion`](crate::Error::FormatVersion).
    pub fn inspect(path: impl AsRef<Path>) -> Result<Self> {
        if !Folder::holds_index(path.as_ref())? {
            return Err(Error::NoIndex(path.as_ref().to_owned()));
        }
        Ok(Self(Arc::new(Latest::open(Folder::open(path.as_ref())?)?)))
    }

    /// Whether the folder is known to hold an index.
    pub fn exists(path: impl AsRef<Path>) -> bool {
        Folder::holds_index(path.as_ref()).unwrap_or(false)
    }

    /// Opens the index if there is one, and creates it otherwise.
    ///
    /// Fields that it has never had are added, which takes the writer's lock. Any other difference is an error.
    ///
    /// # Errors
    ///
    /// Those of [`create`](Self::create) and [`open`](Self::open), [`SchemaMismatch`](crate::Error::SchemaMismatch),
    /// and [`Locked`](crate::Error::Locked) if it must add fields.
    pub fn open_or_create(path: impl AsRef<Path>, schema: Schema) -> Result<Self> {
        let path = path.as_ref();
        if !Self::exists(path) {
            match Self::create(path, schema.clone()) {
                Err(_) if Self::exists(path) => {}
                created => return created,
            }
        }
        let index = Self::open(path)?;
        let additions = |stored: Schema| -> Result<(Vec<_>, Vec<_>)> {
            stored.check_within(&schema)?;
            let similarities = schema.similarities().filter(|(name, _)| stored.similarity(name).is_none());
            Ok((
                similarities.collect(),
                schema.fields().filter(|(name, _)| stored.field_type(name).is_none()).collect(),
            ))
        };
        if additions(index.schema())? != Default::default() {
            let mut writer = index.writer()?;
            // Again, since another process may have changed the schema before we had the lock.
            let (similarities, fields) = additions(writer.schema().clone())?;
            similarities
                .into_iter()
                .try_for_each(|(name, similarity)| writer.add_similarity(name, similarity.clone()))?;
            fields.into_iter().try_for_each(|(name, field_type)| writer.add_field(name, field_type))?;
            writer.commit()?;
            writer.close()?;
        }
        Ok(index)
    }

    /// The kind of key and the similarity fields, as of the latest commit that can be read. It reads one small file.
    pub fn schema(&self) -> Schema {
        self.0.commit().unwrap_or_else(|_| self.0.known_commit()).payload.schema.clone()
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.0.folder.path()
    }

    /// Opens the writer, or fails at once with [`Error::Locked`] if there is one already.
    pub fn writer(&self) -> Result<Writer> {
        self.writer_within(Duration::ZERO)
    }

    /// Opens the writer, and waits up to `patience` for another to close before it fails with [`Error::Locked`].
    pub fn writer_within(&self, patience: Duration) -> Result<Writer> {
        Writer::open(self.0.clone(), patience)
    }

    /// Reads all of the latest commit anew: its checksums, and then its structure. Returns the first fault of each
    /// damaged file, sorted by name. A writer may go on meanwhile.
    pub fn check(&self) -> Result<Vec<Damage>> {
        match CommitFiles::apart(CommitFiles::open(&self.0.folder))? {
            Ok(files) => Ok(Findings::of(&files)?.damage.into_values().collect()),
            Err(damage) => Ok(vec![damage]),
        }
    }

    /// The same for an index that may not even open, since its `meta.json` is damaged or missing.
    pub fn check_folder(path: impl AsRef<Path>) -> Result<Vec<Damage>> {
        match Self::inspect(path) {
            Err(Error::Damaged(damage)) => Ok(vec![damage]),
            Err(Error::NoIndex(path)) if Folder::holds_segments(&path) => {
                Ok(vec![Damage::new(CommitFiles::META, "it is missing, as it is from a backup that was interrupted")])
            }
            index => index?.check(),
        }
    }

    /// Copies the latest commit to a folder that is absent or empty, which is then an index. A writer may go on meanwhile.
    ///
    /// Nothing is copied if a file is damaged, and a copy that was interrupted never opens.
    ///
    /// # Errors
    ///
    /// [`NotEmpty`](crate::Error::NotEmpty), or [`Damaged`](crate::Error::Damaged) for the first such file.
    pub fn backup(&self, destination: impl AsRef<Path>) -> Result<()> {
        CommitFiles::open(&self.0.folder)?.copy_to(destination.as_ref())
    }

    /// A snapshot of the latest commit, whichever process made it. If nothing has changed, this looks at one small file.
    pub fn searcher(&self) -> Result<Searcher> {
        self.0.searcher()
    }

    /// Sets the most bytes that the cache of filters may hold, which this handle shares with its clones and their
    /// searchers. It is 128 MiB at first, and 0 turns the cache off. The least recently used entries make room.
    pub fn set_filter_cache(&self, bytes: usize) {
        self.0.cache.set_budget(bytes);
    }

    /// What that cache holds, and how often it has helped.
    pub fn filter_cache(&self) -> CacheStats {
        self.0.cache.stats()
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Index").field(&self.path()).finish()
    }
}
