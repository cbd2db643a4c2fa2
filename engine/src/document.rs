use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::{Key, Object};

/// A key, objects for the similarity fields, and ordinary fields. It may borrow its objects.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document<'a> {
    pub(crate) key: Option<Key>,
    pub(crate) objects: Vec<(Cow<'a, str>, Object<'a>)>,
    pub(crate) fields: Map<String, Value>,
    /// The fields that an update is to remove.
    removed: Vec<String>,
    /// Those of which it is to remove just the objects.
    emptied: Vec<String>,
}

impl<'a> Document<'a> {
    /// A document with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the key.
    #[must_use]
    pub fn with_key(mut self, key: impl Into<Key>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Adds an object to a similarity field. A field may have several, and a search measures the nearest.
    #[must_use]
    pub fn with_object(mut self, field: impl Into<Cow<'a, str>>, object: impl Into<Object<'a>>) -> Self {
        self.objects.push((field.into(), object.into()));
        self
    }

    /// Sets an ordinary field, which is stored and comes back as given.
    #[must_use]
    pub fn with_field(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.fields.insert(name.into(), value.into());
        self
    }

    /// Replaces all the ordinary fields.
    #[must_use]
    pub fn with_fields(mut self, fields: Map<String, Value>) -> Self {
        self.fields = fields;
        self
    }

    /// Takes a field out, ordinary or searched by similarity. An [`update`](crate::Writer::update) with the result also
    /// removes it from the stored document.
    #[must_use]
    pub fn without(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.remove(&name);
        self.removed.push(name);
        self
    }

    /// The same for a similarity field's objects alone, where an ordinary field [has its name](crate::Similarity::shares_its_name).
    #[must_use]
    pub fn without_objects(mut self, field: impl Into<String>) -> Self {
        let field = field.into();
        self.objects.retain(|(name, _)| *name != field);
        self.emptied.push(field);
        self
    }

    /// The same document, borrowing nothing.
    pub fn into_owned(self) -> Document<'static> {
        let objects = self.objects.into_iter().map(|(field, object)| (field.into_owned().into(), object.into_owned()));
        Document {
            key: self.key,
            objects: objects.collect(),
            fields: self.fields,
            removed: self.removed,
            emptied: self.emptied,
        }
    }

    /// The key. A document that was read from an index always has one.
    pub fn key(&self) -> Option<&Key> {
        self.key.as_ref()
    }

    /// The objects of a similarity field, in the order they were added.
    pub fn objects(&self, field: &str) -> impl Iterator<Item = &Object<'a>> {
        self.objects.iter().filter(move |(name, _)| name == field).map(|(_, object)| object)
    }

    /// The ordinary fields.
    pub fn fields(&self) -> &Map<String, Value> {
        &self.fields
    }

    /// This document with the fields of `changes` in place of its own, whose order stays.
    pub(crate) fn updated(mut self, changes: Self) -> Self {
        changes.removed.iter().for_each(|name| self.remove(name));
        self.objects.retain(|(name, _)| changes.objects(name).next().is_none());
        self.objects.retain(|(name, _)| !changes.emptied.iter().any(|emptied| emptied == name));
        self.objects.extend(changes.objects);
        self.fields.extend(changes.fields);
        self
    }

    fn remove(&mut self, name: &str) {
        self.fields.shift_remove(name);
        self.objects.retain(|(field, _)| field != name);
    }
}
