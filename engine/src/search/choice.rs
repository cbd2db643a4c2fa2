//! Some of a document's fields.

use serde_json::{Map, Value};

use crate::meter::Meter;
use crate::{Document, Hit, Result, Searcher};

impl Searcher {
    /// A hit's key and the named fields, ordinary or searched by similarity. No others are read.
    ///
    /// `size.width` keeps just that member of `size`. A name that no document has had is an error. A field
    /// that [shares its name](crate::Similarity::shares_its_name) gives its source, and not its objects.
    ///
    /// # Errors
    ///
    /// [`InvalidSearch`](crate::Error::InvalidSearch) for such a name, and [`KeyNotFound`](crate::Error::KeyNotFound)
    /// if this searcher lacks the hit.
    pub fn select(&self, hit: &Hit, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Document<'static>> {
        let (snapshot, meter, names) = (self.snapshot(), Meter::default(), Vec::from_iter(names));
        let (address, names) = (self.address(hit)?, Vec::from_iter(names.iter().map(AsRef::as_ref)));
        let (mut document, mut paths) = (Document::new().with_key(&hit.key), Vec::new());
        for &name in names.iter().filter(|name| !snapshot.schema.is_only_objects(name)) {
            paths.extend(self.binder(&meter).source(name)?.path());
        }
        if !paths.is_empty() {
            document = document.with_fields(members(snapshot.fields(address)?, &paths));
        }
        let similarities =
            snapshot.schema.similarities().enumerate().filter(|(_, (_, field))| !field.shares_its_name());
        for (field, (name, similarity)) in similarities.filter(|(_, (name, _))| names.contains(name)) {
            for object in snapshot.objects(address, field, similarity)? {
                document = document.with_object(name.to_owned(), object);
            }
        }
        Ok(document)
    }
}

/// What lies at these paths in an object.
fn members(object: Map<String, Value>, paths: &[&str]) -> Map<String, Value> {
    let kept = |(name, value): (String, Value)| {
        let is_named =
            |path: &&str| name.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        if paths.iter().any(is_named) {
            return Some((name, value));
        }
        let inner = Vec::from_iter(paths.iter().filter_map(|path| path.strip_prefix(&name)?.strip_prefix('.')));
        Some((name, nested(value, &inner)?))
    };
    object.into_iter().filter_map(kept).collect()
}

/// The same in an object or in those of a list. `None` if there is nothing.
fn nested(value: Value, paths: &[&str]) -> Option<Value> {
    match value {
        _ if paths.is_empty() => None,
        Value::Object(object) => Some(members(object, paths)).filter(|kept| !kept.is_empty()).map(Value::Object),
        Value::Array(items) => {
            let kept = Vec::from_iter(items.into_iter().filter_map(|item| nested(item, paths)));
            (!kept.is_empty()).then_some(Value::Array(kept))
        }
        _ => None,
    }
}
