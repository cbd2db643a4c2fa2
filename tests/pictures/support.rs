//! Pictures made for the tests.

use std::io::Cursor;

use exif::experimental::Writer;
use exif::{Field, In, Tag, Value};
use fastrand::Rng;
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageEncoder, ImageFormat, Rgb, RgbImage};
use pivotry::extract::Picture;

/// Discs of many sizes and colours.
pub fn scene(seed: u64, width: u32, height: u32) -> RgbImage {
    let mut rng = Rng::with_seed(seed);
    let mut image = RgbImage::from_pixel(width, height, Rgb([rng.u8(..200), rng.u8(..200), rng.u8(..200)]));
    for number in 0..400 {
        let radius = (width / (4 + number / 5)).max(2);
        let (x, y, colour) = (rng.u32(..width), rng.u32(..height), Rgb([rng.u8(..200), rng.u8(..200), rng.u8(..200)]));
        for row in y.saturating_sub(radius)..height.min(y + radius) {
            let half = (radius.pow(2) - row.abs_diff(y).pow(2)).isqrt();
            (x.saturating_sub(half)..width.min(x + half)).for_each(|column| image.put_pixel(column, row, colour));
        }
    }
    image
}

pub fn picture(image: &RgbImage) -> Picture {
    Picture::from_rgb(image.width(), image.height(), image.to_vec()).expect("the sizes agree")
}

pub fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).expect("the format takes these colours");
    file.into_inner()
}

pub fn jpeg(image: &RgbImage, quality: u8, tags: Vec<(Tag, Value)>) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut file, quality);
    let fields = Vec::from_iter(tags.into_iter().map(|(tag, value)| Field { tag, ifd_num: In::PRIMARY, value }));
    if !fields.is_empty() {
        let (mut writer, mut exif) = (Writer::new(), Cursor::new(Vec::new()));
        fields.iter().for_each(|field| writer.push_field(field));
        writer.write(&mut exif, false).expect("the fields are valid");
        encoder.set_exif_metadata(exif.into_inner()).expect("JPEG takes EXIF");
    }
    encoder.encode_image(image).expect("JPEG takes RGB");
    file
}

pub fn refusal(bytes: &[u8]) -> String {
    Picture::decode(bytes).expect_err("it is no good picture").to_string()
}
