//! The values of a field by document, for groups and facets.

mod column;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::sync::Arc;

use pivotry_codecs::keys::KeyRef;
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tantivy::{DocAddress, DocId};

pub(super) use self::column::ValueColumn;
use super::Snapshot;
use super::filter::{Source, key_scalar};
use super::scope::Scope;
use crate::fields::{Kinds, Scalar, WHOLE_BYTES};
use crate::meter::Meter;
use crate::{Damage, Result};

/// The deadline is looked at once in this many documents.
const RUN: usize = 1024;

/// Counters for all of a segment's values pay if there is a document to count for every so many.
const VALUES_PER_DOCUMENT: usize = 16;

/// One field of a snapshot.
pub(crate) struct Values<'a> {
    snapshot: &'a Snapshot,
    path: String,
    /// One for each segment; `None` for the key.
    columns: Option<Vec<Arc<ValueColumn>>>,
    meter: &'a Meter,
}

/// A value's term without its path, the number of documents that have it, and one of those.
type Tally<'a> = (&'a [u8], (u64, DocAddress));

/// A value, and the number of documents that have it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Count {
    /// Without its path. Alike for all spellings of the value.
    term: Vec<u8>,
    value: Value,
    documents: u64,
}

impl Count {
    /// The `most` commonest values, by falling count and then by value. The counts of one value are added up.
    pub fn commonest(mut counts: Vec<Self>, most: usize) -> Vec<(Value, u64)> {
        counts.sort_by(|a, b| a.term.cmp(&b.term));
        counts.dedup_by(|more, own| {
            own.documents += if more.term == own.term { more.documents } else { 0 };
            more.term == own.term
        });
        counts.sort_unstable_by(|a, b| a.rank().cmp(&b.rank()));
        counts.into_iter().take(most).map(|count| (count.value, count.documents)).collect()
    }

    fn rank(&self) -> (Reverse<u64>, &[u8], Option<&str>) {
        (Reverse(self.documents), start_of(&self.term), self.value.as_str())
    }
}

/// A term tells how a long text starts, but not its order among those that start alike.
fn start_of(term: &[u8]) -> &[u8] {
    &term[..term.len().min(1 + WHOLE_BYTES)]
}

impl<'a> Values<'a> {
    pub fn of(scope: &Scope<'a>, path: &str, meter: &'a Meter) -> Result<Self> {
        let (snapshot, cache) = (scope.snapshot, &scope.searcher.lease().cache);
        let columns = match scope.searcher.binder(meter).source_of_values(path)? {
            Source::Key => None,
            Source::Path(_) => {
                let columns = snapshot.segments.iter().map(|segment| ValueColumn::of(segment, path, cache, meter));
                Some(columns.collect::<Result<_>>()?)
            }
        };
        Ok(Self { snapshot, path: path.to_owned(), columns, meter })
    }

    /// Identifies a document's least value, alike in every segment.
    pub fn group(&self, address: DocAddress) -> Result<Option<Vec<u8>>> {
        let Some(columns) = &self.columns else { return Ok(Some(key_scalar(self.snapshot.key(address)?).term(""))) };
        let column = &columns[address.segment_ord as usize];
        Ok(column.least(address.doc_id).map(|ordinal| column.term(ordinal).to_vec()))
    }

    /// The number of different groups. Each document without a value is one.
    pub fn groups_in(&self, scope: &Scope) -> Result<usize> {
        let visible = (0..self.snapshot.segments.len()).map(|segment| scope.visible(segment));
        let Some(columns) = &self.columns else { return Ok(visible.map(|docs| docs.len()).sum()) };
        let (mut groups, mut alone) = (HashSet::new(), 0);
        for (column, docs) in columns.iter().zip(visible) {
            let counts = self.tally(column, docs.bitmap(), |doc| column.least(doc))?;
            alone += docs.len() - counts.iter().map(|&(_, count, _)| count as usize).sum::<usize>();
            if columns.len() == 1 {
                return Ok(counts.len() + alone);
            }
            groups.extend(counts.into_iter().map(|(ordinal, ..)| column.term(ordinal)));
        }
        Ok(groups.len() + alone)
    }

    /// The commonest values of some documents, a set for each segment, by falling count and then by value.
    pub fn count(&self, docs: &[RoaringBitmap], most: usize) -> Result<Vec<(Value, u64)>> {
        Ok(Count::commonest(self.contenders(docs, most)?, most))
    }

    /// All that one shard must tell for those. A value that is rare here may be common elsewhere, unless it is a key.
    pub fn count_on_shard(&self, docs: &[RoaringBitmap], most: usize) -> Result<Vec<Count>> {
        self.contenders(docs, if self.columns.is_some() && most > 0 { usize::MAX } else { most })
    }

    /// The `most` commonest values, and any that their terms do not tell from the last of those.
    fn contenders(&self, docs: &[RoaringBitmap], most: usize) -> Result<Vec<Count>> {
        let Some(columns) = &self.columns else { return self.lowest_keys(docs, most) };
        let mut totals = HashMap::new();
        for ((column, docs), segment) in columns.iter().zip(docs).zip(0..) {
            for (ordinal, count, doc) in self.tally(column, docs, |doc| column.ordinals(doc))? {
                totals.entry(column.term(ordinal)).or_insert((0, DocAddress::new(segment, doc))).0 += u64::from(count);
            }
        }
        let mut totals: Vec<Tally> = totals.into_iter().collect();
        if (1..totals.len()).contains(&most) {
            let &mut (last, (least, _)) =
                totals.select_nth_unstable_by(most - 1, |a, b| (b.1.0, a.0).cmp(&(a.1.0, b.0))).1;
            totals.retain(|&(term, (count, _))| (least, start_of(term)) <= (count, start_of(last)));
        }
        let count =
            |tally: &Tally| Ok(Count { term: tally.0.to_vec(), value: self.value(tally)?, documents: tally.1.0 });
        totals.iter().filter(|_| most > 0).map(count).collect()
    }

    /// Each ordinal that the documents have, with their number and one of them.
    fn tally<I: IntoIterator<Item = u32>>(
        &self,
        column: &ValueColumn,
        docs: &RoaringBitmap,
        ordinals: impl Fn(DocId) -> I,
    ) -> Result<Vec<(u32, u32, DocId)>> {
        let is_dense = docs.len() as usize * VALUES_PER_DOCUMENT >= column.len();
        let mut counts =
            Vec::from_iter((0..column.len() as u32).take_while(|_| is_dense).map(|ordinal| (ordinal, 0, 0)));
        let (mut docs, mut run) = (docs.iter(), [0; RUN]);
        while let run @ [_, ..] = &*docs.next_many(&mut run) {
            self.meter.check()?;
            for &doc in run {
                ordinals(doc).into_iter().for_each(|ordinal| match is_dense {
                    true => counts[ordinal as usize] = (ordinal, counts[ordinal as usize].1 + 1, doc),
                    false => counts.push((ordinal, 1, doc)),
                });
            }
        }
        if !is_dense {
            counts.sort_unstable();
            counts = counts.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.len() as u32, same[0].2)).collect();
        }
        counts.retain(|&(_, count, _)| count > 0);
        Ok(counts)
    }

    /// A date or a long text is read from the document, whose term has lost how it was written.
    fn value(&self, &(term, (_, address)): &Tally) -> Result<Value> {
        let segment = &self.snapshot.segments[address.segment_ord as usize];
        let value = match *term {
            [Kinds::BOOLEAN, boolean] => Some(Value::from(boolean == 1)),
            [Kinds::NUMBER, ref bytes @ ..] => Scalar::number_in(bytes),
            [Kinds::TEXT, ref text @ ..] if text.len() <= WHOLE_BYTES => str::from_utf8(text).ok().map(Value::from),
            _ => {
                self.meter.check()?;
                let strings = segment.strings(address.doc_id, |path| path == self.path)?;
                strings.into_iter().find(|text| Scalar::string(text).term("")[1..] == *term).map(Value::from)
            }
        };
        let fault = || format!("a term of field {:?} is no value of document {}", self.path, address.doc_id);
        Ok(value.ok_or_else(|| Damage::new(&format!("{}.terms", segment.id().uuid_string()), fault()))?)
    }

    fn lowest_keys(&self, docs: &[RoaringBitmap], most: usize) -> Result<Vec<Count>> {
        let mut lowest = BinaryHeap::new();
        for (docs, segment) in docs.iter().zip(0..) {
            for (done, doc) in docs.iter().enumerate() {
                if done % RUN == 0 {
                    self.meter.check()?;
                }
                let key = self.snapshot.key(DocAddress::new(segment, doc))?;
                if lowest.len() < most {
                    lowest.push(key);
                } else if let Some(mut highest) = lowest.peek_mut().filter(|highest| key < **highest) {
                    *highest = key;
                }
            }
        }
        let once = |key| {
            let value = match key {
                KeyRef::Integer(integer) => integer.into(),
                KeyRef::Text(text) => text.into(),
            };
            Count { term: key_scalar(key).term("").split_off(1), value, documents: 1 }
        };
        Ok(lowest.into_iter().map(once).collect())
    }
}
