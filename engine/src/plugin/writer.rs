//! Writes our file of a segment, from tantivy's documents or from the sources of a merge.

use std::any::Any;
use std::path::Path;

use pivotry_codecs::keys::{KeyColumnWriter, KeyRef};
use tantivy::indexer::DocIdMapping;
use tantivy::schema::Schema;
use tantivy::schema::document::{ErasedDocument, ErasedValue, ReferenceValueLeaf};
use tantivy::{DocId, PluginWriter, Segment, SegmentReader};

use super::SimilarityField;
use super::registered::Registered;
use super::segment::{file_name, section_names};
use crate::error::{catching_panics, through_tantivy};
use crate::similarity::{ColumnWriter, Estate, Pace};
use crate::storage::{renumbered, write_container};
use crate::{Result, Unfit};

/// About what a row takes beside its bytes, until the segment is written.
const ROW_OVERHEAD: usize = 12;

pub(super) struct Writer {
    columns: Vec<(SimilarityField, ColumnWriter)>,
    documents: u32,
    rows: usize,
}

impl Writer {
    pub fn new(fields: &[SimilarityField], scratch_folder: &Path) -> Self {
        let column = |field: &SimilarityField| (field.clone(), ColumnWriter::new(field.similarity(), scratch_folder));
        Self { columns: fields.iter().map(column).collect(), documents: 0, rows: 0 }
    }

    fn add(&mut self, doc: DocId, document: &dyn ErasedDocument) -> Result<()> {
        for (number, value) in document.erased_fields() {
            let Some((field, column)) = self.columns.iter_mut().find(|(field, _)| field.field() == number) else {
                continue;
            };
            let mut push = |value| {
                self.rows += 1;
                Ok(column.push(doc, row_of(field, value)?)?) as Result<()>
            };
            match value {
                ErasedValue::Array(mut values) => values.try_for_each(push)?,
                value => push(value)?,
            }
        }
        self.documents = doc + 1;
        Ok(())
    }
}

fn row_of<'a>(field: &SimilarityField, value: ErasedValue<'a>) -> Result<&'a [u8]> {
    let row = match value {
        ErasedValue::Leaf(ReferenceValueLeaf::Custom(value)) => field.unsealed(value),
        _ => None,
    };
    row.ok_or_else(|| field.unfit(Unfit::new("it was not made by this field's `add` or `value`".to_owned())))
}

impl PluginWriter for Writer {
    fn add_document(&mut self, doc: DocId, document: &dyn ErasedDocument, _: &Schema) -> tantivy::Result<()> {
        self.add(doc, document).map_err(through_tantivy)
    }

    /// There is no mapping: an index that could have one gets no writer.
    fn serialize(self: Box<Self>, segment: &Segment, _: Option<&DocIdMapping>) -> tantivy::Result<()> {
        let columns = self.columns.into_iter().map(|(field, column)| Ok((field, column, Estate::default())));
        write(segment, self.documents, columns)
    }

    fn mem_usage(&self) -> usize {
        ROW_OVERHEAD * self.rows + self.columns.iter().map(|(_, column)| column.bytes()).sum::<usize>()
    }

    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }
}

/// A column keeps the pivots of one of its sources, and copies their postings, if they still suit its rows.
pub(super) fn merge(
    fields: &[SimilarityField],
    sources: &[SegmentReader],
    target: &Segment,
    scratch_folder: &Path,
) -> tantivy::Result<()> {
    let column = |field: &SimilarityField| {
        let columns = sources.iter().map(|source| Ok(Registered::open(field, source)?.column.clone()));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let live = sources.iter().map(|source| f64::from(source.num_docs()) / f64::from(source.max_doc()));
        let estate = Estate::of(columns.iter().map(AsRef::as_ref).zip(live), Pace::Settling);
        let sources = columns.into_iter().zip(renumbered(sources)).collect();
        Ok((field.clone(), ColumnWriter::merging(field.similarity(), scratch_folder, sources)?, estate))
    };
    write(target, sources.iter().map(SegmentReader::num_docs).sum(), fields.iter().map(column))
}

fn write(
    segment: &Segment,
    documents: u32,
    mut columns: impl Iterator<Item = Result<(SimilarityField, ColumnWriter, Estate)>>,
) -> tantivy::Result<()> {
    let name = file_name(segment.id());
    write_container(segment, &name, |out| {
        // A method may settle ties by key. These are the documents' numbers, and take no space.
        let mut keys = KeyColumnWriter::default();
        (0..documents).for_each(|doc| keys.push(KeyRef::Integer(doc.into())));
        keys.finish(out)?;
        let build = |column: Result<(SimilarityField, ColumnWriter, Estate)>| {
            let (field, column, estate) = column?;
            let (prefix, stamp) = section_names(&field);
            out.add_json(&stamp, &field.stamp)?;
            Ok(column.finish_whole(documents, (&estate, &format!("{name}/{prefix}")), &prefix, out)?)
        };
        catching_panics(|| columns.try_for_each(build)).map_err(through_tantivy)
    })
}
