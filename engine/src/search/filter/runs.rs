//! Clauses that match a run of terms: ranges, prefixes and regular expressions.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use roaring::RoaringBitmap;
use tantivy::schema::Field;

use super::bounds::Bounds;
use super::field::Path;
use super::matcher::Site;
use super::pattern::{Pattern, starting};
use crate::Result;
use crate::fields::{Kinds, WHOLE_BYTES, path_prefix};
use crate::search::values::ValueColumn;
use crate::storage::StoredFields;

/// A run of fewer terms than this is always read from its lists.
const FEW_TERMS: u64 = 32;

/// In the time that one term's list takes, a column tells of this many documents in a row, or of scattered ones.
const SWEPT_PER_TERM: u64 = 256;
const PICKED_PER_TERM: u64 = 16;

impl Site<'_> {
    pub fn range(self, path: Path, bounds: &Bounds) -> Result<RoaringBitmap> {
        let (sure, unsure) = bounds.terms(path.name);
        let mut found = self.values_in(path.name, &sure)?;
        for terms in unsure {
            let docs = self.lists_in(StoredFields::VALUES, &terms)? - &found;
            found |= self.confirmed(docs, |at| at == path.name, |text| bounds.contains(path.read(text)))?;
        }
        Ok(found)
    }

    pub fn exists(self, path: &str) -> Result<RoaringBitmap> {
        let nested = self.lists_in(StoredFields::VALUES, &starting(format!("{path}.").as_bytes()))?;
        Ok(self.values_in(path, &ValueColumn::terms_of(path))? | nested)
    }

    /// The term of a long text or of a date does not say how it was written, so their documents are read.
    pub fn value_pattern(self, path: &str, pattern: &Pattern) -> Result<RoaringBitmap> {
        let of_kind = |kind| Vec::from_iter(path_prefix(path).chain([kind]));
        let (texts, start) = (of_kind(Kinds::TEXT), &pattern.start[..pattern.start.len().min(WHOLE_BYTES)]);
        let (terms, mut unsure) = (starting(&[&texts, start].concat()), self.found());
        let mut lists = self.lists(StoredFields::VALUES)?;
        let found = if pattern.is_prefix() && start == pattern.start {
            self.values_in(path, &terms)?
        } else {
            let mut found = self.found();
            lists.for_each_term(&terms, |lists, term, list| match &term[texts.len()..] {
                text if text.len() > WHOLE_BYTES => unsure.add_list(lists, list),
                text if pattern.matches(text) => found.add_list(lists, list),
                _ => Ok(()),
            })?;
            found.finish()
        };
        if start.iter().zip(b"0000-").all(|(&byte, &like)| byte == like || like == b'0' && byte.is_ascii_digit()) {
            lists.for_each_term(&starting(&of_kind(Kinds::DATE)), |lists, _, list| unsure.add_list(lists, list))?;
        }
        Ok(self.confirmed(unsure.finish() - &found, |at| at == path, |text| pattern.matches(text.as_bytes()))? | found)
    }

    pub fn word_pattern(self, field: Field, pattern: &Pattern) -> Result<RoaringBitmap> {
        let mut found = self.found();
        self.lists(field)?.for_each_term(&starting(&pattern.start), |lists, word, list| {
            // A long word is indexed as this sign and its digest.
            if !word.starts_with(b"#") && pattern.matches(word) { found.add_list(lists, list) } else { Ok(()) }
        })?;
        Ok(found.finish())
    }

    fn lists_in(self, field: Field, terms: &Range<Vec<u8>>) -> Result<RoaringBitmap> {
        let mut found = self.found();
        self.lists(field)?.for_each_term(terms, |lists, _, list| found.add_list(lists, list))?;
        Ok(found.finish())
    }

    /// The documents with one of these terms of a path, from their lists or from the path's column.
    fn values_in(self, path: &str, terms: &Range<Vec<u8>>) -> Result<RoaringBitmap> {
        let lists = self.lists(StoredFields::VALUES)?;
        let run = lists.ordinals(terms)?;
        let (swept, picked) =
            (u64::from(self.segment.reader.max_doc()) / SWEPT_PER_TERM, self.candidate_count() / PICKED_PER_TERM);
        if run.end - run.start >= swept.min(picked).max(FEW_TERMS) {
            let all = lists.ordinals(&ValueColumn::terms_of(path))?;
            if let Some(column) = self.column(path, run.end - run.start, all.end - all.start)? {
                let run = (run.start - all.start) as u32..(run.end - all.start) as u32;
                return match self.within {
                    Some(within) if picked < swept => {
                        self.sifted(within, 8192, |doc| Ok(column.ordinals(doc).any(|value| run.contains(&value))))
                    }
                    Some(within) => Ok(RoaringBitmap::from_lsb0_bytes(0, &column.having(&run)) & within),
                    None => Ok(RoaringBitmap::from_lsb0_bytes(0, &column.having(&run))),
                };
            }
        }
        self.lists_in(StoredFields::VALUES, terms)
    }

    /// A path's column, if it is cached, or once runs have read as many terms as making it will.
    fn column(self, path: &str, wanted: u64, all: u64) -> Result<Option<Arc<ValueColumn>>> {
        let Some(cache) = self.cache else { return Ok(None) };
        if let Some(column) = ValueColumn::cached(self.segment, path, cache) {
            return Ok(Some(column));
        }
        let read = &self.segment.content.terms_read;
        let could_be_kept = cache.stats().budget / size_of::<u32>() > self.segment.reader.max_doc() as usize;
        if read.fetch_add(wanted, Ordering::Relaxed) + wanted < all || !could_be_kept {
            return Ok(None);
        }
        read.store(0, Ordering::Relaxed);
        ValueColumn::of(self.segment, path, cache, self.meter).map(Some)
    }
}
