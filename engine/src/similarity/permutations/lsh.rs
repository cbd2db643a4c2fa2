//! `lsh`: a table's hash is made of the slots that a few [projections](super::projections) fall in. A query reads its own
//! buckets, and then those that lie across the edges that it is nearest to.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use pivotry_codecs::container::Section;
use pivotry_codecs::postings::{Buckets, Tally};
use pivotry_codecs::{Damage, hash, sort_key, split_key};

use super::{Effort, Postings, fading};
use crate::Permutations;
use crate::similarity::sorter::Sorter;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Hashing {
    pub(super) tables: usize,
    /// The projections of each table: at most 32.
    pub(super) hashes: usize,
}

impl Hashing {
    pub(super) fn new(settings: Permutations) -> Self {
        Self { tables: settings.tables.unwrap_or(8), hashes: settings.hashes.unwrap_or(12) }
    }

    /// Appends a `u32` for each table.
    pub(super) fn write(self, projections: &[f32], out: &mut Vec<u8>) {
        out.extend(projections.chunks(self.hashes).flat_map(|own| hash_of(own.iter().copied()).to_le_bytes()));
    }
}

/// It is linear in the slots, so the next bucket is one addition away.
pub(super) fn hash_of(projections: impl Iterator<Item = f32>) -> u32 {
    let terms = projections.enumerate().map(|(at, value)| (value.floor() as i32 as u32).wrapping_mul(stride(at)));
    terms.fold(0, u32::wrapping_add)
}

fn stride(projection: usize) -> u32 {
    hash::of_number(projection as u64) as u32 | 1
}

pub(super) struct Lsh {
    pub(super) tables: Vec<Buckets>,
    /// For each table, unless the reach decides.
    pub(super) probes: Option<usize>,
}

impl Postings for Lsh {
    fn sections(&self) -> Vec<&Section> {
        self.tables.iter().flat_map(Buckets::sections).collect()
    }

    fn least_reach(&self, _: usize) -> f32 {
        if self.probes.is_some() { 0.0 } else { 1.0 }
    }

    /// The square of the reach is the number of buckets to read for each table.
    fn tally(&self, projections: &[f32], effort: Effort, _: &mut Sorter, tally: &mut Tally) -> Result<f32, Damage> {
        let (tables, mut cost) = (self.tables.len(), 15.0 * projections.len() as f32);
        let count = tables as f32 * self.probes.map_or(effort.reach.powi(2).max(1.0), |probes| probes as f32);
        for (number, (table, hash)) in Probes::new(projections, tables).take(count as usize).enumerate() {
            let rows = self.tables[table].rows(hash)?;
            cost += 150.0 + 1.5 * rows.len() as f32;
            tally.lists += 1;
            tally.add(rows, fading(number as f32 / count) / tables as u16);
        }
        Ok(cost)
    }

    fn raise_all(&self, _: &[f32], tally: &mut Tally) -> Result<(), Damage> {
        self.tables.iter().try_for_each(|table| table.all_rows().map(|rows| tally.add(rows, 1)))
    }
}

/// Each table and hash once, by the rising sum of the squared distances to the edges that are crossed to get there.
struct Probes {
    /// For each table, the squared distance to each edge of the query's bucket and what crossing it adds to the hash,
    /// from the nearest. So the last is opposite the first.
    edges: Vec<(f32, u32)>,
    edges_per_table: usize,
    made: Vec<Probe>,
    likeliest: BinaryHeap<Reverse<u64>>,
}

#[derive(Clone, Copy)]
struct Probe {
    table: usize,
    hash: u32,
    /// A bit for each edge.
    crossed: u64,
}

impl Probes {
    fn new(projections: &[f32], tables: usize) -> Self {
        let hashes = (projections.len() / tables).max(1);
        let (edges, made, likeliest) = Default::default();
        let mut probes = Self { edges, edges_per_table: 2 * hashes, made, likeliest };
        for (table, own) in projections.chunks(hashes).enumerate() {
            let mut nearer = Vec::from_iter(own.iter().enumerate().map(|(at, value)| match value - value.floor() {
                below @ ..0.5 => (below, stride(at).wrapping_neg()),
                below => (1.0 - below, stride(at)),
            }));
            nearer.sort_by(|a, b| a.0.total_cmp(&b.0));
            let farther = nearer.iter().rev().map(|&(gap, step)| (1.0 - gap, step.wrapping_neg()));
            probes.edges.extend(nearer.iter().copied().chain(farther).map(|(gap, step)| (gap * gap, step)));
            probes.offer(0.0, Probe { table, hash: hash_of(own.iter().copied()), crossed: 0 });
        }
        probes
    }

    fn offer(&mut self, cost: f32, probe: Probe) {
        self.likeliest.push(Reverse(sort_key(cost, self.made.len() as u32)));
        self.made.push(probe);
    }

    /// Crosses an edge, or comes back over it.
    fn flip(&self, (cost, Probe { table, hash, crossed }): (f32, Probe), edge: usize) -> (f32, Probe) {
        let (square, step) = self.edges[table * self.edges_per_table + edge];
        let (square, step) = if crossed >> edge & 1 == 0 { (square, step) } else { (-square, step.wrapping_neg()) };
        (cost + square, Probe { table, hash: hash.wrapping_add(step), crossed: crossed ^ 1 << edge })
    }
}

impl Iterator for Probes {
    type Item = (usize, u32);

    fn next(&mut self) -> Option<(usize, u32)> {
        loop {
            let (cost, number) = split_key(self.likeliest.pop()?.0);
            let (probe, edges) = (self.made[number as usize], self.edges_per_table);
            let is_possible = probe.crossed & probe.crossed.reverse_bits() >> (64 - edges) == 0;
            let next = (u64::BITS - probe.crossed.leading_zeros()) as usize;
            // Every set of edges comes from one other: by adding the next edge, or by exchanging its last for that.
            if next < edges {
                let added = self.flip((cost, probe), next);
                let exchanged = next.checked_sub(1).map(|last| self.flip(added, last));
                is_possible
                    .then_some(added)
                    .into_iter()
                    .chain(exchanged)
                    .for_each(|(cost, probe)| self.offer(cost, probe));
            }
            if is_possible {
                return Some((probe.table, probe.hash));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bucket_beside_the_query_comes_once_and_the_nearest_first() {
        let projections = [0.13, 4.71, -2.42, 7.95, 0.33, -0.62];
        let mut expected = Vec::new();
        for (table, own) in projections.chunks(3).enumerate() {
            for case in 0..27 {
                let moves = own.iter().zip([case % 3, case / 3 % 3, case / 9].map(|step| step as f32 - 1.0));
                let gap = |(value, step): (&f32, f32)| step * (value.floor() + step.max(0.0) - value);
                let cost: f32 = moves.clone().map(|each| gap(each).powi(2)).sum();
                expected.push((cost, (table, hash_of(moves.map(|(value, step)| value + step)))));
            }
        }
        expected.sort_by(|a, b| a.0.total_cmp(&b.0));
        assert_eq!(Vec::from_iter(Probes::new(&projections, 2)), Vec::from_iter(expected.iter().map(|each| each.1)));
    }
}
