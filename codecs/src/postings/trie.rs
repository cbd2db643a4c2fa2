use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::sync::OnceLock;

use fst::raw::{Builder, Fst};

use super::fst_check::count_paths;
use super::{Tally, rows_in};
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

    /// Visits the cheapest leaves until they have had `wanted` rows, and raises those by the `gain` for the number
    /// before them. A prefix costs the sum of `toll` over its depths and pivots. Returns the number of branches seen.
    pub fn tally(
        &self,
        wanted: usize,
        toll: impl Fn(usize, u8) -> f32,
        gain: impl Fn(usize) -> u16,
        tally: &mut Tally,
    ) -> Result<usize, Damage> {
        let fst = self.fst()?;
        let mut branches = vec![(fst.root().addr(), 0u64, 0)];
        let (mut cheapest, mut found) = (BinaryHeap::from([Reverse(sort_key(0.0, 0))]), 0);
        while let Some(Reverse(key)) = cheapest.pop().filter(|_| found < wanted) {
            let (cost, branch) = split_key(key);
            let (address, output, depth) = branches[branch as usize];
            let node = fst.node(address);
            if node.is_final() {
                let place = output.wrapping_add(node.final_output().value());
                let (start, len) = ((place >> 32) as usize, place as u32 as usize);
                tally.lists += 1;
                tally.add(rows_in(&self.rows, start..start + len)?, gain(found));
                found += len;
            }
            for step in node.transitions() {
                cheapest.push(Reverse(sort_key(cost + toll(depth, step.inp), branches.len() as u32)));
                branches.push((step.addr, output.wrapping_add(step.out.value()), depth + 1));
            }
        }
        Ok(branches.len())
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
