use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use pivotry_codecs::container::Container;
use tantivy::HasLen;
use tantivy::directory::footer::Footer;
use tantivy::directory::{FileHandle, FileSlice, OwnedBytes};

use super::segment_file::owner;
use crate::{Damage, Result};

/// A file with tantivy's footer, whose checksum is verified on the first read of its body.
///
/// tantivy verifies nothing unless asked, and its parsers panic on damaged bytes.
pub(super) struct CheckedFile {
    name: String,
    bytes: OwnedBytes,
    body_length: usize,
    checksum: u32,
    verdict: OnceLock<Result<(), Damage>>,
}

impl CheckedFile {
    /// Reads the footer alone.
    pub fn open(name: &str, bytes: OwnedBytes) -> Result<Self, Damage> {
        // tantivy slices off the footer's length and magic number without looking.
        if bytes.len() < 8 {
            return Err(Damage::new(name, "it is too short"));
        }
        let footer = Footer::extract_footer(FileSlice::new(Arc::new(bytes.clone())));
        // No checksum covers the release that the footer names. A format version has only one, so any other is damage.
        let readable = footer.ok().filter(|(footer, _)| footer.version == *tantivy::version());
        let (footer, body) = readable.ok_or_else(|| Damage::new(name, "its footer is unreadable"))?;
        let verdict = OnceLock::new();
        Ok(Self { name: name.to_owned(), bytes, body_length: body.len(), checksum: footer.crc, verdict })
    }

    /// One of our own files, which verifies each block as it is read.
    pub fn container(&self) -> Result<Container> {
        Ok(Container::open(&self.name, self.unverified_body(), owner(&self.name))?)
    }

    /// All but the footer.
    pub fn unverified_body(&self) -> OwnedBytes {
        self.bytes.slice(0..self.body_length)
    }

    /// The length and checksum of the body, by the footer.
    pub fn claim(&self) -> (usize, u32) {
        (self.body_length, self.checksum)
    }

    pub fn verify(&self) -> Result<(), Damage> {
        match (crc32fast::hash(&self.bytes[..self.body_length]), self.checksum) {
            (found, expected) if found == expected => Ok(()),
            (found, expected) => {
                Err(Damage::new(&self.name, format_args!("it has checksum {found:08x}, not {expected:08x}")))
            }
        }
    }
}

impl FileHandle for CheckedFile {
    fn read_bytes(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        let in_footer = range.start >= self.body_length && !range.is_empty();
        if !in_footer {
            self.verdict.get_or_init(|| self.verify()).clone().map_err(io::Error::other)?;
        }
        Ok(self.bytes.slice(range))
    }
}

impl HasLen for CheckedFile {
    fn len(&self) -> usize {
        self.bytes.len()
    }
}

impl fmt::Debug for CheckedFile {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("CheckedFile").field(&self.name).finish()
    }
}
