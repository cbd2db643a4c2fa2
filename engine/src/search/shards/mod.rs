//! One search over several indexes, which answers as a single index of all their documents would.
//!
//! The shards have one schema, and no key is in two. [`gather`] asks them in rounds through a function of yours, and
//! each answers with [`Searcher::serve`](crate::Searcher::serve). Requests and replies go through any self-describing
//! format of serde's. The searches themselves travel in whatever form your app has for them.

mod gather;
mod merge;
mod messages;
mod pool;
mod serve;
mod turn;

pub use self::gather::{Gathered, gather};
pub use self::messages::{Reply, Request};
pub(super) use self::pool::Pool;
