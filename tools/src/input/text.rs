//! Text files: UTF-8, or UTF-16 with a byte-order mark.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::{MAX_RECORD_BYTES, Position};

const MAX_KEYS_LINE_BYTES: usize = 1 << 20;

pub(super) const NOT_UTF8: &str = "the text is not UTF-8; save the file as UTF-8";
pub(super) const BYTE_ORDER_MARK: &str = "\u{feff}";

type Decoded = DecodeReaderBytes<File, Vec<u8>>;

/// The file's text as UTF-8. Invalid UTF-8 passes unchanged, for the caller to refuse where it stands.
pub(super) fn decode(file: File) -> Decoded {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file)
}

/// Reads a whole settings file.
pub fn read_whole(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    decode(File::open(path)?).take(MAX_RECORD_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(checked(&bytes, MAX_RECORD_BYTES)?.to_owned())
}

/// Calls `visit` on each line that is not blank, without its ending.
pub fn for_each_line(path: &Path, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let name = || path.display().to_string();
    let mut lines = File::open(path).and_then(|file| Lines::new(file, MAX_KEYS_LINE_BYTES)).with_context(name)?;
    while let Some((position, line)) = lines.next_line().with_context(name)? {
        if !line.trim().is_empty() {
            visit(line).with_context(|| position.in_file(path))?;
        }
    }
    Ok(())
}

/// A file's lines, which end in LF, CRLF or CR.
pub(super) struct Lines {
    text: BufReader<Decoded>,
    /// Shares its cursor with the handle that `text` reads.
    file: File,
    line: Vec<u8>,
    number: u64,
    max_bytes: usize,
}

impl Lines {
    pub fn new(file: File, max_bytes: usize) -> io::Result<Self> {
        Ok(Self { text: BufReader::new(decode(file.try_clone()?)), file, line: Vec::new(), number: 0, max_bytes })
    }

    pub fn next_line(&mut self) -> Result<Option<(Position, &str)>> {
        self.number += 1;
        let position = Position::Line(self.number);
        if !self.read_line().context(position)? {
            return Ok(None);
        }
        let line = checked(&self.line, self.max_bytes).context(position)?;
        // Files that were joined keep their marks.
        Ok(Some((position, line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line))))
    }

    pub fn file_position(&self) -> u64 {
        (&self.file).stream_position().unwrap_or_default()
    }

    /// False at the end of the file. Stops early in a line that is too long.
    fn read_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        while self.line.len() <= self.max_bytes {
            let at_hand = self.text.fill_buf()?;
            if at_hand.is_empty() {
                break;
            }
            let length = at_hand.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(at_hand.len());
            let ending = at_hand.get(length).copied();
            self.line.extend_from_slice(&at_hand[..length]);
            self.text.consume(length + usize::from(ending.is_some()));
            if ending == Some(b'\r') && self.text.fill_buf()?.starts_with(b"\n") {
                self.text.consume(1);
            }
            if ending.is_some() {
                return Ok(true);
            }
        }
        Ok(!self.line.is_empty())
    }
}

fn checked(bytes: &[u8], max_bytes: usize) -> Result<&str> {
    ensure!(bytes.len() <= max_bytes, "longer than the limit of {} MiB", max_bytes >> 20);
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).context(NOT_UTF8)
}
