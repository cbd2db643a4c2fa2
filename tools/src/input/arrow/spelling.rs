//! What typed columns cannot hold of a document: the order of its fields, which are null and not absent, and the 0 of
//! 39.90. An export keeps that in one more column, for the rows that need it.

use anyhow::{Context, Result};
use serde_json::{Map, Value};

/// Lists the fields in order, each with its JSON text, or with null where its column has it right.
pub const COLUMN: &str = "#spelling";

/// The key in a file's metadata that says that a null is an absent field.
pub const EXPORTED: &str = "pivotry:export";

type Fields = Map<String, Value>;

/// What makes the `original` fields of those that the columns give back, unless nothing is needed.
pub fn of(original: &Fields, from_columns: Fields) -> Option<String> {
    let from_columns = members_without_nulls(from_columns);
    let spelt = Fields::from_iter(original.iter().map(|(name, value)| {
        let text = value.to_string();
        let is_right = from_columns.get(name).map(Value::to_string).is_some_and(|other| other == text);
        (name.clone(), if is_right { Value::Null } else { text.into() })
    }));
    let is_needed = !spelt.values().all(Value::is_null) || !original.keys().eq(from_columns.keys());
    is_needed.then(|| Value::Object(spelt).to_string())
}

/// A value that was changed in its column since the export stays changed.
pub(super) fn restore(mut from_columns: Fields) -> Result<Fields> {
    let spelling = from_columns.shift_remove(COLUMN);
    let mut from_columns = members_without_nulls(from_columns);
    let Some(Value::String(spelling)) = spelling else { return Ok(from_columns) };
    let malformed = || format!("field {COLUMN:?} is not as export wrote it; drop that column");
    let mut fields = Fields::new();
    for (name, text) in serde_json::from_str::<Fields>(&spelling).with_context(malformed)? {
        let spelt: Option<Value> = text.as_str().map(serde_json::from_str).transpose().with_context(malformed)?;
        let found = from_columns.shift_remove(&name);
        let value = spelt.filter(|spelt| is_same(spelt, found.as_ref().unwrap_or(&Value::Null))).or(found);
        fields.extend(value.map(|value| (name, value)));
    }
    fields.extend(from_columns);
    Ok(fields)
}

/// Whether a column would hold the two alike.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => match (one.as_i64(), other.as_i64()) {
            (Some(one), Some(other)) => one == other,
            _ => one.as_f64() == other.as_f64(),
        },
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_same(one, other))
        }
        (Value::Object(members), Value::Object(others)) => {
            members.keys().chain(others.keys()).all(|name| is_same(&one[name], &other[name]))
        }
        _ => one == other,
    }
}

/// A column of structs has every member in every row.
pub fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(members) => members_without_nulls(members).into(),
        other => other,
    }
}

fn members_without_nulls(members: Fields) -> Fields {
    members
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name, without_nulls(value)))
        .collect()
}
