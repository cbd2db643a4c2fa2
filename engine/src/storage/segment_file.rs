//! Our file in each segment: the key column, and a column for each similarity field.

use std::io;
use std::path::Path;

use pivotry_codecs::container::{Container, ContainerWriter, Owner};
use pivotry_codecs::keys::{KeyColumn, KeyColumnWriter, KeyRef};
use tantivy::directory::TerminatingWrite;
use tantivy::index::{SegmentComponent, SegmentId};
use tantivy::{Segment, SegmentReader, TantivyError};

use super::EXTENSION;
use crate::similarity::{Column, ColumnWriter};
use crate::{Damage, Result, Schema};

/// An opened file. It stays readable after a merge has removed it.
pub(crate) struct SegmentFile {
    container: Container,
    pub keys: KeyColumn,
}

impl SegmentFile {
    pub fn component() -> SegmentComponent {
        SegmentComponent::Custom(EXTENSION.to_owned())
    }

    pub fn open(segment: &SegmentReader) -> Result<Self> {
        let bytes = segment.open_read(Self::component()).map_err(TantivyError::from)?.read_bytes()?;
        let name = format!("{}.{EXTENSION}", segment.segment_id().uuid_string());
        let container = Container::open(&name, bytes, owner(segment.segment_id()))?;
        Ok(Self { keys: KeyColumn::open(&container, segment.max_doc())?, container })
    }

    /// The names of the shared files that the segment needs.
    pub fn shared_files(&self) -> Vec<String> {
        Vec::new()
    }

    /// The name and size of each section.
    pub fn sizes(&self) -> impl Iterator<Item = (&str, usize)> {
        self.container.sizes()
    }

    /// Opens a column for each similarity field, in the schema's order.
    pub fn columns(&self, segment: &SegmentReader, schema: &Schema) -> Result<Vec<Column>, Damage> {
        let fields = schema.similarities().enumerate();
        fields
            .map(|(field, (_, similarity))| Column::open(similarity, segment, &self.container, &prefix(field)))
            .collect()
    }
}

/// Collects a new segment's keys and rows, from a writer or a merge.
pub(crate) struct SegmentFileWriter {
    documents: u32,
    keys: KeyColumnWriter,
    columns: Vec<ColumnWriter>,
}

impl SegmentFileWriter {
    pub fn new(schema: &Schema, scratch_folder: &Path) -> Self {
        let columns = schema.similarities().map(|(_, similarity)| ColumnWriter::new(similarity, scratch_folder));
        Self { documents: 0, keys: KeyColumnWriter::default(), columns: columns.collect() }
    }

    /// Appends a document: its key, and its rows with the numbers of their fields.
    pub fn push(&mut self, key: KeyRef, rows: impl IntoIterator<Item = (usize, impl AsRef<[u8]>)>) -> io::Result<()> {
        for (field, row) in rows {
            self.columns[field].push(self.documents, row.as_ref())?;
        }
        self.keys.push(key);
        self.documents += 1;
        Ok(())
    }

    /// The size of the keys and rows so far, in memory or spilled.
    pub fn bytes(&self) -> usize {
        self.keys.bytes() + self.columns.iter().map(ColumnWriter::bytes).sum::<usize>()
    }

    /// Builds the columns, and writes and syncs the file.
    pub fn finish(self, segment: &Segment) -> tantivy::Result<()> {
        let mut file = segment.open_write(SegmentFile::component())?;
        let mut out = ContainerWriter::new(&mut file as &mut dyn io::Write, owner(segment.id()))?;
        self.keys.finish(&mut out)?;
        for (field, column) in self.columns.into_iter().enumerate() {
            column.finish(self.documents, &prefix(field), &mut out)?;
        }
        out.finish()?;
        Ok(file.terminate()?)
    }
}

/// Starts the names of a field's sections, and names its surrogate texts. By number, since names may hold any character.
pub(crate) fn prefix(field: usize) -> String {
    format!("field{field}")
}

fn owner(segment: SegmentId) -> Owner {
    u128::from_str_radix(&segment.uuid_string(), 16).unwrap_or_default().to_be_bytes()
}
