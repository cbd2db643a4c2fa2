//! What one search has done so far, and how long it may go on.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::{Error, Interrupt, Result};

const CHECKS_PER_INTERRUPT: u32 = 32;

/// The default has no deadline, and heeds no interrupt.
#[derive(Default)]
pub(crate) struct Meter {
    /// The end, and the time that was allowed.
    deadline: Option<(Instant, Duration)>,
    /// How often it has been checked, if it heeds the thread's interrupt.
    checks: Option<Cell<u32>>,
    work: Cell<Work>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Work {
    pub lists: u64,
    pub postings: u64,
    /// Those to stored objects, whether measured in full or ruled out by a bound on the way.
    pub distances: u64,
}

impl Meter {
    pub fn new(allowed: Option<Duration>) -> Self {
        let deadline = allowed.and_then(|allowed| Some((Instant::now().checked_add(allowed)?, allowed)));
        Self { deadline, checks: Some(Cell::default()), work: Cell::default() }
    }

    /// Fails once the deadline has passed, or soon after an interrupt. It reads the clock only if there is a deadline.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if let Some(checks) = &self.checks
            && checks.replace(checks.get().wrapping_add(1)).is_multiple_of(CHECKS_PER_INTERRUPT)
        {
            Interrupt::check()?;
        }
        match self.deadline {
            Some((end, allowed)) if Instant::now() >= end => Err(Error::DeadlinePassed(allowed)),
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn add(&self, more: Work) {
        let Work { lists, postings, distances } = self.work.get();
        self.work.set(Work {
            lists: lists + more.lists,
            postings: postings + more.postings,
            distances: distances + more.distances,
        });
    }

    pub fn work(&self) -> Work {
        self.work.get()
    }
}
