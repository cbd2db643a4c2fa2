//! Byte formats and SIMD kernels of the pivotry search engine: bytes in, values out, no I/O.
//!
//! Readers take their bytes as they lie in a mapped file, and answer damaged ones with a [`Damage`].

#[cfg(target_endian = "big")]
compile_error!("pivotry reads little-endian files in place, so it needs a little-endian target");

pub mod container;
mod damage;
pub mod keys;

pub use damage::Damage;
pub use ownedbytes::OwnedBytes;
