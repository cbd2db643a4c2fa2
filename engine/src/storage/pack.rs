//! tantivy's inverted index and columns take five files. They are kept as sections of one of ours, which a commit syncs sooner,
//! which names its segment, and which has a checksum for each block. tantivy's parsers so see only verified bytes.

use std::ops::Range;
use std::sync::Arc;
use std::{fmt, io};

use pivotry_codecs::container::{Container, Section};
use tantivy::HasLen;
use tantivy::directory::{FileHandle, OwnedBytes};

/// The extension of that file. All of it can be built again from the documents.
pub(super) const TERMS: &str = "terms";

/// The extensions of the five, and the names of their sections.
pub(super) const PARTS: [&str; 5] = ["term", "idx", "pos", "fast", "fieldnorm"];

/// The file and the section in which one of tantivy's files is kept, unless it is kept as it is.
pub(super) fn place_of(name: &str) -> Option<(String, &str)> {
    name.split_once('.').filter(|(_, part)| PARTS.contains(part)).map(|(id, part)| (terms_file(id), part))
}

pub(crate) fn terms_file(segment_id: &str) -> String {
    format!("{segment_id}.{TERMS}")
}

/// One of tantivy's files.
pub(super) struct Packed {
    pub section: Section,
    /// While it lives, the folder opens it for nobody else.
    pub _pack: Option<Arc<Container>>,
}

impl FileHandle for Packed {
    fn read_bytes(&self, range: Range<usize>) -> io::Result<OwnedBytes> {
        self.section.owned(range).map_err(io::Error::other)
    }
}

impl HasLen for Packed {
    fn len(&self) -> usize {
        self.section.len()
    }
}

impl fmt::Debug for Packed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Packed").finish_non_exhaustive()
    }
}
