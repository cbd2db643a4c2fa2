//! Work that may block runs on threads of its own, in lanes, so that one kind cannot keep another waiting.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread;

use axum::http::StatusCode;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;
use tokio::time::timeout_at;

use super::failure::{Failure, Outcome};
use super::limits::Due;

pub struct Lanes {
    /// Wider than the machine: a quick search then shares a core with slow ones, and does not queue behind them.
    pub searches: Lane,
    /// Narrow, since a decoded picture is large.
    pub pictures: Lane,
    pub writes: Lane,
    /// Bounds the memory that large bodies take together.
    pub uploads: Lane,
}

pub struct Lane(Arc<Semaphore>);

impl Lanes {
    pub fn new() -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let lane = |width| Lane(Arc::new(Semaphore::new(width)));
        Self {
            searches: lane((4 * cores).max(32)),
            pictures: lane(cores.clamp(2, 8)),
            writes: lane(1),
            uploads: lane(32),
        }
    }
}

impl Lane {
    pub async fn enter(&self, due: Due) -> Outcome<OwnedSemaphorePermit> {
        let entered = timeout_at(due.at.into(), self.0.clone().acquire_owned()).await.ok().and_then(Result::ok);
        entered.ok_or_else(|| Failure::new(StatusCode::SERVICE_UNAVAILABLE, "the server is busy; try again later"))
    }

    /// The same from a thread of another lane.
    pub fn enter_blocking(&self, due: Due) -> Outcome<OwnedSemaphorePermit> {
        Handle::current().block_on(self.enter(due))
    }

    /// Starts the work by `due` or not at all, and waits for its end.
    pub async fn finish<T: Send + 'static>(&self, due: Due, work: impl Work<T>) -> Outcome<T> {
        on_a_thread(self.enter(due).await?, work).await
    }

    /// Gives up at `due`. Work that cannot be interrupted keeps its place until it ends.
    pub async fn run<T: Send + 'static>(&self, due: Due, work: impl Work<T>) -> Outcome<T> {
        let place = self.enter(due).await?;
        timeout_at(due.at.into(), on_a_thread(place, work)).await.unwrap_or_else(|_| Err(due.missed()))
    }

    /// Waits until a lane of width 1 is empty.
    pub async fn idle(&self) {
        drop(self.0.acquire().await);
    }
}

pub trait Work<T>: FnOnce() -> Outcome<T> + Send + 'static {}

impl<T, F: FnOnce() -> Outcome<T> + Send + 'static> Work<T> for F {}

async fn on_a_thread<T: Send + 'static>(place: OwnedSemaphorePermit, work: impl Work<T>) -> Outcome<T> {
    let done = spawn_blocking(move || {
        let _place = place;
        work()
    });
    done.await.unwrap_or_else(|panic| Err(Failure::new(StatusCode::INTERNAL_SERVER_ERROR, panic.to_string())))
}
