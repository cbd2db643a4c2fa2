//! A disk that shows each operation to a test first, which can note it, delay it or fail it.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex};
use std::{fmt, thread};

use pivotry::disk::{Disk, DiskFile, Mount, OwnedBytes, RealDisk};
use pivotry::{Index, Schema};
use tempfile::TempDir;

type Hook = dyn Fn(&str, &str) -> io::Result<()> + Send + Sync;

#[derive(Clone)]
struct Spy(Arc<Hook>);

struct SpiedFile(Spy, Box<Path>, Box<dyn DiskFile>);

/// A new index whose `hook` gets the name of each operation and of its file.
pub fn spied_index(
    schema: Schema,
    hook: impl Fn(&str, &str) -> io::Result<()> + Send + Sync + 'static,
) -> (TempDir, Index) {
    let folder = TempDir::new().unwrap();
    Index::create(&folder, schema).unwrap();
    let _mount = Mount::new(&folder.path().canonicalize().unwrap(), Arc::new(Spy(Arc::new(hook))));
    let index = Index::open(&folder).unwrap();
    (folder, index)
}

pub fn is_in_merge() -> bool {
    thread::current().name() == Some("pivotry-merge")
}

/// Holds up the threads that come to it, until it is opened.
#[derive(Default)]
pub struct Gate {
    /// How many threads have come, and whether it is open.
    state: Mutex<(usize, bool)>,
    changed: Condvar,
}

impl Gate {
    pub fn pass(&self) {
        self.change(|(arrivals, _)| *arrivals += 1);
        drop(self.changed.wait_while(self.state.lock().unwrap(), |(_, is_open)| !*is_open));
    }

    pub fn await_arrivals(&self, count: usize) {
        drop(self.changed.wait_while(self.state.lock().unwrap(), |(arrivals, _)| *arrivals < count));
    }

    /// Opens it when the result is dropped, so that a failing test does not hang.
    pub fn opener(&self) -> impl Drop {
        struct Opener<'a>(&'a Gate);
        impl Drop for Opener<'_> {
            fn drop(&mut self) {
                self.0.change(|(_, is_open)| *is_open = true);
            }
        }
        Opener(self)
    }

    fn change(&self, change: impl FnOnce(&mut (usize, bool))) {
        change(&mut self.state.lock().unwrap());
        self.changed.notify_all();
    }
}

impl Spy {
    fn see(&self, operation: &str, path: &Path) -> io::Result<RealDisk> {
        self.0(operation, &path.file_name().unwrap().to_string_lossy()).map(|()| RealDisk)
    }
}

impl fmt::Debug for Spy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Spy")
    }
}

impl Disk for Spy {
    fn create(&self, file: &Path) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(SpiedFile(self.clone(), file.into(), self.see("create", file)?.create(file)?)))
    }

    fn read(&self, file: &Path) -> io::Result<Vec<u8>> {
        self.see("read", file)?.read(file)
    }

    fn map(&self, file: &Path) -> io::Result<OwnedBytes> {
        self.see("map", file)?.map(file)
    }

    fn size(&self, path: &Path) -> io::Result<u64> {
        self.see("size", path)?.size(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.see("rename", to)?.rename(from, to)
    }

    fn remove(&self, file: &Path) -> io::Result<()> {
        self.see("remove", file)?.remove(file)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.see("list", folder)?.list(folder)
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        self.see("create_folder", folder)?.create_folder(folder)
    }

    /// No test here outlives the power, so syncs are only seen.
    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.see("sync_folder", folder).map(drop)
    }
}

impl Write for SpiedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.see("write", &self.1).and_then(|_| self.2.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl DiskFile for SpiedFile {
    fn sync(&mut self) -> io::Result<()> {
        self.0.see("sync", &self.1).map(drop)
    }
}
