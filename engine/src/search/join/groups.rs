//! The groups of documents that a self-join's pairs connect. No pair is kept.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use roaring::RoaringBitmap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tantivy::DocAddress;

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
    pub fn groups(&self, join: &Join) -> Result<Vec<Vec<Hit>>> {
        let mut sides = Sides::new(self, join)?;
        require(sides.is_self_join, || "groups are found within one field of one index".to_owned())?;
        sides.right.check_queries()?;
        let (forest, mut docs) = (Forest::new(self), sides.left.documents()?);
        if sides.wish.limit == usize::MAX && join.filters[0] == join.filters[1] {
            docs = without_copies(&sides, docs, &forest)?;
            keep_only(&mut sides.right, &docs)?;
        }
        sides.prepare(docs.len())?;
        Pace::through(&docs, &sides.watcher, |docs| {
            let unite = sides.search(docs, sides.wish.recall, |doc, _, neighbours| {
                neighbours.for_each(|neighbour| forest.unite(doc, neighbour.address));
                Ok(())
            });
            unite.map(drop)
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

/// Disjoint sets of documents, which many threads unite at once. A parent has a lower number than its child.
struct Forest {
    /// The number of each segment's first document, and then the number of all.
    firsts: Vec<usize>,
    parents: Vec<AtomicUsize>,
}

impl Forest {
    fn new(searcher: &Searcher) -> Self {
        let (mut firsts, mut count) = (vec![0], 0);
        for segment in &searcher.snapshot().segments {
            count += segment.reader.max_doc() as usize;
            firsts.push(count);
        }
        Self { firsts, parents: (0..count).map(AtomicUsize::new).collect() }
    }

    fn unite(&self, one: DocAddress, other: DocAddress) {
        let mut ends = [one, other].map(|doc| self.firsts[doc.segment_ord as usize] + doc.doc_id as usize);
        loop {
            ends = ends.map(|node| self.root(node));
            let (low, high) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
            if low == high || self.parents[high].compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
                return;
            }
        }
    }

    /// Halves the path on its way.
    fn root(&self, mut node: usize) -> usize {
        loop {
            let parent = self.parents[node].load(Relaxed);
            let grandparent = self.parents[parent].load(Relaxed);
            if grandparent == parent {
                return parent;
            }
            self.parents[node].fetch_min(grandparent, Relaxed);
            node = grandparent;
        }
    }

    /// The sets of two or more.
    fn trees(&self) -> Vec<Vec<DocAddress>> {
        let doc = |node: usize| {
            let segment = self.firsts.partition_point(|&first| first <= node) - 1;
            DocAddress::new(segment as u32, (node - self.firsts[segment]) as u32)
        };
        let mut trees = FxHashMap::default();
        for (node, root) in
            (0..self.parents.len()).map(|node| (node, self.root(node))).filter(|(node, root)| node != root)
        {
            trees.entry(root).or_insert_with(|| vec![doc(root)]).push(doc(node));
        }
        trees.into_values().collect()
    }
}
