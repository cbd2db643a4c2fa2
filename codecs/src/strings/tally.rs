use bytemuck::{Pod, Zeroable, cast_ref};

use super::BLOCK_STRINGS;
use crate::simd::{Bits, Line, Logic};

/// A line that does not straddle two of the cache's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Aligned(pub(super) Line);

/// A counter for each string of a block, sliced like the block. It starts so high that it overflows past a limit.
#[derive(Default)]
pub(super) struct Tally {
    /// The lowest bit first.
    digits: Vec<Aligned>,
    start: usize,
}

impl Tally {
    /// Sets all counts to zero, with room for `limit`.
    #[inline(always)]
    pub(super) fn reset(&mut self, simd: impl Logic, limit: usize) {
        let digits = (usize::BITS - limit.leading_zeros()) as usize;
        self.start = (1 << digits) - 1 - limit;
        self.digits.resize(digits, Aligned::zeroed());
        for (place, digit) in self.digits.iter_mut().enumerate() {
            digit.0 = simd.repeat((self.start as u32 >> (place % 32) & 1).wrapping_neg()).line();
        }
    }

    /// Adds one in `lanes`, and returns those that passed the limit.
    #[inline(always)]
    pub(super) fn add<S: Logic>(&mut self, simd: S, mut lanes: Bits<S>) -> Bits<S> {
        for digit in &mut self.digits {
            let before = simd.bits(digit.0);
            (digit.0, lanes) = ((before ^ lanes).line(), before & lanes);
        }
        lanes
    }

    /// The least count among `lanes`, of which there is at least one, and the lanes that have it.
    #[inline(always)]
    pub(super) fn least<S: Logic>(&self, simd: S, mut lanes: Bits<S>) -> (usize, Bits<S>) {
        let mut count = 0;
        for digit in self.digits.iter().rev() {
            let clear = lanes & !simd.bits(digit.0);
            count = 2 * count + usize::from(clear.is_zero());
            lanes = if clear.is_zero() { lanes } else { clear };
        }
        (count - self.start, lanes)
    }

    /// Every lane's count, less `excess`.
    #[inline(always)]
    pub(super) fn read(&self, excess: u32, counts: &mut [u32; BLOCK_STRINGS]) {
        for (at, counts) in counts.as_chunks_mut::<32>().0.iter_mut().enumerate() {
            let mut sums = [0u32; 32];
            for digit in self.digits.iter().rev() {
                let word = cast_ref::<_, [u32; 16]>(digit)[at];
                for (lane, sum) in sums.iter_mut().enumerate() {
                    *sum = *sum << 1 | (word >> lane & 1);
                }
            }
            for (lane, count) in counts.iter_mut().enumerate() {
                *count = sums[lane].wrapping_sub(self.start as u32).wrapping_sub(excess);
            }
        }
    }
}
