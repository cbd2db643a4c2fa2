//! Documents as the records they were added from.

use pivotry::{Document, Key, Object, Schema};
use serde_json::{Map, Value, json};

pub type Fields = Map<String, Value>;

/// The stored fields, led by the key under its field's name if it has one.
pub fn with_key_field(schema: &Schema, key: &Key, stored: Fields) -> Fields {
    let key = match key {
        Key::Integer(integer) => Value::from(*integer),
        Key::Text(text) => Value::from(text.as_str()),
    };
    schema.key_field().map(|field| (field.to_owned(), key)).into_iter().chain(stored).collect()
}

/// Every field of a document, its objects last.
pub fn all_fields(schema: &Schema, key: &Key, document: &Document) -> Fields {
    let mut fields = with_key_field(schema, key, document.fields().clone());
    for (name, _) in schema.similarities() {
        let mut objects: Vec<_> = document.objects(name).map(object_json).collect();
        match objects.len() {
            0 => None,
            1 => fields.insert(name.to_owned(), objects.remove(0)),
            _ => fields.insert(name.to_owned(), Value::Array(objects)),
        };
    }
    fields
}

/// The form that `add` reads, with the shortest numbers that read back as the stored ones.
fn object_json(object: &Object<'_>) -> Value {
    match object {
        Object::F32(values) => values[..].into(),
        Object::U8(values) => values[..].into(),
        Object::I8(values) => values[..].into(),
        Object::Text(text) => text[..].into(),
        Object::Sparse { indices, values } => json!({"indices": indices, "values": Value::from(&values[..])}),
        Object::Integers(members) => members[..].into(),
        Object::Strings(members) => members[..].into(),
        Object::Points { width, coordinates, weights } => {
            let points: Value = coordinates.chunks((*width).max(1)).collect();
            if weights.is_empty() { points } else { json!({"points": points, "weights": Value::from(&weights[..])}) }
        }
        _ => object.to_f64s().into(),
    }
}
