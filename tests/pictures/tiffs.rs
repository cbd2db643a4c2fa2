use std::io::Cursor;

use fax::{Color, VecWriter};
use pivotry::extract::{Notes, Picture};
use tiff::TiffResult;
use tiff::encoder::TiffEncoder;
use tiff::tags::Tag::{self, *};

use crate::support::refusal;

/// A page in one strip. Its tags come last, and so can replace the usual ones.
#[derive(Clone)]
struct Page<'a> {
    size: (u32, u32),
    photometric: u16,
    bits: u16,
    tags: &'a [(Tag, &'a [u16])],
    strip: &'a [u8],
}

const GREY: Page = Page { size: (2, 1), photometric: 1, bits: 8, tags: &[], strip: &[10, 20] };

fn file(pages: &[Page]) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).expect("memory takes a header");
    let mut write = |page: &Page| -> TiffResult<()> {
        let mut directory = encoder.image_directory()?;
        let start = directory.write_data(page.strip)? as u32;
        directory.write_tag(ImageWidth, page.size.0)?;
        directory.write_tag(ImageLength, page.size.1)?;
        directory.write_tag(PhotometricInterpretation, page.photometric)?;
        directory.write_tag(BitsPerSample, page.bits)?;
        directory.write_tag(StripOffsets, start)?;
        directory.write_tag(StripByteCounts, page.strip.len() as u32)?;
        directory.write_tag(ImageDescription, "A scan")?;
        page.tags.iter().try_for_each(|&(tag, values)| directory.write_tag(tag, values))?;
        directory.finish()
    };
    pages.iter().try_for_each(&mut write).expect("memory takes the pages");
    file.into_inner()
}

fn pixels(pages: &[Page]) -> Vec<Vec<u8>> {
    let read = |page: pivotry::Result<Picture>| page.expect("the page is good").rgb().to_vec();
    Picture::pages(&file(pages)).expect("the headers are good").map(read).collect()
}

fn greys(values: &[u8]) -> Vec<u8> {
    values.iter().flat_map(|&value| [value; 3]).collect()
}

#[test]
fn every_page_counts_whatever_its_colours() {
    let map = [0, 0xffff, 0, 0x1000, 0, 0, 0xffff, 0x2000, 0, 0, 0, 0x3000];
    let palette = [(ColorMap, &map[..])];
    let cases = [
        (GREY, greys(&[10, 20])),
        (
            Page { size: (3, 2), photometric: 0, bits: 1, strip: &[0xa0, 0x40], ..GREY },
            greys(&[0, 255, 0, 255, 0, 255]),
        ),
        (Page { bits: 4, strip: &[0x1f], ..GREY }, greys(&[17, 255])),
        (Page { tags: &[(FillOrder, &[2])], strip: &[1, 3], ..GREY }, greys(&[128, 192])),
        (Page { tags: &[(Orientation, &[3])], ..GREY }, greys(&[20, 10])),
        (Page { photometric: 3, bits: 2, tags: &palette, strip: &[0b0111_0000], ..GREY }, vec![255, 0, 0, 16, 32, 48]),
        (
            Page { photometric: 5, tags: &[(SamplesPerPixel, &[4])], strip: &[255, 0, 0, 0, 0, 0, 0, 204], ..GREY },
            vec![0, 255, 255, 51, 51, 51],
        ),
        (
            Page { tags: &[(SamplesPerPixel, &[2]), (ExtraSamples, &[2])], strip: &[0, 51, 7, 255], ..GREY },
            greys(&[204, 7]),
        ),
        (
            Page { tags: &[(SamplesPerPixel, &[2]), (ExtraSamples, &[1])], strip: &[10, 51, 0, 0], ..GREY },
            greys(&[214, 255]),
        ),
        (GREY, greys(&[10, 20])),
    ];
    let (pages, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    assert_eq!(pixels(&pages), expected);
    assert_eq!(Notes::read(&file(&pages)).caption.unwrap(), "A scan");
}

#[test]
fn a_preview_is_no_page() {
    let preview = Page { size: (1, 1), tags: &[(NewSubfileType, &[1])], ..GREY };
    assert_eq!(pixels(&[GREY, preview, Page { strip: &[1, 2], ..GREY }]), [greys(&[10, 20]), greys(&[1, 2])]);
}

#[test]
fn faxes_are_read_in_either_order_of_bits() {
    let expected = [255, 255, 0, 0, 0, 255, 255, 255, 0, 0, 0, 0, 0, 0, 0, 0];
    let mut encoder = fax::encoder::Encoder::new(VecWriter::new());
    for row in expected.chunks(8) {
        encoder.encode_line(row.iter().map(|&value| if value == 0 { Color::Black } else { Color::White }), 8).unwrap();
    }
    let group_4 = encoder.finish().unwrap().finish();
    // Each line follows an end of line. The runs are 2, 3 and 3, and then 0 and 8.
    let group_3 = vec![0, 1, 0b0111_1010, 0, 0, 1, 0b0011_0101, 0b0001_0100];
    for (compression, strip) in [(3, group_3), (4, group_4)] {
        let reversed = Vec::from_iter(strip.iter().map(|byte| byte.reverse_bits()));
        for (order, strip) in [(1, &strip), (2, &reversed)] {
            let tags = &[(Compression, &[compression][..]), (FillOrder, &[order])];
            let page = Page { size: (8, 2), photometric: 0, bits: 1, tags, strip };
            assert_eq!(pixels(std::slice::from_ref(&page)), [greys(&expected)], "{compression} {order}");
            let tags = &[tags[0], (StripByteCounts, &[9_000])];
            assert!(refusal(&file(&[Page { tags, ..page }])).contains("cut short"));
        }
    }
}

#[test]
fn limits_hold_before_any_page_is_decoded() {
    assert!(refusal(&file(&[GREY, Page { size: (40_000, 40_000), ..GREY }])).contains("the limit is 500 million"));
    assert!(refusal(&file(&[Page { size: (2_000_000, 1), ..GREY }])).contains("a side has at most 1000000"));
    assert!(refusal(&file(&[Page { size: (20_000, 20_000), bits: 64, ..GREY }])).contains("but the limit is 2048"));
    assert!(refusal(&file(&vec![GREY; Picture::MAX_PAGES + 1])).contains("over 5000 pages"));
}

#[test]
fn a_bad_page_is_named() {
    let bytes = file(&[GREY, Page { size: (900, 900), ..GREY }]);
    let error = Picture::pages(&bytes).unwrap().find_map(Result::err).unwrap();
    assert!(error.to_string().contains("page 2: the TIFF is damaged"), "{error}");
}
