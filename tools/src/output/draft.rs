//! Files that take their names only once they are whole.

use std::fs::File;
use std::io::BufWriter;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pivotry::Index;
use tempfile::TempPath;

use super::Leftover;

/// A new file beside the one that it is to become. It is removed unless it is published.
pub struct Draft {
    name: PathBuf,
    target: PathBuf,
    file: File,
    path: TempPath,
    _leftover: Leftover,
}

impl Draft {
    /// The draft, and a writer to it that must be flushed before it is published.
    pub fn create(name: &Path) -> Result<(Self, BufWriter<File>)> {
        let create = || -> Result<_> {
            let target = safe_target(name)?;
            let folder = target.parent().unwrap_or(&target);
            // tempfile's own way of creating a file would hide it from other users.
            let (made, _leftover) =
                Leftover::of(|| tempfile::Builder::new().make_in(folder, |path| File::create_new(path)))?;
            let (file, path) = made.into_parts();
            let writer = BufWriter::with_capacity(1 << 18, file.try_clone()?);
            Ok((Self { name: name.to_owned(), target, file, path, _leftover }, writer))
        };
        create().with_context(|| cannot_write(name))
    }

    /// The file that it will replace, by a path without links.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// The context of an error in writing it.
    pub fn failure(&self) -> String {
        cannot_write(&self.name)
    }

    /// Waits for the disk, so that a crash cannot leave a part of the file under its name.
    pub fn sync(&self) -> Result<()> {
        self.file.sync_all().with_context(|| self.failure())
    }

    pub fn publish(self) -> Result<()> {
        self.path.persist(self.target).map_err(|failed| failed.error).with_context(|| cannot_write(&self.name))
    }
}

/// The file that `name` leads to, unless replacing it could harm an index or a device.
fn safe_target(name: &Path) -> Result<PathBuf> {
    let path = name.canonicalize().or_else(|_| path::absolute(name))?;
    let parts = path.parent().zip(path.file_name()).filter(|_| path.is_file() || !path.exists());
    let (folder, file) = parts.context("it is a folder, pipe or device, not a file")?;
    ensure!(!Index::exists(folder), "it is in an index's folder");
    Ok(folder.canonicalize()?.join(file))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
