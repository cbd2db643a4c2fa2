//! What an add's settings leave unsaid, taken from the first records that have each field.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use pivotry::{FieldType, Key, KeyKind, Kind, Schema, Similarity};

use super::Add;
use super::attachment::bare_field;
use crate::commands::export::has_extension;
use crate::commands::similarity_fields;
use crate::input::{Content, Record, Wanted, find_in_records};
use crate::keys;
use crate::settings::{Examples, Settings, Visit, keyed};

/// The schema of a new index.
pub fn schema(settings: &Settings, command: &Add) -> Result<Schema> {
    let has_fields = !settings.similar.is_empty() || !settings.fields.is_empty();
    let is_meant = has_fields || settings.key_type.is_some() || settings.language.is_some();
    ensure!(is_meant, "a new index needs a field to search; add --similar FIELD=DISTANCE or --field FIELD=text");
    let key_kind = match (&settings.key, settings.key_type) {
        (None, None | Some(KeyKind::Automatic)) => KeyKind::Automatic,
        (None, Some(_)) => bail!("the schema file gives a key-type, but no key is named"),
        (Some(key), stated) => stated.map_or_else(|| first_key_kind(key, &command.files), Ok)?,
    };
    let schema = keyed(settings.key.as_deref(), key_kind).analyser(settings.language.unwrap_or_default());
    let NewFields { similar, ordinary } = new_fields(settings, &Schema::builder().build()?, command)?;
    let schema = similar.into_iter().fold(schema, |schema, (name, similarity)| schema.similar(name, similarity));
    Ok(ordinary.into_iter().fold(schema, |schema, (name, field_type)| schema.field(name, field_type)).build()?)
}

pub struct NewFields<'a> {
    pub similar: Vec<(&'a str, Similarity)>,
    pub ordinary: Vec<(&'a str, FieldType)>,
}

/// The fields of the settings that the `known` schema lacks.
pub fn new_fields<'a>(settings: &'a Settings, known: &Schema, command: &Add) -> Result<NewFields<'a>> {
    let new = Vec::from_iter(settings.similar.iter().filter(|(name, _)| known.similarity(name).is_none()));
    let all_fields =
        &Vec::from_iter(similarity_fields(known).into_iter().chain(new.iter().map(|(name, _)| name.clone())));
    let ordinary = settings.declared().filter(|(name, _)| known.field_type(name).is_none()).collect();
    let mut fields = NewFields { similar: Vec::new(), ordinary };
    for (name, stated) in new {
        let examples = InFiles { name, all_fields, command };
        let similarity = stated.clone().similarity(name, &examples)?;
        // Its words would have been searched, had it been an ordinary field.
        if similarity.kind() == Kind::Text && settings.declaration(name).is_none() && examples.are_in_records()? {
            fields.ordinary.push((name, FieldType::Text));
        }
        fields.similar.push((name, similarity));
    }
    Ok(fields)
}

fn first_key_kind(field: &str, files: &[PathBuf]) -> Result<KeyKind> {
    let kind = find_in_records(files, &Wanted::default(), |_, record| {
        let key = match record.content {
            Content::Named { mut fields, .. } => keys::take(&mut fields, field)?,
            Content::Bare(_) => bail!(keys::none_in_bare_objects(field)),
        };
        Ok(Some(if matches!(key, Key::Text(_)) { KeyKind::Text } else { KeyKind::Integer }))
    })?;
    kind.with_context(|| {
        format!("{}: there is no record to show the type of the keys; give a key-type with --schema", listed(files))
    })
}

/// The objects that an add brings for the field `name`.
struct InFiles<'a> {
    name: &'a str,
    all_fields: &'a [String],
    command: &'a Add,
}

impl InFiles<'_> {
    fn attached(&self) -> Option<&PathBuf> {
        self.command.attach.iter().find(|attachment| attachment.field == self.name).map(|attachment| &attachment.value)
    }

    fn files(&self) -> &[PathBuf] {
        self.attached().map_or(&self.command.files, std::slice::from_ref)
    }

    fn are_in_records(&self) -> Result<bool> {
        let is_named = |_: &_, record: Record| Ok(Some(matches!(record.content, Content::Named { .. })));
        let first = find_in_records(self.files(), &Wanted::default(), is_named)?;
        Ok(first.unwrap_or_else(|| !self.files().iter().any(|file| has_extension(file, &["txt"]))))
    }

    /// Whether the files' bare objects are this field's. An error if nobody can tell.
    fn takes_bare(&self) -> Result<bool> {
        Ok(self.attached().is_some()
            || self.all_fields[bare_field(self.all_fields, &self.command.attach)?] == self.name)
    }
}

impl Examples for InFiles<'_> {
    fn scan(&self, kind: Kind, visit: Visit<'_>) -> Result<()> {
        let bare = self.takes_bare().unwrap_or_default().then_some(kind);
        let found = find_in_records(self.files(), &Wanted { bare, ..Wanted::one(self.name, kind) }, |path, record| {
            if matches!(record.content, Content::Bare(_)) && !self.takes_bare()? {
                return Ok(None);
            }
            let position = record.position;
            for object in record.into_objects() {
                if visit(object, &|| position.in_file(path))?.is_break() {
                    return Ok(Some(()));
                }
            }
            Ok(None)
        });
        found.map(drop)
    }

    /// Lists the first record's fields, in case a name was mistyped.
    fn lack(&self, purpose: &str) -> Result<String> {
        let hint = find_in_records(self.files(), &Wanted::default(), |_, record| {
            Ok(Some(match record.content {
                Content::Named { fields, .. } => format!("the first has {:?}", fields.keys().collect::<Vec<_>>()),
                Content::Bare(_) => "the first is a bare object for another field".to_owned(),
            }))
        })?;
        let (paths, hint) = (listed(self.files()), hint.as_deref().unwrap_or("there are no records"));
        Ok(format!("{paths}: no record has a value in the field {:?} {purpose}; {hint}", self.name))
    }
}

fn listed(files: &[PathBuf]) -> String {
    files.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join(", ")
}
