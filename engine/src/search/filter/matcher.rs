//! Finds a filter's documents in a segment.

use pivotry_codecs::keys::KeyRef;
use roaring::RoaringBitmap;
use tantivy::DocId;
use tantivy::query::Weight;
use tantivy::schema::Field;

use super::bounds::Bounds;
use super::field::Path;
use super::found::Found;
use super::pattern::Pattern;
use super::phrase::Phrase;
use crate::Result;
use crate::meter::Meter;
use crate::search::postings::Lists;
use crate::search::{Cache, Segment};
use crate::storage::StoredFields;

/// To guess the matches of a set, no more of its terms are looked up than this.
const TERMS_SAMPLED: usize = 8;

/// A filter that its index has accepted. It depends on the schema alone, so a segment's matches outlast commits.
pub(crate) struct Matcher<'a>(pub(super) Clause<'a>);

pub(super) enum Clause<'a> {
    /// Of no clauses, it matches everything.
    And(Vec<Self>),
    Or(Vec<Self>),
    Not(Box<Self>),
    Keys(Vec<KeyRef<'a>>),
    KeyRange(Bounds<'a>),
    KeyPattern(Pattern),
    Terms(Field, Vec<Vec<u8>>),
    Range(Path<'a>, Bounds<'a>),
    Exists(&'a str),
    ValuePattern(&'a str, Pattern),
    WordPattern(Field, Pattern),
    Phrase(Phrase),
    Foreign(Box<dyn Weight>),
}

impl Matcher<'_> {
    /// The matching documents, of those `within` if that is given. Deleted ones may or may not be among them.
    pub fn matches(
        &self,
        segment: &Segment,
        within: Option<&RoaringBitmap>,
        cache: Option<&Cache>,
        meter: &Meter,
    ) -> Result<RoaringBitmap> {
        Site { segment, within, cache, meter }.matches(&self.0)
    }
}

/// Where a clause is matched.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub segment: &'a Segment,
    /// The only documents that count. If they are few, a clause need not look at others.
    pub within: Option<&'a RoaringBitmap>,
    pub cache: Option<&'a Cache>,
    pub meter: &'a Meter,
}

impl<'a> Site<'a> {
    pub fn matches(self, clause: &Clause) -> Result<RoaringBitmap> {
        self.meter.check()?;
        match clause {
            _ if self.within.is_some_and(RoaringBitmap::is_empty) => Ok(RoaringBitmap::new()),
            Clause::And(clauses) => {
                let sized = clauses.iter().map(|clause| Ok((self.guess(clause)?, clause)));
                let (mut sized, mut left) = (sized.collect::<Result<Vec<_>>>()?, None);
                sized.sort_by_key(|&(guess, _)| guess);
                for (_, clause) in sized {
                    left = Some(Site { within: left.as_ref().or(self.within), ..self }.matches(clause)?);
                }
                Ok(left.unwrap_or_else(|| self.candidates()))
            }
            Clause::Or(clauses) => {
                clauses.iter().try_fold(RoaringBitmap::new(), |any, clause| Ok(any | self.matches(clause)?))
            }
            Clause::Not(clause) => Ok(self.candidates() - self.matches(clause)?),
            Clause::Keys(keys) => self.keys(keys),
            Clause::KeyRange(bounds) => self.key_range(bounds),
            Clause::KeyPattern(pattern) => self.key_pattern(pattern),
            Clause::Terms(field, terms) => {
                let (mut lists, mut found) = (self.lists(*field)?, self.found());
                for term in terms {
                    lists.find(term)?.map(|list| found.add_list(&mut lists, &list)).transpose()?;
                }
                Ok(found.finish())
            }
            Clause::Range(path, bounds) => self.range(*path, bounds),
            Clause::Exists(path) => self.exists(path),
            Clause::ValuePattern(path, pattern) => self.value_pattern(path, pattern),
            Clause::WordPattern(field, pattern) => self.word_pattern(*field, pattern),
            Clause::Phrase(phrase) => self.phrase(phrase),
            Clause::Foreign(weight) => self.foreign(&**weight),
        }
    }

    /// Orders the clauses of an AND: by their matches where those are cheap to tell, and the others by their cost.
    fn guess(self, clause: &Clause) -> Result<u64> {
        let all = u64::from(self.segment.reader.max_doc());
        let each = |clauses: &[Clause]| clauses.iter().map(|clause| self.guess(clause)).collect::<Result<Vec<_>>>();
        Ok(match clause {
            Clause::And(clauses) => each(clauses)?.into_iter().min().unwrap_or(all),
            Clause::Or(clauses) => each(clauses)?.into_iter().fold(0, u64::saturating_add),
            Clause::Keys(keys) => keys.len() as u64,
            Clause::Terms(field, terms) => {
                let (mut lists, sample) = (self.lists(*field)?, &terms[..terms.len().min(TERMS_SAMPLED)]);
                let lengths = sample.iter().map(|term| Ok(lists.find(term)?.map_or(0, |list| list.doc_freq.into())));
                lengths.sum::<Result<u64>>()? * terms.len().div_ceil(TERMS_SAMPLED) as u64
            }
            Clause::Range(path, bounds) => {
                let terms = self.lists(StoredFields::VALUES)?.ordinals(&bounds.terms(path.name).0)?;
                // Reading a term takes as long as reading many postings.
                all.min(16 * (terms.end - terms.start))
            }
            Clause::KeyRange(_) | Clause::Exists(_) => all + 1,
            Clause::KeyPattern(_) | Clause::ValuePattern(..) | Clause::WordPattern(..) => all + 2,
            Clause::Not(_) | Clause::Phrase(_) | Clause::Foreign(_) => all + 3,
        })
    }

    pub fn lists(self, field: Field) -> Result<Lists<'a>> {
        Lists::of(self.segment, field, self.meter)
    }

    pub fn found(self) -> Found<'a> {
        Found::new(self.segment.reader.max_doc(), self.within)
    }

    pub fn candidates(self) -> RoaringBitmap {
        self.within.cloned().unwrap_or_else(|| self.segment.every_doc())
    }

    pub fn candidate_count(self) -> u64 {
        self.within.map_or(self.segment.reader.max_doc().into(), RoaringBitmap::len)
    }

    /// Those of `docs` that have a stored string that passes, at a path that is `wanted`.
    pub fn confirmed(
        self,
        docs: RoaringBitmap,
        wanted: impl Fn(&str) -> bool,
        passes: impl Fn(&str) -> bool,
    ) -> Result<RoaringBitmap> {
        self.sifted(&docs, 1, |doc| Ok(self.segment.strings(doc, &wanted)?.iter().any(|text| passes(text))))
    }

    /// Those of `docs` that pass a test, with a look at the deadline before each `run` of them.
    pub fn sifted(
        self,
        docs: &RoaringBitmap,
        run: usize,
        mut passes: impl FnMut(DocId) -> Result<bool>,
    ) -> Result<RoaringBitmap> {
        let mut found = Found::new(self.segment.reader.max_doc(), None);
        for (done, doc) in docs.iter().enumerate() {
            if done % run == 0 {
                self.meter.check()?;
            }
            if passes(doc)? {
                found.add(&[doc]);
            }
        }
        Ok(found.finish())
    }
}
