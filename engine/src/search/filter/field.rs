//! Settles what a clause's values mean in one field.

use std::ops::Bound;

use pivotry_codecs::keys::KeyRef;

use super::bounds::Bounds;
use super::matcher::Clause;
use super::pattern::Pattern;
use super::{Candour, Literal, Test, invalid};
use crate::fields::{Kinds, Scalar};
use crate::storage::StoredFields;
use crate::{Error, Result};

/// Where a field's values are.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Key,
    Path(Path<'a>),
}

impl<'a> Source<'a> {
    pub fn path(self) -> Option<&'a str> {
        if let Self::Path(path) = self { Some(path.name) } else { None }
    }
}

/// An ordinary field.
#[derive(Clone, Copy)]
pub(crate) struct Path<'a> {
    pub(super) name: &'a str,
    /// A string that reads as a date is one, unless the field is declared as text or keyword.
    pub(super) has_dates: bool,
}

impl Path<'_> {
    pub(super) fn read(self, text: &str) -> Scalar<'_> {
        if self.has_dates { Scalar::string(text) } else { Scalar::Text(text) }
    }
}

pub(super) struct Field<'a> {
    pub name: &'a str,
    pub source: Source<'a>,
    /// What it has held; nothing if only nulls and empty lists, and everything if that may not be told.
    pub kinds: u8,
    pub candour: Candour,
}

impl<'a> Field<'a> {
    pub fn bind(&self, test: &'a Test) -> Result<Clause<'a>> {
        match test {
            Test::Exists | Test::Range(Bound::Unbounded, Bound::Unbounded) => {
                Ok(self.source.path().map_or(Clause::And(Vec::new()), Clause::Exists))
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
                Ok(match self.source {
                    Source::Key => Clause::Keys(values.into_iter().filter_map(key).collect()),
                    Source::Path(_) => Clause::Terms(
                        StoredFields::VALUES,
                        values.into_iter().map(|value| value.term(self.name)).collect(),
                    ),
                })
            }
            Test::Range(lower, upper) => {
                let bounds = Bounds::new(self.bound(lower)?, self.bound(upper)?).ok_or_else(|| {
                    Error::InvalidFilter(format!(
                        "the ends of the range on field {:?} are of different kinds",
                        self.name
                    ))
                })?;
                Ok(if let Source::Path(path) = self.source {
                    Clause::Range(path, bounds)
                } else {
                    Clause::KeyRange(bounds)
                })
            }
            Test::Prefix(literal) => match literal.text().unwrap_or_default() {
                "" => invalid(format!("the prefix for field {:?} is empty, and would match every string", self.name)),
                start => self.matching(Pattern::prefix(start)),
            },
            Test::Regex(regex) => self.matching(Pattern::regex(regex, false)?),
        }
    }

    fn matching(&self, pattern: Pattern) -> Result<Clause<'a>> {
        self.require(Kinds::TEXT | Kinds::DATE, || "a prefix or a regular expression".to_owned())?;
        Ok(match self.source {
            Source::Key => Clause::KeyPattern(pattern),
            Source::Path(_) => Clause::ValuePattern(self.name, pattern),
        })
    }

    /// All that a literal may mean. In a filter's text, `5` is the number and the string.
    fn readings(&self, literal: &'a Literal) -> [Option<Scalar<'a>>; 2] {
        let string = literal.text().map(|text| match self.source {
            Source::Key => Scalar::Text(text),
            Source::Path(path) => path.read(text),
        });
        let other = match literal {
            Literal::Value(value) => Scalar::of(value).filter(|_| string.is_none()),
            // A code such as "1e3" or "1.50" is not the number that another spelling has.
            Literal::Quoted(text) if text.parse::<f64>().is_ok_and(|number| !is_plain(text, number)) => None,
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
        self.require(kinds, || match literal {
            Literal::Value(value) => value.to_string(),
            Literal::Bare(text) => text.clone(),
            Literal::Quoted(text) => format!("{text:?}"),
        })
    }

    fn require(&self, kinds: u8, shown: impl FnOnce() -> String) -> Result<()> {
        if kinds & self.kinds != 0 || (kinds != 0 && self.kinds == 0) {
            return Ok(());
        }
        let (name, shown, held, wanted) = (self.name, shown(), Kinds::describe(self.kinds), Kinds::describe(kinds));
        invalid(match (kinds, self.candour) {
            (0, _) => format!("field {name:?} is compared with {shown}, which is no string, finite number or boolean"),
            (_, Candour::Open) if self.kinds == Kinds::DATE => {
                format!("field {name:?} holds dates, but {shown} is none; write a day that exists, such as 2026-01-31")
            }
            (_, Candour::Open) => format!("field {name:?} holds {held}, but {shown} compares only with {wanted}"),
            _ => format!("{shown} compares with no value of field {name:?}"),
        })
    }
}

/// Whether a text is the shortest way to write its number without an exponent.
fn is_plain(text: &str, number: f64) -> bool {
    text.bytes().all(|digit| digit.is_ascii_digit() || digit == b'-') || number.to_string() == text
}
