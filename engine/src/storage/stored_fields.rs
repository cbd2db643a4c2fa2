use serde_json::{Map, Value};
use tantivy::columnar::Column;
use tantivy::schema::{
    BytesOptions, FAST, Field, IndexRecordOption, STORED, TextFieldIndexing, TextOptions, Value as _,
};
use tantivy::{SegmentReader, TantivyDocument};

use super::segment_file::prefix;
use crate::similarity::text_options;
use crate::{Error, Method, Result, Schema};

const STORED_FIELD: &str = "stored";
const LENGTH_FIELD: &str = "length";

/// Keeps a block of tantivy's store within its 32-bit offsets.
const MAX_BYTES: usize = 1 << 30;

/// Within what the JSON parser reads back.
const MAX_DEPTH: usize = 100;

/// A document's ordinary fields in tantivy's store, as one JSON text: its order and every digit survive.
#[derive(Clone, Copy)]
pub(crate) struct StoredFields(Field);

impl StoredFields {
    /// A term for each whole value, which starts with its path.
    pub const VALUES: Field = Field::from_field_id(1);
    /// The words of all texts, with positions.
    pub const WORDS: Field = Field::from_field_id(2);
    /// The number of a document's words. Unlike tantivy's norms, it is exact, and takes no space where there are none.
    pub const LENGTH: Field = Field::from_field_id(3);

    /// tantivy's schema is fixed at creation, so all ordinary fields share the three above. Each field of surrogate
    /// texts has one of its own.
    pub fn tantivy_schema(schema: &Schema) -> tantivy::schema::Schema {
        // The words arrive analysed, and this tokenizer drops none.
        let words = TextFieldIndexing::default().set_tokenizer("whitespace").set_fieldnorms(false);
        let words = words.set_index_option(IndexRecordOption::WithFreqsAndPositions);
        let mut builder = tantivy::schema::Schema::builder();
        builder.add_bytes_field(STORED_FIELD, STORED);
        builder.add_bytes_field("values", BytesOptions::default().set_indexed());
        builder.add_text_field("words", TextOptions::default().set_indexing_options(words));
        builder.add_u64_field(LENGTH_FIELD, FAST);
        for (_, name) in Self::surrogate_fields(schema) {
            builder.add_text_field(&name, text_options());
        }
        builder.build()
    }

    /// The numbers of the similarity fields under `surrogate-text`, and their names in tantivy.
    pub fn surrogate_fields(schema: &Schema) -> impl Iterator<Item = (usize, String)> {
        let numbered = schema.similarities().enumerate();
        numbered
            .filter(|(_, (_, field))| field.method() == Method::SurrogateText)
            .map(|(field, _)| (field, prefix(field)))
    }

    pub fn of(index: &tantivy::Index) -> Result<Self> {
        Ok(Self(index.schema().get_field(STORED_FIELD)?))
    }

    /// The column of [`LENGTH`](Self::LENGTH).
    pub fn lengths(segment: &SegmentReader) -> Result<Column<u64>> {
        let column = segment.fast_fields().column_opt(LENGTH_FIELD)?;
        Ok(column.unwrap_or_else(|| Column::build_empty_column(segment.max_doc())))
    }

    /// Refuses fields that would hide a declared one, or that could not be read back.
    pub fn encode(self, fields: &Map<String, Value>, schema: &Schema) -> Result<TantivyDocument> {
        let invalid = |fault: String| Err(Error::InvalidDocument(fault));
        if fields.is_empty() {
            return Ok(TantivyDocument::with_capacity(0));
        }
        if let Some(name) = schema.declared_names().find(|&name| fields.contains_key(name)) {
            return invalid(format!("{name:?} is the key or a similarity field, so it cannot be an ordinary field"));
        }
        if let Some((name, _)) = fields.iter().find(|(_, value)| is_deeper_than(MAX_DEPTH, value)) {
            return invalid(format!("field {name:?} is nested more than {MAX_DEPTH} levels deep"));
        }
        let json = serde_json::to_vec(fields).map_err(std::io::Error::from)?;
        if json.len() > MAX_BYTES {
            return invalid(format!("its ordinary fields take {} bytes, but the limit is {MAX_BYTES}", json.len()));
        }
        let mut document = TantivyDocument::with_capacity(json.len() + 8);
        document.add_bytes(self.0, &json);
        Ok(document)
    }

    pub fn decode(self, document: &TantivyDocument) -> serde_json::Result<Map<String, Value>> {
        let json = document.get_first(self.0).and_then(|value| value.as_bytes());
        json.map_or_else(|| Ok(Map::new()), serde_json::from_slice)
    }
}

fn is_deeper_than(levels: usize, value: &Value) -> bool {
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(|item| is_deeper_than(levels - 1, item)),
        Value::Object(members) => levels == 0 || members.values().any(|member| is_deeper_than(levels - 1, member)),
        _ => false,
    }
}
