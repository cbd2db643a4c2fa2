use std::iter;

use serde_json::{Map, Value};
use tantivy::columnar::Column;
use tantivy::schema::{
    BytesOptions, FAST, Field, IndexRecordOption, STORED, TextFieldIndexing, TextOptions, Value as _,
};
use tantivy::{SegmentReader, TantivyDocument};

use super::segment_file::prefix;
use crate::similarity::text_options;
use crate::{Analyser, Error, Method, Result, Schema};

/// Keeps a block of tantivy's store within its 32-bit offsets.
const MAX_BYTES: usize = 1 << 30;

/// Within what the JSON parser reads back.
const MAX_DEPTH: usize = 100;

/// That parser takes an object with such a member for a number, or for JSON text.
const RESERVED: &str = "$serde_json::private::";

/// A document's ordinary fields in tantivy's store, as one JSON text: its order and every digit survive.
pub(crate) struct StoredFields;

impl StoredFields {
    const JSON: Field = Field::from_field_id(0);
    /// A term for each whole value, which starts with its path.
    pub const VALUES: Field = Field::from_field_id(1);
    /// The words of all undeclared strings.
    pub const WORDS: Field = Field::from_field_id(2);

    /// tantivy's schema can only grow at its end, so undeclared fields share theirs. Each declared text has two of its
    /// own, and each field of surrogate texts one, in the order in which they were declared.
    pub fn tantivy_schema(schema: &Schema) -> tantivy::schema::Schema {
        // The words arrive analysed, and this tokenizer drops none.
        let words = TextFieldIndexing::default().set_tokenizer("whitespace").set_fieldnorms(false);
        let words = words.set_index_option(IndexRecordOption::WithFreqsAndPositions);
        let mut builder = tantivy::schema::Schema::builder();
        builder.add_bytes_field("stored", STORED);
        builder.add_bytes_field("values", BytesOptions::default().set_indexed());
        let (mut surrogates, mut next) = (Self::surrogate_fields(schema), Self::WORDS.field_id());
        for (number, (_, place)) in Self::text_places(schema).enumerate() {
            for (_, name) in surrogates.by_ref().take((place.words.field_id() - next) as usize) {
                builder.add_text_field(&name, text_options());
            }
            let suffix = if number == 0 { String::new() } else { number.to_string() };
            builder
                .add_text_field(&format!("words{suffix}"), TextOptions::default().set_indexing_options(words.clone()));
            next = builder.add_u64_field(&format!("length{suffix}"), FAST).field_id() + 1;
        }
        for (_, name) in surrogates {
            builder.add_text_field(&name, text_options());
        }
        builder.build()
    }

    /// All that have words: first the undeclared strings, which have no name, and then each declared text.
    pub fn text_places(schema: &Schema) -> impl Iterator<Item = (Option<&str>, TextPlace)> {
        let declared = schema.texts().zip(1..).map(|((name, analyser, earlier_similarities), number)| {
            let surrogates = Self::surrogate_fields(schema).filter(|&(field, _)| field < earlier_similarities).count();
            let words = Field::from_field_id(Self::WORDS.field_id() + 2 * number + surrogates as u32);
            (Some(name), TextPlace { words, analyser })
        });
        iter::once((None, TextPlace { words: Self::WORDS, analyser: schema.analyser() })).chain(declared)
    }

    /// The numbers of the similarity fields under `surrogate-text`, and their names in tantivy.
    pub fn surrogate_fields(schema: &Schema) -> impl Iterator<Item = (usize, String)> {
        let numbered = schema.similarities().enumerate();
        numbered
            .filter(|(_, (_, field))| field.method() == Method::SurrogateText)
            .map(|(field, _)| (field, prefix(field)))
    }

    /// Refuses fields that would hide a declared one, or that could not be read back.
    pub fn encode(fields: &Map<String, Value>, schema: &Schema) -> Result<TantivyDocument> {
        let invalid = |fault: String| Err(Error::InvalidDocument(fault));
        if fields.is_empty() {
            return Ok(TantivyDocument::with_capacity(0));
        }
        let is_taken = |name| schema.key_field() == Some(name) || schema.is_only_objects(name);
        if let Some(name) = schema.declared_names().find(|&name| fields.contains_key(name) && is_taken(name)) {
            return invalid(format!("{name:?} is the key or a similarity field, so it cannot be an ordinary field"));
        }
        if let Some((name, fault)) = fields.iter().find_map(|(name, value)| Some((name, unreadable(value, MAX_DEPTH)?)))
        {
            return invalid(format!("field {name:?} {fault}"));
        }
        let json = serde_json::to_vec(fields).map_err(std::io::Error::from)?;
        if json.len() > MAX_BYTES {
            return invalid(format!("its ordinary fields take {} bytes, but the limit is {MAX_BYTES}", json.len()));
        }
        let mut document = TantivyDocument::with_capacity(json.len() + 8);
        document.add_bytes(Self::JSON, &json);
        Ok(document)
    }

    pub fn decode(document: &TantivyDocument) -> serde_json::Result<Map<String, Value>> {
        Self::json(document).map_or_else(|| Ok(Map::new()), serde_json::from_slice)
    }

    pub fn json(document: &TantivyDocument) -> Option<&[u8]> {
        document.get_first(Self::JSON).and_then(|value| value.as_bytes())
    }
}

/// Where tantivy has the words of a declared text, or those of the undeclared strings.
#[derive(Clone, Copy)]
pub(crate) struct TextPlace {
    /// With positions.
    pub words: Field,
    pub analyser: Analyser,
}

impl TextPlace {
    /// The number of a document's words. Unlike tantivy's norms, it is exact, and takes no space where there are none.
    pub fn length(self) -> Field {
        Field::from_field_id(self.words.field_id() + 1)
    }

    pub fn lengths(self, segment: &SegmentReader) -> Result<Column<u64>> {
        let column = segment.fast_fields().column_opt(segment.schema().get_field_name(self.length()))?;
        Ok(column.unwrap_or_else(|| Column::build_empty_column(segment.max_doc())))
    }
}

/// Why a value that has room for so many levels would not be read back as it is.
fn unreadable(value: &Value, levels: usize) -> Option<String> {
    match value {
        Value::Array(_) | Value::Object(_) if levels == 0 => {
            Some(format!("is nested more than {MAX_DEPTH} levels deep"))
        }
        Value::Array(items) => items.iter().find_map(|item| unreadable(item, levels - 1)),
        Value::Object(members) => members.iter().find_map(|(name, member)| match name.starts_with(RESERVED) {
            true => Some(format!("has a member {name:?}, but names that start with {RESERVED:?} are reserved")),
            false => unreadable(member, levels - 1),
        }),
        _ => None,
    }
}
