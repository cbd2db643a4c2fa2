use super::Format;
use crate::simd::{LANES, Line, Simd};

/// For each nibble of a sketch, the inner product of a vector with each of its 16 values, in 6 bits.
#[derive(Default)]
pub(super) struct Table {
    pub(super) lines: Vec<[[Line; 2]; 2]>,
    /// An inner product is `step` times its entries' sum, once [`Self::MIDDLE`] is taken off each.
    pub(super) step: f32,
}

/// The sign that each bit of a nibble stands for.
const SIGNS: [[f32; LANES]; 4] = {
    let mut signs = [[-1.0; LANES]; 4];
    let mut case = 0;
    while case < 4 * LANES {
        if (case % LANES) >> (case / LANES) & 1 == 1 {
            signs[case / LANES][case % LANES] = 1.0;
        }
        case += 1;
    }
    signs
};

impl Table {
    pub(super) const MIDDLE: f32 = 32.0;
    const REACH: f32 = 31.4;

    #[inline(always)]
    pub(super) fn fill<S: Simd>(&mut self, simd: S, format: Format, values: &[f32]) {
        let widest = values
            .as_chunks::<4>()
            .0
            .iter()
            .fold(0, |widest, [a, b, c, d]| widest.max(((a.abs() + b.abs()) + (c.abs() + d.abs())).to_bits()));
        self.step = (f32::from_bits(widest) * (1 << (format.bits - 1)) as f32 / Self::REACH).max(1e-30);
        self.lines.resize(format.bytes() / 8, [[[0; 64]; 2]; 2]);
        let mut pairs = self.lines.as_flattened_mut().iter_mut();
        for weight in format.weights() {
            let (factor, zero) = (simd.splat(weight / self.step), simd.splat(0.0));
            let mut signs = [zero; 4];
            for bit in 0..4 {
                signs[bit] = simd.mul_add(simd.load(&SIGNS[bit]), factor, zero);
            }
            for (values, pair) in values.as_chunks::<32>().0.iter().zip(&mut pairs) {
                for (half, line) in pair.iter_mut().enumerate() {
                    let mut entries = [simd.splat(Self::MIDDLE); 4];
                    for (byte, entries) in entries.iter_mut().enumerate() {
                        for bit in 0..4 {
                            *entries =
                                simd.mul_add(simd.splat(values[8 * byte + 4 * half + bit]), signs[bit], *entries);
                        }
                    }
                    *line = simd.bytes_from_floats(entries);
                }
            }
        }
    }
}
