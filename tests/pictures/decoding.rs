use exif::{Tag, Value};
use fastrand::Rng;
use image::{ImageBuffer, ImageFormat, Luma, Rgb, RgbImage, Rgba, RgbaImage};
use pivotry::extract::{Extractor, Notes, Picture};

use crate::support::{encoded, jpeg, picture, refusal, scene};

const FORMATS: [ImageFormat; 5] =
    [ImageFormat::Png, ImageFormat::WebP, ImageFormat::Gif, ImageFormat::Tiff, ImageFormat::Jpeg];

#[test]
fn every_format_gives_its_pixels() {
    let image = RgbImage::from_fn(32, 16, |x, _| if x < 16 { Rgb([200, 30, 30]) } else { Rgb([20, 60, 220]) });
    for format in FORMATS {
        let pages = Vec::from_iter(Picture::pages(&encoded(image.clone(), format)).unwrap().map(Result::unwrap));
        assert_eq!((pages.len(), pages[0].width(), pages[0].height()), (1, 32, 16));
        let error = pages[0].rgb().iter().zip(image.iter()).map(|(a, b)| a.abs_diff(*b)).max().unwrap();
        assert!(error <= if format == ImageFormat::Jpeg { 3 } else { 0 }, "{format:?} is off by {error}");
    }
}

#[test]
fn what_is_transparent_lies_over_white_and_deep_greys_are_scaled() {
    let image = RgbaImage::from_fn(3, 1, |x, _| Rgba([0, 100, 255, [0, 51, 255][x as usize]]));
    for format in [ImageFormat::Png, ImageFormat::WebP, ImageFormat::Tiff] {
        let decoded = Picture::decode(&encoded(image.clone(), format)).unwrap();
        assert_eq!(decoded.rgb(), [255, 255, 255, 204, 224, 255, 0, 100, 255], "{format:?}");
    }
    for format in [ImageFormat::Png, ImageFormat::Tiff] {
        let deep = ImageBuffer::from_pixel(1, 1, Luma([0x4040u16]));
        assert_eq!(Picture::decode(&encoded(deep, format)).unwrap().rgb(), [0x40; 3]);
    }
}

#[test]
fn each_orientation_is_undone() {
    let image = RgbImage::from_fn(32, 16, |x, y| Rgb([if x < 8 && y < 8 { 255 } else { 0 }; 3]));
    // Whether the stored top left corner is shown at the right, and at the bottom.
    let corners = [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0), (1, 0), (1, 1), (0, 1)];
    for ((right, bottom), orientation) in corners.into_iter().zip(1..) {
        let shown =
            Picture::decode(&jpeg(&image, 90, vec![(Tag::Orientation, Value::Short(vec![orientation]))])).unwrap();
        let (width, height) = (shown.width(), shown.height());
        assert_eq!((width, height), if orientation < 5 { (32, 16) } else { (16, 32) });
        let corner = bottom * (height - 1) * width + right * (width - 1);
        assert!(shown.rgb()[3 * corner as usize] > 240, "orientation {orientation}");
    }
}

#[test]
fn other_files_are_refused_with_advice() {
    assert!(refusal(b"%PDF-1.7\n").contains("pdftoppm"));
    assert!(refusal(b"\0\0\0\x18ftypheic\0\0\0\0").contains("heif-convert"));
    assert!(refusal(b"BM and so forth").contains("not JPEG, PNG, WebP, GIF or TIFF"));
    assert_eq!(refusal(b""), "cannot read the picture: it is empty");
    assert!(Picture::from_rgb(2, 2, vec![0; 13]).unwrap_err().to_string().contains("take 12 bytes, not 13"));
    assert!(Picture::from_rgb(0, 2, Vec::new()).is_err());
}

#[test]
fn an_oversized_picture_is_refused_from_its_header() {
    let mut file = encoded(scene(1, 8, 8), ImageFormat::Jpeg);
    let frame = file.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    file[frame + 5..][..4].copy_from_slice(&[60_000u16.to_be_bytes(); 2].concat());
    assert!(refusal(&file).ends_with("it has 60000 × 60000 pixels, but the limit is 500 million"));

    let mut file = encoded(scene(1, 8, 8), ImageFormat::Png);
    file[16..24].copy_from_slice(&[30_000u32.to_be_bytes(); 2].concat());
    let checksum = crc32fast::hash(&file[12..29]);
    file[29..33].copy_from_slice(&checksum.to_be_bytes());
    assert!(refusal(&file).contains("30000 × 30000 pixels"));
}

#[test]
fn a_damaged_file_gives_an_error_or_whole_pixels() {
    let (mut rng, mut refused) = (Rng::with_seed(1), 0);
    for file in FORMATS.map(|format| encoded(scene(2, 24, 16), format)) {
        for _ in 0..60 {
            let mut file = file.clone();
            let at = rng.usize(..file.len());
            if rng.bool() {
                file.truncate(at)
            } else {
                file[at] ^= 1 << rng.u8(..8)
            }
            assert_eq!(Notes::read(&file), Notes::default());
            match Picture::decode(&file) {
                Ok(read) => assert_eq!(read.rgb().len() as u32, 3 * read.width() * read.height()),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 100, "{refused}");
}

#[test]
fn a_thumbnail_keeps_the_shape_and_is_never_larger() {
    let wide = picture(&RgbImage::from_pixel(300, 100, Rgb([10, 120, 240])));
    for (side, size) in [(60, (60, 20)), (1000, (300, 100)), (0, (1, 1))] {
        let small = Picture::decode(&wide.thumbnail(side).unwrap()).unwrap();
        assert_eq!((small.width(), small.height()), size);
        assert!(small.rgb().iter().zip([10u8, 120, 240]).all(|(a, b)| a.abs_diff(b) < 4));
    }
}

#[test]
fn the_smallest_and_thinnest_pictures_are_described() {
    for (width, height) in [(1, 1), (10_000, 1), (1, 10_000), (2, 3), (7, 5_000)] {
        let thin = picture(&RgbImage::from_fn(width, height, |x, y| Rgb([x as u8, y as u8, 0])));
        let vector = Extractor::image().of_picture(&thin).unwrap()[0].to_f64s();
        assert_eq!(vector.len(), Extractor::image().similarity().width());
        assert!(vector.iter().all(|value| value.is_finite()));
        assert_eq!(Extractor::sub_image().of_picture(&thin).unwrap(), []);
        assert!(Picture::decode(&thin.thumbnail(64).unwrap()).unwrap().width() <= 64);
    }
}
