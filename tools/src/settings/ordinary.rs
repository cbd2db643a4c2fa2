//! What the settings say about ordinary fields.

use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Result, ensure};
use pivotry::{FieldType, Kind, Schema, Unfit};
use serde::{Deserialize, Serialize};

use super::Settings;

const UNDECLARED: &str = "undeclared";

/// A field's type, or the wish that it have none.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(into = "String", try_from = "String")]
pub struct Declaration(pub Option<FieldType>);

impl Settings {
    pub(crate) fn declaration(&self, name: &str) -> Option<Declaration> {
        self.fields.iter().find(|(known, _)| known == name).map(|&(_, declaration)| declaration)
    }

    /// The fields that are given a type.
    pub(crate) fn declared(&self) -> impl Iterator<Item = (&str, FieldType)> {
        self.fields.iter().filter_map(|(name, declaration)| Some((name.as_str(), declaration.0?)))
    }

    /// Takes the language and the declarations that `others` state, in place of its own.
    pub(crate) fn redeclare_as(&mut self, others: &Self) {
        self.language = others.language.or(self.language);
        self.fields.retain(|(name, _)| others.declaration(name).is_none());
        self.fields.extend_from_slice(&others.fields);
    }

    /// Refuses a language or types that an existing index does not have.
    pub(super) fn check_ordinary_fields(&self, schema: &Schema) -> Result<()> {
        let (stored, wanted) = (schema.analyser(), self.language.unwrap_or(schema.analyser()));
        ensure!(stored == wanted, "the language cannot change without `pivotry reindex`: it is {stored}, not {wanted}");
        for (name, stored) in schema.fields().map(|(name, stored)| (name, Declaration(Some(stored)))) {
            let wanted = self.declaration(name).unwrap_or(stored);
            ensure!(
                stored == wanted,
                "field {name:?} cannot change without `pivotry reindex`: it is {stored}, not {wanted}"
            );
        }
        Ok(())
    }
}

/// Those that make an index's fields again. A similarity field of strings would be text unless it said otherwise.
pub(super) fn declarations(schema: &Schema) -> Vec<(String, Declaration)> {
    let strings = schema.similarities().filter(|(_, field)| field.kind() == Kind::Text);
    let without_words = strings.filter(|(name, _)| schema.field_type(name).is_none()).map(|(name, _)| (name, None));
    let declared = schema.fields().map(|(name, field_type)| (name, Some(field_type)));
    declared.chain(without_words).map(|(name, field_type)| (name.to_owned(), Declaration(field_type))).collect()
}

impl Display for Declaration {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            Some(field_type) => field_type.fmt(formatter),
            None => formatter.pad(UNDECLARED),
        }
    }
}

impl FromStr for Declaration {
    type Err = Unfit;

    fn from_str(name: &str) -> Result<Self, Unfit> {
        (!name.eq_ignore_ascii_case(UNDECLARED)).then(|| name.parse()).transpose().map(Self)
    }
}

impl From<Declaration> for String {
    fn from(declaration: Declaration) -> Self {
        declaration.to_string()
    }
}

impl TryFrom<String> for Declaration {
    type Error = Unfit;

    fn try_from(name: String) -> Result<Self, Unfit> {
        name.parse()
    }
}
