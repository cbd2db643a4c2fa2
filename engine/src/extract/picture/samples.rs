//! From a file's samples to 8-bit RGB.

use tiff::decoder::DecodingResult;

use super::invalid;
use crate::Result;

/// What the first samples of a pixel mean.
pub(super) enum Colours {
    Grey,
    Rgb,
    Cmyk,
    YCbCr,
    /// By the sample as [`to_bytes`] gives it.
    Palette(Box<[[u8; 3]; 256]>),
}

/// What the sample after those means.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Alpha {
    Absent,
    Straight,
    Premultiplied,
}

impl Colours {
    /// From a TIFF's colour map: all its reds, then its greens, then its blues.
    pub fn palette(map: &[u16]) -> Result<Self> {
        let entries = map.len() / 3;
        if !(2..=256).contains(&entries) {
            return Err(invalid(format!("its palette has {entries} colours, but from 2 to 256 are read")));
        }
        let colour = |byte: usize| [0, 1, 2].map(|part| (map[part * entries + byte * (entries - 1) / 255] >> 8) as u8);
        Ok(Self::Palette(Box::new(std::array::from_fn(colour))))
    }

    pub fn samples(&self) -> usize {
        match self {
            Self::Grey | Self::Palette(_) => 1,
            Self::Rgb | Self::YCbCr => 3,
            Self::Cmyk => 4,
        }
    }

    /// `sample` gives one of the pixel's samples by its number.
    pub fn pixel(&self, alpha: Alpha, sample: impl Fn(usize) -> u8) -> [u8; 3] {
        let rgb = match self {
            Self::Grey => [sample(0); 3],
            Self::Rgb => [0, 1, 2].map(&sample),
            Self::Cmyk => [0, 1, 2].map(|ink| times(!sample(ink), !sample(3))),
            Self::Palette(colours) => colours[usize::from(sample(0))],
            Self::YCbCr => {
                let [blue, red] = [1, 2].map(|part| f32::from(sample(part)) - 128.0);
                [1.402 * red, -0.344 * blue - 0.714 * red, 1.772 * blue]
                    .map(|by| (f32::from(sample(0)) + by + 0.5) as u8)
            }
        };
        match alpha {
            Alpha::Absent => rgb,
            Alpha::Straight => over_white(rgb, sample(self.samples())),
            Alpha::Premultiplied => rgb.map(|value| value.saturating_add(!sample(self.samples()))),
        }
    }
}

pub(super) fn over_white(rgb: [u8; 3], alpha: u8) -> [u8; 3] {
    rgb.map(|value| !times(!value, alpha))
}

/// The product of two fractions of 255.
fn times(a: u8, b: u8) -> u8 {
    ((u16::from(a) * u16::from(b) + 127) / 255) as u8
}

/// A byte for each sample, with 255 for the most. Each row of `row_samples` starts on a byte.
pub(super) fn to_bytes(samples: DecodingResult, bits: u8, row_samples: usize) -> Result<Vec<u8>> {
    let fraction = |value: f32| (value * 255.0 + 0.5) as u8;
    Ok(match (samples, bits) {
        (DecodingResult::U8(samples), 8) => samples,
        (DecodingResult::U8(packed), 1 | 2 | 4) => {
            let (bits, most) = (usize::from(bits), (1u8 << bits) - 1);
            let unpack = |row: &[u8], at: usize| (row[at / 8] >> (8 - bits - at % 8) & most) * (255 / most);
            let rows = packed.chunks_exact((row_samples * bits).div_ceil(8));
            rows.flat_map(|row| (0..row_samples).map(move |sample| unpack(row, sample * bits))).collect()
        }
        (DecodingResult::U16(samples), 16) => samples.iter().map(|sample| (sample >> 8) as u8).collect(),
        (DecodingResult::U32(samples), 32) => samples.iter().map(|sample| (sample >> 24) as u8).collect(),
        (DecodingResult::F16(samples), _) => samples.iter().map(|sample| fraction(sample.to_f32())).collect(),
        (DecodingResult::F32(samples), _) => samples.iter().copied().map(fraction).collect(),
        _ => {
            return Err(invalid(format!(
                "its {bits}-bit samples are of a kind that is not read; save it with 8 or 16"
            )));
        }
    })
}
