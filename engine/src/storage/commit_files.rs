//! The files of one commit as plain bytes, for checking and copying. Nothing here needs a field's distance.

use std::path::Path;

use tantivy::directory::OwnedBytes;
use tantivy::index::SegmentComponent::{Delete, FastFields, FieldNorms, Positions, Postings, Store, Terms};

use super::checked_file::CheckedFile;
use super::{FileLock, Folder, SegmentFile};
use crate::{Damage, Error, Result};

/// All are mapped, so a writer may remove them meanwhile.
pub(crate) struct CommitFiles {
    meta: Vec<u8>,
    files: Vec<(String, Result<OwnedBytes>)>,
}

impl CommitFiles {
    pub fn open(folder: &Folder, index: &tantivy::Index) -> Result<Self> {
        let _lock = FileLock::for_opening(folder.path())?;
        let (meta, segments) = loop {
            let (meta, segments) = (folder.read_meta()?, index.searchable_segment_metas()?);
            // The lock stops removals, and not commits.
            if folder.read_meta()? == meta {
                break (meta, segments);
            }
        };
        let paths = segments.iter().flat_map(|segment| {
            let always = [SegmentFile::component(), Store, Postings, Positions, Terms, FastFields, FieldNorms];
            always.into_iter().chain(segment.has_deletes().then_some(Delete)).map(|part| segment.relative_path(part))
        });
        Ok(Self { meta, files: paths.map(|path| (path.to_string_lossy().into_owned(), folder.map(&path))).collect() })
    }

    /// The files that are missing or fail their checksums.
    pub fn damage(&self) -> Result<Vec<Damage>> {
        let faults = self.verified().filter_map(Result::err);
        faults.map(|fault| if let Error::Damaged(damage) = fault { Ok(damage) } else { Err(fault) }).collect()
    }

    /// Makes an absent or empty folder into a copy, unless a file is damaged.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        Folder::create_with(path, &self.verified().collect::<Result<Vec<_>>>()?, &self.meta)
    }

    fn verified(&self) -> impl Iterator<Item = Result<(&str, OwnedBytes)>> {
        self.files.iter().map(|(name, bytes)| {
            let bytes = bytes.clone()?;
            CheckedFile::open(name, bytes.clone())?.verify()?;
            Ok((name.as_str(), bytes))
        })
    }
}
