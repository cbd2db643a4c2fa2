use std::io::{self, Write};
use std::sync::{Arc, Mutex, OnceLock};
use std::{fmt, mem};

use tantivy::directory::{AntiCallToken, TerminatingWrite};

use super::{DiskFile, Folder, Hold, WritableFolder, lock};
use crate::error::at_path;
use crate::{Error, Result};

/// The files that one job writes. They are synced together, and kept for as long as this or a commit needs them.
pub(crate) struct NewFiles {
    folder: Arc<WritableFolder>,
    holds: Mutex<Vec<Hold>>,
    unsynced: Mutex<Vec<(String, Box<dyn DiskFile>)>>,
    first_failure: OnceLock<Error>,
}

impl NewFiles {
    pub fn new(folder: &Arc<WritableFolder>) -> Arc<Self> {
        let (holds, unsynced, first_failure) = Default::default();
        Arc::new(Self { folder: folder.clone(), holds, unsynced, first_failure })
    }

    /// Keeps others' files too, which a commit must be keeping still.
    pub fn hold(&self, names: impl IntoIterator<Item = String>) {
        lock(&self.holds).push(self.folder.hold(names));
    }

    /// Puts a failure to write before an outcome, since tantivy makes text of some and panics at others.
    pub fn explain<T>(&self, outcome: Result<T>) -> Result<T> {
        self.first_failure.get().cloned().map_or(outcome, Err)
    }

    /// Makes the bytes of the finished files durable. A failure stops the writer.
    pub fn sync(&self) -> io::Result<()> {
        let mut files = mem::take(&mut *lock(&self.unsynced)).into_iter();
        self.folder.stop_on_error(files.try_for_each(|(name, mut file)| self.folder().at(&name, |_, _| file.sync())))
    }

    pub(super) fn folder(&self) -> &Folder {
        self.folder.readable()
    }

    pub(super) fn create(self: &Arc<Self>, name: &str) -> io::Result<NewFile> {
        self.folder.check_running()?;
        self.hold([name.to_owned()]);
        let file = self.folder().at(name, |disk, path| disk.create(path))?;
        Ok(NewFile { name: name.to_owned(), file: Some(file), files: self.clone() })
    }
}

impl fmt::Debug for NewFiles {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("NewFiles").finish_non_exhaustive()
    }
}

pub(super) struct NewFile {
    name: String,
    /// Until it is finished.
    file: Option<Box<dyn DiskFile>>,
    files: Arc<NewFiles>,
}

impl NewFile {
    /// Leaves the sync to [`NewFiles::sync`].
    pub fn finish(&mut self) {
        if let Some(mut file) = self.file.take() {
            file.start_write_back();
            lock(&self.files.unsynced).push((self.name.clone(), file));
        }
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let file = self.file.as_mut().ok_or_else(|| io::Error::other("a finished file was written to"))?;
        file.write_all(bytes).map(|()| bytes.len()).map_err(|error| {
            let error = at_path(&self.files.folder().path().join(&self.name))(error);
            io::Error::other(self.files.first_failure.get_or_init(|| error.into()).clone())
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl TerminatingWrite for NewFile {
    fn terminate_ref(&mut self, _: AntiCallToken) -> io::Result<()> {
        self.finish();
        Ok(())
    }
}
