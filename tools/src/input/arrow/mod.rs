//! Parquet and Arrow, a batch of rows at a time.

mod guard;
mod objects;
pub mod spelling;
mod table;
mod value;

use std::io::{BufReader, Read, Seek};

use anyhow::{Context, Result, ensure};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::SchemaRef;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use self::guard::guarded;
pub(super) use self::table::Table;
pub use self::value::{JSON_EXTENSION, float, single, value};
use super::{Entry, Position, Reader, Remarks, Source, Wanted};

const BYTES_IN_A_BATCH: u64 = 2 << 20;
const MOST_ROWS_IN_A_BATCH: u64 = 4096;

pub(super) fn open_parquet(source: &Source, wanted: &Wanted) -> Result<Box<dyn Reader>> {
    let file = source.seekable()?;
    let open = || {
        let builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
        let (metadata, schema) = (builder.metadata().clone(), builder.schema().clone());
        let rows = u64::try_from(metadata.file_metadata().num_rows())?;
        let bytes: f64 = metadata.row_groups().iter().map(|group| group.total_byte_size() as f64).sum();
        let batch = ((BYTES_IN_A_BATCH as f64 * rows as f64 / bytes) as u64).clamp(1, MOST_ROWS_IN_A_BATCH);
        Ok((builder.with_batch_size(batch as usize).build()?, schema, rows))
    };
    let (batches, schema, rows) = guarded(open).context("this is not a whole Parquet file")?;
    BatchReader::open(Box::new(batches), schema, Some(rows), wanted)
}

/// Arrow's file format, which Feather is, or its stream format.
pub(super) fn open_ipc(source: &Source, wanted: &Wanted) -> Result<Box<dyn Reader>> {
    let (mut file, mut start) = (source.seekable()?, Vec::new());
    file.by_ref().take(6).read_to_end(&mut start)?;
    file.rewind()?;
    let open = || -> Result<Box<dyn RecordBatchReader>> {
        Ok(match &start[..] {
            b"ARROW1" => Box::new(FileReader::try_new(BufReader::new(file), None)?),
            _ => Box::new(StreamReader::try_new(BufReader::new(file), None)?),
        })
    };
    let batches = guarded(open).context("this is not a whole Arrow file or stream")?;
    let schema = batches.schema();
    BatchReader::open(batches, schema, None, wanted)
}

struct BatchReader {
    batches: Box<dyn RecordBatchReader>,
    table: Table,
    wanted: Wanted,
    row_in_batch: usize,
    rows_read: u64,
    /// All of them, if the file says.
    rows: Option<u64>,
}

impl BatchReader {
    fn open(
        batches: Box<dyn RecordBatchReader>,
        schema: SchemaRef,
        rows: Option<u64>,
        wanted: &Wanted,
    ) -> Result<Box<dyn Reader>> {
        let table = Table::new(guarded(|| Ok(RecordBatch::new_empty(schema)))?, wanted)?;
        Ok(Box::new(Self { batches, table, wanted: wanted.clone(), row_in_batch: 0, rows_read: 0, rows }))
    }
}

impl Reader for BatchReader {
    fn next_entry(&mut self) -> Result<Option<Entry<'_>>> {
        let position = Position::Row(self.rows_read);
        while self.row_in_batch == self.table.batch.num_rows() {
            let batch = guarded(|| Ok(self.batches.next().transpose()?));
            let Some(batch) = batch.with_context(|| format!("cannot read the rows from {} on", self.rows_read))? else {
                let (found, rows) = (self.rows_read, self.rows.unwrap_or(self.rows_read));
                ensure!(found == rows, "the file is damaged: it claims {rows} rows, and has {found}");
                return Ok(None);
            };
            (self.table.batch, self.row_in_batch) = (batch, 0);
        }
        self.row_in_batch += 1;
        self.rows_read += 1;
        let content = guarded(|| Ok(self.table.content(self.row_in_batch - 1, &self.wanted))).context(position)?;
        Ok(Some(Entry { position, content }))
    }

    fn share_read(&self) -> Option<f64> {
        self.rows.map(|rows| self.rows_read as f64 / rows.max(1) as f64)
    }

    fn remarks(&self) -> Remarks {
        Remarks { notes: vec![self.table.describe(&self.wanted)], warnings: Vec::new() }
    }
}
