//! Where distances are Euclidean, those to a few pivots fix an object's shadow on the flat that the pivots span. Shadows are
//! no farther apart than their objects, which rules out far more than each pivot does alone.

use bytemuck::{Pod, Zeroable};
use pivotry_codecs::postings::Region;

use super::PIVOTS;
use super::coding::{Distances, Reach};

/// The most that rounding to a single float changes the square of a distance, as a share of it, with room to spare.
const SQUARE_ERROR: f64 = 2.0 * f32::EPSILON as f64;
/// Distances that are about to be cut off say nothing.
const FARTHEST: f64 = 1e36;
/// The middle half of a sample spans so many steps of a byte, along the widest axis.
const MIDDLE_STEPS: f64 = 48.0;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Simplex {
    /// For each pivot, what its squared distance adds to each coordinate, in steps.
    weights: [[f64; PIVOTS]; PIVOTS],
    offsets: [f64; PIVOTS],
    /// In a unit of distance.
    steps: f64,
    /// The most that the coordinates move, if each squared distance is off by 1.
    sensitivity: f64,
}

impl Simplex {
    /// Takes some candidates' squared distances from each other, each off by no more than `error`. Returns the places of
    /// those chosen. The first candidate is one, and also takes the places that no other is fit for.
    pub(super) fn span(squares: &[Vec<f64>], error: f64) -> (Self, [usize; PIVOTS]) {
        let (mut simplex, mut chosen) = (Self { steps: 1.0, ..Self::zeroed() }, [0; PIVOTS]);
        let product = |a: usize, b: usize| (squares[0][a] + squares[0][b] - squares[a][b]) / 2.0;
        let dot = |a: &[f64; PIVOTS], b: &[f64; PIVOTS]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let (mut shadows, widest) =
            (vec![[0.0; PIVOTS]; squares.len()], squares[0].iter().copied().fold(0.0, f64::max));
        for axis in 1..PIVOTS {
            // The next is the candidate that stands highest above the flat so far.
            let square =
                |candidate: usize| product(candidate, candidate) - dot(&shadows[candidate], &shadows[candidate]);
            let next = (0..squares.len()).max_by(|&a, &b| square(a).total_cmp(&square(b))).unwrap_or(0);
            let (height, own, mut wider) = (square(next).sqrt(), shadows[next], simplex);
            for (pivot, weights) in wider.weights.iter_mut().enumerate() {
                let along_edge = 0.5 * (f64::from(pivot == 0) - f64::from(pivot == axis));
                weights[axis] = (along_edge - dot(weights, &own)) / height;
            }
            // An axis that is too low would magnify rounding, or not be square to the others within a thousandth.
            let size: f64 = wider.weights.iter().map(|weights| dot(weights, weights)).sum();
            if !(size * widest < 1e5 && 1e5 * size * error < 1.0) {
                break;
            }
            for (candidate, shadow) in shadows.iter_mut().enumerate() {
                shadow[axis] = (product(candidate, next) - dot(shadow, &own)) / height;
            }
            (simplex, chosen[axis]) = (Self { sensitivity: (PIVOTS as f64 * size).sqrt(), ..wider }, next);
        }
        (simplex, chosen)
    }

    /// Centres and scales the bytes on a `sample`, by medians and quartiles, which no outlier moves.
    pub(super) fn fit(&mut self, sample: &[Distances]) {
        let shadows = Vec::from_iter(sample.iter().map(|distances| self.shadow(distances)));
        let quartiles: [[f64; 3]; PIVOTS] = std::array::from_fn(|axis| {
            let mut values = Vec::from_iter(shadows.iter().map(|shadow| shadow[axis]));
            values.sort_unstable_by(f64::total_cmp);
            [1, 2, 3].map(|quarter| values[quarter * values.len() / 4])
        });
        let widest = quartiles.iter().map(|[low, _, high]| high - low).fold(0.0, f64::max);
        self.steps = if widest > 0.0 { MIDDLE_STEPS / widest } else { 1.0 };
        self.offsets = quartiles.map(|[_, middle, _]| 128.0 - middle * self.steps);
        self.sensitivity *= self.steps;
        self.weights.as_flattened_mut().iter_mut().for_each(|weight| *weight *= self.steps);
    }

    fn shadow(&self, distances: &Distances) -> [f64; PIVOTS] {
        let mut shadow = self.offsets;
        for (weights, &distance) in self.weights.iter().zip(distances) {
            let square = f64::from(distance) * f64::from(distance);
            shadow.iter_mut().zip(weights).for_each(|(coordinate, weight)| *coordinate += weight * square);
        }
        shadow
    }

    /// Cutting them off at 0 and 255 only brings shadows closer.
    pub(super) fn bytes(&self, distances: &Distances) -> [u8; PIVOTS] {
        self.shadow(distances).map(|coordinate| coordinate as u8)
    }

    pub(super) fn ball(&self, distances: &Distances, Reach { radius, rounding }: Reach) -> Region {
        let farthest = f64::from(distances.iter().copied().fold(0.0, f32::max)) + radius;
        let error = SQUARE_ERROR * farthest * farthest + 2.0 * rounding * farthest;
        // The query's shadow and the row's both have that error, and rounding down parts them by under a step on each axis.
        let steps = radius * self.steps + 2.0 * error * self.sensitivity + (PIVOTS as f64).sqrt();
        Region::Ball(self.bytes(distances), if farthest < FARTHEST { (steps * steps) as u32 } else { u32::MAX })
    }
}
