//! AVX2 with FMA and F16C. Sixteen lanes are a pair of registers.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{LANES, Line, Simd};

#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

type Floats = [__m256; 2];
type Ints = [__m256i; 2];

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        let vectors = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        let others = is_x86_feature_detected!("f16c") && is_x86_feature_detected!("popcnt");
        (vectors && others).then_some(Self(()))
    }
}

macro_rules! enabled {
    ($intrinsics:expr) => {
        // SAFETY: an `Avx2` exists, so the processor has these instructions, and they take no pointers.
        unsafe { $intrinsics }
    };
}

/// Applies an intrinsic to both registers of each argument.
macro_rules! both {
    ($intrinsic:expr, $($pair:expr),*) => {
        enabled!([$intrinsic($($pair[0]),*), $intrinsic($($pair[1]),*)])
    };
}

/// For each mask of eight bits, the lanes that are set. Bytes keep the table small in the cache.
static SET_LANES: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut case = 0;
    while case < 256 * 8 {
        let (mask, lane) = (case / 8, case % 8);
        if mask >> lane & 1 == 1 {
            table[mask][(mask & ((1usize << lane) - 1)).count_ones() as usize] = lane as u8;
        }
        case += 1;
    }
    table
};

impl Avx2 {
    #[inline(always)]
    fn widen_eight<const SIGNED: bool>(self, bytes: [u8; 8]) -> __m256i {
        let bytes = enabled!(_mm_cvtsi64_si128(cast(bytes)));
        enabled!(if SIGNED { _mm256_cvtepi8_epi32(bytes) } else { _mm256_cvtepu8_epi32(bytes) })
    }

    #[inline(always)]
    fn narrow(self, a: Floats, b: Floats) -> __m256i {
        let (a, b) = (both!(_mm256_cvtps_epi32, a), both!(_mm256_cvtps_epi32, b));
        enabled!({
            let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a[0], a[1]), _mm256_packs_epi32(b[0], b[1]));
            _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
        })
    }

    /// The entries of both nibbles of each byte, added.
    #[inline(always)]
    fn entries(self, codes: &Line, [low, high]: &[Line; 2], half: usize) -> __m256i {
        let [codes, low, high] =
            [cast::<_, Ints>(*codes)[half], cast::<_, Ints>(*low)[half], cast::<_, Ints>(*high)[half]];
        enabled!({
            let nibble = _mm256_set1_epi8(15);
            let low = _mm256_shuffle_epi8(low, _mm256_and_si256(codes, nibble));
            _mm256_add_epi8(low, _mm256_shuffle_epi8(high, _mm256_and_si256(_mm256_srli_epi16::<4>(codes), nibble)))
        })
    }
}

impl Simd for Avx2 {
    type Floats = Floats;
    type Ints = Ints;

    #[inline(always)]
    fn run<R>(self, kernel: impl FnOnce(Self) -> R) -> R {
        #[target_feature(enable = "avx2,fma,f16c,popcnt")]
        fn with_features<R>(simd: Avx2, kernel: impl FnOnce(Avx2) -> R) -> R {
            kernel(simd)
        }
        enabled!(with_features(self, kernel))
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Floats {
        [enabled!(_mm256_set1_ps(value)); 2]
    }

    #[inline(always)]
    fn add(self, a: Floats, b: Floats) -> Floats {
        both!(_mm256_add_ps, a, b)
    }

    #[inline(always)]
    fn sub(self, a: Floats, b: Floats) -> Floats {
        both!(_mm256_sub_ps, a, b)
    }

    #[inline(always)]
    fn min(self, a: Floats, b: Floats) -> Floats {
        both!(_mm256_min_ps, a, b)
    }

    #[inline(always)]
    fn max(self, a: Floats, b: Floats) -> Floats {
        both!(_mm256_max_ps, a, b)
    }

    #[inline(always)]
    fn mul_add(self, a: Floats, b: Floats, c: Floats) -> Floats {
        both!(_mm256_fmadd_ps, a, b, c)
    }

    #[inline(always)]
    fn sum(self, [low, high]: Floats) -> f32 {
        enabled!({
            let eight = _mm256_add_ps(low, high);
            let four = _mm_add_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps::<1>(eight));
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
        })
    }

    #[inline(always)]
    fn running_sums(self, mut sums: Floats) -> Floats {
        enabled!({
            for sums in &mut sums {
                *sums = _mm256_add_ps(*sums, cast(_mm256_slli_si256::<4>(cast(*sums))));
                *sums = _mm256_add_ps(*sums, cast(_mm256_slli_si256::<8>(cast(*sums))));
                let ends = _mm256_permute_ps::<0xFF>(*sums);
                *sums = _mm256_add_ps(*sums, _mm256_permute2f128_ps::<0x08>(ends, ends));
            }
            [sums[0], _mm256_add_ps(sums[1], _mm256_permutevar8x32_ps(sums[0], _mm256_set1_epi32(7)))]
        })
    }

    #[inline(always)]
    fn less(self, a: Floats, b: Floats) -> u16 {
        let lanes = both!(_mm256_cmp_ps::<_CMP_LT_OQ>, a, b);
        let [low, high] = both!(_mm256_movemask_ps, lanes);
        (low | high << 8) as u16
    }

    #[inline(always)]
    fn compress(self, mask: u16, lanes: Ints, out: &mut [u32; LANES]) {
        let (low, high) = (usize::from(mask & 255), usize::from(mask >> 8));
        let order = [self.widen_eight::<false>(SET_LANES[low]), self.widen_eight::<false>(SET_LANES[high])];
        let [first, second]: [[u32; 8]; 2] = cast(both!(_mm256_permutevar8x32_epi32, lanes, order));
        out[..8].copy_from_slice(&first);
        out[low.count_ones() as usize..][..8].copy_from_slice(&second);
    }

    #[inline(always)]
    fn floats_from_ints(self, ints: Ints) -> Floats {
        both!(_mm256_cvtepi32_ps, ints)
    }

    #[inline(always)]
    fn floats_from_halves(self, halves: &[u8; 2 * LANES]) -> Floats {
        let halves: [__m128i; 2] = cast(*halves);
        both!(_mm256_cvtph_ps, halves)
    }

    #[inline(always)]
    fn bytes_from_floats(self, [a, b, c, d]: [Floats; 4]) -> Line {
        cast([self.narrow(a, b), self.narrow(c, d)])
    }

    #[inline(always)]
    fn ints_from_words(self, words: &[u8; 2 * LANES]) -> Ints {
        let words: [__m128i; 2] = cast(*words);
        both!(_mm256_cvtepi16_epi32, words)
    }

    #[inline(always)]
    fn ints_from_bytes<const SIGNED: bool>(self, bytes: &[u8; LANES]) -> Ints {
        let [low, high]: [[u8; 8]; 2] = cast(*bytes);
        [self.widen_eight::<SIGNED>(low), self.widen_eight::<SIGNED>(high)]
    }

    #[inline(always)]
    fn words_from_bytes<const SIGNED: bool>(self, bytes: &[u8; 2 * LANES]) -> Ints {
        let bytes: [__m128i; 2] = cast(*bytes);
        if SIGNED { both!(_mm256_cvtepi8_epi16, bytes) } else { both!(_mm256_cvtepu8_epi16, bytes) }
    }

    #[inline(always)]
    fn shift_left(self, ints: Ints, bits: u32) -> Ints {
        let bits = [enabled!(_mm_cvtsi32_si128(bits as i32)); 2];
        both!(_mm256_sll_epi32, ints, bits)
    }

    #[inline(always)]
    fn dot_words(self, sums: Ints, a: Ints, b: Ints) -> Ints {
        let products: Ints = both!(_mm256_madd_epi16, a, b);
        both!(_mm256_add_epi32, sums, products)
    }

    #[inline(always)]
    fn sum_ints(self, [a, b, c, d]: [Ints; 4]) -> [i32; 4] {
        cast(enabled!({
            let first = _mm256_hadd_epi32(_mm256_add_epi32(a[0], a[1]), _mm256_add_epi32(b[0], b[1]));
            let second = _mm256_hadd_epi32(_mm256_add_epi32(c[0], c[1]), _mm256_add_epi32(d[0], d[1]));
            let all = _mm256_hadd_epi32(first, second);
            _mm_add_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256::<1>(all))
        }))
    }

    #[inline(always)]
    fn look_up(self, codes: &[[Line; 2]], tables: &[[[Line; 2]; 2]]) -> Ints {
        enabled!({
            // Bytes are added as words, which saves masking the even ones; the odd ones' share is taken off at the end.
            let (mut all, mut odd) = (_mm256_setzero_si256(), _mm256_setzero_si256());
            for (codes, tables) in codes.iter().zip(tables) {
                for (codes, tables) in codes.iter().zip(tables) {
                    let four = _mm256_add_epi8(self.entries(codes, tables, 0), self.entries(codes, tables, 1));
                    (all, odd) = (_mm256_add_epi16(all, four), _mm256_add_epi16(odd, _mm256_srli_epi16::<8>(four)));
                }
            }
            let even = _mm256_sub_epi16(all, _mm256_slli_epi16::<8>(odd));
            let [even, odd]: [[__m128i; 2]; 2] = cast([even, odd]);
            [
                _mm256_cvtepu16_epi32(_mm_add_epi16(even[0], even[1])),
                _mm256_cvtepu16_epi32(_mm_add_epi16(odd[0], odd[1])),
            ]
        })
    }
}
