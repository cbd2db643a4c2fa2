//! A table's rows, with their line numbers.
//!
//! The csv crate accepts anything: it drops the quotes of `"Big" kettle`, splits ` "a, b"` in two, and takes the rest
//! of the file for a quote that is not closed. So each row is first mended, or refused.

use std::collections::VecDeque;

use anyhow::{Context, Result, anyhow, ensure};
use csv::{ByteRecord, ReaderBuilder, Terminator};

use crate::input::text::{self, Lines};
use crate::input::{MAX_RECORD_BYTES, Position, Source};

/// A cell takes far more memory than the one byte that it can have in its file.
const MAX_CELLS: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    pub has_quotes: bool,
    /// How many lines come before the first row.
    pub skipped_lines: u64,
}

/// A row that is kept to be looked at.
pub struct Sampled {
    pub line: u64,
    pub cells: Vec<String>,
}

pub struct Rows {
    dialect: Dialect,
    lines: Lines,
    mended: Vec<u8>,
    parser: csv::Reader<VecDeque<u8>>,
    row: ByteRecord,
    first_line: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Empty,
    Bare,
    InQuotes,
    AfterQuotes,
    /// It only began with a quotation.
    Literal,
}

impl Rows {
    pub fn open(source: &Source, dialect: Dialect) -> Result<Self> {
        let mut lines = Lines::new(source.text()?, MAX_RECORD_BYTES);
        while lines.number() < dialect.skipped_lines && lines.advance()? {}
        let mut parser = ReaderBuilder::new();
        parser.has_headers(false).flexible(true).terminator(Terminator::Any(b'\n'));
        let parser = parser.delimiter(dialect.separator).quoting(dialect.has_quotes).from_reader(VecDeque::new());
        Ok(Self { dialect, lines, mended: Vec::new(), parser, row: ByteRecord::new(), first_line: 0 })
    }

    /// Moves to the next row that is not blank. False at the end of the file.
    pub fn advance(&mut self) -> Result<bool> {
        while self.lines.advance()? {
            self.first_line = self.lines.number();
            self.mend().context(self.position())?;
            if self.mended.is_empty() {
                continue;
            }
            self.mended.push(b'\n');
            self.parser.get_mut().extend(&self.mended);
            self.parser.read_byte_record(&mut self.row)?;
            if !self.row.as_slice().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn line(&self) -> u64 {
        self.first_line
    }

    pub fn position(&self) -> Position {
        Position::Line(self.first_line)
    }

    pub fn cells(&self) -> &ByteRecord {
        &self.row
    }

    /// The next rows, up to a fault, which is left for the reader to meet.
    pub fn sample(mut self, most_rows: usize) -> Vec<Sampled> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while rows.len() < most_rows && bytes < MAX_RECORD_BYTES / 8 && self.advance().is_ok_and(|is_row| is_row) {
            bytes += self.row.as_slice().len() + self.row.len() * size_of::<String>();
            let cells = self.row.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect();
            rows.push(Sampled { line: self.first_line, cells });
        }
        rows
    }

    /// Writes the row that starts on this line as RFC 4180 has it, without the spaces around its cells.
    fn mend(&mut self) -> Result<()> {
        let Dialect { separator, has_quotes, .. } = self.dialect;
        let mended = &mut self.mended;
        mended.clear();
        if self.lines.bytes().len() < MAX_CELLS && memchr::memchr3(b'"', b' ', b'\t', self.lines.bytes()).is_none() {
            mended.extend_from_slice(self.lines.bytes());
            return Ok(());
        }
        let unclosed = || anyhow!("a quote opens in this row and is not closed; if quotes are text, give --no-quotes");
        let (mut cell, mut cells, mut start, mut spans_lines) = (Cell::Empty, 1, 0, false);
        loop {
            for &byte in self.lines.bytes() {
                let is_padding = byte == b' ' || byte == b'\t' && separator != b'\t';
                cell = match (cell, byte) {
                    (Cell::InQuotes, b'"') => Cell::AfterQuotes,
                    (Cell::InQuotes, _) => Cell::InQuotes,
                    (Cell::Empty, _) if is_padding => continue,
                    _ if byte == separator => {
                        cells += 1;
                        ensure!(cells <= MAX_CELLS, "the row has more than the limit of {MAX_CELLS} cells");
                        finish_cell(mended, start, cell);
                        (start, spans_lines) = (mended.len() + 1, false);
                        Cell::Empty
                    }
                    (Cell::Empty, b'"') if has_quotes => Cell::InQuotes,
                    (Cell::Empty, _) => Cell::Bare,
                    (Cell::AfterQuotes, b'"') if mended.ends_with(b"\"") => Cell::InQuotes,
                    (Cell::AfterQuotes, _) if !is_padding && spans_lines => return Err(unclosed()),
                    (Cell::AfterQuotes, _) if !is_padding => Cell::Literal,
                    _ => cell,
                };
                mended.push(byte);
            }
            if cell != Cell::InQuotes {
                finish_cell(mended, start, cell);
                return Ok(());
            }
            spans_lines = true;
            mended.extend_from_slice(self.lines.ending());
            text::require_within(mended, MAX_RECORD_BYTES).with_context(unclosed)?;
            if !self.lines.advance()? {
                return Err(unclosed());
            }
        }
    }
}

fn finish_cell(row: &mut Vec<u8>, start: usize, cell: Cell) {
    row.truncate(start + row[start..].trim_ascii_end().len());
    if cell == Cell::Literal {
        let literal = row.split_off(start);
        let pieces = Vec::from_iter(literal.split(|&byte| byte == b'"'));
        row.extend([b"\"", &pieces.join(&b"\"\""[..])[..], b"\""].concat());
    }
}
