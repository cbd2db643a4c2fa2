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
mod manual {
    #[doc = include_str!("../../docs/distances.md")]
    struct Distances;

    #[doc = include_str!("../../docs/filters.md")]
    struct Filters;

    #[doc = include_str!("../../docs/joins.md")]
    struct Joins;

    #[doc = include_str!("../../docs/methods.md")]
    struct Methods;

    #[doc = include_str!("../../docs/operations.md")]
    struct Operations;

    #[cfg(feature = "models")]
    #[doc = include_str!("../../docs/pictures.md")]
    struct Pictures;

    #[doc = include_str!("../../docs/queries.md")]
    struct Queries;

    #[doc = include_str!("../../docs/rust.md")]
    struct Rust;
}
