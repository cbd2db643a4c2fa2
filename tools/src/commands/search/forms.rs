//! The values of a question that look one way as flags and another in JSON.

use std::borrow::Cow;
use std::convert::Infallible;
use std::str::FromStr;

use pivotry::{Filter, Search};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::arguments::{ForField, at_most};
use crate::input::{Datum, json_fault};

pub const NEAR_IN_JSON: &str = "Under each similarity field's name, an object in its JSON form or a list of them. \
    A field of series also takes a stored stretch, as {\"key\", \"offset\", \"length\"}. \
    A field that is made from sentences also takes words, and one that is made from pictures takes {\"base64\": a file's bytes}";

/// How a message names the settings of a question.
#[derive(Clone, Copy, Default)]
pub enum Spelling {
    Flags,
    #[default]
    Json,
}

impl Spelling {
    /// Respells the flags in a text of our own. A user's text must not pass through here.
    pub fn of(self, text: &str) -> String {
        let respelt = |word: &str| {
            let flag = word.trim_end_matches([',', ';', ']']);
            match (self, flag.strip_prefix("--").or((flag == "-k").then_some("k"))) {
                (Self::Json, Some(name)) => format!("`{}`{}", name.replace('-', "_"), &word[flag.len()..]),
                _ => word.to_owned(),
            }
        };
        Vec::from_iter(text.split(' ').map(respelt)).join(" ")
    }
}

/// What to search near. Only the field's settings tell how to read it.
#[derive(Clone)]
pub enum Given {
    /// From the command line, so it may name a file.
    Argument(String),
    /// Kept as text, from which vectors are read several times as fast as from a `Value`.
    Json(Box<RawValue>),
    /// From a host, with vectors or bytes in it.
    Held(Datum),
}

impl<'de> Deserialize<'de> for Given {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::deserialize(deserializer).map(Self::Json)
    }
}

pub fn parse_near(text: &str) -> Result<ForField<Given>, String> {
    ForField::parse(text, true).map(|ForField { field, value }| ForField { field, value: Given::Argument(value) })
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = r#"{"field", "value"}"#)]
pub struct Rerank {
    /// A similarity field
    pub field: String,
    /// As in --near
    #[schemars(with = "Option<Value>")]
    pub value: Option<Given>,
}

impl FromStr for Rerank {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let (field, value) = text.split_once('=').map_or((text, None), |(field, value)| (field, Some(value)));
        Ok(Self { field: field.to_owned(), value: value.map(|value| Given::Argument(value.to_owned())) })
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = r#"{"field", "distance"}"#)]
pub struct Distinct {
    /// A similarity field
    pub field: String,
    pub distance: f64,
}

impl FromStr for Distinct {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(|ForField { field, value }| Self { field, distance: value })
    }
}

/// A key before the index has said which kind it takes. In JSON an integer may be a string, which loses no digits.
#[derive(Clone)]
pub struct KeyText(pub String);

impl From<String> for KeyText {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl<'de> Deserialize<'de> for KeyText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let key =
            json.get().parse().map(|integer: i64| integer.to_string()).or_else(|_| serde_json::from_str(json.get()));
        key.map(Self).map_err(|_| de::Error::custom("a key is a string or a signed 64-bit integer"))
    }
}

impl JsonSchema for KeyText {
    fn schema_name() -> Cow<'static, str> {
        "Key".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["integer", "string"]})
    }
}

/// Reads one filter, or null for none.
pub fn filter<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Filter>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?;
    text.iter().map(|text| Filter::parse(text).map_err(de::Error::custom)).collect()
}

/// Reads a list of keys or names, for which one will do. It stops at a list that no search could take.
pub fn list<'de, D: Deserializer<'de>, T: de::DeserializeOwned>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let json = Box::<RawValue>::deserialize(deserializer)?;
    if !json.get().starts_with('[') {
        return serde_json::from_str(json.get())
            .map(|only| vec![only])
            .map_err(|error| de::Error::custom(json_fault(&error)));
    }
    #[derive(Deserialize)]
    #[serde(transparent, bound = "T: de::DeserializeOwned")]
    struct Items<T>(#[serde(deserialize_with = "at_most::<{ Search::MAX_OBJECTS }, _, _>")] Vec<T>);
    let items = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json.get()));
    items.map(|Items(items)| items).map_err(|error| {
        let place = error.path().iter().map(|index| format!("{index}: ")).collect::<String>();
        de::Error::custom(place + &json_fault(error.inner()))
    })
}

/// The same, or null.
pub fn optional_list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    #[derive(Deserialize)]
    struct List(#[serde(deserialize_with = "list")] Vec<String>);
    Ok(Option::deserialize(deserializer)?.map(|List(names)| names))
}
