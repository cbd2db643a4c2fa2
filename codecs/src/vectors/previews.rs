//! Rows at four bits a value, which spare an approximate search most of the rows that it would read.
//!
//! A row is centred, rotated, and rounded after a fixed *dither* is added. That makes its rounding errors uniform and
//! independent whatever the data, so the error of an estimate has a known deviation.

use bytemuck::{Pod, Zeroable, cast};

use super::{GROUP, Lookahead, Metric, Probe, finite};
use crate::container::Section;
use crate::simd::{Simd, dispatch, largest, round};
use crate::sketch::{Rotation, Words};
use crate::{Damage, floats};

/// A group of bytes holds two groups of values: the first in the low nibbles.
const PAIR: usize = 2 * GROUP;
/// The code of zero, and how many steps from it the largest value lies.
const MIDDLE: f32 = 7.5;
const REACH: f32 = 7.0;
/// The deviation of an error that is uniform over one step.
const DEVIATION: f32 = 0.288_675;
/// Covers the rounding of the query and of sums, as a share of the terms that cancel.
const SLACK: f32 = 1e-4;
/// Steps and squares below this may have underflowed.
const TINY: f32 = 1e-30;

/// Ends a record.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Factors {
    /// Infinite if the codes say nothing of the row.
    step: f32,
    /// The row's squared length, plus twice its product with its rounding errors. A query near the row has nearly the
    /// same product with those, which so cancels.
    bias: f32,
}

/// What all the previews of a column share.
pub struct Previewer {
    metric: Metric,
    centre: Vec<f32>,
    rotation: Rotation,
    /// For each value, the code of zero with its dither.
    zeros: Vec<f32>,
}

/// Buffers that are kept from one vector to the next.
#[derive(Default)]
pub struct PreviewBuffers {
    values: Vec<f32>,
    spare: Vec<f32>,
    words: Words,
}

impl Previewer {
    /// For rows that lie around `centre`, under the cosine once they are scaled to length 1.
    pub fn new(metric: Metric, centre: Vec<f32>) -> Self {
        let width = centre.len().next_multiple_of(PAIR);
        // Multiples of the golden ratio, which cover a step evenly.
        let zero = |at: u32| MIDDLE - 0.5 + (at.wrapping_mul(0x9E37_79B9) >> 16) as f32 / 65_536.0;
        Self { metric, centre, rotation: Rotation::new(width), zeros: (0..width as u32).map(zero).collect() }
    }

    /// The size of the preview of a row of `width` values.
    pub fn record_bytes(width: usize) -> usize {
        width.next_multiple_of(PAIR) / 2 + size_of::<Factors>()
    }

    /// Appends the preview of `row`.
    pub fn encode(&self, row: &[f32], buffers: &mut PreviewBuffers, out: &mut Vec<u8>) {
        let is_placed = self.place(row, buffers);
        let (values, start) = (&buffers.values, out.len());
        out.resize(start + values.len() / 2, 0);
        let factors = dispatch!(|_| {
            let (step, mut biases) = ((largest(values) / REACH).max(TINY), [0.0; GROUP]);
            let pairs = values.as_chunks::<PAIR>().0.iter().zip(self.zeros.as_chunks::<PAIR>().0);
            for ((values, zeros), bytes) in pairs.zip(out[start..].as_chunks_mut::<GROUP>().0) {
                for half in 0..2 {
                    for at in 0..GROUP {
                        let (value, zero) = (values[half * GROUP + at], zeros[half * GROUP + at]);
                        let code = round(value / step + zero).clamp(0, 15);
                        bytes[at] |= (code as u8) << (4 * half);
                        biases[at] += value * (2.0 * step * (code as f32 - zero) - value);
                    }
                }
            }
            Factors { step, bias: biases.iter().sum() }
        });
        let is_sound = is_placed && factors.bias.is_finite();
        out.extend(cast::<_, [u8; 8]>(if is_sound { factors } else { Factors { step: f32::INFINITY, bias: 0.0 } }));
    }

    /// Leaves `vector` centred and rotated in the buffers. Returns false for a zero vector under the cosine.
    fn place(&self, vector: &[f32], buffers: &mut PreviewBuffers) -> bool {
        vector.clone_into(&mut buffers.values);
        let has_place = self.metric != Metric::Cosine || floats::normalise(&mut buffers.values);
        floats::add_scaled(&mut buffers.values, -1.0, &self.centre);
        self.rotate(buffers);
        has_place
    }

    fn rotate(&self, PreviewBuffers { values, spare, .. }: &mut PreviewBuffers) {
        values.resize(self.zeros.len(), 0.0);
        self.rotation.apply(values, spare);
    }
}

/// The previews of a store's rows, in their order.
pub struct Previews {
    previewer: Previewer,
    records: Section,
}

impl Previews {
    /// Takes `records` as what `previewer` made of so many `rows`.
    pub fn open(previewer: Previewer, records: Section, rows: usize) -> Result<Self, Damage> {
        if Some(records.len()) != rows.checked_mul(Previewer::record_bytes(previewer.centre.len())) {
            return Err(records.damage(format_args!("{} bytes are not the previews of {rows} rows", records.len())));
        }
        Ok(Self { previewer, records })
    }

    /// Fills `lows` with values that the distances of `rows` fall below only if their estimates are off by so many
    /// `deviations`.
    pub fn likely_bounds(
        &self,
        probe: &mut Probe,
        deviations: f32,
        rows: &[u32],
        lows: &mut [f32],
    ) -> Result<(), Damage> {
        let Previewer { metric, centre, zeros, .. } = &self.previewer;
        let stride = Previewer::record_bytes(centre.len());
        // The first records are on their way while the query is prepared.
        let mut ahead = Lookahead::new(&self.records, rows, stride, stride, probe.revisits);
        let (query, buffers) = (&probe.values.as_flattened()[..centre.len()], &mut probe.previewed);
        let (mut at_centre, length) = (0.0, probe.square.sqrt() as f32);
        let has_place = if *metric == Metric::Dot {
            query.clone_into(&mut buffers.values);
            floats::normalise(&mut buffers.values);
            at_centre = floats::dot(&buffers.values, centre) + SLACK * floats::length(centre) as f32;
            self.previewer.rotate(buffers);
            length.is_normal()
        } else {
            self.previewer.place(query, buffers)
        };
        let PreviewBuffers { values, words, .. } = buffers;
        let square = if has_place { floats::dot(values, values) } else { f32::NAN };
        dispatch!(|simd| {
            words.set(values);
            let groups = words.groups().as_chunks::<2>().0;
            for (value, &word) in values.iter_mut().zip(groups.as_flattened().as_flattened()) {
                *value = f32::from(word);
            }
            let at_zero = floats::sum_of_products::<_, false>(simd, values, zeros);
            for (&row, low) in rows.iter().zip(lows) {
                ahead.advance();
                let start = row as usize * stride;
                let (codes, factors) = self.records.get(start..start + stride)?.as_chunks::<GROUP>();
                let Factors { step, bias } = bytemuck::pod_read_unaligned(factors);
                let dot = (product(simd, codes, groups) as f32 - at_zero) * words.step * step;
                let margin = deviations * DEVIATION * step;
                *low = finite(match metric {
                    Metric::Dot => -length * (at_centre + dot + (margin + SLACK * step) * square),
                    _ => {
                        // The estimate of the square is off by twice the errors' product with the gap itself.
                        let estimate = (bias + square - 2.0 * dot) - SLACK * (bias.abs() + square) - TINY;
                        let gap = if estimate < 0.0 { 0.0 } else { (estimate + margin * margin).sqrt() - margin };
                        if *metric == Metric::Cosine { 0.5 * gap * gap } else { gap }
                    }
                });
            }
            Ok(())
        })
    }
}

#[inline(always)]
fn product<S: Simd>(simd: S, codes: &[[u8; GROUP]], query: &[[[i16; GROUP]; 2]]) -> i32 {
    let mut sums = [S::Ints::zeroed(); 4];
    for (bytes, query) in codes.iter().zip(query) {
        let (mut low, mut high) = ([0; GROUP], [0; GROUP]);
        let both: [u16; GROUP] = cast(simd.words_from_bytes::<false>(bytes));
        for at in 0..GROUP {
            (low[at], high[at]) = (both[at] & 15, both[at] >> 4);
        }
        sums[0] = simd.dot_words(sums[0], cast(low), cast(query[0]));
        sums[1] = simd.dot_words(sums[1], cast(high), cast(query[1]));
    }
    let [low, high, ..] = simd.sum_ints(sums);
    low + high
}
