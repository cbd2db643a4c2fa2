//! What to show of each hit.

use std::sync::Mutex;

use anyhow::Result;
use pivotry::{Highlighter, Hit, Schema, Searcher};
use serde_json::Value;

use super::parts::Parts;
use super::question::Question;
use super::shown::{ShownHit, ShownPart};
use crate::commands::add::pictures::ORIGIN;
use crate::extraction::{digest_field, objects_field};
use crate::output::documents::{self, Fields};
use crate::{input, lock, output};

/// What to show of each hit.
#[derive(Default)]
pub struct Layout {
    /// Whether a table has these columns.
    pub(crate) distance: bool,
    pub(crate) score: bool,
    /// A table has the objects that are strings, since a key alone tells a person little.
    pub(crate) strings: bool,
    /// The names of a hit's parts.
    pub(crate) parts: Vec<String>,
    /// The fields to show, in place of the ordinary ones.
    pub(crate) named_fields: Option<Vec<String>>,
    pub(crate) highlighter: Option<Highlighter>,
    /// The named fields that every hit so far has lacked; `None` before the first hit.
    never_found: Mutex<Option<Vec<String>>>,
}

impl Layout {
    /// As a question asks.
    pub fn new(question: &Question, parts: &Parts, searcher: &Searcher) -> Result<Self> {
        let by_distance = parts.ranks_by_distance() || question.sums_distances();
        let highlighter = question.text.as_deref().filter(|_| question.snippets).map(|words| {
            let highlighter = searcher.highlighter(words)?;
            if question.text_fields.is_empty() { Ok(highlighter) } else { highlighter.fields(&question.text_fields) }
        });
        Ok(Self {
            highlighter: highlighter.transpose()?,
            distance: parts.has_distances(),
            score: !by_distance && (parts.has_distances() || question.text.is_some()),
            parts: parts.names(),
            named_fields: question.fields.clone(),
            ..Self::default()
        })
    }

    /// For the hits of a join, which have only a distance.
    pub fn of_distances(named_fields: Option<Vec<String>>) -> Self {
        Self { distance: true, named_fields, ..Self::default() }
    }

    /// Also shows the objects that are strings.
    #[must_use]
    pub fn with_strings(self) -> Self {
        Self { strings: true, ..self }
    }

    /// The JSON form of each hit.
    pub(crate) fn hits<'h>(&'h self, searcher: &Searcher, hits: &'h [Hit]) -> Result<Vec<ShownHit<'h>>> {
        hits.iter().map(|hit| self.hit(searcher, hit)).collect()
    }

    /// The JSON form of one hit.
    pub fn hit<'h>(&'h self, searcher: &Searcher, hit: &'h Hit) -> Result<ShownHit<'h>> {
        let offset = hit.offset();
        // The part of a lone window would only repeat the hit.
        let is_one_window = offset.is_some() && matches!(&hit.parts[..], [only] if only.matches.len() == 1);
        let parts = self
            .parts
            .iter()
            .zip(&hit.parts)
            .filter(|_| !is_one_window)
            .map(|(name, part)| ShownPart::new(name, part))
            .collect();
        let (key, distance, score, object) = (&hit.key, hit.distance, hit.score, hit.object);
        let snippets = self.highlighter.as_ref().map(|words| words.snippets(hit)).transpose()?;
        Ok(ShownHit { key, distance, score, object, offset, parts, snippets, fields: self.fields(searcher, hit)? })
    }

    /// Ordinary fields are not declared, so only the hits can show that a name was mistyped.
    pub(crate) fn warn_of_fields_never_found(&self) {
        for name in lock(&self.never_found).iter().flatten() {
            output::report("warning", &format!("no hit has the field {name:?}"));
        }
    }

    /// Objects are left out unless they are named.
    fn shows_objects(&self, schema: &Schema, name: &str) -> bool {
        match &self.named_fields {
            Some(names) => names.iter().any(|named| *named == objects_field(schema, name)),
            None => self.strings && schema.similarity(name).is_some_and(|field| input::is_text(field.kind())),
        }
    }

    fn fields(&self, searcher: &Searcher, hit: &Hit) -> Result<Fields> {
        let schema = searcher.schema();
        let mut fields = if self.named_fields.as_ref().is_some_and(Vec::is_empty) {
            Fields::new()
        } else if schema.similarities().any(|(name, _)| self.shows_objects(schema, name)) {
            documents::all_fields(schema, &searcher.document(hit)?)?
        } else {
            documents::with_key_field(schema, &hit.key, searcher.fields(hit)?)
        };
        let Some(names) = &self.named_fields else {
            for (name, field) in schema.similarities().filter(|(name, _)| !self.shows_objects(schema, name)) {
                fields.shift_remove(&*objects_field(schema, name));
                if field.recipe().is_some() {
                    fields.shift_remove(&digest_field(name));
                    fields.shift_remove(ORIGIN);
                }
            }
            return Ok(fields);
        };
        let named = Fields::from_iter(names.iter().filter_map(|name| Some((name.clone(), value_at(&fields, name)?))));
        lock(&self.never_found).get_or_insert_with(|| names.clone()).retain(|name| !named.contains_key(name));
        Ok(named)
    }
}

/// A field, or by a name with dots a member of an object, or that of each object in a list.
fn value_at(fields: &Fields, path: &str) -> Option<Value> {
    fn inside(value: &Value, path: &str) -> Option<Value> {
        let Value::Array(items) = value else { return value_at(value.as_object()?, path) };
        let found = Vec::from_iter(items.iter().filter_map(|item| inside(item, path)));
        (!found.is_empty()).then_some(found.into())
    }
    let member = |(dot, _)| inside(fields.get(&path[..dot])?, &path[dot + 1..]);
    fields.get(path).cloned().or_else(|| path.match_indices('.').find_map(member))
}
