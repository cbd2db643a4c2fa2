//! A thread that searches without a pause, as an app does beside its writer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use pivotry::{Index, Object, Search};

const SEARCHER_LIFE: Duration = Duration::from_millis(100);

pub struct Reader {
    stop: Arc<AtomicBool>,
    thread: JoinHandle<Result<Vec<f32>>>,
}

impl Reader {
    pub fn start(index: Index, field: String, queries: Vec<Object<'static>>) -> Self {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = stop.clone();
        let thread = thread::spawn(move || {
            let (mut searcher, mut taken) = (index.searcher()?, Instant::now());
            let mut seconds = Vec::new();
            for query in queries.iter().cycle().take_while(|_| !stopped.load(Ordering::Relaxed)) {
                let start = Instant::now();
                if start - taken >= SEARCHER_LIFE {
                    (searcher, taken) = (index.searcher()?, start);
                }
                searcher.search(&Search::near(&field, query))?;
                seconds.push(start.elapsed().as_secs_f32());
            }
            Ok(seconds)
        });
        Self { stop, thread }
    }

    /// The seconds of each search, with the taking of a fresh searcher where one was due.
    pub fn finish(self) -> Result<Vec<f32>> {
        self.stop.store(true, Ordering::Relaxed);
        self.thread.join().map_err(|_| anyhow!("the searching thread panicked"))?
    }
}
