use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::ops::Range;
use std::sync::OnceLock;

use fst::raw::{Builder, CompiledAddr, Fst, Node};

use super::fst_check::count_paths;
use super::rows_in;
use crate::container::Section;
use crate::{Damage, sort_key, split_key};

/// A prefix has no pivot twice, and a pivot is a byte.
const LONGEST_PREFIX: usize = 256;

/// Rows in the order of their prefixes, and an `fst` from each leaf's prefix to its range of them. A leaf has as many
/// pivots as it takes to set few rows apart.
pub struct Trie {
    leaves: Section,
    rows: Section,
    /// Whether the leaves can be read, once a query has asked.
    sound: OnceLock<bool>,
}

impl Trie {
    /// Takes each row's prefix. They are all of one length, up to 256. A leaf with more than `leaf` rows is split if it
    /// can be.
    pub fn new(prefixes: &[&[u8]], leaf: usize) -> io::Result<Self> {
        let mut rows = Vec::from_iter(0..prefixes.len() as u32);
        rows.sort_by_key(|&row| prefixes[row as usize]);
        let (mut leaves, mut open) = (Builder::memory(), vec![(0..rows.len(), 0)]);
        let prefix = |row: u32| prefixes[row as usize];
        while let Some((range, depth)) = open.pop().filter(|(range, _)| !range.is_empty()) {
            let first = prefix(rows[range.start]);
            if depth == first.len() || (depth > 0 && range.len() <= leaf) {
                let place = (range.start as u64) << 32 | range.len() as u64;
                leaves.insert(&first[..depth], place).map_err(io::Error::other)?;
                continue;
            }
            let mut end = range.end;
            for child in rows[range].chunk_by(|&a, &b| prefix(a)[depth] == prefix(b)[depth]).rev() {
                open.push((end - child.len()..end, depth + 1));
                end -= child.len();
            }
        }
        Ok(Self::open([Section::of_values(&leaves.into_inner().map_err(io::Error::other)?), Section::of_values(&rows)]))
    }

    /// Opens the leaves and the rows.
    pub fn open([leaves, rows]: [Section; 2]) -> Self {
        Self { leaves, rows, sound: OnceLock::new() }
    }

    /// What [`Self::open`] took.
    pub fn sections(&self) -> [&Section; 2] {
        [&self.leaves, &self.rows]
    }

    /// The leaves from the cheapest on. A prefix costs the sum of `toll` over its depths and pivots.
    pub fn cheapest<T: Fn(usize, u8) -> f32>(&self, toll: T) -> Result<Leaves<'_, T>, Damage> {
        let fst = self.fst()?;
        let branches = vec![Branch { address: fst.root().addr(), output: 0, depth: 0 }];
        Ok(Leaves { fst, toll, branches, cheapest: BinaryHeap::from([Reverse(sort_key(0.0, 0))]) })
    }

    /// The rows at a leaf's `places`.
    pub fn rows(&self, places: Range<usize>) -> Result<impl ExactSizeIterator<Item = u32>, Damage> {
        rows_in(&self.rows, places)
    }

    /// Gives `visit` each prefix in order, with its places if it is a leaf, and skips those under one that it refuses.
    pub fn walk<E: From<Damage>>(
        &self,
        mut visit: impl FnMut(&[u8], Option<Range<usize>>) -> Result<bool, E>,
    ) -> Result<(), E> {
        let (fst, mut prefix) = (self.fst()?, Vec::new());
        let mut open = vec![(0, Branch { address: fst.root().addr(), output: 0, depth: 0 })];
        while let Some((pivot, branch)) = open.pop() {
            let node = fst.node(branch.address);
            prefix.truncate(branch.depth.saturating_sub(1));
            prefix.extend((branch.depth > 0).then_some(pivot));
            if visit(&prefix, branch.places(&node))? {
                let first = open.len();
                open.extend(branch.children(&node));
                open[first..].reverse();
            }
        }
        Ok(())
    }

    fn fst(&self) -> Result<Fst<&[u8]>, Damage> {
        let bytes = self.leaves.all()?;
        // Paths share nodes, so a few bytes could hold more of them than any query can follow.
        let most_paths = 1 + LONGEST_PREFIX * (self.rows.len() / size_of::<u32>());
        if !self.sound.get_or_init(|| count_paths(bytes).is_some_and(|paths| paths <= most_paths)) {
            return Err(self.leaves.damage("its prefixes are not a trie of its rows"));
        }
        Fst::new(bytes).map_err(|error| self.leaves.damage(error))
    }
}

#[derive(Clone, Copy)]
struct Branch {
    address: CompiledAddr,
    output: u64,
    depth: usize,
}

impl Branch {
    fn places(self, node: &Node) -> Option<Range<usize>> {
        let place = self.output.wrapping_add(node.final_output().value());
        let start = (place >> 32) as usize;
        node.is_final().then(|| start..start + place as u32 as usize)
    }

    /// Each with its pivot.
    fn children(self, node: &Node) -> impl Iterator<Item = (u8, Self)> {
        node.transitions().map(move |step| {
            let output = self.output.wrapping_add(step.out.value());
            (step.inp, Self { address: step.addr, output, depth: self.depth + 1 })
        })
    }
}

/// The places of a [`Trie`]'s leaves, by rising cost.
pub struct Leaves<'a, T> {
    fst: Fst<&'a [u8]>,
    toll: T,
    branches: Vec<Branch>,
    cheapest: BinaryHeap<Reverse<u64>>,
}

impl<T> Leaves<'_, T> {
    /// How many branches have been priced.
    pub fn branches(&self) -> usize {
        self.branches.len()
    }
}

impl<T: Fn(usize, u8) -> f32> Iterator for Leaves<'_, T> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        loop {
            let (cost, number) = split_key(self.cheapest.pop()?.0);
            let branch = self.branches[number as usize];
            let node = self.fst.node(branch.address);
            for (pivot, child) in branch.children(&node) {
                let key = sort_key(cost + (self.toll)(branch.depth, pivot), self.branches.len() as u32);
                self.cheapest.push(Reverse(key));
                self.branches.push(child);
            }
            if let Some(places) = branch.places(&node) {
                return Some(places);
            }
        }
    }
}
