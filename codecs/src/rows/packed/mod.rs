//! Rows compressed by zstd with a trained dictionary. `docs/formats.md` has the format.
//!
//! A *pack* is what decodes alone: one row, or a few short ones.

mod form;
mod places;
#[cfg(test)]
mod tests;
mod writer;

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
pub use writer::Packer;
use zstd::zstd_safe::DDict;

use self::form::{Decoder, Form};
use self::places::Places;
use crate::Damage;
use crate::container::{Container, Section};

/// So many rows are fetched side by side, and then decoded.
const RUN: usize = 64;
/// Stands for a row's length where that takes more than this byte.
const LONG_ROW: u8 = u8::MAX;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Layout {
    rows: usize,
    rows_in_a_pack: u32,
    /// The length of every row, if they have the same.
    row_bytes: Option<usize>,
    longest_pack: usize,
    form: Form,
    length_bytes: usize,
    /// The size of all the rows once they are decoded.
    plain_bytes: u64,
}

/// Reads what a [`Packer`] wrote.
pub struct PackedRows {
    layout: Layout,
    places: Places,
    packs: Section,
    dictionary: DDict<'static>,
    stored_bytes: usize,
}

/// Decoded rows, one after another.
#[derive(Default)]
pub struct Unpacked {
    /// The rows.
    pub bytes: Vec<u8>,
    /// Where each ends.
    pub ends: Vec<usize>,
}

thread_local! {
    static DECODER: RefCell<Decoder> = RefCell::default();
}

impl PackedRows {
    /// Whether `file` has packed rows under `prefix`.
    pub fn are_in(file: &Container, prefix: &str) -> bool {
        file.has(&format!("{prefix}/packing"))
    }

    /// Opens the sections whose names start with `prefix`.
    pub fn open(file: &Container, prefix: &str) -> Result<Self, Damage> {
        let section = |name| file.section(&format!("{prefix}/{name}"));
        let (packs, places, dictionary) = (section("packs")?, section("pack-places")?, section("dictionary")?);
        let layout: Layout = section("packing")?.json()?;
        if layout.rows_in_a_pack == 0 || !layout.form.takes(layout.longest_pack) {
            return Err(packs.damage("its packs have an impossible size"));
        }
        Ok(Self {
            layout,
            stored_bytes: packs.len() + places.len() + dictionary.len(),
            places: Places::open(places, layout.length_bytes)?,
            dictionary: DDict::try_create(dictionary.all()?)
                .ok_or_else(|| packs.damage("zstd refuses its dictionary"))?,
            packs,
        })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.layout.rows
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The length of every row, if they have the same. [`Self::unpack`] then gives no other.
    pub fn row_bytes(&self) -> Option<usize> {
        self.layout.row_bytes
    }

    /// The size of all the rows once they are decoded.
    pub fn plain_bytes(&self) -> u64 {
        self.layout.plain_bytes
    }

    /// Their size in the file.
    pub fn stored_bytes(&self) -> usize {
        self.stored_bytes
    }

    /// Replaces what `out` holds with `rows`, in that order.
    pub fn unpack(&self, rows: &[u32], out: &mut Unpacked) -> Result<(), Damage> {
        out.bytes.clear();
        out.ends.clear();
        if let Some(row) = rows.iter().find(|&&row| row as usize >= self.len()) {
            return Err(self.packs.damage(format_args!("it refers to row {row} of {}", self.len())));
        }
        DECODER.with_borrow_mut(|decoder| rows.chunks(RUN).try_for_each(|run| self.unpack_run(run, decoder, out)))
    }

    fn unpack_run(&self, rows: &[u32], decoder: &mut Decoder, out: &mut Unpacked) -> Result<(), Damage> {
        let Layout { form, longest_pack, rows_in_a_pack, .. } = self.layout;
        let in_packs = Vec::from_iter(rows.iter().map(|&row| (row / rows_in_a_pack, row % rows_in_a_pack)));
        let by_pack = || in_packs.chunk_by(|a, b| a.0 == b.0);
        by_pack().for_each(|rows| self.places.prefetch(rows[0].0));
        let mut stored = Vec::with_capacity(rows.len());
        for rows in by_pack() {
            let span = self.places.span(rows[0].0)?;
            self.packs.prefetch(span.start..span.end.min(span.start.saturating_add(512)));
            stored.push(self.packs.get(span)?);
        }
        let packs = decoder.decode(form, &stored, longest_pack, &self.dictionary);
        let packs = packs.map_err(|cause| self.packs.damage(format_args!("zstd says: {cause}")))?;
        for (rows, pack) in by_pack().zip(packs) {
            for &(_, place) in rows {
                let bytes = self.layout.row_in(pack, place as usize);
                out.bytes.extend_from_slice(bytes.ok_or_else(|| self.packs.damage("a pack ends inside a row"))?);
                out.ends.push(out.bytes.len());
            }
        }
        Ok(())
    }
}

impl Unpacked {
    /// Each row.
    pub fn rows(&self) -> impl Iterator<Item = &[u8]> {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.bytes[start..end])
    }
}

impl Layout {
    fn has_lengths(&self) -> bool {
        self.row_bytes.is_none() && self.rows_in_a_pack > 1
    }

    fn push_row(&self, row: &[u8], pack: &mut Vec<u8>) {
        match u8::try_from(row.len()) {
            _ if !self.has_lengths() => {}
            Ok(length) if length != LONG_ROW => pack.push(length),
            _ => pack.extend([LONG_ROW].into_iter().chain((row.len() as u64).to_le_bytes())),
        }
        pack.extend_from_slice(row);
    }

    fn row_in<'a>(&self, mut pack: &'a [u8], place: usize) -> Option<&'a [u8]> {
        if !self.has_lengths() {
            let length = self.row_bytes.unwrap_or(pack.len());
            return pack.get(place.checked_mul(length)?..)?.get(..length);
        }
        let mut next_row = || {
            let length = match *pack.split_off_first()? {
                LONG_ROW => bytemuck::pod_read_unaligned::<u64>(pack.split_off(..8)?) as usize,
                length => length.into(),
            };
            pack.split_off(..length)
        };
        (0..place).try_for_each(|_| next_row().map(drop))?;
        next_row()
    }
}
