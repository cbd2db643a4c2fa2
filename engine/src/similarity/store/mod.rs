//! A column's stored objects, of any kind.

mod plan;

use std::sync::Arc;

use pivotry_codecs::Damage;
use pivotry_codecs::container::{Container, Section};
use pivotry_codecs::rows::{PackedRows, RowStore, Unpacked};
use pivotry_codecs::vectors::{Encoding, VectorStore};
use serde::{Deserialize, Serialize};

pub(super) use self::plan::Plan;
use super::Query;

#[derive(Clone)]
pub(super) enum Store {
    Vectors(VectorStore),
    Bytes(RowStore),
    /// Compressed rows. Vectors have an encoding and a width.
    Packed(Arc<PackedRows>, Option<(Encoding, usize)>),
    /// Another store's rows, in the order in which they will be written.
    Reordered(Box<Store>, Arc<[u32]>),
}

/// How rows are written, before any compression.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Packing {
    Vectors(Encoding),
    Bytes,
}

/// Room for rows that have to be decoded.
#[derive(Default)]
pub(super) struct Tile {
    values: Vec<f32>,
    unpacked: Unpacked,
}

/// What a stored row costs, in about nanoseconds, before any distance is computed.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    /// The bytes that refining reads.
    pub(super) bytes: usize,
    /// The size of the preview that a candidate is judged by first, if it has one.
    pub(super) preview: Option<usize>,
    pub(super) decoding: f32,
    /// The bytes that it takes in the file.
    pub(super) stored: usize,
}

impl Store {
    /// Rows that lie one after another: vectors in an `encoding`, or others with their `ends`.
    pub(super) fn of_encoded(
        encoding: Option<Encoding>,
        width: usize,
        rows: Section,
        ends: &[u64],
    ) -> Result<Self, Damage> {
        let ends = || Section::of_values(ends);
        Ok(match encoding {
            Some(encoding) => Self::Vectors(VectorStore::open(rows, encoding, width)?),
            None => Self::Bytes(RowStore::open(rows, ends())),
        })
    }

    pub(super) fn open(packing: Packing, width: usize, file: &Container, prefix: &str) -> Result<Self, Damage> {
        let section = |name| file.section(&format!("{prefix}/{name}"));
        if PackedRows::are_in(file, prefix) {
            let vectors = if let Packing::Vectors(encoding) = packing { Some((encoding, width)) } else { None };
            let rows = PackedRows::open(file, prefix)?;
            if vectors.is_some_and(|(encoding, _)| rows.row_bytes() != Some(width * encoding.size())) {
                return Err(section("layout")?.damage(format_args!("its packs do not hold rows of {width} values")));
            }
            return Ok(Self::Packed(Arc::new(rows), vectors));
        }
        Ok(match packing {
            Packing::Vectors(encoding) => Self::Vectors(VectorStore::open(section("rows")?, encoding, width)?),
            Packing::Bytes => Self::Bytes(RowStore::open(section("rows")?, section("ends")?)),
        })
    }

    /// Just `rows`, which are all different, in that order.
    pub(super) fn only(&self, rows: &[u32]) -> Self {
        if rows.len() == self.len() && rows.is_sorted() {
            return self.clone();
        }
        Self::Reordered(Box::new(self.clone()), rows.into())
    }

    /// How the values are kept, if the rows are vectors.
    pub(super) fn encoding(&self) -> Option<Encoding> {
        match self {
            Self::Vectors(store) => Some(store.encoding()),
            Self::Bytes(_) => None,
            Self::Packed(_, vectors) => vectors.map(|(encoding, _)| encoding),
            Self::Reordered(store, _) => store.encoding(),
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Vectors(store) => store.len(),
            Self::Bytes(store) => store.len(),
            Self::Packed(store, _) => store.len(),
            Self::Reordered(_, order) => order.len(),
        }
    }

    /// The size of the rows before any compression.
    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Vectors(store) => store.section().len(),
            Self::Bytes(store) => store.bytes(),
            Self::Packed(store, _) => store.plain_bytes() as usize,
            Self::Reordered(store, _) => store.bytes(),
        }
    }

    /// Their size in the file, if they are compressed.
    pub(super) fn compressed_bytes(&self) -> Option<usize> {
        if let Self::Packed(store, _) = self { Some(store.stored_bytes()) } else { None }
    }

    /// Rows as spaces take them. They are all asked for before any is read, so a few dozen at a time suit best.
    pub(super) fn read<'a>(&'a self, rows: &[u32], tile: &'a mut Tile) -> Result<Vec<&'a [u8]>, Damage> {
        match self {
            Self::Vectors(store) => {
                tile.values.resize(rows.len() * store.width(), 0.0);
                store.read_all(rows, &mut tile.values)?;
                Ok(tile.values.chunks_exact(store.width()).map(bytemuck::cast_slice).collect())
            }
            Self::Bytes(store) => store.get_all(rows),
            Self::Packed(store, vectors) => {
                store.unpack(rows, &mut tile.unpacked)?;
                let &Some((encoding, width)) = vectors else { return Ok(tile.unpacked.rows().collect()) };
                tile.values.resize(rows.len() * width, 0.0);
                encoding.decode_rows(&tile.unpacked.bytes, width, &mut tile.values);
                Ok(tile.values.chunks_exact(width).map(bytemuck::cast_slice).collect())
            }
            Self::Reordered(store, order) => {
                store.read(&Vec::from_iter(rows.iter().map(|&row| order[row as usize])), tile)
            }
        }
    }

    /// Gives `each` every row with its number, in order.
    pub(super) fn for_each(&self, mut each: impl FnMut(u32, &[u8])) -> Result<(), Damage> {
        let mut tile = Tile::default();
        for first in (0..self.len()).step_by(32) {
            let rows = Vec::from_iter((first..self.len().min(first + 32)).map(|row| row as u32));
            self.read(&rows, &mut tile)?.into_iter().zip(&rows).for_each(|(object, &row)| each(row, object));
        }
        Ok(())
    }

    /// A copy of a row, to search with.
    pub(super) fn query(&self, row: u32) -> Result<Query<'static>, Damage> {
        match self {
            Self::Vectors(store) => {
                let mut values = vec![0.0; store.width()];
                store.read(row, &mut values).map(|()| Query::Floats(values.into()))
            }
            Self::Bytes(store) => Ok(Query::Bytes(store.get(row)?.to_vec())),
            Self::Packed(_, vectors) => {
                let mut tile = Tile::default();
                self.read(&[row], &mut tile)?;
                Ok(if vectors.is_some() {
                    Query::Floats(tile.values.into())
                } else {
                    Query::Bytes(tile.unpacked.bytes)
                })
            }
            Self::Reordered(store, order) => store.query(order[row as usize]),
        }
    }
}
