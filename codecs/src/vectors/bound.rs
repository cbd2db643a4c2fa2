//! Lower bounds on distances, in single floats. They allow for every rounding, so a row that they rule out is not
//! among the nearest.

use bytemuck::{Zeroable, cast, cast_ref};

use super::{Encoding, GROUP, Metric, Probe, Record, VectorStore, finite};
use crate::Damage;
use crate::simd::{LANES, Simd, dispatch};

/// How far a split float's high half can be from it, as a share of either.
const SPLIT_ERROR: f32 = 1.01 / 256.0;
/// Squares of lengths below this underflow.
const TINY: f32 = 1e-17;

impl VectorStore {
    /// Fills `lows` with values that the distances of `rows` do not fall below, and come close to.
    pub fn lower_bounds(&self, probe: &mut Probe, rows: &[u32], lows: &mut [f32]) -> Result<(), Damage> {
        let mut sums = std::mem::take(&mut probe.sums);
        sums.resize(rows.len(), [0.0; 2]);
        let bounds = Bounds::new(probe, self.encoding);
        macro_rules! as_floats {
            ($size:literal, |$simd:ident, $bytes:ident| $floats:expr) => {
                dispatch!(|$simd| self.each_row(
                    (rows, self.front()),
                    probe.revisits,
                    &mut sums,
                    #[inline(always)]
                    |front, sums| {
                        *sums = bounds.sums::<_, { $size * GROUP }, { $size * LANES }>(
                            $simd,
                            front,
                            #[inline(always)]
                            |$bytes| $floats,
                        )
                    }
                ))
            };
        }
        match self.encoding {
            Encoding::U8 => {
                as_floats!(1, |simd, bytes| simd.floats_from_ints(simd.ints_from_bytes::<false>(bytes)))
            }
            Encoding::I8 => {
                as_floats!(1, |simd, bytes| simd.floats_from_ints(simd.ints_from_bytes::<true>(bytes)))
            }
            Encoding::F16 => as_floats!(2, |simd, bytes| simd.floats_from_halves(bytes)),
            Encoding::F32 => as_floats!(4, |simd, bytes| cast(*bytes)),
            Encoding::SplitF32 => {
                as_floats!(2, |simd, bytes| cast(simd.shift_left(simd.ints_from_words(bytes), 16)))
            }
        }?;
        // In a loop of their own, the roots and quotients are taken many at a time.
        dispatch!(|_| match probe.metric {
            Metric::L2 => bounds.finish(Metric::L2, &sums, lows),
            Metric::Cosine => bounds.finish(Metric::Cosine, &sums, lows),
            Metric::Dot => bounds.finish(Metric::Dot, &sums, lows),
        });
        probe.sums = sums;
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Bounds<'a> {
    probe: &'a Probe,
    length: f32,
    /// How far a row as read can be from the true one, as a share of its length.
    reading: f32,
    /// The same with the sums' rounding.
    error: f32,
}

impl<'a> Bounds<'a> {
    fn new(probe: &'a Probe, encoding: Encoding) -> Self {
        let reading = if encoding == Encoding::SplitF32 { SPLIT_ERROR } else { 0.0 };
        let error = reading + (probe.values.len() + 24) as f32 * 2.0 * f32::EPSILON;
        Self { probe, length: probe.square.sqrt() as f32, reading, error }
    }

    /// The squared gap under `l2`, or else the product with the query and the row's squared length. `widen` reads `HALF`
    /// bytes, and a group of values takes `WHOLE`.
    #[inline(always)]
    fn sums<S: Simd, const WHOLE: usize, const HALF: usize>(
        &self,
        simd: S,
        front: Record,
        widen: impl Fn(&[u8; HALF]) -> S::Floats,
    ) -> [f32; 2] {
        let [mut sums, mut squares] = [[S::Floats::zeroed(); 2]; 2];
        macro_rules! each_half {
            (|$half:ident, $row:ident, $query:ident| $step:expr) => {
                front.each_group::<WHOLE, _>(
                    &self.probe.values,
                    #[inline(always)]
                    |bytes, query| {
                        for $half in 0..2 {
                            let $row = widen(&bytes.as_chunks().0[$half]);
                            let $query = simd.load(&cast_ref::<_, [[f32; LANES]; 2]>(query)[$half]);
                            $step;
                        }
                    },
                )
            };
        }
        if self.probe.metric == Metric::L2 {
            each_half!(|half, row, query| {
                let gap = simd.sub(row, query);
                sums[half] = simd.mul_add(gap, gap, sums[half]);
            });
            return [simd.sum(simd.add(sums[0], sums[1])), 0.0];
        }
        each_half!(|half, row, query| {
            (sums[half], squares[half]) = (simd.mul_add(row, query, sums[half]), simd.mul_add(row, row, squares[half]))
        });
        [simd.sum(simd.add(sums[0], sums[1])), simd.sum(simd.add(squares[0], squares[1]))]
    }

    #[inline(always)]
    fn finish(self, metric: Metric, sums: &[[f32; 2]], lows: &mut [f32]) {
        for at in 0..lows.len().min(sums.len()) {
            lows[at] = self.low(metric, sums[at]);
        }
    }

    #[inline(always)]
    fn low(self, metric: Metric, [sum, square]: [f32; 2]) -> f32 {
        let length = square.sqrt();
        let lengths = (length + TINY) * (self.length + TINY);
        match metric {
            Metric::L2 => finite(sum.sqrt() * (1.0 - self.error) - self.reading * self.length - TINY),
            Metric::Cosine if length.min(self.length) < 1e7 * TINY || !lengths.is_finite() => 0.0,
            Metric::Cosine => finite(1.0 - sum / lengths - self.error),
            Metric::Dot => finite(-sum - self.error * lengths),
        }
    }
}
