use std::ops::Range;

use tantivy::TantivyDocument;
use tantivy::schema::Field;

use crate::fields::Indexer;
use crate::fields::catalogue::{self, Catalogue};
use crate::storage::StoredFields;
use crate::{Document, Error, Result, Schema};

/// Checks and encodes a whole document before any of it reaches a segment, where it could not be taken back.
pub(super) struct Encoder {
    /// The catalogue of ordinary fields. It starts as the last commit's, and is written with the next.
    pub fields: Catalogue,
    schema: Schema,
    indexer: Indexer,
    /// The similarity fields that have surrogate texts, and where those go.
    surrogates: Vec<(usize, Field)>,
    bytes: Vec<u8>,
    /// Each row's field and its place in `bytes`.
    rows: Vec<(usize, Range<usize>)>,
}

/// A document that its index accepts.
pub(super) struct Encoded<'a> {
    pub stored: TantivyDocument,
    /// The most that the terms of its ordinary fields add to the memory of an open segment.
    pub term_bytes: usize,
    pub bytes: &'a [u8],
    pub rows: &'a [(usize, Range<usize>)],
}

impl Encoder {
    pub fn new(schema: Schema, mut fields: Catalogue, index: &tantivy::Index) -> Result<Self> {
        catalogue::declare(&mut fields, &schema);
        let surrogate = |(field, name): (usize, String)| Ok((field, index.schema().get_field(&name)?));
        let surrogates = StoredFields::surrogate_fields(&schema).map(surrogate).collect::<Result<_>>()?;
        Ok(Self { indexer: Indexer::new(&schema), schema, fields, surrogates, bytes: Vec::new(), rows: Vec::new() })
    }

    pub fn encode(&mut self, document: &Document) -> Result<Encoded<'_>> {
        match (document.key(), self.schema.key_field()) {
            (Some(key), _) => self.schema.key_kind().check(key)?,
            (None, Some(name)) => return Err(Error::InvalidKey(format!("the document has no key {name:?}"))),
            (None, None) => {}
        }
        let mut stored = StoredFields::encode(document.fields(), &self.schema)?;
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
        let (news, term_bytes) = self.indexer.index(document, &self.fields, &mut stored)?;
        news.apply_to(&mut self.fields);
        Ok(Encoded { stored, term_bytes, bytes: &self.bytes, rows: &self.rows })
    }
}
