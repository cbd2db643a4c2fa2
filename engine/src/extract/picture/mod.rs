//! A picture's pixels, from the bytes of its file.

mod fax;
mod samples;
mod tiff;

use std::fmt::{self, Display};
use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind};

use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage};

use self::samples::over_white;
use super::plane::resample;
use crate::{Error, Result};

/// What the samples of one page may take in memory, before they become 8-bit RGB.
const MAX_SAMPLE_BYTES: u64 = 2 << 30;
const THUMBNAIL_QUALITY: u8 = 85;
const MAX_JPEG_SIDE: u32 = u16::MAX as u32;

/// The pixels of a photograph or a page: upright, opaque, and in 8-bit RGB.
#[derive(Clone, PartialEq, Eq)]
pub struct Picture(RgbImage);

impl Picture {
    /// The most pixels of a picture.
    pub const MAX_PIXELS: u64 = 500_000_000;

    /// The most pixels along one side.
    pub const MAX_SIDE: u32 = 1_000_000;

    /// The most pages of a TIFF.
    pub const MAX_PAGES: usize = 5_000;

    /// Every page of a TIFF, each decoded when it is reached. A JPEG, PNG, WebP or GIF has one: its first frame.
    pub fn pages(bytes: &[u8]) -> Result<impl Iterator<Item = Result<Self>> + Send> {
        let is_tiff = matches!(bytes, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..]);
        let (single, several) =
            if is_tiff { (None, Some(guarded(|| tiff::Pages::new(bytes))?)) } else { (Some(format_of(bytes)?), None) };
        let single = single.into_iter().map(|format| guarded(|| decode_single(bytes, format)));
        Ok(single.chain(several.into_iter().flatten()))
    }

    /// The first page.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        Self::pages(bytes)?.next().unwrap_or_else(|| Err(invalid("it has no page")))
    }

    /// Takes rows from the top, with a byte each for a pixel's red, green and blue.
    pub fn from_rgb(width: u32, height: u32, pixels: Vec<u8>) -> Result<Self> {
        check_size(width, height)?;
        let (given, wanted) = (pixels.len(), 3 * u64::from(width) * u64::from(height));
        let image = RgbImage::from_raw(width, height, pixels).filter(|_| given as u64 == wanted);
        image.map(Self).ok_or_else(|| invalid(format!("{width} × {height} pixels take {wanted} bytes, not {given}")))
    }

    /// In pixels.
    pub fn width(&self) -> u32 {
        self.0.width()
    }

    /// In pixels.
    pub fn height(&self) -> u32 {
        self.0.height()
    }

    /// The pixels, as [`from_rgb`](Self::from_rgb) takes them.
    pub fn rgb(&self) -> &[u8] {
        self.0.as_raw()
    }

    /// A JPEG with no side over `longest_side`, and no metadata. A small picture is not enlarged.
    pub fn thumbnail(&self, longest_side: u32) -> Result<Vec<u8>> {
        let longest = f64::from(self.width().max(self.height()));
        let scale = (f64::from(longest_side.min(MAX_JPEG_SIDE)) / longest).min(1.0);
        let [width, height] =
            [self.width(), self.height()].map(|side| (f64::from(side) * scale).round().max(1.0) as u32);
        let pixels = resample(self, width as usize, height as usize, |rgb| rgb.map(|value| (value + 0.5) as u8));
        let mut jpeg = Vec::new();
        let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, THUMBNAIL_QUALITY);
        encoder.encode(pixels.as_flattened(), width, height, image::ExtendedColorType::Rgb8).map_err(invalid)?;
        Ok(jpeg)
    }

    fn upright(self, orientation: Orientation) -> Self {
        let mut image = DynamicImage::ImageRgb8(self.0);
        image.apply_orientation(orientation);
        Self(image.into_rgb8())
    }
}

impl fmt::Debug for Picture {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Picture({} × {})", self.width(), self.height())
    }
}

fn invalid(cause: impl Display) -> Error {
    Error::InvalidPicture(cause.to_string().trim_end().to_owned())
}

/// The decoders assert some things that a damaged file can break.
pub(super) fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(invalid("it is damaged")))
}

fn check_size(width: u32, height: u32) -> Result<()> {
    let limit = match u64::from(width) * u64::from(height) {
        0 => "a picture has at least one".to_owned(),
        pixels if pixels > Picture::MAX_PIXELS => format!("the limit is {} million", Picture::MAX_PIXELS / 1_000_000),
        _ if width.max(height) > Picture::MAX_SIDE => format!("a side has at most {}", Picture::MAX_SIDE),
        _ => return Ok(()),
    };
    Err(invalid(format!("it has {width} × {height} pixels, but {limit}")))
}

fn check_samples(bytes: u64) -> Result<()> {
    let fault = || format!("its samples take {} MiB, but the limit is {}", bytes >> 20, MAX_SAMPLE_BYTES >> 20);
    if bytes <= MAX_SAMPLE_BYTES { Ok(()) } else { Err(invalid(fault())) }
}

fn format_of(bytes: &[u8]) -> Result<ImageFormat> {
    if let Ok(format @ (ImageFormat::Jpeg | ImageFormat::Png | ImageFormat::WebP | ImageFormat::Gif)) =
        image::guess_format(bytes)
    {
        return Ok(format);
    }
    Err(invalid(match bytes.get(4..12).unwrap_or_default() {
        _ if bytes.is_empty() => "it is empty",
        _ if bytes.starts_with(b"%PDF-") => {
            "it is a PDF; render its pages first, as with `pdftoppm -r 150 -png FILE.pdf page`"
        }
        b"ftypheic" | b"ftypheix" | b"ftyphevc" | b"ftypmif1" | b"ftypmsf1" | b"ftypavif" => {
            "it is HEIC or AVIF; convert it first, as with `heif-convert FILE photo.jpg`"
        }
        _ => "it is not JPEG, PNG, WebP, GIF or TIFF; convert it to one of those",
    }))
}

/// Has read the header alone.
pub(super) fn decoder(bytes: &[u8], format: ImageFormat) -> Result<impl ImageDecoder> {
    let (mut reader, mut limits) = (ImageReader::with_format(Cursor::new(bytes), format), Limits::no_limits());
    limits.max_alloc = Some(MAX_SAMPLE_BYTES);
    reader.limits(limits);
    reader.into_decoder().map_err(invalid)
}

fn decode_single(bytes: &[u8], format: ImageFormat) -> Result<Picture> {
    let mut decoder = decoder(bytes, format)?;
    let (width, height) = decoder.dimensions();
    check_size(width, height)?;
    check_samples(decoder.total_bytes())?;
    // Damaged metadata leave the pixels good.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let image = DynamicImage::from_decoder(decoder).map_err(invalid)?;
    let pixels = if image.color().has_alpha() {
        let rgba = image.into_rgba8();
        let blend = |&[red, green, blue, alpha]: &[u8; 4]| over_white([red, green, blue], alpha);
        Vec::from_iter(rgba.as_raw().as_chunks().0.iter().map(blend)).into_flattened()
    } else {
        image.into_rgb8().into_raw()
    };
    Ok(Picture::from_rgb(width, height, pixels)?.upright(orientation))
}
