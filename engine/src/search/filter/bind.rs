//! Checks a filter against an index, and settles what its values mean.

use std::ops::Bound;

use pivotry_codecs::keys::KeyRef;

use super::bounds::Bounds;
use super::{Filter, Literal, Matcher, Node, Test};
use crate::fields::catalogue::{self, Catalogue};
use crate::fields::{Kinds, Scalar, words};
use crate::meter::Meter;
use crate::{Error, KeyKind, Result, Schema};

/// Names the key where the schema gives it no name.
const AUTOMATIC_KEY: &str = "_key";

/// An error lists this many of the known fields.
const NAMES_SHOWN: usize = 20;

/// What an error may tell of the documents.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Candour {
    /// The names of the fields, and the kinds of value that one has held.
    Open,
    /// That a field has never held some kind.
    Discreet,
    /// Only that no document has had a field.
    Blind,
}

pub(crate) struct Binder<'s> {
    schema: &'s Schema,
    catalogue: &'s Catalogue,
    #[allow(dead_code)]
    candour: Candour,
    meter: &'s Meter,
}

impl<'s> Binder<'s> {
    pub fn new(schema: &'s Schema, catalogue: &'s Catalogue, candour: Candour, meter: &'s Meter) -> Self {
        Self { schema, catalogue, candour, meter }
    }

    pub fn bind<'a>(&self, filter: &'a Filter) -> Result<Matcher<'a>> {
        self.meter.check()?;
        let (schema, catalogue) = (self.schema, self.catalogue);
        let each = |clauses: &'a [Filter]| clauses.iter().map(|clause| self.bind(clause)).collect::<Result<_>>();
        Ok(match &*filter.node {
            Node::Everything => Matcher::And(Vec::new()),
            Node::And(clauses) => Matcher::And(each(clauses)?),
            Node::Or(clauses) => Matcher::Or(each(clauses)?),
            Node::Not(clause) => Matcher::Not(Box::new(self.bind(clause)?)),
            Node::Field(name, test) => Field::find(name, schema, catalogue)?.bind(test)?,
            Node::Phrase(text) => match words(text) {
                words if words.is_empty() => {
                    return invalid(format!("{text:?} has no letter or digit, so no word to find"));
                }
                words => Matcher::Phrase(words),
            },
            Node::Invalid(fault) => return invalid(fault.clone()),
        })
    }
}

struct Field<'a> {
    name: &'a str,
    is_key: bool,
    /// What it has held; nothing if only nulls and empty lists.
    kinds: u8,
}

impl<'a> Field<'a> {
    fn find(name: &'a str, schema: &Schema, catalogue: &Catalogue) -> Result<Self> {
        let key = schema.key_field().unwrap_or(AUTOMATIC_KEY);
        let key_kinds = if schema.key_kind() == KeyKind::Text { Kinds::TEXT } else { Kinds::NUMBER };
        match catalogue::kinds(catalogue, name) {
            Some(_) if name == key && schema.key_field().is_none() => {
                invalid(format!("{name:?} is both the automatic key and an ordinary field"))
            }
            _ if name == key => Ok(Self { name, is_key: true, kinds: key_kinds }),
            _ if schema.similarity(name).is_some() => {
                invalid(format!("{name:?} is a similarity field, but filters see only the key and ordinary fields"))
            }
            Some(kinds) => Ok(Self { name, is_key: false, kinds }),
            None => {
                let known = [key].into_iter().chain(catalogue.keys().map(String::as_str));
                let more = if catalogue.len() >= NAMES_SHOWN { " and more" } else { "" };
                let known: Vec<&str> = known.take(NAMES_SHOWN).collect();
                invalid(format!("no document has had a field {name:?}; the index has {known:?}{more}"))
            }
        }
    }

    fn bind(&self, test: &'a Test) -> Result<Matcher<'a>> {
        match test {
            Test::Exists | Test::Range(Bound::Unbounded, Bound::Unbounded) => {
                Ok(if self.is_key { Matcher::And(Vec::new()) } else { Matcher::Exists(self.name) })
            }
            Test::OneOf(literals) => {
                let mut values = Vec::new();
                for literal in literals {
                    let readings = self.readings(literal);
                    self.check(literal, readings.iter().flatten().fold(0, |kinds, value| kinds | value.kind()))?;
                    values.extend(readings.into_iter().flatten());
                }
                let key = |value| match value {
                    Scalar::Text(text) => (self.kinds == Kinds::TEXT).then_some(KeyRef::Text(text)),
                    _ => value.as_i64().filter(|_| self.kinds == Kinds::NUMBER).map(KeyRef::Integer),
                };
                Ok(match self.is_key {
                    true => Matcher::Keys(values.into_iter().filter_map(key).collect()),
                    false => Matcher::Terms(values.into_iter().map(|value| value.term(self.name)).collect()),
                })
            }
            Test::Range(lower, upper) => {
                let bounds = Bounds::new(self.bound(lower)?, self.bound(upper)?).ok_or_else(|| {
                    Error::InvalidFilter(format!(
                        "the ends of the range on field {:?} are of different kinds",
                        self.name
                    ))
                })?;
                Ok(if self.is_key { Matcher::KeyRange(bounds) } else { Matcher::Range(self.name, bounds) })
            }
        }
    }

    /// All that a literal may mean. In a filter's text, `5` is the number and the string.
    fn readings(&self, literal: &'a Literal) -> [Option<Scalar<'a>>; 2] {
        // A key is never a date.
        let string = literal.text().map(if self.is_key { Scalar::Text } else { Scalar::string });
        let other = match literal {
            Literal::Value(value) => Scalar::of(value).filter(|_| string.is_none()),
            Literal::Bare(text) | Literal::Quoted(text) => {
                text.parse().ok().map(Scalar::Boolean).or_else(|| Scalar::parse_number(text))
            }
        };
        [other, string]
    }

    /// A bound has one meaning, whatever the field holds: as text, 100 would be less than 40.
    fn bound(&self, bound: &'a Bound<Literal>) -> Result<Bound<Scalar<'a>>> {
        let (Bound::Included(literal) | Bound::Excluded(literal)) = bound else { return Ok(Bound::Unbounded) };
        let [other, string] = self.readings(literal);
        let value = if matches!(literal, Literal::Quoted(_)) { string } else { other.or(string) };
        self.check(literal, value.map_or(0, Scalar::kind))?;
        if let (Literal::Bare(_), Some(Scalar::Text(text))) = (literal, value)
            && self.kinds & (Kinds::NUMBER | Kinds::DATE) != 0
            && text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first))
        {
            return invalid(format!(
                "{text:?} is no number or date; quote it to compare field {:?} as text",
                self.name
            ));
        }
        Ok(value.map_or(Bound::Unbounded, |value| bound.as_ref().map(|_| value)))
    }

    /// Refuses a literal whose `kinds` no value of the field could equal or be compared with.
    fn check(&self, literal: &Literal, kinds: u8) -> Result<()> {
        if kinds & self.kinds != 0 || (kinds != 0 && self.kinds == 0) {
            return Ok(());
        }
        let shown = match literal {
            Literal::Value(value) => value.to_string(),
            Literal::Bare(text) => text.clone(),
            Literal::Quoted(text) => format!("{text:?}"),
        };
        invalid(match kinds {
            0 => {
                format!("field {:?} is compared with {shown}, which is no string, finite number or boolean", self.name)
            }
            _ => format!(
                "field {:?} holds {}, but {shown} compares only with {}",
                self.name,
                Kinds::describe(self.kinds),
                Kinds::describe(kinds)
            ),
        })
    }
}

fn invalid<T>(fault: String) -> Result<T> {
    Err(Error::InvalidFilter(fault))
}
