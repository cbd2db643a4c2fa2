//! The files of an index, and how tantivy is made to write and read them.

mod checked_file;
mod commit_files;
mod folder;
mod locks;
pub(crate) mod meta;
mod plugin;
mod segment_file;
mod stored_fields;

pub(crate) use commit_files::CommitFiles;
pub(crate) use folder::Folder;
pub(crate) use locks::FileLock;
pub(crate) use meta::Payload;
pub(crate) use plugin::Plugin;
pub(crate) use segment_file::{SegmentFile, SegmentFileWriter};
pub(crate) use stored_fields::StoredFields;

/// The extension of the file that holds a segment's keys and similarity fields.
pub(crate) const EXTENSION: &str = "pivotry";
