//! Similarity fields: their settings, their part of a segment, and the search for the nearest documents.
//!
//! Every search is one pipeline. A method proposes a segment's rows, `refine` measures them on the stored objects, and
//! one `Collector` keeps the best documents of all the segments.

mod collector;
mod column;
mod field;
mod matrix;
mod names;
mod nearest;
mod owners;
mod part;
mod recall;
mod refine;
mod scan;
mod shortlist;
mod sketch_lists;
mod spool;

pub(crate) use collector::Neighbour;
pub use column::ColumnStats;
pub(crate) use column::{Column, ColumnWriter};
pub(crate) use field::Query;
pub use field::{Similarity, Unfit};
pub use names::{Distance, Element, Method};
pub(crate) use nearest::{Request, gain_together, nearest, nearest_together};
pub(crate) use part::Part;
pub use sketch_lists::SketchStats;
