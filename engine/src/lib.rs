//! An embedded search engine for anything with a distance.

mod check;
mod document;
mod error;
#[cfg(feature = "pictures")]
pub mod extract;
mod fields;
mod index;
mod interrupt;
mod key;
mod latest;
mod meter;
mod object;
pub mod plugin;
mod schema;
mod search;
mod similarity;
mod spaces;
mod spool;
mod storage;
mod suggestion;
mod writer;

pub use document::Document;
pub use error::{Error, Result};
pub use fields::{Analyser, FieldType};
pub use half::f16;
pub use index::Index;
pub use interrupt::Interrupt;
pub use key::{Key, KeyKind};
pub use object::Object;
pub use pivotry_codecs::Damage;
pub use schema::{Schema, SchemaBuilder};
pub use search::*;
pub use similarity::{
    ColumnStats, Distance, Element, Kind, ListStats, Medium, Method, Permutations, Ranking, Recipe, Selection,
    Similarity, SketchStats, Unfit,
};
pub use spaces::{CustomDistance, register_distance};
pub use suggestion::did_you_mean;
pub use tantivy;
pub use writer::{Changes, Loss, Lost, Repair, Writer};

/// For tests that fail or cut short an index's file operations.
#[cfg(feature = "fault-injection")]
pub mod disk {
    pub use tantivy::directory::OwnedBytes;

    pub use crate::storage::{Disk, DiskFile, Mount, RealDisk};
}

/// The instruction set that searches run on: `avx512`, `avx2`, `neon` or `scalar`. It is the processor's best, unless
/// the environment variable `PIVOTRY_SIMD` names a lower one.
pub fn kernel_level() -> &'static str {
    pivotry_codecs::Level::current().name()
}

/// Runs the manual's examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/queries.md")]
struct Queries;

#[cfg(doctest)]
#[doc = include_str!("../../docs/strings.md")]
struct Strings;

#[cfg(doctest)]
#[doc = include_str!("../../docs/permutations.md")]
struct PermutationsPage;

#[cfg(doctest)]
#[doc = include_str!("../../docs/tantivy.md")]
struct TantivyPage;

/// Runs the example of a repair as a test.
#[cfg(doctest)]
#[doc = include_str!("../../docs/damage.md")]
struct DamagePage;

/// Runs the README's examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

/// Runs the example of the page on distances as a test.
#[cfg(doctest)]
#[doc = include_str!("../../docs/distances.md")]
struct Distances;

/// Runs the examples of sparse vectors and sets as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/sparse.md")]
struct Sparse;

/// Runs the examples of points and trees as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/shapes.md")]
struct Shapes;

/// Runs the example of time series as a test.
#[cfg(doctest)]
#[doc = include_str!("../../docs/series.md")]
struct SeriesPage;

/// Runs the example of declared fields as a test.
#[cfg(doctest)]
#[doc = include_str!("../../docs/fields.md")]
struct FieldsPage;

/// Runs the example of words and snippets as a test.
#[cfg(doctest)]
#[doc = include_str!("../../docs/text.md")]
struct TextPage;
