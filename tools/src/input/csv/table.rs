//! Turns a table's rows into records.

use anyhow::{Context, Result, bail, ensure};
use csv::ByteRecord;
use pivotry::{KeyKind, Kind, Object};
use serde_json::{Map, Value};

use super::column::{Class, Column, is_missing};
use super::guess::{self, Habits};
use super::header::Header;
use super::number::{self, Decimal};
use super::of_encoding;
use super::rows::Sampled;
use crate::arguments::ForField;
use crate::input::known::Ground;
use crate::input::layout::{Layout, Place};
use crate::input::{Content, KeyField, Remarks, Wanted, cell, takes_numbers, text};
use crate::keys::plain_integer;
use crate::output::counted;

/// A vector's columns are many and alike, so a few rows tell enough about them.
const ROWS_FOR_VECTORS: usize = 20;

const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];

pub struct Table {
    wanted: Wanted,
    header: Vec<String>,
    has_header: bool,
    layout: Layout,
    key_kind: KeyKind,
    habits: Habits,
    /// Absent until an ordinary column has had a value.
    columns: Vec<Option<Column>>,
    /// Of each column's numbers so far, by which a row of totals is known.
    sums: Vec<f64>,
    remarks: Remarks,
}

impl Table {
    pub fn new(header: &Header, mut sample: Vec<Sampled>, wanted: &Wanted) -> Result<Self> {
        let width = header.names.len();
        let is_data =
            |cells: &[String]| has_width(cells, &header.names) && cells != header.names && !is_total(&cells[0]);
        sample.retain(|row| is_data(&row.cells));
        let few = &sample[..sample.len().min(ROWS_FOR_VECTORS)];
        let holds_numbers = |column| {
            let cells = guess::cells(few, column);
            2 * cells.iter().filter(|(_, cell)| is_missing(cell) || number::looks_numeric(cell)).count() >= cells.len()
        };
        let mut wanted = wanted.clone();
        if !header.is_in_file && (0..width).all(holds_numbers) {
            spread_over_all(&mut wanted, &header.names);
        }
        let named =
            |(name, number): (&String, usize)| if name.is_empty() { format!("column {number}") } else { name.clone() };
        let mut layout = Layout::new(&Vec::from_iter(header.names.iter().zip(1..).map(named)), &wanted, holds_numbers)?;
        for (place, (_, kind)) in layout.objects.iter_mut().zip(&wanted.named) {
            // So that 1,5 is one value of a series, and not two.
            if let (Some(Place::Column(column)), Kind::Series) = (&*place, kind)
                && guess::cells(few, *column).iter().all(|(_, cell)| is_missing(cell) || number::looks_numeric(cell))
            {
                *place = Some(Place::Spread(vec![*column]));
            }
        }

        let is_ordinary = |column| layout.ordinary.binary_search(&column).is_ok();
        let cells = Vec::from_iter(
            (0..width).map(|column| guess::cells(if is_ordinary(column) { &sample } else { few }, column)),
        );
        let has_integers = |key: usize| cells[key].iter().all(|(_, cell)| plain_integer(cell).is_some());
        let guessed_kind = if layout.key.is_some_and(has_integers) { KeyKind::Integer } else { KeyKind::Text };
        let mut table = Self {
            key_kind: wanted.key.as_ref().and_then(|key| key.kind).unwrap_or(guessed_kind),
            habits: Habits::new(&cells, header.dialect.separator, &wanted.reading),
            header: header.names.clone(),
            has_header: header.is_in_file,
            columns: vec![None; width],
            sums: vec![0.0; width],
            remarks: Remarks::default(),
            layout,
            wanted,
        };
        for place in table.layout.objects.iter().flatten().filter(|place| matches!(place, Place::Spread(_))) {
            let numbers = Vec::from_iter(place.columns().iter().flat_map(|&column| cells[column].iter().copied()));
            let name = &table.layout.names[place.columns()[0]];
            let alike = table.habits.column(name, &numbers, Class::Number, Ground::Declared)?;
            place.columns().iter().for_each(|&column| table.columns[column] = Some(alike));
        }
        for column in table.layout.ordinary.clone() {
            if table.layout.key != Some(column) && !cells[column].is_empty() {
                table.settle(column, &cells[column])?;
            }
        }
        if header.rows_above > 0 {
            let rows = counted(header.rows_above as u64, "row");
            table.remarks.notes.push(format!("passed over {rows} above line {}", header.dialect.skipped_lines + 1));
        }
        Ok(table)
    }

    fn settle(&mut self, column: usize, cells: &guess::Cells) -> Result<()> {
        let name = &self.layout.names[column];
        let Some(known) = &self.wanted.known else { return Ok(()) };
        let (settled, warning) = match known.class(name)? {
            Some((class, ground)) => (self.habits.column(name, cells, class, ground)?, None),
            None => self.habits.guess(name, cells)?,
        };
        known.settle(name, settled.class, settled.ground);
        self.columns[column] = Some(settled);
        self.remarks.warnings.extend(warning);
        Ok(())
    }

    pub fn read<'r>(&mut self, line: u64, row: &'r ByteRecord) -> Result<Content<'r>> {
        let mut cells = Vec::with_capacity(row.len());
        let has_nul = row.as_slice().contains(&0);
        for (column, cell) in row.iter().enumerate() {
            let field = || format!("field {:?}", self.layout.names.get(column).map_or("", String::as_str));
            let text = str::from_utf8(cell).ok().filter(|_| !has_nul);
            cells.push(text.map_or_else(|| text::checked(cell).map_err(of_encoding).with_context(field), Ok)?);
        }
        if !has_width(&cells, &self.header) {
            let advice = if cells.len() > self.header.len() { "; quote cells that hold the separator" } else { "" };
            let (cells, columns) = (counted(cells.len() as u64, "cell"), counted(self.header.len() as u64, "column"));
            bail!("the row has {cells}, and the table {columns}{advice}");
        }
        ensure!(cells.len() == 1 || !self.has_header || cells != self.header, "the row repeats the header");
        cells.resize(self.header.len(), "");
        ensure!(!self.holds_totals(&cells), "the row holds the totals of those above; remove it, or give --skip-bad");

        for column in self.layout.objects.iter().flatten().map(|place| place.columns()[0]) {
            self.sums[column] += self.number(column, cells[column]).unwrap_or_default();
        }
        let mut fields = Map::new();
        for at in 0..self.layout.ordinary.len() {
            let column = self.layout.ordinary[at];
            if cells[column].is_empty() {
                continue;
            }
            if self.columns[column].is_none() && self.layout.key != Some(column) {
                self.settle(column, &vec![(line, cells[column].trim())])?;
            }
            let (name, cell) = (&self.layout.names[column], cells[column]);
            let value = match self.columns[column] {
                _ if self.layout.key == Some(column) => KeyField::read(cell, self.key_kind).map(Some),
                Some(settled) => settled.read(name, cell),
                None => Ok(Some(cell.into())),
            };
            let Some(value) = value.with_context(|| format!("field {name:?}"))? else { continue };
            self.sums[column] += Value::as_f64(&value).unwrap_or_default();
            fields.insert(name.clone(), value);
        }
        let objects = self.wanted.named.iter().zip(&self.layout.objects).map(|((field, kind), place)| {
            let objects = place.as_ref().map(|place| self.objects(place, *kind, &cells));
            Ok(objects.transpose().with_context(|| format!("field {field:?}"))?.flatten())
        });
        Ok(Content::Named { objects: objects.collect::<Result<_>>()?, fields })
    }

    fn objects<'r>(&self, place: &Place, kind: Kind, cells: &[&'r str]) -> Result<Option<Vec<Object<'r>>>> {
        let is_absent = |cell: &str| cell.is_empty() || takes_numbers(kind) && is_missing(cell);
        match place {
            Place::Column(column) if is_absent(cells[*column]) => Ok(None),
            Place::Column(column) => cell::parse(cells[*column], kind).map(Some),
            Place::Spread(columns) if columns.iter().all(|&column| cells[column].is_empty()) => Ok(None),
            Place::Spread(columns) => {
                let numbers = columns.iter().map(|&column| {
                    let (name, cell) = (&self.layout.names[column], cells[column]);
                    let fault = || format!("column {name:?}: {:?} is not a number", cell::excerpt(cell));
                    self.number(column, cell).with_context(fault)
                });
                Ok(Some(vec![cell::vector(numbers.collect::<Result<_>>()?, kind)?]))
            }
        }
    }

    fn number(&self, column: usize, cell: &str) -> Option<f64> {
        let decimal = self.columns[column]?.decimal;
        let plain = cell.parse().ok().filter(|_| decimal != Some(Decimal::Comma));
        plain.or_else(|| number::parse(cell, decimal)?.as_f64())
    }

    fn holds_totals(&self, cells: &[&str]) -> bool {
        let is_sum = |(column, &sum): (usize, &f64)| {
            sum != 0.0 && self.number(column, cells[column]).is_some_and(|total| (total / sum - 1.0).abs() < 1e-4)
        };
        is_total(cells[0]) && self.sums.iter().enumerate().any(is_sum)
    }

    pub fn remarks(&self) -> Remarks {
        let key = if self.key_kind == KeyKind::Text { "text" } else { "integer" };
        let fields = self.layout.describe(&self.wanted, |column| {
            if self.layout.key == Some(column) {
                Some(key.to_owned())
            } else {
                self.columns[column].map(Column::describe)
            }
        });
        Remarks { notes: [&self.remarks.notes[..], &[fields]].concat(), warnings: self.remarks.warnings.clone() }
    }
}

/// Empty cells may be added at the end, and those of unnamed columns left out.
fn has_width(cells: &[impl AsRef<str>], header: &[String]) -> bool {
    cells.iter().skip(header.len()).all(|cell| cell.as_ref().is_empty())
        && header.iter().skip(cells.len()).all(String::is_empty)
}

fn is_total(cell: &str) -> bool {
    TOTALS.iter().any(|word| word.eq_ignore_ascii_case(cell.trim_end_matches(':')))
}

/// A table of nothing but numbers is an array, so its rows are the vectors of the field that takes bare ones.
fn spread_over_all(wanted: &mut Wanted, names: &[String]) {
    let Some((field, _)) = wanted.bare_slot.map(|slot| &wanted.named[slot]).filter(|(_, kind)| takes_numbers(*kind))
    else {
        return;
    };
    let columns = names.iter().filter(|&name| wanted.key.as_ref().is_none_or(|key| key.name != *name));
    let value = Vec::from_iter(columns.map(String::as_str)).join(",");
    wanted.reading.columns.push(ForField { field: field.clone(), value });
}
