use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value};
use tantivy::DocAddress;

use super::answer::{answer, answer_batch};
use super::snapshot::Snapshot;
use super::text::TextTotals;
use crate::{Document, Hit, Key, Result, Schema, Search, Stats};

/// One commit of an index, which later commits and merges leave as it is. Cheap to clone and to share among threads.
#[derive(Clone)]
pub struct Searcher(pub(super) Arc<Snapshot>, pub(super) Arc<TextTotals>);

impl Searcher {
    pub(crate) fn new(snapshot: Snapshot) -> Self {
        Self(Arc::new(snapshot), Arc::default())
    }

    pub(crate) fn snapshot(&self) -> &Snapshot {
        &self.0
    }

    /// Answers a search on the calling thread.
    pub fn search(&self, search: &Search) -> Result<Vec<Hit>> {
        answer(self, search)
    }

    /// Answers searches in parallel, in the current rayon pool, and returns their hits in order.
    ///
    /// All are checked before any runs. The first that is refused fails the batch with [`Error::InBatch`](crate::Error::InBatch).
    /// Equal filters are worked out once.
    pub fn search_batch(&self, searches: &[Search]) -> Result<Vec<Vec<Hit>>> {
        answer_batch(self, searches)
    }

    /// The ordinary fields of a hit.
    pub fn fields(&self, hit: &Hit) -> Result<Map<String, Value>> {
        self.0.fields(self.address(hit)?)
    }

    /// The whole document of a hit.
    pub fn document(&self, hit: &Hit) -> Result<Document<'static>> {
        self.0.document(self.address(hit)?)
    }

    /// The document with this key. Its objects come back bit for bit, in their field's element type.
    pub fn get(&self, key: impl Into<Key>) -> Result<Option<Document<'static>>> {
        self.locate(&key.into())?.map(|address| self.0.document(address)).transpose()
    }

    /// Every live document, in no set order.
    pub fn documents(&self) -> impl Iterator<Item = Result<Document<'static>>> {
        self.0.segments.iter().zip(0..).flat_map(move |(segment, number)| {
            segment.reader.doc_ids_alive().map(move |doc| self.0.document(DocAddress::new(number, doc)))
        })
    }

    /// The number of live documents.
    pub fn len(&self) -> usize {
        self.0.segments.iter().map(|segment| segment.reader.num_docs() as usize).sum()
    }

    /// Whether there is no live document.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The schema as of this commit.
    pub fn schema(&self) -> &Schema {
        &self.0.schema
    }

    /// What the app last gave [`Writer::commit_with_marker`](crate::Writer::commit_with_marker), as of this commit.
    pub fn marker(&self) -> Option<&str> {
        self.0.commit.payload.marker.as_deref()
    }

    /// The highest integer key ever committed or reserved, unless that is negative. Automatic keys go on after it.
    pub fn highest_key(&self) -> Option<i64> {
        self.0.commit.payload.next_automatic_key.checked_sub(1).and_then(|key| key.try_into().ok())
    }

    /// Counts and sizes, and what each segment's method chose.
    pub fn stats(&self) -> Result<Stats> {
        Ok(Stats::of(&self.0))
    }

    pub(crate) fn locate(&self, key: &Key) -> Result<Option<DocAddress>> {
        self.0.locate(key)
    }

    /// A hit from another searcher stands for its key.
    fn address(&self, hit: &Hit) -> Result<DocAddress> {
        if self.0.holds(hit.address, &hit.key)? { Ok(hit.address) } else { self.0.require(&hit.key) }
    }
}

impl fmt::Debug for Searcher {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Searcher").field("documents", &self.len()).finish_non_exhaustive()
    }
}
