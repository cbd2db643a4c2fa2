//! The objects that an index holds, those that are still the values of an ordinary field among them.

use anyhow::{Context, Result};
use pivotry::{Document, Error, Kind, Object, Searcher};

use crate::extraction::Extractors;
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
    document: Document<'static>,
    extractors: &Extractors,
) -> Result<Document<'static>, Error> {
    if extractors.fields().is_empty() {
        return Ok(document);
    }
    let place = place(&document);
    let bare = extractors.fields().iter().fold(document, |document, made| document.without_objects(&made.name));
    let filled = extractors.fill(vec![(bare, None)]).and_then(|mut filled| filled.remove(0).context(place));
    filled.map_err(|error| Error::InvalidDocument(format!("{error:#}")))
}

fn parsed(document: &Document, name: &str, kind: Kind) -> Result<Vec<Object<'static>>> {
    let Some(value) = document.fields().get(name) else { return Ok(Vec::new()) };
    input::parse_field(&value.to_string(), kind).with_context(|| format!("{}: field {name:?}", place(document)))
}

fn place(document: &Document) -> String {
    format!("key {}", document.key().map(keys::quoted).unwrap_or_default())
}
