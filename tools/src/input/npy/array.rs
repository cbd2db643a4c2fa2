//! The layout of a .npy file, and bulk reads of its rows.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytemuck::Pod;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::values::Values;

/// NumPy itself refuses headers over 10,000 bytes.
const MAX_HEADER_BYTES: u64 = 1 << 14;
const MAX_ROW_LENGTH: u64 = 1 << 25;

type ReadRows = fn(&Array, Range<u64>) -> io::Result<Values>;

/// An array whose header has been checked against its file's length.
pub struct Array {
    pub dimensions: usize,
    pub rows: u64,
    pub vectors_in_a_row: usize,
    pub width: usize,
    file: File,
    data_start: u64,
    order: Order,
    swapped: bool,
    read_rows: ReadRows,
}

impl Array {
    pub fn open(mut file: File) -> Result<Self> {
        let header = read_header(&mut file)?;
        let DType::Plain(number_type) = header.dtype() else {
            bail!("the array has named columns; save a plain array of numbers");
        };
        let read_rows = rows_reader(&number_type)?;
        let shape = header.shape();
        let (rows, vectors_in_a_row, width) = match *shape {
            [0] => (0, 1, 1),
            [width] => (1, 1, width),
            [rows, width] => (rows, 1, width),
            [rows, vectors, width] => (rows, vectors, width),
            _ => bail!("the array has {} dimensions; expected 1, 2 or 3", shape.len()),
        };
        let row_length = vectors_in_a_row.saturating_mul(width);
        ensure!(
            (1..=MAX_ROW_LENGTH).contains(&row_length),
            "the shape {shape:?} gives {row_length} numbers a row; a row holds from 1 to {MAX_ROW_LENGTH}"
        );

        let data_start = file.stream_position()?;
        let found = u128::from(file.metadata()?.len().saturating_sub(data_start));
        let expected = u128::from(rows) * u128::from(row_length * number_type.size_field());
        let cause = if found < expected { "is cut short" } else { "holds more than its one array" };
        ensure!(found == expected, "the file {cause}: the shape {shape:?} needs {expected} bytes, and it has {found}");

        Ok(Self {
            dimensions: shape.len(),
            rows,
            vectors_in_a_row: vectors_in_a_row as usize,
            width: width as usize,
            file,
            data_start,
            order: header.order(),
            swapped: ![Endianness::of_machine(), Endianness::Irrelevant].contains(&number_type.endianness()),
            read_rows,
        })
    }

    pub fn row_length(&self) -> usize {
        self.vectors_in_a_row * self.width
    }

    pub fn is_by_column(&self) -> bool {
        self.order != Order::C
    }

    /// The numbers of `rows`, row after row, whatever their order in the file.
    pub fn read(&self, rows: Range<u64>) -> io::Result<Values> {
        (self.read_rows)(self, rows)
    }

    fn numbers<T: Pod>(&self, rows: Range<u64>) -> io::Result<Vec<T>> {
        let (row_count, row_length) = ((rows.end - rows.start) as usize, self.row_length());
        let mut numbers = bytemuck::zeroed_vec(row_count * row_length);
        if !self.is_by_column() {
            self.read_run(rows.start * row_length as u64, &mut numbers)?;
            return Ok(numbers);
        }
        let mut column = bytemuck::zeroed_vec(row_count);
        for column_number in 0..row_length {
            self.read_run(column_number as u64 * self.rows + rows.start, &mut column)?;
            let (coordinate, vector) = (column_number / self.vectors_in_a_row, column_number % self.vectors_in_a_row);
            for (row, &number) in numbers.chunks_exact_mut(row_length).zip(&column) {
                row[vector * self.width + coordinate] = number;
            }
        }
        Ok(numbers)
    }

    fn doubles<T: Pod>(&self, rows: Range<u64>, widen: impl Fn(T) -> f64) -> io::Result<Values> {
        Ok(Values::F64(self.numbers(rows)?.into_iter().map(widen).collect()))
    }

    /// Fills `numbers` with those that follow one another in the file from the `first`th on.
    fn read_run<T: Pod>(&self, first: u64, numbers: &mut [T]) -> io::Result<()> {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(numbers);
        let mut file = &self.file;
        file.seek(SeekFrom::Start(self.data_start + first * size_of::<T>() as u64))?;
        file.read_exact(bytes)?;
        if self.swapped {
            bytes.chunks_exact_mut(size_of::<T>()).for_each(<[u8]>::reverse);
        }
        Ok(())
    }
}

fn rows_reader(number_type: &TypeStr) -> Result<ReadRows> {
    let reader: Option<ReadRows> = match (number_type.type_char(), number_type.size_field()) {
        (TypeChar::Float, 2) => Some(|array, rows| array.numbers(rows).map(Values::F16)),
        (TypeChar::Float, 4) => Some(|array, rows| array.numbers(rows).map(Values::F32)),
        (TypeChar::Float, 8) => Some(|array, rows| array.numbers(rows).map(Values::F64)),
        (TypeChar::Uint, 1) => Some(|array, rows| array.numbers(rows).map(Values::U8)),
        (TypeChar::Uint, 2) => Some(|array, rows| array.doubles::<u16>(rows, f64::from)),
        (TypeChar::Uint, 4) => Some(|array, rows| array.doubles::<u32>(rows, f64::from)),
        (TypeChar::Uint, 8) => Some(|array, rows| array.doubles(rows, |number: u64| number as f64)),
        (TypeChar::Int, 1) => Some(|array, rows| array.numbers(rows).map(Values::I8)),
        (TypeChar::Int, 2) => Some(|array, rows| array.doubles::<i16>(rows, f64::from)),
        (TypeChar::Int, 4) => Some(|array, rows| array.doubles::<i32>(rows, f64::from)),
        (TypeChar::Int, 8) => Some(|array, rows| array.doubles(rows, |number: i64| number as f64)),
        (TypeChar::Bool, _) => {
            bail!("the array holds booleans; pack them for hamming with numpy.packbits(array, axis=1)")
        }
        (TypeChar::Object, _) => bail!("the array holds Python objects; join its rows with numpy.stack, and save that"),
        _ => None,
    };
    reader.with_context(|| {
        format!("the array's type is '{number_type}'; expected integers, or floats of 16, 32 or 64 bits")
    })
}

pub fn read_header(bytes: impl Read) -> Result<NpyHeader> {
    NpyHeader::from_reader(bytes.take(MAX_HEADER_BYTES)).map_err(header_error)
}

fn header_error(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            anyhow!("the .npy header is cut short, or longer than the limit of {MAX_HEADER_BYTES} bytes")
        }
        _ => anyhow!(error).context("cannot read the .npy header"),
    }
}
