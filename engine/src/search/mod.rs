//! Reading an index.

mod plan;
mod request;
mod searcher;
mod segment;
mod snapshot;
mod stats;

pub use request::{Hit, Search};
pub use searcher::Searcher;
pub use stats::{FieldStats, Stats};
