//! An app's own tantivy queries, and the terms to build them from.

use std::hash::{Hash, Hasher};
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use roaring::RoaringBitmap;
use serde_json::Value;
use tantivy::query::{EnableScoring, Query, Weight};
use tantivy::{COLLECT_BLOCK_BUFFER_LEN, Term};

use super::bind::Binder;
use super::matcher::{Clause, Site};
use super::{Literal, Test, invalid};
use crate::error::catching_panics;
use crate::meter::Meter;
use crate::search::cache::Serial;
use crate::storage::StoredFields;
use crate::{Error, Result, Searcher};

/// Nothing tells whether two queries mean the same, so each is a filter of its own.
#[derive(Clone, Debug)]
pub(super) struct Foreign {
    serial: Serial,
    query: Arc<dyn Query>,
}

impl Foreign {
    pub fn new(query: impl Query) -> Self {
        Self { serial: Serial::next(), query: Arc::new(query) }
    }
}

impl Hash for Foreign {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.serial.hash(state);
    }
}

impl Binder<'_> {
    pub(super) fn foreign<'a>(&self, Foreign { query, .. }: &Foreign) -> Result<Clause<'a>> {
        let schema = StoredFields::tantivy_schema(self.schema);
        guarded(|| {
            let mut terms = Vec::new();
            query.query_terms(&mut |term, _| terms.push(term));
            for term in terms {
                if term.field().field_id() as usize >= schema.num_fields() {
                    return invalid(format!("its query names {:?}, which the index does not have", term.field()));
                } else if term.field() == StoredFields::VALUES {
                    let path = term.serialized_value_bytes().split(|&byte| byte == u8::MAX).next().unwrap_or_default();
                    self.field(&String::from_utf8_lossy(path))?;
                }
            }
            Ok(Clause::Foreign(query.weight(EnableScoring::disabled_from_schema(&schema))?))
        })
    }
}

impl Site<'_> {
    pub fn foreign(self, weight: &dyn Weight) -> Result<RoaringBitmap> {
        guarded(|| {
            let (mut docs, mut found) = (weight.scorer(&self.segment.reader, 1.0)?, self.found());
            let mut block = [0; COLLECT_BLOCK_BUFFER_LEN];
            while let count @ 1.. = docs.fill_buffer(&mut block) {
                self.meter.check()?;
                found.add(&block[..count]);
            }
            Ok(found.finish())
        })
    }
}

/// Not every query tells its fields, and tantivy panics on one that its schema lacks.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catching_panics(work).map_err(|error| match error {
        Error::Panicked(cause) => {
            Error::InvalidFilter(format!("its query failed, as one does on a field that the index lacks: {cause}"))
        }
        Error::Internal(cause) => Error::InvalidFilter(format!("its query failed: {cause}")),
        other => other,
    })
}

/// Terms for [`Filter::query`](crate::Filter::query). They hold for later commits too, until the index is reindexed.
impl Searcher {
    /// The term of an ordinary field's whole value, as [`Filter::equals`](crate::Filter::equals) finds it.
    pub fn term(&self, field: &str, value: impl Into<Value>) -> Result<Term> {
        let test = Test::OneOf(vec![Literal::Value(value.into())]);
        match self.binder(&Meter::default()).field(field)?.bind(&test)? {
            Clause::Terms(field, terms) => Ok(Term::from_field_bytes(field, &terms.concat())),
            _ => invalid(format!("the key {field:?} has no terms")),
        }
    }

    /// The two ends for a `RangeQuery`. All fields share one dictionary, so an end left open would run into another's.
    pub fn term_range<T: Clone + Into<Value>>(
        &self,
        field: &str,
        range: impl RangeBounds<T>,
    ) -> Result<(Bound<Term>, Bound<Term>)> {
        let (test, term) = (Test::range(range), |bytes: &[u8]| Term::from_field_bytes(StoredFields::VALUES, bytes));
        match self.binder(&Meter::default()).field(field)?.bind(&test)? {
            Clause::Range(_, bounds) => match bounds.terms(field) {
                (terms, unsure) if unsure.is_empty() => {
                    Ok((Bound::Included(term(&terms.start)), Bound::Excluded(term(&terms.end.max(terms.start)))))
                }
                _ => invalid(format!("a range on field {field:?} ends in a long text, which terms do not order")),
            },
            _ => invalid(format!("a range of terms needs an ordinary field and an end, unlike this one on {field:?}")),
        }
    }

    /// The terms of a text's words, in order and at least one: in a declared text, or else in the undeclared strings.
    pub fn word_terms(&self, field: Option<&str>, text: &str) -> Result<Vec<Term>> {
        let place = self.binder(&Meter::default()).places(field)?.swap_remove(0);
        match place.analyser.words(text) {
            words if words.is_empty() => invalid(format!("{text:?} has no letter or digit, so no word to find")),
            words => Ok(words.iter().map(|(_, word)| Term::from_field_text(place.field, word)).collect()),
        }
    }
}
