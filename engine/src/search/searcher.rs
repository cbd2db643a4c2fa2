use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value};
use tantivy::DocAddress;

use super::answer::answer;
use super::batch::answer_batch;
use super::cache::{Cache, Lease};
use super::filter::{Binder, Candour};
use super::plan::Plan;
use super::scope::{Chosen, Memo, Scope};
use super::shards::Pool;
use super::{Snapshot, Visible};
use crate::fields::catalogue::{Catalogue, has_been_used};
use crate::meter::Meter;
use crate::{Answer, Document, Error, Filter, Hit, Key, Result, Schema, Search, Stats};

/// One commit of an index, which later commits and merges leave as it is. Cheap to clone and to share among threads.
#[derive(Clone)]
pub struct Searcher {
    shared: Arc<Shared>,
    pub(super) restriction: Option<Chosen>,
    /// While it serves as one shard of several.
    pub(super) pool: Option<Arc<Pool>>,
}

/// What all searchers of a commit have, whatever their restrictions.
struct Shared {
    snapshot: Snapshot,
    lease: Lease,
    memo: Memo,
}

impl Searcher {
    pub(crate) fn new(snapshot: Snapshot, cache: Arc<Cache>) -> Self {
        let lease = Lease::new(cache, &snapshot.segments);
        Self { shared: Arc::new(Shared { snapshot, lease, memo: Memo::default() }), restriction: None, pool: None }
    }

    /// A searcher of the same commit that acts as if the index had only the documents that match: an app's access
    /// control. A hidden key acts as a missing one, and restricting again only narrows.
    pub fn restricted(&self, filter: impl Into<Filter>) -> Result<Self> {
        let candour = if self.is_restricted() { Candour::Discreet } else { Candour::Open };
        let (restriction, _) = Chosen::new(self, &filter.into(), candour, &Meter::default())?;
        Ok(Self { restriction: Some(restriction), ..self.clone() })
    }

    /// Whether it comes from [`restricted`](Self::restricted).
    pub fn is_restricted(&self) -> bool {
        self.restriction.is_some()
    }

    pub(crate) fn snapshot(&self) -> &Snapshot {
        &self.shared.snapshot
    }

    /// The hits of a search, found on the calling thread.
    pub fn search(&self, search: &Search) -> Result<Vec<Hit>> {
        self.answer(search).map(|answer| answer.hits)
    }

    /// The same with its facets and explanation.
    pub fn answer(&self, search: &Search) -> Result<Answer> {
        answer(self, &Plan::new(self, search)?, None)
    }

    /// Answers searches in parallel, in the current rayon pool, and returns their hits in order.
    ///
    /// The first that is refused or fails ends the batch with [`Error::InBatch`].
    pub fn search_batch(&self, searches: &[Search]) -> Result<Vec<Vec<Hit>>> {
        answer_batch(self, searches, |answer| answer.hits)
    }

    /// The same with their facets and explanations.
    pub fn answer_batch(&self, searches: &[Search]) -> Result<Vec<Answer>> {
        answer_batch(self, searches, |answer| answer)
    }

    /// The number of documents that match.
    pub fn count(&self, filter: impl Into<Filter>) -> Result<usize> {
        let scope = Scope::new(self, Some(&filter.into()), &Meter::default())?;
        Ok((0..scope.snapshot.segments.len()).map(|segment| scope.visible(segment).len()).sum())
    }

    /// The ordinary fields of a hit.
    pub fn fields(&self, hit: &Hit) -> Result<Map<String, Value>> {
        let (snapshot, address) = (self.snapshot(), self.address(hit)?);
        // Bare objects have none, which a block of the store need not be unpacked to learn.
        if has_been_used(&snapshot.commit.payload.fields) { snapshot.fields(address) } else { Ok(Map::new()) }
    }

    /// The whole document of a hit.
    pub fn document(&self, hit: &Hit) -> Result<Document<'static>> {
        self.snapshot().document(self.address(hit)?)
    }

    /// The document with this key. Its objects come back bit for bit, in their field's element type.
    pub fn get(&self, key: impl Into<Key>) -> Result<Option<Document<'static>>> {
        self.locate(&key.into())?.map(|address| self.snapshot().document(address)).transpose()
    }

    /// Every live document, in no set order.
    pub fn documents(&self) -> impl Iterator<Item = Result<Document<'static>>> {
        let segments = self.snapshot().segments.iter().enumerate();
        segments.flat_map(|(number, segment)| self.population(number).iter().map(|doc| segment.document(doc)))
    }

    /// The number of live documents.
    pub fn len(&self) -> usize {
        (0..self.snapshot().segments.len()).map(|segment| self.population(segment).len()).sum()
    }

    /// Whether there is no live document.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The schema as of this commit. That of a restricted searcher lacks pinned pivots, which are copies of objects.
    pub fn schema(&self) -> &Schema {
        if self.is_restricted() { self.snapshot().unpinned_schema() } else { &self.snapshot().schema }
    }

    /// What the app last gave [`Writer::commit_with_marker`](crate::Writer::commit_with_marker), as of this commit.
    /// A restricted searcher has none.
    pub fn marker(&self) -> Option<&str> {
        self.snapshot().commit.payload.marker.as_deref().filter(|_| !self.is_restricted())
    }

    /// The highest integer key ever committed or reserved, unless that is negative. Automatic keys go on after it.
    /// A restricted searcher has none.
    pub fn highest_key(&self) -> Option<i64> {
        let next = self.snapshot().commit.payload.next_automatic_key;
        next.checked_sub(1).and_then(|key| key.try_into().ok()).filter(|_| !self.is_restricted())
    }

    /// Counts and sizes, and what each segment's method chose. A restricted searcher refuses.
    pub fn stats(&self) -> Result<Stats> {
        if self.is_restricted() {
            return Err(Error::Refused("a restricted searcher gives no statistics, which count every document".into()));
        }
        Ok(Stats::of(self.snapshot()))
    }

    pub(crate) fn locate(&self, key: &Key) -> Result<Option<DocAddress>> {
        Ok(self.snapshot().locate(key)?.filter(|&address| self.sees(address)))
    }

    pub(super) fn lease(&self) -> &Lease {
        &self.shared.lease
    }

    /// What the errors of its searches may tell.
    pub(super) fn candour(&self) -> Candour {
        if self.is_restricted() { Candour::Blind } else { Candour::Open }
    }

    pub(super) fn binder<'a>(&'a self, meter: &'a Meter) -> Binder<'a> {
        Binder::new(self.schema(), self.catalogue(), self.candour(), meter)
    }

    /// The fields that a search may name.
    pub(super) fn catalogue(&self) -> &Catalogue {
        self.pooled_catalogue().unwrap_or(&self.snapshot().commit.payload.fields)
    }

    pub(super) fn pooled_catalogue(&self) -> Option<&Catalogue> {
        self.pool.as_ref()?.catalogue.as_ref()
    }

    /// The live documents of a segment that are within the restriction.
    pub(super) fn population(&self, segment: usize) -> Visible<'_> {
        let live = || self.snapshot().segments[segment].live();
        self.restriction.as_ref().map_or_else(live, |restriction| restriction.selection.visible(segment))
    }

    pub(super) fn memo(&self) -> &Memo {
        self.restriction.as_ref().map_or(&self.shared.memo, |restriction| &restriction.selection.memo)
    }

    /// Whether a live document is within the restriction.
    fn sees(&self, address: DocAddress) -> bool {
        !self.is_restricted() || self.population(address.segment_ord as usize).contains(address.doc_id)
    }

    /// A hit from another searcher stands for its key.
    pub(super) fn address(&self, hit: &Hit) -> Result<DocAddress> {
        if self.snapshot().holds(hit.address, &hit.key)? && self.sees(hit.address) {
            return Ok(hit.address);
        }
        self.locate(&hit.key)?.ok_or_else(|| Error::KeyNotFound(hit.key.clone()))
    }
}

impl From<Vec<Hit>> for Answer {
    fn from(hits: Vec<Hit>) -> Self {
        Self { hits, facets: Vec::new(), explanation: None }
    }
}

impl fmt::Debug for Searcher {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Searcher").field("documents", &self.len()).finish_non_exhaustive()
    }
}
