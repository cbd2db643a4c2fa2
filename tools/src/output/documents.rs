//! Documents as the records they were added from.

use anyhow::Result;
use pivotry::{Document, Key, Object, Schema};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::{Map, Value};

use crate::extraction::{digest_field, objects_field, source_digest, source_field};

pub type Fields = Map<String, Value>;

/// The one float whose shortest digits, 7.038531e-26, lead to its neighbour when they are read by way of a double.
const ROUNDS_TWICE: f32 = f32::from_bits(0x15ae_43fd);

/// The stored fields, led by the key under its field's name if it has one.
pub fn with_key_field(schema: &Schema, key: &Key, stored: Fields) -> Fields {
    let key = match key {
        Key::Integer(integer) => Value::from(*integer),
        Key::Text(text) => Value::from(text.as_str()),
    };
    schema.key_field().map(|field| (field.to_owned(), key)).into_iter().chain(stored).collect()
}

/// Every field of a document.
pub fn all_fields(schema: &Schema, document: &Document) -> Result<Fields> {
    let object_fields = &Vec::from_iter(schema.similarities().map(|(name, _)| name));
    let mut record = serde_json::to_value(Record { schema, key_field: schema.key_field(), object_fields, document })?;
    Ok(record.as_object_mut().map(std::mem::take).unwrap_or_default())
}

/// Serialises as `add` reads it: the key, the ordinary fields, and then the objects.
pub struct Record<'a> {
    pub schema: &'a Schema,
    pub key_field: Option<&'a str>,
    pub object_fields: &'a [&'a str],
    pub document: &'a Document<'a>,
}

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut record = serializer.serialize_map(None)?;
        self.key_field.iter().try_for_each(|name| record.serialize_entry(name, &self.document.key()))?;
        self.document.fields().iter().try_for_each(|(name, value)| record.serialize_entry(name, value))?;
        for (name, field) in self.schema.similarities().filter(|(_, field)| field.recipe().is_some()) {
            if let Some(digest) = self.document.fields().get(source_field(name, field)).and_then(source_digest) {
                record.serialize_entry(&digest_field(name), &digest)?;
            }
        }
        for name in self.object_fields {
            match &Vec::from_iter(self.document.objects(name).map(Written::of))[..] {
                [] => {}
                [only] => record.serialize_entry(&objects_field(self.schema, name), only)?,
                several => record.serialize_entry(&objects_field(self.schema, name), several)?,
            }
        }
        record.end()
    }
}

/// The JSON form of an object.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Written<'a> {
    Singles(Singles<'a>),
    Doubles(Vec<f64>),
    U8(&'a [u8]),
    I8(&'a [i8]),
    Text(&'a str),
    Sparse { indices: &'a [u32], values: Singles<'a> },
    Integers(&'a [i64]),
    Strings(&'a [String]),
    Points(Vec<Singles<'a>>),
    Signature { points: Vec<Singles<'a>>, weights: Singles<'a> },
}

impl<'a> Written<'a> {
    pub fn of(object: &'a Object<'_>) -> Self {
        match object {
            Object::F32(values) => Self::Singles(Singles(values)),
            Object::U8(values) => Self::U8(values),
            Object::I8(values) => Self::I8(values),
            Object::Text(text) => Self::Text(text),
            Object::Sparse { indices, values } => Self::Sparse { indices, values: Singles(values) },
            Object::Integers(members) => Self::Integers(members),
            Object::Strings(members) => Self::Strings(members),
            Object::Points { width, coordinates, weights } => {
                let points = coordinates.chunks((*width).max(1)).map(Singles).collect();
                if weights.is_empty() {
                    Self::Points(points)
                } else {
                    Self::Signature { points, weights: Singles(weights) }
                }
            }
            _ => Self::Doubles(object.to_f64s()),
        }
    }
}

/// Serialises as the shortest numbers that read back as the stored ones.
pub struct Singles<'a>(&'a [f32]);

impl Serialize for Singles<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.iter().any(|value| value.abs() == ROUNDS_TWICE) {
            return serializer.collect_seq(self.0.iter().map(|&value| f64::from(value)));
        }
        self.0.serialize(serializer)
    }
}
