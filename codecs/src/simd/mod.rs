//! Instruction sets, chosen at run time.
//!
//! A kernel is written once against [`Simd`], and [`dispatch!`] compiles it for each set. Integer results are the
//! same at every level; sums of floats may differ in their last bits, so nothing that is reported depends on them.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod level;
mod logic;
#[cfg(target_arch = "aarch64")]
mod neon;
mod scalar;
#[cfg(test)]
mod tests;

use bytemuck::Pod;
pub use level::Level;
pub(crate) use level::Token;
#[cfg(test)]
pub(crate) use level::at_each_level;
pub(crate) use logic::{Bits, Logic, fused};

/// How many 32-bit lanes a [`Simd`] value has, whatever the registers' width.
pub const LANES: usize = 16;

/// A cache line.
pub(crate) type Line = [u8; 64];

/// Evaluates `$body` with `$simd` bound to the current instruction set. All that it calls must be
/// `#[inline(always)]`, closures too, or it is compiled without that set. `array::from_fn` and
/// `zip` are not, and only link-time optimisation is sure to inline them.
macro_rules! dispatch {
    (|$simd:pat_param| $body:expr) => {
        $crate::simd::dispatch!(@ $simd, $body, Scalar all(), Avx2 target_arch = "x86_64",
            Avx512 target_arch = "x86_64", Neon target_arch = "aarch64")
    };
    (@ $simd:pat_param, $body:expr, $($set:ident $condition:meta),*) => {
        match $crate::simd::Level::current().0 {
            $(#[cfg($condition)]
            $crate::simd::Token::$set(token) => $crate::simd::Simd::run(token, #[inline(always)] |$simd| $body),)*
        }
    };
}
pub(crate) use dispatch;

/// Proof that the processor has an instruction set, and the operations that kernels are made of.
pub(crate) trait Simd: Copy {
    /// Sixteen `f32`.
    type Floats: Pod;
    /// Sixteen `i32`, or thirty-two `i16` ("words").
    type Ints: Pod;

    /// Calls `kernel` with this set enabled.
    fn run<R>(self, kernel: impl FnOnce(Self) -> R) -> R;

    fn splat(self, value: f32) -> Self::Floats;
    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn sub(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// A lane with a NaN gets any value, here and in [`Self::max`].
    fn min(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn max(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a * b + c`.
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    fn sum(self, values: Self::Floats) -> f32;
    /// Each lane plus all before it.
    fn running_sums(self, values: Self::Floats) -> Self::Floats;
    /// A bit for each lane in which `a < b`.
    fn less(self, a: Self::Floats, b: Self::Floats) -> u16;
    /// Writes the lanes whose bits are set to the front of `out`. The rest of `out` is left with any value.
    fn compress(self, mask: u16, lanes: Self::Ints, out: &mut [u32; LANES]);

    fn floats_from_ints(self, ints: Self::Ints) -> Self::Floats;
    fn floats_from_halves(self, halves: &[u8; 2 * LANES]) -> Self::Floats;
    /// Rounds values from 0 to 127 to the nearest whole number, and ties to the even one.
    fn bytes_from_floats(self, floats: [Self::Floats; 4]) -> Line;
    /// Sign-extends sixteen words.
    fn ints_from_words(self, words: &[u8; 2 * LANES]) -> Self::Ints;
    fn ints_from_bytes<const SIGNED: bool>(self, bytes: &[u8; LANES]) -> Self::Ints;
    fn words_from_bytes<const SIGNED: bool>(self, bytes: &[u8; 2 * LANES]) -> Self::Ints;

    fn shift_left(self, ints: Self::Ints, bits: u32) -> Self::Ints;
    /// Adds the products of the words of `a` and `b` to `sums`, two to a lane. Which lane is not defined.
    fn dot_words(self, sums: Self::Ints, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    /// The sum of each argument's lanes.
    fn sum_ints(self, ints: [Self::Ints; 4]) -> [i32; 4];

    /// Sums table entries for a block of sixteen sketches.
    ///
    /// Each 16 bytes of `codes` hold one byte of every sketch: sketch `i` at `2 * i`, and sketch `8 + i` after it.
    /// The same 16 bytes of a line's two `tables` serve the low and the high nibble. Entries are below 64.
    fn look_up(self, codes: &[[Line; 2]], tables: &[[[Line; 2]; 2]]) -> Self::Ints;

    #[inline(always)]
    fn load(self, values: &[f32; LANES]) -> Self::Floats {
        bytemuck::cast(*values)
    }
}

/// Asks for the cache line at `address`, which need not be valid. One that is read `ONCE` should not push others out.
#[inline(always)]
pub(crate) fn prefetch_line<const ONCE: bool>(address: *const u8) {
    // SAFETY: a prefetch is a hint that cannot fault, and SSE is part of x86-64.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_NTA, _MM_HINT_T0, _mm_prefetch};
        if ONCE { _mm_prefetch::<_MM_HINT_NTA>(address.cast()) } else { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
    // SAFETY: a prefetch is a hint that cannot fault.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Asks for every cache line of `bytes`.
#[inline(always)]
pub(crate) fn prefetch<const ONCE: bool>(bytes: &[u8]) {
    let lead = bytes.as_ptr().addr() % size_of::<Line>();
    let first = bytes.as_ptr().wrapping_sub(lead);
    for line in 0..(lead + bytes.len()).div_ceil(size_of::<Line>()) {
        prefetch_line::<ONCE>(first.wrapping_add(line * size_of::<Line>()));
    }
}

/// Rounds a value below 2²² to the nearest integer. Unlike `as`, it lets the loop around it vectorise.
#[inline(always)]
pub(crate) fn round(value: f32) -> i32 {
    const SHIFT: f32 = 12_582_912.0;
    ((value + SHIFT).to_bits() as i32).wrapping_sub(SHIFT.to_bits() as i32)
}

/// The largest absolute value. Compares bits, since integer maxima vectorise and float ones do not.
#[inline(always)]
pub(crate) fn largest(values: &[f32]) -> f32 {
    f32::from_bits(values.iter().fold(0, |most, value| most.max(value.abs().to_bits())))
}
