//! A disk that numbers its operations and fails the one that it is told to.

use std::hint::black_box;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, fs};

use pivotry::disk::{Disk, DiskFile, Mount, OwnedBytes};
use tempfile::TempDir;

use crate::contents::Contents;

/// The text of every error that the rig makes.
pub const INJECTED: &str = "an injected fault";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Look,
    Create,
    Write,
    Sync,
    Rename,
    Remove,
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub kind: Kind,
    pub path: PathBuf,
    pub failed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The operation fails and does nothing.
    Once,
    /// So do all the later ones.
    ForGood,
    /// It takes effect, and still reports a failure.
    Late,
    /// A write takes half of its bytes. Then nothing more can be created or written, but all else works.
    Full,
    /// From then on a write takes only half of its bytes, which is no failure.
    Short,
    /// A sync reports success and does nothing. No index can survive this, so it tests the tests.
    Ignored,
}

impl Fault {
    pub const FAILURES: [Self; 4] = [Self::Once, Self::ForGood, Self::Late, Self::Full];

    pub fn suits(self, kind: Kind) -> bool {
        match self {
            Self::Once | Self::ForGood => true,
            Self::Late => matches!(kind, Kind::Create | Kind::Write | Kind::Rename | Kind::Remove),
            Self::Full => matches!(kind, Kind::Create | Kind::Write),
            Self::Short => kind == Kind::Write,
            Self::Ignored => kind == Kind::Sync,
        }
    }
}

#[derive(Default)]
pub struct Drive {
    pub contents: Contents,
    /// An operation's number is its place here.
    pub log: Vec<Operation>,
    /// It starts at the first operation from this number on that it suits.
    pub fault: Option<(Fault, usize)>,
    /// If given, it takes the contents after each operation that may change them, with that operation's number.
    pub moments: Option<Vec<(usize, Contents)>>,
}

/// A disk under a folder of its own. Only locks and scratch files are real, and nothing real is synced.
pub struct Rig {
    disk: MemoryDisk,
    _mount: Mount,
    _folder: TempDir,
}

impl Rig {
    pub fn new(contents: Contents) -> Self {
        // Once it has freed this much, glibc stops returning each segment's tables to the system. That halves the time.
        drop(black_box(Vec::<u8>::with_capacity(24 << 20)));
        let _folder = TempDir::new().unwrap();
        let root: Arc<Path> = _folder.path().canonicalize().unwrap().into();
        contents.folders().for_each(|folder| fs::create_dir(root.join(folder)).unwrap());
        let disk = MemoryDisk { root, drive: Arc::new(Mutex::new(Drive { contents, ..Drive::default() })) };
        Self { _mount: Mount::new(&disk.root, Arc::new(disk.clone())), disk, _folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.disk.root.join(name)
    }

    pub fn drive(&self) -> MutexGuard<'_, Drive> {
        self.disk.drive()
    }

    pub fn contents(&self) -> Contents {
        self.drive().contents.clone()
    }

    /// The operations that have failed.
    pub fn failures(&self) -> Vec<Operation> {
        self.drive().log.iter().filter(|operation| operation.failed).cloned().collect()
    }
}

#[derive(Clone)]
struct MemoryDisk {
    root: Arc<Path>,
    drive: Arc<Mutex<Drive>>,
}

impl MemoryDisk {
    fn drive(&self) -> MutexGuard<'_, Drive> {
        self.drive.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The folders above the root are taken for the root.
    fn within<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(Path::new(""))
    }

    /// Numbers an operation, and has `act` carry it out under the fault that strikes it, if any does.
    fn operate<T>(
        &self,
        kind: Kind,
        path: &Path,
        act: impl FnOnce(&mut Contents, &Path, Option<Fault>) -> io::Result<T>,
    ) -> io::Result<T> {
        let (Drive { contents, log, fault, moments }, path) = (&mut *self.drive(), self.within(path));
        let strikes = fault.filter(|&(fault, from)| log.len() >= from && fault.suits(kind)).map(|(fault, _)| fault);
        fault.take_if(|_| matches!(strikes, Some(Fault::Once | Fault::Late | Fault::Ignored)));
        let outcome = act(contents, path, strikes);
        let outcome = if strikes == Some(Fault::Late) { Err(io::Error::other(INJECTED)) } else { outcome };
        if let Some(moments) = moments.as_mut().filter(|_| kind != Kind::Look) {
            moments.push((log.len(), contents.clone()));
        }
        let failed = outcome.as_ref().is_err_and(|error| error.to_string() == INJECTED);
        log.push(Operation { kind, path: path.to_owned(), failed });
        outcome
    }

    /// An operation that does nothing if it fails.
    fn plain<T>(
        &self,
        kind: Kind,
        path: &Path,
        act: impl FnOnce(&mut Contents, &Path) -> io::Result<T>,
    ) -> io::Result<T> {
        self.operate(kind, path, |contents, path, fault| refusal(fault).and_then(|()| act(contents, path)))
    }
}

fn refusal(fault: Option<Fault>) -> io::Result<()> {
    match fault {
        Some(Fault::Once | Fault::ForGood) => Err(io::Error::other(INJECTED)),
        Some(Fault::Full) => Err(io::Error::new(ErrorKind::StorageFull, INJECTED)),
        _ => Ok(()),
    }
}

impl Disk for MemoryDisk {
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let number = self.plain(Kind::Create, path, Contents::create)?;
        Ok(Box::new(OpenFile { disk: self.clone(), path: path.to_owned(), number, is_full: false }))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.plain(Kind::Look, path, |contents, path| Ok(contents.bytes(path)?.to_vec()))
    }

    fn map(&self, path: &Path) -> io::Result<OwnedBytes> {
        const ALIGNMENT: usize = 64;
        let bytes = self.read(path)?;
        let mut copy = vec![0u8; bytes.len() + ALIGNMENT];
        let start = copy.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        copy[start..][..bytes.len()].copy_from_slice(&bytes);
        Ok(OwnedBytes::new(copy).slice(start..start + bytes.len()))
    }

    fn size(&self, path: &Path) -> io::Result<u64> {
        self.plain(Kind::Look, path, |contents, path| Ok(contents.bytes(path)?.len() as u64))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.plain(Kind::Rename, from, |contents, from| contents.rename(from, self.within(to)))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.plain(Kind::Remove, path, Contents::remove)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.plain(Kind::Look, folder, |contents, folder| contents.list(folder))
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        self.plain(Kind::Create, folder, |contents, path| {
            contents.create_folder(path).and_then(|()| fs::create_dir(folder))
        })
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.operate(
            Kind::Sync,
            folder,
            |contents, folder, fault| {
                if fault.is_none() { contents.sync_folder(folder) } else { refusal(fault) }
            },
        )
    }
}

impl fmt::Debug for MemoryDisk {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("MemoryDisk").field(&self.root).finish()
    }
}

struct OpenFile {
    disk: MemoryDisk,
    path: PathBuf,
    number: usize,
    is_full: bool,
}

impl Write for OpenFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.disk.operate(Kind::Write, &self.path, |contents, _, fault| {
            let fills = fault == Some(Fault::Full) && !self.is_full && bytes.len() > 1;
            self.is_full |= fills;
            let taken = match fault {
                _ if fills || fault == Some(Fault::Short) => bytes.len().div_ceil(2),
                _ => refusal(fault).map(|()| bytes.len())?,
            };
            contents.file(self.number).append(&bytes[..taken]);
            Ok(taken)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl DiskFile for OpenFile {
    fn sync(&mut self) -> io::Result<()> {
        self.disk.operate(Kind::Sync, &self.path, |contents, _, fault| {
            contents.file(self.number).sync(fault.is_some());
            refusal(fault)
        })
    }
}
