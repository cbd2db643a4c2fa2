//! CSV and TSV, as programs, spreadsheets and people write them.

mod column;
mod date;
mod guess;
mod header;
mod number;
mod rows;
mod table;

use anyhow::{Result, anyhow};

pub(super) use self::column::Class;
pub use self::date::DateOrder;
use self::header::Header;
pub use self::number::Decimal;
use self::rows::Rows;
use self::table::Table;
use super::{Entry, Reader, Remarks, Source, Wanted, text};

/// How many rows the types are guessed from.
const SAMPLED_ROWS: usize = 1000;

pub(super) fn open(source: &Source, wanted: &Wanted) -> Result<Box<dyn Reader>> {
    let Some(header) = Header::find(source, wanted)? else { return Ok(Box::new(NoRows)) };
    let open_data = || -> Result<_> {
        let mut rows = Rows::open(source, header.dialect)?;
        if header.is_in_file && rows.advance()? {
            text::checked(rows.cells().as_slice()).map_err(|error| of_encoding(error).context(rows.position()))?;
        }
        Ok(rows)
    };
    let table = Table::new(&header, open_data()?.sample(SAMPLED_ROWS), wanted)?;
    Ok(Box::new(CsvReader { rows: open_data()?, table }))
}

struct CsvReader {
    rows: Rows,
    table: Table,
}

impl Reader for CsvReader {
    fn next_entry(&mut self) -> Result<Option<Entry<'_>>> {
        if !self.rows.advance()? {
            return Ok(None);
        }
        let content = self.table.read(self.rows.line(), self.rows.cells());
        Ok(Some(Entry { position: self.rows.position(), content }))
    }

    fn remarks(&self) -> Remarks {
        self.table.remarks()
    }
}

struct NoRows;

impl Reader for NoRows {
    fn next_entry(&mut self) -> Result<Option<Entry<'_>>> {
        Ok(None)
    }
}

fn of_encoding(error: anyhow::Error) -> anyhow::Error {
    anyhow!("{error}, or give add its encoding, such as --encoding windows-1252")
}
