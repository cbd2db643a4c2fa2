//! JSON arrays whose errors speak of JSON and give the offending item's place.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};

pub struct Items<T>(pub Vec<T>);

pub trait Item {
    /// What an array of these holds.
    const PLURAL: &str;
}

macro_rules! plurals {
    ($($item:ty: $plural:literal),*) => {$(
        impl Item for $item {
            const PLURAL: &str = $plural;
        }
    )*};
}
plurals!(f64: "numbers", u8: "bytes", u32: "indices", i64: "integers", String: "strings", Items<f64>: "points");

impl<'de, T: Item + Deserialize<'de>> Deserialize<'de> for Items<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de, T: Item + Deserialize<'de>> Visitor<'de> for Items<T> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "an array of {}", T::PLURAL)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<Self, A::Error> {
        loop {
            match array.next_element() {
                Ok(Some(item)) => self.0.push(item),
                Ok(None) => return Ok(self),
                Err(error) => return Err(de::Error::custom(format_args!("at index {}: {error}", self.0.len()))),
            }
        }
    }
}
