//! A copy of a few rows at a byte a value. It bounds their distances several times sooner than the rows themselves do.

use bytemuck::{Zeroable, cast, cast_slice};

use super::{GROUP, Metric, Probe, VectorStore};
use crate::simd::{Simd, dispatch, largest, round};
use crate::{Damage, floats};

/// So many rows share each load of the query.
const TOGETHER: usize = 4;
/// Covers every rounding but that to whole numbers, as a share of a vector's length.
const SLACK: f64 = 1e-4;

/// Rows as multiples of signed bytes.
pub struct Miniatures {
    /// For each four rows, their groups of values in turn.
    codes: Box<[[[i8; GROUP]; TOGETHER]]>,
    fits: Box<[[Fit; TOGETHER]]>,
}

/// How whole numbers stand for a vector, which under the cosine is first scaled to length 1.
#[derive(Clone, Copy, Default)]
struct Fit {
    /// Their multiples by this are the approximation.
    step: f64,
    /// The approximation's.
    length: f64,
    /// The vector is no farther than this from it.
    error: f64,
}

impl Fit {
    /// Leaves in `values` whole numbers within `most` of zero.
    fn new(metric: Metric, values: &mut [f32], most: i32) -> Self {
        let (peak, length) = (dispatch!(|_| largest(values)), floats::length(values));
        if peak == 0.0 {
            return Self::default();
        }
        let step = f64::from(peak) / f64::from(most);
        floats::scale(values, 1.0 / step);
        let (mut squares, mut misses) = ([0.0f64; GROUP], [0.0f32; GROUP]);
        dispatch!(|_| for group in values.as_chunks_mut::<GROUP>().0 {
            for at in 0..GROUP {
                let whole = round(group[at]) as f32;
                misses[at] += (group[at] - whole) * (group[at] - whole);
                squares[at] += f64::from(whole) * f64::from(whole);
                group[at] = whole;
            }
        });
        let step = if metric == Metric::Cosine { step / length } else { step };
        let (length, miss) = (squares.iter().sum::<f64>().sqrt(), f64::from(misses.iter().sum::<f32>()).sqrt());
        Self { step, length: step * length, error: step * (miss + SLACK * length) }
    }

    /// What the distance of two vectors cannot be below, given the product of their whole numbers.
    #[inline(always)]
    fn low(self, other: Self, product: i32, metric: Metric) -> f32 {
        let dot = self.step * other.step * f64::from(product);
        let most_dot = dot + self.error * (other.length + other.error) + self.length * other.error;
        let low = match metric {
            Metric::L2 => {
                let square = self.length * self.length + other.length * other.length - 2.0 * dot;
                square.max(0.0).sqrt() - self.error - other.error
            }
            Metric::Cosine => 1.0 - most_dot,
            Metric::Dot => -most_dot,
        };
        // Single floats may round up, or overflow.
        (low.min(f32::MAX.into()) as f32) - f32::MIN_POSITIVE
    }
}

impl Miniatures {
    /// Copies `rows`, for queries under `metric`.
    pub fn new(store: &VectorStore, metric: Metric, rows: &[u32]) -> Result<Self, Damage> {
        let (groups, fours) = (store.width.div_ceil(GROUP), rows.len().div_ceil(TOGETHER));
        let mut codes = vec![[[0; GROUP]; TOGETHER]; fours * groups];
        let (mut fits, mut values) = (vec![[Fit::default(); TOGETHER]; fours], vec![0.0; groups * GROUP]);
        for (at, &row) in rows.iter().enumerate() {
            let (four, member) = (at / TOGETHER, at % TOGETHER);
            store.read(row, &mut values[..store.width])?;
            fits[four][member] = Fit::new(metric, &mut values, i8::MAX.into());
            for (codes, values) in codes[four * groups..].iter_mut().zip(values.as_chunks::<GROUP>().0) {
                codes[member] = values.map(|value| round(value) as i8);
            }
        }
        Ok(Self { codes: codes.into(), fits: fits.into() })
    }

    /// On the heap.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.codes) + size_of_val(&*self.fits)
    }

    /// Fills `lows` with a value for each row that its distance does not fall below. The probe has the same metric.
    pub fn lower_bounds(&self, probe: &mut Probe, lows: &mut [f32]) {
        let Probe { metric, values, row, coarse, .. } = probe;
        // The products of a row must add up within an `i32`.
        let most = (i32::MAX / i32::from(i8::MAX) / (values.len() * GROUP) as i32).min(i16::MAX.into());
        row.copy_from_slice(values);
        let query = Fit::new(*metric, row.as_flattened_mut(), most);
        coarse.resize(row.len(), [0; GROUP]);
        dispatch!(|simd| {
            for (word, &value) in coarse.as_flattened_mut().iter_mut().zip(row.as_flattened()) {
                *word = round(value) as i16;
            }
            let fours = self.codes.chunks_exact(coarse.len()).zip(&self.fits);
            for ((codes, fits), lows) in fours.zip(lows.chunks_mut(TOGETHER)) {
                let products = products(simd, codes, coarse);
                for at in 0..lows.len() {
                    lows[at] = fits[at].low(query, products[at], *metric);
                }
            }
        });
    }
}

#[inline(always)]
fn products<S: Simd>(simd: S, codes: &[[[i8; GROUP]; TOGETHER]], query: &[[i16; GROUP]]) -> [i32; TOGETHER] {
    let mut sums = [S::Ints::zeroed(); TOGETHER];
    for (codes, &words) in codes.iter().zip(query) {
        let codes: &[[u8; GROUP]] = cast_slice(codes);
        for at in 0..TOGETHER {
            sums[at] = simd.dot_words(sums[at], simd.words_from_bytes::<true>(&codes[at]), cast(words));
        }
    }
    simd.sum_ints(sums)
}
