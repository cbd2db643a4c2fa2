//! Sketches of 64 bits that cost no distance of their own: each bit tells to which of two pivots an object is closer.

use bytemuck::{Pod, Zeroable};
use fastrand::Rng;

/// How many objects the planes are chosen on.
pub(super) const SAMPLE: usize = 1_024;
/// How many pairs of pivots are considered.
const PAIRS: usize = 1_024;
const BITS: usize = u64::BITS as usize;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Plane {
    pivots: [u16; 2],
    /// The median difference of the two distances. Moved there, the plane halves the objects.
    middle: f32,
    /// One over the mean distance from the middle.
    scale: f32,
}

impl Plane {
    pub(super) fn margin(&self, distances: &[f32]) -> f32 {
        let [a, b] = self.pivots.map(|pivot| distances.get(usize::from(pivot)).copied().unwrap_or(0.0));
        (a - b - self.middle) * self.scale
    }
}

/// Chooses balanced planes whose bits are weakly correlated, from the pivot distances of up to [`SAMPLE`] objects.
pub(super) fn choose(sample: &[Vec<f32>], rng: &mut Rng) -> Vec<Plane> {
    let (count, size) = (sample[0].len(), sample.len() as f32);
    let mut candidates = Vec::from_iter((0..PAIRS).map(|_| {
        let mut plane = Plane { pivots: [(); 2].map(|()| rng.usize(..count) as u16), middle: 0.0, scale: 1.0 };
        let mut margins = Vec::from_iter(sample.iter().map(|distances| plane.margin(distances)));
        plane.middle = *margins.select_nth_unstable_by(sample.len() / 2, f32::total_cmp).1;
        let spread: f32 = margins.iter().map(|margin| (margin - plane.middle).abs() / size).sum();
        plane.scale = if spread.is_normal() { 1.0 / spread } else { 0.0 };
        let mut bits = [0u64; SAMPLE / BITS];
        for (at, distances) in sample.iter().enumerate() {
            bits[at / BITS] |= u64::from(plane.margin(distances) > 0.0) << (at % BITS);
        }
        // Ties can unbalance a plane, which then correlates with a bit that is always clear.
        (plane, bits, 4.0 * correlation(&bits, &[0; _], size).powi(2))
    }));
    let pick = |_| {
        let best = (0..candidates.len()).min_by(|&a, &b| candidates[a].2.total_cmp(&candidates[b].2)).unwrap_or(0);
        let (plane, chosen, _) = candidates.swap_remove(best);
        candidates.iter_mut().for_each(|(_, bits, overlap)| *overlap += correlation(bits, &chosen, size).powi(2));
        plane
    };
    (0..BITS).map(pick).collect()
}

fn correlation(a: &[u64; SAMPLE / BITS], b: &[u64; SAMPLE / BITS], size: f32) -> f32 {
    1.0 - 2.0 * a.iter().zip(b).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>() as f32 / size
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::similarity::permutations::sketches::{Gauge, Sketcher};

    #[test]
    fn bits_are_balanced_and_weakly_correlated_on_other_objects() {
        let rng = &mut Rng::with_seed(1);
        let mut points = |count| Vec::from_iter((0..count).map(|_| [(); 32].map(|()| rng.f32().powi(3))));
        let pivots = points(100);
        let measure = |point: &[f32; 32]| {
            Vec::from_iter(pivots.iter().map(|pivot| pivotry_codecs::floats::squared_gap(pivot, point)))
        };
        let [sample, others] = [(); 2].map(|()| Vec::from_iter(points(SAMPLE).iter().map(measure)));
        let planes = choose(&sample, rng);
        let sketch =
            |distances| planes.iter().fold(0, |bits, plane| bits << 1 | u64::from(plane.margin(distances) > 0.0));
        let sketches = Vec::from_iter(others.iter().map(|distances| sketch(distances)));
        let share =
            |test: &dyn Fn(u64) -> u64| sketches.iter().map(|&bits| test(bits) & 1).sum::<u64>() as f32 / SAMPLE as f32;
        for a in 0..BITS {
            assert!((share(&|bits| bits >> a) - 0.5).abs() < 0.08);
            assert!((0..a).all(|b| (share(&|bits| bits >> a ^ bits >> b) - 0.5).abs() < 0.22));
        }
        let (mut gauge, mut own, sketcher) = (Gauge::default(), Vec::new(), Sketcher::Planes(planes.clone()));
        gauge.aim(&sketcher, (&[], &others[0]));
        sketcher.write((&[], &others[0]), &mut Vec::new(), &mut own);
        let gap = |flipped: u8| gauge.gap(&[&[own[0] ^ flipped], &own[1..]].concat());
        assert!(gap(0) == 0.0 && gap(5) < gap(7));
    }
}
