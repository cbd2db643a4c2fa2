//! Ordinary fields as terms: what a writer indexes, and what filters and text searches look up.

/// Has serde write and read a type by its name, so that a wrong one gets the same error everywhere.
macro_rules! serde_as_name {
    ($kind:ty) => {
        impl From<$kind> for String {
            fn from(value: $kind) -> Self {
                value.to_string()
            }
        }

        impl TryFrom<String> for $kind {
            type Error = Unfit;

            fn try_from(name: String) -> Result<Self, Unfit> {
                name.parse()
            }
        }
    };
}

mod analyser;
pub(crate) mod catalogue;
mod date;
mod field_type;
mod indexer;
mod query;
mod scalar;
mod words;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

pub use self::analyser::Analyser;
pub use self::field_type::FieldType;
pub(crate) use self::indexer::{Indexer, MAX_PATH_BYTES};
pub(crate) use self::query::{analysed, written_words};
pub(crate) use self::scalar::{Kinds, Scalar, path_prefix};
pub(crate) use self::words::spans;
use crate::Result;

/// A text of more bytes than this is indexed by so many of them and a digest.
pub(crate) const WHOLE_BYTES: usize = 64;

/// Stands for a long text. No one can find two texts that share it, so a match needs no second look.
fn digest(text: &str) -> [u8; 32] {
    Sha256::digest(text).into()
}

/// Visits each value that is not a list, objects before their members, with its top-level name and its dotted path.
pub(crate) fn walk<'a>(
    fields: &'a Map<String, Value>,
    mut visit: impl FnMut(&'a str, &str, &'a Value) -> Result<()>,
) -> Result<()> {
    let mut path = String::new();
    fields.iter().try_for_each(|(name, value)| {
        path.clone_from(name);
        descend(&mut path, value, &mut |path, value| visit(name, path, value))
    })
}

fn descend<'a>(
    path: &mut String,
    value: &'a Value,
    visit: &mut impl FnMut(&str, &'a Value) -> Result<()>,
) -> Result<()> {
    match value {
        // It has no value, but it does bring its name.
        Value::Array(items) if items.is_empty() => visit(path, &Value::Null),
        Value::Array(items) => items.iter().try_for_each(|item| descend(path, item, visit)),
        Value::Object(members) => {
            visit(path, value)?;
            let parent = path.len();
            members.iter().try_for_each(|(name, member)| {
                path.extend([".", name]);
                descend(path, member, visit).map(|()| path.truncate(parent))
            })
        }
        _ => visit(path, value),
    }
}
