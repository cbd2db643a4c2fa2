use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    DirectoryLock, FileHandle, INDEX_WRITER_LOCK, Lock, META_LOCK, MmapDirectory, OwnedBytes, WatchCallback,
    WatchHandle, WritePtr,
};
use tantivy::{Directory, TantivyError};

use super::checked_file::CheckedFile;
use super::{EXTENSION, FileLock, meta};
use crate::error::at_path;
use crate::{Error, Result};

/// Huge pages speed up searches by a tenth, but each miss reads 2 MiB or more, so the file had better stay in memory.
const LARGEST_IN_HUGE_PAGES: u64 = 1 << 30;

/// Becomes `meta.json` once it is whole.
const NEXT_META: &str = ".meta.json.next";

/// Where tantivy would keep its list of the files that it may remove.
const MANAGED_LIST: &str = ".managed.json";

/// An index's folder as tantivy sees it. Beyond tantivy's own directory:
///
/// - `meta.json` has a checksum, and is durable by the time its write returns;
/// - every file is verified before it is parsed;
/// - after a failed sync or commit, nothing more is published or removed;
/// - the removable files are found by listing the folder, so no list can go stale or miss what a crash left.
#[derive(Clone, Debug)]
pub(crate) struct Folder {
    path: PathBuf,
    files: MmapDirectory,
    /// The same files, mapped in huge pages where the system has them.
    huge_files: MmapDirectory,
    stopped: Arc<AtomicBool>,
}

impl Folder {
    pub fn holds_index(path: &Path) -> io::Result<bool> {
        match path.join(meta::FILE).try_exists() {
            Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(false),
            exists => exists.map_err(at_path(path)),
        }
    }

    pub fn open(path: &Path) -> Result<Self> {
        let path = path.canonicalize().map_err(at_path(path))?;
        let files = MmapDirectory::open(&path).map_err(TantivyError::from)?;
        #[cfg(target_os = "linux")]
        let huge_files =
            MmapDirectory::open_with_madvice(&path, memmap2::Advice::HugePage).map_err(TantivyError::from)?;
        #[cfg(not(target_os = "linux"))]
        let huge_files = files.clone();
        Ok(Self { path, files, huge_files, stopped: Arc::default() })
    }

    /// Makes an absent or empty folder into an index, durably and in one step.
    pub fn create(path: &Path, first_meta: &[u8]) -> Result<()> {
        Self::create_with(path, &[], &meta::seal(first_meta))
    }

    /// The same with some files. `meta.json` comes last, so that an interrupted copy never opens.
    pub(super) fn create_with(path: &Path, files: &[(&str, OwnedBytes)], sealed_meta: &[u8]) -> Result<()> {
        let new_levels = path.ancestors().take_while(|level| !level.as_os_str().is_empty() && !level.exists()).count();
        if path.is_file() {
            return Err(at_path(path)(io::Error::new(
                ErrorKind::NotADirectory,
                "it is a file, and an index is a folder",
            ))
            .into());
        }
        fs::create_dir_all(path).map_err(at_path(path))?;
        let folder = Self::open(path)?;
        // First so that a refused folder gets no lock file, and again because another process may have won the lock.
        folder.check_empty()?;
        let _lock = FileLock::for_writing(path)?;
        folder.check_empty()?;
        folder.files.acquire_lock(&META_LOCK).map_err(TantivyError::from)?;
        for parent in folder.path.ancestors().skip(1).take(new_levels) {
            Self::open(parent)?.sync_directory()?;
        }
        for (name, bytes) in files {
            write_synced(&folder.path.join(name), bytes)?;
        }
        folder.sync_directory()?;
        Ok(folder.write_meta(sealed_meta)?)
    }

    /// A whole file, with its footer, unverified.
    pub(super) fn map(&self, file: &Path) -> Result<OwnedBytes> {
        Ok(self.files.open_read(file).map_err(TantivyError::from)?.read_bytes()?)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The verified bytes of `meta.json`.
    pub fn read_meta(&self) -> Result<Vec<u8>> {
        Ok(self.atomic_read(Path::new(meta::FILE)).map_err(TantivyError::from)?)
    }

    /// The size of `meta.json` and of those of `files` that exist.
    pub fn bytes(&self, files: impl IntoIterator<Item = PathBuf>) -> u64 {
        files.into_iter().chain([meta::FILE.into()]).map(|file| self.file_bytes(&file)).sum()
    }

    /// The size of a file, or 0 if it is not there.
    pub fn file_bytes(&self, file: &Path) -> u64 {
        fs::metadata(self.path.join(file)).map_or(0, |metadata| metadata.len())
    }

    /// Passes on the outcome of a write. A failure stops this handle and its clones: what reached the disk is unknown,
    /// and tantivy's segment list may be ahead of it, so that a merge would publish half a commit.
    pub fn stop_on_error<T, E>(&self, outcome: Result<T, E>) -> Result<T, E> {
        outcome.inspect_err(|_| self.stopped.store(true, SeqCst))
    }

    pub fn check_running(&self) -> io::Result<()> {
        if self.stopped.load(SeqCst) { Err(io::Error::other(Error::WriterStopped)) } else { Ok(()) }
    }

    fn check_empty(&self) -> Result<()> {
        let left_by_a_crash = [&INDEX_WRITER_LOCK.filepath, &META_LOCK.filepath, Path::new(NEXT_META)];
        let empty = self.names()?.iter().all(|name| left_by_a_crash.contains(&Path::new(name)));
        if empty { Ok(()) } else { Err(Error::NotEmpty(self.path.clone())) }
    }

    fn names(&self) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(&self.path).map_err(at_path(&self.path))?;
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn managed_list(&self) -> io::Result<Vec<u8>> {
        let mut names = self.names()?;
        names.retain(|name| name == NEXT_META || is_segment_file(name));
        Ok(serde_json::to_vec(&names)?)
    }

    /// tantivy's own write leaves the file readable by its owner alone, and the rename not yet durable.
    fn write_meta(&self, sealed: &[u8]) -> io::Result<()> {
        let next = self.path.join(NEXT_META);
        write_synced(&next, sealed)?;
        fs::rename(next, self.path.join(meta::FILE))?;
        self.files.sync_directory()
    }
}

fn write_synced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    File::create(path).and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_data())).map_err(at_path(path))
}

/// Whether only an index would give a file this name. A user's own files are never removed.
fn is_segment_file(name: &str) -> bool {
    let Some((id, extension)) = name.split_once('.') else { return false };
    let is_deletes = extension.strip_suffix(".del").is_some_and(|opstamp| opstamp.parse::<u64>().is_ok());
    id.len() == 32
        && id.bytes().all(|digit| digit.is_ascii_hexdigit())
        && (is_deletes || [EXTENSION, "store", "idx", "pos", "term", "fast", "fieldnorm"].contains(&extension))
}

impl Directory for Folder {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        let failed = |error| OpenReadError::wrap_io_error(error, path.to_owned());
        let ours = path.extension() == Some(EXTENSION.as_ref());
        let huge = ours && fs::metadata(self.path.join(path)).is_ok_and(|file| file.len() <= LARGEST_IN_HUGE_PAGES);
        let files = if huge { &self.huge_files } else { &self.files };
        let file = files.open_read(path).map_err(|error| match error {
            // As a plain error, or tantivy would take missing positions for empty ones.
            OpenReadError::FileDoesNotExist(_) => failed(io::Error::other(Error::from(TantivyError::from(error)))),
            other => other,
        })?;
        let checked = CheckedFile::open(&path.to_string_lossy(), file.read_bytes().map_err(failed)?)
            .map_err(|damage| failed(io::Error::other(damage)))?;
        // Our own files have a checksum for each block, so that opening them reads next to nothing.
        Ok(if ours { Arc::new(file) } else { Arc::new(checked) })
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        let failed = |error| OpenReadError::wrap_io_error(error, path.to_owned());
        if path == Path::new(MANAGED_LIST) {
            return self.managed_list().map_err(failed);
        }
        let sealed = self.files.atomic_read(path)?;
        meta::verify(&sealed).map_err(|damage| failed(io::Error::other(damage)))?;
        Ok(sealed)
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        // tantivy writes just two files in this way.
        if path == Path::new(MANAGED_LIST) {
            return Ok(());
        }
        self.check_running()?;
        self.stop_on_error(self.write_meta(&meta::seal(data)))
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.check_running()?;
        self.stop_on_error(self.files.sync_directory())
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        let stopped = |error| DeleteError::IoError { io_error: Arc::new(error), filepath: path.to_owned() };
        self.check_running().map_err(stopped)?;
        self.files.delete(path)
    }

    fn acquire_lock(&self, lock: &Lock) -> Result<DirectoryLock, LockError> {
        // Our writer holds this one already: it must have it before the folder is listed.
        if lock.filepath == INDEX_WRITER_LOCK.filepath {
            return Ok(Box::new(()).into());
        }
        self.files.acquire_lock(lock)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.files.exists(path)
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        self.files.open_write(path)
    }

    fn watch(&self, callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        self.files.watch(callback)
    }
}
