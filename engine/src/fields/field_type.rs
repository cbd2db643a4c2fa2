use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Analyser, Kinds, Scalar};
use crate::Unfit;

/// What a declared ordinary field holds. It may also be missing, null, or a list of such values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[non_exhaustive]
pub enum FieldType {
    /// Strings whose words are searched, with statistics of their own, under the schema's analyser.
    Text,
    /// The same under an analyser of its own. It is written `text:french`.
    TextIn(Analyser),
    /// Strings that match only as a whole, have no words, and are never read as dates.
    Keyword,
    /// Whole numbers of up to 64 bits.
    Integer,
    /// Any numbers.
    Float,
    /// `true` and `false`.
    Boolean,
    /// Strings in RFC 3339, of which the zone, the seconds or the whole time may be missing.
    Date,
    /// Objects, whose members need no declaration and may have any names.
    Json,
}

const NAMES: [(FieldType, &str); 7] = [
    (FieldType::Text, "text"),
    (FieldType::Keyword, "keyword"),
    (FieldType::Integer, "integer"),
    (FieldType::Float, "float"),
    (FieldType::Boolean, "boolean"),
    (FieldType::Date, "date"),
    (FieldType::Json, "json"),
];

impl FieldType {
    /// Whether the field has words.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::TextIn(_))
    }

    /// Its bit among the [`Kinds`].
    pub(crate) fn kind(self) -> u8 {
        match self {
            Self::Text | Self::TextIn(_) | Self::Keyword => Kinds::TEXT,
            Self::Integer | Self::Float => Kinds::NUMBER,
            Self::Boolean => Kinds::BOOLEAN,
            Self::Date => Kinds::DATE,
            Self::Json => Kinds::OBJECT,
        }
    }

    /// What a value that is not a list is indexed as, or else why it is refused. Null and objects have no term.
    pub(crate) fn read(self, value: &Value) -> Result<Option<Scalar<'_>>, &'static str> {
        let is_whole = || value.is_u64() || Scalar::of(value).and_then(Scalar::as_i64).is_some();
        match (self, value) {
            (_, Value::Null) | (Self::Json, Value::Object(_)) => Ok(None),
            (Self::Text | Self::TextIn(_) | Self::Keyword, Value::String(text)) => Ok(Some(Scalar::Text(text))),
            (Self::Text | Self::TextIn(_) | Self::Keyword, _) => Err("not a string"),
            (Self::Integer, Value::Number(_)) if !is_whole() => Err("not a whole number of up to 64 bits"),
            (Self::Integer | Self::Float, Value::Number(_)) | (Self::Boolean, Value::Bool(_)) => Ok(Scalar::of(value)),
            (Self::Integer | Self::Float, Value::String(_)) => Err("a string, not a number"),
            (Self::Integer | Self::Float, _) => Err("not a number"),
            (Self::Boolean, _) => Err("neither true nor false"),
            (Self::Date, _) => match Scalar::of(value) {
                date @ Some(Scalar::Date(_)) => Ok(date),
                _ => Err("not a date such as \"2026-01-31\" or \"2026-01-31T09:30:00Z\""),
            },
            (Self::Json, _) => Err("not an object"),
        }
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::TextIn(analyser) => formatter.pad(&format!("text:{analyser}")),
            _ => formatter.pad(NAMES.iter().find(|(known, _)| known == self).map_or("", |(_, name)| name)),
        }
    }
}

impl FromStr for FieldType {
    type Err = Unfit;

    fn from_str(name: &str) -> Result<Self, Unfit> {
        if let Some(language) = name.to_ascii_lowercase().strip_prefix("text:") {
            return language.parse().map(Self::TextIn);
        }
        NAMES.iter().find(|(_, known)| known.eq_ignore_ascii_case(name)).map(|&(known, _)| known).ok_or_else(|| {
            let unknown = Unfit::unknown(name, "a type of field", &NAMES.map(|(_, known)| known));
            Unfit::new(format!("{unknown}, or text:LANGUAGE"))
        })
    }
}

serde_as_name!(FieldType);
