//! JSON arrays of numbers, read straight into doubles.

use std::fmt;

use anyhow::Result;
use pivotry::Object;
use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};

use super::parse_part;

/// Parses one vector, such as `[0.5, 1]`.
pub fn parse_vector(text: &str) -> Result<Object<'static>> {
    parse_part(text).map(Numbers::into_object)
}

/// Parses a vector field's value: null, one vector, or an array of vectors.
pub fn parse_field(text: &str) -> Result<Vec<Object<'static>>> {
    if text == "null" {
        Ok(Vec::new())
    } else if text.strip_prefix('[').is_some_and(|inside| inside.trim_ascii_start().starts_with('[')) {
        Ok(parse_part::<Vec<Numbers>>(text)?.into_iter().map(Numbers::into_object).collect())
    } else {
        Ok(vec![parse_vector(text)?])
    }
}

/// A `Vec<f64>` whose errors speak of JSON and give the offending value's place.
struct Numbers(Vec<f64>);

impl Numbers {
    fn into_object(self) -> Object<'static> {
        self.0.into()
    }
}

impl<'de> Deserialize<'de> for Numbers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Numbers {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an array of numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<Self, A::Error> {
        loop {
            match array.next_element() {
                Ok(Some(number)) => self.0.push(number),
                Ok(None) => return Ok(self),
                Err(error) => return Err(de::Error::custom(format_args!("at index {}: {error}", self.0.len()))),
            }
        }
    }
}
