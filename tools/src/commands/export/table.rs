//! The documents as a Parquet file, with a typed column for each field.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_json::ReaderBuilder;
use arrow_schema::{Field, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use pivotry::{Document, KeyKind, Kind, Searcher, Similarity};
use serde_json::{Map, Value};

use super::shape::{Members, Shape};
use super::survey::Survey;
use super::vectors::Vectors;
use crate::extraction::objects_field;
use crate::input::arrow::{spelling, value};
use crate::output::documents::Record;

const MOST_COLUMNS: usize = 2000;
const DOCUMENTS_IN_A_BATCH: usize = 256;
const BYTES_IN_A_ROW_GROUP: usize = 64 << 20;

pub struct Table<'a> {
    searcher: &'a Searcher,
    survey: &'a Survey,
    vectors: Vec<Vectors<'a>>,
    /// The other similarity fields, whose columns follow their JSON form.
    object_fields: Vec<&'a str>,
    /// Of all columns but those of vectors.
    shapes: Members,
}

impl<'a> Table<'a> {
    pub fn plan(searcher: &'a Searcher, survey: &'a Survey) -> Result<Self> {
        let is_dense = |(_, field): &(_, &Similarity)| matches!(field.kind(), Kind::Vector | Kind::Bits | Kind::Series);
        let (dense, others): (Vec<_>, Vec<_>) = searcher.schema().similarities().partition(is_dense);
        let vectors = dense.into_iter().map(|(field, known)| Vectors {
            field,
            element: (known.kind() != Kind::Series).then(|| known.element()),
            are_nested: false,
        });
        let key = if searcher.schema().key_kind() == KeyKind::Text { Shape::Text } else { Shape::Integer };
        let mut table = Self {
            searcher,
            survey,
            vectors: vectors.collect(),
            object_fields: others.into_iter().map(|(name, _)| name).collect(),
            shapes: Members(vec![(survey.key_field.clone(), key)]),
        };
        for document in searcher.documents() {
            let document = document?;
            let (record, reserved) = (table.record(&document)?, spelling::COLUMN);
            let fits = record.len().max(table.shapes.0.len()) <= MOST_COLUMNS;
            ensure!(fits, "a Parquet file takes at most {MOST_COLUMNS} fields; export to a .jsonl file");
            ensure!(
                !record.contains_key(reserved),
                "the name {reserved:?} is taken in Parquet; export to a .jsonl file"
            );
            table.shapes.learn(&record, 0);
            for vectors in &mut table.vectors {
                vectors.are_nested |= document.objects(vectors.field).nth(1).is_some();
            }
        }
        Ok(table)
    }

    pub fn write(&self, file: BufWriter<File>, failure: impl Fn() -> String) -> Result<()> {
        let has_spelling = self.needs_spelling()?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_max_row_group_bytes(Some(BYTES_IN_A_ROW_GROUP));
        let mut writer = ArrowWriter::try_new(file, self.batch(&[], has_spelling)?.schema(), Some(properties.build()))?;
        for documents in self.documents() {
            writer.write(&self.batch(&documents?, has_spelling)?).with_context(&failure)?;
        }
        writer.into_inner().with_context(&failure)?.flush().with_context(failure)
    }

    fn documents(&self) -> impl Iterator<Item = Result<Vec<Document<'static>>>> {
        let batches = self.survey.keys.chunks(DOCUMENTS_IN_A_BATCH);
        batches.map(|keys| keys.iter().map(|key| super::document(self.searcher, key)).collect())
    }

    fn record(&self, document: &Document) -> Result<Map<String, Value>> {
        let record = Record {
            schema: self.searcher.schema(),
            key_field: Some(&self.survey.key_field),
            object_fields: &self.object_fields,
            document,
        };
        Ok(serde_json::to_value(record)?.as_object_mut().map(std::mem::take).unwrap_or_default())
    }

    fn needs_spelling(&self) -> Result<bool> {
        if self.shapes.0.len() == 1 {
            return Ok(false);
        }
        for documents in self.documents() {
            let documents = documents?;
            if spellings(&documents, &self.typed_columns(&documents)?)?.iter().any(Option::is_some) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn batch(&self, documents: &[Document], has_spelling: bool) -> Result<RecordBatch> {
        let typed = self.typed_columns(documents)?;
        let (mut fields, mut columns) = (typed.schema().fields().to_vec(), typed.columns().to_vec());
        let mut push = |name: &str, column: ArrayRef| {
            fields.push(Arc::new(Field::new(name, column.data_type().clone(), true)));
            columns.push(column);
        };
        self.vectors
            .iter()
            .for_each(|vectors| push(&objects_field(self.searcher.schema(), vectors.field), vectors.column(documents)));
        if has_spelling {
            push(spelling::COLUMN, Arc::new(StringArray::from(spellings(documents, &typed)?)));
        }
        let metadata = HashMap::from([(spelling::EXPORTED.to_owned(), "1".to_owned())]);
        Ok(RecordBatch::try_new(Arc::new(Schema::new_with_metadata(fields, metadata)), columns)?)
    }

    fn typed_columns(&self, documents: &[Document]) -> Result<RecordBatch> {
        let fields = Vec::from_iter(self.shapes.0.iter().map(|(name, shape)| shape.column(name)));
        let schema = SchemaRef::new(Schema::new(fields));
        let mixed = Vec::from_iter(self.shapes.0.iter().filter(|(_, shape)| shape.data_type().is_none()));
        let mut lines = Vec::new();
        for document in documents {
            let mut record = self.record(document)?;
            for (name, _) in &mixed {
                record.get_mut(name).into_iter().for_each(|value| *value = value.to_string().into());
            }
            serde_json::to_writer(&mut lines, &record)?;
        }
        let mut decoder = ReaderBuilder::new(schema.clone()).with_batch_size(DOCUMENTS_IN_A_BATCH).build_decoder()?;
        decoder.decode(&lines)?;
        Ok(decoder.flush()?.unwrap_or_else(|| RecordBatch::new_empty(schema)))
    }
}

/// Reads the columns as `add` will, and notes for each document what they have lost.
fn spellings(documents: &[Document], typed: &RecordBatch) -> Result<Vec<Option<String>>> {
    let of_row = |(row, document): (usize, &Document)| {
        let columns = typed.schema_ref().fields().iter().zip(typed.columns());
        let ordinary = columns.filter(|(field, _)| document.fields().contains_key(field.name()));
        let read_back = ordinary.map(|(field, column)| Ok((field.name().clone(), value(field, column, row)?)));
        Ok(spelling::of(document.fields(), read_back.collect::<Result<_>>()?))
    };
    documents.iter().enumerate().map(of_row).collect()
}
