//! Takes back an index whose first add failed.

use std::path::{Path, PathBuf};
use std::{fs, io};

use pivotry::{Index, Result, Schema};

use crate::output;

/// What creating an index changed on disk.
pub struct NewIndex {
    folder: PathBuf,
    /// How many of the folder and its parents did not exist.
    new_levels: usize,
}

impl NewIndex {
    pub fn create(folder: &Path, schema: Schema) -> Result<(Index, Self)> {
        let new_levels = folder.ancestors().take_while(|level| level.file_name().is_some() && !level.exists()).count();
        Ok((Index::create(folder, schema)?, Self { folder: folder.to_owned(), new_levels }))
    }

    /// Leaves the folder as it was: absent or empty, since an index is created in no other.
    pub fn remove(self, index: Index) {
        // Another process may have found the index in the meantime, and be adding to it.
        let writer = index.writer();
        let unused = match &writer {
            Ok(_) => index.searcher().is_ok_and(|searcher| searcher.is_empty()),
            Err(error) => !matches!(error, pivotry::Error::Locked(_)),
        };
        // The lock keeps out an add that waits, but only Unix removes open files.
        let _lock = writer.ok().filter(|_| cfg!(unix));
        drop(index);
        if unused && let Err(error) = self.remove_files() {
            output::report("warning", &format!("cannot remove the new index in {}: {error}", self.folder.display()));
        }
    }

    fn remove_files(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() { fs::remove_dir_all(entry.path()) } else { fs::remove_file(entry.path()) }?;
        }
        self.folder.ancestors().take(self.new_levels).try_for_each(fs::remove_dir)
    }
}
