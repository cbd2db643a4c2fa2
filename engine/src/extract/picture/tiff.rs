//! The pages of a TIFF.

use std::borrow::Cow;
use std::io::Cursor;

use image::metadata::Orientation;
use tiff::decoder::{DecodingResult, Limits};
use tiff::tags::{ByteOrder, Tag};
use tiff::{ColorType, TiffError};

use super::samples::{Alpha, Colours, to_bytes};
use super::{MAX_SAMPLE_BYTES, Picture, check_samples, check_size, fax, guarded, invalid};
use crate::{Error, Result};

/// Pages can share their data, so that a small file could take days.
const MAX_PIXELS_IN_ALL: u64 = 50_000_000_000;
/// The bits of `NewSubfileType` that mark a preview or a mask of another page.
const NO_PAGE: u32 = 0b101;
const BLACK_IS_ZERO: u16 = 1;
const PALETTE: u16 = 3;
const LOWEST_BIT_FIRST: u16 = 2;

pub(super) type Decoder<'a> = tiff::decoder::Decoder<Cursor<Cow<'a, [u8]>>>;

pub(super) struct Pages<'a> {
    decoder: Decoder<'a>,
    /// The number of each page's directory.
    directories: Vec<usize>,
    done: usize,
}

impl<'a> Pages<'a> {
    /// Checks the size of every page.
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let mut limits = Limits::default();
        limits.decoding_buffer_size = MAX_SAMPLE_BYTES as usize;
        limits.intermediate_buffer_size = MAX_SAMPLE_BYTES as usize;
        let mut decoder = Decoder::new(Cursor::new(bytes.into())).map_err(fault)?.with_limits(limits);
        let (mut directories, mut pixels) = (Vec::new(), 0);
        for directory in 0.. {
            if directory == 0 || number::<u32>(&mut decoder, Tag::NewSubfileType)?.unwrap_or(0) & NO_PAGE == 0 {
                let (width, height) = decoder.dimensions().map_err(fault)?;
                check_size(width, height)?;
                pixels += u64::from(width) * u64::from(height);
                directories.push(directory);
            }
            if directories.len() > Picture::MAX_PAGES || pixels > MAX_PIXELS_IN_ALL {
                let (pages, billions) = (Picture::MAX_PAGES, MAX_PIXELS_IN_ALL / 1_000_000_000);
                return Err(invalid(format!("it has over {pages} pages or {billions} billion pixels; split it")));
            }
            if !decoder.more_images() {
                break;
            }
            decoder.next_image().map_err(|error| on_page(directories.len() + 1, fault(error)))?;
        }
        Ok(Self { decoder, directories, done: 0 })
    }

    fn read(&mut self, directory: usize) -> Result<Picture> {
        let decoder = &mut self.decoder;
        decoder.seek_to_image(directory).map_err(fault)?;
        let (width, height) = decoder.dimensions().map_err(fault)?;
        let orientation = number(decoder, Tag::Orientation).ok().flatten().and_then(Orientation::from_exif);
        let coding = fax::Coding::of(decoder)?;
        toggle_bit_order(decoder)?;
        let pixels = match coding {
            Some(coding) => coding.read(decoder),
            None => read_samples(decoder, directory),
        };
        // Another page may have the same data.
        let pixels = toggle_bit_order(decoder).and(pixels)?;
        Ok(Picture::from_rgb(width, height, pixels)?.upright(orientation.unwrap_or(Orientation::NoTransforms)))
    }
}

impl Iterator for Pages<'_> {
    type Item = Result<Picture>;

    fn next(&mut self) -> Option<Self::Item> {
        let directory = *self.directories.get(self.done)?;
        self.done += 1;
        let page = guarded(|| self.read(directory));
        Some(page.map_err(|error| if self.directories.len() > 1 { on_page(self.done, error) } else { error }))
    }
}

fn on_page(page: usize, error: Error) -> Error {
    match error {
        Error::InvalidPicture(cause) => invalid(format!("page {page}: {cause}")),
        other => other,
    }
}

pub(super) fn fault(error: TiffError) -> Error {
    match error {
        TiffError::UnsupportedError(what) => invalid(format!("this kind of TIFF is not read ({what}); save it as PNG")),
        _ => invalid(format!("the TIFF is damaged ({error})")),
    }
}

pub(super) fn number<T: TryFrom<u64>>(decoder: &mut Decoder, tag: Tag) -> Result<Option<T>> {
    decoder.find_tag_unsigned(tag).map_err(fault)
}

fn read_samples(decoder: &mut Decoder, directory: usize) -> Result<Vec<u8>> {
    let mut palette = None;
    if number(decoder, Tag::PhotometricInterpretation)? == Some(PALETTE) {
        palette = Some(Colours::palette(&decoder.get_tag_u16_vec(Tag::ColorMap).map_err(fault)?)?);
        relabel_as_grey(decoder);
        decoder.seek_to_image(directory).map_err(fault)?;
    }
    let kind = decoder.colortype().map_err(fault)?;
    let colours = match kind {
        ColorType::Gray(_) | ColorType::GrayA(_) | ColorType::Multiband { .. } => palette.unwrap_or(Colours::Grey),
        ColorType::RGB(_) | ColorType::RGBA(_) => Colours::Rgb,
        ColorType::CMYK(_) | ColorType::CMYKA(_) => Colours::Cmyk,
        ColorType::YCbCr(_) => Colours::YCbCr,
        _ => return Err(invalid(format!("its colours are {kind:?}, which is not read; save it as RGB"))),
    };
    let samples = usize::from(kind.num_samples());
    let alpha = match decoder.find_tag_unsigned_vec::<u16>(Tag::ExtraSamples).map_err(fault)?.as_deref() {
        _ if samples == colours.samples() => Alpha::Absent,
        Some([1, ..]) => Alpha::Premultiplied,
        Some([2, ..]) => Alpha::Straight,
        None if matches!(kind, ColorType::RGBA(_)) => Alpha::Straight,
        _ => Alpha::Absent,
    };

    let (width, height) = decoder.dimensions().map_err(fault)?;
    let (width, pixels) = (width as usize, width as usize * height as usize);
    check_samples(pixels as u64 * samples as u64 * u64::from(kind.bit_depth().div_ceil(8)))?;
    let mut buffer = DecodingResult::U8(Vec::new());
    let is_planar = decoder.read_image_to_buffer(&mut buffer).map_err(fault)?.planes > 1;
    let (pixel_step, sample_step) = if is_planar { (1, pixels) } else { (samples, 1) };
    let bytes = to_bytes(buffer, kind.bit_depth(), width * pixel_step)?;
    if bytes.len() != pixels * samples {
        return Err(invalid("the TIFF is damaged (its samples do not fill it)"));
    }
    if matches!(colours, Colours::Rgb) && pixel_step == 3 {
        return Ok(bytes);
    }
    let pixel = |at: usize| colours.pixel(alpha, |sample| bytes[at * pixel_step + sample * sample_step]);
    Ok(Vec::from_iter((0..pixels).map(pixel)).into_flattened())
}

/// Fax software writes each byte's lowest bit first, which the decoder ignores. This turns them in a copy of the file.
fn toggle_bit_order(decoder: &mut Decoder) -> Result<()> {
    if number(decoder, Tag::FillOrder)? != Some(LOWEST_BIT_FIRST) {
        return Ok(());
    }
    for tags in [[Tag::StripOffsets, Tag::StripByteCounts], [Tag::TileOffsets, Tag::TileByteCounts]] {
        let [starts, lengths] = tags.map(|tag| decoder.find_tag_unsigned_vec::<usize>(tag).map_err(fault));
        let file = decoder.inner().get_mut().to_mut();
        for (start, length) in starts?.into_iter().flatten().zip(lengths?.into_iter().flatten()) {
            file.iter_mut().skip(start).take(length).for_each(|byte| *byte = byte.reverse_bits());
        }
    }
    Ok(())
}

/// The decoder refuses a palette's indices, but reads the same samples if a copy of the file calls them grey.
fn relabel_as_grey(decoder: &mut Decoder) {
    let is_big_endian = decoder.byte_order() == ByteOrder::BigEndian;
    let short = |value: u16| if is_big_endian { value.to_be_bytes() } else { value.to_le_bytes() };
    let start = decoder.ifd_pointer().map_or(0, |pointer| pointer.0 as usize);
    let file = decoder.inner().get_mut().to_mut();
    let is_big_tiff = file[2..4] == short(43);
    let (count_bytes, entry_bytes, value_at) = if is_big_tiff { (8, 20, 12) } else { (2, 12, 8) };
    let mut entries = file.get_mut(start + count_bytes..).unwrap_or_default().chunks_exact_mut(entry_bytes);
    if let Some(entry) = entries.find(|entry| entry[..2] == short(Tag::PhotometricInterpretation.to_u16())) {
        entry[value_at..][..2].copy_from_slice(&short(BLACK_IS_ZERO));
    }
}
