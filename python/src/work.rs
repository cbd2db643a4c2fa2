//! Work without the GIL, which Ctrl-C ends.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use pivotry::Interrupt;
use pivotry_tools::hosting::hosted;
use pyo3::prelude::*;
use rayon::ThreadPool;

use crate::errors::{self, Blame};

/// How often long work looks for a signal.
const GLANCE: Duration = Duration::from_millis(50);
const MAX_THREADS: usize = 1024;
const MOST_IDLE_TEAMS: usize = 8;

static FORKS: AtomicU32 = AtomicU32::new(0);
/// Only locked with the GIL, and so never during a fork.
static IDLE: Mutex<Vec<Team>> = Mutex::new(Vec::new());

/// Tells a child that its parent's threads are gone.
#[pyfunction]
pub fn forked() {
    FORKS.fetch_add(1, Relaxed);
    std::mem::forget(std::mem::take(&mut *lock(&IDLE)));
}

/// Differs from that of every ancestor. What one of them made may hold its threads and locks.
pub fn process() -> u32 {
    FORKS.load(Relaxed)
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does work on this thread, which costs next to nothing. It must not need rayon, whose global pool a fork leaves dead.
pub fn here<T: Send>(py: Python, blame: Blame, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    thread_local! {
        static GLANCED: Cell<Instant> = Cell::new(Instant::now());
        static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
        static AT_A_SIGNAL: Interrupt = Interrupt::new(|| {
            let mut raised = RAISED.take();
            if raised.is_none() && GLANCED.get().elapsed() > GLANCE {
                raised = Python::attach(|py| py.check_signals().err());
                GLANCED.set(Instant::now());
            }
            let is_due = raised.is_some();
            RAISED.set(raised);
            is_due
        });
    }
    GLANCED.set(Instant::now());
    let outcome = py.detach(|| AT_A_SIGNAL.with(|interrupt| interrupt.over(work)));
    RAISED.take().map_or_else(|| outcome.map_err(|error| blame.raise(py, error)), Err)
}

/// Does work in a pool that no other call is using.
pub fn run<T: Send>(
    py: Python,
    blame: Blame,
    threads: Option<usize>,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    let team = Team::hire(py, threads)?;
    let outcome = team.run(py, blame, None, |_| work());
    team.release();
    outcome
}

/// Threads that one interrupt stops for good.
pub struct Team {
    threads: Option<usize>,
    pub pool: ThreadPool,
    interrupt: Interrupt,
    is_stopped: Arc<AtomicBool>,
}

type Errand = Box<dyn FnOnce(Python) + Send>;

/// The thread that waits for a team. `None` tells it that the work has ended.
#[derive(Clone)]
pub struct Caller(Sender<Option<Errand>>);

struct Ending(Caller);

impl Team {
    pub fn hire(py: Python, threads: Option<usize>) -> PyResult<Self> {
        if let Some(count) = threads.filter(|count| !(1..=MAX_THREADS).contains(count)) {
            return Err(errors::exception(
                py,
                "QueryError",
                format!("`threads` is from 1 to {MAX_THREADS}, not {count}"),
            ));
        }
        if let Some(team) = lock(&IDLE).extract_if(.., |team| team.threads == threads).next() {
            return Ok(team);
        }
        let is_stopped = Arc::new(AtomicBool::new(false));
        let flag = is_stopped.clone();
        let interrupt = Interrupt::new(move || flag.load(Relaxed));
        let pool = interrupt.pool(threads.unwrap_or(0)).map_err(|error| Blame::Query.raise(py, error))?;
        Ok(Self { threads, pool, interrupt, is_stopped })
    }

    /// Keeps it for a later call, since its threads have their buffers. The caller has the GIL.
    pub fn release(self) {
        let mut idle = lock(&IDLE);
        if !self.is_stopped.load(Relaxed) && idle.len() < MOST_IDLE_TEAMS {
            idle.push(self);
        }
    }

    /// Waits for the work, and meanwhile runs its errands, watches for signals and calls `tick`.
    pub fn run<T: Send>(
        &self,
        py: Python,
        blame: Blame,
        tick: Option<&Py<PyAny>>,
        work: impl FnOnce(&Caller) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (mut outcome, mut raised) = (None, None);
        let glance = |py: Python| py.check_signals().and_then(|()| tick.map(|tick| tick.call0(py)).transpose()).err();
        py.detach(|| {
            let (sender, errands) = mpsc::channel();
            self.pool.in_place_scope(|scope| {
                scope.spawn(|_| {
                    let ending = Ending(Caller(sender));
                    outcome = Some(hosted(|| self.interrupt.over(|| work(&ending.0))));
                });
                loop {
                    match errands.recv_timeout(GLANCE) {
                        Ok(Some(errand)) => Python::attach(errand),
                        Err(RecvTimeoutError::Timeout) if raised.is_some() => {}
                        Err(RecvTimeoutError::Timeout) => {
                            raised = Python::attach(glance);
                            self.is_stopped.fetch_or(raised.is_some(), Relaxed);
                        }
                        Ok(None) | Err(RecvTimeoutError::Disconnected) => break,
                    }
                }
            });
        });
        let (outcome, warnings) = outcome.unwrap_or_else(|| (Err(pivotry::Error::Stopped.into()), Vec::new()));
        raised.map_or(Ok(()), Err)?;
        let outcome = outcome.map_err(|error| blame.raise(py, error))?;
        errors::warn(py, warnings).map(|()| outcome)
    }
}

impl Caller {
    /// Runs Python on that thread, as a generator over a database's cursor needs.
    pub fn ask<T: Send + 'static>(&self, errand: impl FnOnce(Python) -> T + Send + 'static) -> Option<T> {
        let (sender, reply) = mpsc::channel();
        self.0.send(Some(Box::new(move |py| _ = sender.send(errand(py))))).ok()?;
        reply.recv().ok()
    }
}

impl Drop for Ending {
    fn drop(&mut self) {
        _ = self.0.0.send(None);
    }
}
