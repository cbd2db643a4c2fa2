//! The files in a folder.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pivotry::Index;
use walkdir::{DirEntry, WalkDir};

/// The files at any depth for which `counts` holds, by name. It is not asked about what is hidden or in an index.
///
/// Links to files are taken. Links to folders are not, since they could lead to a file twice.
pub fn files_in(folder: &Path, mut counts: impl FnMut(&Path) -> bool) -> Result<Vec<PathBuf>> {
    ensure!(!Index::exists(folder), "{}: this is an index's folder; export its documents first", folder.display());
    let is_open = |entry: &DirEntry| {
        entry.depth() == 0 || !(entry.is_hidden() || entry.file_type().is_dir() && Index::exists(entry.path()))
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_open) {
        let entry = entry?;
        let is_file = entry.file_type().is_file() || entry.path_is_symlink() && !entry.path().is_dir();
        if is_file && counts(entry.path()) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}
