//! The Arrow type that holds all of a field's values.

use std::collections::HashMap;
use std::mem;

use arrow_schema::{DataType, Field};
use serde_json::{Map, Value};

use crate::input::arrow::JSON_EXTENSION;

/// An object with more names than this is a map, whose names are data.
const MOST_MEMBERS: usize = 100;
/// Within what readers of Parquet take.
const DEEPEST: usize = 8;

#[derive(Default)]
pub enum Shape {
    #[default]
    Unknown,
    Boolean,
    Integer,
    Float,
    Text,
    List(Box<Shape>),
    Struct(Members),
    /// No one type fits.
    Mixed,
}

/// In the order that the documents have them in, as far as they agree.
#[derive(Default)]
pub struct Members(pub Vec<(String, Shape)>);

impl Members {
    pub fn learn(&mut self, members: &Map<String, Value>, depth: usize) {
        let mut next = 0;
        for (name, value) in members {
            let known = (next..self.0.len()).chain(0..next).find(|&at| self.0[at].0 == *name);
            let at = known.unwrap_or_else(|| {
                self.0.insert(next, (name.clone(), Shape::Unknown));
                next
            });
            self.0[at].1.learn(value, depth);
            next = at + 1;
        }
    }
}

impl Shape {
    fn learn(&mut self, value: &Value, depth: usize) {
        // Other numbers past the doubles stay text, which keeps their digits.
        let is_infinite = value.as_number().is_some_and(|number| ["1e+999", "-1e+999"].contains(&number.as_str()));
        let is_float = value.is_i64() || value.is_f64() || is_infinite;
        *self = match (mem::take(self), value) {
            (shape, Value::Null) => shape,
            _ if depth > DEEPEST => Self::Mixed,
            (Self::Unknown | Self::Boolean, Value::Bool(_)) => Self::Boolean,
            (Self::Unknown | Self::Integer, _) if value.is_i64() => Self::Integer,
            (Self::Unknown | Self::Integer | Self::Float, _) if is_float => Self::Float,
            (Self::Unknown | Self::Text, Value::String(_)) => Self::Text,
            (shape @ (Self::Unknown | Self::List(_)), Value::Array(items)) => {
                let mut item = if let Self::List(item) = shape { item } else { Box::default() };
                items.iter().for_each(|value| item.learn(value, depth + 1));
                Self::List(item)
            }
            (shape @ (Self::Unknown | Self::Struct(_)), Value::Object(values)) if values.len() <= MOST_MEMBERS => {
                let mut members = if let Self::Struct(members) = shape { members } else { Members::default() };
                members.learn(values, depth + 1);
                if members.0.len() <= MOST_MEMBERS { Self::Struct(members) } else { Self::Mixed }
            }
            _ => Self::Mixed,
        };
    }

    /// A column of JSON text, if no type fits.
    pub fn column(&self, name: &str) -> Field {
        let (key, extension) = JSON_EXTENSION;
        let marked = || HashMap::from([(key.to_owned(), extension.to_owned())]);
        let as_json = || Field::new(name, DataType::Utf8, true).with_metadata(marked());
        self.data_type().map_or_else(as_json, |data_type| Field::new(name, data_type, true))
    }

    pub fn data_type(&self) -> Option<DataType> {
        Some(match self {
            Self::Boolean => DataType::Boolean,
            Self::Integer => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::Unknown | Self::Text => DataType::Utf8,
            Self::List(item) => DataType::new_list(item.data_type()?, true),
            Self::Struct(Members(members)) if !members.is_empty() => {
                let member = |(name, shape): &(String, Self)| Some(Field::new(name, shape.data_type()?, true));
                DataType::Struct(members.iter().map(member).collect::<Option<_>>()?)
            }
            Self::Struct(_) | Self::Mixed => return None,
        })
    }
}
