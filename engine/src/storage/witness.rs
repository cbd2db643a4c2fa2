//! Tells that a file still has its name, in one call of the system.

use std::fs::File;
use std::time::{Duration, Instant};

/// It misses a folder that is moved, and a network's file system may answer from its cache.
const TRUSTED_FOR: Duration = Duration::from_millis(10);

pub(crate) struct Witness {
    file: File,
    changed_at: (i64, i64),
    since: Instant,
}

impl Witness {
    pub(super) fn of(file: File) -> Option<Self> {
        Some(Self { changed_at: if_it_has_one_name(&file)?, file, since: Instant::now() })
    }

    /// A file that another replaces has no name left.
    pub fn vouches(&self) -> bool {
        self.since.elapsed() < TRUSTED_FOR && if_it_has_one_name(&self.file) == Some(self.changed_at)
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
