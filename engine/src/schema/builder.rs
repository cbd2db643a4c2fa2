use super::ordinary::OrdinaryField;
use super::{Schema, SimilarityField};
use crate::{Analyser, Error, FieldType, KeyKind, Result, Similarity};

/// Collects the parts of a [`Schema`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SchemaBuilder {
    keys: Vec<(KeyKind, String)>,
    similarities: Vec<SimilarityField>,
    analyser: Analyser,
    fields: Vec<(String, FieldType)>,
    draft: Option<String>,
}

impl SchemaBuilder {
    /// Each document brings a signed 64-bit key.
    pub fn integer_key(mut self, name: impl Into<String>) -> Self {
        self.keys.push((KeyKind::Integer, name.into()));
        self
    }

    /// Each document brings a string as its key.
    pub fn text_key(mut self, name: impl Into<String>) -> Self {
        self.keys.push((KeyKind::Text, name.into()));
        self
    }

    /// Declares a field that is searched by similarity.
    pub fn similar(mut self, name: impl Into<String>, similarity: Similarity) -> Self {
        self.similarities.push(SimilarityField::new(name, similarity));
        self
    }

    /// Makes the schema a stand-in for one that only the first documents will settle, as they do a vector's width. The
    /// index keeps the app's `notes`, and takes no document until [`Writer::settle_schema`](crate::Writer::settle_schema).
    pub fn draft(mut self, notes: impl Into<String>) -> Self {
        self.draft = Some(notes.into());
        self
    }

    /// Sets the analyser of undeclared strings, and of the texts that name none. It is plain by default.
    pub fn analyser(mut self, analyser: Analyser) -> Self {
        self.analyser = analyser;
        self
    }

    /// Declares an ordinary field, which then refuses values of any other type. Dots name a member of an object.
    pub fn field(mut self, name: impl Into<String>, field_type: FieldType) -> Self {
        self.fields.push((name.into(), field_type));
        self
    }

    /// Declares strings whose words are searched. It may name a similarity field of strings.
    pub fn text(self, name: impl Into<String>) -> Self {
        self.field(name, FieldType::Text)
    }

    /// Declares a text with an analyser of its own.
    pub fn text_in(self, name: impl Into<String>, analyser: Analyser) -> Self {
        self.field(name, FieldType::TextIn(analyser))
    }

    /// Declares strings that match only as a whole.
    pub fn keyword(self, name: impl Into<String>) -> Self {
        self.field(name, FieldType::Keyword)
    }

    /// Declares whole numbers.
    pub fn integer(self, name: impl Into<String>) -> Self {
        self.field(name, FieldType::Integer)
    }

    /// Declares numbers.
    pub fn float(self, name: impl Into<String>) -> Self {
        self.field(name, FieldType::Float)
    }

    /// Declares booleans.
    pub fn boolean(self, name: impl Into<String>) -> Self {
        self.field(name, FieldType::Boolean)
    }

    /// Declares dates.
    pub fn date(self, name: impl Into<String>) -> Self {
        self.field(name, FieldType::Date)
    }

    /// Declares objects whose members may have any names.
    pub fn json(self, name: impl Into<String>) -> Self {
        self.field(name, FieldType::Json)
    }

    /// Checks that there is at most one key, that names differ, and that each similarity is within its limits.
    ///
    /// # Errors
    ///
    /// [`InvalidSchema`](crate::Error::InvalidSchema), also past 1,000 similarity fields, 1,000 declared
    /// ordinary ones or 100 texts.
    pub fn build(self) -> Result<Schema> {
        let (key_kind, key_field) = match &self.keys[..] {
            [] => (KeyKind::Automatic, None),
            [(kind, name)] => (*kind, Some(name.clone())),
            [(_, first), (_, second), ..] => {
                return Err(Error::InvalidSchema(format!("{first:?} and {second:?} cannot both be the key")));
            }
        };
        let after = self.similarities.len();
        let fields =
            self.fields.into_iter().map(|(name, field_type)| OrdinaryField { name, field_type, after }).collect();
        let (similarities, draft) = (self.similarities.into(), self.draft.map(Into::into));
        let schema = Schema { key_kind, key_field, similarities, analyser: self.analyser, fields, draft };
        schema.validate()?;
        Ok(schema)
    }
}
