//! AVX-512 with VNNI. The first processors with AVX-512 lack VNNI and slow down under it; they run AVX2.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::avx2::Avx2;
use super::{LANES, Line, Simd};

#[derive(Clone, Copy)]
pub(crate) struct Avx512(Avx2);

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni");
        Avx2::detect().filter(|_| present).map(Self)
    }
}

macro_rules! enabled {
    ($intrinsics:expr) => {
        // SAFETY: an `Avx512` exists, so the processor has these instructions, and they take no pointers.
        unsafe { $intrinsics }
    };
}

impl Avx512 {
    /// The entries of both nibbles of each byte, added.
    #[inline(always)]
    fn entries(self, codes: &Line, [low, high]: &[Line; 2]) -> __m512i {
        enabled!({
            let (codes, nibble) = (cast(*codes), _mm512_set1_epi8(15));
            let low = _mm512_shuffle_epi8(cast(*low), _mm512_and_si512(codes, nibble));
            let high = _mm512_shuffle_epi8(cast(*high), _mm512_and_si512(_mm512_srli_epi16::<4>(codes), nibble));
            _mm512_add_epi8(low, high)
        })
    }
}

impl Simd for Avx512 {
    type Floats = __m512;
    type Ints = __m512i;

    #[inline(always)]
    fn run<R>(self, kernel: impl FnOnce(Self) -> R) -> R {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,avx2,fma,f16c,popcnt")]
        fn with_features<R>(simd: Avx512, kernel: impl FnOnce(Avx512) -> R) -> R {
            kernel(simd)
        }
        enabled!(with_features(self, kernel))
    }

    #[inline(always)]
    fn splat(self, value: f32) -> __m512 {
        enabled!(_mm512_set1_ps(value))
    }

    #[inline(always)]
    fn add(self, a: __m512, b: __m512) -> __m512 {
        enabled!(_mm512_add_ps(a, b))
    }

    #[inline(always)]
    fn sub(self, a: __m512, b: __m512) -> __m512 {
        enabled!(_mm512_sub_ps(a, b))
    }

    #[inline(always)]
    fn min(self, a: __m512, b: __m512) -> __m512 {
        enabled!(_mm512_min_ps(a, b))
    }

    #[inline(always)]
    fn max(self, a: __m512, b: __m512) -> __m512 {
        enabled!(_mm512_max_ps(a, b))
    }

    #[inline(always)]
    fn mul_add(self, a: __m512, b: __m512, c: __m512) -> __m512 {
        enabled!(_mm512_fmadd_ps(a, b, c))
    }

    #[inline(always)]
    fn sum(self, values: __m512) -> f32 {
        self.0.sum(cast(values))
    }

    #[inline(always)]
    fn running_sums(self, mut sums: __m512) -> __m512 {
        enabled!({
            // Rotates and masks, since shifting in zeros compiles to an instruction that waits for its destination.
            sums = _mm512_mask_add_ps(sums, !0 << 1, sums, cast(_mm512_alignr_epi32::<15>(cast(sums), cast(sums))));
            sums = _mm512_mask_add_ps(sums, !0 << 2, sums, cast(_mm512_alignr_epi32::<14>(cast(sums), cast(sums))));
            sums = _mm512_mask_add_ps(sums, !0 << 4, sums, cast(_mm512_alignr_epi32::<12>(cast(sums), cast(sums))));
            _mm512_mask_add_ps(sums, !0 << 8, sums, cast(_mm512_alignr_epi32::<8>(cast(sums), cast(sums))))
        })
    }

    #[inline(always)]
    fn less(self, a: __m512, b: __m512) -> u16 {
        enabled!(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(a, b))
    }

    #[inline(always)]
    fn compress(self, mask: u16, lanes: __m512i, out: &mut [u32; LANES]) {
        // In a register and merged: Zen 4 is very slow at compressing to memory, and the zeroing form waits there
        // for its destination's old value.
        *out = cast(enabled!(_mm512_mask_compress_epi32(lanes, mask, lanes)));
    }

    #[inline(always)]
    fn floats_from_ints(self, ints: __m512i) -> __m512 {
        enabled!(_mm512_cvtepi32_ps(ints))
    }

    #[inline(always)]
    fn floats_from_halves(self, halves: &[u8; 2 * LANES]) -> __m512 {
        enabled!(_mm512_cvtph_ps(cast(*halves)))
    }

    #[inline(always)]
    fn bytes_from_floats(self, [a, b, c, d]: [__m512; 4]) -> Line {
        cast(enabled!({
            let first = _mm512_packs_epi32(_mm512_cvtps_epi32(a), _mm512_cvtps_epi32(b));
            let second = _mm512_packs_epi32(_mm512_cvtps_epi32(c), _mm512_cvtps_epi32(d));
            let order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
            _mm512_permutexvar_epi32(order, _mm512_packs_epi16(first, second))
        }))
    }

    #[inline(always)]
    fn ints_from_words(self, words: &[u8; 2 * LANES]) -> __m512i {
        enabled!(_mm512_cvtepi16_epi32(cast(*words)))
    }

    #[inline(always)]
    fn ints_from_bytes<const SIGNED: bool>(self, bytes: &[u8; LANES]) -> __m512i {
        enabled!(if SIGNED { _mm512_cvtepi8_epi32(cast(*bytes)) } else { _mm512_cvtepu8_epi32(cast(*bytes)) })
    }

    #[inline(always)]
    fn words_from_bytes<const SIGNED: bool>(self, bytes: &[u8; 2 * LANES]) -> __m512i {
        enabled!(if SIGNED { _mm512_cvtepi8_epi16(cast(*bytes)) } else { _mm512_cvtepu8_epi16(cast(*bytes)) })
    }

    #[inline(always)]
    fn shift_left(self, ints: __m512i, bits: u32) -> __m512i {
        enabled!(_mm512_sll_epi32(ints, _mm_cvtsi32_si128(bits as i32)))
    }

    #[inline(always)]
    fn dot_words(self, sums: __m512i, a: __m512i, b: __m512i) -> __m512i {
        enabled!(_mm512_dpwssd_epi32(sums, a, b))
    }

    #[inline(always)]
    fn sum_ints(self, ints: [__m512i; 4]) -> [i32; 4] {
        self.0.sum_ints(cast(ints))
    }

    #[inline(always)]
    fn look_up(self, codes: &[[Line; 2]], tables: &[[[Line; 2]; 2]]) -> __m512i {
        enabled!({
            let (mut all, mut odd) = (_mm512_setzero_si512(), _mm512_setzero_si512());
            for (codes, tables) in codes.iter().zip(tables) {
                let four = _mm512_add_epi8(self.entries(&codes[0], &tables[0]), self.entries(&codes[1], &tables[1]));
                (all, odd) = (_mm512_add_epi16(all, four), _mm512_add_epi16(odd, _mm512_srli_epi16::<8>(four)));
            }
            let even = _mm512_sub_epi16(all, _mm512_slli_epi16::<8>(odd));
            // Quarters: even 0 + 1, even 2 + 3, odd 0 + 1, odd 2 + 3.
            let pairs = _mm512_add_epi16(
                _mm512_shuffle_i32x4::<0b10_00_10_00>(even, odd),
                _mm512_shuffle_i32x4::<0b11_01_11_01>(even, odd),
            );
            let [first, second]: [__m256i; 2] = cast(_mm512_shuffle_i32x4::<0b11_01_10_00>(pairs, pairs));
            _mm512_cvtepu16_epi32(_mm256_add_epi16(first, second))
        })
    }
}
