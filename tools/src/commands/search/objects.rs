//! The objects that a question's values stand for.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use pivotry::extract::Picture;
use pivotry::{Kind, Medium, Object, Recipe, Schema, Similarity};
use serde::Deserialize;

use super::forms::Given;
use super::question::Question;
use crate::extraction::{Extractors, read_picture_file};
use crate::input::{self, Datum};

/// A small TIFF can have pages enough for hours of work.
const MAX_PAGES: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Upload {
    base64: String,
}

impl Given {
    /// An argument gives text, words and paths as they are, and other objects as JSON.
    pub fn objects(&self, field: &str, similarity: &Similarity, extractors: &Extractors) -> Result<Vec<Object<'_>>> {
        let (kind, json) = (similarity.kind(), self.text().trim_ascii());
        let form = || format!("the field {field:?} takes {}", input::form(kind));
        let Some(medium) = similarity.recipe().map(Recipe::medium) else {
            return match self {
                Self::Argument(text) if input::is_text(kind) || kind == Kind::Bytes => Ok(vec![text.as_str().into()]),
                Self::Held(datum) => datum.objects(kind).with_context(form),
                _ => parse(json, kind).with_context(form),
            };
        };
        // Words such as "[1]" are words, so only vectors of the field's own width are taken as they are.
        let are_vectors = |objects: &Vec<Object>| objects.iter().all(|object| object.len() == similarity.width());
        if let Some(objects) = json.starts_with('[').then(|| parse(json, kind).ok()).flatten().filter(are_vectors) {
            return Ok(objects);
        }
        let takes =
            |what: &str| format!("the field {field:?} takes {what}, or a vector of {} numbers", similarity.width());
        let made: Result<Vec<_>> = match (self, medium) {
            (Self::Held(Datum::Bytes(bytes)), Medium::Pictures) => return of_picture(field, bytes, extractors, &mut 0),
            (Self::Held(datum), _) => return datum.objects(kind).with_context(form),
            (Self::Argument(words), Medium::Sentences) => return of_words(field, words, extractors),
            (Self::Argument(path), Medium::Pictures) => {
                let bytes = read_picture_file(Path::new(path));
                return bytes
                    .and_then(|bytes| of_picture(field, &bytes, extractors, &mut 0))
                    .with_context(|| path.clone());
            }
            (Self::Json(_), Medium::Sentences) => {
                let sentences = one_or_several::<String>(json).with_context(|| takes("words in a string"))?;
                sentences.iter().map(|words| of_words(field, words, extractors)).collect()
            }
            (Self::Json(_), Medium::Pictures) => {
                let uploads = one_or_several(json).with_context(|| takes(r#"a picture's bytes as {"base64": …}"#))?;
                let mut pages = 0;
                let described = |Upload { base64 }| {
                    let bytes = BASE64_STANDARD.decode(base64).context("the picture is not in base64")?;
                    of_picture(field, &bytes, extractors, &mut pages)
                };
                uploads.into_iter().map(described).collect()
            }
        };
        Ok(made?.into_iter().flatten().collect())
    }

    pub(crate) fn text(&self) -> &str {
        match self {
            Self::Argument(text) => text,
            Self::Json(json) => json.get(),
            Self::Held(_) => "",
        }
    }
}

impl Question {
    /// Whether reading it may decode a picture.
    pub(crate) fn has_pictures(&self, schema: &Schema) -> bool {
        let reranked = self.rerank.iter().filter(|rerank| rerank.value.is_some()).map(|rerank| &rerank.field);
        let fields = self.near.iter().map(|near| &near.field).chain(reranked);
        fields.filter_map(|field| schema.similarity(field)?.recipe()).any(|recipe| recipe.medium() == Medium::Pictures)
    }
}

fn parse(json: &str, kind: Kind) -> Result<Vec<Object<'static>>> {
    Some(input::parse_field(json, kind)?).filter(|all| !all.is_empty()).context("there is none")
}

fn one_or_several<'a, T: Deserialize<'a>>(json: &'a str) -> Result<Vec<T>> {
    let all: Vec<T> =
        if json.starts_with('[') { serde_json::from_str(json)? } else { vec![serde_json::from_str(json)?] };
    ensure!((1..=MAX_PAGES).contains(&all.len()), "a list has from 1 to {MAX_PAGES} of them");
    Ok(all)
}

fn of_words(field: &str, words: &str, extractors: &Extractors) -> Result<Vec<Object<'static>>> {
    ensure!(!words.trim().is_empty(), "there are no words to compare with the field {field:?}");
    extractors.of_text(field, words)
}

fn of_picture(field: &str, bytes: &[u8], extractors: &Extractors, pages: &mut usize) -> Result<Vec<Object<'static>>> {
    let mut objects = Vec::new();
    for page in Picture::pages(bytes)? {
        *pages += 1;
        ensure!(*pages <= MAX_PAGES, "a query's pictures have at most {MAX_PAGES} pages");
        objects.extend(extractors.of_picture(field, &page?)?);
    }
    ensure!(!objects.is_empty(), "the picture is too small or too plain to be found by its parts");
    Ok(objects)
}
