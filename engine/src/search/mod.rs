//! Reading an index.

mod plan;
mod request;
mod searcher;
mod segment;
mod snapshot;
mod stats;

pub use request::{Hit, Search};
pub use searcher::Searcher;
pub(crate) use segment::Segment;
pub(crate) use snapshot::Snapshot;
pub use stats::{FieldStats, SegmentStats, Stats};
