//! Objects that come without a field's name: from `--attach`, or from a file of bare ones.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use pivotry::Object;

use crate::arguments::ForField;
use crate::input::{Entry, Input, Position, Record, Wanted, shown};
use crate::output::counted;

/// The objects in a row, or what is wrong with that row alone.
pub type Row<'a> = Result<Option<Vec<Object<'a>>>>;

/// A file whose row i holds a field of record i.
pub struct Attachment<'a> {
    argument: &'a ForField<PathBuf>,
    /// The field's place among the index's similarity fields.
    pub slot: usize,
    input: Input,
    last_position: Option<Position>,
    rows_read: u64,
}

impl<'a> Attachment<'a> {
    pub fn open(argument: &'a ForField<PathBuf>, fields: &[String], wanted: &Wanted) -> Result<Self> {
        let ForField { field, value: path } = argument;
        let unknown = || format!("--attach names {field:?}, which is not a similarity field; those are {fields:?}");
        let slot = fields.iter().position(|known| known == field).with_context(unknown)?;
        let input = Input::open(
            path,
            &Wanted { reading: wanted.reading.beside(path), ..Wanted::one(field, wanted.named[slot].1) },
        )?;
        Ok(Self { argument, slot, input, last_position: None, rows_read: 0 })
    }

    /// The objects for the next record of `record_files`, of which that much is `wanted`.
    pub fn next_row(&mut self, record_files: &[PathBuf], wanted: &Wanted) -> Result<Row<'_>> {
        let Some(Entry { position, content }) = self.input.next_entry()? else {
            bail!(count_mismatch(self.argument, self.rows_read, count_records(record_files, wanted)?));
        };
        self.last_position = Some(position);
        self.rows_read += 1;
        let given = content.map(|content| Record { position, content }.into_given());
        Ok(given.with_context(|| position.in_file(&self.argument.value)))
    }

    /// The file and position of the last row, if this attachment fills `field`.
    pub fn place_of(&self, field: &str) -> Option<String> {
        self.last_position.filter(|_| self.argument.field == field).map(|last| last.in_file(&self.argument.value))
    }

    pub fn bytes_read(&self) -> u64 {
        self.input.bytes_read()
    }

    /// Reads to the end, and refuses any number of rows but `records`.
    pub fn require_rows(&mut self, records: u64) -> Result<()> {
        self.rows_read += self.input.count_rest()?;
        ensure!(self.rows_read == records, count_mismatch(self.argument, self.rows_read, records));
        Ok(())
    }
}

pub fn count_records(files: &[PathBuf], wanted: &Wanted) -> Result<u64> {
    files.iter().map(|path| Input::open(path, wanted)?.count_rest()).sum()
}

fn count_mismatch(ForField { field, value: path }: &ForField<PathBuf>, rows: u64, records: u64) -> String {
    let (rows, records) = (counted(rows, "row"), counted(records, "record"));
    format!("{} has {rows} for the field {field:?}, but must have one for each of {records}", shown(path))
}

/// The place among `fields` of the one that bare objects go to: the only one that nothing is attached to.
pub fn bare_field(fields: &[String], attached: &[ForField<PathBuf>]) -> Result<usize> {
    let mut free = (0..fields.len()).filter(|&slot| attached.iter().all(|attachment| attachment.field != fields[slot]));
    match (free.next(), free.next()) {
        (Some(slot), None) => Ok(slot),
        (None, _) => bail!("--attach fills every similarity field, so none is left for these bare objects"),
        _ => bail!("bare objects could belong to any of the fields {fields:?}; fill all but one with --attach"),
    }
}
