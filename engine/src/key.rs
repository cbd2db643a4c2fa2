use std::fmt;

use pivotry_codecs::keys::KeyRef;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Names a document. Integers are ordered by value and texts by their bytes; in JSON, a key is a bare number or string.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Key {
    /// A key of an index with integer or automatic keys.
    Integer(i64),
    /// A key of an index with text keys. It is never trimmed, folded or normalised.
    Text(String),
}

impl Key {
    /// The longest text key, in bytes of UTF-8. Longer ones are refused.
    pub const MAX_BYTES: usize = 4096;

    pub(crate) fn borrowed(&self) -> KeyRef<'_> {
        match self {
            Self::Integer(integer) => KeyRef::Integer(*integer),
            Self::Text(text) => KeyRef::Text(text),
        }
    }

    pub(crate) fn owned(key: KeyRef) -> Self {
        match key {
            KeyRef::Integer(integer) => integer.into(),
            KeyRef::Text(text) => text.into(),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(integer) => integer.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}

impl From<i64> for Key {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<i32> for Key {
    fn from(integer: i32) -> Self {
        Self::Integer(integer.into())
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Key {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&Key> for Key {
    fn from(key: &Key) -> Self {
        key.clone()
    }
}

/// The keys that an index takes, fixed when it is created.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyKind {
    /// Each document brings a signed 64-bit integer.
    Integer,
    /// Each document brings a string of at most [`Key::MAX_BYTES`].
    Text,
    /// A document that brings no integer key gets the one after the highest ever committed, starting at 0.
    Automatic,
}

impl KeyKind {
    /// Refuses a key that no document of the index could have.
    pub(crate) fn check(self, key: &Key) -> Result<()> {
        let fault = match (self, key) {
            (Self::Text, Key::Integer(integer)) => format!("{integer} is an integer, but the index has text keys"),
            (_, Key::Text(text)) if text.len() > Key::MAX_BYTES => {
                format!("it has {} bytes, but the limit is {}", text.len(), Key::MAX_BYTES)
            }
            (Self::Integer | Self::Automatic, Key::Text(text)) => {
                format!("{text:?} is text, but the index has integer keys")
            }
            _ => return Ok(()),
        };
        Err(Error::InvalidKey(fault))
    }
}
