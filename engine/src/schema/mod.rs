mod builder;
mod ordinary;

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::builder::SchemaBuilder;
use self::ordinary::OrdinaryField;
use crate::{Analyser, Error, KeyKind, Result, Similarity};

/// Every segment has a column for each, whether or not its documents do.
const MAX_SIMILARITIES: usize = 1_000;

/// An index's kind of key, its similarity fields, and those ordinary fields that are declared. Cheap to clone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema {
    key_kind: KeyKind,
    key_field: Option<String>,
    /// A field's place here is its number, which names its sections in segment files.
    similarities: Arc<[SimilarityField]>,
    #[serde(default, skip_serializing_if = "is_plain")]
    analyser: Analyser,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    fields: Arc<[OrdinaryField]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    draft: Option<Arc<str>>,
}

fn is_plain(analyser: &Analyser) -> bool {
    *analyser == Analyser::Plain
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        // Each commit compares clones, and pivots and matrices can be large.
        (self.key_kind, &self.key_field) == (other.key_kind, &other.key_field)
            && (self.analyser, &self.fields, &self.draft) == (other.analyser, &other.fields, &other.draft)
            && (Arc::ptr_eq(&self.similarities, &other.similarities) || self.similarities == other.similarities)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SimilarityField {
    name: String,
    similarity: Similarity,
    /// If a purge has changed the pinned pivots: the settings as they were declared, without those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    before_purge: Option<Similarity>,
}

impl SimilarityField {
    fn new(name: impl Into<String>, similarity: Similarity) -> Self {
        Self { name: name.into(), similarity, before_purge: None }
    }

    fn was_declared_as(&self, wanted: &Similarity) -> bool {
        self.similarity == *wanted || wanted.has_pins() && self.before_purge == Some(wanted.unpinned())
    }
}

impl Schema {
    /// Starts a schema with automatic keys and no fields.
    pub fn builder() -> SchemaBuilder {
        SchemaBuilder::default()
    }

    /// The name of the key, unless keys are automatic.
    pub fn key_field(&self) -> Option<&str> {
        self.key_field.as_deref()
    }

    /// The keys that the index takes.
    pub fn key_kind(&self) -> KeyKind {
        self.key_kind
    }

    /// The app's own account of the fields, if the schema [waits for its first documents](SchemaBuilder::draft).
    pub fn draft(&self) -> Option<&str> {
        self.draft.as_deref()
    }

    /// The similarity field called `name`.
    pub fn similarity(&self, name: &str) -> Option<&Similarity> {
        self.similarities().find(|&(known, _)| known == name).map(|(_, similarity)| similarity)
    }

    /// The similarity fields, in the order they were declared.
    pub fn similarities(&self) -> impl Iterator<Item = (&str, &Similarity)> {
        self.similarities.iter().map(|field| (field.name.as_str(), &field.similarity))
    }

    /// The number and settings of a similarity field.
    pub(crate) fn resolve(&self, name: &str) -> Result<(usize, &Similarity)> {
        match self.similarities().enumerate().find(|&(_, (known, _))| known == name) {
            Some((number, (_, similarity))) => Ok((number, similarity)),
            None => {
                let known = self.similarities().map(|(known, _)| known.to_owned()).collect();
                Err(Error::UnknownField { field: name.to_owned(), known })
            }
        }
    }

    /// This schema with one more field. The others keep their numbers.
    pub(crate) fn with(&self, name: &str, similarity: Similarity) -> Result<Self> {
        let similarities = self.similarities.iter().cloned().chain([SimilarityField::new(name, similarity)]).collect();
        let schema = Self { similarities, ..self.clone() };
        schema.validate().map(|()| schema)
    }

    /// This schema with the settings that a purge gives each field by its number, if any.
    pub(crate) fn purged(&self, purge: impl Fn(usize, &Similarity) -> Result<Option<Similarity>>) -> Result<Self> {
        let mut fields = self.similarities.to_vec();
        for (number, field) in fields.iter_mut().enumerate() {
            if let Some(purged) = purge(number, &field.similarity)? {
                field.before_purge.get_or_insert(field.similarity.unpinned());
                field.similarity = purged;
            }
        }
        Ok(Self { similarities: fields.into(), ..self.clone() })
    }

    /// This schema without pinned pivots, which are copies of objects. It may not be valid.
    pub(crate) fn unpinned(&self) -> Self {
        let unpinned = |field: &SimilarityField| SimilarityField::new(&field.name, field.similarity.unpinned());
        if !self.similarities().any(|(_, similarity)| similarity.has_pins()) {
            return self.clone();
        }
        Self { similarities: self.similarities.iter().map(unpinned).collect(), ..self.clone() }
    }

    /// The names of the key and the similarity fields.
    pub(crate) fn declared_names(&self) -> impl Iterator<Item = &str> {
        self.key_field().into_iter().chain(self.similarities().map(|(name, _)| name))
    }

    /// Whether `name` is a similarity field that no ordinary one may be called.
    pub(crate) fn is_only_objects(&self, name: &str) -> bool {
        self.similarity(name).is_some_and(|similarity| !similarity.shares_its_name())
    }

    /// Checks what the builder would, since a schema can also be deserialised.
    pub(crate) fn validate(&self) -> Result<()> {
        let invalid = |fault: String| Err(Error::InvalidSchema(fault));
        if self.key_field.is_none() != (self.key_kind == KeyKind::Automatic) {
            return invalid("integer and text keys have a field name, and automatic keys have none".to_owned());
        }
        if self.similarities.len() > MAX_SIMILARITIES {
            let count = self.similarities.len();
            return invalid(format!("{count} similarity fields are declared, but the limit is {MAX_SIMILARITIES}"));
        }
        let mut names = HashSet::new();
        for name in self.declared_names() {
            if name.is_empty() {
                return invalid("a field's name is empty".to_owned());
            }
            if !names.insert(name) {
                return invalid(format!("field {name:?} is declared twice"));
            }
        }
        for (name, source) in self.similarities().filter_map(|(name, field)| Some((name, field.source()?))) {
            if self.key_field() == Some(source) || self.is_only_objects(source) {
                return invalid(format!("field {name:?} must be made from an ordinary field, which {source:?} is not"));
            }
        }
        self.validate_fields().or_else(invalid)?;
        self.similarities().try_for_each(|(name, similarity)| {
            similarity.validate().or_else(|unfit| invalid(format!("field {name:?}: {unfit}")))
        })
    }

    /// Fails if a custom distance is not registered.
    pub(crate) fn require_distances(&self) -> Result<()> {
        self.similarities().try_for_each(|(name, similarity)| similarity.require_distance(name))
    }

    /// Names every way in which `wanted` differs from this stored schema, but for added fields and their order.
    pub(crate) fn check_within(&self, wanted: &Self) -> Result<()> {
        let mut differences = Vec::new();
        if (self.key_kind, &self.key_field) != (wanted.key_kind, &wanted.key_field) {
            differences.push(format!("it has {}, not {}", self.describe_keys(), wanted.describe_keys()));
        }
        for field in self.similarities.iter() {
            let (name, stored) = (&field.name, &field.similarity);
            match wanted.similarity(name) {
                None => differences.push(format!("it also has the similarity field {name:?}")),
                Some(other) if !field.was_declared_as(other) => differences.push(stored.difference(name, other)),
                Some(_) => {}
            }
        }
        differences.extend(self.field_differences(wanted));
        if differences.is_empty() { Ok(()) } else { Err(Error::SchemaMismatch(differences.join("; "))) }
    }

    fn describe_keys(&self) -> String {
        let name = self.key_field().unwrap_or_default();
        match self.key_kind {
            KeyKind::Integer => format!("the integer key {name:?}"),
            KeyKind::Text => format!("the text key {name:?}"),
            KeyKind::Automatic => "automatic keys".to_owned(),
        }
    }
}
