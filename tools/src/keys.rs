//! Keys as users write them.

use anyhow::{Context, Result, bail};
use pivotry::{Key, KeyKind, Schema};
use serde_json::{Map, Value};

/// Reads a typed key. The index's kind of key decides, so that the text key 007 is not taken for 7.
pub fn parse(text: &str, kind: KeyKind) -> Result<Key> {
    if kind == KeyKind::Text {
        return Ok(Key::Text(text.to_owned()));
    }
    let integer = text.trim().parse().ok();
    integer.map(Key::Integer).with_context(|| format!("this index's keys are 64-bit integers, and {text:?} is not one"))
}

/// The integer that is written just so, which 007 and +7 are not.
pub fn plain_integer(text: &str) -> Option<i64> {
    text.parse().ok().filter(|integer: &i64| integer.to_string() == text)
}

/// Takes the key out of a record's fields.
pub fn take(fields: &mut Map<String, Value>, field: &str) -> Result<Key> {
    match fields.shift_remove(field) {
        Some(Value::String(text)) => Ok(Key::Text(text)),
        Some(value) => value.as_i64().map(Key::Integer).with_context(|| {
            format!("field {field:?}: a key is a string or a signed 64-bit integer, and {value} is neither")
        }),
        None => bail!("the key field {field:?} is missing; the record has {:?}", fields.keys().collect::<Vec<_>>()),
    }
}

pub fn none_in_bare_objects(field: &str) -> String {
    format!("bare objects have no key field {field:?}; add records with keys, and join the objects with --attach")
}

/// Shows a key in a message, where the text "7" must not look like the integer 7.
pub fn quoted(key: &Key) -> String {
    match key {
        Key::Integer(integer) => integer.to_string(),
        Key::Text(text) => format!("{text:?}"),
    }
}

/// An index's kind of key, in words.
pub fn describe(schema: &Schema) -> String {
    match (schema.key_field(), schema.key_kind()) {
        (None, _) => "automatic".to_owned(),
        (Some(field), KeyKind::Text) => format!("text in the field {field:?}"),
        (Some(field), _) => format!("integers in the field {field:?}"),
    }
}
