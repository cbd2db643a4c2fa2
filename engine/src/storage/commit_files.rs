//! The files of one commit, for checking, copying and repair. Nothing here needs a field's distance.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use pivotry_codecs::container::Container;
use serde_json::{Map, Value};
use tantivy::directory::{FileHandle, FileSlice, OwnedBytes};
use tantivy::index::SegmentComponent;
use tantivy::store::StoreReader;
use tantivy::{BitSet, DocId, SegmentMeta};

use super::checked_file::CheckedFile;
use super::seals::{SealedStore, seal};
use super::segment_file::owner;
use super::{Commit, FileLock, Folder, StoredFields, meta};
use crate::error::catching_panics;
use crate::{Damage, Error, Result};

/// All are mapped, so a writer may remove them meanwhile.
pub(crate) struct CommitFiles {
    /// Reads these files, and shares no verdict on them with any earlier reader.
    pub commit: Commit,
    files: BTreeMap<String, Result<OwnedBytes, Damage>>,
}

/// A segment's ordinary fields.
pub(crate) struct StoreFile {
    name: String,
    reader: StoreReader,
}

impl CommitFiles {
    pub const META: &str = meta::FILE;

    /// Opens the latest commit.
    pub fn open(folder: &Folder) -> Result<Self> {
        let _lock = FileLock::for_opening(folder.path())?;
        Self::of(folder, folder.read_meta()?)
    }

    /// Opens the commit that has this `meta.json`. The caller keeps its files from being removed.
    pub fn of(folder: &Folder, sealed: Vec<u8>) -> Result<Self> {
        let commit = Commit::parse(&Folder::open(folder.path())?, sealed, None)?;
        let keep = |name: String| Self::apart(commit.folder.keep(&name)).map(|bytes| (name, bytes));
        Ok(Self { files: commit.files().map(keep).collect::<Result<_>>()?, commit })
    }

    /// Tells damage, which a check goes on from, from the errors that end it.
    pub fn apart<T>(outcome: Result<T>) -> Result<Result<T, Damage>> {
        match outcome {
            Err(Error::Damaged(damage)) => Ok(Err(damage)),
            other => other.map(Ok),
        }
    }

    /// Has tantivy parse verified bytes. It can then fail, or panic, only if they are another file's.
    pub fn parsing<T>(name: &str, parse: impl FnOnce() -> Result<T>) -> Result<T, Damage> {
        catching_panics(parse).map_err(|error| match error {
            Error::Damaged(damage) => damage,
            _ => Damage::new(name, "it is whole, but not what its name says"),
        })
    }

    /// The files that are missing or fail their checksums.
    pub fn damage(&self) -> impl Iterator<Item = Damage> {
        self.files.keys().filter_map(|name| self.verified(name).err())
    }

    /// Makes an absent or empty folder into a copy, unless a file is damaged.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        let whole = self.files.keys().map(|name| self.verified(name).and_then(|_| Ok((&**name, self.bytes(name)?))));
        Folder::create(path, &whole.collect::<Result<Vec<_>, _>>()?, Some(&self.commit.folder), |_| {
            Ok(self.commit.sealed.clone())
        })
    }

    /// One of our own files, as a searcher opens it.
    pub fn container(&self, name: &str) -> Result<Container> {
        CheckedFile::open(name, self.bytes(name)?)?.container()
    }

    /// The same, as far as it has survived.
    pub fn remains(&self, name: &str) -> Result<Container> {
        Ok(Container::salvage(name, self.bytes(name)?, owner(name))?)
    }

    /// As one of the segment's files of deletes has them.
    pub fn live_documents(&self, segment: &SegmentMeta, name: &str) -> Result<BitSet, Damage> {
        Self::parsing(name, || self.commit.live_documents_by(segment, name))
    }

    /// Fails unless a segment's store, which has passed its checksum, is the one that its own `file` was written with.
    pub fn check_seal(&self, segment: &SegmentMeta, file: &Container) -> Result<(), Damage> {
        let name = Commit::file_of(segment, SegmentComponent::Store);
        let is_own = seal(file)? == CheckedFile::open(&name, self.bytes(&name)?)?.claim();
        if is_own { Ok(()) } else { Err(Damage::new(&name, "it belongs to another segment")) }
    }

    /// As much of a store as the segment's own `file` can vouch for. Without that, all of it or nothing.
    pub fn store(&self, segment: &SegmentMeta, file: Option<&Container>) -> Result<StoreFile, Damage> {
        let name = Commit::file_of(segment, SegmentComponent::Store);
        let bytes = self.bytes(&name).unwrap_or_else(|_| OwnedBytes::empty());
        let handle: Arc<dyn FileHandle> = match file.and_then(|file| SealedStore::open(file, &name, bytes).ok()) {
            Some(remains) => Arc::new(remains),
            None => Arc::new(self.verified(&name)?),
        };
        Self::parsing(&name, || {
            let reader = StoreReader::open(FileSlice::new(handle), 1)?;
            Ok(StoreFile { name: name.clone(), reader })
        })
    }

    /// A file without its footer.
    fn verified(&self, name: &str) -> Result<OwnedBytes, Damage> {
        let file = CheckedFile::open(name, self.bytes(name)?)?;
        file.verify().map(|()| file.unverified_body())
    }

    fn bytes(&self, name: &str) -> Result<OwnedBytes, Damage> {
        let unlisted = || Err(Damage::new(meta::FILE, format_args!("it does not list {name}, which a segment needs")));
        self.files.get(name).cloned().unwrap_or_else(unlisted)
    }
}

impl StoreFile {
    pub fn fields(&self, doc: DocId) -> Result<Map<String, Value>, Damage> {
        let stored = CommitFiles::parsing(&self.name, || Ok(self.reader.get(doc)?))?;
        StoredFields::decode(&stored).map_err(|error| Damage::new(&self.name, format_args!("document {doc}: {error}")))
    }
}
