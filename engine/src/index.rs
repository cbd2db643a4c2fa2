use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use crate::storage::{CommitFiles, Folder, Payload, meta};
use crate::{Damage, Error, Result, Schema, Searcher, Writer};

/// A folder of segments. It has at most one writer and any number of searchers, across threads and processes.
///
/// Clones share their open segments.
#[derive(Clone)]
pub struct Index(Arc<Shared>);

struct Shared {
    folder: Folder,
    segments: tantivy::Index,
    schema: Schema,
    /// The newest snapshot, with the bytes of the `meta.json` that called for it.
    latest: Mutex<Option<(Vec<u8>, Searcher)>>,
}

impl Index {
    /// Creates an index in a folder that is absent or empty.
    pub fn create(path: impl AsRef<Path>, schema: Schema) -> Result<Self> {
        schema.validate()?;
        schema.require_distances()?;
        Folder::create(path.as_ref(), &meta::first(schema)?)?;
        Self::open(path)
    }

    /// Opens an index. Searching it needs no right to write. Its custom distances must be registered.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let index = Self::inspect(path)?;
        index.schema().require_distances().map(|()| index)
    }

    /// Opens an index whose custom distances need not be registered. Only a writer and a search of such a field fail.
    pub fn inspect(path: impl AsRef<Path>) -> Result<Self> {
        if !Folder::holds_index(path.as_ref())? {
            return Err(Error::NoIndex(path.as_ref().to_owned()));
        }
        let folder = Folder::open(path.as_ref())?;
        let segments = tantivy::Index::open(folder.clone())?;
        let schema = Payload::of(&segments.load_metas()?)?.schema;
        Ok(Self(Arc::new(Shared { folder, segments, schema, latest: Mutex::default() })))
    }

    /// Whether the folder is known to hold an index.
    pub fn exists(path: impl AsRef<Path>) -> bool {
        Folder::holds_index(path.as_ref()).unwrap_or(false)
    }

    /// Opens the index if there is one, and creates it otherwise. Any difference in the schema is an error.
    pub fn open_or_create(path: impl AsRef<Path>, schema: Schema) -> Result<Self> {
        let path = path.as_ref();
        match Self::create(path, schema.clone()) {
            Err(_) if Self::exists(path) => {
                let index = Self::open(path)?;
                index.schema().check_same(&schema)?;
                Ok(index)
            }
            created => created,
        }
    }

    /// The kind of key and the similarity fields.
    pub fn schema(&self) -> &Schema {
        &self.0.schema
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.0.folder.path()
    }

    /// Opens the writer, or fails at once with [`Error::Locked`] if there is one already.
    pub fn writer(&self) -> Result<Writer> {
        self.schema().require_distances()?;
        Writer::open(self.clone())
    }

    /// Verifies the checksums of every file of the latest commit, and then that its segments open. Returns the damage.
    pub fn check(&self) -> Result<Vec<Damage>> {
        let Shared { folder, segments, .. } = &*self.0;
        let checked = CommitFiles::open(folder, segments).and_then(|files| match files.damage()? {
            none if none.is_empty() => Searcher::open(folder, segments, None).map(|_| none),
            damage => Ok(damage),
        });
        checked.or_else(|error| if let Error::Damaged(damage) = error { Ok(vec![damage]) } else { Err(error) })
    }

    /// Copies the latest commit to a folder that is absent or empty, which is then an index. A writer may go on meanwhile.
    ///
    /// Nothing is copied if a file is damaged, and a copy that was interrupted never opens.
    pub fn backup(&self, destination: impl AsRef<Path>) -> Result<()> {
        CommitFiles::open(&self.0.folder, &self.0.segments)?.copy_to(destination.as_ref())
    }

    /// A snapshot of the latest commit, whichever process made it. If nothing has changed, this reads one small file.
    pub fn searcher(&self) -> Result<Searcher> {
        let Shared { folder, segments, latest, .. } = &*self.0;
        let mut latest = latest.lock().unwrap_or_else(PoisonError::into_inner);
        let meta = folder.read_meta()?;
        if let Some((_, searcher)) = latest.as_ref().filter(|(known, _)| *known == meta) {
            return Ok(searcher.clone());
        }
        let searcher = Searcher::open(folder, segments, latest.as_ref().map(|(_, previous)| previous))?;
        *latest = Some((meta, searcher.clone()));
        Ok(searcher)
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Index").field(&self.path()).finish()
    }
}
