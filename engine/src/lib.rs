//! An embedded search engine for anything with a distance.
//!
//! ```
//! use pivotry::{Document, Index, Key, Schema, Search, Similarity};
//!
//! # let folder = tempfile::tempdir()?;
//! let schema = Schema::builder().integer_key("id").similar("embedding", Similarity::cosine(2)).build()?;
//! let index = Index::create(&folder, schema)?;
//!
//! let mut writer = index.writer()?;
//! let kettle = Document::new().with_key(7).with_field("title", "blue kettle").with_field("price", 30);
//! writer.upsert(kettle.with_object("embedding", [0.9f32, 0.1]))?;
//! writer.commit()?;
//!
//! let search = Search::near("embedding", [1f32, 0.0]).text("kettle").filter("price:<40");
//! assert_eq!(index.searcher()?.search(&search)?[0].key, Key::from(7));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Declare keys and fields | [`Schema`], [`Similarity`], [`Distance`], [`register_distance`] |
//! | Create, open, check and copy an index | [`Index`] |
//! | Add, delete, merge and repair | [`Writer`], [`Document`], [`Object`] |
//! | Search | [`Searcher`], [`Search`], [`Filter`], [`Hit`] |
//! | Find pairs, groups and labels | [`Join`], [`Vote`] |
//! | Search several indexes as one | [`shards`] |
//! | Add similarity to your own tantivy index | [`plugin`] |
//! | Describe pictures and sentences | The module `extract`, with the feature `pictures` or `models` |
//!
//! # Errors
//!
//! Each call names the errors that are its own. Any that touches an index may also give [`Error::Io`] or
//! [`Error::Damaged`], and any under an [`Interrupt`] may give [`Error::Stopped`].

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
pub use search::{
    Answer, CacheStats, Calibration, CalibrationStep, Explanation, Facet, FieldStats, Filter, Fusion, Highlighter, Hit,
    HitPart, Join, Label, Matching, Near, ObjectMatch, Pair, Pairs, RerankError, Reverse, Search, SearchPart, Searcher,
    SegmentStats, Snippet, Stage, Stats, Vote, Words, shards,
};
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
