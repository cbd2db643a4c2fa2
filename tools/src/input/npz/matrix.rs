//! A sparse matrix in any of three layouts, as its entries row by row.

use std::iter;

use anyhow::{Context, Result, bail, ensure};

use super::archive::{Archive, Stream};

const MAX_ROWS: u64 = 1 << 31;
const MAX_COLUMNS: u64 = 1 << 32;
const MAX_ENTRIES: u64 = 1 << 30;

pub struct Entry {
    pub row: u32,
    pub column: u32,
    pub value: f64,
}

enum Layout {
    Csr,
    Csc,
    Coo,
}

pub struct Matrix {
    pub rows: u32,
    pub columns: u64,
    layout: Layout,
    archive: Archive,
}

impl Matrix {
    pub fn open(mut archive: Archive) -> Result<Self> {
        let layout = match archive.word("format")?.as_str() {
            "csr" => Layout::Csr,
            "csc" => Layout::Csc,
            "coo" => Layout::Coo,
            other => bail!("the matrix has the format {other:?}; save matrix.tocsr()"),
        };
        let dimensions = archive.len("shape")?;
        ensure!(dimensions == 2, "the array is {dimensions}-dimensional; reshape it to (rows, columns)");
        let shape = archive.numbers("shape", |size| whole_below(size, u64::MAX))?.collect::<Result<Vec<_>>>()?;
        let (rows, columns) = (shape[0], shape[1]);
        ensure!(rows <= MAX_ROWS, "the matrix has {rows} rows, and the limit is {MAX_ROWS}");
        ensure!(columns <= MAX_COLUMNS, "the matrix has {columns} columns, and the limit is {MAX_COLUMNS}");
        Ok(Self { rows: rows as u32, columns, layout, archive })
    }

    /// By row. Only those of a CSR matrix lie so in the file, and need not be held in memory.
    pub fn entries(&mut self) -> Result<Stream<Entry>> {
        let count = self.archive.len("data")?;
        ensure!(count <= MAX_ENTRIES, "the matrix has {count} entries, and the limit is {MAX_ENTRIES}; split it");
        let (height, width) = (self.rows.into(), self.columns);
        let (rows, columns) = match self.layout {
            Layout::Csr => (self.expanded(height, count)?, self.indices("indices", width, count)?),
            Layout::Csc => (self.indices("indices", height, count)?, self.expanded(width, count)?),
            Layout::Coo => (self.indices("row", height, count)?, self.indices("col", width, count)?),
        };
        let entries = self.archive.numbers("data", Ok)?.zip(rows).zip(columns);
        let mut entries =
            entries.map(|((value, row), column)| anyhow::Ok(Entry { row: row?, column: column?, value: value? }));
        if let Layout::Csr = self.layout {
            return Ok(Box::new(entries));
        }
        let mut all = Vec::new();
        all.try_reserve_exact(count as usize)
            .with_context(|| format!("no memory for {count} entries; save matrix.tocsr(), which needs none"))?;
        entries.try_for_each(|entry| entry.map(|entry| all.push(entry)))?;
        all.sort_unstable_by_key(|entry| entry.row);
        Ok(Box::new(all.into_iter().map(Ok)))
    }

    /// The places of `count` entries along an axis of this `size`.
    fn indices(&mut self, name: &'static str, size: u64, count: u64) -> Result<Stream<u32>> {
        let found = self.archive.len(name)?;
        ensure!(found == count, "array {name:?} has {found} indices for {count} values");
        self.archive.numbers(name, move |index| Ok(whole_below(index, size)? as u32))
    }

    /// The same along the axis of which the file only says where each place's entries start.
    fn expanded(&mut self, size: u64, count: u64) -> Result<Stream<u32>> {
        let found = self.archive.len("indptr")?;
        ensure!(found == size + 1, "array \"indptr\" has {found} numbers, and the shape calls for {}", size + 1);
        let mut last = None;
        let length = move |end| {
            let end = whole_below(end, count + 1)?;
            let start = last.replace(end);
            ensure!(start.map_or(end == 0, |start| start <= end), "its numbers do not rise from 0");
            Ok(end - start.unwrap_or(0))
        };
        let covered = self.archive.numbers("indptr", length)?.sum::<Result<u64>>()?;
        ensure!(covered == count, "array \"indptr\" covers {covered} of {count} values");
        let lengths = self.archive.numbers("indptr", length)?.skip(1).enumerate();
        Ok(Box::new(lengths.flat_map(|(place, length)| {
            let entries = iter::repeat_n(place as u32, *length.as_ref().unwrap_or(&0) as usize);
            entries.map(Ok).chain(length.err().map(Err))
        })))
    }
}

/// One row's entries that are not zero, by column. Repeated ones add up, as in SciPy.
pub fn summed(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_unstable_by_key(|entry| entry.column);
    entries.dedup_by(|next, kept| {
        let repeats = next.column == kept.column;
        kept.value += if repeats { next.value } else { 0.0 };
        repeats
    });
    entries.retain(|entry| entry.value != 0.0);
    entries
}

fn whole_below(number: f64, end: u64) -> Result<u64> {
    ensure!(number.fract() == 0.0 && (0.0..end as f64).contains(&number), "{number} is not a whole number in 0..{end}");
    Ok(number as u64)
}
