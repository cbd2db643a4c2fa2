//! What an add's settings leave unsaid, taken from the first records that have each field.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use pivotry::{FieldType, Key, KeyKind, Kind, Object, Schema, Similarity, did_you_mean};

use super::Add;
use super::attachment::bare_field;
use crate::commands::similarity_fields;
use crate::extraction::{picture_fields, source_field, source_type};
use crate::input::{Content, Format, KeyField, Record, Wanted, find_in_records, shown};
use crate::keys;
use crate::settings::{Examples, Settings, Visit, keyed};

/// With `--skip-bad` the first record may be a bad one, so the most of this many decide.
const VOTERS: usize = 100;

/// Whether the settings or the `stored` schema have a field of pictures.
pub fn takes_pictures(settings: &Settings, stored: Option<&Schema>) -> Result<bool> {
    let drafted = stored.map(Settings::drafted).transpose()?.flatten();
    let has_one = stored.is_some_and(|schema| picture_fields(schema).next().is_some());
    Ok(has_one || settings.take_pictures()? || drafted.map_or(Ok(false), |drafted| drafted.take_pictures())?)
}

/// The schema of a new index, unless no flag shows that one is meant.
pub fn meant_schema(settings: &Settings, command: &Add) -> Result<Schema> {
    let has_fields = !settings.similar.is_empty() || !settings.fields.is_empty();
    let is_meant = has_fields || settings.key_type.is_some() || settings.language.is_some();
    ensure!(is_meant, "a new index needs a field to search; add --similar FIELD=DISTANCE or --field FIELD=text");
    schema(settings, command)
}

pub fn schema(settings: &Settings, command: &Add) -> Result<Schema> {
    let key_kind = match (&settings.key, settings.key_type) {
        (None, None | Some(KeyKind::Automatic)) => KeyKind::Automatic,
        (None, Some(_)) => bail!("the schema file gives a key-type, but no key is named"),
        (Some(key), stated) => stated.map_or_else(|| key_kind(key, command), Ok)?,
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
    // As text, every key can be read.
    let kind = Some(settings.key_type.filter(|&kind| kind == KeyKind::Automatic).unwrap_or(KeyKind::Text));
    let key = settings.key.as_deref().or(known.key_field()).map(|name| KeyField { name: name.to_owned(), kind });
    for (name, stated) in new {
        let examples = InFiles { name, all_fields, key: key.clone(), command };
        let similarity = stated.clone().similarity(name, &examples)?;
        examples.refuse_mistyped(&similarity)?;
        // Its words would have been searched, had it been an ordinary field.
        if similarity.kind() == Kind::Text && settings.declaration(name).is_none() && examples.are_in_records()? {
            fields.ordinary.push((name, FieldType::Text));
        }
        let unstated = source_type(&similarity).filter(|_| settings.declaration(name).is_none());
        fields.ordinary.extend(unstated.map(|field_type| (name.as_str(), field_type)));
        fields.similar.push((name, similarity));
    }
    Ok(fields)
}

fn key_kind(field: &str, command: &Add) -> Result<KeyKind> {
    let (files, key) = (&command.files, Some(KeyField { name: field.to_owned(), kind: None }));
    let (mut kinds, voters) = (Vec::new(), if command.reading.skip_bad { VOTERS } else { 1 });
    find_in_records(files, &Wanted { key, reading: command.reading.clone(), ..Wanted::default() }, |_, record| {
        let key = match record.content {
            Content::Named { mut fields, .. } => keys::take(&mut fields, field)?,
            Content::Bare(_) => bail!(keys::none_in_bare_objects(field)),
        };
        kinds.push(if matches!(key, Key::Text(_)) { KeyKind::Text } else { KeyKind::Integer });
        Ok((kinds.len() == voters).then_some(()))
    })?;
    let kind = commonest(&kinds);
    kind.with_context(|| format!("{}: there is no record to show the type of the keys; give --key-type", listed(files)))
}

/// Of those that are as common, the first.
fn commonest<T: Copy + PartialEq>(items: &[T]) -> Option<T> {
    items.iter().copied().min_by_key(|item| Reverse(items.iter().filter(|&other| other == item).count()))
}

/// The objects that an add brings for the field `name`.
struct InFiles<'a> {
    name: &'a str,
    all_fields: &'a [String],
    key: Option<KeyField>,
    command: &'a Add,
}

impl InFiles<'_> {
    fn attached(&self) -> Option<&PathBuf> {
        self.command.attach.iter().find(|attachment| attachment.field == self.name).map(|attachment| &attachment.value)
    }

    fn files(&self) -> &[PathBuf] {
        self.attached().map_or(&self.command.files, std::slice::from_ref)
    }

    /// No objects, but whatever helps to find a table's header.
    fn wanted(&self) -> Wanted {
        let reading = &self.command.reading;
        let key = self.key.clone();
        match self.attached() {
            Some(path) => Wanted { reading: reading.beside(path), ..Wanted::default() },
            None => Wanted { key, reading: reading.clone(), ..Wanted::default() },
        }
    }

    fn with_objects(&self, kind: Kind) -> Wanted {
        let bare = self.takes_bare().unwrap_or_default().then_some(kind);
        Wanted { named: vec![(self.name.to_owned(), kind)], bare, bare_slot: bare.map(|_| 0), ..self.wanted() }
    }

    fn are_in_records(&self) -> Result<bool> {
        let wanted = self.with_objects(Kind::Text);
        if wanted.reading.lent.is_some() || self.files().is_empty() {
            return Ok(true);
        }
        let has_words = |file: &PathBuf| wanted.reading.format.or(Format::of(file)).is_some_and(Format::has_words);
        let is_named = |_: &_, record: Record| Ok(Some(matches!(record.content, Content::Named { .. })));
        Ok(self.files().first().is_some_and(has_words)
            && find_in_records(self.files(), &wanted, is_named)? != Some(false))
    }

    /// A field may start empty, but not because the records have it under nearly its name.
    fn refuse_mistyped(&self, similarity: &Similarity) -> Result<()> {
        let is_read = similarity.recipe().is_none();
        let (name, mut hint) = (source_field(self.name, similarity), None);
        let sources = vec![name.to_owned()];
        let wanted = if is_read { self.with_objects(similarity.kind()) } else { Wanted { sources, ..self.wanted() } };
        let is_meant = find_in_records(self.files(), &wanted, |_, record| {
            let Content::Named { objects, fields } = record.content else { return Ok(Some(())) };
            let others = fields.keys().map(String::as_str).filter(|&other| !self.is_taken(other));
            let hint = hint.get_or_insert_with(|| did_you_mean(name, others));
            Ok((hint.is_empty() || fields.contains_key(name) || objects.iter().any(Option::is_some)).then_some(()))
        });
        // A record's own fault is told when it is added.
        match hint.filter(|_| matches!(is_meant, Ok(None))) {
            Some(hint) => bail!("{}: no record has a field {name:?}{hint}", listed(self.files())),
            None => Ok(()),
        }
    }

    fn is_taken(&self, name: &str) -> bool {
        self.all_fields.iter().chain(self.key.as_ref().map(|key| &key.name)).any(|field| field == name)
    }

    /// The width of most of the first vectors, if bad records are to be skipped.
    fn usual_width(&self, wanted: &Wanted) -> Result<Option<usize>> {
        let mut widths = Vec::new();
        if wanted.reading.skip_bad {
            find_in_records(self.files(), wanted, |_, record| {
                widths.extend(record.into_objects().first().map(dense_width));
                Ok((widths.len() == VOTERS).then_some(()))
            })?;
        }
        Ok(commonest(&widths).flatten())
    }

    /// Whether the files' bare objects are this field's. An error if nobody can tell.
    fn takes_bare(&self) -> Result<bool> {
        Ok(self.attached().is_some()
            || self.all_fields[bare_field(self.all_fields, &self.command.attach)?] == self.name)
    }
}

impl Examples for InFiles<'_> {
    fn scan(&self, kind: Kind, visit: Visit<'_>) -> Result<()> {
        let wanted = self.with_objects(kind);
        let usual_width = self.usual_width(&wanted)?;
        let found = find_in_records(self.files(), &wanted, |path, record| {
            if matches!(record.content, Content::Bare(_)) && !self.takes_bare()? {
                return Ok(None);
            }
            let position = record.position;
            let is_usual = |object: &Object| usual_width.is_none() || dense_width(object) == usual_width;
            for object in record.into_objects().into_iter().filter(is_usual) {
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
        if self.files().is_empty() {
            return Ok(format!("field {:?} has no data {purpose}; state that in its settings, or reindex", self.name));
        }
        let hint = find_in_records(self.files(), &self.wanted(), |_, record| {
            Ok(Some(match record.content {
                Content::Named { fields, .. } => {
                    let hint = did_you_mean(self.name, fields.keys().map(String::as_str));
                    format!("the first has {:?}{hint}", fields.keys().collect::<Vec<_>>())
                }
                Content::Bare(_) => "the first is a bare object for another field".to_owned(),
            }))
        })?;
        let (paths, hint) = (listed(self.files()), hint.as_deref().unwrap_or("there are no records"));
        Ok(format!("{paths}: no record has a value in the field {:?} {purpose}; {hint}", self.name))
    }
}

fn dense_width(object: &Object) -> Option<usize> {
    Some(object.to_f64s().len()).filter(|&width| width > 0)
}

fn listed(files: &[PathBuf]) -> String {
    files.iter().map(|file| shown(file)).collect::<Vec<_>>().join(", ")
}
