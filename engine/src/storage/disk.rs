//! All that an index asks of the file system, bar locks and unnamed scratch files, so that a test can fail any of it.

use std::fmt::Debug;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use tantivy::directory::OwnedBytes;

use super::is_container;

/// Reading a file up to this size is cheaper than mapping it.
const LARGEST_READ: u64 = 16 << 10;

/// Huge pages speed up searches by a tenth, but each miss reads 2 MiB or more, so the file must be sure to stay in memory.
#[cfg(target_os = "linux")]
fn suits_huge_pages(size: u64) -> bool {
    size <= (*super::memory::ALLOWED_BYTES / 4).min(4 << 30)
}

/// A file system. A change of names is durable once their folder has been synced.
pub trait Disk: Debug + Send + Sync {
    /// Starts an empty file, in place of any other of its name.
    fn create(&self, file: &Path) -> io::Result<Box<dyn DiskFile>>;
    /// A copy of a file's bytes.
    fn read(&self, file: &Path) -> io::Result<Vec<u8>>;
    /// The bytes of a file that will never change. They outlive its removal.
    fn map(&self, file: &Path) -> io::Result<OwnedBytes>;
    /// The size of a file or a folder.
    fn size(&self, path: &Path) -> io::Result<u64>;
    /// A real file, opened to learn cheaply when another takes its name. Without one, the file is read each time.
    fn watch(&self, _file: &Path) -> Option<File> {
        None
    }
    /// Gives a file another name in its folder, and replaces any other of that name in the same step.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Removes a file.
    fn remove(&self, file: &Path) -> io::Result<()>;
    /// The names in a folder.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;
    /// Makes a folder within one that exists.
    fn create_folder(&self, folder: &Path) -> io::Result<()>;
    /// Makes the names in a folder durable.
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
}

/// A file that is being written, without a buffer.
pub trait DiskFile: Write + Send + Sync {
    /// Hints that a sync will follow. It promises nothing.
    fn start_write_back(&mut self) {}
    /// Makes the bytes durable.
    fn sync(&mut self) -> io::Result<()>;
}

/// The operating system's files.
#[derive(Debug)]
pub struct RealDisk;

impl Disk for RealDisk {
    fn create(&self, file: &Path) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(File::create(file)?))
    }

    fn read(&self, file: &Path) -> io::Result<Vec<u8>> {
        fs::read(file)
    }

    fn map(&self, path: &Path) -> io::Result<OwnedBytes> {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        // A container's sections are aligned only in a map.
        if size == 0 || size <= LARGEST_READ && !is_container(path) {
            let mut bytes = vec![0; size as usize];
            return file.read_exact(&mut bytes).map(|()| OwnedBytes::new(bytes));
        }
        // SAFETY: an index never changes a finished file, and its manual forbids others to.
        let map = unsafe { memmap2::Mmap::map(&file) }?;
        #[cfg(target_os = "linux")]
        if is_container(path) && suits_huge_pages(size) {
            let _ = map.advise(memmap2::Advice::HugePage); // Not every kernel has them.
        }
        Ok(OwnedBytes::new(map))
    }

    fn size(&self, path: &Path) -> io::Result<u64> {
        Ok(fs::metadata(path)?.len())
    }

    /// Elsewhere an open file may keep its name from being taken.
    #[cfg(unix)]
    fn watch(&self, file: &Path) -> Option<File> {
        File::open(file).ok()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, file: &Path) -> io::Result<()> {
        fs::remove_file(file)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir(folder)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        // Windows cannot open a folder as a file.
        if cfg!(windows) { Ok(()) } else { File::open(folder)?.sync_data() }
    }
}

impl DiskFile for File {
    /// A commit's files then reach the disk together, and one entry in its journal serves all their syncs.
    #[cfg(target_os = "linux")]
    fn start_write_back(&mut self) {
        // SAFETY: the descriptor is open, and the call touches no memory. Any failure shows again in the sync.
        unsafe { libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(self), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
    }

    fn sync(&mut self) -> io::Result<()> {
        self.sync_data()
    }
}

#[cfg(not(feature = "fault-injection"))]
pub(super) fn disk_of(_: &Path) -> Arc<dyn Disk> {
    Arc::new(RealDisk)
}

#[cfg(feature = "fault-injection")]
pub(super) fn disk_of(path: &Path) -> Arc<dyn Disk> {
    super::mount::mounted_at(path).unwrap_or_else(|| Arc::new(RealDisk))
}
