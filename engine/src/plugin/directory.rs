//! Keeps our file of a segment open for exactly as long as tantivy has a reader of that segment.
//!
//! A reader opens the segment's store under the lock that holds off clean-up, and keeps it. So ours is opened along with
//! the store, and rides on its handle. A warmer would come after the lock is released.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use std::{fmt, io};

use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    DirectoryLock, FileHandle, FileSlice, Lock, OwnedBytes, WatchCallback, WatchHandle, WritePtr,
};
use tantivy::index::SegmentId;
use tantivy::{Directory, HasLen};

use super::segment::{OpenSegment, file_name};
use crate::storage::lock;

#[derive(Clone)]
pub(super) struct Keeping {
    inner: Box<dyn Directory>,
    segments: Arc<Mutex<HashMap<SegmentId, Weak<OpenSegment>>>>,
}

impl Keeping {
    pub fn new(inner: Box<dyn Directory>) -> Self {
        Self { inner, segments: Arc::default() }
    }

    /// The segment, if it has a reader that came through this directory.
    pub fn segment(&self, id: SegmentId) -> Option<Arc<OpenSegment>> {
        lock(&self.segments).get(&id)?.upgrade()
    }

    fn keep(&self, id: SegmentId) -> Result<Arc<OpenSegment>, OpenReadError> {
        if let Some(segment) = self.segment(id) {
            return Ok(segment);
        }
        let opened = Arc::new(OpenSegment::new(self.inner.open_read(Path::new(&file_name(id)))?));
        let mut segments = lock(&self.segments);
        segments.retain(|_, segment| segment.strong_count() > 0);
        // Another thread may have been quicker.
        let segment = segments.get(&id).and_then(Weak::upgrade).unwrap_or(opened);
        segments.insert(id, Arc::downgrade(&segment));
        Ok(segment)
    }
}

impl Directory for Keeping {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        let file = self.inner.get_file_handle(path)?;
        let store_of = path.to_str().and_then(|name| SegmentId::from_uuid_string(name.strip_suffix(".store")?).ok());
        Ok(match store_of {
            Some(id) => Arc::new(Store { file: FileSlice::new(file), _segment: self.keep(id)? }),
            None => file,
        })
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.inner.delete(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.inner.exists(path)
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        self.inner.open_write(path)
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        self.inner.atomic_read(path)
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        self.inner.atomic_write(path, data)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.inner.sync_directory()
    }

    fn acquire_lock(&self, lock: &Lock) -> Result<DirectoryLock, LockError> {
        self.inner.acquire_lock(lock)
    }

    fn watch(&self, callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        self.inner.watch(callback)
    }
}

impl fmt::Debug for Keeping {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.inner.fmt(formatter)
    }
}

struct Store {
    file: FileSlice,
    _segment: Arc<OpenSegment>,
}

impl FileHandle for Store {
    fn read_bytes(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        self.file.read_bytes_slice(range)
    }
}

impl HasLen for Store {
    fn len(&self) -> usize {
        self.file.len()
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.file.fmt(formatter)
    }
}
