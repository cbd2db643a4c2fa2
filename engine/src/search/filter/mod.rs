//! Conditions on documents.

mod bind;
mod bounds;
mod matcher;
mod parser;
mod scanner;

use std::hash::{Hash, Hasher};
use std::ops::{Bound, Not, RangeBounds};
use std::str::FromStr;
use std::sync::Arc;

use serde_json::Value;

pub(crate) use self::bind::{Binder, Candour};
use self::matcher::Matcher;
use super::cache::Fingerprint;
use crate::{Error, Result};

/// Runs the examples of the page on filters as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/filters.md")]
struct Manual;

/// A condition on a document's key and ordinary fields. Cheap to clone.
///
/// It is checked against the index when it is used. An unknown field, or a value of a kind that the field has never
/// held, is then [`Error::InvalidFilter`]: no clause is ever dropped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Filter {
    node: Arc<Node>,
    depth: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Node {
    Everything,
    Field(String, Test),
    Phrase(String),
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not(Filter),
    /// What a call that cannot fail has to report.
    Invalid(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Test {
    Exists,
    OneOf(Vec<Literal>),
    Range(Bound<Literal>, Bound<Literal>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Literal {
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
    fn text(&self) -> Option<&str> {
        match self {
            Self::Value(value) => value.as_str(),
            Self::Bare(text) | Self::Quoted(text) => Some(text),
        }
    }
}

impl Filter {
    /// How deep `and`, `or` and `!` may nest. A chain of `and`, or of `or`, is one level.
    pub const MAX_DEPTH: usize = 100;

    /// Reads a filter such as `brand:acme price:<40 -tag:sold`. Clauses side by side must all hold.
    pub fn parse(text: &str) -> Result<Self> {
        parser::parse(text).map_err(Error::InvalidFilter)
    }

    /// Matches every document.
    pub fn everything() -> Self {
        Self::leaf(Node::Everything)
    }

    /// The field has this string, number or boolean as its whole value, or in its list. Nothing in it is syntax.
    pub fn equals(field: impl Into<String>, value: impl Into<Value>) -> Self {
        Self::one_of(field, [value])
    }

    /// The field [`equals`](Self::equals) one of these values. With none, nothing matches.
    pub fn one_of(field: impl Into<String>, values: impl IntoIterator<Item: Into<Value>>) -> Self {
        Self::field(field, Test::OneOf(values.into_iter().map(|value| Literal::Value(value.into())).collect()))
    }

    /// The field has a number, date or text in this range, such as `..39.5` or `"2026-01-01".."2027-01-01"`.
    pub fn range<T: Clone + Into<Value>>(field: impl Into<String>, range: impl RangeBounds<T>) -> Self {
        let literal = |value: &T| Literal::Value(value.clone().into());
        Self::field(field, Test::Range(range.start_bound().map(literal), range.end_bound().map(literal)))
    }

    /// The field, or one nested in it, has a value other than null.
    pub fn exists(field: impl Into<String>) -> Self {
        Self::field(field, Test::Exists)
    }

    /// Some text of the document has this word, or these words in a row, in any case.
    pub fn phrase(words: impl Into<String>) -> Self {
        Self::leaf(Node::Phrase(words.into()))
    }

    /// Both hold.
    pub fn and(self, other: Self) -> Self {
        let depth = self.depth;
        match Arc::unwrap_or_clone(self.node) {
            Node::And(clauses) => Self::extended(Node::And, clauses, depth, other),
            node => Self::extended(Node::And, vec![Self { node: node.into(), depth }], depth + 1, other),
        }
    }

    /// At least one holds.
    pub fn or(self, other: Self) -> Self {
        let depth = self.depth;
        match Arc::unwrap_or_clone(self.node) {
            Node::Or(clauses) => Self::extended(Node::Or, clauses, depth, other),
            node => Self::extended(Node::Or, vec![Self { node: node.into(), depth }], depth + 1, other),
        }
    }

    fn extended(join: fn(Vec<Self>) -> Node, mut clauses: Vec<Self>, depth: usize, last: Self) -> Self {
        let depth = depth.max(last.depth + 1);
        clauses.push(last);
        Self::nested(join(clauses), depth)
    }

    /// No tree grows past the limit, so nothing that walks one, dropping included, can overflow the stack.
    fn nested(node: Node, depth: usize) -> Self {
        if depth > Self::MAX_DEPTH {
            return Self::leaf(Node::Invalid(format!("it is nested more than {} levels deep", Self::MAX_DEPTH)));
        }
        Self { node: node.into(), depth }
    }

    pub(super) fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(self)
    }

    fn field(name: impl Into<String>, test: Test) -> Self {
        Self::leaf(Node::Field(name.into(), test))
    }

    fn leaf(node: Node) -> Self {
        Self { node: node.into(), depth: 0 }
    }
}

impl Not for Filter {
    type Output = Self;

    /// All the other documents, those without the field among them.
    fn not(self) -> Self {
        let depth = self.depth + 1;
        Self::nested(Node::Not(self), depth)
    }
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

impl From<&str> for Filter {
    /// As [`Filter::parse`], but an error waits until the filter is used.
    fn from(text: &str) -> Self {
        parser::parse(text).unwrap_or_else(|fault| Self::leaf(Node::Invalid(fault)))
    }
}

impl From<&Filter> for Filter {
    fn from(filter: &Filter) -> Self {
        filter.clone()
    }
}
