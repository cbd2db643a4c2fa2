use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pivotry_codecs::OwnedBytes;
use pivotry_codecs::container::Section;

/// Bytes that are written once and then read at random: in memory while they are few, and then in an unnamed file,
/// which the system can page out and which no crash leaves behind.
pub(crate) struct Spool {
    folder: PathBuf,
    file: Option<File>,
    unwritten: Vec<u8>,
    len: usize,
}

impl Spool {
    const IN_MEMORY: usize = 32 << 20;
    /// Small enough to stay in the cache between writes.
    const BUFFER: usize = 256 << 10;

    pub(crate) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), file: None, unwritten: Vec::new(), len: 0 }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.unwritten.extend_from_slice(bytes);
        self.len += bytes.len();
        if self.len > Self::IN_MEMORY && self.unwritten.len() >= Self::BUFFER {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(tempfile::tempfile_in(&self.folder)?),
            };
            file.write_all(&self.unwritten)?;
            self.unwritten.clear();
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> io::Result<Section> {
        let Some(mut file) = self.file else { return Ok(Section::trusted(OwnedBytes::new(self.unwritten))) };
        file.write_all(&self.unwritten)?;
        // SAFETY: the file has no name and this is its only handle, so nothing can change it under the map.
        Ok(Section::trusted(OwnedBytes::new(unsafe { memmap2::Mmap::map(&file) }?)))
    }
}
