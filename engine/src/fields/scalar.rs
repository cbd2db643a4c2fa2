use serde_json::{Number, Value};

use super::date::Date;
use super::{WHOLE_BYTES, digest};

/// One value of an ordinary field. Those of one kind are ordered as their terms are, long texts apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scalar<'a> {
    Boolean(bool),
    /// The nearest double as ordered bits, and how far an integer lies from it. Integers and floats so share one order.
    Number(u64, i128),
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
        Self::whole(whole.map_or(text, |(whole, _)| whole)).or_else(|| Self::number(&number))
    }

    pub fn integer(integer: i128) -> Self {
        let nearest = integer as f64;
        Self::Number(tantivy::f64_to_u64(nearest), integer - nearest as i128)
    }

    /// An integer of any length. Past 128 bits, a digest tells it from the others that have its double.
    fn whole(digits: &str) -> Option<Self> {
        digits.parse().ok().map(Self::integer).or_else(|| {
            let is_whole = digits.bytes().all(|digit| digit.is_ascii_digit() || digit == b'-');
            let nearest = digits.parse::<f64>().ok().filter(|_| is_whole)?;
            let is_double = format!("{nearest:.0}") == digits;
            let rest = if is_double { 0 } else { i128::from_be_bytes(*digest(digits).first_chunk()?) };
            Some(Self::Number(tantivy::f64_to_u64(nearest), rest))
        })
    }

    fn number(number: &Number) -> Option<Self> {
        number.as_i128().map(Self::integer).or_else(|| {
            // One past the doubles is infinite. Adding zero turns -0 into 0.
            let float = number.as_f64().or_else(|| number.to_string().parse::<f64>().ok())? + 0.0;
            let long = (float.abs() >= i128::MAX as f64).then(|| Self::whole(&number.to_string()));
            long.flatten().or(Some(Self::Number(tantivy::f64_to_u64(float), 0)))
        })
    }

    /// The number that a term has after its kind. A whole one of up to 128 bits is an integer, however it was written.
    pub fn number_in(bytes: &[u8]) -> Option<Value> {
        let (bits, rest) = bytes.split_first_chunk()?;
        let (nearest, (short, more)) = (tantivy::u64_to_f64(u64::from_be_bytes(*bits)), rest.split_first_chunk()?);
        if nearest.is_infinite() {
            return if nearest > 0.0 { "1e999" } else { "-1e999" }.parse::<Number>().ok().map(Value::Number);
        }
        let long = more.try_into().ok().map(|long| i128::from_be_bytes(long) ^ i128::MIN);
        let rest = long.unwrap_or((i16::from_be_bytes(*short) ^ i16::MIN).into());
        let is_whole = nearest.fract() == 0.0 && nearest.abs() < i128::MAX as f64;
        let whole = (nearest as i128).checked_add(rest).filter(|_| is_whole);
        Some(whole.and_then(Number::from_i128).map_or_else(|| nearest.into(), Value::Number))
    }

    pub fn as_i64(self) -> Option<i64> {
        let Self::Number(bits, rest) = self else { return None };
        let nearest = Some(tantivy::u64_to_f64(bits)).filter(|nearest| nearest.fract() == 0.0)?;
        (nearest as i128).checked_add(rest)?.try_into().ok()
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
                // An integer of 64 bits is within 1,024 of its double.
                let short = rest.clamp(i16::MIN.into(), i16::MAX.into()) as i16;
                term.extend((short ^ i16::MIN).to_be_bytes());
                if short == i16::MIN || short == i16::MAX {
                    term.extend((rest ^ i128::MIN).to_be_bytes());
                }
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
