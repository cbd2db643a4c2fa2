//! The objects that an index holds, those that are still the values of an ordinary field among them.

use std::path::Path;

use anyhow::{Context, Result, bail};
use pivotry::{Document, Error, Kind, Object, Searcher};
use serde_json::Value;

use crate::extraction::{Extractors, Made, anchored};
use crate::settings::{Examples, Visit};
use crate::{input, keys};

/// The field `name` of an index.
pub struct InIndex<'a> {
    pub searcher: &'a Searcher,
    pub name: &'a str,
}

impl InIndex<'_> {
    /// Whether a document has it as an ordinary field.
    pub fn is_in_any_document(&self) -> Result<bool> {
        for document in self.searcher.documents() {
            if document?.fields().contains_key(self.name) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Examples for InIndex<'_> {
    fn scan(&self, kind: Kind, visit: Visit<'_>) -> Result<()> {
        for document in self.searcher.documents() {
            let document = document?;
            let stored = document.objects(self.name).map(Object::from);
            for object in stored.chain(parsed(&document, self.name, kind)?) {
                if visit(object, &|| place(&document)).with_context(|| place(&document))?.is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn lack(&self, purpose: &str) -> Result<String> {
        Ok(format!("no document has a value in the field {:?} {purpose}", self.name))
    }
}

/// Turns the ordinary field `name` into objects, as `add` would have read it.
pub fn with_objects_from_json(document: Document<'static>, name: &str, kind: Kind) -> Result<Document<'static>, Error> {
    let objects = parsed(&document, name, kind).map_err(|error| Error::InvalidDocument(format!("{error:#}")))?;
    Ok(objects
        .into_iter()
        .fold(document.without(name), |document, object| document.with_object(name.to_owned(), object)))
}

/// Replaces the objects of the extractors' fields by those that their sources give now.
pub fn with_objects_made_anew(
    documents: impl Iterator<Item = Document<'static>>,
    extractors: &Extractors,
) -> Result<Vec<Document<'static>>> {
    if extractors.are_unused() {
        return Ok(documents.collect());
    }
    let (mut places, mut bare) = (Vec::new(), Vec::new());
    for document in documents {
        let place = place(&document);
        let document =
            extractors.fields().iter().try_fold(document, with_only_its_source).with_context(|| place.clone())?;
        bare.push((anchored(document, Path::new(""), extractors), None));
        places.push(place);
    }
    extractors.fill(bare)?.into_iter().zip(places).map(|(document, place)| document.context(place)).collect()
}

/// Takes away a field's objects, unless nothing could make others. Strings become the source.
fn with_only_its_source(document: Document<'static>, made: &Made) -> Result<Document<'static>> {
    let (name, source) = (made.name.as_str(), made.source_field());
    let string = |object: &Object| if let Object::Text(text) = object { Some(Value::from(&**text)) } else { None };
    let strings: Option<Vec<Value>> = document.objects(name).map(string).collect();
    let document = match strings {
        Some(strings) if strings.is_empty() => document,
        Some(strings) if source == name => {
            document.with_field(source, if let [only] = &strings[..] { only.clone() } else { strings.into() })
        }
        None if made.source(&document).is_some_and(|source| !source.is_null()) => document,
        _ => bail!(
            "the objects of field {name:?} would be lost, and cannot be made from {source:?}; give the new field another name"
        ),
    };
    Ok(document.without_objects(name))
}

fn parsed(document: &Document, name: &str, kind: Kind) -> Result<Vec<Object<'static>>> {
    let Some(value) = document.fields().get(name) else { return Ok(Vec::new()) };
    input::parse_field(&value.to_string(), kind).with_context(|| format!("{}: field {name:?}", place(document)))
}

fn place(document: &Document) -> String {
    format!("key {}", document.key().map(keys::quoted).unwrap_or_default())
}
