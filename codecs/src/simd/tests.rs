use std::array::from_fn;

use bytemuck::{cast, cast_slice};
use fastrand::Rng;

use super::*;

/// Runs an operation on the same random bytes at every level, and expects the scalar level's result.
macro_rules! agree {
    (|$simd:ident, $rng:ident| $result:expr) => {
        for seed in 0..200 {
            let levels = at_each_level(|| {
                let $rng = &mut Rng::with_seed(seed);
                dispatch!(|$simd| $result)
            });
            assert!(levels.iter().all(|level| *level == levels[0]), "seed {seed}: {levels:?}");
        }
    };
}

fn bytes<const N: usize>(rng: &mut Rng) -> [u8; N] {
    from_fn(|_| rng.u8(..))
}

/// Small whole numbers, whose sums and products are exact in any order.
fn floats<T: Pod>(rng: &mut Rng) -> T {
    cast(from_fn::<_, LANES, _>(|_| f32::from(rng.i8(..))))
}

fn bits<T: Pod>(value: T) -> [u32; LANES] {
    cast(value)
}

#[test]
fn float_arithmetic_agrees() {
    agree!(|simd, rng| {
        let (a, b) = (floats(rng), floats(rng));
        let lanes =
            [simd.add(a, b), simd.sub(a, b), simd.mul_add(a, b, simd.splat(3.0)), simd.running_sums(a)].map(bits);
        let extremes = [simd.min(a, b), simd.max(a, b)].map(bits);
        (lanes, extremes, simd.sum(a), simd.less(a, b), simd.less(a, a), simd.less(simd.splat(f32::NAN), a))
    });
}

#[test]
fn conversions_agree() {
    agree!(|simd, rng| {
        let finite_halves = bytes(rng).map(|byte| byte & !0x04);
        let ints = [
            simd.ints_from_words(&bytes(rng)),
            simd.ints_from_bytes::<true>(&bytes(rng)),
            simd.ints_from_bytes::<false>(&bytes(rng)),
            simd.words_from_bytes::<true>(&bytes(rng)),
            simd.words_from_bytes::<false>(&bytes(rng)),
        ];
        (ints.map(bits), bits(simd.floats_from_ints(ints[0])), bits(simd.floats_from_halves(&finite_halves)))
    });
}

#[test]
fn rounding_to_bytes_agrees() {
    agree!(|simd, rng| simd.bytes_from_floats(cast(from_fn::<_, 64, _>(|_| rng.u16(..=508) as f32 / 4.0))));
}

#[test]
fn integer_arithmetic_agrees() {
    agree!(|simd, rng| {
        let [a, b, c] = from_fn(|_| cast(bytes::<64>(rng)));
        let sums = simd.sum_ints([a, b, c, simd.dot_words(a, b, c)]);
        (sums, bits(simd.shift_left(a, rng.u32(..32))))
    });
}

#[test]
fn compression_agrees() {
    agree!(|simd, rng| {
        let (mask, mut out) = ([0, !0, rng.u16(..), rng.u16(..)][rng.usize(..4)], [0; LANES]);
        simd.compress(mask, cast(bytes::<64>(rng)), &mut out);
        out[..mask.count_ones() as usize].to_vec()
    });
}

#[test]
fn table_sums_agree_up_to_the_longest_sketch() {
    agree!(|simd, rng| {
        let (len, least) = ([1, 2, 6, 64][rng.usize(..4)], [0, 63][rng.usize(..2)]);
        let codes: Vec<u8> = (0..128 * len).map(|_| rng.u8(..)).collect();
        let tables: Vec<u8> = (0..256 * len).map(|_| rng.u8(least..64)).collect();
        bits(simd.look_up(cast_slice(&codes), cast_slice(&tables)))
    });
}

#[test]
fn a_level_can_be_lowered_by_name() {
    let best = Level::available().last().unwrap().name();
    assert_eq!(["Scalar", best, "", "sve9"].map(|name| Level::choose(name).name()), ["scalar", best, best, best]);
}
