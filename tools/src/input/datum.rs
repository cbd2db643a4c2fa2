//! A value that a program holds, before a field says what it is.

use anyhow::{Result, bail};
use pivotry::{Kind, Object};
use serde_json::Value;

use super::arrow::{float, single};
use super::{cell, parse_field, takes_numbers};
use crate::output::documents::Written;

/// Stands for its JSON form, which vectors are spared.
#[derive(Clone)]
pub enum Datum {
    /// Anything that JSON can say.
    Json(Value),
    /// A dense or sparse vector.
    Vector(Object<'static>),
    /// An array of booleans: bits, the members of a set by their places, or zeros and ones.
    Truths(Vec<bool>),
    /// Packed bits, a picture's file, or the object of a custom distance.
    Bytes(Vec<u8>),
    /// Several values.
    List(Vec<Datum>),
    /// Why a value cannot be read. It is a fault only of the record or query that has it.
    Unreadable(String),
}

impl Datum {
    /// As in a table, NaN becomes null.
    pub fn number(number: f64) -> Self {
        Self::Json(float(number))
    }

    /// As the value of an ordinary field, or of a setting.
    pub fn json(&self) -> Result<Value> {
        Ok(match self {
            Self::Json(value) => value.clone(),
            Self::Vector(Object::F32(values)) => values.iter().copied().map(single).collect(),
            Self::Vector(vector @ (Object::F64(_) | Object::F16(_))) => {
                vector.to_f64s().into_iter().map(float).collect()
            }
            Self::Vector(vector) => serde_json::to_value(Written::of(vector))?,
            Self::Truths(truths) => truths.as_slice().into(),
            Self::List(items) => items.iter().map(Self::json).collect::<Result<_>>()?,
            Self::Bytes(_) => {
                bail!("bytes suit only bits and custom distances; decode a text, and give a picture by its path")
            }
            Self::Unreadable(cause) => bail!("{cause}"),
        })
    }

    /// As the objects of a similarity field.
    pub(crate) fn objects(&self, kind: Kind) -> Result<Vec<Object<'_>>> {
        let as_given = |datum: &Self| match datum {
            Self::Vector(Object::Integers(_) | Object::Sparse { .. }) if kind == Kind::Set => true,
            Self::Truths(_) => takes_numbers(kind) || kind == Kind::Set,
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
            Self::Truths(truths) => of_truths(truths, kind),
            Self::Bytes(bytes) => bytes[..].into(),
            Self::Json(Value::String(text)) => text.as_str().into(),
            _ => bail!("expected {}", super::form(kind)),
        })
    }
}

fn of_truths(truths: &[bool], kind: Kind) -> Object<'static> {
    // The highest bit first, as NumPy packs them.
    let byte = |bits: &[bool]| bits.iter().zip((0..8).rev()).fold(0, |byte, (&bit, at)| byte | u8::from(bit) << at);
    match kind {
        Kind::Bits => Vec::from_iter(truths.chunks(8).map(byte)).into(),
        Kind::Set => Vec::from_iter((0i64..).zip(truths).filter(|&(_, &is_in)| is_in).map(|(member, _)| member)).into(),
        _ => Vec::from_iter(truths.iter().map(|&truth| f64::from(u8::from(truth)))).into(),
    }
}
