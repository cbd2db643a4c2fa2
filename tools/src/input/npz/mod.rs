//! SciPy's sparse matrices, as `save_npz` writes them. Each row is a bare object.

mod archive;
mod matrix;

use std::fs::File;

use anyhow::{Context, Result, ensure};
use pivotry::{Kind, Object, Similarity};

use self::matrix::{Entry, Matrix};
use super::{Content, Position, Reader, Record, Wanted, single};

pub(super) fn open(file: File, wanted: &Wanted) -> Result<Box<dyn Reader>> {
    let file_bytes = file.metadata()?.len();
    let matrix = Matrix::open(file)?;
    Ok(Box::new(NpzReader { matrix, kind: wanted.bare, file_bytes, entries: Vec::new(), entries_read: 0, next_row: 0 }))
}

struct NpzReader {
    matrix: Matrix,
    kind: Option<Kind>,
    file_bytes: u64,
    /// Loaded for the first record, since some files are opened only to be checked.
    entries: Vec<Entry>,
    entries_read: usize,
    next_row: u32,
}

impl NpzReader {
    fn object(&self, entries: &[Entry]) -> Result<Object<'static>> {
        let columns = entries.iter().map(|entry| entry.column);
        Ok(match self.kind {
            Some(Kind::Set) => {
                ensure!(!entries.iter().any(|entry| entry.value.is_nan()), "it holds NaN, which is not a number");
                Object::Integers(columns.map(i64::from).collect())
            }
            Some(Kind::Vector) => {
                let (width, most) = (self.matrix.columns, Similarity::MAX_WIDTH);
                ensure!(
                    width <= most as u64,
                    "the field takes dense vectors of up to {most} values, and the matrix has {width} columns; \
                     sparse rows go with cosine, dot or jaccard"
                );
                let mut values = vec![0.0; width as usize];
                entries.iter().for_each(|entry| values[entry.column as usize] = entry.value);
                values.into()
            }
            _ => Object::Sparse {
                indices: columns.collect(),
                values: entries.iter().map(|entry| single(entry.value)).collect::<Result<_>>()?,
            },
        })
    }
}

impl Reader for NpzReader {
    fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        let (row, position) = (self.next_row, Position::Row(self.next_row.into()));
        if row == self.matrix.rows {
            return Ok(None);
        }
        if row == 0 {
            self.entries = self.matrix.entries()?;
        }
        let rest = &self.entries[self.entries_read..];
        let count = rest.iter().take_while(|entry| entry.row == row).count();
        let object = self.object(&rest[..count]).context(position)?;
        self.entries_read += count;
        self.next_row += 1;
        Ok(Some(Record { position, content: Content::Bare(vec![object]) }))
    }

    fn bytes_read(&self) -> u64 {
        (f64::from(self.next_row) / f64::from(self.matrix.rows.max(1)) * self.file_bytes as f64) as u64
    }
}
