//! Dynamic time warping within a band, of one window or of one in each lane.

use bytemuck::{Pod, cast};

use super::Series;
use super::exact::normalise;
use super::outline::{Outline, all_beyond};
use crate::simd::{LANES, Simd, dispatch};

pub(super) trait Arithmetic: Copy {
    /// A value of the query.
    type Number: Copy;
    /// A window's value or a path's cost.
    type Cost: Pod;

    fn constant(self, value: f32) -> Self::Cost;
    fn least(self, a: Self::Cost, b: Self::Cost) -> Self::Cost;
    /// The cost of a path that goes on to pair these two.
    fn step(self, value: Self::Cost, query: Self::Number, before: Self::Cost) -> Self::Cost;
}

/// The least sum of squares along a path. `goes_on` gets each place of the window with the least cost of reaching it,
/// and can make the result infinite.
#[inline(always)]
pub(super) fn warp<A: Arithmetic>(
    arithmetic: A,
    window: &[A::Cost],
    query: &[A::Number],
    band: usize,
    costs: &mut Vec<A::Cost>,
    mut goes_on: impl FnMut(usize, A::Cost) -> bool,
) -> A::Cost {
    let never = arithmetic.constant(f32::INFINITY);
    costs.clear();
    costs.resize(query.len(), never);
    for (place, &value) in window.iter().enumerate() {
        let reach = place.saturating_sub(band)..query.len().min(place + band + 1);
        let mut diagonal = match reach.start {
            0 if place == 0 => arithmetic.constant(0.0),
            0 => never,
            start => costs[start - 1],
        };
        let (mut left, mut least) = (never, never);
        let (costs, query) = (&mut costs[reach.clone()], &query[reach]);
        for at in 0..costs.len().min(query.len()) {
            let above = costs[at];
            left = arithmetic.step(value, query[at], arithmetic.least(arithmetic.least(diagonal, above), left));
            (costs[at], diagonal, least) = (left, above, arithmetic.least(least, left));
        }
        if !goes_on(place, least) {
            return never;
        }
    }
    costs.last().copied().unwrap_or(never)
}

impl<S: Simd> Arithmetic for S {
    type Number = f32;
    type Cost = Lanes;

    #[inline(always)]
    fn constant(self, value: f32) -> Lanes {
        [value; LANES]
    }

    #[inline(always)]
    fn least(self, a: Lanes, b: Lanes) -> Lanes {
        cast(self.min(cast(a), cast(b)))
    }

    #[inline(always)]
    fn step(self, value: Lanes, query: f32, before: Lanes) -> Lanes {
        let gap = self.sub(cast(value), self.splat(query));
        cast(self.mul_add(gap, gap, cast(before)))
    }
}

type Lanes = [f32; LANES];

/// Windows that wait until there is one for each lane.
#[derive(Default)]
pub(super) struct Batch {
    pub offsets: Vec<usize>,
    window: Vec<f64>,
    values: Vec<Lanes>,
    /// For each place, the least that the later ones add.
    ahead: Vec<Lanes>,
    costs: Vec<Lanes>,
}

impl Batch {
    /// About the squared distance of each window. One above `limit` may be infinite.
    pub fn squares(&mut self, series: Series, outline: &Outline, band: usize, limit: f32) -> Lanes {
        let Self { offsets, window, values, ahead, costs } = self;
        let length = outline.query.len();
        window.resize(length, 0.0);
        values.resize(length, [0.0; LANES]);
        ahead.resize(length, [0.0; LANES]);
        for (lane, &offset) in offsets.iter().enumerate().take(LANES) {
            normalise(series, offset, window);
            values.iter_mut().zip(&*window).for_each(|(values, &value)| values[lane] = value as f32);
        }
        let used = u16::MAX >> LANES.saturating_sub(offsets.len()).min(LANES - 1);
        dispatch!(|simd| {
            let mut later = simd.splat(0.0);
            for place in (0..length).rev() {
                ahead[place] = cast(later);
                later = outline.envelope[place].add_excess::<true, _>(simd, cast(values[place]), later);
            }
            warp(
                simd,
                values,
                &outline.query,
                band,
                costs,
                #[inline(always)]
                |place, least| !all_beyond(simd, used, simd.add(cast(least), cast(ahead[place])), limit),
            )
        })
    }
}
