//! Tells that a file still has its name, in one call of the system.

use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// It misses a folder that is moved, and a network's file system may answer from its cache.
const TRUSTED_FOR: Duration = Duration::from_millis(10);

/// One look at the file serves for so long. No commit returns sooner than this after its rename, so none that has returned
/// is missed, and a loop of searches is spared most calls of the system.
pub(super) const LEASE: Duration = Duration::from_micros(200);

pub(crate) struct Witness {
    file: File,
    changed_at: (i64, i64),
    since: Instant,
    /// The age at which the last look began, in nanoseconds.
    looked_at: AtomicU64,
}

impl Witness {
    pub(super) fn of(file: File) -> Option<Self> {
        let (since, looked_at) = (Instant::now(), AtomicU64::new(0));
        Some(Self { changed_at: if_it_has_one_name(&file)?, file, since, looked_at })
    }

    /// A file that another replaces has no name left.
    pub fn vouches(&self) -> bool {
        let age = self.since.elapsed();
        if age < Duration::from_nanos(self.looked_at.load(Relaxed)) + LEASE {
            return true;
        }
        let holds = age < TRUSTED_FOR && if_it_has_one_name(&self.file) == Some(self.changed_at);
        if holds {
            self.looked_at.store(age.as_nanos() as u64, Relaxed);
        }
        holds
    }
}

/// When its bytes or its names last changed.
#[cfg(unix)]
fn if_it_has_one_name(file: &File) -> Option<(i64, i64)> {
    use std::os::unix::fs::MetadataExt;
    file.metadata()
        .ok()
        .filter(|metadata| metadata.nlink() == 1)
        .map(|metadata| (metadata.ctime(), metadata.ctime_nsec()))
}

#[cfg(not(unix))]
fn if_it_has_one_name(_: &File) -> Option<(i64, i64)> {
    None
}
