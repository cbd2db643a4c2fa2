//! JSON Lines, and JSON files that hold one list of records.

mod items;
mod objects;
mod record;
mod splitter;

use std::fs::File;
use std::io::{Read, Seek};

use anyhow::{Context, Result, anyhow};
use pivotry::Kind;
use serde::Deserialize;

pub use self::objects::{form, parse_field};
use self::splitter::Splitter;
use super::{Reader, Record, Wanted, text};

pub(super) fn open(file: File, wanted: &Wanted) -> Result<Box<dyn Reader>> {
    let splitter = Splitter::new(text::decode(file.try_clone()?), wanted.bare.unwrap_or(Kind::Vector))?;
    Ok(Box::new(JsonReader { splitter, file, wanted: wanted.clone() }))
}

struct JsonReader<R> {
    splitter: Splitter<R>,
    /// Shares its cursor with the handle that the splitter reads.
    file: File,
    wanted: Wanted,
}

impl<R: Read> Reader for JsonReader<R> {
    fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        let Some((position, text)) = self.splitter.next_value()? else { return Ok(None) };
        let content = record::parse(text, &self.wanted).with_context(|| position)?;
        Ok(Some(Record { position, content }))
    }

    fn bytes_read(&self) -> u64 {
        (&self.file).stream_position().unwrap_or_default()
    }
}

/// Parses a value that was cut out of its file.
fn parse_part<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| anyhow!(cause(&error)))
}

/// An error's cause without its line and column, which count from the record's start and not the file's.
fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let place = format!(" at line {} column {}", error.line(), error.column());
    match message.strip_suffix(&place).unwrap_or(&message) {
        "recursion limit exceeded" => "it is nested too deeply".to_owned(),
        cause => cause.to_owned(),
    }
}
