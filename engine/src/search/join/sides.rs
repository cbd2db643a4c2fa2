//! A join that its searchers accept, and the searches for many left documents at once.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tantivy::DocAddress;

use super::request::{Join, Watcher};
use super::side::{Objects, Side, Wish, rows};
use crate::search::plan::require;
use crate::search::rank::{Entry, Recall};
use crate::search::scope::Scope;
use crate::similarity::{Neighbour, Pieces, Query, Request, nearest_in_one_pass, recall_target};
use crate::{Error, Result, Searcher};

/// A thread takes up to so many documents at a time, and holds about as many objects.
const RUN: usize = 512;
/// Searches that share no work are dealt out in so many runs a thread, which evens out their times.
const RUNS_PER_THREAD: usize = 8;

pub(super) struct Sides {
    pub left: Side,
    pub right: Side,
    pub is_self_join: bool,
    /// For a left document's neighbours. The limit is `usize::MAX` if it leaves out none.
    pub wish: Wish,
    pub watcher: Watcher,
    pieces: Option<Pieces>,
}

impl Sides {
    pub fn new(searcher: &Searcher, join: &Join) -> Result<Self> {
        require(!join.radius.is_nan(), || "the radius is not a number".to_owned())?;
        require(join.limit > 0, || "a join needs at least one neighbour for each document".to_owned())?;
        let (recall, right_field) = (recall_target(join.recall)?, join.right_field.as_ref().unwrap_or(&join.field));
        let left = Side::new(searcher, &join.field, join.filters[0].as_ref())?;
        let right = Side::new(join.other.as_ref().unwrap_or(searcher), right_field, join.filters[1].as_ref())?;
        let (own, other) = (left.field()?.similarity, right.field()?.similarity);
        if let Some(setting) = own.first_other_measure(other) {
            let field = &join.field;
            return Err(Error::InvalidSearch(format!(
                "the fields differ in {setting}: the left one, {field:?}, is {own}, and {right_field:?} is {other}"
            )));
        }
        let limit = if join.limit > right.searcher.len() { usize::MAX } else { join.limit };
        left.check_queries()?;
        // A series that is shorter than the query is infinitely far, and no neighbour.
        let radius = if left.field()?.holds_series() { join.radius.min(f64::MAX) } else { join.radius };
        let (wish, watcher) = (Wish { limit, radius, recall }, join.watcher.clone());
        let is_self_join = join.other.is_none() && *right_field == join.field;
        Ok(Self { left, right, is_self_join, wish, watcher, pieces: None })
    }

    /// Does any work that so many searches will repay.
    pub fn prepare(&mut self, searches: usize) -> Result<()> {
        let field = self.right.field()?;
        let pieces =
            Pieces::new(field.similarity, self.right.scope()?.parts(field.number)?, self.wish.radius, searches)?;
        self.pieces = pieces;
        Ok(())
    }

    /// Gives `each` every one of the left `docs` with its objects and its neighbours in order, in parallel, and returns
    /// what it makes of them. The work is fastest if they are in the order of their rows.
    pub fn search<T: Send>(
        &self,
        docs: &[DocAddress],
        recall: Recall,
        each: impl Fn(DocAddress, &[Query], &mut dyn Iterator<Item = &Entry>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let wish = self.with_room_for_itself(recall);
        // A series is scanned by its own windows.
        let may_share = self.pieces.is_none() && !self.right.field()?.holds_series();
        let (together, request) = (may_share && self.right.is_scanned(docs.len(), wish)?, wish.request());
        let runs = rayon::current_num_threads() * if together { 1 } else { RUNS_PER_THREAD };
        let runs = docs.par_chunks(docs.len().div_ceil(runs).clamp(1, RUN)).with_max_len(1).map(|mut docs| {
            let (scope, mut results) = (self.right.scope()?, Vec::with_capacity(docs.len()));
            while !docs.is_empty() {
                let (objects, first) = (self.first_objects(docs)?, results.len());
                let (twins, run) = (twins(&objects), docs.split_off(..objects.len()).unwrap_or_default());
                let distinct = Vec::from_iter(twins.iter().map(|twins| &objects[twins[0]]));
                let mut found = self.in_one_pass(&scope, if together { &distinct } else { &[] }, request)?.into_iter();
                results.resize_with(first + run.len(), || None);
                for (twins, objects) in twins.iter().zip(distinct) {
                    let found = found.next().flatten().or_else(|| self.by_pieces(objects, wish.limit));
                    self.right.search(&scope, (objects, found), wish, |entries| {
                        twins.iter().try_for_each(|&place| {
                            let others =
                                entries.iter().filter(|entry| !self.is_self_join || entry.address != run[place]);
                            results[first + place] =
                                Some(each(run[place], objects, &mut others.take(self.wish.limit))?);
                            Ok(())
                        })
                    })?;
                }
            }
            Ok(results)
        });
        Ok(runs.collect::<Result<Vec<_>>>()?.into_iter().flatten().flatten().collect())
    }

    /// In a self-join a document finds itself. That takes a place, and must not count towards the recall.
    fn with_room_for_itself(&self, recall: Recall) -> Wish {
        let Wish { limit, radius, .. } = self.wish;
        if !self.is_self_join {
            return Wish { limit, radius, recall };
        }
        let recall = recall.map(|recall| recall + (1.0 - recall) / (limit as f32 + 1.0)).filter(|&recall| recall < 1.0);
        Wish { limit: limit.saturating_add(1), radius, recall }
    }

    /// Those of as many of the first documents as a thread should hold.
    fn first_objects(&self, docs: &[DocAddress]) -> Result<Vec<Objects>> {
        let (mut all, mut count) = (Vec::new(), 0);
        while let Some(&doc) = docs.get(all.len()).filter(|_| count < RUN) {
            count += all.push_mut(self.left.objects(doc)?).len();
        }
        Ok(all)
    }

    /// The exact neighbours of each document, unless they are too many to hold at once.
    fn in_one_pass(&self, scope: &Scope, docs: &[&Objects], request: Request) -> Result<Vec<Option<Vec<Neighbour>>>> {
        let (parts, mut found) = (scope.parts(self.right.field()?.number)?, Vec::new());
        for queries in Vec::from_iter(docs.iter().copied().flatten()).chunks(2 * RUN) {
            found.extend(nearest_in_one_pass(parts, queries, request)?);
        }
        let mut found = found.into_iter();
        Ok(docs.iter().map(|objects| joined(Vec::from_iter(found.by_ref().take(objects.len())))).collect())
    }

    fn by_pieces(&self, objects: &[Query], limit: usize) -> Option<Vec<Neighbour>> {
        let pieces = self.pieces.as_ref()?;
        joined(objects.iter().map(|object| pieces.nearest(object, limit)))
    }
}

/// The neighbours of all of a document's objects, if each has them.
fn joined(found: impl IntoIterator<Item = Option<Vec<Neighbour>>>) -> Option<Vec<Neighbour>> {
    let mut found = found.into_iter();
    let first = found.next()??;
    found.try_fold(first, |mut all, more| {
        all.extend(more?);
        Some(all)
    })
}

/// The places of the documents that have the same objects, for which one search does.
fn twins(docs: &[Objects]) -> Vec<Vec<usize>> {
    let (mut known, mut twins) = (FxHashMap::with_capacity_and_hasher(docs.len(), Default::default()), Vec::new());
    for (place, objects) in docs.iter().enumerate() {
        let number = *known.entry(rows(objects)).or_insert(twins.len());
        twins.resize_with(twins.len().max(number + 1), Vec::new);
        twins[number].push(place);
    }
    twins
}
