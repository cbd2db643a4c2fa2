//! From documents to a segment, on the caller's thread.

use std::ops::Range;

use tantivy::indexer::{AddOperation, SegmentWriter};
use tantivy::schema::Field;
use tantivy::{Segment, SegmentMeta, TantivyDocument};

use crate::storage::{EXTENSION, SegmentFileWriter, StoredFields};
use crate::{Document, Error, Key, Result, Schema};

/// Only sizes tantivy's first table of terms, which grows as needed.
const TERM_TABLE_BUDGET: usize = 1 << 20;

/// Checks and encodes a whole document before any of it reaches a segment, where it could not be taken back.
pub(super) struct Encoder {
    schema: Schema,
    stored_fields: StoredFields,
    /// The similarity fields that have surrogate texts, and where those go.
    surrogates: Vec<(usize, Field)>,
    bytes: Vec<u8>,
    /// Each row's field and its place in `bytes`.
    rows: Vec<(usize, Range<usize>)>,
}

/// A document that its index accepts.
pub(super) struct Encoded<'a> {
    stored: TantivyDocument,
    bytes: &'a [u8],
    rows: &'a [(usize, Range<usize>)],
}

impl Encoder {
    pub fn new(schema: Schema, index: &tantivy::Index) -> Result<Self> {
        let surrogate = |(field, name): (usize, String)| Ok((field, index.schema().get_field(&name)?));
        let surrogates = StoredFields::surrogate_fields(&schema).map(surrogate).collect::<Result<_>>()?;
        Ok(Self { schema, stored_fields: StoredFields::of(index)?, surrogates, bytes: Vec::new(), rows: Vec::new() })
    }

    pub fn encode(&mut self, document: &Document) -> Result<Encoded<'_>> {
        match (document.key(), self.schema.key_field()) {
            (Some(key), _) => self.schema.key_kind().check(key)?,
            (None, Some(name)) => return Err(Error::InvalidKey(format!("the document has no key {name:?}"))),
            (None, None) => {}
        }
        let mut stored = self.stored_fields.encode(document.fields(), &self.schema)?;
        self.bytes.clear();
        self.rows.clear();
        for (name, object) in &document.objects {
            let (field, similarity) = self.schema.resolve(name)?;
            let start = self.bytes.len();
            let unfit = |cause| Error::UnfitObject { field: name.to_string(), key: document.key.clone(), cause };
            similarity.encode(object, &mut self.bytes).map_err(unfit)?;
            self.rows.push((field, start..self.bytes.len()));
            if let Some(&(_, texts)) = self.surrogates.iter().find(|&&(with_texts, _)| with_texts == field) {
                stored.add_text(texts, similarity.surrogate_text(object).map_err(unfit)?);
            }
        }
        Ok(Encoded { stored, bytes: &self.bytes, rows: &self.rows })
    }
}

/// A segment that is still taking documents. If it is dropped, its files become unused.
pub(super) struct NewSegment {
    segment: Segment,
    writer: SegmentWriter,
    bytes: usize,
}

impl NewSegment {
    pub fn start(index: &tantivy::Index) -> Result<Self> {
        let segment = index.new_segment();
        Ok(Self { writer: SegmentWriter::for_segment(TERM_TABLE_BUDGET, segment.clone())?, segment, bytes: 0 })
    }

    pub fn documents(&self) -> u32 {
        self.writer.max_doc()
    }

    /// The size of the keys and rows.
    pub fn bytes(&self) -> u64 {
        self.bytes as u64
    }

    pub fn add(&mut self, key: &Key, document: Encoded) -> Result<()> {
        let plugin = self.writer.custom_plugin_writer_mut(EXTENSION);
        let file = plugin.and_then(|plugin| plugin.as_any_mut().downcast_mut::<SegmentFileWriter>());
        let file = file.ok_or_else(|| Error::Internal("the plugin is not registered".to_owned()))?;
        file.push(key.borrowed(), document.rows.iter().map(|(field, place)| (*field, &document.bytes[place.clone()])))?;
        self.bytes = file.bytes();
        // No opstamp is needed: the transaction knows which of its documents are dead.
        Ok(self.writer.add_document(AddOperation { opstamp: 0, document: document.stored })?)
    }

    /// Builds and syncs the files. They are kept as long as the result is.
    pub fn finish(self) -> Result<SegmentMeta> {
        let documents = self.documents();
        self.writer.finalize()?;
        let meta = self.segment.with_max_doc(documents).meta().clone();
        meta.untrack_temp_docstore();
        Ok(meta)
    }
}
