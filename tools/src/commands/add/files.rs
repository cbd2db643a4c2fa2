//! The files that an add's arguments stand for.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::Add;
use crate::arguments::WrongCall;
use crate::input::{Format, STANDARD_INPUT, files_in};
use crate::output::{self, counted};

impl Add {
    /// Puts the files of each folder in its place.
    pub(super) fn expand_folders(&mut self) -> Result<()> {
        let attached = self.attach.iter().map(|attachment| &attachment.value);
        if self.files.iter().chain(attached).filter(|&path| path == STANDARD_INPUT).count() > 1 {
            bail!(WrongCall("standard input can be read only once".to_owned()));
        }
        let mut files = Vec::new();
        for path in &self.files {
            if path != STANDARD_INPUT && path.is_dir() {
                files.extend(self.data_files_in(path)?);
            } else {
                files.push(path.clone());
            }
        }
        self.files = files;
        Ok(())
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
        ensure!(!files.is_empty(), "{}: the folder has no file of {kinds}", folder.display());
        if let Some(first) = others.first().filter(|_| !self.json) {
            let others = counted(others.len() as u64, "file");
            output::report("note", &format!("passed over {others} of another kind, such as {}", first.display()));
        }
        Ok(files)
    }
}
