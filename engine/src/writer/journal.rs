use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use tantivy::DocId;
use tempfile::SpooledTempFile;

use super::encoder::Encoded;
use crate::{Document, Result, Schema};

/// Past this many bytes, the records go to an unnamed file.
const IN_MEMORY: usize = 16 << 20;

/// A copy of an open segment's documents from one of them on, since the segment cannot be read until it is built.
///
/// A record is a list of pieces, each after its length: the ordinary fields as JSON, then each row's field and bytes.
pub(super) struct Journal {
    first: DocId,
    records: SpooledTempFile,
    /// Where each record starts, and then where the last ends.
    bounds: Vec<u64>,
}

impl Journal {
    pub fn new(first: DocId, scratch_folder: &Path) -> Self {
        Self { first, records: SpooledTempFile::new_in(IN_MEMORY, scratch_folder), bounds: vec![0] }
    }

    pub fn has(&self, doc: DocId) -> bool {
        doc >= self.first
    }

    pub fn push(&mut self, document: &Document, encoded: &Encoded) -> io::Result<()> {
        let mut record = Vec::new();
        let mut push = |piece: &[u8]| record.extend(piece.len().to_ne_bytes().iter().chain(piece));
        push(&serde_json::to_vec(document.fields())?);
        for (field, place) in encoded.rows {
            push(&field.to_ne_bytes());
            push(&encoded.bytes[place.clone()]);
        }
        let start = self.records.seek(SeekFrom::End(0))?;
        self.bounds.push(start + record.len() as u64);
        self.records.write_all(&record)
    }

    /// A document that it [`has`](Self::has), without its key.
    pub fn get(&mut self, doc: DocId, schema: &Schema) -> Result<Document<'static>> {
        let place = (doc - self.first) as usize;
        let mut record = vec![0; (self.bounds[place + 1] - self.bounds[place]) as usize];
        self.records.seek(SeekFrom::Start(self.bounds[place]))?;
        self.records.read_exact(&mut record)?;
        Ok(decode(&record, schema).ok_or_else(|| io::Error::other("a scratch file does not hold what was written"))?)
    }
}

fn decode(mut record: &[u8], schema: &Schema) -> Option<Document<'static>> {
    let mut document = Document::new().with_fields(serde_json::from_slice(next_piece(&mut record)?).ok()?);
    while let Some(field) = next_piece(&mut record) {
        let (name, similarity) = schema.similarities().nth(usize::from_ne_bytes(field.try_into().ok()?))?;
        document = document.with_object(name.to_owned(), similarity.decode(next_piece(&mut record)?));
    }
    Some(document)
}

fn next_piece<'a>(record: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = record.split_first_chunk()?;
    *record = rest;
    record.split_off(..usize::from_ne_bytes(*length))
}
