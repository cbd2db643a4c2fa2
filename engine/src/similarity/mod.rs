//! Similarity fields: their settings, their part of a segment, and the search for the nearest documents.
//!
//! Every search is one pipeline. A method proposes a segment's rows, `refine` measures them on the stored objects, and
//! one `Collector` keeps the best documents of all the segments.

mod anchor_blocks;
mod collector;
mod column;
mod distance;
mod field;
mod finder;
mod finders;
mod inverted_file;
mod matrix;
mod names;
mod nearest;
mod owners;
mod part;
mod permutations;
mod recall;
mod refine;
mod rows;
mod scan;
mod screen;
mod settings;
mod shortlist;
mod sketch_lists;
mod sorter;
mod spool;
mod stand_ins;
mod store;
mod string_lists;

pub(crate) use collector::Neighbour;
pub(crate) use column::{Column, ColumnWriter};
pub use column::{ColumnStats, ListStats};
pub use distance::Distance;
pub use field::{Similarity, Unfit};
pub use names::{Element, Kind, Method, Ranking, Selection};
pub(crate) use nearest::{Request, gain_together, nearest, nearest_together};
pub(crate) use part::Part;
pub(crate) use permutations::text_options;
pub(crate) use rows::Query;
pub use settings::Permutations;
pub use sketch_lists::SketchStats;
