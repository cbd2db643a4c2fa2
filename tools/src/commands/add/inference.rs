//! What an add's settings leave unsaid, taken from the first records that have each field.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use pivotry::{Key, KeyKind, Kind, Schema, Similarity};

use super::Add;
use super::attachment::bare_field;
use crate::input::{Content, Wanted, find_in_records};
use crate::keys;
use crate::settings::{Examples, Settings, Visit, keyed};

/// The schema of a new index.
pub fn schema(settings: &Settings, command: &Add) -> Result<Schema> {
    let is_meant = !settings.similar.is_empty() || settings.key_type.is_some();
    ensure!(is_meant, "a new index needs a field to search; add --similar FIELD=DISTANCE");
    let key_kind = match (&settings.key, settings.key_type) {
        (None, None | Some(KeyKind::Automatic)) => KeyKind::Automatic,
        (None, Some(_)) => bail!("the schema file gives a key-type, but no key is named"),
        (Some(key), stated) => stated.map_or_else(|| first_key_kind(key, &command.files), Ok)?,
    };
    let (schema, fields) = (keyed(settings.key.as_deref(), key_kind), new_fields(settings, Vec::new(), command)?);
    Ok(fields.into_iter().fold(schema, |schema, (name, similarity)| schema.similar(name, similarity)).build()?)
}

/// The similarity fields of the settings that are not among the `known` ones.
pub fn new_fields(settings: &Settings, known: Vec<String>, command: &Add) -> Result<Vec<(String, Similarity)>> {
    let new = Vec::from_iter(settings.similar.iter().filter(|(name, _)| !known.contains(name)));
    let all_fields = &Vec::from_iter(known.into_iter().chain(new.iter().map(|(name, _)| name.clone())));
    new.into_iter()
        .map(|(name, stated)| {
            Ok((name.clone(), stated.clone().similarity(name, &InFiles { name, all_fields, command })?))
        })
        .collect()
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
