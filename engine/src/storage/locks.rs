use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use tantivy::directory::{INDEX_WRITER_LOCK, META_LOCK};

use crate::error::at_path;
use crate::{Error, Interrupt, Result};

/// The system's locks have no timeout, so a waiting writer asks this often.
const RETRY_AFTER: Duration = Duration::from_millis(5);

/// A lock of the operating system's, which also ends when its process dies.
pub(crate) struct FileLock(File);

impl FileLock {
    /// Keeps other writers out of the folder, after waiting up to `patience` for one that is there.
    pub fn for_writing(folder: &Path, patience: Duration) -> Result<Self> {
        let (path, start) = (folder.join(&INDEX_WRITER_LOCK.filepath), Instant::now());
        let file = open_or_create(&path)?;
        loop {
            match (file.try_lock(), patience.saturating_sub(start.elapsed())) {
                (Ok(()), _) => break,
                (Err(TryLockError::WouldBlock), Duration::ZERO) => return Err(Error::Locked(folder.to_owned())),
                (Err(TryLockError::WouldBlock), left) => {
                    Interrupt::check().map(|()| thread::sleep(left.min(RETRY_AFTER)))?
                }
                (Err(TryLockError::Error(error)), _) => return Err(at_path(&path)(error).into()),
            }
        }
        let lock = Self(file);
        open_or_create(&folder.join(&META_LOCK.filepath))?;
        Ok(lock)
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

    /// Succeeds once nobody is opening a snapshot. Later ones read a later `meta.json`, so the lock need not be kept.
    pub(super) fn outwait_openers(folder: &Path, may_wait: bool) -> io::Result<()> {
        let path = folder.join(&META_LOCK.filepath);
        let file = open_or_create(&path)?;
        let locked = if may_wait { file.lock() } else { file.try_lock().map_err(io::Error::from) };
        locked.map(|()| drop(Self(file))).map_err(at_path(&path))
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child that is being spawned shares the descriptor, and would prolong the lock.
        let _ = self.0.unlock();
    }
}

fn open_or_create(path: &Path) -> io::Result<File> {
    File::options().append(true).read(true).create(true).open(path).map_err(at_path(path))
}

/// Locks a mutex whose value no panic can leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
