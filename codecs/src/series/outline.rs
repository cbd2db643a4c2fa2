//! Lower bounds of the squared distances from a query to sixteen windows that follow each other.

use bytemuck::cast;

use super::chunk::{Chunk, envelop, lanes};
use crate::simd::{LANES, Simd, dispatch};

/// The coarse bound compares the means of at most so many pieces of a window.
const PIECES: usize = 16;
/// So many values are compared between two looks at the sums.
const RUN: usize = 8;

/// So many windows are correlated with the query at once.
pub(super) const BLOCK: usize = GROUPS * LANES;
const GROUPS: usize = 4;

/// The values of the query with which a place of the window can be paired.
#[derive(Clone, Copy)]
pub(super) struct Span {
    low: f32,
    high: f32,
}

impl Span {
    /// Adds the squares of how far the values lie outside. Unless it is `WIDE`, it is a single value.
    #[inline(always)]
    pub fn add_excess<const WIDE: bool, S: Simd>(self, simd: S, values: S::Floats, sums: S::Floats) -> S::Floats {
        let low = simd.splat(self.low);
        let nearest = if WIDE { simd.min(simd.max(values, low), simd.splat(self.high)) } else { low };
        let excess = simd.sub(values, nearest);
        simd.mul_add(excess, excess, sums)
    }

    fn distance_from_zero(self) -> f32 {
        self.low.max(-self.high)
    }
}

/// Whether the sums of all the `used` lanes are above the limit.
#[inline(always)]
pub(super) fn all_beyond<S: Simd>(simd: S, used: u16, sums: S::Floats, limit: f32) -> bool {
    used & !simd.less(simd.splat(limit), sums) == 0
}

pub(super) struct Outline {
    /// Normalised.
    pub query: Vec<f32>,
    /// The sum of its squares.
    energy: f32,
    pub envelope: Vec<Span>,
    is_wide: bool,
    /// The values in a piece.
    piece: usize,
    /// The means of the envelope over each.
    pieces: Vec<Span>,
    /// The envelope with its places. Those far from the mean come first, since they tend to add the most.
    ordered: Vec<(usize, Span)>,
    /// Likewise the query's own values.
    ordered_values: Vec<(usize, f32)>,
}

impl Outline {
    pub fn new(query: &[f64], band: usize) -> Self {
        let (query, mut sides) = (Vec::from_iter(query.iter().map(|&value| value as f32)), Default::default());
        envelop(&query, band, &mut sides);
        // Every path pairs the first values and the last, which is Kim's bound.
        let span = |place| match place == 0 || place + 1 == query.len() {
            true => Span { low: query[place], high: query[place] },
            false => Span { low: sides[0][place], high: sides[1][place] },
        };
        let (envelope, piece) = (Vec::from_iter((0..query.len()).map(span)), query.len().div_ceil(PIECES).max(1));
        let pieces = envelope.chunks_exact(piece).map(|spans| {
            let mean = |side: fn(&Span) -> f32| spans.iter().map(side).map(f64::from).sum::<f64>() / piece as f64;
            Span { low: mean(|span| span.low) as f32, high: mean(|span| span.high) as f32 }
        });
        let mut ordered = Vec::from_iter(envelope.iter().copied().enumerate());
        ordered.sort_unstable_by(|a, b| b.1.distance_from_zero().total_cmp(&a.1.distance_from_zero()));
        let mut ordered_values = Vec::from_iter(query.iter().copied().enumerate().filter(|_| band > 0));
        ordered_values.sort_unstable_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let energy = query.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>() as f32;
        Self { pieces: pieces.collect(), query, energy, envelope, is_wide: band > 0, piece, ordered, ordered_values }
    }

    /// Sets `out` to a bound for each of the chunk's windows, from the means of its pieces.
    pub fn coarse(&self, chunk: &Chunk, out: &mut Vec<f32>) {
        out.resize(chunk.windows.next_multiple_of(LANES), 0.0);
        match self.is_wide {
            _ if !chunk.is_sure => out.fill(0.0),
            true => dispatch!(|simd| self.coarse_in::<true>(simd, chunk, out)),
            false => dispatch!(|simd| self.coarse_in::<false>(simd, chunk, out)),
        }
        out.truncate(chunk.windows);
    }

    #[inline(always)]
    fn coarse_in<const WIDE: bool>(&self, simd: impl Simd, chunk: &Chunk, out: &mut [f32]) {
        let (zero, piece) = (simd.splat(0.0), self.piece as f32);
        for (group, out) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut at = group * LANES;
            let scales = simd.mul_add(lanes(simd, &chunk.scales, at), simd.splat(1.0 / piece), zero);
            let (shifts, mut before, mut sums) = (lanes(simd, &chunk.shifts, at), lanes(simd, &chunk.sums, at), zero);
            for span in &self.pieces {
                at += self.piece;
                let after = lanes(simd, &chunk.sums, at);
                sums = span.add_excess::<WIDE, _>(simd, simd.mul_add(simd.sub(after, before), scales, shifts), sums);
                before = after;
            }
            *out = cast(simd.mul_add(sums, simd.splat(piece), zero));
        }
    }

    /// Raises the bounds of a block of windows to their squared distances, less what rounding may have added. There is
    /// no band. It stops early for no window, but takes a quarter of the steps that [`Self::fine`] does for a value.
    pub fn correlate(&self, chunk: &Chunk, first: usize, bounds: &mut [f32]) {
        let products: [f32; BLOCK] = dispatch!(|simd| self.products(simd, &chunk.values[first..]));
        let length = self.query.len() as f32;
        let (scales, shifts) = (&chunk.scales[first..first + BLOCK], &chunk.shifts[first..first + BLOCK]);
        for (at, bound) in bounds[..BLOCK].iter_mut().enumerate() {
            let rounding = 2.0 * f32::EPSILON * length * length * (1.0 + shifts[at].abs());
            // The query's mean is 0, so the window's shift adds nothing. A constant window is all zeros.
            let own = if scales[at] == 0.0 { 0.0 } else { length };
            *bound = bound.max(self.energy + own - 2.0 * scales[at] * products[at] - rounding);
        }
    }

    /// Of the query with each of a block of windows. One load serves every group, with another value of the query for each.
    #[inline(always)]
    fn products(&self, simd: impl Simd, values: &[f32]) -> [f32; BLOCK] {
        let zero = simd.splat(0.0);
        let mut sums = [zero; GROUPS];
        for start in 0..LANES {
            let (mut factors, mut place) = ([zero; GROUPS], start);
            while place < self.query.len() + BLOCK - LANES {
                factors =
                    [simd.splat(self.query.get(place).copied().unwrap_or(0.0)), factors[0], factors[1], factors[2]];
                let values = lanes(simd, values, place);
                for group in 0..GROUPS {
                    sums[group] = simd.mul_add(factors[group], values, sums[group]);
                }
                place += LANES;
            }
        }
        cast(sums)
    }

    /// Keogh's bound for the windows from `first` on, which without a band is the distance itself. Gives those of the
    /// `used` lanes that stay within the limit, and their sums.
    pub fn fine(&self, chunk: &Chunk, first: usize, used: u16, limit: f32) -> (u16, [f32; LANES]) {
        match self.is_wide {
            true => dispatch!(|simd| self.fine_in::<true>(simd, chunk, first, used, limit)),
            false => dispatch!(|simd| self.fine_in::<false>(simd, chunk, first, used, limit)),
        }
    }

    #[inline(always)]
    fn fine_in<const WIDE: bool>(
        &self,
        simd: impl Simd,
        chunk: &Chunk,
        first: usize,
        used: u16,
        limit: f32,
    ) -> (u16, [f32; LANES]) {
        let (scales, shifts) = (lanes(simd, &chunk.scales, first), lanes(simd, &chunk.shifts, first));
        let (values, mut sums) = (&chunk.values[first..], simd.splat(0.0));
        for run in self.ordered.chunks(RUN) {
            let mut more = simd.splat(0.0);
            for &(place, span) in run {
                more = span.add_excess::<WIDE, _>(simd, simd.mul_add(lanes(simd, values, place), scales, shifts), more);
            }
            sums = simd.add(sums, more);
            if all_beyond(simd, used, sums, limit) {
                break;
            }
        }
        (used & !simd.less(simd.splat(limit), sums), cast(sums))
    }

    /// The lanes that also pass Keogh's bound the other way round, from the query to the chunk's envelope.
    pub fn reversed(&self, chunk: &Chunk, first: usize, used: u16, limit: f32) -> u16 {
        dispatch!(|simd| {
            let (scales, shifts) = (lanes(simd, &chunk.scales, first), lanes(simd, &chunk.shifts, first));
            let (lows, highs, mut sums) = (&chunk.envelope[0][first..], &chunk.envelope[1][first..], simd.splat(0.0));
            for run in self.ordered_values.chunks(RUN) {
                for &(place, value) in run {
                    let low = simd.mul_add(lanes(simd, lows, place), scales, shifts);
                    let high = simd.mul_add(lanes(simd, highs, place), scales, shifts);
                    let excess = simd.sub(simd.splat(value), simd.min(simd.max(simd.splat(value), low), high));
                    sums = simd.mul_add(excess, excess, sums);
                }
                if all_beyond(simd, used, sums, limit) {
                    break;
                }
            }
            used & !simd.less(simd.splat(limit), sums)
        })
    }
}
