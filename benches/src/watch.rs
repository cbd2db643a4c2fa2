//! Polls what a writer takes of the disk and of memory. Linux only.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

const INTERVAL: Duration = Duration::from_millis(25);

#[derive(Serialize)]
pub struct Usage {
    disk_bytes: u64,
    heap_bytes: u64,
    segments: usize,
}

impl Usage {
    fn now(folder: &Path) -> Result<Self> {
        Ok(Self { disk_bytes: disk_bytes(folder)?, heap_bytes: heap_bytes()?, segments: segments(folder)? })
    }

    fn max(self, other: Self) -> Self {
        Self {
            disk_bytes: self.disk_bytes.max(other.disk_bytes),
            heap_bytes: self.heap_bytes.max(other.heap_bytes),
            segments: self.segments.max(other.segments),
        }
    }
}

pub struct Watch {
    folder: PathBuf,
    polls: Receiver<Result<Usage>>,
}

impl Watch {
    pub fn start(folder: &Path) -> Result<Self> {
        // As /proc spells it.
        let folder = folder.canonicalize()?;
        let ((sender, polls), watched) = (channel(), folder.clone());
        thread::spawn(move || {
            while sender.send(Usage::now(&watched)).is_ok() {
                thread::sleep(INTERVAL);
            }
        });
        Ok(Self { folder, polls })
    }

    /// The most of each since this was last asked.
    pub fn take_peaks(&self) -> Result<Usage> {
        self.polls.try_iter().try_fold(Usage::now(&self.folder)?, |peaks, poll| Ok(peaks.max(poll?)))
    }
}

/// The folder's files, with those that have no name there but which this process holds open or mapped.
fn disk_bytes(folder: &Path) -> Result<u64> {
    let maps = fs::read_to_string("/proc/self/maps")?;
    let named = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    let descriptors = fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.path());
    let open = descriptors.filter(|link| link.read_link().is_ok_and(|target| target.starts_with(folder)));
    // A file may go between the listing and the question.
    let files = named.chain(open).flat_map(fs::metadata).filter(fs::Metadata::is_file);
    let mapped = maps.lines().filter_map(|line| mapped_file(line, folder));
    let mut sizes = HashMap::new();
    for (inode, size) in files.map(|file| (file.ino(), file.len())).chain(mapped) {
        let known = sizes.entry(inode).or_default();
        *known = size.max(*known);
    }
    Ok(sizes.values().sum())
}

/// The inode and the end of the mapped part, if this line of /proc/self/maps is for a file of the folder.
fn mapped_file(line: &str, folder: &Path) -> Option<(u64, u64)> {
    let [addresses, _, offset, _, inode, path] = line.splitn(6, ' ').collect::<Vec<_>>().try_into().ok()?;
    let (start, end) = addresses.split_once('-').filter(|_| Path::new(path.trim_start()).starts_with(folder))?;
    let [start, end, offset] = [start, end, offset].map(|digits| u64::from_str_radix(digits, 16).ok());
    Some((inode.parse().ok()?, offset? + end? - start?))
}

/// Resident memory that no file backs. Unlike a counting allocator it sees C libraries and fragmentation, and slows nothing.
fn heap_bytes() -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let kib = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.strip_suffix("kB"));
    Ok(1024 * kib.context("/proc/self/status has no RssAnon")?.trim().parse::<u64>()?)
}

/// Read from the commit's own list, since a searcher would take a lock and open every segment.
fn segments(folder: &Path) -> Result<usize> {
    #[derive(Deserialize)]
    struct Meta {
        segments: Vec<IgnoredAny>,
    }
    Ok(serde_json::from_slice::<Meta>(&fs::read(folder.join("meta.json"))?)?.segments.len())
}
