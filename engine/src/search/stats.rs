use serde::Serialize;

use super::snapshot::Snapshot;
use crate::{ColumnStats, Similarity};

/// The shape of one commit.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// Live documents.
    pub documents: usize,
    /// Deleted and replaced documents that no merge has removed yet.
    pub deleted: usize,
    /// The number of segments.
    pub segments: usize,
    /// The size of the commit's files.
    pub bytes: u64,
    /// The similarity fields, in the schema's order.
    pub fields: Vec<FieldStats>,
}

/// The shape of one similarity field.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct FieldStats {
    /// The field's name.
    pub name: String,
    /// Its settings.
    pub similarity: Similarity,
    /// Its column in each segment, from the largest segment down.
    pub segments: Vec<ColumnStats>,
}

impl Stats {
    pub(super) fn of(snapshot: &Snapshot) -> Self {
        let readers = snapshot.segments.iter().map(|segment| &segment.reader);
        let fields = snapshot.schema.similarities().enumerate().map(|(field, (name, similarity))| FieldStats {
            name: name.to_owned(),
            similarity: similarity.clone(),
            segments: snapshot.segments.iter().map(|segment| segment.content.columns[field].stats()).collect(),
        });
        Self {
            documents: readers.clone().map(|reader| reader.num_docs() as usize).sum(),
            deleted: readers.map(|reader| reader.num_deleted_docs() as usize).sum(),
            segments: snapshot.segments.len(),
            bytes: snapshot.bytes,
            fields: fields.collect(),
        }
    }
}
