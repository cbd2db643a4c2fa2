//! Finds a table's separator, and the row that names its columns.

use std::cmp::Reverse;

use anyhow::{Result, bail};

use super::number::looks_numeric;
use super::rows::{Dialect, Rows, Sampled};
use crate::input::layout::plain;
use crate::input::text::{self, Lines};
use crate::input::{MAX_RECORD_BYTES, Source, Wanted};

const ROWS_LOOKED_AT: usize = 30;

/// Where two fit, the first wins: cells have commas far more often than tabs.
const SEPARATORS: [u8; 4] = *b"\t;,|";

pub struct Header {
    /// It starts at the header's row, or else at the first one of data.
    pub dialect: Dialect,
    /// Empty for a column with no name.
    pub names: Vec<String>,
    pub is_in_file: bool,
    /// How many rows were taken for a title or for comments.
    pub rows_above: usize,
}

impl Header {
    /// `None` if the file has no rows.
    pub fn find(source: &Source, wanted: &Wanted) -> Result<Option<Self>> {
        let reading = &wanted.reading;
        let hint = separator_hint(source)?;
        let skipped_lines = reading.header_line.unwrap_or(0).saturating_sub(1).max(hint.is_some().into());
        let stated = reading.separator.or(hint);
        let mut readings = Vec::new();
        for &separator in stated.as_ref().map_or(&SEPARATORS[..], std::slice::from_ref) {
            let dialect = Dialect { separator, has_quotes: !reading.no_quotes, skipped_lines };
            readings.push((dialect, Rows::open(source, dialect)?.sample(ROWS_LOOKED_AT)));
        }
        let fields = Vec::from_iter(wanted.names().map(plain));
        let names_a_field = |row: &Sampled| row.cells.iter().any(|cell| fields.contains(&plain(cell)));
        let best = readings.into_iter().min_by_key(|(dialect, rows)| {
            let first = rows.first().filter(|&first| names_a_field(first));
            let fit = match first {
                // One column, whose cells may have separators of their own.
                Some(first) if first.cells.len() == 1 => evenness(rows, |width| width == 1),
                _ => evenness(rows, |width| width > 1),
            };
            let is_one_column = rows.iter().all(|row| row.cells.len() == 1);
            Reverse((first.is_some(), fit, is_one_column && dialect.separator == b','))
        });
        let Some((mut dialect, rows)) = best else { return Ok(None) };

        let rows_above = if reading.header_line.is_some() { 0 } else { titles(&rows, names_a_field) };
        let Some((first, later)) = rows[rows_above..].split_first() else {
            // A fault may be what ended the sample.
            return Rows::open(source, dialect)?.advance().map(|_| None);
        };
        dialect.skipped_lines = first.line - 1;
        let is_in_file = match reading.header_line {
            Some(line) => line > 0,
            None => names_a_field(first) || is_header(first, later)?,
        };
        let names = if is_in_file { first.cells.clone() } else { numbered(first) };
        Ok(Some(Self { dialect, names, is_in_file, rows_above }))
    }
}

/// Excel's first line, `sep=;`.
fn separator_hint(source: &Source) -> Result<Option<u8>> {
    let mut lines = Lines::new(source.text()?, MAX_RECORD_BYTES);
    if lines.advance()? && lines.bytes().contains(&0) {
        text::checked(lines.bytes()).map_err(|error| error.context(lines.position()))?;
    }
    Ok(match lines.bytes() {
        [b's', b'e', b'p', b'=', separator] | [b'"', b's', b'e', b'p', b'=', separator, b'"'] => Some(*separator),
        _ => None,
    })
}

/// In how many of a hundred rows there are equally many cells, of a number that `counts`.
fn evenness(rows: &[Sampled], counts: fn(usize) -> bool) -> usize {
    let alike = |row: &Sampled| rows.iter().filter(|other| other.cells.len() == row.cells.len()).count();
    100 * rows.iter().filter(|row| counts(row.cells.len())).map(alike).max().unwrap_or(0) / rows.len().max(1)
}

/// How many rows stand above the header.
fn titles(rows: &[Sampled], names_a_field: impl Fn(&Sampled) -> bool) -> usize {
    // pandas leaves the first column unnamed.
    let filled = |row: &Sampled| 1 + row.cells.iter().skip(1).filter(|cell| !cell.is_empty()).count();
    let is_comment = |row: &Sampled| row.cells[0].starts_with('#');
    if let Some(named) = rows.iter().position(names_a_field)
        && rows[..named].iter().all(|row| is_comment(row) || filled(row) < filled(&rows[named]))
    {
        return named;
    }
    let mut widths = Vec::from_iter(rows.iter().map(filled));
    widths.sort_unstable();
    let usual = widths.get(widths.len() / 2).copied().unwrap_or(0);
    rows.iter().take_while(|&row| 2 * filled(row) <= usual || is_comment(row) && filled(row) < usual).count()
}

fn is_header(first: &Sampled, later: &[Sampled]) -> Result<bool> {
    let filled = || first.cells.iter().filter(|cell| !cell.is_empty());
    let has_fraction = |row: &Sampled| row.cells.iter().any(|cell| looks_numeric(cell) && cell.contains(['.', ',']));
    let counts_from_0 = filled().count() > 1 && filled().zip(0..).all(|(cell, number)| *cell == number.to_string());
    let is_clear = match filled().all(|cell| looks_numeric(cell)) {
        true if !counts_from_0 => return Ok(false),
        true => first.cells[0].is_empty() || later.iter().any(has_fraction),
        false => !has_fraction(first),
    };
    if !is_clear {
        let line = first.line;
        bail!(
            "line {line} could be the columns' names or a row of data; give --header-line {line}, \
             or --header-line 0 to call the columns 1, 2, 3…"
        );
    }
    Ok(true)
}

fn numbered(row: &Sampled) -> Vec<String> {
    let width = row.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
    (1..=width).map(|number| number.to_string()).collect()
}
