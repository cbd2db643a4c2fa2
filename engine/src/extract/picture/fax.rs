//! A TIFF's fax pages. The TIFF decoder lacks Group 3.

use fax::decoder::{decode_g3, decode_g4};
use tiff::tags::Tag;

use super::invalid;
use super::tiff::{Decoder, fault, number};
use crate::Result;

const T4_OPTIONS: Tag = Tag::Unknown(292);
/// Six ends of line end a Group 3 page, but a TIFF's strips leave them out.
const END_OF_PAGE: [u8; 14] = [0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 0];

#[derive(Clone, Copy)]
pub(super) enum Coding {
    Group3,
    Group4,
}

impl Coding {
    /// `None` unless the page is a fax in strips.
    pub fn of(decoder: &mut Decoder) -> Result<Option<Self>> {
        Ok(match number::<u16>(decoder, Tag::Compression)? {
            _ if number::<u32>(decoder, Tag::TileWidth)?.is_some() => None,
            Some(3) if number::<u32>(decoder, T4_OPTIONS)?.unwrap_or(0) & 1 == 1 => {
                return Err(invalid(
                    "it is a two-dimensional Group 3 fax; convert it, as with `tiffcp -c g4 FILE NEW`",
                ));
            }
            Some(3) => Some(Self::Group3),
            Some(4) => Some(Self::Group4),
            _ => None,
        })
    }

    /// The page in RGB.
    pub fn read(self, decoder: &mut Decoder) -> Result<Vec<u8>> {
        let (width, height) = decoder.dimensions().map_err(fault)?;
        let strip_height = decoder.chunk_dimensions().1.min(height);
        let paper = if number(decoder, Tag::PhotometricInterpretation)? == Some(0u16) { 255 } else { 0 };
        let starts = decoder.get_tag_u64_vec(Tag::StripOffsets).map_err(fault)?;
        let lengths = decoder.get_tag_u64_vec(Tag::StripByteCounts).map_err(fault)?;

        let (file, row_bytes) = (decoder.inner().get_ref(), 3 * width as usize);
        let mut pixels = vec![paper; row_bytes * height as usize];
        let damaged = || invalid("the TIFF is damaged (its fax data are cut short or garbled)");
        let strips = pixels.chunks_mut(row_bytes * strip_height as usize);
        for (strip, (start, length)) in strips.zip(starts.into_iter().zip(lengths)) {
            let coded = file.get(start as usize..).and_then(|rest| rest.get(..length as usize)).ok_or_else(damaged)?;
            let coded = coded.iter().copied();
            let mut rows = strip.chunks_exact_mut(row_bytes);
            let lines = rows.len() as u32;
            let paint = |changes: &[u32]| rows.next().into_iter().for_each(|row| ink(row, changes, !paper));
            match self {
                Self::Group3 => decode_g3(coded.chain(END_OF_PAGE), paint),
                Self::Group4 => decode_g4(coded.chain([0; 4]), width, Some(lines), paint),
            };
            if rows.len() > 0 {
                return Err(damaged());
            }
        }
        Ok(pixels)
    }
}

/// `changes` are the places where ink starts and stops in turn.
fn ink(row: &mut [u8], changes: &[u32], ink: u8) {
    let length = row.len();
    let place = |change: Option<&u32>| change.map_or(length, |&change| length.min(3 * change as usize));
    for run in changes.chunks(2) {
        row.get_mut(place(run.first())..place(run.get(1))).unwrap_or_default().fill(ink);
    }
}
