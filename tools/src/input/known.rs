//! What is settled about the ordinary fields before a table's columns are guessed at.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, OnceLock};

use anyhow::Result;
use pivotry::{Error, FieldType, Filter, Key, Schema, Search, Searcher};

use super::csv::Class;
use crate::lock;

/// How many documents show the names that a header may spell in another case.
const SAMPLED_DOCUMENTS: usize = 200;

/// Why a column is of its class.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ground {
    Declared,
    Held,
    Guessed,
}

pub struct Known {
    searcher: Searcher,
    /// The writer's, which may have more fields than the last commit.
    schema: Schema,
    sampled_names: OnceLock<Vec<String>>,
    /// It grows with each file, so that the files of one add agree.
    classes: Mutex<BTreeMap<String, (Class, Ground)>>,
    /// The classes in the documents that were last looked at, which every column would otherwise read again.
    seen: Mutex<BTreeMap<Key, HashMap<String, Class>>>,
}

impl Known {
    /// The cells of the `undeclared` fields stay strings.
    pub fn new<'a>(searcher: Searcher, schema: &Schema, undeclared: impl Iterator<Item = &'a str>) -> Self {
        let declared = schema.fields().map(|(name, field_type)| match field_type {
            FieldType::Integer | FieldType::Float => (name, Class::Number),
            FieldType::Boolean => (name, Class::Boolean),
            FieldType::Date => (name, Class::Date),
            FieldType::Json => (name, Class::Json),
            _ => (name, Class::Text),
        });
        let mut classes =
            BTreeMap::from_iter(undeclared.map(|name| (name.to_owned(), (Class::Text, Ground::Declared))));
        classes.extend(declared.map(|(name, class)| (name.to_owned(), (class, Ground::Declared))));
        Self {
            searcher,
            schema: schema.clone(),
            sampled_names: OnceLock::new(),
            classes: Mutex::new(classes),
            seen: Mutex::default(),
        }
    }

    pub(super) fn width(&self, field: &str) -> Option<usize> {
        self.schema.similarity(field).map(|similarity| similarity.width())
    }

    /// The names of the declared fields, of the earlier files' columns, and of some documents' fields.
    pub(super) fn names(&self) -> Vec<String> {
        let sampled = self.sampled_names.get_or_init(|| {
            let documents = self.searcher.documents().take(SAMPLED_DOCUMENTS).flatten();
            let mut names = Vec::from_iter(documents.flat_map(|one| Vec::from_iter(one.fields().keys().cloned())));
            names.sort_unstable();
            names.dedup();
            names
        });
        lock(&self.classes).keys().chain(sampled).cloned().collect()
    }

    pub(super) fn class(&self, field: &str) -> Result<Option<(Class, Ground)>> {
        if let Some(&settled) = lock(&self.classes).get(field) {
            return Ok(Some(settled));
        }
        let held = self.held(field)?;
        held.into_iter().for_each(|class| self.settle(field, class, Ground::Held));
        Ok(held.map(|class| (class, Ground::Held)))
    }

    pub(super) fn settle(&self, field: &str, class: Class, ground: Ground) {
        lock(&self.classes).entry(field.to_owned()).or_insert((class, ground));
    }

    /// The class of the field's values in the first documents that have it, if they agree.
    fn held(&self, field: &str) -> Result<Option<Class>> {
        let hits = match self.searcher.search(&Search::matching(Filter::exists(field))) {
            // No document has had it.
            Err(Error::InvalidFilter(_)) => return Ok(None),
            hits => hits?,
        };
        let (mut classes, mut seen) = (Vec::new(), lock(&self.seen));
        if seen.len() > SAMPLED_DOCUMENTS {
            seen.clear();
        }
        for hit in &hits {
            let own = match seen.entry(hit.key.clone()) {
                Entry::Occupied(own) => own.into_mut(),
                Entry::Vacant(place) => {
                    let fields = self.searcher.fields(hit)?.into_iter();
                    place.insert(fields.filter_map(|(name, value)| Some((name, Class::of_value(&value)?))).collect())
                }
            };
            classes.extend(own.get(field).copied());
        }
        classes.dedup();
        Ok(if let [only] = classes[..] { Some(only) } else { None })
    }
}
