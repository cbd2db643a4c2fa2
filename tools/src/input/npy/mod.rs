//! NumPy's .npy files, as bare objects.

mod array;
mod values;

use std::fs::File;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use pivotry::{Kind, Object};

use self::array::Array;
pub(super) use self::array::read_header;
use self::values::Values;
use super::{Content, Entry, Position, Reader, Source, VALUES_IN_A_BLOCK, Wanted, single};

pub(super) fn open(source: &Source, wanted: &Wanted) -> Result<Box<dyn Reader>> {
    open_file(source.seekable()?, wanted)
}

pub(super) fn open_file(file: File, wanted: &Wanted) -> Result<Box<dyn Reader>> {
    let array = Array::open(file)?;
    ensure!(
        wanted.bare != Some(Kind::Set),
        "an array's rows could list the members of sets or mark them; give sets as JSON arrays or a sparse .npz"
    );
    let holds_points = wanted.bare == Some(Kind::Points);
    ensure!(!holds_points || array.dimensions == 3, "sets of points need the shape (rows, points, coordinates)");
    Ok(Box::new(NpyReader { array, holds_points, block: Values::U8(Vec::new()), block_rows: 0..0, next_row: 0 }))
}

struct NpyReader {
    array: Array,
    /// Whether the vectors of a row are the points of one object.
    holds_points: bool,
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

    fn objects(&self, row: u64) -> Result<Vec<Object<'_>>> {
        let count = if self.holds_points { 1 } else { self.array.vectors_in_a_row };
        (0..count).map(|number| self.object(row, number)).collect()
    }

    fn object(&self, row: u64, number: usize) -> Result<Object<'_>> {
        let (width, row_length) = (self.array.width, self.array.row_length());
        let start = (row - self.block_rows.start) as usize * row_length + number * width;
        if !self.holds_points {
            return Ok(self.block.object(start..start + width));
        }
        let coordinates = self.block.object(start..start + row_length).to_f64s().into_iter().map(single);
        let coordinates = coordinates.collect::<Result<_>>()?;
        Ok(Object::Points { width, coordinates, weights: Vec::new().into() })
    }
}

impl Reader for NpyReader {
    fn next_entry(&mut self) -> Result<Option<Entry<'_>>> {
        let Some(row) = self.advance(1, true)?.next() else { return Ok(None) };
        Ok(Some(Entry { position: Position::Row(row), content: self.objects(row).map(Content::Bare) }))
    }

    fn share_read(&self) -> Option<f64> {
        Some(self.next_row as f64 / self.array.rows.max(1) as f64)
    }

    fn next_queries(&mut self, limit: usize) -> Result<Vec<(Position, Vec<Object<'_>>)>> {
        // Rows that are read as they are needed stay in the cache, but columns take a read each.
        let rows = self.advance(limit, self.array.is_by_column())?;
        rows.map(|row| Ok((Position::Row(row), self.objects(row).context(Position::Row(row))?))).collect()
    }
}
