//! Chooses how a column's rows are stored, and writes them.

use std::io::{self, Write};

use pivotry_codecs::Damage;
use pivotry_codecs::rows::Packer;
use pivotry_codecs::vectors::Encoding;

use super::{Packing, Reading, Store, Tile};
use crate::similarity::finder::Out;
use crate::similarity::previews;
use crate::spaces::{Space, floats};

/// Fewer bytes than these would not repay a dictionary, or the time to train one.
const FEWEST_COMPACT_BYTES: usize = 4 << 10;
const FEWEST_BYTES: usize = 256 << 10;
/// Unless its field is compact, a column is compressed only to this share of its size or less, and only if decoding a row
/// adds no more than this share to measuring it.
const LARGEST_SHARE: f64 = 0.75;
const DEAREST_DECODING: f32 = 0.1;

pub(in crate::similarity) struct Plan<'a> {
    rows: &'a Store,
    pub(in crate::similarity) packing: Packing,
    /// Present if the rows are to be compressed.
    packer: Option<Packer>,
    compact: bool,
}

impl<'a> Plan<'a> {
    pub(in crate::similarity) fn new(rows: &'a Store, space: &dyn Space, compact: bool) -> io::Result<Self> {
        let plain = Self { rows, packing: narrowest(rows)?, packer: None, compact };
        let (bytes, row_bytes) = (plain.bytes(), plain.bytes() / rows.len().max(1));
        let affordable = |decoding: f32| compact || decoding <= DEAREST_DECODING * space.cost(row_bytes);
        let fewest = if compact { FEWEST_COMPACT_BYTES } else { FEWEST_BYTES };
        if bytes < fewest || !affordable(Packer::least_cost(row_bytes)) {
            return Ok(plain);
        }
        // A compressed row is decoded whole, and whole floats repeat more often than their halves.
        let (packing, ends) = match plain.packing {
            Packing::Vectors(Encoding::SplitF32) => (Packing::Vectors(Encoding::F32), 0),
            Packing::Vectors(_) => (plain.packing, 0),
            Packing::Bytes => (plain.packing, rows.len() * size_of::<u64>()),
        };
        let (packed, mut tile) = (Self { packing, ..plain }, Tile::default());
        let read = |row, record: &mut Vec<u8>| packed.read(row as u32, &mut tile, record);
        let packer = Packer::train(rows.len(), bytes as u64, packed.has_one_length()?.then_some(row_bytes), read)?;
        let share = packer.stored_bytes() as f64 / (bytes + ends) as f64;
        let pays = share < if compact { 1.0 } else { LARGEST_SHARE } && affordable(packer.cost());
        Ok(if pays { Self { packer: Some(packer), ..packed } } else { Self { packer: None, ..plain } })
    }

    /// What one of the rows will cost once it is stored. A `native` distance reads only the front of a plain vector.
    pub(in crate::similarity) fn reading(&self, native: bool) -> Reading {
        let count = self.rows.len().max(1);
        let (mut bytes, mut decoding) = (self.bytes() / count, self.packer.as_ref().map_or(0.0, Packer::cost));
        let stored = self.packer.as_ref().map_or(bytes, |packer| packer.stored_bytes() as usize / count);
        let mut preview = None;
        match (self.rows, self.packing) {
            (Store::Vectors(store), Packing::Vectors(encoding)) if native && self.packer.is_none() => {
                bytes = store.width() * encoding.front();
                preview = previews::bytes(store, bytes).filter(|_| !self.compact);
            }
            (Store::Vectors(store), _) => decoding += 5.0 + 0.04 * store.width() as f32,
            _ => {}
        }
        Reading { bytes, preview, decoding, stored }
    }

    /// Writes the rows in `order`.
    pub(in crate::similarity) fn write(&self, order: &[u32], prefix: &str, out: &mut Out) -> io::Result<()> {
        let mut tile = Tile::default();
        if let Some(packer) = &self.packer {
            return packer.write(|place, record| self.read(order[place], &mut tile, record), prefix, out);
        }
        out.begin(&format!("{prefix}/rows"))?;
        let (mut records, mut ends, mut written) = (Vec::new(), Vec::new(), 0);
        for rows in order.chunks(16) {
            records.clear();
            for row in self.rows.read(rows, &mut tile)? {
                self.packing.encode(row, &mut records);
                ends.extend(matches!(self.packing, Packing::Bytes).then_some((written + records.len()) as u64));
            }
            out.write_all(&records)?;
            written += records.len();
        }
        match self.packing {
            Packing::Vectors(_) => Ok(()),
            Packing::Bytes => out.add(&format!("{prefix}/ends"), bytemuck::cast_slice(&ends)),
        }
    }

    /// The size of the rows before any compression.
    fn bytes(&self) -> usize {
        match (self.rows, self.packing) {
            (Store::Vectors(store), Packing::Vectors(encoding)) => store.len() * store.width() * encoding.size(),
            _ => self.rows.bytes(),
        }
    }

    fn has_one_length(&self) -> Result<bool, Damage> {
        let Store::Bytes(store) = self.rows else { return Ok(true) };
        let is_mean = |row| Ok(store.get(row)?.len() * store.len() == store.bytes());
        (0..store.len() as u32).try_fold(true, |so_far, row| Ok(so_far && is_mean(row)?))
    }

    fn read(&self, row: u32, tile: &mut Tile, record: &mut Vec<u8>) -> Result<(), Damage> {
        self.rows.read(&[row], tile)?.into_iter().for_each(|row| self.packing.encode(row, record));
        Ok(())
    }
}

impl Packing {
    /// Appends a row, as spaces take it, in its stored form.
    fn encode(self, row: &[u8], record: &mut Vec<u8>) {
        match self {
            Self::Vectors(encoding) => encoding.encode(floats(row), record),
            Self::Bytes => record.extend_from_slice(row),
        }
    }
}

/// The smallest packing that loses no bit of any row.
fn narrowest(rows: &Store) -> Result<Packing, Damage> {
    let Store::Vectors(rows) = rows else { return Ok(Packing::Bytes) };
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
