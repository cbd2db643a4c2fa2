//! FASTA: a record for each sequence, with its header as the fields `id` and `description`.

use anyhow::{Context, Result, bail, ensure};
use pivotry::{KeyKind, Object};
use seq_io::fasta::{self, Record as _, RefRecord};
use seq_io::policy::DoubleUntilLimited;
use serde_json::Map;

use super::text::{Decoded, NOT_UTF8};
use super::{Content, Entry, KeyField, MAX_RECORD_BYTES, Position, Reader, Source, Wanted};

const SEQUENCE: &str = "sequence";

pub(super) fn open(source: &Source, wanted: &Wanted) -> Result<Box<dyn Reader>> {
    let limit = DoubleUntilLimited::new(MAX_RECORD_BYTES, MAX_RECORD_BYTES);
    let sequences = fasta::Reader::new(source.text()?).set_policy(limit);
    Ok(Box::new(FastaReader { sequences, wanted: wanted.clone() }))
}

struct FastaReader {
    sequences: fasta::Reader<Decoded, DoubleUntilLimited>,
    wanted: Wanted,
}

impl Reader for FastaReader {
    fn next_entry(&mut self) -> Result<Option<Entry<'_>>> {
        let content = match self.sequences.next() {
            None => return Ok(None),
            Some(Ok(record)) => content(&record, &self.wanted),
            Some(Err(fasta::Error::InvalidStart { line, .. })) => bail!("line {line}: a header must start with >"),
            Some(Err(fasta::Error::BufferLimit)) => {
                bail!("a sequence is longer than the limit of {} MiB", MAX_RECORD_BYTES >> 20)
            }
            Some(Err(fasta::Error::Io(error))) => return Err(error.into()),
        };
        let line = self.sequences.position().map_or(1, fasta::Position::line);
        Ok(Some(Entry { position: Position::Line(line), content }))
    }
}

fn content(record: &RefRecord<'_>, wanted: &Wanted) -> Result<Content<'static>> {
    let header = str::from_utf8(record.head()).ok().context(NOT_UTF8)?.trim();
    let (id, description) = header.split_once(char::is_whitespace).unwrap_or((header, ""));
    let letters = record.seq().iter().copied().filter(|letter| !letter.is_ascii_whitespace());
    let sequence = String::from_utf8(letters.collect()).ok().context(NOT_UTF8)?;

    let mut fields = Map::new();
    match wanted.key.as_ref().filter(|key| key.kind != Some(KeyKind::Automatic)) {
        Some(KeyField { name, kind }) => {
            ensure!(!id.is_empty(), "field {name:?}: the header is empty");
            let key = KeyField::read(id, kind.unwrap_or(KeyKind::Text)).with_context(|| format!("field {name:?}"))?;
            fields.insert(name.clone(), key)
        }
        None => fields.insert("id".to_owned(), id.into()),
    };
    if !description.is_empty() {
        fields.insert("description".to_owned(), description.trim_start().into());
    }
    let mut objects = vec![None; wanted.named.len()];
    match wanted.named.iter().position(|(name, _)| name == SEQUENCE).or(wanted.bare_slot) {
        Some(slot) => objects[slot] = Some(vec![Object::from(sequence)]),
        None => drop(fields.insert(SEQUENCE.to_owned(), sequence.into())),
    }
    Ok(Content::Named { objects, fields })
}
