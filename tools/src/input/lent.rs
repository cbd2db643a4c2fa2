//! Records that a program holds in memory.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use serde_json::Map;

use super::arrow::Table;
use super::{Content, Datum, Entry, Position, Reader, Wanted};

/// Some rows of a table, of records, or of both side by side.
pub struct Chunk {
    /// Its vectors and strings are read in place.
    pub table: Option<RecordBatch>,
    /// Each record's fields. With a table, there is one for each of its rows.
    pub records: Option<Vec<Vec<(String, Datum)>>>,
}

type Chunks = Box<dyn Iterator<Item = Result<Chunk>> + Send>;

/// A stream of chunks. What is read to learn the schema is kept until it is read in earnest.
pub struct Lent(Mutex<(VecDeque<Arc<Chunk>>, Chunks)>);

impl Lent {
    pub fn new(chunks: impl Iterator<Item = Result<Chunk>> + Send + 'static) -> Self {
        Self(Mutex::new((VecDeque::new(), Box::new(chunks.fuse()))))
    }

    pub(super) fn open(self: &Arc<Self>, wanted: &Wanted) -> Box<dyn Reader> {
        let (chunk, table, chunks_read, row, rows_read) = Default::default();
        Box::new(LentReader { lent: self.clone(), wanted: wanted.clone(), chunk, table, chunks_read, row, rows_read })
    }

    /// The chunk at a place among those that are kept, or without a place the first, for the last time.
    fn chunk(&self, place: Option<usize>) -> Result<Option<Arc<Chunk>>> {
        let (kept, rest) = &mut *crate::lock(&self.0);
        if kept.len() <= place.unwrap_or(0) {
            kept.extend(rest.next().transpose()?.map(Arc::new));
        }
        Ok(match place {
            Some(place) => kept.get(place).cloned(),
            None => kept.pop_front(),
        })
    }
}

impl Chunk {
    /// How many it has.
    pub fn rows(&self) -> usize {
        self.table.as_ref().map(RecordBatch::num_rows).or(self.records.as_ref().map(Vec::len)).unwrap_or(0)
    }
}

struct LentReader {
    lent: Arc<Lent>,
    wanted: Wanted,
    chunk: Option<Arc<Chunk>>,
    table: Option<Table>,
    chunks_read: usize,
    row: usize,
    rows_read: u64,
}

impl LentReader {
    fn content(&self, row: usize) -> Result<Content<'_>> {
        let mut content = match &self.table {
            Some(table) => table.content(row, &self.wanted)?,
            None => Content::Named { objects: vec![None; self.wanted.named.len()], fields: Map::new() },
        };
        let record = self.chunk.as_ref().and_then(|chunk| chunk.records.as_ref()?.get(row));
        if let Content::Named { objects, fields } = &mut content {
            for (name, datum) in record.into_iter().flatten() {
                let field = || format!("field {name:?}");
                let is_repeated = match self.wanted.named.iter().position(|(known, _)| known == name) {
                    Some(slot) => {
                        objects[slot].replace(datum.objects(self.wanted.named[slot].1).with_context(field)?).is_some()
                    }
                    None => fields.insert(name.clone(), datum.json().with_context(field)?).is_some(),
                };
                anyhow::ensure!(!is_repeated, "{} is given twice", field());
            }
        }
        Ok(content)
    }
}

impl Reader for LentReader {
    fn next_entry(&mut self) -> Result<Option<Entry<'_>>> {
        while self.row == self.chunk.as_ref().map_or(0, |chunk| chunk.rows()) {
            let place = self.wanted.known.is_none().then_some(self.chunks_read);
            let Some(chunk) = self.lent.chunk(place)? else { return Ok(None) };
            // Beside a table, the records may have the keys.
            let key = self.wanted.key.clone().filter(|_| chunk.records.is_none());
            let wanted = Wanted { key, ..self.wanted.clone() };
            self.table = chunk.table.clone().map(|batch| Table::new(batch, &wanted)).transpose()?;
            (self.chunk, self.row, self.chunks_read) = (Some(chunk), 0, self.chunks_read + 1);
        }
        self.row += 1;
        self.rows_read += 1;
        Ok(Some(Entry { position: Position::Row(self.rows_read - 1), content: self.content(self.row - 1) }))
    }
}
