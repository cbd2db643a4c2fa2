//! A file of queries for one field, as `search` and `eval` read it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use pivotry::{Document, Kind, Object, Schema};
use serde_json::Value;

use super::add::pictures::anchored;
use super::similarity;
use crate::extraction::Extractors;
use crate::input::{Format, Input, Position, Wanted};

pub type Queries<'a> = Vec<(Position, Vec<Object<'a>>)>;

/// If the file has paths or sentences in place of objects, they come as strings, with what makes objects of them.
pub fn open<'a>(schema: &Schema, field: &'a str, file: &'a Path) -> Result<(Input, Option<Maker<'a>>)> {
    let (kind, mut extractors) = (similarity(schema, field)?.kind(), Extractors::new(schema));
    extractors.retain(|made| made.name == field && Format::of(file).is_none_or(can_hold_text));
    let Some(source) = extractors.field(field).map(|made| made.source_field().to_owned()) else {
        return Ok((Input::open(file, &Wanted::one(field, kind))?, None));
    };
    Ok((Input::open(file, &Wanted::one(&source, Kind::Text))?, Some(Maker { extractors, field, source, file })))
}

fn can_hold_text(format: Format) -> bool {
    format.has_fields() || "txt".parse().is_ok_and(|lines| format.is_like(lines))
}

/// Makes objects of a file's paths or sentences, just as `add` does.
pub struct Maker<'a> {
    extractors: Extractors,
    field: &'a str,
    source: String,
    file: &'a Path,
}

impl Maker<'_> {
    pub fn objects(&self, sources: &Queries) -> Result<Queries<'static>> {
        let text = |object: &Object| if let Object::Text(text) = object { Value::from(&**text) } else { Value::Null };
        let documents = sources.iter().map(|(_, texts)| {
            let document = Document::new().with_field(&self.source, Value::from_iter(texts.iter().map(text)));
            (anchored(document, self.file, &self.extractors), None)
        });
        let objects = |document: Document<'static>| {
            let objects = Vec::from_iter(document.objects(self.field).cloned());
            ensure!(!objects.is_empty(), "it is blank, so there is nothing to search for");
            Ok(objects)
        };
        let filled = self.extractors.fill(documents.collect())?.into_iter().zip(sources);
        filled
            .map(|(document, &(place, _))| {
                Ok((place, document.and_then(objects).with_context(|| place.in_file(self.file))?))
            })
            .collect()
    }
}
