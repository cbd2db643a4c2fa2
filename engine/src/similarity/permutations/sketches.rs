//! The sketches that thin a method's candidates. Each bit is the sign of a *margin*, whose usual size is 1.

use std::io;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::container::Container;
use pivotry_codecs::distances::WeightedHamming;
use rayon::prelude::*;

use super::Pivots;
use super::hyperplanes::{self, Plane};
use super::thresholds::{self, Thresholds};
use crate::Distance;
use crate::similarity::finder::{Job, Out};
use crate::similarity::sketch_lists::sample;
use crate::spaces::floats;

/// A row, and its distances to the pivots.
type Placed<'a> = (&'a [u8], &'a [f32]);

#[derive(Clone)]
pub(super) enum Sketcher {
    Planes(Vec<Plane>),
    Thresholds(Vec<Thresholds>),
}

impl Sketcher {
    pub(super) fn choose(job: Job, pivots: &Pivots, rng: &mut Rng) -> Result<Self, Damage> {
        let drawn = sample(job.rows.len(), hyperplanes::SAMPLE.min(job.rows.len()), rng);
        let rows = drawn.into_iter().map(|row| job.rows.query(row)).collect::<Result<Vec<_>, _>>()?;
        if matches!(job.similarity.distance(), Distance::L1 | Distance::Lp { p: 1.0 }) {
            let vectors = Vec::from_iter(rows.iter().map(|row| floats(row.row())));
            return Ok(Self::Thresholds(thresholds::draw(&vectors, rng)));
        }
        let distances = rows.par_iter().map(|row| {
            let mut distances = Vec::new();
            pivots.measure(row.row(), &mut distances).map(|_| distances)
        });
        Ok(Self::Planes(hyperplanes::choose(&distances.collect::<Result<Vec<_>, _>>()?, rng)))
    }

    /// The bytes of a sketch.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Planes(planes) => planes.len() / 8,
            Self::Thresholds(bits) => bits.len() / 8,
        }
    }

    /// Appends a row's sketch to `out`, and leaves its `margins`.
    pub(super) fn write(&self, (row, distances): Placed, margins: &mut Vec<f32>, out: &mut Vec<u8>) {
        margins.clear();
        match self {
            Self::Planes(planes) => margins.extend(planes.iter().map(|plane| plane.margin(distances))),
            Self::Thresholds(bits) => margins.extend(bits.iter().map(|bit| bit.margin(floats(row)))),
        }
        let byte = |margins: &[f32; 8]| (0..8).fold(0, |byte, bit| byte | u8::from(margins[bit] > 0.0) << bit);
        out.extend(margins.as_chunks().0.iter().map(byte));
    }

    pub(super) fn save(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        match self {
            Self::Planes(planes) => out.add(&format!("{prefix}/planes"), bytemuck::cast_slice(planes)),
            Self::Thresholds(bits) => out.add(&format!("{prefix}/thresholds"), bytemuck::cast_slice(bits)),
        }
    }

    pub(super) fn open(has_vectors: bool, file: &Container, prefix: &str) -> Result<Self, Damage> {
        let thresholds = format!("{prefix}/thresholds");
        let sketcher = if has_vectors && file.has(&thresholds) {
            Self::Thresholds(file.section(&thresholds)?.to_vec()?)
        } else {
            Self::Planes(file.section(&format!("{prefix}/planes"))?.to_vec()?)
        };
        if sketcher.size() == 0 {
            Err(file.damage(format_args!("in {prefix}, the sketches have no bits")))
        } else {
            Ok(sketcher)
        }
    }
}

/// A Hamming distance in which a bit counts by the size of the query's margin.
#[derive(Default)]
pub(super) struct Gauge {
    sketch: Vec<u8>,
    margins: Vec<f32>,
    weighted: WeightedHamming,
}

impl Gauge {
    pub(super) fn aim(&mut self, sketcher: &Sketcher, query: Placed) {
        self.sketch.clear();
        sketcher.write(query, &mut self.margins, &mut self.sketch);
        self.margins.iter_mut().for_each(|margin| *margin = margin.abs().min(4.0));
        self.weighted.aim(&self.sketch, &self.margins);
    }

    #[inline]
    pub(super) fn gap(&self, sketch: &[u8]) -> f32 {
        self.weighted.distance(sketch)
    }
}
