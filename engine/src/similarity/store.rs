//! A column's stored objects, of any kind.

use std::io::{self, Write};
use std::sync::Arc;

use pivotry_codecs::container::{Container, Section};
use pivotry_codecs::rows::RowStore;
use pivotry_codecs::vectors::{Encoding, VectorStore};
use pivotry_codecs::{Damage, OwnedBytes};
use serde::{Deserialize, Serialize};

use super::finder::Out;
use super::{Query, Similarity};

#[derive(Clone)]
pub(super) enum Store {
    Vectors(VectorStore),
    Bytes(RowStore),
    /// Another store's rows, in the order in which they will be written.
    Reordered(Box<Store>, Arc<[u32]>),
}

/// How rows are written.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Packing {
    Vectors(Encoding),
    Bytes,
}

/// Room for rows that have to be decoded.
#[derive(Default)]
pub(super) struct Tile(Vec<f32>);

/// What a stored row costs, in about nanoseconds, before any distance is computed.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    /// The bytes that refining reads.
    pub(super) bytes: usize,
    pub(super) decoding: f32,
}

impl Store {
    /// Rows as [`Similarity::encode`] wrote them, one after another. Vectors need no `ends`.
    pub(super) fn of_encoded(similarity: &Similarity, rows: Section, ends: &[u64]) -> Result<Self, Damage> {
        let ends = || Section::trusted(OwnedBytes::new(bytemuck::cast_slice(ends).to_vec()));
        Ok(match similarity.encoding() {
            Some(encoding) => Self::Vectors(VectorStore::open(rows, encoding, similarity.width())?),
            None => Self::Bytes(RowStore::open(rows, ends())),
        })
    }

    pub(super) fn open(packing: Packing, width: usize, file: &Container, prefix: &str) -> Result<Self, Damage> {
        let section = |name| file.section(&format!("{prefix}/{name}"));
        Ok(match packing {
            Packing::Vectors(encoding) => Self::Vectors(VectorStore::open(section("rows")?, encoding, width)?),
            Packing::Bytes => Self::Bytes(RowStore::open(section("rows")?, section("ends")?)),
        })
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Vectors(store) => store.len(),
            Self::Bytes(store) => store.len(),
            Self::Reordered(_, order) => order.len(),
        }
    }

    /// The size of the rows as they lie.
    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Vectors(store) => store.section().len(),
            Self::Bytes(store) => store.bytes(),
            Self::Reordered(store, _) => store.bytes(),
        }
    }

    /// Rows as spaces take them. They are all asked for before any is read, so a few dozen at a time suit best.
    pub(super) fn read<'a>(&'a self, rows: &[u32], tile: &'a mut Tile) -> Result<Vec<&'a [u8]>, Damage> {
        match self {
            Self::Vectors(store) => {
                rows.iter().take(32).for_each(|&row| store.prefetch(row));
                tile.0.resize(rows.len() * store.width(), 0.0);
                let read = |(&row, values): (&u32, &'a mut [f32])| {
                    store.read(row, values).map(|()| bytemuck::cast_slice(&*values))
                };
                rows.iter().zip(tile.0.chunks_exact_mut(store.width())).map(read).collect()
            }
            Self::Bytes(store) => {
                rows.iter().take(32).for_each(|&row| store.prefetch(row));
                rows.iter().map(|&row| store.get(row)).collect()
            }
            Self::Reordered(store, order) => {
                store.read(&Vec::from_iter(rows.iter().map(|&row| order[row as usize])), tile)
            }
        }
    }

    /// A copy of a row, to search with.
    pub(super) fn query(&self, row: u32) -> Result<Query<'static>, Damage> {
        match self {
            Self::Vectors(store) => {
                let mut values = vec![0.0; store.width()];
                store.read(row, &mut values).map(|()| Query::Floats(values.into()))
            }
            Self::Bytes(store) => Ok(Query::Bytes(store.get(row)?.to_vec())),
            Self::Reordered(store, order) => store.query(order[row as usize]),
        }
    }

    /// The smallest packing that loses no bit of any row.
    pub(super) fn packing(&self) -> Result<Packing, Damage> {
        let Self::Vectors(rows) = self else { return Ok(Packing::Bytes) };
        let mut values = vec![0.0; rows.width()];
        'encodings: for encoding in [Encoding::U8, Encoding::I8, Encoding::F16] {
            for row in (0..rows.len() as u32).filter(|_| encoding != rows.encoding()) {
                rows.read(row, &mut values)?;
                if !encoding.holds(&values) {
                    continue 'encodings;
                }
            }
            return Ok(Packing::Vectors(encoding));
        }
        Ok(Packing::Vectors(Encoding::SplitF32))
    }

    /// What one of these rows will cost once it is packed. A `native` distance reads only the front of a vector.
    pub(super) fn reading(&self, packing: Packing, native: bool) -> Reading {
        match (self, packing) {
            (Self::Vectors(store), Packing::Vectors(encoding)) if native => {
                Reading { bytes: store.width() * encoding.front(), decoding: 0.0 }
            }
            (Self::Vectors(store), Packing::Vectors(encoding)) => {
                Reading { bytes: store.width() * encoding.size(), decoding: 5.0 + 0.04 * store.width() as f32 }
            }
            _ => Reading { bytes: self.bytes() / self.len().max(1), decoding: 0.0 },
        }
    }

    /// Writes the rows in `order`.
    pub(super) fn write(&self, order: &[u32], packing: Packing, prefix: &str, out: &mut Out) -> io::Result<()> {
        out.begin(&format!("{prefix}/rows"))?;
        let (mut tile, mut record, mut ends, mut end) = (Tile::default(), Vec::new(), Vec::new(), 0);
        for rows in order.chunks(16) {
            for row in self.read(rows, &mut tile)? {
                if let Packing::Vectors(encoding) = packing {
                    record.clear();
                    encoding.encode(crate::spaces::floats(row), &mut record);
                    out.write_all(&record)?;
                } else {
                    out.write_all(row)?;
                    end += row.len() as u64;
                    ends.push(end);
                }
            }
        }
        match packing {
            Packing::Vectors(_) => Ok(()),
            Packing::Bytes => out.add(&format!("{prefix}/ends"), bytemuck::cast_slice(&ends)),
        }
    }
}
