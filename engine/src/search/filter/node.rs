//! A filter as it was written, before any index has seen it.

use std::hash::{Hash, Hasher};
use std::ops::{Bound, RangeBounds};

use serde_json::Value;

use super::Filter;
use super::foreign::Foreign;

#[derive(Clone, Debug, Hash)]
pub(super) enum Node {
    Everything,
    Field(String, Test),
    /// In one declared text, or else in any text.
    Words(Option<String>, String, Wording),
    Query(Foreign),
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not(Filter),
    /// What a call that cannot fail has to report.
    Invalid(String),
}

#[derive(Clone, Debug, Hash)]
pub(super) enum Test {
    Exists,
    OneOf(Vec<Literal>),
    Range(Bound<Literal>, Bound<Literal>),
    Prefix(Literal),
    Regex(String),
}

impl Test {
    pub fn range<T: Clone + Into<Value>>(range: impl RangeBounds<T>) -> Self {
        let literal = |value: &T| Literal::Value(value.clone().into());
        Self::Range(range.start_bound().map(literal), range.end_bound().map(literal))
    }
}

/// How a text stands for words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Wording {
    Phrase {
        slop: u32,
    },
    /// A phrase whose last word may go on.
    Prefix,
    All,
    Any,
    /// It is a regular expression for one word.
    Regex,
}

impl Wording {
    pub const EXACT: Self = Self::Phrase { slop: 0 };
}

#[derive(Clone, Debug)]
pub(super) enum Literal {
    /// From code, so its kind is known.
    Value(Value),
    Bare(String),
    Quoted(String),
}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            // A number's own hash is the same for -1 as for the highest unsigned one.
            Self::Value(value) => value.to_string().hash(state),
            Self::Bare(text) | Self::Quoted(text) => text.hash(state),
        }
    }
}

impl Literal {
    /// Whether it is from a filter's text.
    pub fn is_written(&self) -> bool {
        !matches!(self, Self::Value(_))
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Value(value) => value.as_str(),
            Self::Bare(text) | Self::Quoted(text) => Some(text),
        }
    }
}
