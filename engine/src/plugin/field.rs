//! A similarity field in tantivy's schema, and its objects in tantivy's documents.

use std::sync::Arc;
use std::{fmt, io};

use serde::Deserialize;
use serde_json::Value;
use tantivy::schema::{Field, FieldEntry, FieldType, OwnedValue, Schema, SchemaBuilder, is_valid_field_name};
use tantivy::{DocAddress, Searcher, TantivyDocument};

use super::registered::Registered;
use crate::{ColumnStats, Error, Method, Object, Result, Similarity, Unfit};

/// The name of our type in tantivy's schema.
const TYPE: &str = "pivotry";

/// Within the 32-bit offsets of tantivy's documents.
const MOST_BYTES: usize = 1 << 30;

/// A similarity field of a tantivy schema. Cheap to clone.
#[derive(Clone)]
pub struct SimilarityField {
    field: Field,
    name: Arc<str>,
    similarity: Arc<Similarity>,
    /// A checksum of the name and the settings, which can be large.
    pub(super) stamp: u32,
}

impl SimilarityField {
    /// Adds a field to a schema. tantivy keeps the settings with the index. Like its own methods, this panics if the
    /// name is taken.
    ///
    /// # Errors
    ///
    /// [`InvalidSchema`](crate::Error::InvalidSchema) for invalid settings, the method `surrogate-text` or a name that
    /// tantivy refuses. [`MissingDistance`](crate::Error::MissingDistance).
    pub fn declare(schema: &mut SchemaBuilder, name: &str, similarity: Similarity) -> Result<Self> {
        validate(name, &similarity)?;
        let settings = serde_json::to_value(&similarity).map_err(io::Error::from)?;
        Ok(Self::new(schema.add_custom_field(name, TYPE, settings.clone()), name, similarity, &settings))
    }

    /// Finds a field that was declared, as in the schema of an index that has been opened.
    pub fn of(schema: &Schema, name: &str) -> Result<Self> {
        let fields = Self::all(schema)?;
        let known = || fields.iter().map(|field| field.name().to_owned()).collect();
        let found = fields.iter().find(|field| field.name() == name).cloned();
        found.ok_or_else(|| Error::UnknownField { field: name.to_owned(), known: known() })
    }

    pub(super) fn all(schema: &Schema) -> Result<Vec<Self>> {
        let ours = schema.fields().filter_map(|(field, entry)| Some((field, entry.name(), settings(entry)?)));
        let read = |(field, name, settings): (Field, &str, &Value)| {
            let similarity = Similarity::deserialize(settings).map_err(|error| invalid(name, error))?;
            validate(name, &similarity).map(|()| Self::new(field, name, similarity, settings))
        };
        ours.map(read).collect()
    }

    fn new(field: Field, name: &str, similarity: Similarity, settings: &Value) -> Self {
        let stamp = crc32fast::hash(format!("{name}{settings}").as_bytes());
        Self { field, name: name.into(), similarity: similarity.into(), stamp }
    }

    /// tantivy's number for it.
    pub fn field(&self) -> Field {
        self.field
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its settings.
    pub fn similarity(&self) -> &Similarity {
        &self.similarity
    }

    /// Adds an object to a document, which may have any number. One that is unfit leaves the document as it was.
    ///
    /// # Errors
    ///
    /// [`UnfitObject`](crate::Error::UnfitObject), also past 1 GiB.
    pub fn add<'a>(&self, document: &mut TantivyDocument, object: impl Into<Object<'a>>) -> Result<()> {
        self.sealed(&object.into()).map(|value| document.add_custom(self.field, &value))
    }

    /// Checks an object and makes it a value, for a document of your own type.
    pub fn value<'a>(&self, object: impl Into<Object<'a>>) -> Result<OwnedValue> {
        self.sealed(&object.into()).map(OwnedValue::Custom)
    }

    /// A live document's objects, in the order in which they were added. tantivy's store does not have them.
    pub fn objects(&self, searcher: &Searcher, address: DocAddress) -> Result<Vec<Object<'static>>> {
        let DocAddress { segment_ord, doc_id: doc } = address;
        let reader = searcher.segment_readers().get(segment_ord as usize);
        let reader = reader.filter(|reader| doc < reader.max_doc() && !reader.is_deleted(doc));
        let reader = reader.ok_or_else(|| Error::InvalidSearch(format!("there is no live document at {address:?}")))?;
        let rows = Registered::open(self, reader)?.column.rows_of(doc)?;
        Ok(rows.iter().map(|row| self.similarity.decode(row)).collect())
    }

    /// What each of the searcher's segments holds for the field, and what its method chose.
    pub fn stats(&self, searcher: &Searcher) -> Result<Vec<ColumnStats>> {
        searcher.segment_readers().iter().map(|reader| Ok(Registered::open(self, reader)?.column.stats())).collect()
    }

    /// The object's row, and a seal that tells the segment's writer that it was checked for this field.
    fn sealed(&self, object: &Object) -> Result<Vec<u8>> {
        let mut value = Vec::new();
        self.similarity.encode(object, &mut value).map_err(|cause| self.unfit(cause))?;
        if value.len() > MOST_BYTES {
            return Err(
                self.unfit(Unfit::new(format!("it takes {} bytes, but the limit is {MOST_BYTES}", value.len())))
            );
        }
        value.extend(self.seal(&value));
        Ok(value)
    }

    /// The row in a value that [`Self::sealed`] made.
    pub(super) fn unsealed<'a>(&self, value: &'a [u8]) -> Option<&'a [u8]> {
        value.split_last_chunk().filter(|(row, seal)| self.seal(row) == **seal).map(|(row, _)| row)
    }

    fn seal(&self, row: &[u8]) -> [u8; 4] {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.stamp);
        hasher.update(row);
        hasher.finalize().to_le_bytes()
    }

    pub(super) fn unfit(&self, cause: Unfit) -> Error {
        Error::UnfitObject { field: self.name().to_owned(), key: None, cause }
    }
}

impl fmt::Debug for SimilarityField {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?}: {}", self.name, self.similarity)
    }
}

fn settings(entry: &FieldEntry) -> Option<&Value> {
    let FieldType::Custom(options) = entry.field_type() else { return None };
    (options.type_name() == TYPE).then(|| options.params())
}

fn validate(name: &str, similarity: &Similarity) -> Result<()> {
    if !is_valid_field_name(name) {
        return Err(invalid(name, "tantivy takes no name that is empty or starts with a hyphen"));
    }
    if similarity.method() == Method::SurrogateText {
        return Err(invalid(name, "surrogate-text is only for pivotry's own indexes; mi-file ranks the same way"));
    }
    similarity.validate().map_err(|unfit| invalid(name, unfit))?;
    similarity.require_distance(name)
}

fn invalid(name: &str, cause: impl fmt::Display) -> Error {
    Error::InvalidSchema(format!("field {name:?}: {cause}"))
}

/// Names the first field in which the schemas differ.
pub(super) fn require_same_fields(stored: &Schema, wanted: &Schema) -> Result<()> {
    let [mut stored, mut wanted] = [stored, wanted].map(|schema| schema.fields().map(|(_, entry)| entry));
    let similarity = |entry| Similarity::deserialize(settings(entry)?).ok();
    loop {
        let difference = match (stored.next(), wanted.next()) {
            (None, None) => return Ok(()),
            (stored, wanted) if stored == wanted => continue,
            (Some(stored), None) => format!("it also has the field {:?}", stored.name()),
            (None, Some(wanted)) => format!("it has no field {:?}", wanted.name()),
            (Some(stored), Some(wanted)) => match (stored.name(), similarity(stored).zip(similarity(wanted))) {
                (name, _) if name != wanted.name() => format!("it has {name:?} in the place of {:?}", wanted.name()),
                (name, Some((stored, wanted))) => stored.difference(name, &wanted),
                (name, None) => format!("field {name:?} has another type or other options"),
            },
        };
        return Err(Error::SchemaMismatch(difference));
    }
}
