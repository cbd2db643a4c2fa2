//! What a search did.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use crate::meter::Meter;

/// How a search was answered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// A line for each step. The steps that feed another are indented under it.
    pub plan: Vec<String>,
    /// In the order in which they first ran.
    pub stages: Vec<Stage>,
    /// The whole time, with what lay between the stages.
    pub time: Duration,
}

/// One kind of work in a search, summed over the times that it ran.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stage {
    /// Such as `filter`, `search embedding` or `score words`.
    pub name: String,
    /// How often it ran.
    pub runs: usize,
    /// The posting lists read. A restricted searcher does not tell, since they hold hidden documents too.
    pub lists: Option<u64>,
    /// Likewise their postings.
    pub postings: Option<u64>,
    /// The distances to stored objects, whether measured in full or ruled out by a bound on the way.
    pub distances: u64,
    /// The time that it took.
    pub time: Duration,
}

/// A search's meter, and its stages if they are asked for.
pub(super) struct Log {
    pub meter: Meter,
    kept: Option<(Instant, RefCell<Vec<Stage>>)>,
}

impl Log {
    pub fn new(deadline: Option<Duration>, explains: bool) -> Self {
        Self { meter: Meter::new(deadline), kept: explains.then(|| (Instant::now(), RefCell::default())) }
    }

    /// Does some `work` that starts no other stage. Its name is the two words.
    #[inline]
    pub fn stage<'a, T>(&'a self, name: [&str; 2], work: impl FnOnce(&'a Meter) -> T) -> T {
        let start = self.kept.as_ref().map(|(_, stages)| (stages, Instant::now(), self.meter.work()));
        let result = work(&self.meter);
        if let Some((stages, start, before)) = start {
            let (time, after, stages) = (start.elapsed(), self.meter.work(), &mut *stages.borrow_mut());
            let name = name.join(" ").trim_end().to_owned();
            let place = stages.iter().position(|stage| stage.name == name).unwrap_or_else(|| {
                stages.push(Stage { name, ..Stage::default() });
                stages.len() - 1
            });
            let stage = &mut stages[place];
            *stage.lists.get_or_insert(0) += after.lists - before.lists;
            *stage.postings.get_or_insert(0) += after.postings - before.postings;
            stage.distances += after.distances - before.distances;
            (stage.runs, stage.time) = (stage.runs + 1, stage.time + time);
        }
        result
    }

    pub fn explanation(&self, is_restricted: bool, plan: impl FnOnce() -> Vec<String>) -> Option<Explanation> {
        let (start, stages) = self.kept.as_ref()?;
        let (time, mut stages) = (start.elapsed(), stages.take());
        if is_restricted {
            stages.iter_mut().for_each(|stage| (stage.lists, stage.postings) = (None, None));
        }
        Some(Explanation { plan: plan(), stages, time })
    }
}
