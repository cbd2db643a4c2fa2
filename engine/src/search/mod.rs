//! Reading an index.

mod answer;
mod best;
mod cache;
mod choice;
mod filter;
mod plan;
mod postings;
mod request;
mod scope;
mod searcher;
mod segment;
mod selection;
mod snapshot;
mod snippets;
mod stats;
mod text;
mod values;
mod visible;

pub(crate) use cache::Cache;
pub use cache::CacheStats;
pub use filter::Filter;
pub(crate) use filter::{Binder, Candour};
pub use request::{Hit, Search};
pub use searcher::Searcher;
pub(crate) use segment::Segment;
pub(crate) use snapshot::Snapshot;
pub use snippets::{Highlighter, Snippet};
pub use stats::{FieldStats, SegmentStats, Stats};
pub(crate) use visible::Visible;
