//! A sparse matrix in any of three layouts, as its entries row by row.

use anyhow::{Context, Result, bail, ensure};

use super::archive::Archive;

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

/// The size of the matrix in one direction, and an entry's place along it.
type Axis = (u64, fn(&mut Entry) -> &mut u32);

impl Matrix {
    pub fn open(mut archive: Archive) -> Result<Self> {
        let layout = match archive.word("format")?.as_str() {
            "csr" => Layout::Csr,
            "csc" => Layout::Csc,
            "coo" => Layout::Coo,
            other => bail!("the matrix has the format {other:?}; save matrix.tocsr()"),
        };
        let (dimensions, mut shape) = (archive.len("shape")?, Vec::new());
        ensure!(dimensions == 2, "the array is {dimensions}-dimensional; reshape it to (rows, columns)");
        archive.for_each("shape", |size| whole_below(size, u64::MAX).map(|size| shape.push(size)))?;
        let (rows, columns) = (shape[0], shape[1]);
        ensure!(rows <= MAX_ROWS, "the matrix has {rows} rows, and the limit is {MAX_ROWS}");
        ensure!(columns <= MAX_COLUMNS, "the matrix has {columns} columns, and the limit is {MAX_COLUMNS}");
        Ok(Self { rows: rows as u32, columns, layout, archive })
    }

    /// The entries that are not zero, by row and then column. Repeated ones add up, as in SciPy.
    pub fn entries(&mut self) -> Result<Vec<Entry>> {
        let (count, mut entries) = (self.archive.len("data")?, Vec::new());
        ensure!(count <= MAX_ENTRIES, "the matrix has {count} entries, and the limit is {MAX_ENTRIES}; split it");
        entries.try_reserve_exact(count as usize).with_context(|| format!("no memory for {count} entries"))?;
        self.archive.for_each("data", |value| {
            entries.push(Entry { row: 0, column: 0, value });
            Ok(())
        })?;
        let rows: Axis = (self.rows.into(), |entry| &mut entry.row);
        let columns: Axis = (self.columns, |entry| &mut entry.column);
        match self.layout {
            Layout::Csr => self.read_compressed(rows, columns, &mut entries)?,
            Layout::Csc => self.read_compressed(columns, rows, &mut entries)?,
            Layout::Coo => {
                self.read_indices("row", rows, &mut entries)?;
                self.read_indices("col", columns, &mut entries)?;
            }
        }
        entries.sort_unstable_by_key(|entry| (entry.row, entry.column));
        entries.dedup_by(|next, kept| {
            let repeats = (next.row, next.column) == (kept.row, kept.column);
            kept.value += if repeats { next.value } else { 0.0 };
            repeats
        });
        entries.retain(|entry| entry.value != 0.0);
        Ok(entries)
    }

    fn read_indices(&mut self, name: &str, (size, place): Axis, entries: &mut [Entry]) -> Result<()> {
        let found = self.archive.len(name)?;
        ensure!(found == entries.len() as u64, "array {name:?} has {found} indices for {} values", entries.len());
        let mut entries = entries.iter_mut();
        self.archive.for_each(name, |index| {
            *place(entries.next().context("it is too long")?) = whole_below(index, size)? as u32;
            Ok(())
        })
    }

    fn read_compressed(&mut self, (size, place): Axis, other: Axis, entries: &mut [Entry]) -> Result<()> {
        self.read_indices("indices", other, entries)?;
        let found = self.archive.len("indptr")?;
        ensure!(found == size + 1, "array \"indptr\" has {found} numbers, and the shape calls for {}", size + 1);
        let (mut bounds_read, mut start) = (0u64, 0);
        self.archive.for_each("indptr", |end| {
            let end = whole_below(end, entries.len() as u64 + 1)? as usize;
            ensure!(end >= start && (bounds_read > 0 || end == 0), "its numbers do not rise from 0");
            entries[start..end].iter_mut().for_each(|entry| *place(entry) = (bounds_read - 1) as u32);
            (bounds_read, start) = (bounds_read + 1, end);
            Ok(())
        })?;
        ensure!(start == entries.len(), "array \"indptr\" covers {start} of {} values", entries.len());
        Ok(())
    }
}

fn whole_below(number: f64, end: u64) -> Result<u64> {
    ensure!(number.fract() == 0.0 && (0.0..end as f64).contains(&number), "{number} is not a whole number in 0..{end}");
    Ok(number as u64)
}
