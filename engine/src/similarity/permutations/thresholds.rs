//! Sketches of vectors under `l1`, after Lv, Charikar and Li. A random threshold in a random dimension lies between two
//! vectors with a chance in proportion to their distance. A bit is the parity of a few, which spends the bits on near ones.

use bytemuck::{Pod, Zeroable};
use fastrand::Rng;

/// How many thresholds make a bit.
const FOLDED: usize = 2;
/// So many of a sample in a thousand lie beyond each end of a dimension's range.
const OUTLIERS: usize = 5;

/// One bit.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Thresholds {
    dimensions: [u32; FOLDED],
    values: [f32; FOLDED],
    /// One over the median size of a margin.
    scale: f32,
}

impl Thresholds {
    /// The bit as a sign, and as a size how far the vector would have to move to flip it.
    pub(super) fn margin(&self, vector: &[f32]) -> f32 {
        let (mut nearest, mut is_odd) = (f32::MAX, false);
        for (&dimension, threshold) in self.dimensions.iter().zip(self.values) {
            let value = vector.get(dimension as usize).copied().unwrap_or(0.0);
            (nearest, is_odd) = (nearest.min((value - threshold).abs()), is_odd ^ (value > threshold));
        }
        let size = (nearest * self.scale).clamp(f32::MIN_POSITIVE, f32::MAX);
        if is_odd { size } else { -size }
    }
}

/// Up to one and a half bits for each dimension, in whole words: under a fifth of a vector of bytes.
pub(super) fn draw(sample: &[&[f32]], rng: &mut Rng) -> Vec<Thresholds> {
    let (width, mut total) = (sample[0].len(), 0.0);
    // The ranges, laid end to end.
    let ranges = Vec::from_iter((0..width).map(|dimension| {
        let mut values = Vec::from_iter(sample.iter().map(|vector| f64::from(vector[dimension])));
        values.sort_unstable_by(f64::total_cmp);
        let beyond = values.len() * OUTLIERS / 1_000;
        let highest = values[values.len() - 1 - beyond];
        total += highest - values[beyond];
        (total, highest)
    }));
    let mut threshold = || {
        let place = rng.f64() * total;
        let dimension = ranges.partition_point(|&(end, _)| end <= place).min(width - 1);
        let (end, highest) = ranges[dimension];
        (dimension as u32, (highest - (end - place)) as f32)
    };
    let mut bits = Vec::from_iter((0..64 * (3 * width / 128).clamp(1, 16)).map(|_| {
        let drawn = [(); FOLDED].map(|()| threshold());
        Thresholds { dimensions: drawn.map(|each| each.0), values: drawn.map(|each| each.1), scale: 1.0 }
    }));
    let mut sizes =
        Vec::from_iter(bits.iter().zip(sample.iter().cycle()).map(|(bit, vector)| bit.margin(vector).abs()));
    let usual = *sizes.select_nth_unstable_by(bits.len() / 2, f32::total_cmp).1;
    bits.iter_mut().for_each(|bit| bit.scale = usual.recip());
    bits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn differing_bits_follow_the_l1_distance_however_it_is_spread() {
        let rng = &mut Rng::with_seed(1);
        let sample = Vec::from_iter((0..500).map(|_| Vec::from_iter((0..700).map(|_| rng.f32()))));
        let bits = draw(&Vec::from_iter(sample.iter().map(Vec::as_slice)), rng);
        let differing = |dimensions: usize, by: f32| {
            let moved = Vec::from_iter((0..700).map(|at| if at < dimensions { 0.1 + by } else { 0.1 }));
            let differs = |bit: &&Thresholds| (bit.margin(&moved) > 0.0) != (bit.margin(&[0.1; 700]) > 0.0);
            bits.iter().filter(differs).count() as f32 / bits.len() as f32
        };
        for (dimensions, by) in [(700, 0.1), (100, 0.7), (700, 0.02), (350, 0.6)] {
            let between = dimensions as f32 * by / 700.0;
            let expected = (1.0 - (1.0 - 2.0 * between).powi(FOLDED as i32)) / 2.0;
            assert!((differing(dimensions, by) - expected).abs() < 0.04, "{dimensions} by {by}");
        }
    }
}
