//! Measures how far down a document's own list of neighbours lie those that have it as a neighbour.

use rayon::prelude::*;
use tantivy::DocAddress;

use crate::Result;
use crate::search::join::pace::Pace;
use crate::search::join::side::{Side, Wish};
use crate::search::join::sides::Sides;
use crate::similarity::Query;

/// The trials are so many that the recall target would allow this many to fail.
const ALLOWED_MISSES: f32 = 24.0;
/// But only so many may, as a margin for chance.
const MISSES: usize = 15;
/// In all, their searches may list so many documents for each on the left, which takes about as long as a sweep or two.
const PATIENCE: usize = 8;
/// A sweep is as cheap if the trials or the list would take more than one document in so many.
const SWEEP_GAIN: usize = 8;

/// The search around a target that meets the recall target, unless a sweep of the left `docs` is needed or as cheap.
pub(super) fn for_recall(sides: &Sides, docs: &[DocAddress]) -> Result<Option<Wish>> {
    let (Wish { limit, recall, .. }, most) = (sides.wish, docs.len() / SWEEP_GAIN);
    let count = recall.map_or(usize::MAX, |recall| (ALLOWED_MISSES / (1.0 - recall)) as usize);
    let mut wish = Wish { limit: limit.saturating_mul(3), radius: f64::INFINITY, recall };
    if count > most || wish.limit > most || sides.left.is_scanned(usize::MAX, wish)? {
        return Ok(None);
    }
    // A trial is a document and one of its neighbours, whose search should find it in turn.
    let (sample, mut trials) = (Vec::from_iter((0..count).map(|place| docs[place * docs.len() / count])), Vec::new());
    Pace::through(&sample, &sides.watcher, |sample| {
        let found = sides.search(sample, recall, |doc, _, neighbours| {
            let neighbours = Vec::from_iter(neighbours.map(|neighbour| (doc, neighbour.address)));
            Ok(fastrand::Rng::with_seed(doc.doc_id.into()).choice(neighbours))
        });
        found.map(|found| trials.extend(found.into_iter().flatten()))
    })?;
    // Under a radius, few documents may have a neighbour.
    if trials.len() < count / 2 {
        return Ok(None);
    }
    let (misses, mut budget) = (MISSES * trials.len() / count, PATIENCE * docs.len());
    while let Some(left) = budget.checked_sub(trials.len() * wish.limit).filter(|_| wish.limit <= most) {
        let mut missed = Vec::new();
        Pace::through(&trials, &sides.watcher, |trials| {
            let tried = trials.par_iter().map(|&(doc, neighbour)| {
                let found = nearest(&sides.left, &sides.right.objects(neighbour)?, wish)?;
                Ok((!found.contains(&doc)).then_some((doc, neighbour)))
            });
            tried.collect::<Result<Vec<_>>>().map(|tried| missed.extend(tried.into_iter().flatten()))
        })?;
        if missed.len() <= misses {
            return Ok(Some(wish));
        }
        (trials, budget, wish.limit) = (missed, left, 2 * wish.limit);
    }
    Ok(None)
}

pub(super) fn nearest(side: &Side, queries: &[Query], wish: Wish) -> Result<Vec<DocAddress>> {
    side.search(&side.scope()?, (queries, None), wish, |found| Ok(found.iter().map(|entry| entry.address).collect()))
}
