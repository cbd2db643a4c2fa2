//! Ending long work early.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::{fmt, io, thread};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

thread_local!(static CURRENT: Cell<Option<Interrupt>> = const { Cell::new(None) });

/// Ends the work that runs [`over`](Self::over) it with [`Error::Stopped`], once its function says so.
///
/// A writer keeps the one under which it was opened, for its merges too. It then stops as it does after a failed write,
/// so a commit lands whole or not at all.
#[derive(Clone)]
pub struct Interrupt(Arc<dyn Fn() -> bool + Send + Sync>);

impl Interrupt {
    /// `is_due` is asked every few microseconds, on each thread that works. Once true, it must stay so until the work ends.
    pub fn new(is_due: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(is_due))
    }

    /// Does work on this thread, and also returns an [`Error`] with which a custom distance unwinds.
    pub fn over<T, E: From<Error>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let outer = CURRENT.replace(Some(self.clone()));
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        CURRENT.set(outer);
        outcome.unwrap_or_else(|payload| match payload.downcast::<Error>() {
            Ok(error) => Err((*error).into()),
            Err(other) => panic::resume_unwind(other),
        })
    }

    /// A pool whose threads heed it, as parallel work needs. With 0 threads it has one a core.
    pub fn pool(&self, threads: usize) -> Result<ThreadPool> {
        let spawn = |worker: rayon::ThreadBuilder| {
            let (own, name) = (self.clone(), thread::current().name().unwrap_or("pivotry").to_owned());
            let run = || {
                CURRENT.set(Some(own));
                worker.run();
            };
            thread::Builder::new().name(name).spawn(run).map(drop)
        };
        Ok(ThreadPoolBuilder::new().num_threads(threads).spawn_handler(spawn).build().map_err(io::Error::other)?)
    }

    /// Fails if this thread's work is to end. An app's own long loops can call it.
    pub fn check() -> Result<()> {
        if Self::with_current(|own| own.is_some_and(Self::is_due)) { Err(Error::Stopped) } else { Ok(()) }
    }

    pub(crate) fn current() -> Option<Self> {
        Self::with_current(|own| own.cloned())
    }

    /// Takes it out meanwhile, since its function may start work of its own.
    fn with_current<T>(look: impl FnOnce(Option<&Self>) -> T) -> T {
        let own = CURRENT.take();
        let seen = look(own.as_ref());
        CURRENT.set(own);
        seen
    }

    pub(crate) fn is_due(&self) -> bool {
        (self.0)()
    }
}

/// For the loops of a build, most of which have no error to return. It asks at every so many calls.
#[inline]
pub(crate) fn unwind_if_due() {
    const CALLS_PER_CHECK: u8 = 16;
    thread_local!(static CALLS: Cell<u8> = const { Cell::new(0) });
    if CALLS.replace(CALLS.get().wrapping_add(1)).is_multiple_of(CALLS_PER_CHECK)
        && cfg!(panic = "unwind")
        && let Err(stopped) = Interrupt::check()
    {
        panic::resume_unwind(Box::new(stopped));
    }
}

impl fmt::Debug for Interrupt {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Interrupt")
    }
}
