//! The names that documents have brought, so that a filter can tell a mistyped one from one without matches.
//!
//! Each dotted path has flags: in the low byte the [`Kinds`] of value that it has held, and the two below.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::{FieldType, Kinds};
use crate::{Error, Result, Schema};

/// Paths and their flags. It only grows, so deletes and merges never change what a filter means.
pub(crate) type Catalogue = BTreeMap<String, u32>;

/// A document has had the path as a top-level name.
const TOP_LEVEL: u32 = 1 << 8;

/// It is a map, whose names are data: it is declared as JSON, or some paths under it found no room.
const UNLISTED_PATHS: u32 = 1 << 9;

/// A top-level name past this many entries is refused.
const MAX_ENTRIES: usize = 100_000;

/// Nested paths are listed only while there are fewer entries than this, in all and under their top-level name.
const ROOM_FOR_NESTED: usize = 10_000;
const ROOM_UNDER_ONE_NAME: usize = 1_000;

/// The kinds of value at a path, or `None` if no document has had it.
pub(crate) fn kinds(catalogue: &Catalogue, path: &str) -> Option<u8> {
    let is_map = |(dot, _)| catalogue.get(&path[..dot]).is_some_and(|flags| flags & UNLISTED_PATHS != 0);
    let any = Kinds::BOOLEAN | Kinds::NUMBER | Kinds::DATE | Kinds::TEXT;
    catalogue.get(path).map(|&flags| flags as u8).or_else(|| path.match_indices('.').any(is_map).then_some(any))
}

/// Lists the declared fields before any document has them.
pub(crate) fn declare(catalogue: &mut Catalogue, schema: &Schema) {
    for (path, kind) in schema.fields() {
        let is_map = if kind == FieldType::Json { UNLISTED_PATHS } else { 0 };
        *catalogue.entry(path.to_owned()).or_default() |= u32::from(kind.kind()) | is_map;
    }
}

/// Whether any document has had an ordinary field.
pub(crate) fn has_been_used(catalogue: &Catalogue) -> bool {
    catalogue.values().any(|flags| flags & TOP_LEVEL != 0)
}

/// The entries that one document changes, kept apart until it is accepted.
#[derive(Default)]
pub(crate) struct News {
    changed: Catalogue,
    added: usize,
}

impl News {
    /// Notes a value of some `kind`, or of none, at `path` under the top-level `name`.
    pub fn note(&mut self, catalogue: &Catalogue, name: &str, path: &str, kind: u8) -> Result<()> {
        let is_top_level = path.len() == name.len();
        let flags = u32::from(kind) | if is_top_level { TOP_LEVEL } else { 0 };
        if let Some(known) = self.flags(catalogue, path) {
            if known | flags != known {
                self.changed.insert(path.to_owned(), known | flags);
            }
            return Ok(());
        }
        let entries = catalogue.len() + self.added;
        if is_top_level && entries >= MAX_ENTRIES {
            return Err(Error::InvalidDocument(format!(
                "field {name:?} is new, but the index has reached its limit of {MAX_ENTRIES} field names; \
                 put names that are data inside one object"
            )));
        }
        if !is_top_level {
            let parent = self.flags(catalogue, name).unwrap_or_default();
            if parent & UNLISTED_PATHS != 0 {
                return Ok(());
            }
            if entries >= ROOM_FOR_NESTED || self.listed_under(catalogue, name) >= ROOM_UNDER_ONE_NAME {
                self.changed.insert(name.to_owned(), parent | UNLISTED_PATHS);
                return Ok(());
            }
        }
        self.changed.insert(path.to_owned(), flags);
        self.added += 1;
        Ok(())
    }

    pub fn apply_to(self, catalogue: &mut Catalogue) {
        catalogue.extend(self.changed);
    }

    fn flags(&self, catalogue: &Catalogue, path: &str) -> Option<u32> {
        self.changed.get(path).or_else(|| catalogue.get(path)).copied()
    }

    fn listed_under(&self, catalogue: &Catalogue, name: &str) -> usize {
        // A slash is the character after a dot.
        let (first, end) = (format!("{name}."), format!("{name}/"));
        let under = (Bound::Included(&*first), Bound::Excluded(&*end));
        let added = self.changed.range::<str, _>(under).filter(|(path, _)| !catalogue.contains_key(*path));
        catalogue.range::<str, _>(under).count() + added.count()
    }
}
