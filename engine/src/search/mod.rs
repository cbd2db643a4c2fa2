//! Reading an index.

mod answer;
mod best;
mod filter;
mod plan;
mod request;
mod scope;
mod searcher;
mod segment;
mod snapshot;
mod stats;
mod text;

pub use filter::Filter;
pub(crate) use filter::Matcher;
pub use request::{Hit, Search};
pub use searcher::Searcher;
pub(crate) use segment::Segment;
pub(crate) use snapshot::Snapshot;
pub use stats::{FieldStats, SegmentStats, Stats};
