//! Cuts from a picture the square that a timm model sees. The arithmetic is Pillow's, on which the models were trained.

use std::ops::Range;

use serde::Deserialize;

use super::{CONFIG, Cause, Picture, require};

/// The weights of a filter are fixed-point numbers with so many bits after the point.
const FRACTION_BITS: u32 = 22;

/// timm's `pretrained_cfg`.
#[derive(Deserialize)]
pub(super) struct Square {
    /// Channels, height and width.
    input_size: [usize; 3],
    interpolation: Filter,
    /// The share of the shorter side that the square takes.
    crop_pct: f64,
    crop_mode: Option<String>,
    mean: [f32; 3],
    std: [f32; 3],
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Filter {
    Bilinear,
    Bicubic,
}

/// What makes one pixel of a line: some pixels of the source's line, and their weights.
struct Taps {
    source: Range<usize>,
    weights: Vec<i32>,
}

impl Square {
    pub fn check(&self) -> Result<(), Cause> {
        let (size @ [channels, height, width], share) = (self.input_size, self.crop_pct);
        let is_square = channels == 3 && height == width && (1..=1024).contains(&width);
        require(is_square, CONFIG, format_args!("the input_size {size:?}"))?;
        require((0.1..=1.0).contains(&share), CONFIG, format_args!("the crop_pct {share}"))?;
        let mode = self.crop_mode.as_deref().unwrap_or("center");
        require(mode == "center", CONFIG, format_args!("the crop_mode {mode:?}"))
    }

    pub fn side(&self) -> usize {
        self.input_size[2]
    }

    /// Standardised red, green and blue, row after row.
    pub fn of(&self, picture: &Picture) -> Vec<f32> {
        let (width, height) = (picture.width() as usize, picture.height() as usize);
        let [across, down] = [width, height].map(|length| self.taps(length, width.min(height)));
        let rows = down[0].source.start..down[down.len() - 1].source.end;
        let pixels = &picture.rgb().as_chunks().0[rows.start * width..rows.end * width];
        let columns = resample_and_turn(pixels, 0..width, &across);
        let standardise =
            |pixel: [u8; 3]| [0, 1, 2].map(|at| (f32::from(pixel[at]) / 255.0 - self.mean[at]) / self.std[at]);
        resample_and_turn(&columns, rows, &down).into_iter().flat_map(standardise).collect()
    }

    /// Only for the pixels inside the square, so that a long strip costs no more than any picture.
    fn taps(&self, length: usize, shorter_side: usize) -> Vec<Taps> {
        let scaled = (self.side() as f64 / self.crop_pct) as u64 * length as u64 / shorter_side as u64;
        let margin = ((scaled as f64 - self.side() as f64) / 2.0).round_ties_even();
        let step = length as f64 / scaled as f64;
        let (filter, stretch) = (self.interpolation, step.max(1.0));
        let taps_of = |pixel: usize| {
            let (centre, reach) = ((margin + pixel as f64 + 0.5) * step, filter.reach() * stretch);
            let source = (centre - reach + 0.5) as usize..length.min((centre + reach + 0.5) as usize);
            let weights = source.clone().map(|at| filter.weight((at as f64 + 0.5 - centre).abs() / stretch));
            let unit = f64::from(1 << FRACTION_BITS) / weights.clone().sum::<f64>();
            Taps { weights: weights.map(|weight| (weight * unit).round() as i32).collect(), source }
        };
        (0..self.side()).map(taps_of).collect()
    }
}

impl Filter {
    fn reach(self) -> f64 {
        match self {
            Self::Bilinear => 1.0,
            Self::Bicubic => 2.0,
        }
    }

    fn weight(self, distance: f64) -> f64 {
        match self {
            _ if distance >= self.reach() => 0.0,
            Self::Bilinear => 1.0 - distance,
            Self::Bicubic if distance < 1.0 => 1.0 + distance * distance * (1.5 * distance - 2.5),
            Self::Bicubic => 0.5 * (1.0 - distance) * (2.0 - distance).powi(2),
        }
    }
}

/// Resamples lines that each hold the `span` of a whole one, and returns them as columns.
fn resample_and_turn(pixels: &[[u8; 3]], span: Range<usize>, taps: &[Taps]) -> Vec<[u8; 3]> {
    let lines = pixels.len() / span.len();
    let mut turned = vec![[0; 3]; lines * taps.len()];
    for (column, line) in pixels.chunks_exact(span.len()).enumerate() {
        for (row, Taps { source, weights }) in taps.iter().enumerate() {
            let mut sums = [1 << (FRACTION_BITS - 1); 3];
            for (pixel, weight) in line[source.start - span.start..].iter().zip(weights) {
                sums = [0, 1, 2].map(|at| sums[at] + weight * i32::from(pixel[at]));
            }
            turned[row * lines + column] = sums.map(|sum: i32| (sum >> FRACTION_BITS).clamp(0, 255) as u8);
        }
    }
    turned
}
