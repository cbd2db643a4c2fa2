//! The files of one commit as plain bytes, for checking and copying. Nothing here needs a field's distance.

use std::path::Path;

use tantivy::directory::OwnedBytes;

use super::checked_file::CheckedFile;
use super::{Commit, FileLock, Folder};
use crate::{Damage, Error, Result};

/// All are mapped, so a writer may remove them meanwhile.
pub(crate) struct CommitFiles {
    commit: Commit,
    files: Vec<(String, Result<OwnedBytes>)>,
}

impl CommitFiles {
    /// Opens the latest commit.
    pub fn open(folder: &Folder) -> Result<Self> {
        let _lock = FileLock::for_opening(folder.path())?;
        let commit = Commit::parse(folder, folder.read_meta()?, None)?;
        let files = commit.files().map(|name| (name.clone(), folder.map(&name))).collect();
        Ok(Self { commit, files })
    }

    /// The files that are missing or fail their checksums.
    pub fn damage(&self) -> Result<Vec<Damage>> {
        let faults = self.verified().filter_map(Result::err);
        faults.map(|fault| if let Error::Damaged(damage) = fault { Ok(damage) } else { Err(fault) }).collect()
    }

    /// Makes an absent or empty folder into a copy, unless a file is damaged.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        Folder::create(path, &self.verified().collect::<Result<Vec<_>>>()?, |_| Ok(self.commit.sealed.clone()))
    }

    fn verified(&self) -> impl Iterator<Item = Result<(&str, OwnedBytes)>> {
        self.files.iter().map(|(name, bytes)| {
            let bytes = bytes.clone()?;
            CheckedFile::open(name, bytes.clone())?.verify()?;
            Ok((name.as_str(), bytes))
        })
    }
}
