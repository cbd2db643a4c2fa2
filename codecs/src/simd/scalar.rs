//! Plain Rust: the definition that the other levels are tested against.

use std::array::from_fn;

use bytemuck::cast;
use half::f16;

use super::{LANES, Line, Simd};

#[derive(Clone, Copy)]
pub(crate) struct Scalar;

type Floats = [f32; LANES];
type Ints = [i32; LANES];

#[inline(always)]
fn widen<const SIGNED: bool>(byte: u8) -> i16 {
    if SIGNED { i16::from(byte as i8) } else { i16::from(byte) }
}

impl Simd for Scalar {
    type Floats = Floats;
    type Ints = Ints;

    #[inline(never)]
    fn run<R>(self, kernel: impl FnOnce(Self) -> R) -> R {
        kernel(self)
    }

    fn splat(self, value: f32) -> Floats {
        [value; LANES]
    }

    fn add(self, a: Floats, b: Floats) -> Floats {
        from_fn(|i| a[i] + b[i])
    }

    fn sub(self, a: Floats, b: Floats) -> Floats {
        from_fn(|i| a[i] - b[i])
    }

    fn min(self, a: Floats, b: Floats) -> Floats {
        from_fn(|i| if a[i] < b[i] { a[i] } else { b[i] })
    }

    fn max(self, a: Floats, b: Floats) -> Floats {
        from_fn(|i| if a[i] > b[i] { a[i] } else { b[i] })
    }

    fn mul_add(self, a: Floats, b: Floats, c: Floats) -> Floats {
        from_fn(|i| a[i] * b[i] + c[i])
    }

    fn sum(self, values: Floats) -> f32 {
        values.iter().sum()
    }

    fn running_sums(self, mut values: Floats) -> Floats {
        (1..LANES).for_each(|i| values[i] += values[i - 1]);
        values
    }

    fn less(self, a: Floats, b: Floats) -> u16 {
        (0..LANES).map(|i| u16::from(a[i] < b[i]) << i).sum()
    }

    fn compress(self, mask: u16, lanes: Ints, out: &mut [u32; LANES]) {
        let chosen = (0..LANES).filter(|i| mask >> i & 1 == 1);
        out.iter_mut().zip(chosen).for_each(|(out, i)| *out = lanes[i] as u32);
    }

    fn floats_from_ints(self, ints: Ints) -> Floats {
        ints.map(|int| int as f32)
    }

    fn floats_from_halves(self, halves: &[u8; 2 * LANES]) -> Floats {
        cast::<_, [f16; LANES]>(*halves).map(f16::to_f32)
    }

    fn bytes_from_floats(self, floats: [Floats; 4]) -> Line {
        from_fn(|i| super::round(floats[i / LANES][i % LANES]) as u8)
    }

    fn ints_from_words(self, words: &[u8; 2 * LANES]) -> Ints {
        cast::<_, [i16; LANES]>(*words).map(i32::from)
    }

    fn ints_from_bytes<const SIGNED: bool>(self, bytes: &[u8; LANES]) -> Ints {
        bytes.map(|byte| widen::<SIGNED>(byte).into())
    }

    fn words_from_bytes<const SIGNED: bool>(self, bytes: &[u8; 2 * LANES]) -> Ints {
        cast(bytes.map(widen::<SIGNED>))
    }

    fn shift_left(self, ints: Ints, bits: u32) -> Ints {
        ints.map(|int| int << bits)
    }

    fn dot_words(self, sums: Ints, a: Ints, b: Ints) -> Ints {
        let [a, b]: [[i16; 2 * LANES]; 2] = cast([a, b]);
        let product = |i: usize| i32::from(a[i]) * i32::from(b[i]);
        from_fn(|i| sums[i].wrapping_add(product(2 * i)).wrapping_add(product(2 * i + 1)))
    }

    fn sum_ints(self, ints: [Ints; 4]) -> [i32; 4] {
        ints.map(|lanes| lanes.into_iter().fold(0, i32::wrapping_add))
    }

    fn look_up(self, codes: &[[Line; 2]], tables: &[[[Line; 2]; 2]]) -> Ints {
        let mut sums = [0; LANES];
        for (line, [low, high]) in codes.as_flattened().iter().zip(tables.as_flattened()) {
            for (at, &code) in line.iter().enumerate() {
                let (table, place) = (at / LANES * LANES, at % LANES);
                // Wraps as the other sets do, if a table was made from values that are not finite.
                let entries = low[table + usize::from(code & 15)].wrapping_add(high[table + usize::from(code >> 4)]);
                sums[place / 2 + place % 2 * 8] += i32::from(entries);
            }
        }
        sums
    }
}
