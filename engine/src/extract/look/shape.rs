//! A picture's edges and texture, each measured against its own contrast.

use std::f32::consts::SQRT_2;

use crate::extract::plane::Plane;

const REGIONS: usize = 4;
/// Upright, level, the two diagonals, and none of those.
const DIRECTIONS: usize = 5;
pub(super) const EDGES: usize = REGIONS * REGIONS * DIRECTIONS;

const SCALES: usize = 4;
/// The steps across and down of each filter.
const STEPS: [(isize, usize); 4] = [(1, 0), (0, 1), (1, 1), (-1, 1)];
pub(super) const TEXTURE: usize = 2 * SCALES * STEPS.len() + 1;

/// Differences of so few grey levels are mostly the noise of rounding and compression.
const NOISE: f32 = 0.5;

/// For each region and direction, the root of the share of the two by two blocks that have such an edge.
pub(super) fn edges(grey: &Plane) -> [f32; EDGES] {
    let across = grey.width / 2;
    let mut blocks = Vec::with_capacity(across * across);
    for y in 0..across {
        let corners = grey.row(2 * y).as_chunks().0.iter().zip(grey.row(2 * y + 1).as_chunks().0);
        blocks.extend(corners.map(|([a, b], [c, d])| {
            let answers = [a - b + c - d, a + b - c - d, SQRT_2 * (a - d), SQRT_2 * (b - c), 2.0 * (a - b - c + d)];
            let stronger = |best: (usize, f32), next: (usize, f32)| if next.1 > best.1 { next } else { best };
            answers.map(f32::abs).into_iter().enumerate().fold((0, 0.0), stronger)
        }));
    }
    // An edge of this strength counts a half.
    let usual = blocks.iter().map(|(_, strength)| strength).sum::<f32>() / blocks.len() as f32 / 2.0 + NOISE;
    let (mut counts, side) = ([0.0; EDGES], across / REGIONS);
    for (run, blocks) in blocks.chunks(side).enumerate() {
        let region = run / across * REGIONS + run % REGIONS;
        for &(direction, strength) in blocks {
            counts[region * DIRECTIONS + direction] += strength / (strength + usual);
        }
    }
    counts.map(|count: f32| count.sqrt() / side as f32)
}

/// The mean and the deviation of the answers to a band filter, at each scale and direction. Last comes their level.
pub(super) fn texture(mut grey: Plane) -> Vec<f32> {
    let mut energies = Vec::with_capacity(TEXTURE);
    for _ in 0..SCALES {
        energies.extend(STEPS.into_iter().flat_map(|step| energy(&grey, step)));
        grey = grey.halved();
    }
    let level = energies.iter().sum::<f32>() / energies.len() as f32 + NOISE;
    energies.iter().map(|energy| (energy / level).sqrt()).chain([level.ln()]).collect()
}

/// Of the second differences along a step.
fn energy(grey: &Plane, (across, down): (isize, usize)) -> [f32; 2] {
    let inner = grey.width - 2;
    // A sum for each column, so that the loop vectorises.
    let (mut sums, mut squares) = (vec![0.0f32; inner], vec![0.0f32; inner]);
    for y in 1..grey.height - 1 {
        let (before, after) =
            (&grey.row(y - down)[(1 - across) as usize..], &grey.row(y + down)[(1 + across) as usize..]);
        let answers = before.iter().zip(&grey.row(y)[1..]).zip(after).map(|((a, b), c)| (a + c - 2.0 * b).abs());
        for ((sum, square), answer) in sums.iter_mut().zip(&mut squares).zip(answers) {
            (*sum, *square) = (*sum + answer, *square + answer * answer);
        }
    }
    let [mean, square] = [sums, squares].map(|sums| sums.iter().sum::<f32>() / (inner * (grey.height - 2)) as f32);
    [mean, (square - mean * mean).max(0.0).sqrt()]
}
