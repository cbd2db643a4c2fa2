//! The ordinary fields that a schema declares.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use tantivy::schema::Field;

use super::Schema;
use crate::fields::MAX_PATH_BYTES;
use crate::storage::StoredFields;
use crate::{Analyser, FieldType, Kind, Result};

/// Each commit lists them.
const MAX_FIELDS: usize = 1_000;

/// A search for words looks each of them up in every one.
const MAX_TEXTS: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct OrdinaryField {
    pub name: String,
    #[serde(rename = "type")]
    pub field_type: FieldType,
    /// How many similarity fields were declared before it, which settles its place in tantivy's schema.
    pub after: usize,
}

impl Schema {
    /// The analyser of undeclared strings, and of the texts that name none.
    pub fn analyser(&self) -> Analyser {
        self.analyser
    }

    /// The declared ordinary fields, in the order they were declared.
    pub fn fields(&self) -> impl Iterator<Item = (&str, FieldType)> {
        self.fields.iter().map(|field| (field.name.as_str(), field.field_type))
    }

    /// What the ordinary field `name` is declared as.
    pub fn field_type(&self, name: &str) -> Option<FieldType> {
        self.fields().find(|&(known, _)| known == name).map(|(_, field_type)| field_type)
    }

    /// Where the words of a declared text are, and how they are made.
    pub(crate) fn text_field(&self, name: &str) -> Option<(Field, Analyser)> {
        let (_, place) = StoredFields::text_places(self).find(|&(known, _)| known == Some(name))?;
        Some((place.words, place.analyser))
    }

    /// The same for the undeclared strings, and then for each declared text.
    pub(crate) fn text_fields(&self) -> impl Iterator<Item = (Field, Analyser)> {
        StoredFields::text_places(self).map(|(_, place)| (place.words, place.analyser))
    }

    /// The declared texts, each with the number of similarity fields that were declared before it.
    pub(crate) fn texts(&self) -> impl Iterator<Item = (&str, Analyser, usize)> {
        self.fields.iter().filter_map(|field| Some((&*field.name, self.analyser_of(field.field_type)?, field.after)))
    }

    /// This schema with one more ordinary field.
    pub(crate) fn with_field(&self, name: &str, field_type: FieldType) -> Result<Self> {
        let added = OrdinaryField { name: name.to_owned(), field_type, after: self.similarities.len() };
        let schema = Self { fields: self.fields.iter().cloned().chain([added]).collect(), ..self.clone() };
        schema.validate().map(|()| schema)
    }

    /// `None` for the types without words.
    pub(crate) fn analyser_of(&self, field_type: FieldType) -> Option<Analyser> {
        match field_type {
            FieldType::Text => Some(self.analyser),
            FieldType::TextIn(analyser) => Some(analyser),
            _ => None,
        }
    }

    pub(super) fn validate_fields(&self) -> Result<(), String> {
        for (count, most, what) in
            [(self.fields.len(), MAX_FIELDS, "ordinary"), (self.texts().count(), MAX_TEXTS, "text")]
        {
            if count > most {
                return Err(format!("{count} {what} fields are declared, but the limit is {most}"));
            }
        }
        if !self.fields.iter().map(|field| field.after).chain([self.similarities.len()]).is_sorted() {
            return Err("its ordinary fields are out of order".to_owned());
        }
        let mut types = HashMap::new();
        for (name, field_type) in self.fields() {
            let takes_words = |kind| kind == Kind::Text && field_type.is_text();
            if !(1..=MAX_PATH_BYTES).contains(&name.len()) {
                return Err(format!("a field's name has from 1 to {MAX_PATH_BYTES} bytes, not {}", name.len()));
            } else if types.insert(name, field_type).is_some() || self.key_field() == Some(name) {
                return Err(format!("field {name:?} is declared twice"));
            } else if self.is_only_objects(name)
                && self.similarity(name).is_some_and(|field| !takes_words(field.kind()))
            {
                return Err(format!(
                    "the similarity field {name:?} cannot also be {field_type}; only one of strings can, and only text"
                ));
            }
        }
        for (name, _) in self.fields() {
            for outer in name.match_indices('.').map(|(dot, _)| &name[..dot]) {
                if let Some(field_type) = types.get(outer).filter(|&&field_type| field_type != FieldType::Json) {
                    return Err(format!("field {name:?} lies within {outer:?}, which is {field_type} and not json"));
                }
            }
        }
        Ok(())
    }

    /// How `wanted` differs from this stored schema, but for added fields and their order.
    pub(super) fn field_differences(&self, wanted: &Self) -> Vec<String> {
        let mut differences = Vec::new();
        if self.analyser != wanted.analyser {
            differences.push(format!("its analyser is {}, not {}", self.analyser, wanted.analyser));
        }
        let settled = |field_type| self.analyser_of(field_type).map_or(field_type, FieldType::TextIn);
        for (name, stored) in self.fields() {
            match wanted.field_type(name) {
                None => differences.push(format!("it also declares field {name:?} as {stored}")),
                Some(other) if settled(other) != settled(stored) => {
                    differences.push(format!("field {name:?} is {stored}, not {other}"));
                }
                Some(_) => {}
            }
        }
        differences
    }
}
