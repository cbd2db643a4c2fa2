//! The groups of documents that a self-join's pairs connect. No pair is kept.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use rayon::prelude::*;
use roaring::RoaringBitmap;
use rustc_hash::FxBuildHasher;
use tantivy::DocAddress;

use super::crowds;
use super::forest::Forest;
use super::pace::Pace;
use super::side::{Side, rows};
use super::sides::Sides;
use crate::search::plan::require;
use crate::{Hit, Join, Result, Searcher};

impl Searcher {
    /// The groups of two or more documents that chains of a self-join's pairs connect, found in the current rayon pool.
    ///
    /// The largest comes first, and of equal ones that with the lowest key. Within a group keys rise, and a hit's distance
    /// is that from the first, which a chain can make greater than the radius.
    ///
    /// # Errors
    ///
    /// Those of [`join`](Self::join), and [`InvalidSearch`](crate::Error::InvalidSearch) unless it is a self-join.
    pub fn groups(&self, join: &Join) -> Result<Vec<Vec<Hit>>> {
        let mut sides = Sides::new(self, join)?;
        require(sides.is_self_join, || "groups are found within one field of one index".to_owned())?;
        sides.right.check_queries()?;
        let (forest, mut docs) = (Forest::new(self), sides.left.documents()?);
        let is_by_radius = sides.wish.limit == usize::MAX && join.filters[0] == join.filters[1];
        if is_by_radius {
            docs = without_copies(&sides, docs, &forest)?;
            keep_only(&mut sides.right, &docs)?;
        }
        sides.prepare(docs.len())?;
        let settled = if is_by_radius { crowds::settle(&sides, &docs, &forest)? } else { Default::default() };
        Pace::through(&docs, &sides.watcher, |docs| {
            let docs = Vec::from_iter(docs.iter().copied().filter(|doc| !settled.contains(doc)));
            forest.unite_with_neighbours(&sides, &docs).map(drop)
        })?;
        let groups = forest.trees().into_par_iter().map(|docs| hits(&sides.left, docs));
        let mut groups = groups.collect::<Result<Vec<_>>>()?;
        groups.par_sort_unstable_by(|a, b| (Reverse(a.len()), &a[0].key).cmp(&(Reverse(b.len()), &b[0].key)));
        Ok(groups)
    }
}

/// Unites the documents that have the same objects, and keeps one of them, so that copies cost no search and make no pair.
fn without_copies(sides: &Sides, mut docs: Vec<DocAddress>, forest: &Forest) -> Result<Vec<DocAddress>> {
    let side = &sides.left;
    let hash = |(place, &doc)| Ok((FxBuildHasher.hash_one(rows(&side.objects(doc)?)), place));
    let mut hashed = docs.par_iter().enumerate().map(hash).collect::<Result<Vec<_>>>()?;
    hashed.par_sort_unstable();
    let mut is_copy = vec![false; docs.len()];
    for alike in hashed.chunk_by(|a, b| a.0 == b.0).filter(|alike| alike.len() > 1) {
        let first = docs[alike[0].1];
        let objects = side.objects(first)?;
        // Under `dot`, for one, an object may be far from itself.
        if side.distance(&objects, &objects) > sides.wish.radius {
            continue;
        }
        for &(_, place) in &alike[1..] {
            if rows(&side.objects(docs[place])?) == rows(&objects) {
                forest.unite(first, docs[place]);
                is_copy[place] = true;
            }
        }
    }
    let mut is_copy = is_copy.into_iter();
    docs.retain(|_| is_copy.next() == Some(false));
    Ok(docs)
}

fn keep_only(side: &mut Side, docs: &[DocAddress]) -> Result<()> {
    if docs.len() < side.searcher.len() {
        let mut sets = vec![RoaringBitmap::new(); side.searcher.snapshot().segments.len()];
        docs.iter().for_each(|doc| _ = sets[doc.segment_ord as usize].insert(doc.doc_id));
        let narrowed = side.scope()?.narrowed(sets).to_searcher();
        side.searcher = narrowed;
    }
    Ok(())
}

fn hits(side: &Side, docs: Vec<DocAddress>) -> Result<Vec<Hit>> {
    let mut keyed = docs.into_iter().map(|doc| Ok((side.key(doc)?, doc))).collect::<Result<Vec<_>>>()?;
    keyed.sort_unstable();
    let first = side.objects(keyed[0].1)?;
    // The lesser direction, as in a pair.
    let hit = |(_, doc)| {
        let objects = side.objects(doc)?;
        let back = if side.is_symmetric() { f64::INFINITY } else { side.distance(&first, &objects) };
        side.hit(doc, side.distance(&objects, &first).min(back))
    };
    keyed.into_iter().map(hit).collect()
}
