//! The schema of a new index: the settings, completed from the first records that have each field.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use pivotry::{Distance, Element, Key, KeyKind, Kind, Method, Object, Schema, Similarity};

use super::attachment::bare_field;
use super::sample::{find_in_records, pin_pivots};
use super::settings::{FieldSettings, Settings};
use crate::arguments::ForField;
use crate::input::{self, Content, Wanted};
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
    for (name, stated) in settings.similar {
        let distance = stated.distance.with_context(|| format!("field {name:?} has no distance"))?;
        let attachment = attached.iter().find(|attachment| attachment.field == name);
        let field = NewField {
            name: &name,
            distance,
            files: attachment.map_or(files, |attachment| std::slice::from_ref(&attachment.value)),
            takes_bare: &|| Ok(attachment.is_some() || names[bare_field(&names, attached)?] == name),
        };
        schema = schema.similar(&name, field.similarity(stated)?);
    }
    Ok(schema.build()?)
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

struct NewField<'a> {
    name: &'a str,
    distance: Distance,
    /// The files that fill it.
    files: &'a [PathBuf],
    /// Whether their bare objects are its own. An error if nobody can tell.
    takes_bare: &'a dyn Fn() -> Result<bool>,
}

impl NewField<'_> {
    fn similarity(&self, stated: FieldSettings) -> Result<Similarity> {
        let mut similarity = match self.distance.kind() {
            Kind::Vector | Kind::Bits | Kind::Points => self.shaped(&stated)?,
            _ => Similarity::vectors(self.distance, stated.width.unwrap_or_default()),
        };
        similarity = similarity.with_method(stated.method.unwrap_or(Method::Auto));
        similarity = similarity.with_compact(stated.compact.unwrap_or_default());
        similarity = stated.element.into_iter().fold(similarity, Similarity::with_element);
        similarity = stated.matrix.into_iter().fold(similarity, Similarity::with_matrix);
        similarity = stated.permutations.into_iter().fold(similarity, Similarity::with_permutations);
        if similarity.method() != Method::SurrogateText {
            return Ok(similarity);
        }
        let wanted = self.wanted(similarity.kind());
        pin_pivots(similarity, self.name, self.files, &wanted)
    }

    /// The similarity of objects that have a width, or may prove to be sparse.
    fn shaped(&self, stated: &FieldSettings) -> Result<Similarity> {
        let (name, distance) = (self.name, self.distance);
        let may_be_sparse = matches!(distance, Distance::Cosine | Distance::Dot) && stated.width.is_none();
        let kind = if may_be_sparse { Kind::Sparse } else { distance.kind() };
        let first = find_in_records(self.files, &self.wanted(kind), |_, record| {
            if matches!(record.content, Content::Bare(_)) && !(self.takes_bare)()? {
                return Ok(None);
            }
            let shape = |object| match object {
                Object::Sparse { .. } if may_be_sparse => Ok(Similarity::sparse(distance)),
                _ => with_shape_of(&object, distance, stated.width),
            };
            record.into_objects().into_iter().next().map(shape).transpose().with_context(|| format!("field {name:?}"))
        })?;
        match first.or(stated.width.map(|width| Similarity::vectors(distance, width))) {
            Some(similarity) => Ok(similarity),
            None => {
                let (paths, hint) = (listed(self.files), first_fields(self.files)?);
                bail!("{paths}: no record has a value in the field {name:?} to show its width; {hint}")
            }
        }
    }

    fn wanted(&self, kind: Kind) -> Wanted {
        let takes_bare = (self.takes_bare)().unwrap_or_default();
        Wanted { bare: takes_bare.then_some(kind), ..Wanted::one(self.name, kind) }
    }
}

fn with_shape_of(object: &Object<'_>, distance: Distance, stated_width: Option<usize>) -> Result<Similarity> {
    let (width, element) = match object {
        Object::Points { width, .. } => (*width, None),
        Object::F16(values) => (values.len(), Some(Element::F16)),
        Object::U8(values) => (values.len(), Some(Element::U8)),
        Object::I8(values) => (values.len(), Some(Element::I8)),
        Object::F32(_) | Object::F64(_) => (object.len(), None),
        Object::Sparse { .. } => bail!("it is a sparse vector, which goes with cosine or dot and has no width"),
        _ => bail!("it is a string, and {distance} takes {}", input::form(distance.kind())),
    };
    let max_width = Similarity::MAX_WIDTH;
    ensure!((1..=max_width).contains(&width), "a vector has from 1 to {max_width} values, not {width}");
    let similarity = Similarity::vectors(distance, stated_width.unwrap_or(width));
    Ok(element.filter(|_| distance.kind() == Kind::Vector).into_iter().fold(similarity, Similarity::with_element))
}

fn listed(files: &[PathBuf]) -> String {
    files.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join(", ")
}

/// Lists the first record's fields, in case a name was mistyped.
fn first_fields(files: &[PathBuf]) -> Result<String> {
    let hint = find_in_records(files, &Wanted::default(), |_, record| {
        Ok(Some(match record.content {
            Content::Named { fields, .. } => format!("the first has {:?}", fields.keys().collect::<Vec<_>>()),
            Content::Bare(_) => "the first is a bare object for another field".to_owned(),
        }))
    })?;
    Ok(hint.unwrap_or_else(|| "there are no records".to_owned()))
}
