//! True distances. They are summed in doubles and in one order, so they are the same for every instruction set and
//! encoding, and no finite float can overflow them.

use bytemuck::cast;

use super::{Encoding, GROUP, Lookahead, Metric, Probe, Record, VectorStore};
use crate::Damage;
use crate::simd::{LANES, Simd, dispatch};

impl VectorStore {
    /// Fills `distances` with those of `rows` from the query.
    pub fn distances(&self, probe: &mut Probe, rows: &[u32], distances: &mut [f64]) -> Result<(), Damage> {
        let mut ahead = Lookahead::new(&self.section, rows, self.stride(), 0..self.stride(), probe.revisits);
        dispatch!(|simd| {
            for (&row, distance) in rows.iter().zip(distances) {
                ahead.advance();
                let record = self.record(row, self.stride())?;
                *distance = match self.encoding {
                    Encoding::U8 if !probe.words.is_empty() => probe.to_bytes::<_, false>(simd, record),
                    Encoding::I8 if !probe.words.is_empty() => probe.to_bytes::<_, true>(simd, record),
                    encoding => {
                        encoding.decode(&record.onward[..record.len], &mut probe.row.as_flattened_mut()[..self.width]);
                        probe.to_decoded_row()
                    }
                };
            }
            Ok(())
        })
    }
}

impl Probe {
    /// The distance of a vector as wide as the query, just as a store would give it.
    pub fn distance_of(&mut self, values: &[f32]) -> f64 {
        dispatch!(|_| {
            self.row.as_flattened_mut()[..values.len()].copy_from_slice(values);
            self.to_decoded_row()
        })
    }

    /// The distance to a row of bytes, in integer arithmetic.
    #[inline(always)]
    pub(super) fn to_bytes<S: Simd, const SIGNED: bool>(&self, simd: S, record: Record) -> f64 {
        let zero = bytemuck::Zeroable::zeroed();
        // Two sets of sums take turns, so that neither waits for its last addition.
        let (mut now, mut next) = ([zero; 2], [zero; 2]);
        record.each_group(
            &self.words,
            #[inline(always)]
            |bytes, words| {
                let row = simd.words_from_bytes::<SIGNED>(bytes);
                (now, next) = (next, [simd.dot_words(now[0], row, cast(*words)), simd.dot_words(now[1], row, row)]);
            },
        );
        let sums = simd.sum_ints([now[0], now[1], next[0], next[1]]);
        let (dot, square) = (f64::from(sums[0] + sums[2]), f64::from(sums[1] + sums[3]));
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
            Metric::Cosine => {
                let (dot, square) = two_sums(row, query, |a, b| (a * b, a * a));
                self.cosine(dot, square)
            }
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
    two_sums(a, b, |a, b| (term(a, b), 0.0)).0
}

#[inline(always)]
fn two_sums(a: &[[f32; GROUP]], b: &[[f32; GROUP]], terms: impl Fn(f64, f64) -> (f64, f64)) -> (f64, f64) {
    let (mut firsts, mut seconds) = ([0.0; LANES], [0.0; LANES]);
    for (a, b) in a.as_flattened().as_chunks::<LANES>().0.iter().zip(b.as_flattened().as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            let (first, second) = terms(a[lane].into(), b[lane].into());
            firsts[lane] += first;
            seconds[lane] += second;
        }
    }
    (total(firsts), total(seconds))
}

#[inline(always)]
pub(crate) fn total(sums: [f64; LANES]) -> f64 {
    // Hidden from the optimiser, which would otherwise shape the loop before it after this last step.
    let sums = std::hint::black_box(sums);
    let quarter = |i: usize| (sums[i] + sums[i + 4]) + (sums[i + 8] + sums[i + 12]);
    (quarter(0) + quarter(2)) + (quarter(1) + quarter(3))
}
