//! Rankings. Each gives its best documents on demand, and some are made of others.

mod keys;
mod list;
mod nearest;
mod ranks;
mod scales;
mod sum;
mod votes;
mod windows;
mod words;

use std::cmp::Ordering;

use pivotry_codecs::keys::KeyRef;
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};
use tantivy::DocAddress;

pub(super) use self::keys::ByKey;
pub(super) use self::list::List;
pub(super) use self::nearest::{Field, Nearest};
pub(super) use self::ranks::ByRanks;
pub(crate) use self::scales::Samples;
pub(super) use self::scales::{Sampled, Scale};
pub(super) use self::sum::{Sum, Term};
pub(super) use self::votes::Votes;
pub(super) use self::windows::{Place, Slider};
pub(super) use self::words::ByWords;
use super::explain::Log;
use super::scope::Scope;
use crate::Result;

/// The share of the true best to find; `None` asks for all.
pub(super) type Recall = Option<f32>;

/// What all the rankings of one search share.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub scope: &'a Scope<'a>,
    pub log: &'a Log,
    /// The examples, which no ranking has. Sorted.
    pub excluded: &'a [DocAddress],
    /// See [`Search::candidates`](crate::Search::candidates).
    pub fixed: Option<(usize, usize)>,
    pub uncalibrated: bool,
}

/// A document's place in a ranking.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    /// The lowest comes first. Never NaN or -0.
    pub cost: f64,
    /// Settles equal costs before the key does.
    pub tie: f64,
    pub key: KeyRef<'a>,
    pub address: DocAddress,
}

/// A float that travels as its bits, since some formats round and JSON has no infinity.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Cost(u64);

impl Cost {
    pub fn new(cost: f64) -> Self {
        Self(cost.to_bits())
    }

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

pub(super) trait Ranking<'a> {
    /// The best `count` documents in order, or all if there are fewer. The same calls in the same order give the same.
    fn top(&mut self, count: usize, recall: Recall) -> Result<Vec<Entry<'a>>>;

    /// Whether the true best `count` are about as cheap as these.
    fn is_exact(&self, count: usize, recall: f32) -> Result<bool>;

    /// Whether an exact `top` does no work past this cost, however many it is asked for.
    fn stops_at(&self, _cost: f64) -> bool {
        false
    }

    /// All that it ranks in a segment, examples included.
    fn members(&self, segment: usize) -> Result<RoaringBitmap>;

    /// Falls as the cost rises.
    fn score(&self, cost: f64) -> f64 {
        0.0 - cost
    }

    /// The lines of its plan.
    fn describe(&self, count: usize, recall: Recall) -> Vec<String>;
}

/// A ranking that can tell any document's cost.
pub(super) trait Measure<'a>: Ranking<'a> {
    /// The cost of each of `docs`, which are sorted, bit for bit as `top` has it. `None` if it is no member.
    fn costs(&mut self, docs: &[DocAddress], recall: Recall) -> Result<Vec<Option<f64>>>;
}

pub(super) type Measured<'a> = Box<dyn Measure<'a> + 'a>;

impl<'a> Context<'a> {
    pub fn entry(&self, address: DocAddress, cost: f64) -> Result<Entry<'a>> {
        Ok(Entry { cost: plain(cost), tie: 0.0, key: self.scope.snapshot.key(address)?, address })
    }

    pub fn excludes(&self, address: DocAddress) -> bool {
        self.excluded.binary_search(&address).is_ok()
    }

    /// The documents in scope.
    pub fn len(&self) -> usize {
        (0..self.segments()).map(|segment| self.scope.visible(segment).len()).sum()
    }

    pub fn segments(&self) -> usize {
        self.scope.snapshot.segments.len()
    }

    /// A ranking's documents in each segment.
    pub fn members(&self, ranking: &dyn Ranking) -> Result<Vec<RoaringBitmap>> {
        let of_segment = |segment| self.log.meter.check().and_then(|()| ranking.members(segment));
        let mut members = (0..self.segments()).map(of_segment).collect::<Result<Vec<_>>>()?;
        self.excluded.iter().for_each(|example| _ = members[example.segment_ord as usize].remove(example.doc_id));
        Ok(members)
    }

    /// Entries as a set for each segment.
    pub fn sets(&self, entries: &[Entry]) -> Vec<RoaringBitmap> {
        let mut sets = vec![RoaringBitmap::new(); self.segments()];
        entries.iter().for_each(|entry| _ = sets[entry.address.segment_ord as usize].insert(entry.address.doc_id));
        sets
    }
}

impl Entry<'_> {
    pub fn order(&self, other: &Self) -> Ordering {
        self.merit(other).then_with(|| self.key.cmp(&other.key))
    }

    /// The order before keys have a say.
    pub fn merit(&self, other: &Self) -> Ordering {
        self.cost.total_cmp(&other.cost).then(self.tie.total_cmp(&other.tie))
    }
}

/// Infinities that cancel are infinitely far, and adding zero turns -0 into 0.
fn plain(cost: f64) -> f64 {
    if cost.is_nan() { f64::INFINITY } else { cost + 0.0 }
}

/// Moves the best `count` to the front, in order, and returns them.
fn sort_best<'e, 'a>(entries: &'e mut [Entry<'a>], count: usize) -> &'e [Entry<'a>] {
    if count < entries.len() / 2 {
        entries.select_nth_unstable_by(count, Entry::order);
        entries[..count].sort_unstable_by(Entry::order);
    } else {
        entries.sort_unstable_by(Entry::order);
    }
    &entries[..count.min(entries.len())]
}

fn best(mut entries: Vec<Entry>, count: usize) -> Vec<Entry> {
    sort_best(&mut entries, count);
    entries.truncate(count);
    entries
}

fn union<'r, 'a: 'r>(rankings: impl Iterator<Item = &'r Measured<'a>>, segment: usize) -> Result<RoaringBitmap> {
    rankings.map(|ranking| ranking.members(segment)).try_fold(RoaringBitmap::new(), |all, more| Ok(all | more?))
}

fn all_exact<'r, 'a: 'r>(
    mut rankings: impl Iterator<Item = &'r Measured<'a>>,
    count: usize,
    recall: f32,
) -> Result<bool> {
    rankings.try_fold(true, |all, ranking| Ok(all && ranking.is_exact(count, recall)?))
}

/// A plan's line with those of its sources under it. Sources that read alike come once.
fn outline(head: String, sources: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let mut sources = Vec::from_iter(sources);
    sources.dedup();
    [head].into_iter().chain(sources.into_iter().flatten().map(|line| format!("  {line}"))).collect()
}
