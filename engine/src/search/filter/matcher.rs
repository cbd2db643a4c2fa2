//! Finds a filter's documents in a segment.

use std::ops::Range;

use pivotry_codecs::keys::KeyRef;
use tantivy::postings::TermInfo;
use tantivy::query::{BitSetDocSet, EnableScoring, PhraseQuery, Query, TermQuery};
use tantivy::schema::IndexRecordOption;
use tantivy::{BitSet, DocId, DocSet, InvertedIndexReader, TERMINATED, Term};

use super::bounds::Bounds;
use crate::Result;
use crate::fields::{Scalar, path_prefix};
use crate::search::Segment;
use crate::storage::StoredFields;

/// A filter that its index has accepted.
pub(crate) enum Matcher<'a> {
    /// Of no clauses, it matches everything.
    And(Vec<Self>),
    Or(Vec<Self>),
    Not(Box<Self>),
    Keys(Vec<KeyRef<'a>>),
    KeyRange(Bounds<'a>),
    Terms(Vec<Vec<u8>>),
    Range(&'a str, Bounds<'a>),
    Exists(&'a str),
    Phrase(Vec<String>),
}

impl Matcher<'_> {
    /// The matching documents. Deleted ones may or may not be among them.
    pub fn matches(
        &self,
        segment: &Segment,
        within: Option<&roaring::RoaringBitmap>,
        _: Option<&crate::search::Cache>,
        meter: &crate::meter::Meter,
    ) -> Result<roaring::RoaringBitmap> {
        meter.check()?;
        let found = crate::search::visible::bitmap_of(&self.bits(segment)?);
        Ok(within.map(|within| within & &found).unwrap_or(found))
    }

    fn bits(&self, segment: &Segment) -> Result<BitSet> {
        let (reader, key_column) = (&segment.reader, &segment.content.file.keys);
        let mut found = BitSet::with_max_value(reader.max_doc());
        let values = || reader.inverted_index(StoredFields::VALUES);
        match self {
            Self::And(clauses) => {
                found = BitSet::with_max_value_and_full(reader.max_doc());
                for clause in clauses {
                    found.intersect_update(&(&clause.bits(segment)?).into());
                }
            }
            Self::Or(clauses) => {
                for clause in clauses {
                    insert(members(clause.bits(segment)?), &mut found);
                }
            }
            Self::Not(clause) => {
                found = BitSet::with_max_value_and_full(reader.max_doc());
                members(clause.bits(segment)?).for_each(|doc| found.remove(doc));
            }
            Self::Keys(keys) => {
                for &key in keys {
                    insert(key_column.find(key)?, &mut found);
                }
            }
            Self::KeyRange(bounds) => {
                for doc in 0..reader.max_doc() {
                    let key = match key_column.key(doc)? {
                        KeyRef::Integer(integer) => Scalar::integer(integer.into()),
                        KeyRef::Text(text) => Scalar::Text(text),
                    };
                    insert(bounds.contains(key).then_some(doc), &mut found);
                }
            }
            Self::Terms(terms) => {
                let values = values()?;
                for term in terms {
                    if let Some(postings) = values.terms().get(term)? {
                        insert_postings(&values, &postings, &mut found)?;
                    }
                }
            }
            Self::Range(path, bounds) => {
                let (mut unsure, values) = (found.clone(), values()?);
                let (terms, cut_bounds) = bounds.terms(path);
                for_each_term(&values, terms, |term, postings| {
                    let is_unsure = cut_bounds.iter().any(|cut| term.starts_with(cut));
                    insert_postings(&values, postings, if is_unsure { &mut unsure } else { &mut found })
                })?;
                for doc in members(unsure) {
                    insert(bounds.hold_a_value(path, &segment.fields(doc)?)?.then_some(doc), &mut found);
                }
            }
            Self::Exists(path) => {
                let (own, values) = (Vec::from_iter(path_prefix(path)), values()?);
                // No kind is this high, and a slash is the character after a dot.
                let (own_end, nested) = ([&own[..], &[u8::MAX]].concat(), |mark| format!("{path}{mark}").into_bytes());
                for terms in [own..own_end, nested('.')..nested('/')] {
                    for_each_term(&values, terms, |_, postings| insert_postings(&values, postings, &mut found))?;
                }
            }
            Self::Phrase(words) => {
                let terms = Vec::from_iter(words.iter().map(|word| Term::from_field_text(StoredFields::WORDS, word)));
                let query: Box<dyn Query> = match &terms[..] {
                    [term] => Box::new(TermQuery::new(term.clone(), IndexRecordOption::Basic)),
                    _ => Box::new(PhraseQuery::new(terms)),
                };
                let weight = query.weight(EnableScoring::disabled_from_schema(reader.schema()))?;
                weight.for_each_no_score(reader, &mut |docs| insert(docs.iter().copied(), &mut found))?;
            }
        }
        Ok(found)
    }
}

fn for_each_term(
    values: &InvertedIndexReader,
    terms: Range<Vec<u8>>,
    mut visit: impl FnMut(&[u8], &TermInfo) -> Result<()>,
) -> Result<()> {
    if !terms.is_empty() {
        let mut stream = values.terms().range().ge(terms.start).lt(terms.end).into_stream()?;
        while let Some((term, postings)) = stream.next() {
            visit(term, postings)?;
        }
    }
    Ok(())
}

fn insert_postings(values: &InvertedIndexReader, postings: &TermInfo, found: &mut BitSet) -> Result<()> {
    let mut blocks = values.read_block_postings_from_terminfo(postings, IndexRecordOption::Basic)?;
    while !blocks.docs().is_empty() {
        insert(blocks.docs().iter().copied(), found);
        blocks.advance();
    }
    Ok(())
}

fn insert(docs: impl IntoIterator<Item = DocId>, found: &mut BitSet) {
    for doc in docs {
        found.insert(doc);
    }
}

fn members(set: BitSet) -> impl Iterator<Item = DocId> {
    let mut docs = BitSetDocSet::from(set);
    let live = |doc| (doc != TERMINATED).then_some(doc);
    std::iter::successors(live(docs.doc()), move |_| live(docs.advance()))
}
