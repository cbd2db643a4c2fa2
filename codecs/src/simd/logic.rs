//! Boolean operations on 512 bits.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use bytemuck::cast;

use super::{LANES, Line, Simd};

/// An instruction set's Boolean operations. The provided ones are left to the compiler to vectorise.
pub(crate) trait Logic: Simd {
    #[inline(always)]
    fn and(self, a: Self::Ints, b: Self::Ints) -> Self::Ints {
        by_words(a, b, u64::bitand)
    }

    #[inline(always)]
    fn or(self, a: Self::Ints, b: Self::Ints) -> Self::Ints {
        by_words(a, b, u64::bitor)
    }

    #[inline(always)]
    fn xor(self, a: Self::Ints, b: Self::Ints) -> Self::Ints {
        by_words(a, b, u64::bitxor)
    }

    #[inline(always)]
    fn is_zero(self, bits: Self::Ints) -> bool {
        cast::<_, [u64; 8]>(bits).into_iter().fold(0, u64::bitor) == 0
    }

    /// The function of three `inputs` whose truth table is `TABLE`, and whose value is `plain`. See [`fused!`].
    #[inline(always)]
    fn ternary<const TABLE: i32>(self, _inputs: [Bits<Self>; 3], plain: Bits<Self>) -> Bits<Self> {
        plain
    }

    #[inline(always)]
    fn bits(self, line: Line) -> Bits<Self> {
        Bits(self, cast(line))
    }

    #[inline(always)]
    fn repeat(self, word: u32) -> Bits<Self> {
        Bits(self, cast([word; LANES]))
    }
}

/// A Boolean expression of three [`Bits`], as one instruction where there is one. Left to itself, the compiler shares
/// terms between expressions, which makes longer chains of more instructions.
macro_rules! fused {
    ($simd:expr, |$a:ident, $b:ident, $c:ident| $expression:expr) => {{
        const TABLE: i32 = {
            let ($a, $b, $c) = (0xF0u8, 0xCCu8, 0xAAu8);
            $expression as i32
        };
        $simd.ternary::<TABLE>([$a, $b, $c], $expression)
    }};
}
pub(crate) use fused;

#[inline(always)]
fn by_words<T: bytemuck::Pod>(a: T, b: T, operation: impl Fn(u64, u64) -> u64) -> T {
    let (mut a, b): ([u64; 8], [u64; 8]) = (cast(a), cast(b));
    for (at, word) in a.iter_mut().enumerate() {
        *word = operation(*word, b[at]);
    }
    cast(a)
}

impl Logic for super::scalar::Scalar {}

#[cfg(target_arch = "aarch64")]
impl Logic for super::neon::Neon {}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::super::{avx2::Avx2, avx512::Avx512};
    use super::{Bits, Logic};

    macro_rules! methods {
        ($($name:ident($($argument:ident),*) -> $result:ty = $intrinsics:expr;)*) => {$(
            #[inline(always)]
            fn $name(self, $($argument: Self::Ints),*) -> $result {
                // SAFETY: `self` exists, so the processor has these instructions, and they take no pointers.
                unsafe { $intrinsics }
            }
        )*};
    }

    impl Logic for Avx2 {
        methods! {
            and(a, b) -> Self::Ints = [_mm256_and_si256(a[0], b[0]), _mm256_and_si256(a[1], b[1])];
            or(a, b) -> Self::Ints = [_mm256_or_si256(a[0], b[0]), _mm256_or_si256(a[1], b[1])];
            xor(a, b) -> Self::Ints = [_mm256_xor_si256(a[0], b[0]), _mm256_xor_si256(a[1], b[1])];
            is_zero(a) -> bool = _mm256_testz_si256(_mm256_or_si256(a[0], a[1]), _mm256_set1_epi8(-1)) != 0;
        }
    }

    impl Logic for Avx512 {
        methods! {
            and(a, b) -> Self::Ints = _mm512_and_si512(a, b);
            or(a, b) -> Self::Ints = _mm512_or_si512(a, b);
            xor(a, b) -> Self::Ints = _mm512_xor_si512(a, b);
            is_zero(a) -> bool = _mm512_test_epi32_mask(a, a) == 0;
        }

        #[inline(always)]
        fn ternary<const TABLE: i32>(self, [a, b, c]: [Bits<Self>; 3], _: Bits<Self>) -> Bits<Self> {
            // SAFETY: as above.
            Bits(self, unsafe { _mm512_ternarylogic_epi32::<TABLE>(a.1, b.1, c.1) })
        }
    }
}

/// 512 bits in registers, with Rust's Boolean operators.
#[derive(Clone, Copy)]
pub(crate) struct Bits<S: Logic>(S, S::Ints);

impl<S: Logic> Bits<S> {
    #[inline(always)]
    pub(crate) fn line(self) -> Line {
        cast(self.1)
    }

    #[inline(always)]
    pub(crate) fn is_zero(self) -> bool {
        self.0.is_zero(self.1)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $operation:ident),*) => {$(
        impl<S: Logic> $operator for Bits<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$operation(self.1, other.1))
            }
        }
    )*};
}
operators!(BitAnd bitand and, BitOr bitor or, BitXor bitxor xor);

impl<S: Logic> Not for Bits<S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ self.0.repeat(!0)
    }
}
