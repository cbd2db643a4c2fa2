//! Chooses how to pack some rows from a sample of them, and packs them.

use std::io::{self, Write};

use super::Layout;
use super::form::{Encoder, Form};
use super::places::Places;
use crate::Damage;
use crate::container::ContainerWriter;

/// Short rows share a pack of about this size, since each pack has some bytes of its own.
const PACK_BYTES: u64 = 192;
const MOST_ROWS_IN_A_PACK: u64 = 64;
/// Every other pack of a sample trains a dictionary, and the rest judge it.
const SAMPLE_BYTES: u64 = 2 << 20;
const FEWEST_SAMPLED_PACKS: u64 = 64;
const LONGEST_SAMPLED_PACK: usize = 64 << 10;
/// The least that zstd trains. It holds the Huffman table, which is all that a stream needs.
const LEAST_DICTIONARY: usize = 256;
const MOST_DICTIONARY: usize = 64 << 10;
/// Streams decode so much faster that they may be this much larger.
const STREAM_ALLOWANCE: f64 = 1.03;

/// A dictionary and a form that suit some rows.
pub struct Packer {
    layout: Layout,
    dictionary: Vec<u8>,
    stored_bytes: u64,
}

/// Puts the row at some place into an empty buffer.
pub trait ReadRow: FnMut(usize, &mut Vec<u8>) -> Result<(), Damage> {}
impl<F: FnMut(usize, &mut Vec<u8>) -> Result<(), Damage>> ReadRow for F {}

impl Packer {
    /// The least that [`Self::cost`] can be for rows of this mean size.
    pub fn least_cost(row_bytes: usize) -> f32 {
        Form::Stream.cost(row_bytes as f32)
    }

    /// Learns from a sample of `rows` rows that take `plain_bytes` in all, and `row_bytes` each if that never varies.
    pub fn train(rows: usize, plain_bytes: u64, row_bytes: Option<usize>, mut read: impl ReadRow) -> io::Result<Self> {
        let rows_in_a_pack = (PACK_BYTES * rows as u64 / plain_bytes.max(1)).clamp(1, MOST_ROWS_IN_A_PACK) as u32;
        let longest_pack = row_bytes.map_or(0, |bytes| bytes * rows_in_a_pack as usize);
        let layout =
            Layout { rows, rows_in_a_pack, row_bytes, longest_pack, form: Form::Blocks, length_bytes: 1, plain_bytes };
        let sample = Sample::of(&layout, &mut read)?;
        let dictionary_bytes = (plain_bytes as usize / 64).clamp(LEAST_DICTIONARY, MOST_DICTIONARY);
        let blocks = sample.try_out(layout, dictionary_bytes)?;
        if !Form::Stream.takes(longest_pack) {
            return Ok(blocks);
        }
        let stream = sample.try_out(Layout { form: Form::Stream, ..layout }, LEAST_DICTIONARY)?;
        Ok(if stream.stored_bytes as f64 <= STREAM_ALLOWANCE * blocks.stored_bytes as f64 { stream } else { blocks })
    }

    /// About how many bytes the rows will take.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes
    }

    /// About the nanoseconds that decoding one row among others will take.
    pub fn cost(&self) -> f32 {
        let Layout { form, plain_bytes, rows, rows_in_a_pack, .. } = self.layout;
        form.cost(plain_bytes as f32 / rows.max(1) as f32 * rows_in_a_pack as f32)
    }

    /// Packs the rows that it was trained for, which may now come in another order, into sections under `prefix`.
    pub fn write(&self, mut read: impl ReadRow, prefix: &str, out: &mut ContainerWriter<impl Write>) -> io::Result<()> {
        let (mut layout, mut encoder) = (self.layout, Encoder::new(self.layout.form, &self.dictionary)?);
        let (mut row, mut pack, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        out.begin(&format!("{prefix}/packs"))?;
        for number in 0..layout.packs() {
            layout.gather(number, &mut read, &mut row, &mut pack)?;
            layout.longest_pack = layout.longest_pack.max(pack.len());
            let stored = encoder.encode(&pack)?;
            out.write_all(stored)?;
            lengths.push(stored.len());
        }
        let (places, length_bytes) = Places::encode(&lengths)?;
        out.add(&format!("{prefix}/pack-places"), &places)?;
        out.add(&format!("{prefix}/dictionary"), &self.dictionary)?;
        out.add_json(&format!("{prefix}/packing"), &Layout { length_bytes, ..layout })
    }
}

impl Layout {
    fn packs(&self) -> usize {
        self.rows.div_ceil(self.rows_in_a_pack as usize)
    }

    /// Fills `pack`. If rows have one length then so do packs, for the last is padded.
    fn gather(
        &self,
        number: usize,
        read: &mut impl ReadRow,
        row: &mut Vec<u8>,
        pack: &mut Vec<u8>,
    ) -> Result<(), Damage> {
        let count = self.rows_in_a_pack as usize;
        pack.clear();
        for place in (number * count..self.rows).take(count) {
            row.clear();
            read(place, row)?;
            self.push_row(row, pack);
        }
        pack.resize(self.row_bytes.map_or(pack.len(), |bytes| bytes * count), 0);
        Ok(())
    }
}

struct Sample {
    teachers: Vec<Vec<u8>>,
    judges: Vec<Vec<u8>>,
}

impl Sample {
    fn of(layout: &Layout, read: &mut impl ReadRow) -> Result<Self, Damage> {
        let packs = layout.packs() as u64;
        let count = (SAMPLE_BYTES * packs / layout.plain_bytes.max(1)).max(FEWEST_SAMPLED_PACKS).min(packs);
        let (mut sample, mut row, mut pack) =
            (Self { teachers: Vec::new(), judges: Vec::new() }, Vec::new(), Vec::new());
        for taken in 0..count {
            layout.gather((taken * packs / count) as usize, read, &mut row, &mut pack)?;
            let half = if taken % 2 == 0 { &mut sample.judges } else { &mut sample.teachers };
            half.push(pack[..pack.len().min(LONGEST_SAMPLED_PACK)].to_vec());
        }
        Ok(sample)
    }

    fn try_out(&self, layout: Layout, dictionary_bytes: usize) -> io::Result<Packer> {
        // Too small a sample trains nothing, and zstd does without.
        let dictionary = zstd::dict::from_samples(&self.teachers, dictionary_bytes).unwrap_or_default();
        let mut encoder = Encoder::new(layout.form, &dictionary)?;
        let lengths = self.judges.iter().map(|pack| encoder.encode(pack).map(<[u8]>::len));
        let lengths = lengths.collect::<io::Result<Vec<_>>>()?;
        let stored = lengths.iter().sum::<usize>() + Places::encode(&lengths)?.0.len();
        let share = stored as f64 / self.judges.iter().map(Vec::len).sum::<usize>().max(1) as f64;
        let in_packs = layout.plain_bytes + if layout.has_lengths() { layout.rows as u64 } else { 0 };
        Ok(Packer { layout, stored_bytes: (share * in_packs as f64) as u64 + dictionary.len() as u64, dictionary })
    }
}
