//! What an export must know of all the documents before it writes the first.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use pivotry::{Key, Searcher};

use crate::keys::quoted;
use crate::output::counted;

/// Automatic keys go under this name, after as many underscores as it takes to differ from every other field.
const AUTOMATIC_KEY: &str = "key";

pub struct Survey {
    /// In rising order.
    pub keys: Vec<Key>,
    pub key_field: String,
    /// How many vectors each document has in the array's field.
    pub vectors_each: usize,
}

impl Survey {
    pub fn of(searcher: &Searcher, array_field: Option<&str>) -> Result<Self> {
        let schema = searcher.schema();
        let mut taken: HashSet<_> = schema.similarities().map(|(name, _)| name.to_owned()).collect();
        let (mut keys, mut vectors_each) = (Vec::with_capacity(searcher.len()), None);
        for document in searcher.documents() {
            let document = document?;
            let key = document.key().context("a stored document has no key")?;
            keys.push(key.clone());
            taken
                .extend(document.fields().keys().filter(|name| name.trim_start_matches('_') == AUTOMATIC_KEY).cloned());

            let Some(field) = array_field else { continue };
            let count = document.objects(field).count();
            let expected = *vectors_each.get_or_insert(count);
            if count == 0 || count != expected {
                let other =
                    if count == 0 { String::new() } else { format!(" and key {} has {expected}", quoted(&keys[0])) };
                bail!(
                    "an array needs as many vectors of each document, but in the field {field:?} key {} has {}{other}; \
                     export to a .jsonl file",
                    quoted(key),
                    counted(count as u64, "vector")
                );
            }
        }
        keys.sort_unstable();
        let mut free = AUTOMATIC_KEY.to_owned();
        while taken.contains(&free) {
            free.insert(0, '_');
        }
        Ok(Self {
            keys,
            key_field: schema.key_field().map_or(free, str::to_owned),
            vectors_each: vectors_each.unwrap_or(1),
        })
    }
}
