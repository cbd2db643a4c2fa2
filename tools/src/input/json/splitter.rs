//! Cuts a stream of JSON into the text of each record, holding little more than one at a time.
//!
//! serde_json parses a slice several times faster than a reader, and cannot pause inside a list.

use std::io::Read;

use anyhow::{Result, bail, ensure};
use pivotry::Kind;
use serde::de::IgnoredAny;

use super::objects::is_list;
use crate::input::{MAX_RECORD_BYTES, Position, text};

const READ_BYTES: usize = 1 << 20;
const BYTE_ORDER_MARK: &[u8] = text::BYTE_ORDER_MARK.as_bytes();

pub struct Splitter<R> {
    text: R,
    buffer: Vec<u8>,
    consumed: usize,
    line: u64,
    place: Place,
}

/// A record's text.
pub struct Piece<'a> {
    pub position: Position,
    pub text: &'a [u8],
    /// If not, it is malformed, nobody can tell where the next one starts, and this is all the text at hand.
    pub has_end: bool,
}

#[derive(Clone, Copy)]
enum Place {
    /// Among values that follow one another, as in JSON Lines.
    Sequence,
    /// In the file's one list, after so many records.
    List {
        records: u64,
    },
    End,
}

impl<R: Read> Splitter<R> {
    /// The kind of `bare` objects tells a list of them from the first of a sequence.
    pub fn new(text: R, bare: Kind) -> Result<Self> {
        let mut splitter = Self { text, buffer: Vec::new(), consumed: 0, line: 1, place: Place::Sequence };
        let is_empty_list = |text: &[u8]| text.iter().filter(|byte| !byte.is_ascii_whitespace()).eq(b"[]");
        if splitter.peek()?.is_some() && (is_list(splitter.rest(), bare) || is_empty_list(splitter.rest())) {
            splitter.consume(1);
            splitter.place = Place::List { records: 0 };
        }
        Ok(splitter)
    }

    pub fn next_value(&mut self) -> Result<Option<Piece<'_>>> {
        let Some(position) = self.seek_value()? else { return Ok(None) };
        let whole = loop {
            let rest = self.rest();
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
            let (whole, may_go_on) = match values.next() {
                Some(Ok(_)) => (Some(values.byte_offset()), false),
                // A number that is cut before its digits counts as malformed, not as unfinished.
                Some(Err(error)) => (None, error.is_eof() || rest.last().is_some_and(|end| b"+-.eE".contains(end))),
                None => (None, true),
            };
            ensure!(
                whole.unwrap_or(rest.len()) <= MAX_RECORD_BYTES,
                "{position}: the record is longer than the limit of {} MiB",
                MAX_RECORD_BYTES >> 20
            );
            if !may_go_on || !self.read_more()? {
                break whole;
            }
        };
        let is_record = whole.is_some() && self.rest().first().is_some_and(|first| b"{[\"".contains(first));
        let end = if is_record || !matches!(self.place, Place::Sequence) { whole } else { self.end_of_bad_line()? };
        let length = end.unwrap_or(self.rest().len());
        self.consume(length);
        Ok(Some(Piece { position, text: &self.buffer[self.consumed - length..self.consumed], has_end: end.is_some() }))
    }

    /// Where a malformed record ends, unless it seems to go on over further lines.
    fn end_of_bad_line(&mut self) -> Result<Option<usize>> {
        loop {
            let rest = self.rest();
            let (line, after) = rest.split_at(memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len()));
            let next = after.trim_ascii_start();
            let is_indented = !next.is_empty() && b" \t".contains(&after[after.len() - next.len() - 1]);
            let goes_on = is_indented || matches!(line.trim_ascii(), b"{" | b"[") || line.contains(&0);
            let end = (!goes_on && line.len() <= MAX_RECORD_BYTES).then_some(line.len());
            if !next.is_empty() || !self.read_more()? {
                return Ok(end);
            }
        }
    }

    /// Moves to the start of the next record, if there is one.
    fn seek_value(&mut self) -> Result<Option<Position>> {
        match (self.place, self.peek()?) {
            (Place::Sequence | Place::End, None) => Ok(None),
            (Place::Sequence, Some(_)) => Ok(Some(Position::Line(self.line))),
            (Place::End, Some(_)) => bail!("line {}: more text follows the file's list of records", self.line),
            (Place::List { .. }, None) => bail!("line {}: the file ends inside its list of records", self.line),
            (Place::List { .. }, Some(b']')) => {
                self.consume(1);
                self.place = Place::End;
                self.seek_value()
            }
            (Place::List { records }, Some(next)) => {
                if records > 0 {
                    ensure!(next == b',', "line {}: expected `,` or `]` after record {records}", self.line);
                    self.consume(1);
                    ensure!(self.peek()? != Some(b']'), "line {}: trailing comma after the last record", self.line);
                }
                self.place = Place::List { records: records + 1 };
                Ok(Some(Position::Listed { record: records + 1, line: self.line }))
            }
        }
    }

    /// Skips white space and the byte-order marks of files that were joined, and gives the byte after them.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            self.consume(self.rest().len() - self.rest().trim_ascii_start().len());
            if self.rest().starts_with(BYTE_ORDER_MARK) {
                self.consume(BYTE_ORDER_MARK.len());
            } else if self.rest().len() >= BYTE_ORDER_MARK.len() || !self.read_more()? {
                return Ok(self.rest().first().copied());
            }
        }
    }

    fn rest(&self) -> &[u8] {
        &self.buffer[self.consumed..]
    }

    fn consume(&mut self, length: usize) {
        self.line += self.rest()[..length].iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.consumed += length;
    }

    /// Doubles the text at hand, so that a long record is scanned only a few times. False at the end of the file.
    fn read_more(&mut self) -> Result<bool> {
        self.buffer.drain(..self.consumed);
        self.consumed = 0;
        let wanted = self.buffer.len().max(READ_BYTES).min(MAX_RECORD_BYTES + 1 - self.buffer.len());
        Ok(self.text.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)? > 0)
    }
}
