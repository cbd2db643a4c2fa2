//! Finds all the strings within a few edits of a query, by the pieces that those edits must leave whole.
//!
//! The table is made in memory for one radius, so it pays only for the many queries of a join.

mod cut;
mod mark;

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;

use self::cut::{Characters, Cut};
use self::mark::Mark;
use super::collector::{Collector, Neighbour};
use super::store::Tile;
use super::{Kind, Part, Query, Similarity};
use crate::Result;
use crate::spaces::{Levenshtein, Space};

/// Making the table takes about as long as a search without it for one row in so many, but within these bounds.
const ROWS_PER_QUERY: usize = 8;
const FEWEST_QUERIES: usize = 1_000;
const ENOUGH_QUERIES: usize = 10_000;
/// Measuring a candidate takes about as long as a search spends on so many rows.
const ROWS_PER_CANDIDATE: usize = 400;
/// So many are worth measuring however few the rows are.
const FEW_CANDIDATES: usize = 256;
/// Measuring one takes about as long as reading so many postings.
const POSTINGS_PER_CANDIDATE: usize = 16;
/// Strings and their signatures are numbered in 32 bits.
const MOST_ROWS: usize = u32::MAX as usize / 10;

pub(crate) struct Pieces {
    space: Levenshtein,
    radius: f64,
    /// The strings end to end, and where each starts.
    bytes: Vec<u8>,
    starts: Vec<usize>,
    /// The part and the document of each.
    owners: Vec<[u32; 2]>,
    /// For each length that a string has. `None` if the radius allows it too many edits.
    cuts: BTreeMap<usize, Option<Cut>>,
    /// A signed [`Mark`] and the number of its string, by rising signature.
    postings: Vec<(u32, u32)>,
    /// Where the postings of each equal share of the signatures start.
    buckets: Vec<u32>,
}

impl Pieces {
    /// A table of the rows that are shown, if they are strings and it should repay so many `queries`.
    pub(crate) fn new(field: &Similarity, parts: &[Part], radius: f64, queries: usize) -> Result<Option<Self>> {
        let rows = parts.iter().map(Part::visible_rows).sum::<usize>();
        let pays = queries >= (rows / ROWS_PER_QUERY).clamp(FEWEST_QUERIES, ENOUGH_QUERIES);
        if field.kind() != Kind::Text || !radius.is_finite() || !pays || rows > MOST_ROWS {
            return Ok(None);
        }
        let (bytes, owners, cuts, postings, buckets) = Default::default();
        let mut table =
            Self { space: Levenshtein::of(field), radius, bytes, starts: vec![0], owners, cuts, postings, buckets };
        parts.iter().zip(0..).try_for_each(|(part, number)| table.read(part, number))?;
        table.post();
        Ok(Some(table).filter(|table| !table.postings.is_empty()))
    }

    fn read(&mut self, part: &Part, number: u32) -> Result<()> {
        let mut tile = Tile::default();
        part.shown.in_runs(32, |rows| {
            for (string, &row) in part.column.store.read(rows, &mut tile)?.into_iter().zip(rows) {
                self.bytes.extend_from_slice(string);
                self.starts.push(self.bytes.len());
                self.owners.push([number, part.column.owners.doc(row)?]);
                let length = Characters::new(string).len();
                self.cuts.entry(length).or_insert_with(|| {
                    // A normalised distance allows the most edits when all of them make the string longer.
                    let is_allowed = |edits: &usize| self.space.most_edits(self.radius, length + edits) >= Some(*edits);
                    let edits = (1..=Cut::MOST_EDITS + 1).take_while(is_allowed).count();
                    (edits <= Cut::MOST_EDITS).then(|| Cut::new(length, edits))
                });
            }
            Ok(())
        })
    }

    fn post(&mut self) {
        let sign = |mut postings: Vec<_>, number: u32| {
            let text = Characters::new(self.string(number));
            self.cuts[&text.len()].inspect(|cut| cut.sign(&text, &mut |signature| postings.push((signature, number))));
            postings
        };
        self.postings = (0..self.owners.len() as u32).into_par_iter().fold(Vec::new, sign).flatten_iter().collect();
        self.postings.par_sort_unstable_by_key(|&(signature, _)| signature);
        self.buckets = vec![0; self.postings.len() / 2 + 2];
        for &(signature, _) in &self.postings {
            let bucket = self.bucket(signature);
            self.buckets[bucket + 1] += 1;
        }
        (1..self.buckets.len()).for_each(|bucket| self.buckets[bucket] += self.buckets[bucket - 1]);
        let marks: Vec<_> =
            (0..self.owners.len() as u32).into_par_iter().map(|number| Mark::of(self.string(number))).collect();
        self.postings
            .par_iter_mut()
            .for_each(|(signature, number)| *signature = marks[*number as usize].signed(*signature).0);
    }

    fn bucket(&self, signature: u32) -> usize {
        ((u64::from(signature) * (self.buckets.len() as u64 - 1)) >> 32) as usize
    }

    fn string(&self, number: u32) -> &[u8] {
        &self.bytes[self.starts[number as usize]..self.starts[number as usize + 1]]
    }

    /// What an exact [`nearest`](super::nearest) gives within the radius, unless that is the faster for this query.
    pub(crate) fn nearest(&self, query: &Query, limit: usize) -> Option<Vec<Neighbour>> {
        let candidates = self.candidates(&Characters::new(query.row()), Mark::of(query.row()))?;
        let strings = Vec::from_iter(candidates.iter().map(|&number| self.string(number)));
        let (mut distances, mut collector) = (vec![0.0; strings.len()], Collector::new(limit).within(self.radius));
        self.space.ruler(query.row()).distances(&strings, self.radius, &mut distances);
        collector.repeats = true;
        for (number, distance) in candidates.into_iter().zip(distances).filter(|found| found.1 <= self.radius) {
            let [part, doc] = self.owners[number as usize];
            collector.offer(Neighbour { part, doc, distance });
        }
        Some(collector.finish())
    }

    fn candidates(&self, query: &Characters, mark: Mark) -> Option<Vec<u32>> {
        let (own, most) = (query.len(), FEW_CANDIDATES.max(self.owners.len() / ROWS_PER_CANDIDATE));
        let in_reach = |(&length, &cut): (&usize, &Option<Cut>)| {
            let edits = self.space.most_edits(self.radius, length.max(own));
            edits.filter(|&edits| length.abs_diff(own) <= edits).map(|edits| (cut, edits))
        };
        let mut probes = Vec::with_capacity(64);
        let shorter = self.cuts.range(..own).rev().map_while(in_reach);
        for (cut, edits) in shorter.chain(self.cuts.range(own..).map_while(in_reach)) {
            cut?.probe(query, edits, &mut |signature| probes.push((signature, edits)));
        }
        // A pass of its own, so that the reads overlap.
        let places = |&(signature, _): &(u32, usize)| -> Range<usize> {
            let bucket = self.bucket(signature);
            self.buckets[bucket] as usize..self.buckets[bucket + 1] as usize
        };
        let buckets = Vec::from_iter(probes.iter().map(places));
        if buckets.iter().map(Range::len).sum::<usize>() > POSTINGS_PER_CANDIDATE * most {
            return None;
        }
        let mut candidates = Vec::with_capacity(64);
        for (bucket, (signature, edits)) in buckets.into_iter().zip(probes) {
            let passes = |posting: &&(u32, u32)| Mark(posting.0).may_be_within(mark.signed(signature), edits);
            candidates.extend(self.postings[bucket].iter().filter(passes).map(|&(_, number)| number));
        }
        candidates.sort_unstable();
        candidates.dedup();
        (candidates.len() <= most).then_some(candidates)
    }
}
