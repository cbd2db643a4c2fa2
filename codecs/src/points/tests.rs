use std::f64::consts::TAU;

use fastrand::Rng;

use super::*;
use crate::simd::at_each_level;

fn values(random: &mut Rng, count: usize) -> Vec<[u8; 4]> {
    (0..count).map(|_| (4.0 * random.f32()).to_le_bytes()).collect()
}

fn square(a: impl Iterator<Item = f64>, b: impl Iterator<Item = f64>) -> f64 {
    a.zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

fn gap(point: impl Iterator<Item = f64> + Clone, to: Points) -> f64 {
    (0..to.count()).map(|other| square(point.clone(), to.point(other))).fold(f64::INFINITY, f64::min)
}

/// Runs a test on pairs of sets, and checks that it returns the same at every level.
fn for_each_pair(test: impl Fn(Points, Points) -> f64) {
    let mut random = Rng::with_seed(1);
    for (width, counts) in [(1, [1, 1]), (2, [7, 9]), (2, [100, 40]), (3, [8, 33]), (20, [16, 3])] {
        let [a, b] = counts.map(|count| values(&mut random, count * width));
        let weights = values(&mut random, counts[0]);
        let a = Points { width, coordinates: &a, weights: &weights };
        let b = Points { width, coordinates: &b, weights: &[] };
        let results = at_each_level(|| [test(a, b), test(b, a), test(a, a)]);
        assert!(results.iter().all(|result| *result == results[0]), "{results:?}");
    }
}

#[test]
fn hausdorff_is_the_largest_gap() {
    for_each_pair(|a, b| {
        let directed = |from: Points, to| (0..from.count()).map(|at| gap(from.point(at), to)).fold(0.0, f64::max);
        let truth = directed(a, b).max(directed(b, a));
        let within = |limit| squared_hausdorff(a, &Cloud::new(b), limit, &mut Cloud::default());
        assert_eq!([within(f64::INFINITY), within(truth)], [truth; 2]);
        assert!(within(0.9 * truth - 1e-9) > 0.9 * truth - 1e-9);

        let mut gaps = vec![0.0; b.count()];
        gaps_to(a, &Cloud::new(b), &mut gaps);
        assert_eq!(gaps, Vec::from_iter((0..b.count()).map(|at| gap(b.point(at), a).sqrt() as f32)));
        truth
    });
}

#[test]
fn overlap_sums_all_pairs() {
    for alpha in [1e-9, 0.3, 5.0, 1e308] {
        for_each_pair(|a, b| {
            let pairs = (0..a.count()).flat_map(|x| (0..b.count()).map(move |y| (x, y)));
            let term = |(x, y)| a.weight(x) * b.weight(y) * (-alpha * square(a.point(x), b.point(y))).exp();
            let (found, truth) = (overlap(a, &Cloud::new(b), alpha), pairs.map(term).sum::<f64>());
            assert!((found - truth).abs() <= 1e-13 * truth + 1e-170, "{found} is not {truth}");
            found
        });
    }
}

#[test]
fn waves_are_cosines_and_sines() {
    for_each_pair(|points, frequencies| {
        let mut sums = vec![0.0; 2 * frequencies.count().next_multiple_of(BLOCK)];
        add_waves(points, &Cloud::new(frequencies), &mut sums);
        for wave in 0..frequencies.count() {
            let phase = |at| TAU * points.point(at).zip(frequencies.point(wave)).map(|(a, b)| a * b).sum::<f64>();
            for (offset, function) in [(0, f64::cos as fn(f64) -> f64), (BLOCK, f64::sin)] {
                let truth: f64 = (0..points.count()).map(|at| points.weight(at) * function(phase(at))).sum();
                let found = sums[wave / BLOCK * 2 * BLOCK + offset + wave % BLOCK];
                assert!((f64::from(found) - truth).abs() < 1e-3, "{found} is not {truth}");
            }
        }
        sums[0].into()
    });
}

#[test]
fn profiles_bound_the_largest_difference_closely() {
    use profiles::{BLOCK_ROWS, Frame, Profile};
    let mut random = Rng::with_seed(3);
    for (rows, offset, spread) in [(BLOCK_ROWS, 0.0, 1.0), (70, 1e6, 30.0), (1, 0.0, 1e-20), (99, 0.0, 1e38)] {
        let mut next = |reach: f32| -> Profile { std::array::from_fn(|_| offset + reach * spread * random.f32()) };
        let block = Vec::from_iter((0..rows).map(|_| next(1.0)));
        let (frame, codes) = Frame::encode(&block);
        for (query, inside) in [(block[0], true), (next(1.0), false), (next(3.0), false)] {
            let gap = |row: usize| block[row].iter().zip(query).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
            at_each_level(|| {
                let (bound, mut lows) = (gap(rows / 2), vec![None; BLOCK_ROWS]);
                frame.near(&codes, &query, bound, &mut |row, low| lows[row] = Some(low));
                for (row, low) in lows[..rows].iter().enumerate() {
                    assert!(frame.least_gap(&query) <= gap(row));
                    assert!(low.map_or(gap(row) > bound, |low| low <= gap(row)));
                    assert!(!inside || low.is_none_or(|low| low >= gap(row) - 0.2 * spread));
                }
            });
        }
    }
}
