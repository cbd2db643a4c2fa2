//! What to read from a file, and how.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use encoding_rs::Encoding;
use pivotry::{KeyKind, Kind};
use serde_json::Value;

use super::csv::{DateOrder, Decimal};
use super::{Format, Known, Lent};
use crate::arguments::ForField;
use crate::keys;

/// The objects and fields to read from a file's records.
#[derive(Clone, Default)]
pub struct Wanted {
    /// Similarity fields, with their kinds.
    pub named: Vec<(String, Kind)>,
    /// The kind of the field that takes bare objects. Without one, a bare record comes with no objects.
    pub bare: Option<Kind>,
    /// That field's place among the named ones.
    pub bare_slot: Option<usize>,
    pub key: Option<KeyField>,
    /// The ordinary fields that objects are made from.
    pub sources: Vec<String>,
    /// Without it, the ordinary cells of a table of text stay strings.
    pub known: Option<Arc<Known>>,
    pub reading: Reading,
}

impl Wanted {
    /// The objects of one field, whether they come bare or in records.
    pub fn one(field: &str, kind: Kind) -> Self {
        Self { named: vec![(field.to_owned(), kind)], bare: Some(kind), bare_slot: Some(0), ..Self::default() }
    }

    /// The key's field, and then the similarity fields and their sources.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.key
            .iter()
            .map(|key| key.name.as_str())
            .chain(self.named.iter().map(|(name, _)| name).chain(&self.sources).map(String::as_str))
    }
}

#[derive(Clone)]
pub struct KeyField {
    pub name: String,
    /// Absent until there is an index.
    pub kind: Option<KeyKind>,
}

impl KeyField {
    /// A key from a format that has only text. It becomes an integer only if it would come back as it was typed.
    pub(super) fn read(text: &str, kind: KeyKind) -> Result<Value> {
        match keys::plain_integer(text) {
            _ if kind == KeyKind::Text => Ok(text.into()),
            Some(integer) => Ok(integer.into()),
            None => bail!("the keys are integers, and {text:?} is not one; a new index takes it with --key-type text"),
        }
    }
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Reading files")]
pub struct Reading {
    /// Leave out bad records and list them, instead of failing
    #[arg(long)]
    pub skip_bad: bool,
    /// The format as an extension, such as csv or jsonl.gz. Standard input needs it; in a folder it picks the files
    #[arg(long, value_name = "EXTENSION")]
    pub format: Option<Format>,
    /// The columns of a table that hold a vector's numbers: A,B,C or FIRST..LAST [default: FIELD_0, FIELD_1…]
    #[arg(long, value_name = "FIELD=COLUMNS")]
    pub columns: Vec<ForField<String>>,
    /// The encoding of text, such as windows-1252 or shift_jis [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = parse_encoding)]
    pub(super) encoding: Option<&'static Encoding>,
    /// CSV: the character between cells, or tab [default: found in the file]
    #[arg(long, value_name = "CHARACTER", value_parser = parse_separator)]
    pub(super) separator: Option<u8>,
    /// CSV: the line that names the columns, or 0 to call them 1, 2, 3… [default: found in the file]
    #[arg(long, value_name = "LINE")]
    pub(super) header_line: Option<u64>,
    /// CSV: quotation marks are text like any other
    #[arg(long)]
    pub(super) no_quotes: bool,
    /// CSV: the decimal mark, where 1,234 could mean two things
    #[arg(long, value_name = "MARK")]
    pub(super) decimal: Option<Decimal>,
    /// CSV: the order in dates, where 01/02/2026 could mean two things
    #[arg(long, value_name = "ORDER")]
    pub(super) dates: Option<DateOrder>,
    /// Records in memory, which take the place of the one file.
    #[arg(skip)]
    pub lent: Option<Arc<Lent>>,
}

impl Reading {
    pub fn with(lent: Lent) -> Self {
        Self { lent: Some(Arc::new(lent)), ..Self::default() }
    }

    /// The same for a file beside the main ones, whose own name says its format if it can.
    pub fn beside(&self, path: &Path) -> Self {
        Self { format: Format::of(path).or(self.format), ..self.clone() }
    }
}

fn parse_encoding(name: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(name.as_bytes()).context("expected a name such as windows-1252 or shift_jis")
}

fn parse_separator(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => bail!("expected one ASCII character, or tab"),
    }
}
