//! Text files: UTF-8, UTF-16 with a byte-order mark, or an encoding that is named.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::{MAX_RECORD_BYTES, Position};

const MAX_KEYS_LINE_BYTES: usize = 1 << 20;

pub(super) const NOT_UTF8: &str = "the text is not UTF-8; save the file as UTF-8";
pub(super) const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(super) type Decoded = DecodeReaderBytes<Box<dyn Read>, Vec<u8>>;

/// The file's text as UTF-8. Invalid UTF-8 passes unchanged, for the caller to refuse where it stands.
pub(super) fn decode(bytes: Box<dyn Read>, encoding: Option<&'static Encoding>) -> Decoded {
    let encoding = encoding.filter(|&encoding| encoding != encoding_rs::UTF_8);
    DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes)
}

/// Reads a whole settings file.
pub fn read_whole(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    decode(Box::new(File::open(path)?), None).take(MAX_RECORD_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    require_within(&bytes, MAX_RECORD_BYTES)?;
    Ok(checked(&bytes)?.to_owned())
}

/// Calls `visit` on each line that is not blank, without its ending.
pub fn for_each_line(path: &Path, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let name = || path.display().to_string();
    let mut lines = Lines::new(decode(Box::new(File::open(path).with_context(name)?), None), MAX_KEYS_LINE_BYTES);
    while lines.advance().with_context(name)? {
        let place = || lines.position().in_file(path);
        let line = lines.text().with_context(place)?;
        if !line.trim().is_empty() {
            visit(line).with_context(place)?;
        }
    }
    Ok(())
}

/// A file's lines, which end in LF, CRLF or CR.
pub(super) struct Lines {
    text: BufReader<Decoded>,
    line: Vec<u8>,
    ending: &'static [u8],
    number: u64,
    max_bytes: usize,
}

impl Lines {
    pub fn new(text: Decoded, max_bytes: usize) -> Self {
        Self { text: BufReader::with_capacity(1 << 16, text), line: Vec::new(), ending: b"", number: 0, max_bytes }
    }

    /// Moves to the next line. False at the end of the file.
    pub fn advance(&mut self) -> Result<bool> {
        self.number += 1;
        let is_line = self.read_line().context(self.position())?;
        require_within(&self.line, self.max_bytes).context(self.position())?;
        Ok(is_line)
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    pub fn position(&self) -> Position {
        Position::Line(self.number)
    }

    /// The line without its ending.
    pub fn bytes(&self) -> &[u8] {
        // Files that were joined keep their marks.
        self.line.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(&self.line)
    }

    pub fn text(&self) -> Result<&str> {
        checked(self.bytes())
    }

    pub fn ending(&self) -> &'static [u8] {
        self.ending
    }

    /// Stops early in a line that is too long.
    fn read_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        self.ending = b"";
        while self.ending.is_empty() && self.line.len() <= self.max_bytes {
            let at_hand = self.text.fill_buf()?;
            if at_hand.is_empty() {
                return Ok(!self.line.is_empty());
            }
            let length = memchr::memchr2(b'\r', b'\n', at_hand).unwrap_or(at_hand.len());
            let ending = at_hand.get(length).copied();
            self.line.extend_from_slice(&at_hand[..length]);
            self.text.consume(length + usize::from(ending.is_some()));
            self.ending = match ending {
                Some(b'\r') if self.text.fill_buf()?.starts_with(b"\n") => {
                    self.text.consume(1);
                    b"\r\n"
                }
                Some(b'\r') => b"\r",
                Some(_) => b"\n",
                None => b"",
            };
        }
        Ok(true)
    }
}

pub(super) fn require_within(bytes: &[u8], max_bytes: usize) -> Result<()> {
    ensure!(bytes.len() <= max_bytes, "longer than the limit of {} MiB", max_bytes >> 20);
    Ok(())
}

/// UTF-16 without its mark passes for UTF-8 that is full of NULs.
pub(super) fn checked(bytes: &[u8]) -> Result<&str> {
    let text = str::from_utf8(bytes).ok().context(NOT_UTF8)?;
    ensure!(!text.contains('\0'), "it has a NUL character; remove that, or if the file is UTF-16, save it as UTF-8");
    Ok(text)
}
