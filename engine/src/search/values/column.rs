//! From a segment's documents to their values at one path.

use std::ops::Range;
use std::sync::Arc;

use tantivy::DocId;

use crate::Result;
use crate::fields::path_prefix;
use crate::meter::Meter;
use crate::search::Segment;
use crate::search::cache::{Cache, Fingerprint, Kept};
use crate::search::postings::Lists;
use crate::storage::StoredFields;

/// Stands for the ordinal of a document that has no value.
const NONE: u32 = u32::MAX;

/// The `values` terms of a path, turned around. An ordinal is a value's place among those of the segment.
pub(crate) struct ValueColumn {
    /// The terms without their path, end to end, and where each starts.
    terms: Box<[u8]>,
    term_starts: Box<[usize]>,
    /// Each document's lowest ordinal.
    least: Box<[u32]>,
    /// The other ordinals, and where those of each document start. Both are empty unless one has several.
    others: Box<[u32]>,
    other_starts: Box<[usize]>,
}

impl ValueColumn {
    pub fn of(segment: &Segment, path: &str, cache: &Cache, meter: &Meter) -> Result<Arc<Self>> {
        let place = (Self::name(segment, path), segment.content.serial);
        Ok(cache.get_or_make(place, meter, |_| Self::read(segment, path, meter))?.0)
    }

    pub fn cached(segment: &Segment, path: &str, cache: &Cache) -> Option<Arc<Self>> {
        cache.get(Self::name(segment, path), segment.content.serial)
    }

    /// All the terms of a path.
    pub fn terms_of(path: &str) -> Range<Vec<u8>> {
        // No kind is this high.
        path_prefix(path).collect()..path_prefix(path).chain([u8::MAX]).collect()
    }

    fn name(segment: &Segment, path: &str) -> Fingerprint {
        Fingerprint::of(&("column", segment.content.serial, path))
    }

    fn read(segment: &Segment, path: &str, meter: &Meter) -> Result<Self> {
        let (mut lists, range) = (Lists::of(segment, StoredFields::VALUES, meter)?, Self::terms_of(path));
        let (mut terms, mut term_starts, mut pairs) = (Vec::new(), vec![0], Vec::new());
        let mut least = vec![NONE; segment.reader.max_doc() as usize];
        lists.for_each_term(&range, |lists, term, list| {
            let ordinal = term_starts.len() as u32 - 1;
            terms.extend_from_slice(&term[range.start.len()..]);
            term_starts.push(terms.len());
            lists.read(list, |docs| {
                for &doc in docs {
                    match least.get_mut(doc as usize) {
                        Some(least @ &mut NONE) => *least = ordinal,
                        Some(_) => pairs.push((doc, ordinal)),
                        None => {}
                    }
                }
            })
        })?;
        // A counting sort by document.
        let mut other_starts = vec![0; if pairs.is_empty() { 0 } else { least.len() + 1 }];
        pairs.iter().for_each(|&(doc, _)| other_starts[doc as usize] += 1);
        (1..other_starts.len()).for_each(|doc| other_starts[doc] += other_starts[doc - 1]);
        let mut others = vec![NONE; pairs.len()];
        for (doc, ordinal) in pairs {
            other_starts[doc as usize] -= 1;
            others[other_starts[doc as usize]] = ordinal;
        }
        Ok(Self {
            terms: terms.into(),
            term_starts: term_starts.into(),
            least: least.into(),
            others: others.into(),
            other_starts: other_starts.into(),
        })
    }

    /// The number of different values.
    pub fn len(&self) -> usize {
        self.term_starts.len() - 1
    }

    /// A value's kind and bytes.
    pub fn term(&self, ordinal: u32) -> &[u8] {
        &self.terms[self.term_starts[ordinal as usize]..self.term_starts[ordinal as usize + 1]]
    }

    #[inline]
    pub fn least(&self, doc: DocId) -> Option<u32> {
        Some(self.least[doc as usize]).filter(|&ordinal| ordinal != NONE)
    }

    /// Each of a document's different values.
    #[inline]
    pub fn ordinals(&self, doc: DocId) -> impl Iterator<Item = u32> {
        let others = match self.other_starts.get(doc as usize..doc as usize + 2) {
            Some(&[start, end]) => &self.others[start..end],
            _ => &[],
        };
        self.least(doc).into_iter().chain(others.iter().copied())
    }

    /// A bit for each document, set if it has a value among these.
    pub fn having(&self, ordinals: &Range<u32>) -> Vec<u8> {
        let is_in = |ordinal: u32| ordinal.wrapping_sub(ordinals.start) < ordinals.end.saturating_sub(ordinals.start);
        let byte = |least: &[u32]| least.iter().rev().fold(0, |bits, &ordinal| bits << 1 | u8::from(is_in(ordinal)));
        let (eights, rest) = self.least.as_chunks::<8>();
        let mut bits = Vec::from_iter(eights.iter().map(|eight| byte(eight)).chain([byte(rest)]));
        for (doc, ends) in self.other_starts.windows(2).enumerate() {
            bits[doc / 8] |= u8::from(self.others[ends[0]..ends[1]].iter().copied().any(is_in)) << (doc % 8);
        }
        bits
    }
}

impl Kept for ValueColumn {
    fn bytes(&self) -> usize {
        let starts = size_of_val(&*self.term_starts) + size_of_val(&*self.other_starts);
        2 * size_of::<Self>() + self.terms.len() + starts + size_of_val(&*self.least) + size_of_val(&*self.others)
    }
}
