//! Local descriptors in the manner of SIFT, and the search for a part of a picture.
//!
//! Indexes hold these vectors, so a change to any value needs a new [`Recipe`](crate::Recipe).

mod geometry;
mod patch;
mod place;
mod scales;
mod search;
mod spots;

use self::place::Place;
pub use self::search::SubImage;
use super::Picture;
use super::plane::{Plane, luma, resample};

/// A picture is shrunk to about this many pixels.
const PIXELS: f64 = 300_000.0;
const MAX_ENLARGEMENT: f64 = 2.0;
const MAX_SPOTS: usize = 400;

pub(super) const WIDTH: usize = patch::WIDTH + place::DIGITS;

/// What surrounds each spot, and then its place. Any first few are spread over the whole picture.
pub(super) fn describe(picture: &Picture) -> Vec<Vec<u8>> {
    let sides = [picture.width(), picture.height()].map(f64::from);
    let scale = (PIXELS / (sides[0] * sides[1])).sqrt().min(MAX_ENLARGEMENT);
    let scale = scale.min(f64::from(place::MAX_SIDE) / sides[0].max(sides[1]));
    let [width, height] = sides.map(|side| (side * scale).round().max(1.0) as usize);
    let octaves = scales::octaves(Plane { width, height, values: resample(picture, width, height, luma) });

    let described = spots::choose(&octaves, MAX_SPOTS).into_iter().map(|spot| {
        let (plane, [x, y, size]) = (&octaves[spot.octave].blurred[spot.level], spot.in_octave());
        let angle = patch::direction(plane, [x, y], size);
        let place = Place { x: spot.x, y: spot.y, size: spot.size, angle };
        patch::describe(plane, [x, y], size, angle).into_iter().chain(place.digits()).collect()
    });
    described.collect()
}
