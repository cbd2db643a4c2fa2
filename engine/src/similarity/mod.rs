//! Similarity fields: their settings, their part of a segment, and the search for the nearest documents.
//!
//! Every search is one pipeline. A method proposes a segment's rows, `refine` measures them on the stored objects, and
//! one `Collector` keeps the best documents of all the segments.

mod anchor_blocks;
mod bounds;
mod census;
mod check;
mod collector;
mod column;
mod column_writer;
mod costs;
mod distance;
mod estate;
mod field;
mod finder;
mod finders;
mod frame;
mod gauge;
mod inverted_file;
mod matrix;
mod names;
mod nearest;
mod newcomers;
mod objects;
mod owners;
mod part;
mod permutations;
mod pieces;
mod pivot_set;
mod previews;
mod recall;
mod recipe;
mod refine;
mod rows;
mod scan;
mod screen;
mod settings;
mod shortlist;
mod shown;
mod sieve;
mod sketch_lists;
mod sorter;
mod stand_ins;
mod store;
mod string_lists;
mod team;

pub(crate) use collector::Neighbour;
pub(crate) use column::Column;
pub use column::{ColumnStats, ListStats};
pub(crate) use column_writer::{ColumnWriter, Posting};
pub use distance::Distance;
pub(crate) use estate::{Estate, Pace};
pub use field::{Similarity, Unfit};
pub(crate) use finder::Out;
pub(crate) use gauge::Gauge;
pub use names::{Element, Kind, Method, Ranking, Selection};
pub(crate) use nearest::{
    Request, describe, gain_together, nearest, nearest_in_one_pass, nearest_together, will_be_exact,
};
pub(crate) use objects::{Objects, Remains};
pub(crate) use part::Part;
pub(crate) use permutations::text_options;
pub(crate) use pieces::Pieces;
pub(crate) use pivot_set::PivotSet;
pub(crate) use recall::recall_target;
pub use recipe::{Medium, Recipe};
pub(crate) use rows::Query;
pub use settings::Permutations;
pub use sketch_lists::SketchStats;
pub(crate) use team::Team;
