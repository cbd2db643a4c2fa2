use serde_json::{Number, Value};

use super::date::Date;
use super::{WHOLE_BYTES, digest};

/// One value of an ordinary field. Those of one kind are ordered as their terms are, long texts apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scalar<'a> {
    Boolean(bool),
    /// The nearest double as ordered bits, and how far an integer lies from it. Integers and floats so share one order.
    Number(u64, i16),
    Date(Date<'a>),
    Text(&'a str),
}

/// The kinds of value, as bits.
pub(crate) struct Kinds;

impl Kinds {
    pub const BOOLEAN: u8 = 1;
    pub const NUMBER: u8 = 2;
    pub const DATE: u8 = 4;
    pub const TEXT: u8 = 8;
    pub const OBJECT: u8 = 16;

    /// Such as "numbers and text".
    pub fn describe(kinds: u8) -> String {
        let names = ["booleans", "numbers", "dates", "text", "objects"].into_iter().enumerate();
        names.filter(|(bit, _)| kinds >> bit & 1 == 1).map(|(_, name)| name).collect::<Vec<_>>().join(" and ")
    }
}

impl<'a> Scalar<'a> {
    /// `None` for null, lists and objects.
    pub fn of(value: &'a Value) -> Option<Self> {
        match value {
            Value::Bool(boolean) => Some(Self::Boolean(*boolean)),
            Value::Number(number) => Self::number(number),
            Value::String(text) => Some(Self::string(text)),
            _ => None,
        }
    }

    pub fn string(text: &'a str) -> Self {
        Date::parse(text).map_or(Self::Text(text), Self::Date)
    }

    /// Reads a number as JSON writes it. A whole one keeps every digit, also if zeros follow its point.
    pub fn parse_number(text: &str) -> Option<Self> {
        let number = text.parse::<Number>().ok()?;
        let whole = text.split_once('.').filter(|(_, zeros)| zeros.bytes().all(|digit| digit == b'0'));
        whole.map_or(text, |(whole, _)| whole).parse().ok().map(Self::integer).or_else(|| Self::number(&number))
    }

    pub fn integer(integer: i128) -> Self {
        let nearest = integer as f64;
        // A stored integer is within 1,024 of its double, so the clamp changes no comparison.
        let rest = (integer - nearest as i128).clamp(i16::MIN.into(), i16::MAX.into());
        Self::Number(tantivy::f64_to_u64(nearest), rest as i16)
    }

    fn number(number: &Number) -> Option<Self> {
        // Adding zero turns -0 into 0.
        let float = || number.as_f64().map(|float| Self::Number(tantivy::f64_to_u64(float + 0.0), 0));
        number.as_i128().map(Self::integer).or_else(float)
    }

    pub fn as_i64(self) -> Option<i64> {
        let Self::Number(bits, rest) = self else { return None };
        let nearest = Some(tantivy::u64_to_f64(bits)).filter(|nearest| nearest.fract() == 0.0)?;
        (nearest as i128).checked_add(rest.into())?.try_into().ok()
    }

    pub fn kind(self) -> u8 {
        match self {
            Self::Boolean(_) => Kinds::BOOLEAN,
            Self::Number(..) => Kinds::NUMBER,
            Self::Date(_) => Kinds::DATE,
            Self::Text(_) => Kinds::TEXT,
        }
    }

    /// Appends the term of this value at `path`.
    pub fn append_term(self, path: &str, term: &mut Vec<u8>) {
        term.extend(path_prefix(path).chain([self.kind()]));
        match self {
            Self::Boolean(boolean) => term.push(boolean.into()),
            Self::Number(bits, rest) => {
                term.extend(bits.to_be_bytes());
                term.extend((rest ^ i16::MIN).to_be_bytes());
            }
            Self::Date(date) => date.append_to(term),
            Self::Text(text) if text.len() <= WHOLE_BYTES => term.extend(text.as_bytes()),
            Self::Text(text) => {
                term.extend(&text.as_bytes()[..WHOLE_BYTES]);
                term.extend(digest(text));
            }
        }
    }

    pub fn term(self, path: &str) -> Vec<u8> {
        let mut term = Vec::new();
        self.append_term(path, &mut term);
        term
    }
}

/// How the terms of a path start. UTF-8 never has the last byte, so no name can pass for another with a value.
pub(crate) fn path_prefix(path: &str) -> impl Iterator<Item = u8> {
    path.bytes().chain([u8::MAX])
}
