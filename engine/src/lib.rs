//! An embedded search engine for anything with a distance.

mod document;
mod error;
mod index;
mod key;
mod schema;
mod search;
mod storage;
mod writer;

pub use document::Document;
pub use error::{Error, Result};
pub use half::f16;
pub use index::Index;
pub use key::{Key, KeyKind};
pub use pivotry_codecs::Damage;
pub use schema::{Schema, SchemaBuilder};
pub use search::{FieldStats, Hit, Search, Searcher, Stats};
pub use writer::{Changes, Writer};
