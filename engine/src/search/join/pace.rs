//! Cuts a long job into steps, between which it can be watched and stopped. No result depends on their lengths.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::request::Watcher;
use crate::Result;

/// A step that takes under half of this is followed by a longer one, and one that takes over twice this by a shorter.
const STEP: Duration = Duration::from_millis(700);
const FIRST_PER_THREAD: usize = 8;
const LONGEST: usize = 1 << 16;

pub(super) struct Pace {
    watcher: Watcher,
    total: usize,
    done: usize,
    length: usize,
    /// When the present step began.
    start: Instant,
}

impl Pace {
    pub fn new(total: usize, watcher: &Watcher) -> Self {
        let length = FIRST_PER_THREAD * rayon::current_num_threads();
        Self { watcher: watcher.clone(), total, done: 0, length, start: Instant::now() }
    }

    /// Gives `work` all the items, a step at a time.
    pub fn through<T>(items: &[T], watcher: &Watcher, mut work: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        let mut pace = Self::new(items.len(), watcher);
        while let Some(step) = pace.begin()? {
            work(&items[step])?;
            pace.finish(true);
        }
        Ok(())
    }

    /// The next step, unless all are done.
    pub fn begin(&mut self) -> Result<Option<Range<usize>>> {
        self.watcher.tell(self.done, self.total)?;
        (self.start, self.length) = (Instant::now(), self.length.min(self.total - self.done));
        Ok((self.length > 0).then_some(self.done..self.done + self.length))
    }

    pub fn finish(&mut self, may_lengthen: bool) {
        self.done += self.length;
        self.length = match self.start.elapsed() {
            time if time > 2 * STEP => (self.length / 2).max(rayon::current_num_threads()),
            time if time < STEP / 2 && may_lengthen => LONGEST.min(2 * self.length),
            _ => self.length,
        };
    }

    /// Gives up the present step, for a shorter one.
    pub fn retreat(&mut self) {
        self.length = self.length.div_ceil(4);
    }
}
