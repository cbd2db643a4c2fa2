//! True distances. They are summed in doubles and in one order, so they are the same for every instruction set and
//! encoding, and no finite float can overflow them.

use bytemuck::cast;

use super::{Encoding, GROUP, Metric, Probe, Record, VectorStore};
use crate::Damage;
use crate::simd::{LANES, Simd, dispatch};

impl VectorStore {
    /// Fills `distances` with those of `rows` from the query.
    pub fn distances(&self, probe: &mut Probe, rows: &[u32], distances: &mut [f64]) -> Result<(), Damage> {
        let (whole, revisits) = ((rows, self.stride()), probe.revisits);
        macro_rules! in_integers {
            ($signed:literal) => {
                dispatch!(|simd| {
                    // The sums wait in the distances' places, so that the roots are taken many at a time.
                    self.each_row(
                        whole,
                        revisits,
                        &mut *distances,
                        #[inline(always)]
                        |record, place| *place = cast(probe.sums_of_bytes::<_, $signed>(simd, record)),
                    )?;
                    probe.finish_sums(distances);
                    Ok(())
                })
            };
        }
        match self.encoding {
            Encoding::U8 if probe.is_whole() => in_integers!(false),
            Encoding::I8 if probe.is_whole() => in_integers!(true),
            encoding => dispatch!(|_| self.each_row(
                whole,
                revisits,
                distances,
                #[inline(always)]
                |record, distance| {
                    encoding.decode(record.bytes(), &mut probe.row.as_flattened_mut()[..self.width]);
                    *distance = probe.to_decoded_row();
                }
            )),
        }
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

    /// The product of a row of bytes with the query, and with itself.
    #[inline(always)]
    fn sums_of_bytes<S: Simd, const SIGNED: bool>(&self, simd: S, record: Record) -> [i32; 2] {
        let zero = bytemuck::Zeroable::zeroed();
        let (mut dot, mut square) = (zero, zero);
        record.each_group(
            &self.words,
            #[inline(always)]
            |bytes, words| {
                let row = simd.words_from_bytes::<SIGNED>(bytes);
                (dot, square) = (simd.dot_words(dot, row, cast(*words)), simd.dot_words(square, row, row));
            },
        );
        let [dot, square, ..] = simd.sum_ints([dot, square, dot, square]);
        [dot, square]
    }

    /// Turns those sums into distances.
    #[inline(always)]
    fn finish_sums(&self, distances: &mut [f64]) {
        #[inline(always)]
        fn each(places: &mut [f64], distance: impl Fn(f64, f64) -> f64) {
            for place in places {
                let [dot, square]: [i32; 2] = cast(*place);
                *place = distance(dot.into(), square.into());
            }
        }
        let own = self.square;
        match self.metric {
            Metric::L2 => each(distances, |dot, square| (square - 2.0 * dot + own).sqrt()),
            Metric::Cosine => each(distances, |dot, square| cosine(dot, square * own)),
            Metric::Dot => each(distances, |dot, _| 0.0 - dot),
        }
    }

    #[inline(always)]
    fn to_decoded_row(&self) -> f64 {
        let (row, query) = (&self.row, &self.values);
        match self.metric {
            Metric::L2 => sum(row, query, |a, b| (a - b) * (a - b)).sqrt(),
            Metric::Cosine => {
                let (dot, square) = two_sums(row, query, |a, b| (a * b, a * a));
                cosine(dot, square * self.square)
            }
            Metric::Dot => 0.0 - sum(row, query, |a, b| a * b),
        }
    }
}

/// `squares` is the product of the two squared lengths.
#[inline(always)]
fn cosine(dot: f64, squares: f64) -> f64 {
    let lengths = squares.sqrt();
    if lengths > 0.0 { (1.0 - dot / lengths).clamp(0.0, 2.0) } else { 1.0 }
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
