//! `hamming` on packed bits. Unpacked, their squared Euclidean distance is the same.

use pivotry_codecs::distances::{hamming, unpack_bits};
use pivotry_codecs::vectors::{Encoding, MAX_WIDTH, Metric};

use super::{Ruler, Space};
use crate::{Element, Object, Unfit};

pub(super) struct Hamming {
    pub(super) bytes: usize,
}

impl Space for Hamming {
    fn encode(&self, object: &Object, row: &mut Vec<u8>) -> Result<(), Unfit> {
        match object {
            Object::U8(bytes) if bytes.len() == self.bytes => row.extend_from_slice(bytes),
            _ => Encoding::U8.encode(&object.to_values(self.bytes, Encoding::U8, Element::U8)?, row),
        }
        Ok(())
    }

    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        Box::new(Bits(query.to_vec()))
    }

    fn cost(&self, _: usize) -> f32 {
        2.0 + 0.03 * self.bytes as f32
    }

    fn stand_in(&self) -> Option<(Metric, usize)> {
        Some((Metric::L2, MAX_WIDTH.min(8 * self.bytes)))
    }

    fn place(&self, row: &[u8], out: &mut [f32]) {
        unpack_bits(row, out);
    }

    fn is_metric(&self) -> bool {
        true
    }
}

struct Bits(Vec<u8>);

impl Ruler for Bits {
    fn distance(&mut self, row: &[u8], bound: f64) -> f64 {
        let mut count = [0.0];
        self.distances(&[row], bound, &mut count);
        count[0]
    }

    fn distances(&mut self, rows: &[&[u8]], _: f64, out: &mut [f64]) {
        hamming(&self.0, rows, out);
    }
}
