use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use tantivy::DocAddress;

use super::sides::Sides;
use crate::{Result, Searcher};

/// Disjoint sets of documents, which many threads unite at once. A parent has a lower number than its child.
pub(super) struct Forest {
    /// The number of each segment's first document, and then the number of all.
    firsts: Vec<usize>,
    parents: Vec<AtomicUsize>,
}

impl Forest {
    pub fn new(searcher: &Searcher) -> Self {
        let (mut firsts, mut count) = (vec![0], 0);
        for segment in &searcher.snapshot().segments {
            count += segment.reader.max_doc() as usize;
            firsts.push(count);
        }
        Self { firsts, parents: (0..count).map(AtomicUsize::new).collect() }
    }

    /// Searches for each of `docs`, and returns how many neighbours it has.
    pub fn unite_with_neighbours(&self, sides: &Sides, docs: &[DocAddress]) -> Result<Vec<usize>> {
        sides.search(docs, sides.wish.recall, |doc, _, neighbours| {
            Ok(neighbours.inspect(|neighbour| self.unite(doc, neighbour.address)).count())
        })
    }

    pub fn unite(&self, one: DocAddress, other: DocAddress) {
        let mut ends = [self.node(one), self.node(other)];
        loop {
            ends = ends.map(|node| self.root(node));
            let (low, high) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
            if low == high || self.parents[high].compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
                return;
            }
        }
    }

    /// No other thread may be uniting any.
    pub fn are_united(&self, one: DocAddress, other: DocAddress) -> bool {
        self.root(self.node(one)) == self.root(self.node(other))
    }

    fn node(&self, doc: DocAddress) -> usize {
        self.firsts[doc.segment_ord as usize] + doc.doc_id as usize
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
    pub fn trees(&self) -> Vec<Vec<DocAddress>> {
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
