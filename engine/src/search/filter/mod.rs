//! Conditions on documents.

mod bind;
mod bounds;
mod field;
mod foreign;
mod found;
mod keys;
mod matcher;
mod node;
mod parser;
mod pattern;
mod phrase;
mod runs;
mod scanner;
mod words;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Not, RangeBounds};
use std::str::FromStr;
use std::sync::Arc;

use serde_json::Value;

pub(crate) use self::bind::{Binder, Candour};
pub(crate) use self::field::Source;
use self::foreign::Foreign;
pub(crate) use self::keys::key_scalar;
use self::node::{Literal, Node, Test, Wording};
use super::cache::Fingerprint;
use crate::{Error, Result};

/// A condition on a document's key and ordinary fields. Cheap to clone.
///
/// It is checked against the index when it is used. An unknown field, or a value of a kind that the field has never
/// held, is then [`Error::InvalidFilter`]: no clause is ever dropped.
#[derive(Clone)]
#[must_use]
pub struct Filter {
    node: Arc<Node>,
    depth: usize,
    /// Equal for filters that were put together alike.
    fingerprint: Fingerprint,
}

impl Filter {
    /// How deep `and`, `or` and `!` may nest. A chain of `and`, or of `or`, is one level.
    pub const MAX_DEPTH: usize = 100;

    /// Reads a filter such as `brand:acme price:<40 -tag:sold`. Clauses side by side must all hold.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidFilter`] for a text that is malformed or ambiguous, or that has over 1 MiB, 1,024 clauses,
    /// 16 regular expressions or 32 levels of parentheses.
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
        Self::field(field, Test::range(range))
    }

    /// The field has a string that starts so, case and all. An empty start is an error.
    pub fn prefix(field: impl Into<String>, start: impl Into<String>) -> Self {
        Self::field(field, Test::Prefix(Literal::Value(start.into().into())))
    }

    /// The field, or one nested in it, has a value other than null.
    pub fn exists(field: impl Into<String>) -> Self {
        Self::field(field, Test::Exists)
    }

    /// Some text of the document has this word, or these words in a row, in any case.
    pub fn phrase(words: impl Into<String>) -> Self {
        Self::words(None, words, Wording::EXACT)
    }

    /// The same in one field that is declared as text.
    pub fn phrase_in(field: impl Into<String>, words: impl Into<String>) -> Self {
        Self::words(Some(field.into()), words, Wording::EXACT)
    }

    /// The texts of the document have each of these words, in any order. No character is syntax.
    pub fn all_words(words: impl Into<String>) -> Self {
        Self::words(None, words, Wording::All)
    }

    /// The same in one field that is declared as text.
    pub fn all_words_in(field: impl Into<String>, words: impl Into<String>) -> Self {
        Self::words(Some(field.into()), words, Wording::All)
    }

    /// Some text of the document has one of these words. No character is syntax.
    pub fn any_word(words: impl Into<String>) -> Self {
        Self::words(None, words, Wording::Any)
    }

    /// The same in one field that is declared as text.
    pub fn any_word_in(field: impl Into<String>, words: impl Into<String>) -> Self {
        Self::words(Some(field.into()), words, Wording::Any)
    }

    /// What a query of tantivy's matches. [`Searcher::term`](crate::Searcher::term) and its like give the terms.
    ///
    /// Only this filter's clones equal it and share its cached matches, so keep it to use it again.
    pub fn query(query: impl tantivy::query::Query) -> Self {
        Self::leaf(Node::Query(Foreign::new(query)))
    }

    /// Both hold.
    pub fn and(self, other: Self) -> Self {
        self.joined(other, true)
    }

    /// At least one holds.
    pub fn or(self, other: Self) -> Self {
        self.joined(other, false)
    }

    pub(super) fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    fn joined(self, last: Self, is_and: bool) -> Self {
        // From the two sides alone, so that a long chain takes linear time.
        let fingerprint = Fingerprint::of(&("joined", is_and, self.fingerprint, last.fingerprint));
        let (mut clauses, depth) = match (Arc::unwrap_or_clone(self.node), is_and) {
            (Node::And(clauses), true) | (Node::Or(clauses), false) => (clauses, self.depth),
            (node, _) => (vec![Self { node: node.into(), ..self }], self.depth + 1),
        };
        let depth = depth.max(last.depth + 1);
        clauses.push(last);
        Self::nested(if is_and { Node::And(clauses) } else { Node::Or(clauses) }, depth, fingerprint)
    }

    /// No tree grows past the limit, so nothing that walks one, dropping included, can overflow the stack.
    fn nested(node: Node, depth: usize, fingerprint: Fingerprint) -> Self {
        if depth > Self::MAX_DEPTH {
            return Self::leaf(Node::Invalid(format!("it is nested more than {} levels deep", Self::MAX_DEPTH)));
        }
        Self { node: node.into(), depth, fingerprint }
    }

    fn field(name: impl Into<String>, test: Test) -> Self {
        Self::leaf(Node::Field(name.into(), test))
    }

    fn words(field: Option<String>, text: impl Into<String>, wording: Wording) -> Self {
        Self::leaf(Node::Words(field, text.into(), wording))
    }

    fn leaf(node: Node) -> Self {
        Self { fingerprint: Fingerprint::of(&("leaf", &node)), node: node.into(), depth: 0 }
    }
}

impl Not for Filter {
    type Output = Self;

    /// All the other documents, those without the field among them.
    fn not(self) -> Self {
        let (depth, fingerprint) = (self.depth + 1, Fingerprint::of(&("not", self.fingerprint)));
        Self::nested(Node::Not(self), depth, fingerprint)
    }
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl Eq for Filter {}

impl Hash for Filter {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.fingerprint.hash(state);
    }
}

impl fmt::Debug for Filter {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.node.fmt(formatter)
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

impl From<&String> for Filter {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Filter {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&Filter> for Filter {
    fn from(filter: &Filter) -> Self {
        filter.clone()
    }
}

fn invalid<T>(fault: String) -> Result<T> {
    Err(Error::InvalidFilter(fault))
}
