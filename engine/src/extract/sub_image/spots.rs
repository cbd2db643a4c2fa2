//! The spots that are lighter or darker than their surroundings, each at its own size.

use super::scales::{LEVELS, Octave, blur_at};
use crate::extract::plane::Plane;

/// In grey levels. It is low, so that a part of a sky or of a blurred background has spots too.
const LEAST_CONTRAST: f32 = 0.05;
/// A spot that is so much longer than wide could slide along its edge.
const MAX_ELONGATION: f32 = 15.0;
const MARGIN: usize = 3;
/// Choosing among spots takes the square of their number.
const MAX_CANDIDATES: usize = 6_000;

#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub octave: usize,
    pub level: usize,
    /// These three are in pixels of the first octave.
    pub x: f32,
    pub y: f32,
    pub size: f32,
    strength: f32,
}

impl Spot {
    pub fn in_octave(&self) -> [f32; 3] {
        [self.x, self.y, self.size].map(|length| length / (1 << self.octave) as f32)
    }
}

/// The spots that are farthest from any stronger one, in that order. A crop so keeps those that it has of the whole.
pub(super) fn choose(octaves: &[Octave], most: usize) -> Vec<Spot> {
    let mut spots = Vec::new();
    for (number, octave) in octaves.iter().enumerate() {
        for (layers, level) in octave.differences.array_windows().zip(1..=LEVELS) {
            spots.extend(extremes(layers).filter_map(|(x, y)| locate(layers, (number, level), x, y)));
        }
    }
    spots.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    spots.truncate(MAX_CANDIDATES);
    let room = |(rank, spot): (usize, &Spot)| {
        let squares = spots[..rank].iter().map(|other| (other.x - spot.x).powi(2) + (other.y - spot.y).powi(2));
        (squares.fold(f32::INFINITY, f32::min), *spot)
    };
    let mut spaced = Vec::from_iter(spots.iter().enumerate().map(room));
    spaced.sort_by(|a, b| b.0.total_cmp(&a.0));
    spaced.into_iter().take(most).map(|(_, spot)| spot).collect()
}

/// The pixels of the middle layer that exceed their 26 neighbours.
fn extremes(layers: &[Plane; 3]) -> impl Iterator<Item = (usize, usize)> {
    let middle = &layers[1];
    (MARGIN..middle.height - MARGIN).flat_map(move |y| {
        let inner = &middle.row(y)[MARGIN - 1..middle.width - MARGIN + 1];
        let is_extreme = move |&(&[left, value, right], x): &(&[f32; 3], usize)| {
            let is_beyond = |other: &f32| (value - other) * value >= 0.0;
            let rows_within =
                |layer: &Plane| (y - 1..=y + 1).all(|y| layer.row(y)[x - 1..=x + 1].iter().all(is_beyond));
            (value - left) * (value - right) >= 0.0
                && value.abs() > LEAST_CONTRAST
                && [1, 0, 2].into_iter().all(|layer| rows_within(&layers[layer]))
        };
        inner.array_windows().zip(MARGIN..).filter(is_extreme).map(move |(_, x)| (x, y))
    })
}

/// Finds the peak between pixels and levels, unless it is a ridge.
fn locate([finer, layer, coarser]: &[Plane; 3], (octave, level): (usize, usize), x: usize, y: usize) -> Option<Spot> {
    let value = layer.at(x, y);
    let slope_and_bend = |before: f32, after: f32| ((after - before) / 2.0, before + after - 2.0 * value);
    let (dx, xx) = slope_and_bend(layer.at(x - 1, y), layer.at(x + 1, y));
    let (dy, yy) = slope_and_bend(layer.at(x, y - 1), layer.at(x, y + 1));
    let (ds, ss) = slope_and_bend(finer.at(x, y), coarser.at(x, y));
    let xy = (layer.at(x + 1, y + 1) - layer.at(x - 1, y + 1) - layer.at(x + 1, y - 1) + layer.at(x - 1, y - 1)) / 4.0;
    let determinant = xx * yy - xy * xy;
    if (xx + yy).powi(2) * MAX_ELONGATION >= (MAX_ELONGATION + 1.0).powi(2) * determinant || ss == 0.0 {
        return None;
    }
    let shifts = [(xy * dy - yy * dx) / determinant, (xy * dx - xx * dy) / determinant, -ds / ss];
    let [across, down, up] = shifts.map(|shift| shift.clamp(-1.0, 1.0));
    let step = (1 << octave) as f32;
    let size = blur_at(level as f32 + up) * step;
    // Large spots outlast shrinking and compression.
    let strength = value.abs() * size;
    Some(Spot { octave, level, x: (x as f32 + across) * step, y: (y as f32 + down) * step, size, strength })
}
