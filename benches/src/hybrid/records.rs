//! Builds an index of dictionary records.

use std::fs;
use std::path::Path;

use anyhow::Result;
use pivotry::{Analyser, Document, Index, Schema, Similarity};
use serde::Deserialize;
use serde_json::{Deserializer, Map, Value};

use super::{TEXT, VECTOR};
use crate::matrix::Matrix;

#[derive(Deserialize)]
pub(super) struct Record {
    /// Its vectors, in the matrix.
    rows: Vec<usize>,
    pub fields: Map<String, Value>,
}

pub(super) fn read(path: &Path) -> Result<Vec<Record>> {
    Ok(Deserializer::from_slice(&fs::read(path)?).into_iter().collect::<Result<_, _>>()?)
}

/// Makes one segment, in which a record's key is its place in the file.
pub fn add(index: &Path, records: &Path, vectors: &Path, analyser: Analyser) -> Result<()> {
    let vectors = Matrix::read(vectors)?;
    let schema = Schema::builder().similar(VECTOR, Similarity::cosine(vectors.width));
    let schema = schema.text_in(TEXT, analyser).keyword("word").keyword("source").integer("topic");
    let mut writer = Index::create(index, schema.build()?)?.writer()?;
    for Record { rows, fields } in read(records)? {
        let mut document = fields.into_iter().fold(Document::new(), |all, (name, value)| all.with_field(name, value));
        for row in rows {
            document = document.with_object(VECTOR, vectors.row(row)?);
        }
        writer.upsert(document)?;
    }
    writer.commit()?;
    writer.merge()?;
    Ok(writer.close()?)
}
