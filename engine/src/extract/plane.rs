//! Pictures at the size that descriptors work on.

use super::Picture;

/// One value for each pixel, row by row.
#[derive(Clone)]
pub(super) struct Plane {
    pub width: usize,
    pub height: usize,
    pub values: Vec<f32>,
}

impl Plane {
    pub fn at(&self, x: usize, y: usize) -> f32 {
        self.values[y * self.width + x]
    }

    pub fn row(&self, y: usize) -> &[f32] {
        &self.values[y * self.width..][..self.width]
    }

    /// The mean of each two by two pixels. An odd last row or column is dropped.
    pub fn halved(&self) -> Self {
        let (width, height) = (self.width / 2, self.height / 2);
        let mut values = Vec::with_capacity(width * height);
        for y in 0..height {
            let blocks = self.row(2 * y).as_chunks().0.iter().zip(self.row(2 * y + 1).as_chunks().0);
            values.extend(blocks.map(|([a, b], [c, d])| (a + b + c + d) / 4.0));
        }
        Self { width, height, values }
    }
}

pub(super) fn luma([red, green, blue]: [f32; 3]) -> f32 {
    0.299 * red + 0.587 * green + 0.114 * blue
}

/// Stretches a picture to this size, and converts each new pixel, which is the mean of the area that it covers.
pub(super) fn resample<T>(picture: &Picture, width: usize, height: usize, convert: impl Fn([f32; 3]) -> T) -> Vec<T> {
    let (old_width, old_height) = (picture.width() as usize, picture.height() as usize);
    let columns = Vec::from_iter((0..width).map(|x| shares(x, width, old_width)));
    let (mut sums, mut pixels) = (vec![0.0f32; 3 * old_width], Vec::with_capacity(width * height));
    for y in 0..height {
        // Whole rows are added first, since that vectorises and is most of the work.
        sums.fill(0.0);
        let (first, weights) = shares(y, height, old_height);
        for (row, weight) in picture.rgb().chunks_exact(3 * old_width).skip(first).zip(weights) {
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += weight * f32::from(value));
        }
        pixels.extend(columns.iter().map(|(first, weights)| {
            let mut mean = [0.0; 3];
            for ([red, green, blue], weight) in sums.as_chunks().0[*first..].iter().zip(weights) {
                mean = [mean[0] + weight * red, mean[1] + weight * green, mean[2] + weight * blue];
            }
            convert(mean)
        }));
    }
    pixels
}

/// The first of the `old` places that one of the `new` covers, and its share of each.
fn shares(place: usize, new: usize, old: usize) -> (usize, Vec<f32>) {
    let step = old as f64 / new as f64;
    // A box of at least one pixel interpolates linearly where it enlarges.
    let (centre, reach) = ((place as f64 + 0.5) * step, step.max(1.0) / 2.0);
    let (start, end) = ((centre - reach).max(0.0), (centre + reach).min(old as f64));
    let share = |at: usize| ((end.min(at as f64 + 1.0) - start.max(at as f64)) / (end - start)) as f32;
    (start as usize, (start as usize..end.ceil() as usize).map(share).collect())
}
