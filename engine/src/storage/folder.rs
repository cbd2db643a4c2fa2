use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;
use std::{fmt, thread};

use pivotry_codecs::container::Container;
use rustc_hash::FxHashMap;
use tantivy::directory::{FileHandle, INDEX_WRITER_LOCK, META_LOCK, OwnedBytes};

use super::checked_file::CheckedFile;
use super::disk::disk_of;
use super::pack::{Packed, place_of};
use super::witness::LEASE;
use super::{Disk, FileLock, Witness, is_container, is_index_file, lock, meta};
use crate::error::at_path;
use crate::{Damage, Error, Interrupt, Result};

const BYTES_BETWEEN_INTERRUPTS: usize = 32 << 20;

/// An index's folder, for reading. Every file is verified before it is parsed.
#[derive(Clone)]
pub(crate) struct Folder(Arc<Shared>);

struct Shared {
    path: PathBuf,
    disk: Arc<dyn Disk>,
    /// tantivy's files that are open. Each delete opens a segment anew, and should not verify them all again.
    open_files: Opened<CheckedFile>,
    open_packs: Opened<Container>,
    /// Files that are read from here, whatever has become of them on the disk.
    kept: Mutex<FxHashMap<String, OwnedBytes>>,
}

/// Files by name, for as long as somebody uses them.
struct Opened<T>(Mutex<FxHashMap<String, Weak<T>>>);

impl<T> Opened<T> {
    fn get_or(&self, name: &str, open: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        if let Some(file) = lock(&self.0).get(name).and_then(Weak::upgrade) {
            return Ok(file);
        }
        let (file, mut files) = (Arc::new(open()?), lock(&self.0));
        if files.len() == files.capacity() {
            files.retain(|_, file| file.strong_count() > 0);
        }
        files.insert(name.to_owned(), Arc::downgrade(&file));
        Ok(file)
    }
}

impl fmt::Debug for Folder {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Folder").field(&self.0.path).finish()
    }
}

impl Folder {
    pub fn holds_index(path: &Path) -> io::Result<bool> {
        match disk_of(path).size(&path.join(meta::FILE)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(false),
            size => size.map(|_| true).map_err(at_path(path)),
        }
    }

    pub fn holds_segments(path: &Path) -> bool {
        disk_of(path).list(path).is_ok_and(|names| names.iter().any(|name| is_index_file(name)))
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        let path = path.canonicalize().map_err(at_path(path))?;
        let (open_files, open_packs) = (Opened(Mutex::default()), Opened(Mutex::default()));
        Ok(Self(Arc::new(Shared { disk: disk_of(&path), path, open_files, open_packs, kept: Mutex::default() })))
    }

    /// Makes an absent or empty folder into an index, durably and in one step.
    ///
    /// `meta.json` comes last, so that an interrupted copy of an `original` never opens.
    pub(super) fn create(
        path: &Path,
        files: &[(&str, OwnedBytes)],
        original: Option<&Self>,
        meta: impl FnOnce(&Self) -> Result<Vec<u8>>,
    ) -> Result<()> {
        create_folders(&*disk_of(path), &std::path::absolute(path)?)?;
        let folder = Self::open(path)?;
        // First so that a refused folder gets no lock file, and again because another process may have won the lock.
        folder.check_empty()?;
        let _lock = FileLock::for_writing(path, Default::default())?;
        folder.check_empty()?;
        original.map(|original| keep_private(original.path(), path).map_err(at_path(path))).transpose()?;
        let meta = meta(&folder)?;
        let contents = files.iter().map(|(name, bytes)| (*name, bytes.as_slice()));
        let write = |(name, bytes): (&str, &[u8])| {
            folder.at(name, |disk, path| {
                let mut file = disk.create(path)?;
                for piece in bytes.chunks(BYTES_BETWEEN_INTERRUPTS) {
                    Interrupt::check().map_err(io::Error::other).and_then(|()| file.write_all(piece))?;
                }
                file.sync()
            })
        };
        if let Err(error) = contents.chain([(meta::NEXT_FILE, &meta[..])]).try_for_each(write) {
            // Gives the room back, and lets the next attempt in.
            files.iter().for_each(|(name, _)| _ = folder.at(name, |disk, path| disk.remove(path)));
            return Interrupt::check().and(Err(error.into()));
        }
        Ok(folder.switch_meta()?)
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The verified bytes of `meta.json`.
    pub fn read_meta(&self) -> Result<Vec<u8>> {
        let sealed = self.read(meta::FILE, |disk, path| disk.read(path))?;
        meta::verify(&sealed)?;
        Ok(sealed)
    }

    /// Watches the `meta.json` that is there now.
    pub fn witness(&self) -> Option<Witness> {
        Witness::of(self.0.disk.watch(&self.0.path.join(meta::FILE))?)
    }

    pub fn size(&self, name: &str) -> Result<u64> {
        self.read(name, |disk, path| disk.size(path))
    }

    /// A whole file, with its footer, unverified.
    fn map(&self, name: &str) -> Result<OwnedBytes> {
        let kept = lock(&self.0.kept).get(name).cloned();
        kept.map_or_else(|| self.read(name, |disk, path| disk.map(path)), Ok)
    }

    /// The same, and this handle can then read the file for as long as it lives.
    pub(super) fn keep(&self, name: &str) -> Result<OwnedBytes> {
        self.map(name).inspect(|bytes| _ = lock(&self.0.kept).insert(name.to_owned(), bytes.clone()))
    }

    /// One of tantivy's files without its footer, for a caller that has checksums of its own.
    pub fn unverified(&self, name: &str) -> Result<OwnedBytes> {
        self.checked(name).map(|file| file.unverified_body())
    }

    /// A file as tantivy wrote it, with its footer. A container verifies its own blocks, and any other file is verified here.
    pub(super) fn open_file(&self, name: &str) -> Result<Arc<dyn FileHandle>> {
        if let Some((pack, part)) = place_of(name) {
            let pack = self.open_pack(&pack)?;
            return Ok(Arc::new(Packed { section: pack.section(part)?, _pack: Some(pack) }));
        }
        if !is_container(name.as_ref()) {
            return Ok(self.checked(name)?);
        }
        let bytes = self.map(name)?;
        CheckedFile::open(name, bytes.clone())?;
        Ok(Arc::new(bytes))
    }

    pub(super) fn open_pack(&self, name: &str) -> Result<Arc<Container>> {
        self.0.open_packs.get_or(name, || CheckedFile::open(name, self.map(name)?)?.container())
    }

    fn checked(&self, name: &str) -> Result<Arc<CheckedFile>> {
        self.0.open_files.get_or(name, || Ok(CheckedFile::open(name, self.map(name)?)?))
    }

    /// Commits the next `meta.json`, whose bytes are durable like those of all the files that it names.
    pub(super) fn switch_meta(&self) -> io::Result<()> {
        self.sync()?;
        self.at(meta::NEXT_FILE, |disk, next| disk.rename(next, &self.0.path.join(meta::FILE)))?;
        let (renamed, synced) = (Instant::now(), self.sync());
        thread::sleep(LEASE.saturating_sub(renamed.elapsed()));
        synced
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        self.0.disk.sync_folder(&self.0.path).map_err(at_path(&self.0.path))
    }

    pub(super) fn names(&self) -> io::Result<Vec<String>> {
        self.0.disk.list(&self.0.path).map_err(at_path(&self.0.path))
    }

    /// Does something to a file, and names it in any error.
    pub(super) fn at<T>(&self, name: &str, act: impl FnOnce(&dyn Disk, &Path) -> io::Result<T>) -> io::Result<T> {
        let path = self.0.path.join(name);
        act(&*self.0.disk, &path).map_err(at_path(&path))
    }

    fn read<T>(&self, name: &str, read: impl FnOnce(&dyn Disk, &Path) -> io::Result<T>) -> Result<T> {
        self.at(name, read).map_err(|error| match error.kind() {
            ErrorKind::NotFound => Damage::new(name, "it is missing").into(),
            _ => error.into(),
        })
    }

    fn check_empty(&self) -> Result<()> {
        let names = self.names().map_err(|error| match error.kind() {
            ErrorKind::NotADirectory => {
                at_path(self.path())(io::Error::new(error.kind(), "it is a file, and an index is a folder"))
            }
            _ => error,
        })?;
        let left_by_a_crash = [&INDEX_WRITER_LOCK.filepath, &META_LOCK.filepath, Path::new(meta::NEXT_FILE)];
        let empty = names.iter().all(|name| left_by_a_crash.contains(&Path::new(name)));
        if empty { Ok(()) } else { Err(Error::NotEmpty(self.path().to_owned())) }
    }
}

/// Closes a copy's folder to the group and to others, if they cannot read the original.
#[cfg(unix)]
fn keep_private(original: &Path, copy: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    // The files of a test's disk are not real.
    let mode = |path: &Path| path.metadata().map_or(0o777, |metadata| metadata.permissions().mode());
    let (folder, file) = (mode(original), mode(&original.join(meta::FILE)));
    let closed: u32 =
        [0o070, 0o007].into_iter().filter(|class| folder & class & 0o111 == 0 || file & class & 0o444 == 0).sum();
    match mode(copy) {
        mode if mode & closed == 0 => Ok(()),
        mode => std::fs::set_permissions(copy, PermissionsExt::from_mode(mode & !closed)),
    }
}

#[cfg(not(unix))]
fn keep_private(_: &Path, _: &Path) -> io::Result<()> {
    Ok(())
}

/// Makes a folder and those above it, durably.
fn create_folders(disk: &dyn Disk, folder: &Path) -> io::Result<()> {
    let Some(parent) = folder.parent() else { return Ok(()) };
    let is_new = disk.size(folder).is_err();
    if is_new {
        if disk.size(parent).is_err() {
            create_folders(disk, parent)?;
        }
        match disk.create_folder(folder) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(at_path(folder)(error)),
            _ => {}
        }
    }
    // Also if it was there: whoever made it may not have synced it. But then we may have no right to read its parent.
    match disk.sync_folder(parent) {
        Err(error) if is_new || error.kind() != ErrorKind::PermissionDenied => Err(at_path(parent)(error)),
        _ => Ok(()),
    }
}
