//! The files of an index, and how tantivy is made to write and read them.

mod checked_file;
mod commit;
mod commit_files;
mod disk;
mod folder;
mod locks;
#[cfg(target_os = "linux")]
mod memory;
mod meta;
#[cfg(feature = "fault-injection")]
mod mount;
mod new_files;
mod pack;
mod plugin;
mod seals;
mod segment_file;
mod stored_fields;
mod view;
mod weights;
mod witness;
mod writable;

use std::path::Path;

pub(crate) use commit::Commit;
pub(crate) use commit_files::{CommitFiles, StoreFile};
#[cfg(feature = "fault-injection")]
pub use disk::RealDisk;
pub use disk::{Disk, DiskFile};
pub(crate) use folder::Folder;
pub(crate) use locks::{FileLock, lock};
pub(crate) use meta::Payload;
#[cfg(feature = "fault-injection")]
pub use mount::Mount;
pub(crate) use new_files::NewFiles;
use pack::TERMS;
pub(crate) use pack::terms_file;
pub(crate) use plugin::Plugin;
pub(crate) use segment_file::{
    SHARED, SegmentFile, SegmentFileWriter, open_container, pivot_set, prefix, renumbered, write_container,
};
pub(crate) use stored_fields::{StoredFields, TextPlace};
pub(crate) use view::View;
pub(crate) use witness::Witness;
pub(crate) use writable::{Hold, WritableFolder};

/// The extension of the file that holds a segment's keys and similarity fields.
pub(crate) const EXTENSION: &str = "pivotry";

/// The extension of a file that segments share.
pub(crate) const SHARED_EXTENSION: &str = "pivots";

/// The extension of the second copy of a segment's deletes.
const SPARE_DELETES: &str = "spare";

/// The files that every segment has.
const SEGMENT_EXTENSIONS: [&str; 3] = [EXTENSION, "store", TERMS];

/// Whether a file is in our own format, which has a checksum for each block.
fn is_container(file: &Path) -> bool {
    file.extension().is_some_and(|extension| [EXTENSION, TERMS, SHARED_EXTENSION].iter().any(|ours| extension == *ours))
}

/// Whether only an index would give a file this name. A user's own files are never removed.
fn is_index_file(name: &str) -> bool {
    let Some((id, extension)) = name.split_once('.') else { return false };
    let is_deletes = extension
        .split_once('.')
        .is_some_and(|(generation, kind)| generation.parse::<u64>().is_ok() && ["del", SPARE_DELETES].contains(&kind));
    id.len() == 32
        && id.bytes().all(|digit| digit.is_ascii_hexdigit())
        && (is_deletes || extension == SHARED_EXTENSION || SEGMENT_EXTENSIONS.contains(&extension))
}
