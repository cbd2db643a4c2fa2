//! A value that a program holds, before a field says what it is.

use anyhow::{Result, bail};
use pivotry::{Kind, Object};
use serde_json::Value;

use super::arrow::float;
use super::{cell, parse_field, takes_numbers};
use crate::output::documents::Written;

/// Stands for its JSON form, which vectors are spared.
#[derive(Clone)]
pub enum Datum {
    /// Anything that JSON can say.
    Json(Value),
    /// A dense or sparse vector.
    Vector(Object<'static>),
    /// Packed bits, a picture's file, or the object of a custom distance.
    Bytes(Vec<u8>),
    /// Several values.
    List(Vec<Datum>),
    /// Why a value cannot be read. It is a fault only of the record or query that has it.
    Unreadable(String),
}

impl Datum {
    /// One that is not finite becomes its name, as in a table.
    pub fn number(number: f64) -> Self {
        Self::Json(float(number))
    }

    /// As the value of an ordinary field, or of a setting.
    pub fn json(&self) -> Result<Value> {
        Ok(match self {
            Self::Json(value) => value.clone(),
            Self::Vector(Object::F64(values)) => values.iter().copied().map(float).collect(),
            Self::Vector(vector) => serde_json::to_value(Written::of(vector))?,
            Self::List(items) => items.iter().map(Self::json).collect::<Result<_>>()?,
            Self::Bytes(_) => bail!("bytes suit only a field of bits or of a custom distance; decode them"),
            Self::Unreadable(cause) => bail!("{cause}"),
        })
    }

    /// As the objects of a similarity field.
    pub(crate) fn objects(&self, kind: Kind) -> Result<Vec<Object<'_>>> {
        let as_given = |datum: &Self| match datum {
            Self::Vector(Object::Integers(_) | Object::Sparse { .. }) if kind == Kind::Set => true,
            Self::Vector(_) => takes_numbers(kind),
            Self::Bytes(_) => matches!(kind, Kind::Bits | Kind::Bytes),
            Self::Json(value) => value.is_string() && matches!(kind, Kind::Text | Kind::Tree | Kind::Bytes),
            _ => false,
        };
        let items = if let Self::List(items) = self { items } else { std::slice::from_ref(self) };
        if items.is_empty() || !items.iter().all(as_given) {
            return parse_field(&self.json()?.to_string(), kind);
        }
        items.iter().map(|item| item.object(kind)).collect()
    }

    fn object(&self, kind: Kind) -> Result<Object<'_>> {
        Ok(match self {
            Self::Vector(Object::Integers(numbers)) if kind != Kind::Set => {
                cell::vector(numbers.iter().map(|&number| number as f64).collect(), kind)?
            }
            Self::Vector(Object::F64(values)) if kind == Kind::Bits => cell::vector(values.to_vec(), kind)?,
            Self::Vector(vector) => vector.into(),
            Self::Bytes(bytes) => bytes[..].into(),
            Self::Json(Value::String(text)) => text.as_str().into(),
            _ => bail!("expected {}", super::form(kind)),
        })
    }
}
