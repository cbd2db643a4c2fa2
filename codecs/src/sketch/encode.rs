use bytemuck::Zeroable;

use super::{BLOCK, Format, SCALE_SHIFT, begin_block, place_of};
use crate::floats::sum_of_products;
use crate::simd::{LANES, Simd, dispatch};

/// Encodes postings, one after another.
pub struct BlockWriter {
    format: Format,
    bytes: Vec<u8>,
    /// The next posting's place in the last block.
    lane: usize,
    residual: Vec<f32>,
    /// The sketch as a vector of odd numbers.
    levels: Vec<f32>,
}

impl BlockWriter {
    /// Starts with no blocks.
    pub fn new(format: Format) -> Self {
        let [residual, levels] = [(); 2].map(|()| vec![0.0; format.width]);
        Self { format, bytes: Vec::new(), lane: 0, residual, levels }
    }

    /// Posts `point` under `pivot`. Its estimates will be those of its squared distance plus `extra`.
    pub fn push(&mut self, id: u32, point: &[f32], extra: f32, pivot: &[f32], fine: bool) {
        if self.lane == 0 {
            begin_block(self.format, &mut self.bytes);
        }
        let Self { format, bytes, lane, residual, levels } = self;
        let start = bytes.len() - format.block_bytes();
        let (sketches, words) = bytes[start..].split_at_mut(BLOCK * format.bytes());
        let (square, alignment, at_pivot) = dispatch!(|simd| {
            for ((residual, point), pivot) in residual.iter_mut().zip(point).zip(pivot) {
                *residual = point - pivot;
            }
            let square = sum_of_products::<_, false>(simd, residual, residual);
            // The best levels for a normal distribution are about a deviation apart.
            let unit = simd.splat(0.5 * (square / format.width as f32).sqrt());
            let (mut pairs, place) = (sketches.as_chunks_mut::<{ 2 * BLOCK }>().0.iter_mut(), place_of(*lane));
            levels.fill(0.0);
            for weight in format.weights() {
                let groups = levels.as_chunks_mut::<LANES>().0.iter_mut().zip(residual.as_chunks().0);
                for ((levels, residual), pair) in groups.zip(&mut pairs) {
                    let reached = simd.mul_add(simd.load(levels), unit, Zeroable::zeroed());
                    [pair[place], pair[BLOCK + place]] = simd.less(reached, simd.load(residual)).to_le_bytes();
                    let reached: [f32; LANES] = bytemuck::cast(reached);
                    for lane in 0..LANES {
                        levels[lane] += if reached[lane] < residual[lane] { weight } else { -weight };
                    }
                }
            }
            let alignment = sum_of_products::<_, false>(simd, levels, residual);
            (square, alignment, sum_of_products::<_, false>(simd, levels, pivot))
        });
        // An unbiased estimate would take all of the scale, but a shrunk one ranks better.
        const SHRINK: f32 = 0.95;
        let scale = if alignment > 0.0 { 2.0 * SHRINK * (square / alignment) } else { 0.0 };
        let low = (scale.to_bits() + (1 << (SCALE_SHIFT - 1))) >> SCALE_SHIFT;
        // A fine pivot's table is made from the query's own residual, and so has the pivot taken off already.
        let bias = square + extra + if fine { 0.0 } else { f32::from_bits(low << SCALE_SHIFT) * at_pivot };
        let words = words.as_chunks_mut().0;
        (words[*lane], words[BLOCK + *lane]) = (with_low_bits(bias, low).to_le_bytes(), id.to_le_bytes());
        *lane = (*lane + 1) % BLOCK;
    }

    /// The blocks.
    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }
}

/// Makes a posting of a fine `pivot` one that is read with the query's own table, at a loss of precision if the query is
/// very near.
pub(super) fn coarsen(format: Format, block: &mut [u8], lane: usize, pivot: &[f32]) {
    let (sketches, words) = block.split_at_mut(BLOCK * format.bytes());
    let (mut pairs, place, mut at_pivot) = (sketches.as_chunks::<{ 2 * BLOCK }>().0.iter(), place_of(lane), 0.0);
    for weight in format.weights() {
        for (values, pair) in pivot.as_chunks::<LANES>().0.iter().zip(&mut pairs) {
            let clear = u32::from(!u16::from_le_bytes([pair[place], pair[BLOCK + place]]));
            let signed =
                values.iter().zip(0..).map(|(value, bit)| f32::from_bits(value.to_bits() ^ clear >> bit << 31));
            at_pivot += weight * signed.sum::<f32>();
        }
    }
    let word = &mut words.as_chunks_mut().0[lane];
    let factors = u32::from_le_bytes(*word);
    let bias = f32::from_bits(factors) + f32::from_bits(factors << SCALE_SHIFT) * at_pivot;
    *word = with_low_bits(bias, factors << SCALE_SHIFT >> SCALE_SHIFT).to_le_bytes();
}

/// The float nearest to `value` that ends in the bits `low`.
fn with_low_bits(value: f32, low: u32) -> u32 {
    const SPAN: u32 = 1 << (32 - SCALE_SHIFT);
    let high = (value.abs().to_bits() + SPAN / 2).saturating_sub(low) & !(SPAN - 1);
    // Arithmetic on subnormal floats is slow.
    high.max(f32::MIN_POSITIVE.to_bits()) | low | value.to_bits() & 1 << 31
}
