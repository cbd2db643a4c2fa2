//! What a picture's file says about it.

use std::io::Cursor;

use exif::{Context, DateTime, Exif, In, Tag, Value};
use image::ImageDecoder;
use tantivy::time::OffsetDateTime;
use tantivy::time::format_description::well_known::Rfc3339;

use super::picture::{decoder, guarded};

/// Windows's title, subject and comment.
const XP_TEXTS: [Tag; 3] = [Tag(Context::Tiff, 0x9c9b), Tag(Context::Tiff, 0x9c9f), Tag(Context::Tiff, 0x9c9c)];
/// The best first, each with its zone.
const DATES: [(Tag, Tag); 3] = [
    (Tag::DateTimeOriginal, Tag::OffsetTimeOriginal),
    (Tag::DateTimeDigitized, Tag::OffsetTimeDigitized),
    (Tag::DateTime, Tag::OffsetTime),
];
/// What cameras write where a caption belongs.
const BOILERPLATE: [&str; 5] = ["OLYMPUS DIGITAL CAMERA", "SONY DSC", "DIGITAL CAMERA", "SAMSUNG", "default"];

/// A picture's caption and date, from EXIF and XMP.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notes {
    /// Its titles, descriptions and comments, each once, joined by `; `.
    pub caption: Option<String>,
    /// When it was taken, in RFC 3339. A time with no zone is given as if in UTC.
    pub taken: Option<String>,
}

impl Notes {
    /// Reads a file's metadata, and none of its pixels. What is damaged is left out.
    pub fn read(bytes: &[u8]) -> Self {
        let exif = exif::Reader::new().continue_on_error(true).read_from_container(&mut Cursor::new(bytes));
        let exif = exif.or_else(|error| error.distill_partial_result(drop)).ok();
        let xmp = xmp(bytes).unwrap_or_default();

        let from_xmp = ["dc:title", "dc:description"].into_iter().filter_map(|name| xmp_text(&xmp, name));
        let tags = [Tag::ImageDescription].into_iter().chain(XP_TEXTS);
        let mut texts: Vec<String> = Vec::new();
        for text in from_xmp.chain(tags.filter_map(|tag| exif_text(exif.as_ref()?, tag))) {
            let text = text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\0');
            if !text.is_empty() && !BOILERPLATE.contains(&text) && !texts.iter().any(|known| known == text) {
                texts.push(text.to_owned());
            }
        }
        let taken = DATES.into_iter().find_map(|tags| date(exif.as_ref()?, tags));
        Self { caption: (!texts.is_empty()).then(|| texts.join("; ")), taken }
    }
}

fn exif_text(exif: &Exif, tag: Tag) -> Option<String> {
    match &exif.get_field(tag, In::PRIMARY)?.value {
        // The standard says ASCII, but programs write UTF-8 or Latin-1.
        Value::Ascii(texts) => texts.first().map(|text| {
            str::from_utf8(text).map_or_else(|_| text.iter().copied().map(char::from).collect(), str::to_owned)
        }),
        Value::Byte(bytes) if XP_TEXTS.contains(&tag) => {
            let units = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes));
            Some(String::from_utf16_lossy(&units))
        }
        _ => None,
    }
}

fn date(exif: &Exif, (time, zone): (Tag, Tag)) -> Option<String> {
    let DateTime { year, month, day, hour, minute, second, .. } =
        DateTime::from_ascii(exif_text(exif, time)?.as_bytes()).ok()?;
    let clock = format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}");
    let mut dates = exif_text(exif, zone).into_iter().chain(["Z".to_owned()]).map(|zone| format!("{clock}{zone}"));
    // A camera whose clock was never set writes zeros, or worse.
    dates.find(|date| (1800..2200).contains(&year) && OffsetDateTime::parse(date, &Rfc3339).is_ok())
}

fn xmp(bytes: &[u8]) -> Option<String> {
    let format = image::guess_format(bytes).ok()?;
    let packet = guarded(|| Ok(decoder(bytes, format)?.xmp_metadata().ok().flatten())).ok()??;
    String::from_utf8(packet).ok()
}

/// The first language's text of a property.
fn xmp_text(xmp: &str, name: &str) -> Option<String> {
    let property = xmp.split_once(&format!("<{name}"))?.1.split_once(&format!("</{name}>"))?.0;
    let escaped = property.split_once("<rdf:li")?.1.split_once('>')?.1.split_once("</rdf:li>")?.0;
    let mut pieces = escaped.split('&');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        match piece.split_once(';').and_then(|(name, rest)| Some((entity(name)?, rest))) {
            Some((letter, rest)) => text.extend([letter].into_iter().chain(rest.chars())),
            None => text.extend(["&", piece]),
        }
    }
    Some(text)
}

fn entity(name: &str) -> Option<char> {
    let named = [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\'')];
    let Some(number) = name.strip_prefix('#') else {
        return named.into_iter().find_map(|(known, letter)| (known == name).then_some(letter));
    };
    char::from_u32(number.strip_prefix('x').map_or_else(|| number.parse(), |hex| u32::from_str_radix(hex, 16)).ok()?)
}
