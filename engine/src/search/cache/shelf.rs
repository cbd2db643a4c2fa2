//! What the cache holds, and what it lets go.

use std::any::Any;
use std::sync::Arc;

use lru::LruCache;
use rustc_hash::FxHashMap;

use super::{CacheStats, Fingerprint, Serial};

/// An entry's name, links and slot in the table, and its list of versions.
const BYTES_PER_ENTRY: usize = 160;

/// Something that took work to make.
pub(crate) trait Kept: Any + Send + Sync {
    /// All the memory that it keeps alive. That may grow as it is used.
    fn bytes(&self) -> usize;

    /// What a later version can still use of it, now that its owner has closed and only some segments are open.
    fn remains(self: Arc<Self>, _is_open: &dyn Fn(Serial) -> bool) -> Option<Arc<dyn Kept>> {
        None
    }
}

/// An item as it was made for one snapshot, or for one segment.
struct Version {
    owner: Serial,
    item: Arc<dyn Kept>,
    bytes: usize,
}

pub(super) struct Shelf {
    /// The versions of each name, from the first that was made. Of closed owners, it keeps few beyond the next use.
    entries: LruCache<Fingerprint, Vec<Version>>,
    /// The open snapshots and their segments, each with the number of snapshots that have it.
    owners: FxHashMap<Serial, usize>,
    pub stats: CacheStats,
}

impl Shelf {
    pub fn new(budget: usize) -> Self {
        let stats = CacheStats { budget, bytes: 0, entries: 0, hits: 0, misses: 0 };
        Self { entries: LruCache::unbounded(), owners: FxHashMap::default(), stats }
    }

    pub fn get(&mut self, name: &Fingerprint, owner: Serial) -> Option<Arc<dyn Kept>> {
        self.entries.get(name)?.iter().find(|version| version.owner == owner).map(|version| version.item.clone())
    }

    /// The last version that was made, for any owner.
    pub fn newest(&self, name: &Fingerprint) -> Option<Arc<dyn Kept>> {
        self.entries.peek(name)?.last().map(|version| version.item.clone())
    }

    pub fn insert(&mut self, name: Fingerprint, owner: Serial, item: Arc<dyn Kept>) {
        let mut versions = self.remove(&name);
        versions.retain(|version| version.owner != owner && self.owners.contains_key(&version.owner));
        versions.reserve_exact(1);
        versions.push(Version { owner, bytes: item.bytes(), item });
        self.put(name, versions);
    }

    /// Counts an item anew, if it is still here.
    pub fn weigh(&mut self, name: Fingerprint) {
        let mut versions = self.remove(&name);
        versions.iter_mut().for_each(|version| version.bytes = version.item.bytes());
        self.put(name, versions);
    }

    pub fn set_budget(&mut self, budget: usize) {
        self.stats.budget = budget;
        self.make_room();
        if self.entries.is_empty() {
            self.entries = LruCache::unbounded();
        }
    }

    pub fn open(&mut self, owners: impl Iterator<Item = Serial>) {
        owners.for_each(|owner| *self.owners.entry(owner).or_default() += 1);
    }

    /// Whether no snapshot has it any longer.
    pub fn close(&mut self, owner: Serial) -> bool {
        self.owners.entry(owner).and_modify(|snapshots| *snapshots -= 1);
        self.owners.get(&owner) == Some(&0) && self.owners.remove(&owner).is_some()
    }

    /// Lets go of all that is of closed segments, whose files would otherwise stay mapped.
    pub fn sweep(&mut self) {
        let (is_open, mut emptied) = (|owner| self.owners.contains_key(&owner), Vec::new());
        for (name, versions) in &mut self.entries {
            self.stats.bytes -= weight(versions);
            versions.retain_mut(|version| {
                is_open(version.owner)
                    || version.item.clone().remains(&is_open).is_some_and(|item| {
                        (version.bytes, version.item) = (item.bytes(), item);
                        true
                    })
            });
            self.stats.bytes += weight(versions);
            emptied.extend(versions.is_empty().then_some(*name));
        }
        emptied.iter().for_each(|name| drop(self.remove(name)));
        self.make_room();
    }

    fn remove(&mut self, name: &Fingerprint) -> Vec<Version> {
        let removed = self.entries.pop(name).inspect(|versions| self.stats.bytes -= weight(versions));
        self.stats.entries = self.entries.len();
        removed.unwrap_or_default()
    }

    /// An entry that could not fit even alone is left out, and so costs no other its place.
    fn put(&mut self, name: Fingerprint, mut versions: Vec<Version>) {
        while !versions.is_empty() && weight(&versions) > self.stats.budget {
            versions.remove(0);
        }
        if !versions.is_empty() {
            self.stats.bytes += weight(&versions);
            self.entries.put(name, versions);
            self.make_room();
        }
    }

    fn make_room(&mut self) {
        while self.stats.bytes > self.stats.budget
            && let Some((_, versions)) = self.entries.pop_lru()
        {
            self.stats.bytes -= weight(&versions);
        }
        self.stats.entries = self.entries.len();
    }
}

fn weight(versions: &[Version]) -> usize {
    BYTES_PER_ENTRY + versions.iter().map(|version| version.bytes).sum::<usize>()
}
