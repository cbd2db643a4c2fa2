use std::collections::BTreeMap;

use serde::Serialize;

use super::segment::Segment;
use super::snapshot::Snapshot;
use crate::storage::prefix;
use crate::{Calibration, ColumnStats, Schema, Similarity};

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
    /// The segments, from the largest down.
    pub segment_list: Vec<SegmentStats>,
    /// The app's marker.
    pub marker: Option<String>,
}

/// The shape of one segment.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct SegmentStats {
    /// The 32 hexadecimal digits that start the names of its files.
    pub id: String,
    /// Live documents.
    pub documents: usize,
    /// Deleted and replaced documents.
    pub deleted: usize,
    /// The size of the files that are its alone.
    pub bytes: u64,
    /// The size of each file that it needs, those that it shares with other segments among them.
    pub bytes_by_file: BTreeMap<String, u64>,
    /// The size of each similarity field's objects and lists, without the shared files.
    pub bytes_by_field: BTreeMap<String, u64>,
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
    /// What corrects its recall targets, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calibration: Option<Calibration>,
}

impl Stats {
    pub(super) fn of(snapshot: &Snapshot) -> Self {
        let fields = snapshot.schema.similarities().enumerate().map(|(field, (name, similarity))| FieldStats {
            name: name.to_owned(),
            similarity: similarity.clone(),
            segments: snapshot.segments.iter().map(|segment| segment.content.columns[field].stats()).collect(),
            calibration: snapshot.commit.payload.calibrations.get(name).cloned(),
        });
        let segment_list =
            Vec::from_iter(snapshot.segments.iter().map(|segment| SegmentStats::of(segment, &snapshot.schema)));
        let files: BTreeMap<_, _> = segment_list.iter().flat_map(|segment| &segment.bytes_by_file).collect();
        Self {
            documents: segment_list.iter().map(|segment| segment.documents).sum(),
            deleted: segment_list.iter().map(|segment| segment.deleted).sum(),
            segments: segment_list.len(),
            bytes: snapshot.commit.sealed.len() as u64 + files.into_values().sum::<u64>(),
            fields: fields.collect(),
            marker: snapshot.commit.payload.marker.clone(),
            segment_list,
        }
    }
}

impl SegmentStats {
    fn of(segment: &Segment, schema: &Schema) -> Self {
        let (id, shared) = (segment.id().uuid_string(), segment.content.file.shared_files());
        let bytes_by_field = schema.similarities().enumerate().map(|(field, (name, _))| {
            let start = prefix(field) + "/";
            let sections = segment.content.file.sizes().filter(|(section, _)| section.starts_with(&start));
            (name.to_owned(), sections.map(|(_, bytes)| bytes as u64).sum())
        });
        Self {
            id,
            documents: segment.reader.num_docs() as usize,
            deleted: segment.reader.num_deleted_docs() as usize,
            bytes: segment.files.iter().filter(|(name, _)| !shared.contains(name)).map(|(_, bytes)| bytes).sum(),
            bytes_by_file: (*segment.files).clone(),
            bytes_by_field: bytes_by_field.collect(),
        }
    }
}
