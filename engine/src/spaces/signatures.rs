//! Weighted points under `sqfd`, the signature quadratic form distance.
//!
//! A row is the signature's overlap with itself (f64), and then the row of its points.

use std::f64::consts::TAU;
use std::sync::OnceLock;

use pivotry_codecs::points::{Cloud, Points, add_waves, overlap};
use pivotry_codecs::vectors::Metric;
use pivotry_codecs::{floats, hash};

use super::{Ruler, Space, points};
use crate::{Object, Unfit};

const MOST_POINTS: usize = 10_000;
/// The stand-in has a cosine and a sine for each.
const WAVES: usize = 256;

pub(super) struct Signatures {
    width: usize,
    alpha: f64,
    frequencies: OnceLock<Cloud>,
}

impl Signatures {
    pub(super) fn new(width: usize, alpha: f64) -> Self {
        Self { width, alpha, frequencies: OnceLock::new() }
    }

    /// The overlap with itself, and the points.
    fn split<'a>(&self, row: &'a [u8]) -> (f64, Points<'a>) {
        let (own, rest) = row.split_first_chunk().unwrap_or((&[0; 8], &[]));
        (f64::from_le_bytes(*own), points::points(rest, self.width))
    }

    /// Drawn from the spectrum of the Gaussian, so that the mean product of two points' waves is their similarity.
    fn draw_frequencies(&self) -> Cloud {
        let uniform = |number: usize| ((hash::of_number(number as u64) >> 11) + 1) as f64 / (1u64 << 53) as f64;
        let normal = |number: usize| (-2.0 * uniform(2 * number).ln()).sqrt() * (TAU * uniform(2 * number + 1)).cos();
        let deviation = ((2.0 * self.alpha).sqrt() / TAU).min(1e30);
        let values = Vec::from_iter((0..WAVES * self.width).map(|at| ((deviation * normal(at)) as f32).to_le_bytes()));
        Cloud::new(Points { width: self.width, coordinates: &values, weights: &[] })
    }
}

impl Space for Signatures {
    fn encode(&self, object: &Object, row: &mut Vec<u8>) -> Result<(), Unfit> {
        let mut rest = Vec::new();
        points::encode(object, self.width, MOST_POINTS, &mut rest)?;
        let points = points::points(&rest, self.width);
        row.extend(overlap(points, &Cloud::new(points), self.alpha).to_le_bytes());
        row.append(&mut rest);
        Ok(())
    }

    fn decode(&self, row: &[u8]) -> Object<'static> {
        points::decode(self.split(row).1)
    }

    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        let (own, points) = self.split(query);
        Box::new(Overlaps { space: self, own, query: Cloud::new(points) })
    }

    fn cost(&self, row_bytes: usize) -> f32 {
        let points = row_bytes as f32 / (4 * self.width + 4) as f32;
        20.0 + points * (points + 4.0) * (0.7 + 0.1 * self.width as f32)
    }

    fn stand_in(&self) -> Option<(Metric, usize)> {
        Some((Metric::L2, 2 * WAVES))
    }

    /// Random Fourier features.
    fn place(&self, row: &[u8], out: &mut [f32]) {
        let (own, points) = self.split(row);
        out.fill(0.0);
        add_waves(points, self.frequencies.get_or_init(|| self.draw_frequencies()), out);
        floats::clamp(out, f32::MAX);
        // The length is known exactly, and it decides most where few points overlap.
        floats::normalise(out);
        floats::scale(out, own.sqrt().min(1e38));
    }

    fn is_metric(&self) -> bool {
        true
    }

    fn is_euclidean(&self) -> bool {
        self.is_metric()
    }

    /// The overlaps cancel under the root.
    fn rounding(&self, query: &[u8]) -> f64 {
        1e-4 * self.split(query).0.sqrt()
    }
}

struct Overlaps<'a> {
    space: &'a Signatures,
    own: f64,
    query: Cloud,
}

impl Ruler for Overlaps<'_> {
    fn distance(&mut self, row: &[u8], _: f64) -> f64 {
        let (other, points) = self.space.split(row);
        (self.own + other - 2.0 * overlap(points, &self.query, self.space.alpha)).max(0.0).sqrt()
    }
}
