//! Text files of bare objects, one a line: strings, or rows of numbers.

use anyhow::{Context, Result};
use pivotry::{Kind, Object};

use super::text::Lines;
use super::{Content, Entry, MAX_RECORD_BYTES, Position, Reader, Remarks, Source, Wanted, cell, takes_numbers};

pub(super) fn open(source: &Source, wanted: &Wanted) -> Result<Box<dyn Reader>> {
    let numbers =
        wanted.bare_slot.filter(|_| wanted.bare.is_some_and(takes_numbers)).map(|slot| wanted.named[slot].clone());
    Ok(Box::new(LinesReader { lines: Lines::new(source.text()?, MAX_RECORD_BYTES), numbers, first_padded: None }))
}

struct LinesReader {
    lines: Lines,
    /// The field, if it takes numbers.
    numbers: Option<(String, Kind)>,
    /// The first line that is blank, or has spaces at an end.
    first_padded: Option<Position>,
}

impl Reader for LinesReader {
    fn next_entry(&mut self) -> Result<Option<Entry<'_>>> {
        while self.lines.advance()? {
            let (line, trimmed) = (self.lines.bytes(), self.lines.bytes().trim_ascii());
            if self.numbers.is_some() && trimmed.is_empty() {
                continue;
            }
            if self.numbers.is_none() && (line.is_empty() || trimmed.len() < line.len()) {
                self.first_padded.get_or_insert(self.lines.position());
            }
            let objects = self.lines.text().and_then(|line| match &self.numbers {
                Some((field, kind)) => cell::parse(line, *kind).with_context(|| format!("field {field:?}")),
                None => Ok(vec![Object::Text(line.into())]),
            });
            return Ok(Some(Entry { position: self.lines.position(), content: objects.map(Content::Bare) }));
        }
        Ok(None)
    }

    fn remarks(&self) -> Remarks {
        let note = |first| format!("blank lines and spaces at the ends of lines are kept; the first is {first}");
        Remarks { notes: self.first_padded.iter().map(note).collect(), warnings: Vec::new() }
    }
}
