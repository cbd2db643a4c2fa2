//! A picture under ever more blur.

use crate::extract::plane::Plane;

/// So many levels double the blur.
pub(super) const LEVELS: usize = 3;
/// The blur of an octave's first level, in its pixels.
const FIRST_BLUR: f32 = 1.6;
/// What a picture is taken to have already.
const OWN_BLUR: f32 = 0.5;
const LEAST_SIDE: usize = 12;

/// Each octave has every second row and column of the one before.
pub(super) struct Octave {
    pub blurred: Vec<Plane>,
    /// Between each level and the next.
    pub differences: Vec<Plane>,
}

pub(super) fn blur_at(level: f32) -> f32 {
    FIRST_BLUR * (level / LEVELS as f32).exp2()
}

pub(super) fn octaves(grey: Plane) -> Vec<Octave> {
    let (mut octaves, mut first) = (Vec::new(), blur(&grey, OWN_BLUR, FIRST_BLUR));
    while first.width.min(first.height) >= LEAST_SIDE {
        let mut blurred = vec![first];
        for level in 0..LEVELS + 2 {
            blurred.push(blur(&blurred[level], blur_at(level as f32), blur_at(level as f32 + 1.0)));
        }
        first = thinned(&blurred[LEVELS]);
        let difference = |[fine, coarse]: &[Plane; 2]| Plane {
            values: coarse.values.iter().zip(&fine.values).map(|(a, b)| a - b).collect(),
            ..*fine
        };
        octaves.push(Octave { differences: blurred.array_windows().map(difference).collect(), blurred });
    }
    octaves
}

fn thinned(plane: &Plane) -> Plane {
    let values = plane.values.chunks(plane.width).step_by(2).flat_map(|row| row.iter().step_by(2)).copied().collect();
    Plane { width: plane.width.div_ceil(2), height: plane.height.div_ceil(2), values }
}

/// Raises a Gaussian blur. The border's pixels go on outside it.
fn blur(plane: &Plane, from: f32, to: f32) -> Plane {
    let (variance, width) = (to * to - from * from, plane.width);
    let reach = (3.0 * variance.sqrt()).ceil() as usize;
    let mut taps = Vec::from_iter((0..=reach).map(|step| (-((step * step) as f32) / (2.0 * variance)).exp()));
    let total = 2.0 * taps.iter().sum::<f32>() - taps[0];
    taps.iter_mut().for_each(|tap| *tap /= total);

    let (mut values, mut padded) = (vec![0.0; plane.values.len()], vec![0.0; width + 2 * reach]);
    for (y, row) in values.chunks_exact_mut(width).enumerate() {
        let above_and_below = |step| [y.saturating_sub(step), (y + step).min(plane.height - 1)].map(|y| plane.row(y));
        convolve(&mut padded[reach..][..width], &taps, above_and_below);
        let (left, right) = (padded[reach], padded[reach + width - 1]);
        padded[..reach].fill(left);
        padded[reach + width..].fill(right);
        convolve(row, &taps, |step| [&padded[reach - step..], &padded[reach + step..]]);
    }
    Plane { values, ..*plane }
}

/// `sides` gives the values at so many steps before and after.
fn convolve<'a>(sums: &mut [f32], taps: &[f32], sides: impl Fn(usize) -> [&'a [f32]; 2]) {
    sums.iter_mut().zip(sides(0)[0]).for_each(|(sum, value)| *sum = taps[0] * value);
    for (step, tap) in taps.iter().enumerate().skip(1) {
        let [before, after] = sides(step);
        sums.iter_mut().zip(before.iter().zip(after)).for_each(|(sum, (a, b))| *sum += tap * (a + b));
    }
}
