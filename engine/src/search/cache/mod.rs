//! An index's cache of what filters match, and of the columns that groups, facets and ranges read.

mod fingerprint;
mod shelf;

use std::any::Any;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use serde::Serialize;

pub(crate) use self::fingerprint::Fingerprint;
pub(crate) use self::shelf::Kept;
use self::shelf::Shelf;
use super::Segment;
use crate::Result;
use crate::meter::Meter;
use crate::storage::lock;

const DEFAULT_BUDGET: usize = 128 << 20;

/// How often a search that waits for another's work looks at its own deadline.
const GLANCE: Duration = Duration::from_micros(500);

/// The state of an index's filter cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CacheStats {
    /// The most bytes that it may hold.
    pub budget: usize,
    /// The bytes that it holds.
    pub bytes: usize,
    /// Its filters, and its columns of one field in one segment.
    pub entries: usize,
    /// How often one was found, or taken from another thread that was making it.
    pub hits: u64,
    /// How often one had to be made, or brought up to a later commit.
    pub misses: u64,
}

/// Tells one thing from every other in this process. A name in a folder cannot: the folder may be replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Serial(u64);

impl Serial {
    pub fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

pub(crate) struct Cache {
    state: Mutex<State>,
    /// Signalled whenever a task ends.
    ended: Condvar,
}

struct State {
    shelf: Shelf,
    tasks: HashMap<(Fingerprint, Serial), Arc<Task>>,
}

/// An item in the making. Those who wait take it from here, since the shelf may have no room for it.
struct Task {
    maker: ThreadId,
    made: OnceLock<Arc<dyn Kept>>,
}

impl Default for Cache {
    fn default() -> Self {
        let state = State { shelf: Shelf::new(DEFAULT_BUDGET), tasks: HashMap::new() };
        Self { state: Mutex::new(state), ended: Condvar::new() }
    }
}

impl Cache {
    pub fn set_budget(&self, bytes: usize) {
        lock(&self.state).shelf.set_budget(bytes);
    }

    pub fn stats(&self) -> CacheStats {
        lock(&self.state).shelf.stats
    }

    pub fn get<T: Kept>(&self, name: Fingerprint, owner: Serial) -> Option<Arc<T>> {
        let shelf = &mut lock(&self.state).shelf;
        shelf.get(&name, owner).and_then(downcast).inspect(|_| shelf.stats.hits += 1)
    }

    /// The item of an open `owner`, and whether it was there already. `make` gets the last version of any other.
    ///
    /// Of several threads outside rayon that ask at once, one makes it. If that one fails, the next tries under its own deadline.
    pub fn get_or_make<T: Kept>(
        &self,
        (name, owner): (Fingerprint, Serial),
        meter: &Meter,
        make: impl FnOnce(Option<&T>) -> Result<T>,
    ) -> Result<(Arc<T>, bool)> {
        let (mut state, mut awaited) = (lock(&self.state), None::<Arc<Task>>);
        loop {
            let found = state.shelf.get(&name, owner).or_else(|| awaited.as_ref()?.made.get().cloned());
            if let Some(item) = found.and_then(downcast) {
                state.shelf.stats.hits += 1;
                return Ok((item, true));
            }
            // An app's query may use rayon, so a worker that waits could hold up the very work that it waits for.
            let may_wait =
                |task: &&Arc<Task>| rayon::current_thread_index().is_none() && task.maker != thread::current().id();
            awaited = state.tasks.get(&(name, owner)).filter(may_wait).cloned();
            if awaited.is_none() {
                break;
            }
            meter.check()?;
            state = self.ended.wait_timeout(state, GLANCE).unwrap_or_else(PoisonError::into_inner).0;
        }
        let task = Arc::new(Task { maker: thread::current().id(), made: OnceLock::new() });
        state.tasks.insert((name, owner), task.clone());
        state.shelf.stats.misses += 1;
        let earlier = state.shelf.newest(&name).and_then(downcast::<T>);
        drop(state);

        let _ending = Ending(self, (name, owner), &task);
        let item = Arc::new(make(earlier.as_deref())?);
        lock(&self.state).shelf.insert(name, owner, task.made.get_or_init(|| item.clone()).clone());
        Ok((item, false))
    }

    /// Takes note that an item has grown.
    pub fn weigh(&self, name: Fingerprint) {
        lock(&self.state).shelf.weigh(name);
    }
}

fn downcast<T: Kept>(item: Arc<dyn Kept>) -> Option<Arc<T>> {
    (item as Arc<dyn Any + Send + Sync>).downcast().ok()
}

/// Ends a task, however its maker leaves it.
struct Ending<'a>(&'a Cache, (Fingerprint, Serial), &'a Arc<Task>);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        if let Entry::Occupied(task) = lock(&self.0.state).tasks.entry(self.1)
            && Arc::ptr_eq(task.get(), self.2)
        {
            task.remove();
        }
        if Arc::strong_count(self.2) > 1 {
            self.0.ended.notify_all();
        }
    }
}

/// Lets an open snapshot and its segments own items. When the last snapshot of a segment closes, those items go.
pub(crate) struct Lease {
    pub cache: Arc<Cache>,
    pub snapshot: Serial,
    segments: Vec<Serial>,
}

impl Lease {
    pub fn new(cache: Arc<Cache>, segments: &[Segment]) -> Self {
        let segments = segments.iter().map(|segment| segment.content.serial).collect();
        let lease = Self { cache, snapshot: Serial::next(), segments };
        lock(&lease.cache.state).shelf.open(lease.segments.iter().copied().chain([lease.snapshot]));
        lease
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let shelf = &mut lock(&self.cache.state).shelf;
        shelf.close(self.snapshot);
        if self.segments.iter().filter(|&&segment| shelf.close(segment)).count() > 0 {
            shelf.sweep();
        }
    }
}
