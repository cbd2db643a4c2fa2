use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, OnceLock};
use std::{fmt, mem};

use pivotry_codecs::container::Section;
use tantivy::Segment;
use tantivy::directory::{AntiCallToken, TerminatingWrite};

use super::pack::{PARTS, Packed, place_of, terms_file};
use super::segment_file::write_container;
use super::{DiskFile, Folder, Hold, WritableFolder, lock};
use crate::error::at_path;
use crate::spool::Spool;
use crate::{Error, Result};

/// The files that one job writes. They are synced together, and kept for as long as this or a commit needs them.
pub(crate) struct NewFiles {
    folder: Arc<WritableFolder>,
    holds: Mutex<Vec<Hold>>,
    unsynced: Mutex<Vec<(String, Box<dyn DiskFile>)>>,
    /// The finished files of tantivy's, until they are packed.
    unpacked: Mutex<BTreeMap<String, Section>>,
    first_failure: OnceLock<Error>,
}

impl NewFiles {
    pub fn new(folder: &Arc<WritableFolder>) -> Arc<Self> {
        let (holds, unsynced, unpacked, first_failure) = Default::default();
        Arc::new(Self { folder: folder.clone(), holds, unsynced, unpacked, first_failure })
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

    /// Writes the file that holds tantivy's inverted index and columns for a segment of this job's.
    pub fn pack(&self, segment: &Segment) -> Result<()> {
        let (id, unpacked) = (segment.id().uuid_string(), mem::take(&mut *lock(&self.unpacked)));
        Ok(write_container(segment, &terms_file(&id), |out| {
            for part in PARTS {
                let file = unpacked.get(&format!("{id}.{part}"));
                let file = file.ok_or_else(|| io::Error::other(format!("tantivy wrote no .{part} file")))?;
                out.add(part, file.all().map_err(io::Error::from)?)?;
            }
            Ok(())
        })?)
    }

    /// tantivy reads some of its files back before the segment is finished.
    pub(super) fn unpacked(&self, name: &str) -> Option<Packed> {
        lock(&self.unpacked).get(name).map(|section| Packed { section: section.clone(), _pack: None })
    }

    pub(super) fn create(self: &Arc<Self>, name: &str) -> io::Result<NewFile> {
        self.folder.check_running()?;
        let target = if place_of(name).is_some() {
            Target::Spool(Spool::new(self.folder().path()))
        } else {
            self.hold([name.to_owned()]);
            Target::Disk(self.folder().at(name, |disk, path| disk.create(path))?)
        };
        Ok(NewFile { name: name.to_owned(), target: Some(target), files: self.clone() })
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
    target: Option<Target>,
    files: Arc<NewFiles>,
}

enum Target {
    Disk(Box<dyn DiskFile>),
    Spool(Spool),
}

impl NewFile {
    fn failure(&self, error: io::Error) -> io::Error {
        let error = at_path(&self.files.folder().path().join(&self.name))(error);
        io::Error::other(self.files.first_failure.get_or_init(|| error.into()).clone())
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = match &mut self.target {
            Some(Target::Disk(file)) => file.write_all(bytes),
            Some(Target::Spool(spool)) => spool.push(bytes),
            None => return Err(io::Error::other("a finished file was written to")),
        };
        written.map(|()| bytes.len()).map_err(|error| self.failure(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl TerminatingWrite for NewFile {
    /// Leaves the sync to [`NewFiles::sync`].
    fn terminate_ref(&mut self, _: AntiCallToken) -> io::Result<()> {
        match self.target.take() {
            Some(Target::Disk(mut file)) => {
                file.start_write_back();
                lock(&self.files.unsynced).push((self.name.clone(), file));
            }
            Some(Target::Spool(spool)) => {
                let section = spool.finish().map_err(|error| self.failure(error))?;
                lock(&self.files.unpacked).insert(self.name.clone(), section);
            }
            None => {}
        }
        Ok(())
    }
}
