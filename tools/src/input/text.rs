//! Text files: UTF-8, or UTF-16 with a byte-order mark.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Position;

/// The most that a line of keys or a whole settings file may hold.
const MAX_SHORT_TEXT_BYTES: u64 = 1 << 20;

pub(super) const NOT_UTF8: &str = "the text is not UTF-8; save the file as UTF-8";

/// The file's text as UTF-8. Invalid UTF-8 passes unchanged, for the caller to refuse where it stands.
pub(super) fn decode(file: File) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file)
}

/// Reads a whole settings file.
pub fn read_short(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    decode(File::open(path)?).take(MAX_SHORT_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(short_text(&bytes)?.to_owned())
}

/// Calls `visit` on each line that is not blank, without its ending.
pub fn for_each_line(path: &Path, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let mut text = BufReader::new(decode(File::open(path).with_context(|| path.display().to_string())?));
    let mut bytes = Vec::new();
    for number in 1.. {
        let place = || Position::Line(number).in_file(path);
        bytes.clear();
        if text.by_ref().take(MAX_SHORT_TEXT_BYTES + 1).read_until(b'\n', &mut bytes).with_context(place)? == 0 {
            break;
        }
        let lines = short_text(&bytes).with_context(place)?.split(['\r', '\n']);
        lines.filter(|line| !line.trim().is_empty()).try_for_each(&mut visit).with_context(place)?;
    }
    Ok(())
}

fn short_text(bytes: &[u8]) -> Result<&str> {
    ensure!(bytes.len() as u64 <= MAX_SHORT_TEXT_BYTES, "longer than the limit of {} MiB", MAX_SHORT_TEXT_BYTES >> 20);
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).context(NOT_UTF8)
}
