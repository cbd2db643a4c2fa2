//! True distances. They are summed in doubles and in one order, so they are the same for every instruction set and
//! encoding, and no finite float can overflow them.

use bytemuck::cast;

use super::{Encoding, GROUP, Lookahead, Metric, Probe, VectorStore, each_group};
use crate::Damage;
use crate::simd::{LANES, Simd, dispatch};

impl VectorStore {
    /// Fills `distances` with those of `rows` from the query.
    pub fn distances(&self, probe: &mut Probe, rows: &[u32], distances: &mut [f64]) -> Result<(), Damage> {
        let mut ahead = Lookahead::new(&self.section, rows, self.stride(), self.front()..self.stride());
        dispatch!(|simd| {
            for (&row, distance) in rows.iter().zip(distances) {
                ahead.advance();
                let record = self.section.get(self.span(row, self.stride()))?;
                *distance = match self.encoding {
                    Encoding::U8 if !probe.words.is_empty() => probe.to_bytes::<_, false>(simd, record),
                    Encoding::I8 if !probe.words.is_empty() => probe.to_bytes::<_, true>(simd, record),
                    encoding => {
                        encoding.decode(record, &mut probe.row.as_flattened_mut()[..self.width]);
                        probe.to_decoded_row()
                    }
                };
            }
            Ok(())
        })
    }
}

impl Probe {
    /// The distance to a row of bytes, in integer arithmetic.
    #[inline(always)]
    pub(super) fn to_bytes<S: Simd, const SIGNED: bool>(&self, simd: S, record: &[u8]) -> f64 {
        let zero = bytemuck::Zeroable::zeroed();
        let (mut dot, mut square) = (zero, zero);
        each_group(
            record,
            &self.words,
            #[inline(always)]
            |bytes, words| {
                let row = simd.words_from_bytes::<SIGNED>(bytes);
                (dot, square) = (simd.dot_words(dot, row, cast(*words)), simd.dot_words(square, row, row));
            },
        );
        let [dot, square, ..] = simd.sum_ints([dot, square, zero, zero]);
        let (dot, square) = (f64::from(dot), f64::from(square));
        match self.metric {
            Metric::L2 => (square - 2.0 * dot + self.square).sqrt(),
            Metric::Cosine => self.cosine(dot, square),
            Metric::Dot => 0.0 - dot,
        }
    }

    #[inline(always)]
    fn to_decoded_row(&self) -> f64 {
        let (row, query) = (&self.row, &self.values);
        match self.metric {
            Metric::L2 => sum(row, query, |a, b| (a - b) * (a - b)).sqrt(),
            Metric::Cosine => self.cosine(sum(row, query, |a, b| a * b), sum(row, row, |a, b| a * b)),
            Metric::Dot => 0.0 - sum(row, query, |a, b| a * b),
        }
    }

    #[inline(always)]
    fn cosine(&self, dot: f64, square: f64) -> f64 {
        let lengths = (square * self.square).sqrt();
        if lengths > 0.0 { (1.0 - dot / lengths).clamp(0.0, 2.0) } else { 1.0 }
    }
}

#[inline(always)]
pub(super) fn sum(a: &[[f32; GROUP]], b: &[[f32; GROUP]], term: impl Fn(f64, f64) -> f64) -> f64 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.as_flattened().as_chunks::<LANES>().0.iter().zip(b.as_flattened().as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane].into(), b[lane].into());
        }
    }
    // Hidden from the optimiser, which would otherwise shape the loop above after this last step.
    let sums = std::hint::black_box(sums);
    let quarter = |i: usize| (sums[i] + sums[i + 4]) + (sums[i + 8] + sums[i + 12]);
    (quarter(0) + quarter(2)) + (quarter(1) + quarter(3))
}
