//! JSON Lines, and JSON files that hold one list of records.

mod items;
mod objects;
mod record;
mod splitter;

use anyhow::{Context, Result, anyhow, ensure};
use pivotry::Kind;
use serde::Deserialize;
use serde_json::Value;

pub use self::objects::{form, parse_field};
pub use self::record::parse as parse_record;
use self::splitter::{Piece, Splitter};
use super::text::Decoded;
use super::{Entry, Reader, Source, Wanted};

pub(super) fn open(source: &Source, wanted: &Wanted) -> Result<Box<dyn Reader>> {
    let splitter = Splitter::new(source.text()?, wanted.bare.unwrap_or(Kind::Vector))?;
    Ok(Box::new(JsonReader { splitter, wanted: wanted.clone() }))
}

struct JsonReader {
    splitter: Splitter<Decoded>,
    wanted: Wanted,
}

impl Reader for JsonReader {
    fn next_entry(&mut self) -> Result<Option<Entry<'_>>> {
        let Some(Piece { position, text, has_end }) = self.splitter.next_value()? else { return Ok(None) };
        let content = record::parse(text, &self.wanted);
        let content = if has_end { content } else { Ok(content.context(position)?) };
        Ok(Some(Entry { position, content }))
    }
}

/// Parses an ordinary field's value.
pub fn parse_value(text: &str) -> Result<Value> {
    // serde_json would take an object with one of these names for something else.
    for name in [r#""$serde_json::private::Number""#, r#""$serde_json::private::RawValue""#] {
        let is_member = |after: &str| after.trim_ascii_start().starts_with(':');
        ensure!(text.len() < name.len() || !text.split(name).skip(1).any(is_member), "the name {name} is reserved");
    }
    parse_part(text)
}

/// Parses a value that was cut out of its file.
fn parse_part<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| anyhow!(cause(&error)))
}

/// An error's cause without its line and column, which count from the record's start and not the file's.
pub fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let place = format!(" at line {} column {}", error.line(), error.column());
    match message.strip_suffix(&place).unwrap_or(&message) {
        "recursion limit exceeded" => "it is nested too deeply".to_owned(),
        cause => cause.to_owned(),
    }
}
