//! Documents as the records they were added from.

use pivotry::{Document, Key, Object, Schema};
use serde_json::{Map, Value};

pub type Fields = Map<String, Value>;

/// The stored fields, led by the key under its field's name if it has one.
pub fn with_key_field(schema: &Schema, key: &Key, stored: Fields) -> Fields {
    let key = match key {
        Key::Integer(integer) => Value::from(*integer),
        Key::Text(text) => Value::from(text.as_str()),
    };
    schema.key_field().map(|field| (field.to_owned(), key)).into_iter().chain(stored).collect()
}

/// Every field of a document, its vectors last.
pub fn all_fields(schema: &Schema, key: &Key, document: &Document) -> Fields {
    let mut fields = with_key_field(schema, key, document.fields().clone());
    for (name, _) in schema.similarities() {
        let mut vectors: Vec<_> = document.objects(name).map(vector_json).collect();
        match vectors.len() {
            0 => None,
            1 => fields.insert(name.to_owned(), vectors.remove(0)),
            _ => fields.insert(name.to_owned(), Value::Array(vectors)),
        };
    }
    fields
}

/// The shortest numbers that read back as the stored ones.
fn vector_json(vector: &Object<'_>) -> Value {
    match vector {
        Object::F32(values) => values.iter().copied().collect(),
        Object::U8(values) => values.iter().copied().collect(),
        Object::I8(values) => values.iter().copied().collect(),
        _ => vector.to_f64s().into_iter().collect(),
    }
}
