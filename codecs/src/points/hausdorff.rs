use super::{BLOCK, Cloud, Lanes, Points};
use crate::simd::dispatch;

/// Of a large set, points this far apart go first. Neighbours on an outline would each raise the result a little, and
/// none could break off early.
const STRIDE: usize = 16;

/// The square of the symmetric Hausdorff distance, or if that is above `limit`, something else above it.
pub fn squared_hausdorff(points: Points, query: &Cloud, limit: f64, spare: &mut Cloud) -> f64 {
    dispatch!(|_| {
        let there = farthest(
            points.count(),
            #[inline(always)]
            |number| points.point(number),
            query,
            (0.0, limit),
        );
        if there > limit {
            return there;
        }
        spare.load(points);
        farthest(
            query.len,
            #[inline(always)]
            |number| query.point(number),
            spare,
            (there, limit),
        )
    })
}

/// Sets `gaps` to the distance from each of the `anchors` to the nearest of the `points`.
pub fn gaps_to(points: Points, anchors: &Cloud, gaps: &mut [f32]) {
    dispatch!(|_| for (block, gaps) in gaps.chunks_mut(BLOCK).enumerate() {
        let mut nearest = [f64::INFINITY; BLOCK];
        for number in 0..points.count() {
            lower(&mut nearest, anchors.squares(block, points.point(number)));
        }
        gaps.iter_mut().zip(nearest).for_each(|(gap, square)| *gap = square.sqrt().min(f32::MAX.into()) as f32);
    })
}

/// The largest squared gap from one of `count` points to `cloud`, or `most` if that is larger. Stops above `limit`.
#[inline(always)]
fn farthest<P: Iterator<Item = f64>>(
    count: usize,
    point: impl Fn(usize) -> P,
    cloud: &Cloud,
    (mut most, limit): (f64, f64),
) -> f64 {
    let (blocks, stride) = (cloud.blocks(), if count > 2 * STRIDE { STRIDE } else { 1 });
    // The block that served one point often serves the next.
    let mut block = 0;
    for first in 0..stride {
        'points: for number in (first..count).step_by(stride) {
            let mut nearest = [f64::INFINITY; BLOCK];
            for _ in 0..blocks {
                lower(&mut nearest, cloud.squares(block, point(number)));
                if nearest.iter().fold(false, |any, &square| any | (square <= most)) {
                    continue 'points;
                }
                block = if block + 1 == blocks { 0 } else { block + 1 };
            }
            most = nearest.into_iter().fold(f64::INFINITY, least);
            if most > limit {
                return most;
            }
        }
    }
    most
}

#[inline(always)]
fn lower(nearest: &mut Lanes, squares: Lanes) {
    for lane in 0..BLOCK {
        nearest[lane] = least(nearest[lane], squares[lane]);
    }
}

/// One instruction, which `f64::min` is not.
#[inline(always)]
fn least(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
