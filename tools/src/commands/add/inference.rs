//! The schema of a new index: the settings, completed from the first records that have each field.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use pivotry::{Element, Key, KeyKind, Method, Object, Schema, Similarity};

use super::attachment::bare_field;
use super::settings::{FieldSettings, Settings};
use crate::arguments::ForField;
use crate::input::{Content, Input, Record};
use crate::keys;

pub fn schema(settings: Settings, files: &[PathBuf], attached: &[ForField<PathBuf>]) -> Result<Schema> {
    ensure!(!settings.similar.is_empty(), "a new index needs a field to search; add --similar FIELD=DISTANCE");
    let mut schema = Schema::builder();
    match (&settings.key, settings.key_type) {
        (None, None | Some(KeyKind::Automatic)) => {}
        (None, Some(_)) => bail!("the schema file gives a key-type, but no key is named"),
        (Some(key), Some(KeyKind::Automatic)) => bail!("automatic keys have no field, but {key:?} is named as the key"),
        (Some(key), stated) => {
            let kind = stated.map_or_else(|| first_key_kind(key, files), Ok)?;
            schema = if kind == KeyKind::Text { schema.text_key(key) } else { schema.integer_key(key) };
        }
    }

    let names: Vec<_> = settings.similar.keys().cloned().collect();
    for (name, field) in &settings.similar {
        let attachment = attached.iter().find(|attachment| attachment.field == *name);
        let sources = attachment.map_or(files, |attachment| std::slice::from_ref(&attachment.value));
        let takes_bare = || Ok(attachment.is_some() || names[bare_field(&names, attached)?] == *name);
        schema = schema.similar(name, similarity(name, *field, sources, takes_bare)?);
    }
    Ok(schema.build()?)
}

fn first_key_kind(field: &str, files: &[PathBuf]) -> Result<KeyKind> {
    let kind = find_in_records(files, &[], |record| {
        let key = match record.content {
            Content::Named { mut fields, .. } => keys::take(&mut fields, field)?,
            Content::Bare(_) => bail!(keys::none_in_bare_vectors(field)),
        };
        Ok(Some(if matches!(key, Key::Text(_)) { KeyKind::Text } else { KeyKind::Integer }))
    })?;
    kind.with_context(|| {
        format!("{}: there is no record to show the type of the keys; give a key-type with --schema", listed(files))
    })
}

fn similarity(
    name: &str,
    stated: FieldSettings,
    files: &[PathBuf],
    takes_bare: impl Fn() -> Result<bool>,
) -> Result<Similarity> {
    let distance = stated.distance.with_context(|| format!("field {name:?} has no distance"))?;
    let first = find_in_records(files, &[name.to_owned()], |record| {
        if matches!(record.content, Content::Bare(_)) && !takes_bare()? {
            return Ok(None);
        }
        record.into_objects().first().map(shape_of).transpose().with_context(|| format!("field {name:?}"))
    })?;
    let Some(width) = stated.width.or(first.map(|(width, _)| width)) else {
        let (paths, hint) = (listed(files), first_fields(files)?);
        bail!("{paths}: no record has a vector in the field {name:?} to show its width; {hint}");
    };
    let element = stated.element.or(first.map(|(_, element)| element)).unwrap_or(Element::F32);
    Ok(Similarity::vectors(distance, width).with_element(element).with_method(stated.method.unwrap_or(Method::Auto)))
}

fn listed(files: &[PathBuf]) -> String {
    files.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join(", ")
}

/// Lists the first record's fields, in case a name was mistyped.
fn first_fields(files: &[PathBuf]) -> Result<String> {
    let hint = find_in_records(files, &[], |record| {
        Ok(Some(match record.content {
            Content::Named { fields, .. } => format!("the first has {:?}", fields.keys().collect::<Vec<_>>()),
            Content::Bare(_) => "the first is a bare vector for another field".to_owned(),
        }))
    })?;
    Ok(hint.unwrap_or_else(|| "there are no records".to_owned()))
}

fn shape_of(vector: &Object<'_>) -> Result<(usize, Element)> {
    let (width, max_width) = (vector.len(), Similarity::MAX_WIDTH);
    ensure!((1..=max_width).contains(&width), "a vector has from 1 to {max_width} values, not {width}");
    let element = match vector {
        Object::F16(_) => Element::F16,
        Object::U8(_) => Element::U8,
        Object::I8(_) => Element::I8,
        _ => Element::F32,
    };
    Ok((width, element))
}

/// Reads only as far as the first record in which `find` finds something.
fn find_in_records<T>(
    files: &[PathBuf],
    vector_fields: &[String],
    mut find: impl FnMut(Record<'_>) -> Result<Option<T>>,
) -> Result<Option<T>> {
    for path in files {
        let mut input = Input::open(path, vector_fields)?;
        while let Some(record) = input.next_record()? {
            let position = record.position;
            if let Some(found) = find(record).with_context(|| position.in_file(path))? {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}
