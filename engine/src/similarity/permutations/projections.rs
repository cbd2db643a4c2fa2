//! Random lines through the dense vectors or stand-ins. For `lsh`, a row's places on them are what its distances to the
//! pivots are for the other methods. A slot is one wide.

use std::f32::consts::TAU;
use std::io;
use std::sync::Arc;

use fastrand::Rng;
use pivotry_codecs::container::Container;
use pivotry_codecs::vectors::Metric;
use pivotry_codecs::{Damage, floats};

use super::lsh::{Hashing, hash_of};
use super::pivots::FARTHEST;
use crate::similarity::finder::{Job, Out};
use crate::similarity::matrix::Matrix;
use crate::similarity::sketch_lists::sample;
use crate::spaces::Space;

/// The slots are so wide that a typical row's bucket has about this many.
const BUCKET: usize = 32;
const SAMPLE: std::ops::RangeInclusive<usize> = 64..=8_192;

pub(in crate::similarity) struct Projections {
    space: Arc<dyn Space>,
    /// Taken off each vector, whose products would otherwise cancel far from the origin.
    centre: Vec<f32>,
    /// Each line's direction, and then its offset.
    lines: Matrix,
}

impl Projections {
    pub(super) fn draw(job: Job, Hashing { tables, hashes }: Hashing, rng: &mut Rng) -> Result<Self, Damage> {
        let (rows, width) = (job.rows.len(), width_of(job.space.as_ref()));
        let normal = |_| (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (TAU * rng.f32()).cos();
        let lines = Matrix { values: (0..tables * hashes * (width + 1)).map(normal).collect(), width: width + 1 };
        let mut drawn = Self { space: job.space.clone(), centre: vec![0.0; width], lines };

        let rows = sample(rows, (rows / BUCKET).clamp(*SAMPLE.start(), *SAMPLE.end()).min(rows), rng);
        let (mut points, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        for row in rows {
            let row = job.rows.query(row)?;
            points.extend(seen.insert(crc32fast::hash(row.row())).then(|| drawn.point(row.row())));
        }
        // Medians, which no outlier moves.
        for (axis, centre) in drawn.centre.iter_mut().enumerate() {
            let mut values = Vec::from_iter(points.iter().map(|point| point[axis]));
            *centre = *values.select_nth_unstable_by(points.len() / 2, f32::total_cmp).1;
        }
        points.iter_mut().for_each(|point| floats::add_scaled(point, -1.0, &drawn.centre));
        let along = |point: &Vec<f32>| {
            Vec::from_iter(drawn.lines.rows().take(4 * hashes).map(|line| floats::dot(&line[..width], point)))
        };
        let offsets = Vec::from_iter((0..tables * hashes).map(|_| rng.f32()));
        let slot = slot_width(&Vec::from_iter(points.iter().map(along)), &offsets, hashes);
        for (line, offset) in drawn.lines.rows_mut().zip(offsets) {
            floats::scale(line, slot.recip().into());
            line[width] = offset;
        }
        Ok(drawn)
    }

    pub(super) fn count(&self) -> usize {
        self.lines.len()
    }

    pub(super) fn cost(&self) -> f32 {
        self.count() as f32 * (4.0 + 0.08 * self.lines.width as f32)
    }

    pub(super) fn measure(&self, row: &[u8], out: &mut [f32]) {
        let mut point = self.point(row);
        point.push(1.0);
        for (out, line) in out.iter_mut().zip(self.lines.rows()) {
            let place = floats::dot(line, &point);
            *out = if place.is_nan() { 0.0 } else { place.clamp(-FARTHEST, FARTHEST) };
        }
    }

    fn point(&self, row: &[u8]) -> Vec<f32> {
        let mut point = vec![0.0; self.centre.len()];
        self.space.place(row, &mut point);
        if matches!(self.space.stand_in(), Some((Metric::Cosine, _))) {
            floats::normalise(&mut point);
        }
        floats::add_scaled(&mut point, -1.0, &self.centre);
        point
    }

    pub(super) fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        out.add(&format!("{prefix}/centre"), bytemuck::cast_slice(&self.centre))?;
        out.add(&format!("{prefix}/lines"), bytemuck::cast_slice(&self.lines.values))
    }

    pub(super) fn open(
        space: &Arc<dyn Space>,
        hashing: Hashing,
        file: &Container,
        prefix: &str,
    ) -> Result<Self, Damage> {
        let [centre, values] = ["centre", "lines"].map(|name| file.section(&format!("{prefix}/{name}"))?.to_vec());
        let (centre, values, width) = (centre?, values?, width_of(space.as_ref()));
        if centre.len() != width || values.len() != hashing.tables * hashing.hashes * (width + 1) {
            return Err(file.damage(format_args!("in {prefix}, the projections do not fit the field")));
        }
        Ok(Self { space: space.clone(), centre, lines: Matrix { values, width: width + 1 } })
    }
}

fn width_of(space: &dyn Space) -> usize {
    space.stand_in().map_or(0, |(_, width)| width)
}

/// The width at which half of a sample shares a bucket with another of it. `places` has each point's, on a few tables' lines.
fn slot_width(places: &[Vec<f32>], offsets: &[f32], hashes: usize) -> f32 {
    let tables = places[0].len() / hashes;
    let accompanied = |table: usize, width: f32| {
        let own = |places: &Vec<f32>| {
            hash_of((table * hashes..(table + 1) * hashes).map(|line| places[line] / width + offsets[line]))
        };
        let mut buckets = Vec::from_iter(places.iter().map(own));
        buckets.sort_unstable();
        buckets.chunk_by(u32::eq).filter(|bucket| bucket.len() > 1).map(<[u32]>::len).sum::<usize>()
    };
    let (mut narrow, mut wide) = (-100f32, 100f32);
    while wide - narrow > 0.05 {
        let middle = narrow.midpoint(wide);
        // Slots too narrow to be numbered would all count as one.
        let is_numbered = |places: &&Vec<f32>| places.iter().all(|place| place.abs() < 1e6 * middle.exp2());
        let is_wide = 2 * places.iter().filter(is_numbered).count() > places.len()
            && 2 * (0..tables).map(|table| accompanied(table, middle.exp2())).sum::<usize>() > tables * places.len();
        *(if is_wide { &mut wide } else { &mut narrow }) = middle;
    }
    wide.exp2()
}
