//! Pictures at the size that descriptors work on.

use super::Picture;

/// So many bytes add up within 16 bits.
const ROWS_IN_A_TOTAL: usize = 256;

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
    let mut totals = vec![0u16; 3 * old_width];
    for y in 0..height {
        // Whole rows are added first, since that vectorises and is most of the work.
        sums.fill(0.0);
        let (first, weights) = shares(y, height, old_height);
        let mut rows = picture.rgb().chunks_exact(3 * old_width).skip(first);
        // Rows of equal weight add up faster as integers.
        for run in weights.chunk_by(f32::eq).flat_map(|run| run.chunks(ROWS_IN_A_TOTAL)) {
            totals.fill(0);
            for row in rows.by_ref().take(run.len()) {
                totals.iter_mut().zip(row).for_each(|(total, &value)| *total += u16::from(value));
            }
            let weight = run[0];
            sums.iter_mut().zip(&totals).for_each(|(sum, &total)| *sum += weight * f32::from(total));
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
