use fastrand::Rng;

use super::real::Real;
use super::*;
use crate::simd::at_each_level;

const WIDTHS: [usize; 7] = [1, 2, 15, 16, 17, 48, 130];
const UNITS: [f32; 7] = [1.0, 1.0, 1.0, 3e38, 1e19, 1e-22, 1e-43];

/// Rows of many sizes, with empty bins, an empty row, and a copy and a near-copy of the first.
fn rows(width: usize, signed: bool, rng: &mut Rng) -> Vec<Vec<f32>> {
    let row = |kind: usize| {
        let value = |_| {
            let unit = if kind % 5 == 4 { UNITS[rng.usize(..UNITS.len())] } else { UNITS[kind % UNITS.len()] };
            let sign = if signed && rng.bool() { -1.0 } else { 1.0 };
            if rng.u8(..4) == 0 { 0.0 } else { sign * unit * rng.f32() }
        };
        Vec::from_iter((0..width).map(value))
    };
    let mut rows = Vec::from_iter((0..15).map(row));
    rows.extend([vec![0.0; width], rows[0].clone(), rows[0].iter().map(|value| value.next_up()).collect()]);
    rows
}

/// Every level gives the same finite distances, no estimate rules out a row that is at the bound, and estimates do rule
/// out ordinary rows that are past it.
fn check<M: FnMut(&[f32], f64) -> f64>(signed: bool, aim: impl Fn(&[f32]) -> M) {
    for width in WIDTHS {
        let rows = rows(width, signed, &mut Rng::with_seed(width as u64));
        let levels = at_each_level(|| {
            let mut distances = Vec::new();
            for query in &rows {
                let mut measure = aim(query);
                for row in &rows {
                    let distance = measure(row, f64::INFINITY);
                    assert!(distance.is_finite() && distance >= 0.0, "{row:?} to {query:?}: {distance}");
                    assert_eq!(measure(row, distance), distance, "{row:?} to {query:?}");
                    if width > 2 && row != query && rows[..3].contains(row) && rows[..3].contains(query) {
                        assert_eq!(measure(row, 0.9 * distance), f64::INFINITY, "{row:?} to {query:?}");
                    }
                    distances.push(distance);
                }
            }
            distances
        });
        assert!(levels.iter().all(|level| *level == levels[0]), "width {width}");
    }
}

#[test]
fn logarithms_and_exponentials_are_as_close_as_stated() {
    for step in -7000..7000 {
        let power = f64::from(step) / 100.0;
        let value = power.exp();
        assert!((Real::ln(value) - power).abs() <= 4e-16 * power.abs().max(1.0), "{power}");
        assert!((Real::exp(power) / value - 1.0).abs() <= 4e-16 * power.abs().max(1.0), "{power}");
        assert!((f64::from(Real::ln(value as f32)) - power).abs() <= 3e-6 + 2e-7 * power.abs(), "{power}");
        assert!((f64::from(Real::exp(power as f32)) / value - 1.0).abs() <= 3e-6 + 2e-7 * power.abs(), "{power}");
    }
    assert_eq!((Real::ln(1f64), Real::exp(0f64)), (0.0, 1.0));
}

#[test]
fn estimates_of_powers_are_safe() {
    for p in [0.1, 0.5, 0.8, 1.0, 2.0, 3.0, 50.0, 1e3, 1e300, f64::INFINITY] {
        check(true, |query| {
            let query = Minkowski::new(query, p);
            move |row, bound| query.distance(row, bound)
        });
    }
}

#[test]
fn estimates_of_angles_are_safe() {
    check(true, |query| {
        let mut query = Angle::new(query);
        move |row, bound| query.distance(row, bound)
    });
}

#[test]
fn estimates_of_divergences_are_safe() {
    for formula in [Formula::Kl, Formula::ReverseKl, Formula::Js, Formula::Hellinger, Formula::Chi2] {
        check(false, |query| {
            let query = Divergence::new(query, formula);
            move |row, bound| query.distance(row, bound)
        });
    }
}

#[test]
fn estimates_of_running_sums_are_safe() {
    check(false, |query| {
        let query = RunningSums::new(query);
        move |row, bound| query.distance(row, bound)
    });
}

fn matrix(width: usize, value: impl Fn(f64, f64) -> f64) -> Vec<Vec<f64>> {
    (0..width).map(|i| (0..width).map(|j| value(i as f64, j as f64)).collect()).collect()
}

#[test]
fn estimates_of_quadratic_forms_are_safe() {
    let forms = WIDTHS.map(|width| {
        let axes = matrix(width, |i, j| (1.0 + i * j).sin() / (1.0 + i) / 2.0);
        let product = |i: f64, j: f64| axes.iter().map(|axis| axis[i as usize] * axis[j as usize]).sum();
        QuadraticForm::new(&matrix(width, product), 1e10, &axes, 0.0)
    });
    check(true, |query| {
        let mut query = Quadratic::new(query, &forms[WIDTHS.partition_point(|&width| width < query.len())]);
        move |row, bound| query.distance(row, bound)
    });
}

#[test]
fn floors_under_transport_are_safe() {
    let costs: [fn(f64, f64) -> f64; 2] = [|i, j| (i - j).abs().sqrt(), |i, j| 1e9 * (3.0 * i + j * j).sin().abs()];
    for cost in costs {
        let grounds = WIDTHS.map(|width| Ground::new(&matrix(width, cost)));
        check(false, |query| {
            let mut query = Transport::new(query, &grounds[WIDTHS.partition_point(|&width| width < query.len())]);
            move |row, bound| query.distance(row, bound)
        });
    }
}

#[test]
fn transport_along_a_line_is_the_gap_between_running_sums() {
    // A toll on every move, staying included, adds itself to the distance and makes the solver move everything.
    for (width, toll) in WIDTHS.into_iter().flat_map(|width| [(width, 0.0), (width, 1.0)]) {
        let ground = Ground::new(&matrix(width, |i, j| (i - j).abs() + toll));
        let rows = rows(width, false, &mut Rng::with_seed(7));
        for (row, query) in rows.iter().flat_map(|row| rows.iter().map(move |query| (row, query))) {
            let found = Transport::new(query, &ground).distance(row, f64::INFINITY);
            let expected = RunningSums::new(query).distance(row, f64::INFINITY) + toll;
            assert!((found - expected).abs() <= 1e-8 * expected + 1e-13, "{found} is not {expected}");
        }
    }
}

#[test]
fn differing_bits_are_counted_and_unpacked() {
    let rng = &mut Rng::with_seed(1);
    for width in WIDTHS {
        let [a, b] = [(); 2].map(|()| Vec::from_iter((0..width).map(|_| rng.u8(..))));
        let expected = a.iter().zip(&b).map(|(a, b)| f64::from((a ^ b).count_ones())).sum::<f64>();
        at_each_level(|| {
            let (mut counts, mut bits) = ([0.0; 2], [vec![9.0; 8 * width], vec![9.0; 8 * width]]);
            hamming(&a, &[&b, &a], &mut counts);
            unpack_bits(&a, &mut bits[0]);
            unpack_bits(&b, &mut bits[1]);
            assert_eq!((counts, crate::floats::squared_gap(&bits[0], &bits[1]).into()), ([expected, 0.0], expected));
        });
    }
    let mut folded = [0.0; 8];
    unpack_bits(&[0b011, 0b110], &mut folded);
    assert_eq!(folded, [1.0, 2.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
}
