//! A picture's look in one vector: five descriptors in the manner of MPEG-7's, each scaled by its weight.
//!
//! Indexes hold these vectors, so a change to any value needs a new [`Recipe`](crate::Recipe).

mod colour;
mod shape;

use super::Picture;
use super::plane::{Plane, luma, resample};

/// Every picture is stretched to a square of this many pixels a side.
const SIDE: usize = 128;

/// A stretch of the vector of [`Extractor::image`](super::Extractor::image).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Descriptor {
    /// What it describes.
    pub name: &'static str,
    /// How many values it has.
    pub width: usize,
    /// What those have been multiplied by.
    pub weight: f32,
}

/// The stretches in their order. `benches/run pictures weights` fits the weights.
pub const IMAGE_DESCRIPTORS: [Descriptor; 5] = [
    Descriptor { name: "colour histogram", width: colour::HISTOGRAM, weight: 0.096 },
    Descriptor { name: "colour structure", width: colour::STRUCTURE, weight: 0.018 },
    Descriptor { name: "colour layout", width: colour::LAYOUT, weight: 0.017 },
    Descriptor { name: "edge histogram", width: shape::EDGES, weight: 0.019 },
    Descriptor { name: "texture", width: shape::TEXTURE, weight: 0.032 },
];

pub(super) const WIDTH: usize = colour::HISTOGRAM + colour::STRUCTURE + colour::LAYOUT + shape::EDGES + shape::TEXTURE;

pub(super) fn describe(picture: &Picture) -> Vec<f32> {
    let pixels = resample(picture, SIDE, SIDE, |rgb| rgb);
    let plane = |value: fn([f32; 3]) -> f32| Plane {
        width: SIDE,
        height: SIDE,
        values: pixels.iter().copied().map(value).collect(),
    };
    let grey = plane(luma);
    let colours = [plane(|rgb| rgb[0]), plane(|rgb| rgb[1]), plane(|rgb| rgb[2])].map(|plane| plane.halved());
    let shades = colour::shades(&colours);
    let parts: [&[f32]; 5] = [
        &colour::histogram(&shades),
        &colour::structure(&shades, colours[0].width),
        &colour::layout(colours),
        &shape::edges(&grey),
        &shape::texture(grey),
    ];
    let weighted = parts.into_iter().zip(IMAGE_DESCRIPTORS);
    weighted.flat_map(|(values, Descriptor { weight, .. })| values.iter().map(move |value| value * weight)).collect()
}
