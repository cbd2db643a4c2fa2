//! .fvecs and .bvecs: each vector's width as a little-endian 32-bit integer, and then its values.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result, anyhow, ensure};
use pivotry::{Object, Similarity};

use super::{Content, Entry, Position, Reader, Source, Wanted};

pub(super) fn open_floats(source: &Source, _: &Wanted) -> Result<Box<dyn Reader>> {
    open(source, size_of::<f32>(), |bytes| {
        Object::F32(bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect())
    })
}

pub(super) fn open_bytes(source: &Source, _: &Wanted) -> Result<Box<dyn Reader>> {
    open(source, size_of::<u8>(), |bytes| bytes.into())
}

fn open(source: &Source, value_bytes: usize, decode: fn(&[u8]) -> Object<'_>) -> Result<Box<dyn Reader>> {
    let bytes = BufReader::with_capacity(1 << 18, source.bytes()?);
    Ok(Box::new(VecsReader { bytes, value_bytes, decode, row: Vec::new(), rows_read: 0 }))
}

struct VecsReader {
    bytes: BufReader<Box<dyn Read>>,
    value_bytes: usize,
    decode: fn(&[u8]) -> Object<'_>,
    row: Vec<u8>,
    rows_read: u64,
}

impl VecsReader {
    fn read_row(&mut self) -> Result<()> {
        let explain = |error: io::Error| match error.kind() {
            io::ErrorKind::UnexpectedEof => anyhow!("the file ends inside this vector"),
            _ => error.into(),
        };
        let mut width = [0; 4];
        self.bytes.read_exact(&mut width).map_err(explain)?;
        let (width, most) = (u32::from_le_bytes(width) as usize, Similarity::MAX_WIDTH);
        ensure!((1..=most).contains(&width), "it claims {width} values, and a vector has from 1 to {most}");
        if self.row.is_empty() {
            self.row.resize(width * self.value_bytes, 0);
        }
        // A wrong width leaves no way to find the next row.
        let first = self.row.len() / self.value_bytes;
        ensure!(width == first, "it claims {width} values, but the first row has {first}");
        self.bytes.read_exact(&mut self.row).map_err(explain)
    }
}

impl Reader for VecsReader {
    fn next_entry(&mut self) -> Result<Option<Entry<'_>>> {
        let position = Position::Row(self.rows_read);
        if self.bytes.fill_buf().context(position)?.is_empty() {
            return Ok(None);
        }
        self.read_row().context(position)?;
        self.rows_read += 1;
        Ok(Some(Entry { position, content: Ok(Content::Bare(vec![(self.decode)(&self.row)])) }))
    }
}
