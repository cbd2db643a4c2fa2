//! NEON. Sixteen lanes are four registers.

use std::arch::aarch64::*;
use std::arch::asm;

use bytemuck::cast;

use super::{LANES, Line, Simd};

#[derive(Clone, Copy)]
pub(crate) struct Neon(());

type Floats = [float32x4_t; 4];
type Ints = [int32x4_t; 4];

macro_rules! enabled {
    ($intrinsics:expr) => {
        // SAFETY: a `Neon` exists, so the processor has these instructions, and they take no pointers.
        unsafe { $intrinsics }
    };
}

/// Applies an intrinsic to all four registers of each argument.
macro_rules! each {
    ($intrinsic:expr, $($four:expr),*) => {
        enabled!([
            $intrinsic($($four[0]),*), $intrinsic($($four[1]),*), $intrinsic($($four[2]),*), $intrinsic($($four[3]),*)
        ])
    };
}

/// For each mask of four bits, the bytes of the lanes that are set.
static SET_LANES: [[u8; 16]; 16] = {
    let mut table = [[0; 16]; 16];
    let mut case = 0;
    while case < 16 * 16 {
        let (mask, byte) = (case / 16, case % 16);
        if mask >> (byte / 4) & 1 == 1 {
            table[mask][4 * (mask & ((1usize << (byte / 4)) - 1)).count_ones() as usize + byte % 4] = byte as u8;
        }
        case += 1;
    }
    table
};

impl Neon {
    pub(super) fn detect() -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Self(()))
    }

    #[inline(always)]
    fn widen<const SIGNED: bool>(self, bytes: [u8; LANES]) -> [int16x8_t; 2] {
        let (signed, unsigned): (int8x16_t, uint8x16_t) = (cast(bytes), cast(bytes));
        enabled!(if SIGNED {
            [vmovl_s8(vget_low_s8(signed)), vmovl_high_s8(signed)]
        } else {
            cast([vmovl_u8(vget_low_u8(unsigned)), vmovl_high_u8(unsigned)])
        })
    }

    #[inline(always)]
    fn narrow(self, floats: Floats) -> int8x16_t {
        let [a, b, c, d]: [int16x8_t; 4] = cast(each!(vcvtnq_s32_f32, floats));
        enabled!(vuzp1q_s8(cast(vuzp1q_s16(a, b)), cast(vuzp1q_s16(c, d))))
    }

    /// Assembly, because the intrinsics need a newer Rust, and `half` makes a call for every four values.
    #[inline(always)]
    fn widen_halves(self, halves: uint16x8_t) -> [float32x4_t; 2] {
        let (low, high);
        // SAFETY: both instructions are part of NEON, and touch only the registers named and the status flags.
        unsafe {
            asm!(
                "fcvtl {low:v}.4s, {halves:v}.4h",
                "fcvtl2 {high:v}.4s, {halves:v}.8h",
                halves = in(vreg) halves,
                low = out(vreg) low,
                high = lateout(vreg) high,
                options(pure, nomem, nostack),
            );
        }
        [low, high]
    }

    /// The entries of both nibbles of each byte, added.
    #[inline(always)]
    fn entries(self, codes: &Line, [low, high]: &[Line; 2]) -> [uint8x16_t; 4] {
        let [codes, low, high]: [[uint8x16_t; 4]; 3] = cast([*codes, *low, *high]);
        let nibble = [enabled!(vdupq_n_u8(15)); 4];
        let (low_nibbles, high_nibbles) = (each!(vandq_u8, codes, nibble), each!(vshrq_n_u8::<4>, codes));
        let (low, high) = (each!(vqtbl1q_u8, low, low_nibbles), each!(vqtbl1q_u8, high, high_nibbles));
        each!(vaddq_u8, low, high)
    }
}

impl Simd for Neon {
    type Floats = Floats;
    type Ints = Ints;

    #[inline(always)]
    fn run<R>(self, kernel: impl FnOnce(Self) -> R) -> R {
        #[target_feature(enable = "neon")]
        fn with_features<R>(simd: Neon, kernel: impl FnOnce(Neon) -> R) -> R {
            kernel(simd)
        }
        enabled!(with_features(self, kernel))
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Floats {
        [enabled!(vdupq_n_f32(value)); 4]
    }

    #[inline(always)]
    fn add(self, a: Floats, b: Floats) -> Floats {
        each!(vaddq_f32, a, b)
    }

    #[inline(always)]
    fn sub(self, a: Floats, b: Floats) -> Floats {
        each!(vsubq_f32, a, b)
    }

    #[inline(always)]
    fn min(self, a: Floats, b: Floats) -> Floats {
        each!(vminq_f32, a, b)
    }

    #[inline(always)]
    fn max(self, a: Floats, b: Floats) -> Floats {
        each!(vmaxq_f32, a, b)
    }

    #[inline(always)]
    fn mul_add(self, a: Floats, b: Floats, c: Floats) -> Floats {
        each!(vfmaq_f32, c, a, b)
    }

    #[inline(always)]
    fn sum(self, [a, b, c, d]: Floats) -> f32 {
        enabled!(vaddvq_f32(vaddq_f32(vaddq_f32(a, b), vaddq_f32(c, d))))
    }

    #[inline(always)]
    fn running_sums(self, mut sums: Floats) -> Floats {
        enabled!({
            let (zero, mut carried) = (vdupq_n_f32(0.0), vdupq_n_f32(0.0));
            for sums in &mut sums {
                *sums = vaddq_f32(*sums, vextq_f32::<3>(zero, *sums));
                *sums = vaddq_f32(vaddq_f32(*sums, vextq_f32::<2>(zero, *sums)), carried);
                carried = vdupq_laneq_f32::<3>(*sums);
            }
            sums
        })
    }

    #[inline(always)]
    fn less(self, a: Floats, b: Floats) -> u16 {
        let bits: [uint32x4_t; 4] = cast(std::array::from_fn::<u32, LANES, _>(|lane| 1 << lane));
        let lanes = each!(vcltq_f32, a, b);
        let [a, b, c, d] = each!(vandq_u32, lanes, bits);
        enabled!(vaddvq_u32(vorrq_u32(vorrq_u32(a, b), vorrq_u32(c, d)))) as u16
    }

    #[inline(always)]
    fn compress(self, mask: u16, lanes: Ints, out: &mut [u32; LANES]) {
        let mut len = 0;
        for (register, lanes) in lanes.into_iter().enumerate() {
            let mask = usize::from(mask) >> (4 * register) & 15;
            let packed: [u32; 4] = cast(enabled!(vqtbl1q_u8(cast(lanes), cast(SET_LANES[mask]))));
            out[len..][..4].copy_from_slice(&packed);
            len += mask.count_ones() as usize;
        }
    }

    #[inline(always)]
    fn floats_from_ints(self, ints: Ints) -> Floats {
        each!(vcvtq_f32_s32, ints)
    }

    #[inline(always)]
    fn floats_from_halves(self, halves: &[u8; 2 * LANES]) -> Floats {
        let [low, high]: [uint16x8_t; 2] = cast(*halves);
        cast([self.widen_halves(low), self.widen_halves(high)])
    }

    #[inline(always)]
    fn bytes_from_floats(self, [a, b, c, d]: [Floats; 4]) -> Line {
        cast([self.narrow(a), self.narrow(b), self.narrow(c), self.narrow(d)])
    }

    #[inline(always)]
    fn ints_from_words(self, words: &[u8; 2 * LANES]) -> Ints {
        let words: [int16x4_t; 4] = cast(*words);
        each!(vmovl_s16, words)
    }

    #[inline(always)]
    fn ints_from_bytes<const SIGNED: bool>(self, bytes: &[u8; LANES]) -> Ints {
        self.ints_from_words(&cast(self.widen::<SIGNED>(*bytes)))
    }

    #[inline(always)]
    fn words_from_bytes<const SIGNED: bool>(self, bytes: &[u8; 2 * LANES]) -> Ints {
        let [low, high] = cast(*bytes);
        cast([self.widen::<SIGNED>(low), self.widen::<SIGNED>(high)])
    }

    #[inline(always)]
    fn shift_left(self, ints: Ints, bits: u32) -> Ints {
        let bits = [enabled!(vdupq_n_s32(bits as i32)); 4];
        each!(vshlq_s32, ints, bits)
    }

    #[inline(always)]
    fn dot_words(self, sums: Ints, a: Ints, b: Ints) -> Ints {
        let [a, b]: [[int16x8_t; 4]; 2] = cast([a, b]);
        let (low_a, low_b) = (each!(vget_low_s16, a), each!(vget_low_s16, b));
        let low = each!(vmlal_s16, sums, low_a, low_b);
        each!(vmlal_high_s16, low, a, b)
    }

    #[inline(always)]
    fn sum_ints(self, ints: [Ints; 4]) -> [i32; 4] {
        ints.map(|[a, b, c, d]| enabled!(vaddvq_s32(vaddq_s32(vaddq_s32(a, b), vaddq_s32(c, d)))))
    }

    #[inline(always)]
    fn look_up(self, codes: &[[Line; 2]], tables: &[[[Line; 2]; 2]]) -> Ints {
        enabled!({
            let (mut all, mut odd) = (vdupq_n_u16(0), vdupq_n_u16(0));
            for (codes, tables) in codes.iter().zip(tables) {
                let (first, second) = (self.entries(&codes[0], &tables[0]), self.entries(&codes[1], &tables[1]));
                for (first, second) in first.into_iter().zip(second) {
                    let four = vreinterpretq_u16_u8(vaddq_u8(first, second));
                    (all, odd) = (vaddq_u16(all, four), vsraq_n_u16::<8>(odd, four));
                }
            }
            let even = vsubq_u16(all, vshlq_n_u16::<8>(odd));
            cast([
                vmovl_u16(vget_low_u16(even)),
                vmovl_high_u16(even),
                vmovl_u16(vget_low_u16(odd)),
                vmovl_high_u16(odd),
            ])
        })
    }
}
