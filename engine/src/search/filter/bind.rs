//! Checks a filter against an index, and settles what it means there.

use super::field::{Field, Path, Source};
use super::matcher::{Clause, Matcher};
use super::{Filter, Literal, Node, Test, Wording, invalid};
use crate::fields::Kinds;
use crate::fields::catalogue::{self, Catalogue};
use crate::meter::Meter;
use crate::suggestion::did_you_mean;
use crate::{Error, FieldType, KeyKind, Result, Schema};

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
    pub(super) schema: &'s Schema,
    catalogue: &'s Catalogue,
    candour: Candour,
    pub(super) meter: &'s Meter,
}

impl<'s> Binder<'s> {
    pub fn new(schema: &'s Schema, catalogue: &'s Catalogue, candour: Candour, meter: &'s Meter) -> Self {
        Self { schema, catalogue, candour, meter }
    }

    pub fn bind<'a>(&self, filter: &'a Filter) -> Result<Matcher<'a>> {
        self.clause(filter).map(Matcher)
    }

    /// Where the values of a field are that a search names outside its filter.
    pub fn source<'a>(&self, name: &'a str) -> Result<Source<'a>> {
        self.field(name).map(|field| field.source).map_err(|error| match error {
            Error::InvalidFilter(fault) => Error::InvalidSearch(fault),
            other => other,
        })
    }

    /// The same for a field whose values are to be told apart.
    pub fn source_of_values<'a>(&self, name: &'a str) -> Result<Source<'a>> {
        if self.field(name).is_ok_and(|field| field.kinds == Kinds::OBJECT) {
            let fault = format!("field {name:?} holds objects; name one of their members, after a dot");
            return Err(Error::InvalidSearch(fault));
        }
        self.source(name)
    }

    fn clause<'a>(&self, filter: &'a Filter) -> Result<Clause<'a>> {
        self.meter.check()?;
        let each = |clauses: &'a [Filter]| clauses.iter().map(|clause| self.clause(clause)).collect::<Result<_>>();
        match &*filter.node {
            Node::Everything => Ok(Clause::And(Vec::new())),
            Node::And(clauses) => each(clauses).map(Clause::And),
            Node::Or(clauses) => each(clauses).map(Clause::Or),
            Node::Not(clause) => Ok(Clause::Not(Box::new(self.clause(clause)?))),
            Node::Field(name, test) => self.test(name, test),
            Node::Words(field, text, wording) => self.words(field.as_deref(), text, *wording),
            Node::Query(query) => self.foreign(query),
            Node::Invalid(fault) => invalid(fault.clone()),
        }
    }

    /// On a declared text, what a filter's text has is words. What comes from code is still a whole value.
    fn test<'a>(&self, name: &'a str, test: &'a Test) -> Result<Clause<'a>> {
        let words = |literal: &Literal, wording| self.words(Some(name), literal.text().unwrap_or_default(), wording);
        match test {
            _ if self.schema.text_field(name).is_none() => self.field(name)?.bind(test),
            Test::OneOf(literals) if literals.iter().all(Literal::is_written) => {
                literals.iter().map(|literal| words(literal, Wording::EXACT)).collect::<Result<_>>().map(Clause::Or)
            }
            Test::Prefix(literal) if literal.is_written() => words(literal, Wording::Prefix),
            Test::Regex(regex) => self.words(Some(name), regex, Wording::Regex),
            _ => self.field(name)?.bind(test),
        }
    }

    pub(super) fn field<'a>(&self, name: &'a str) -> Result<Field<'a>> {
        let (schema, catalogue) = (self.schema, self.catalogue);
        let (key, declared) =
            (schema.key_field().unwrap_or(AUTOMATIC_KEY), schema.field_type(name).map(FieldType::kind));
        let source = Source::Path(Path { name, has_dates: declared != Some(Kinds::TEXT) });
        let field = |source, kinds, candour| Ok(Field { name, source, kinds, candour });
        match (declared, catalogue::kinds(catalogue, name)) {
            (_, Some(_)) if name == key && schema.key_field().is_none() => {
                invalid(format!("{name:?} is both the automatic key and an ordinary field"))
            }
            // What the schema says is no secret.
            _ if name == key && schema.key_kind() == KeyKind::Text => field(Source::Key, Kinds::TEXT, Candour::Open),
            _ if name == key => field(Source::Key, Kinds::NUMBER, Candour::Open),
            (Some(kind), _) => field(source, kind, Candour::Open),
            _ if schema.is_only_objects(name) => {
                invalid(format!("{name:?} is a similarity field, and neither the key nor an ordinary field"))
            }
            (_, Some(_)) if self.candour == Candour::Blind => field(source, u8::MAX, Candour::Blind),
            (_, Some(kinds)) => field(source, kinds, self.candour),
            _ if self.candour != Candour::Open => invalid(format!("no document has had a field {name:?}")),
            _ => {
                let known = [key].into_iter().chain(catalogue.keys().map(String::as_str));
                let hint = did_you_mean(name, known.clone());
                let more = if catalogue.len() >= NAMES_SHOWN { " and more" } else { "" };
                let known: Vec<&str> = known.take(NAMES_SHOWN).collect();
                invalid(format!("no document has had a field {name:?}{hint}; the index has {known:?}{more}"))
            }
        }
    }
}
