//! Sums of Gaussian similarities.

use std::f32::consts::TAU;
use std::f64::consts::LOG2_E;

use super::{BLOCK, Cloud, Points};
use crate::simd::dispatch;

/// Adding this rounds a double below 2⁵¹ to an integer, which is then in its lowest bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// The sum over all pairs of a point and one of `cloud` of both weights times `exp(-alpha * distance²)`.
pub fn overlap(points: Points, cloud: &Cloud, alpha: f64) -> f64 {
    let rate = (-alpha * LOG2_E).max(f64::MIN);
    dispatch!(|_| {
        let mut sums = [0.0; BLOCK];
        for number in 0..points.count() {
            let weight = points.weight(number);
            for (block, weights) in cloud.weights.iter().enumerate() {
                let squares = cloud.squares(block, points.point(number));
                for lane in 0..BLOCK {
                    sums[lane] += weight * weights[lane] * power_of_two(rate * squares[lane]);
                }
            }
        }
        sums.iter().sum()
    })
}

/// Adds to `sums` the weighted cosines and sines of the points' phases: eight of each for each block of `frequencies`.
/// A phase is an inner product, in turns.
pub fn add_waves(points: Points, frequencies: &Cloud, sums: &mut [f32]) {
    dispatch!(|_| for (lines, sums) in frequencies.axes.chunks(frequencies.width).zip(sums.as_chunks_mut().0) {
        let sums: &mut [f32; 2 * BLOCK] = sums;
        for number in 0..points.count() {
            let mut phases = [0.0; BLOCK];
            for (line, value) in lines.iter().zip(points.point(number)) {
                for lane in 0..BLOCK {
                    phases[lane] += line[lane] * value;
                }
            }
            let mut turns = [0.0; 2 * BLOCK];
            for lane in 0..BLOCK {
                (turns[lane], turns[BLOCK + lane]) = (fraction(phases[lane] + 0.25), fraction(phases[lane]));
            }
            let weight = points.weight(number) as f32;
            for lane in 0..2 * BLOCK {
                sums[lane] += weight * sine(turns[lane]);
            }
        }
    })
}

/// What is left of `turns` after the nearest whole number.
#[inline(always)]
fn fraction(turns: f64) -> f32 {
    ((turns - ((turns + ROUNDER) - ROUNDER)) as f32).clamp(-0.5, 0.5)
}

/// The sine of up to half a turn, to five places.
#[inline(always)]
fn sine(turns: f32) -> f32 {
    let angle = TAU * turns.abs().min(0.5 - turns.abs()).copysign(turns);
    let square = angle * angle;
    angle * (1.0 + square * (-1.0 / 6.0 + square * (1.0 / 120.0 + square * (-1.0 / 5040.0 + square / 362_880.0))))
}

/// For an exponent that is not positive. The system's function neither vectorises nor is the same everywhere.
#[inline(always)]
fn power_of_two(exponent: f64) -> f64 {
    // Of the series of 2^x.
    const TERMS: [f64; 14] = {
        let (mut terms, mut power) = ([1.0; 14], 1);
        while power < terms.len() {
            terms[power] = terms[power - 1] * std::f64::consts::LN_2 / power as f64;
            power += 1;
        }
        terms
    };
    // What is smaller counts for nothing in a sum, and would be slow as a subnormal number.
    let exponent = if exponent > -600.0 { exponent } else { -600.0 };
    let whole = exponent + ROUNDER;
    let rest = exponent - (whole - ROUNDER);
    // Even and odd powers make two short chains.
    let (square, mut even, mut odd) = (rest * rest, TERMS[12], TERMS[13]);
    for pair in (0..6).rev() {
        (even, odd) = (even * square + TERMS[2 * pair], odd * square + TERMS[2 * pair + 1]);
    }
    f64::from_bits((even + odd * rest).to_bits().wrapping_add(whole.to_bits() << 52))
}
