use exif::{Context, Tag, Value};
use pivotry::extract::Notes;

use crate::support::{jpeg, scene};

fn ascii(tag: Tag, text: impl AsRef<[u8]>) -> (Tag, Value) {
    (tag, Value::Ascii(vec![text.as_ref().to_vec()]))
}

fn notes(tags: Vec<(Tag, Value)>) -> Notes {
    Notes::read(&jpeg(&scene(1, 8, 8), 80, tags))
}

#[test]
fn captions_come_once_each_in_any_encoding() {
    let windows = |number, text: &str| {
        (Tag(Context::Tiff, number), Value::Byte(text.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect()))
    };
    let tags = vec![ascii(Tag::ImageDescription, "Café "), windows(0x9c9b, "Café"), windows(0x9c9c, "東京 🌅")];
    assert_eq!(notes(tags).caption.unwrap(), "Café; 東京 🌅");
    assert_eq!(notes(vec![ascii(Tag::ImageDescription, b"Caf\xe9")]).caption.unwrap(), "Café");
    assert_eq!(notes(vec![ascii(Tag::ImageDescription, "OLYMPUS DIGITAL CAMERA   ")]).caption, None);
}

#[test]
fn xmp_gives_a_caption() {
    let packet = "http://ns.adobe.com/xap/1.0/\0<x:xmpmeta><dc:description><rdf:Alt><rdf:li xml:lang=\"x-default\">\
                  Fish &amp; chips &#x3c;3 &amp;lt;</rdf:li><rdf:li>Pesce</rdf:li></rdf:Alt></dc:description></x:xmpmeta>";
    let mut file = jpeg(&scene(1, 8, 8), 80, Vec::new());
    file.splice(2..2, [&[0xff, 0xe1], &(packet.len() as u16 + 2).to_be_bytes(), packet.as_bytes()].concat());
    assert_eq!(Notes::read(&file).caption.unwrap(), "Fish & chips <3 &lt;");
}

#[test]
fn the_date_is_the_best_valid_one_with_its_zone() {
    let (shot, saved) =
        (ascii(Tag::DateTimeOriginal, "2024:02:29 18:30:05"), ascii(Tag::DateTime, "2025:01:01 09:00:00"));
    let zoned = vec![saved.clone(), shot.clone(), ascii(Tag::OffsetTimeOriginal, "-03:30")];
    assert_eq!(notes(zoned).taken.unwrap(), "2024-02-29T18:30:05-03:30");
    assert_eq!(notes(vec![shot, ascii(Tag::OffsetTimeOriginal, "   :  ")]).taken.unwrap(), "2024-02-29T18:30:05Z");
    for wrong in ["0000:00:00 00:00:00", "2023:02:29 10:00:00", "yesterday"] {
        let tags = vec![saved.clone(), ascii(Tag::DateTimeOriginal, wrong)];
        assert_eq!(notes(tags).taken.unwrap(), "2025-01-01T09:00:00Z");
    }
}
