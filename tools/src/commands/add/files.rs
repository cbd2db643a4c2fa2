//! The files that an add's arguments stand for.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::pictures::{PATH, Pictures, is_picture, is_readable};
use super::{Add, partitions};
use crate::arguments::WrongCall;
use crate::input::{Format, STANDARD_INPUT, files_in};
use crate::output::{self, counted};

const NO_PICTURE_FIELD: &str = "pictures need a field to search them by; add --similar picture=image";

impl Add {
    /// Puts the files of each folder in its place, and sets the pictures apart.
    pub(super) fn expand_folders(&mut self, takes_pictures: bool) -> Result<()> {
        let attached = self.attach.iter().map(|attachment| &attachment.value);
        if self.files.iter().chain(attached).filter(|&path| path == STANDARD_INPUT).count() > 1 {
            bail!(WrongCall("standard input can be read only once".to_owned()));
        }
        let mut files = Vec::new();
        for path in std::mem::take(&mut self.files) {
            let is_folder = path.as_os_str() != STANDARD_INPUT && path.is_dir();
            let pictures = match self.reading.format {
                None if is_folder && takes_pictures => self.pictures_in(&path)?,
                None if !is_folder && is_picture(&path) => Some(vec![path.clone()]),
                _ => None,
            };
            match pictures {
                Some(files) => self.pictures.push(Pictures { root: path, files }),
                None if is_folder => {
                    let found = self.data_files_in(&path)?;
                    let named = found.iter().map(|file| (file.clone(), partitions::fields(&path, file)));
                    self.partitions.extend(named.filter(|(_, fields)| !fields.is_empty()));
                    files.extend(found);
                }
                None => files.push(path),
            }
        }
        self.files = files;
        ensure!(takes_pictures || self.pictures.is_empty(), NO_PICTURE_FIELD);
        ensure!(!self.prune || self.pictures.iter().any(|one| one.root.is_dir()), "--prune needs a folder of pictures");
        Ok(())
    }

    /// `None` for a folder of other files.
    fn pictures_in(&self, folder: &Path) -> Result<Option<Vec<PathBuf>>> {
        let has_records = |path: &Path| Format::of(path).is_some_and(Format::has_fields);
        let found = files_in(folder, |path| is_picture(path) || has_records(path))?;
        let (pictures, records): (Vec<_>, Vec<_>) = found.into_iter().partition(|path| is_picture(path));
        let (files, others): (Vec<_>, Vec<_>) = pictures.into_iter().partition(|path| is_readable(path));
        let has_pictures = !files.is_empty();
        let why = "which may be a disk that is not mounted; `pivotry delete` removes documents in any case";
        ensure!(has_pictures || !self.prune, "{}: --prune refuses a folder with no pictures, {why}", folder.display());
        if let Some(first) = records.first() {
            // A key of another name is one that records have.
            if !has_pictures || self.key.as_ref().is_some_and(|key| key != PATH) {
                return Ok(None);
            }
            let (records, first) = (counted(records.len() as u64, "file"), first.display());
            output::report(
                "warning",
                &format!("passed over {records} of records, such as {first}; name them to add them"),
            );
        }
        ensure!(has_pictures || !others.is_empty(), "{}: the folder has no picture or record", folder.display());
        if let Some(first) = others.first() {
            let (others, first) = (counted(others.len() as u64, "file"), first.display());
            output::report(
                "warning",
                &format!("passed over {others} such as {first}; convert them to JPEG, PNG or TIFF"),
            );
        }
        Ok(Some(files))
    }

    /// Beside records, files of bare objects are left out: they are a README, or arrays to be attached.
    fn data_files_in(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let attached = Vec::from_iter(self.attach.iter().filter_map(|one| one.value.canonicalize().ok()));
        let is_attached = |path: &Path| path.canonicalize().is_ok_and(|path| attached.contains(&path));
        let all = files_in(folder, |path| !is_attached(path))?;
        let has_records = all.iter().filter_map(|path| Format::of(path)).any(Format::has_fields);
        let counts = |found: Format| match self.reading.format {
            Some(format) => found.is_like(format),
            None => found.has_fields() == has_records,
        };
        let (files, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|path| Format::of(path).is_some_and(counts));
        let kinds = if self.reading.format.is_some() { "that format".to_owned() } else { Format::listed() };
        ensure!(!files.is_empty() || !others.iter().any(|path| is_readable(path)), NO_PICTURE_FIELD);
        ensure!(!files.is_empty(), "{}: the folder has no file of {kinds}", folder.display());
        if let Some(first) = others.first().filter(|_| !self.json) {
            let others = counted(others.len() as u64, "file");
            output::report("note", &format!("passed over {others} of another kind, such as {}", first.display()));
        }
        Ok(files)
    }
}
