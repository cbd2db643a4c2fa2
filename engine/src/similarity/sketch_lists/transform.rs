//! From a field's vectors to the space of its pivots and sketches.

use std::io::{self, Write};

use pivotry_codecs::container::{Container, ContainerWriter};
use pivotry_codecs::sketch::{Format, Rotation, Words};
use pivotry_codecs::vectors::Metric;
use pivotry_codecs::{Damage, floats};

use crate::spaces::Space;

/// Centred values are cut off here, so that no square overflows.
const LIMIT: f32 = 1e12;

/// Centres vectors, scales a typical one to length 1, and rotates them or projects them on their main axes.
pub(super) struct Transform {
    /// What ranks the rows as the field's metric does.
    pub(super) metric: Metric,
    pub(super) centre: Vec<f32>,
    pub(super) scale: f64,
    /// Whether values far from the centre are moved farther, since the largest gaps lie among them.
    pub(super) stretches: bool,
    pub(super) format: Format,
    pub(super) turn: Turn,
}

pub(super) enum Turn {
    /// Of a vector padded with zeros. One that is wider than the longest sketch is then cut short.
    Rotation(Rotation),
    /// Rows of bytes, which have a rotation folded in.
    Axes { rows: Vec<u8>, steps: Vec<f32> },
}

impl Turn {
    pub(super) fn rotation(from: usize, to: usize) -> Self {
        Self::Rotation(Rotation::new(from.next_multiple_of(Format::STEP).max(to)))
    }
}

#[derive(Default)]
pub(super) struct Buffers {
    /// The input of a transform.
    pub(super) vector: Vec<f32>,
    /// Its output.
    pub(super) point: Vec<f32>,
    spare: Vec<f32>,
    words: Words,
}

impl Transform {
    /// Sets `point` to the image of a stored `vector`, which is left centred and scaled.
    pub(super) fn place_object(&self, buffers: &mut Buffers) {
        if self.metric == Metric::Cosine && !floats::normalise(&mut buffers.vector) {
            // At the origin, a zero vector would seem nearer than it is and crowd out real neighbours.
            buffers.vector[0] = 3.0;
        }
        self.centre(&mut buffers.vector);
        self.turn(buffers);
    }

    /// The same for a query. Returns false for one that the space cannot rank for.
    pub(super) fn place_query(&self, query: &[f32], buffers: &mut Buffers) -> bool {
        buffers.vector.clear();
        buffers.vector.extend_from_slice(query);
        let fits = match self.metric {
            // Centring the objects moves all their inner products alike.
            Metric::Dot => floats::normalise(&mut buffers.vector),
            Metric::Cosine => floats::normalise(&mut buffers.vector) & self.centre(&mut buffers.vector),
            Metric::L2 => self.centre(&mut buffers.vector),
        };
        self.turn(buffers);
        fits
    }

    /// Returns false if the vector had to be cut off.
    pub(super) fn centre(&self, vector: &mut [f32]) -> bool {
        floats::add_scaled(vector, -1.0, &self.centre);
        floats::scale(vector, self.scale);
        if self.stretches {
            let per_typical = (vector.len() as f32).sqrt();
            vector.iter_mut().for_each(|value| *value *= 0.4 * (0.7 + per_typical * value.abs()));
        }
        floats::clamp(vector, LIMIT)
    }

    fn turn(&self, Buffers { vector, point, spare, words }: &mut Buffers) {
        match &self.turn {
            Turn::Rotation(rotation) => {
                point.clone_from(vector);
                point.resize(rotation.width(), 0.0);
                rotation.apply(point, spare);
                point.truncate(self.format.width);
            }
            Turn::Axes { rows, steps } => {
                point.resize(self.format.width, 0.0);
                words.project(vector, rows, steps, point);
            }
        }
    }

    pub(super) fn is_inner(&self) -> bool {
        self.metric == Metric::Dot
    }

    pub(super) fn is_projection(&self) -> bool {
        matches!(self.turn, Turn::Axes { .. })
    }

    pub(super) fn write(&self, prefix: &str, out: &mut ContainerWriter<impl Write>) -> io::Result<()> {
        out.add_json(&format!("{prefix}/transform"), &(self.metric, self.scale, self.format))?;
        out.add(&format!("{prefix}/centre"), bytemuck::cast_slice(&self.centre))?;
        if let Turn::Axes { rows, steps } = &self.turn {
            out.add(&format!("{prefix}/axes"), rows)?;
            out.add(&format!("{prefix}/axis-steps"), bytemuck::cast_slice(steps))?;
        }
        Ok(())
    }

    pub(super) fn open(space: &dyn Space, file: &Container, prefix: &str) -> Result<Self, Damage> {
        let (width, stretches) = (space.stand_in().map_or(0, |(_, width)| width), space.weighs_extremes());
        let section = |name| file.section(&format!("{prefix}/{name}"));
        let (metric, scale, format): (Metric, f64, Format) = section("transform")?.json()?;
        let centre = section("centre")?.to_vec()?;
        if !format.is_valid() || centre.len() != width {
            return Err(section("transform")?.damage("its transform does not fit the field"));
        }
        let turn = match file.has(&format!("{prefix}/axes")) {
            true => Turn::Axes { rows: section("axes")?.to_vec()?, steps: section("axis-steps")?.to_vec()? },
            false => Turn::rotation(width, format.width),
        };
        Ok(Self { metric, centre, scale, stretches, format, turn })
    }
}
