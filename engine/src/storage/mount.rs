//! Lets a test put its own disk under an index.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::{Disk, lock};

static MOUNTS: Mutex<Vec<(PathBuf, Arc<dyn Disk>)>> = Mutex::new(Vec::new());

/// While it lives, indexes that are created, opened or backed up under its folder get its disk, and keep it.
#[derive(Debug)]
#[must_use]
pub struct Mount(PathBuf);

impl Mount {
    /// The folder's path must be canonical. Locks and scratch files still need an index's folder to be a real one.
    pub fn new(folder: &Path, disk: Arc<dyn Disk>) -> Self {
        lock(&MOUNTS).push((folder.to_owned(), disk));
        Self(folder.to_owned())
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        lock(&MOUNTS).retain(|(folder, _)| *folder != self.0);
    }
}

pub(super) fn mounted_at(path: &Path) -> Option<Arc<dyn Disk>> {
    lock(&MOUNTS).iter().rfind(|(folder, _)| path.starts_with(folder)).map(|(_, disk)| disk.clone())
}
