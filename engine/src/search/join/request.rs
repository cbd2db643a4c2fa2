use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::{Error, Filter, Result, Search, Searcher};

/// Pairs each document of the left side with its neighbours on the right side.
///
/// The left side is the searcher that is given the join, and so is the right unless [`with`](Self::with) names another.
/// Without another searcher or field it is a *self-join*, in which no document is its own neighbour.
#[derive(Clone, Debug)]
#[must_use]
pub struct Join {
    pub(super) field: String,
    pub(super) right_field: Option<String>,
    pub(super) other: Option<Searcher>,
    /// Of the left side, and of the right.
    pub(super) filters: [Option<Filter>; 2],
    pub(super) radius: f64,
    pub(super) limit: usize,
    pub(super) recall: f64,
    pub(super) is_directed: bool,
    pub(super) watcher: Watcher,
}

impl Join {
    /// A document's neighbours are those at this distance or less in a similarity field.
    pub fn within(field: impl Into<String>, radius: f64) -> Self {
        Self::nearest(field, usize::MAX).radius(radius)
    }

    /// A document's neighbours are the `limit` nearest in a similarity field. Ties go to the lower key.
    pub fn nearest(field: impl Into<String>, limit: usize) -> Self {
        Self {
            field: field.into(),
            right_field: None,
            other: None,
            filters: [None, None],
            radius: f64::INFINITY,
            limit,
            recall: Search::DEFAULT_RECALL,
            is_directed: false,
            watcher: Watcher(Arc::new(|_, _| ControlFlow::Continue(()))),
        }
    }

    /// Keeps only the neighbours at this distance or less.
    pub fn radius(self, radius: f64) -> Self {
        Self { radius, ..self }
    }

    /// Takes the right side from another searcher. Its field must measure alike, but may have any method or element type.
    pub fn with(self, other: &Searcher) -> Self {
        Self { other: Some(other.clone()), ..self }
    }

    /// Names the right side's field, if it has another name.
    pub fn right_field(self, field: impl Into<String>) -> Self {
        Self { right_field: Some(field.into()), ..self }
    }

    /// Considers, on both sides, only the documents that match this filter and any that was given before.
    pub fn filter(self, filter: impl Into<Filter>) -> Self {
        let filter = filter.into();
        self.left_filter(filter.clone()).right_filter(filter)
    }

    /// The same on the left side alone.
    pub fn left_filter(self, filter: impl Into<Filter>) -> Self {
        self.side_filter(0, filter.into())
    }

    /// The same on the right side alone.
    pub fn right_filter(self, filter: impl Into<Filter>) -> Self {
        self.side_filter(1, filter.into())
    }

    /// Asks for this share of the true pairs, on average: above 0, and at most 1, which is [`exact`](Self::exact).
    pub fn recall(self, recall: impl Into<f64>) -> Self {
        Self { recall: recall.into(), ..self }
    }

    /// Asks for all the true pairs.
    pub fn exact(self) -> Self {
        self.recall(1.0)
    }

    /// Has a self-join give every document's neighbours with that document on the left, and not each pair once.
    pub fn directed(self) -> Self {
        Self { is_directed: true, ..self }
    }

    /// Tells `watcher` how many documents are done and how many there are, on the calling thread, about every second or
    /// more often. If it breaks, the work ends with [`Error::Stopped`].
    pub fn watch(self, watcher: impl Fn(usize, usize) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self { watcher: Watcher(Arc::new(watcher)), ..self }
    }

    fn side_filter(mut self, side: usize, filter: Filter) -> Self {
        self.filters[side] = self.filters[side].take().into_iter().chain([filter]).reduce(Filter::and);
        self
    }
}

#[derive(Clone)]
pub(super) struct Watcher(Arc<dyn Fn(usize, usize) -> ControlFlow<()> + Send + Sync>);

impl Watcher {
    pub fn tell(&self, done: usize, total: usize) -> Result<()> {
        self.0(done, total).continue_value().ok_or(Error::Stopped)
    }
}

impl fmt::Debug for Watcher {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a function")
    }
}
