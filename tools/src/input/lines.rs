//! Text files of bare objects, one a line: strings, or rows of numbers.

use anyhow::{Context, Result};
use pivotry::{Kind, Object};

use super::text::Lines;
use super::{Content, Entry, MAX_RECORD_BYTES, Reader, Source, Wanted, cell, takes_numbers};

pub(super) fn open(source: &Source, wanted: &Wanted) -> Result<Box<dyn Reader>> {
    let numbers = wanted.bare_slot.map(|slot| wanted.named[slot].clone()).filter(|&(_, kind)| takes_numbers(kind));
    Ok(Box::new(LinesReader { lines: Lines::new(source.text()?, MAX_RECORD_BYTES), numbers }))
}

struct LinesReader {
    lines: Lines,
    /// The field, if it takes numbers.
    numbers: Option<(String, Kind)>,
}

impl Reader for LinesReader {
    fn next_entry(&mut self) -> Result<Option<Entry<'_>>> {
        while self.lines.advance()? {
            if self.numbers.is_some() && self.lines.bytes().trim_ascii().is_empty() {
                continue;
            }
            let objects = self.lines.text().and_then(|line| match &self.numbers {
                Some((field, kind)) => cell::parse(line, *kind).with_context(|| format!("field {field:?}")),
                None => Ok(vec![Object::Text(line.into())]),
            });
            return Ok(Some(Entry { position: self.lines.position(), content: objects.map(Content::Bare) }));
        }
        Ok(None)
    }
}
