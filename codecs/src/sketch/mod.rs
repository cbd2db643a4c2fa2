//! Posting lists of sketches, the pivots that own them, and the query that reads both.
//!
//! All of it lives in one Euclidean space, whose width is a multiple of 32.

mod encode;
mod excerpt;
mod lists;
mod pivots;
mod query;
mod rotation;
mod spans;
mod splice;
mod table;
#[cfg(test)]
mod tests;
mod words;

pub use encode::BlockWriter;
pub use excerpt::{Address, Excerpt};
pub use lists::{Lists, Scanner};
pub use pivots::{Pivots, PivotsWriter};
pub use query::Query;
pub use rotation::Rotation;
use serde::{Deserialize, Serialize};
pub use spans::Spans;
pub use splice::{ListsWriter, Postings};
pub use words::{Words, push_bytes};

use crate::simd::LANES;

/// The postings in a block.
pub const BLOCK: usize = LANES;

/// The size of a sketch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Format {
    /// The number of dimensions.
    pub width: usize,
    /// The bits of each. They lie in planes, and each plane weighs half as much as the one before.
    pub bits: usize,
}

impl Format {
    /// Widths are multiples of this.
    pub const STEP: usize = crate::vectors::GROUP;
    /// The most bits in a sketch. Up to here, sums of table entries fit 16 bits.
    pub const MAX_BITS: usize = 4096;

    /// Whether the kernels can read it.
    pub fn is_valid(self) -> bool {
        let total = self.width.saturating_mul(self.bits);
        let whole = self.width.is_multiple_of(Self::STEP) && total.is_multiple_of(64);
        whole && (1..=2).contains(&self.bits) && (1..=Self::MAX_BITS).contains(&total)
    }

    /// The bytes of a sketch.
    #[inline(always)]
    pub fn bytes(self) -> usize {
        self.width * self.bits / 8
    }

    /// The bytes of a block: the sketches, then a word of factors and an id for each.
    #[inline(always)]
    pub fn block_bytes(self) -> usize {
        BLOCK * (self.bytes() + 8)
    }

    #[inline(always)]
    fn weights(self) -> impl Iterator<Item = f32> {
        (0..self.bits).rev().map(|plane| (1 << plane) as f32)
    }
}

/// A posting's factors share a word. Read as a float it is the bias, and shifted left by this it is the scale.
const SCALE_SHIFT: u32 = 19;

/// Where a lane's byte is, among the 16 that hold one byte of every sketch.
#[inline(always)]
fn place_of(lane: usize) -> usize {
    (lane % 8 * 2 + lane / 8) % BLOCK
}

/// Appends a block of empty lanes. They have an infinite bias, which no bound admits.
fn begin_block(format: Format, bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len() + BLOCK * format.bytes(), 0);
    bytes.extend_from_slice(bytemuck::cast_slice(&[[f32::INFINITY; BLOCK], [0.0; BLOCK]]));
}
