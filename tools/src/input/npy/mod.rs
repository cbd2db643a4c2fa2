//! NumPy's .npy files, as bare objects.

mod array;
mod values;

use std::fs::File;
use std::ops::Range;

use anyhow::{Result, ensure};
use pivotry::Object;

use self::array::Array;
use self::values::Values;
use super::{Content, Position, Reader, Record, VALUES_IN_A_BLOCK, several_vectors};

pub(super) fn open(file: File, _vector_fields: &[String]) -> Result<Box<dyn Reader>> {
    let array = Array::open(file)?;
    Ok(Box::new(NpyReader { array, block: Values::U8(Vec::new()), block_rows: 0..0, next_row: 0 }))
}

struct NpyReader {
    array: Array,
    block: Values,
    block_rows: Range<u64>,
    next_row: u64,
}

impl NpyReader {
    /// Moves past up to `limit` rows, all of them in the block, and none only at the end.
    fn advance(&mut self, limit: usize, read_ahead: bool) -> Result<Range<u64>> {
        let first = self.next_row;
        if first == self.block_rows.end && first < self.array.rows {
            let most = VALUES_IN_A_BLOCK.div_ceil(self.array.row_length());
            let rows_in_a_block = if read_ahead { most } else { most.min(limit) } as u64;
            self.block_rows = first..self.array.rows.min(first + rows_in_a_block);
            self.block = self.array.read(self.block_rows.clone())?;
        }
        self.next_row = self.block_rows.end.min(first + limit as u64);
        Ok(first..self.next_row)
    }

    fn vector(&self, row: u64, vector: usize) -> Object<'_> {
        let start = (row - self.block_rows.start) as usize * self.array.row_length() + vector * self.array.width;
        self.block.object(start..start + self.array.width)
    }
}

impl Reader for NpyReader {
    fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        Ok(self.advance(1, true)?.next().map(|row| Record {
            position: Position::Row(row),
            content: Content::Bare((0..self.array.vectors_in_a_row).map(|vector| self.vector(row, vector)).collect()),
        }))
    }

    fn bytes_read(&self) -> u64 {
        self.next_row * self.array.row_bytes() as u64
    }

    fn next_vectors(&mut self, limit: usize) -> Result<Vec<(Position, Object<'_>)>> {
        ensure!(self.array.vectors_in_a_row == 1, several_vectors(self.array.vectors_in_a_row));
        // Rows that are read as they are needed stay in the cache, but columns take a read each.
        Ok(self
            .advance(limit, self.array.is_by_column())?
            .map(|row| (Position::Row(row), self.vector(row, 0)))
            .collect())
    }
}
