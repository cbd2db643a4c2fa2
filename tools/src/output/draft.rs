//! Files that take their names only once they are whole.

use std::fs::File;
use std::io::{self, BufWriter};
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
    /// Without a name, it goes however the process ends.
    temporary: Option<(TempPath, Leftover)>,
}

impl Draft {
    /// The draft, and a writer to it that must be flushed before it is published.
    pub fn create(name: &Path) -> Result<(Self, BufWriter<File>)> {
        let create = || -> Result<_> {
            let target = safe_target(name)?;
            let (file, temporary) = match nameless::create(folder_of(&target)) {
                Some(file) => (file, None),
                // tempfile's own way of creating a file would hide it from other users.
                None => beside(&target, |path| File::create_new(path)).map(|(file, path)| (file, Some(path)))?,
            };
            if let Ok(replaced) = target.metadata() {
                file.set_permissions(replaced.permissions())?;
            }
            let writer = BufWriter::with_capacity(1 << 18, file.try_clone()?);
            Ok((Self { name: name.to_owned(), target, file, temporary }, writer))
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
        let Self { name, target, file, temporary } = self;
        // A link cannot replace a file.
        let linked = || beside(&target, |path| nameless::link(&file, path)).map(|((), path)| path);
        let (path, _leftover) = temporary.map_or_else(linked, Ok).with_context(|| cannot_write(&name))?;
        path.persist(target).map_err(|failed| failed.error).with_context(|| cannot_write(&name))
    }
}

fn folder_of(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

/// Has `make` make a file under a temporary name.
fn beside<T>(target: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, (TempPath, Leftover))> {
    let (made, leftover) = Leftover::of(|| tempfile::Builder::new().make_in(folder_of(target), make))?;
    let (file, path) = made.into_parts();
    Ok((file, (path, leftover)))
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    use super::{File, Path, PathBuf, io};

    /// `None` unless the file system has such files.
    pub fn create(folder: &Path) -> Option<File> {
        let file = open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from(0o666)).ok()?;
        Some(file.into()).filter(|file| way_to(file).exists())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(linkat(CWD, way_to(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn way_to(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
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
