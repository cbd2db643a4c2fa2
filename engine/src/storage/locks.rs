use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;

use tantivy::directory::{INDEX_WRITER_LOCK, META_LOCK};

use crate::error::at_path;
use crate::{Error, Result};

/// A lock of the operating system's, which also ends when its process dies.
pub(crate) struct FileLock(File);

impl FileLock {
    /// Keeps other writers out of the folder.
    pub fn for_writing(folder: &Path) -> Result<Self> {
        let path = folder.join(&INDEX_WRITER_LOCK.filepath);
        let file = File::options().append(true).read(true).create(true).open(&path).map_err(at_path(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(Self(file)),
            Err(TryLockError::WouldBlock) => Err(Error::Locked(folder.to_owned())),
            Err(TryLockError::Error(error)) => Err(at_path(&path)(error).into()),
        }
    }

    /// Keeps a writer from removing files while a snapshot opens them. It writes nothing.
    ///
    /// A folder without the lock's file is a copy that no writer has opened, and needs no lock.
    pub fn for_opening(folder: &Path) -> io::Result<Option<Self>> {
        let path = folder.join(&META_LOCK.filepath);
        match File::open(&path).and_then(|file| file.lock_shared().map(|()| Self(file))) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            locked => locked.map(Some).map_err(at_path(&path)),
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child that is being spawned shares the descriptor, and would prolong the lock.
        let _ = self.0.unlock();
    }
}
