//! Byte formats and SIMD kernels of the pivotry search engine: bytes in, values out, no I/O.
//!
//! Readers take their bytes as they lie in a mapped file, and answer damaged ones with a [`Damage`].

#[cfg(target_endian = "big")]
compile_error!("pivotry reads little-endian files in place, so it needs a little-endian target");

pub mod container;
mod damage;
pub mod distances;
pub mod floats;
pub mod hash;
pub mod keys;
pub mod points;
mod pool;
pub mod postings;
mod row_set;
pub mod rows;
pub mod series;
mod simd;
pub mod sketch;
pub mod strings;
pub mod term_lists;
pub mod trees;
pub mod vectors;

pub use damage::Damage;
pub use ownedbytes::OwnedBytes;
pub use pool::{Pool, sort_key, split_key};
pub use row_set::RowSet;
pub use simd::Level;
