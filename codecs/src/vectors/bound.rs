//! Lower bounds on distances, in single floats. They allow for every rounding, so a row that they rule out is not
//! among the nearest.

use bytemuck::{Zeroable, cast, cast_ref};

use super::{Encoding, GROUP, Lookahead, Metric, Probe, Record, VectorStore, finite};
use crate::Damage;
use crate::simd::{LANES, Simd, dispatch};

/// How far a split float's high half can be from it, as a share of either.
const SPLIT_ERROR: f32 = 1.01 / 256.0;
/// Squares of lengths below this underflow.
const TINY: f32 = 1e-17;

impl VectorStore {
    /// Fills `lows` with values that the distances of `rows` do not fall below, and come close to.
    pub fn lower_bounds(&self, probe: &Probe, rows: &[u32], lows: &mut [f32]) -> Result<(), Damage> {
        macro_rules! each_row {
            (|$simd:ident, $front:ident| $low:expr) => {
                dispatch!(|$simd| {
                    let mut ahead = Lookahead::new(&self.section, rows, self.stride(), 0..self.front(), probe.revisits);
                    for (&row, low) in rows.iter().zip(lows) {
                        ahead.advance();
                        let $front = self.record(row, self.front())?;
                        *low = $low;
                    }
                    Ok(())
                })
            };
        }
        macro_rules! as_floats {
            ($size:literal, |$simd:ident, $bytes:ident| $floats:expr) => {{
                let bounds = Bounds::new(probe, self.encoding);
                each_row!(|$simd, front| bounds.of::<_, { $size * GROUP }, { $size * LANES }>(
                    $simd,
                    front,
                    #[inline(always)]
                    |$bytes| $floats
                ))
            }};
        }
        match (self.encoding, probe.words.is_empty()) {
            (Encoding::U8, false) => each_row!(|simd, front| below(probe.to_bytes::<_, false>(simd, front))),
            (Encoding::I8, false) => each_row!(|simd, front| below(probe.to_bytes::<_, true>(simd, front))),
            (Encoding::U8, true) => {
                as_floats!(1, |simd, bytes| simd.floats_from_ints(simd.ints_from_bytes::<false>(bytes)))
            }
            (Encoding::I8, true) => {
                as_floats!(1, |simd, bytes| simd.floats_from_ints(simd.ints_from_bytes::<true>(bytes)))
            }
            (Encoding::F16, _) => as_floats!(2, |simd, bytes| simd.floats_from_halves(bytes)),
            (Encoding::F32, _) => as_floats!(4, |simd, bytes| cast(*bytes)),
            (Encoding::SplitF32, _) => {
                as_floats!(2, |simd, bytes| cast(simd.shift_left(simd.ints_from_words(bytes), 16)))
            }
        }
    }
}

#[inline(always)]
fn below(distance: f64) -> f32 {
    (distance - distance.abs() * f64::from(f32::EPSILON)) as f32
}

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

    /// `widen` reads `HALF` bytes, and a group of values takes `WHOLE`.
    #[inline(always)]
    fn of<S: Simd, const WHOLE: usize, const HALF: usize>(
        &self,
        simd: S,
        front: Record,
        widen: impl Fn(&[u8; HALF]) -> S::Floats,
    ) -> f32 {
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
            let distance = simd.sum(simd.add(sums[0], sums[1])).sqrt();
            return finite(distance * (1.0 - self.error) - self.reading * self.length - TINY);
        }
        each_half!(|half, row, query| {
            (sums[half], squares[half]) = (simd.mul_add(row, query, sums[half]), simd.mul_add(row, row, squares[half]))
        });
        let (dot, length) = (simd.sum(simd.add(sums[0], sums[1])), simd.sum(simd.add(squares[0], squares[1])).sqrt());
        let lengths = (length + TINY) * (self.length + TINY);
        match self.probe.metric {
            Metric::Cosine if length.min(self.length) < 1e7 * TINY || !lengths.is_finite() => 0.0,
            Metric::Cosine => finite(1.0 - dot / lengths - self.error),
            _ => finite(-dot - self.error * lengths),
        }
    }
}
