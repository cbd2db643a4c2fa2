//! The slopes around a spot, which tell it from others at any size, angle and contrast.

use std::f32::consts::TAU;

use crate::extract::plane::Plane;

const CELLS: usize = 4;
/// A cell sums the slopes that go right, left, down and up.
pub(super) const WIDTH: usize = CELLS * CELLS * 4;
/// Slopes along a patch's side.
const SAMPLES: usize = 20;
/// A patch's side, in sizes of its spot.
const SPAN: f32 = 12.0;
/// The length of a descriptor. Few values then pass 255.
const LENGTH: f32 = 768.0;
const ANGLES: usize = 36;

/// The angle of the commonest slope.
pub(super) fn direction(plane: &Plane, centre: [f32; 2], size: f32) -> f32 {
    let mut votes = [0.0; ANGLES];
    for ([u, v], [across, down]) in slopes(plane, centre, size, 0.0) {
        let nearness = (1.0 - 7.0 * (u * u + v * v)).max(0.0).powi(2);
        if nearness > 0.0 {
            let angle = (down.atan2(across) / TAU + 1.0) * ANGLES as f32;
            let (weight, rest) = (nearness * (across * across + down * down).sqrt(), angle.fract());
            votes[angle as usize % ANGLES] += weight * (1.0 - rest);
            votes[(angle as usize + 1) % ANGLES] += weight * rest;
        }
    }
    let around = |votes: &[f32; ANGLES], at: usize| [ANGLES - 1, 0, 1].map(|step| votes[(at + step) % ANGLES]);
    for _ in 0..3 {
        votes = std::array::from_fn(|at| around(&votes, at).iter().sum());
    }
    let best = (0..ANGLES).max_by(|&a, &b| votes[a].total_cmp(&votes[b])).unwrap_or(0);
    let [before, peak, after] = around(&votes, best);
    let shift = (after - before) / (2.0 * (2.0 * peak - before - after)).max(f32::MIN_POSITIVE);
    (best as f32 + shift) * TAU / ANGLES as f32
}

/// The roots of the cells' shares of all slopes, so that `l2` compares them as Hellinger's distance does.
pub(super) fn describe(plane: &Plane, centre: [f32; 2], size: f32, angle: f32) -> [u8; WIDTH] {
    // A rim of cells takes what spills over.
    let mut sums = [[[0.0f32; 4]; CELLS + 2]; CELLS + 2];
    let cells = |offset: f32| {
        let place = (offset + 0.5) * CELLS as f32 + 0.5;
        let rest = place - f32::from(place as u8);
        [(usize::from(place as u8), 1.0 - rest), (usize::from(place as u8) + 1, rest)]
    };
    for ([u, v], [across, down]) in slopes(plane, centre, size, angle) {
        let parts = [across, -across, down, -down].map(|slope| slope.max(0.0) * (1.0 - 1.5 * (u * u + v * v)));
        for (row, by_row) in cells(v) {
            for (column, by_column) in cells(u) {
                sums[row][column].iter_mut().zip(parts).for_each(|(sum, part)| *sum += by_row * by_column * part);
            }
        }
    }
    let sums: [f32; WIDTH] = std::array::from_fn(|at| sums[1 + at / 4 / CELLS][1 + at / 4 % CELLS][at % 4]);
    let total = sums.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    sums.map(|sum| (LENGTH * (sum / total).sqrt() + 0.5) as u8)
}

/// Each sample's offset, from -0.5 to 0.5, and its slope. Both are along the axes of the turned patch.
fn slopes(plane: &Plane, [x, y]: [f32; 2], size: f32, angle: f32) -> impl Iterator<Item = ([f32; 2], [f32; 2])> {
    let (sine, cosine) = angle.sin_cos();
    let offset = |at: usize| (at as f32 - 0.5) / SAMPLES as f32 - 0.5;
    let sample = |u: f32, v: f32| {
        interpolate(plane, x + SPAN * size * (u * cosine - v * sine), y + SPAN * size * (u * sine + v * cosine))
    };
    let patch: [[f32; SAMPLES + 2]; SAMPLES + 2] =
        std::array::from_fn(|row| std::array::from_fn(|column| sample(offset(column), offset(row))));
    (0..SAMPLES * SAMPLES).map(move |at| {
        let (row, column) = (1 + at / SAMPLES, 1 + at % SAMPLES);
        let slope = [patch[row][column + 1] - patch[row][column - 1], patch[row + 1][column] - patch[row - 1][column]];
        ([offset(column), offset(row)], slope)
    })
}

fn interpolate(plane: &Plane, x: f32, y: f32) -> f32 {
    let split = |place: f32, length: usize| {
        let whole = (place as u16).min(length as u16 - 2);
        (usize::from(whole), (place - f32::from(whole)).clamp(0.0, 1.0))
    };
    let ((x, across), (y, down)) = (split(x, plane.width), split(y, plane.height));
    let along = |y| plane.at(x, y) + across * (plane.at(x + 1, y) - plane.at(x, y));
    along(y) + down * (along(y + 1) - along(y))
}
