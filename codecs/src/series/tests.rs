use std::convert::Infallible;

use fastrand::Rng;

use super::exact::Exact;
use super::*;
use crate::simd::at_each_level;

fn row(values: &[f64]) -> Vec<u8> {
    let mut row = Vec::new();
    Series::write(values, &mut row);
    row
}

/// Walks, noise, ramps, flat stretches and spikes, at any offset and scale.
fn rough_series(rng: &mut Rng, length: usize) -> Vec<f64> {
    let (scale, offset) = [(1.0, 0.0), (1.0, 1e9), (1e-200, 0.0), (1e250, 0.0), (1e-310, 0.0)][rng.usize(..5)];
    let (mut values, mut level) = (Vec::new(), 0.0);
    while values.len() < length {
        let kind = rng.u8(..8);
        for step in 0..rng.usize(1..length.max(8) / 3) {
            level += [rng.f64() - 0.5, 1.0, 0.0][usize::from(kind.saturating_sub(2)) % 3];
            let extra = match kind {
                5 => rng.f64() * 10.0,
                6 if step == 0 => [1e6, 1e12, 1e19, 1e30][rng.usize(..4)],
                7 => f64::from(rng.u8(..2)),
                _ => 0.0,
            };
            values.push((level + extra) * scale + offset);
        }
    }
    values.truncate(length);
    values
}

/// Measures every window, and picks as the definition says.
fn brute_force(query: Series, band: usize, series: Series) -> Vec<Window> {
    let (mut exact, length) = (Exact::new(query, band), query.len());
    let offsets = 0..(series.len() + 1).saturating_sub(length);
    let mut all = Vec::from_iter(offsets.map(|offset| Window { offset, distance: exact.distance(series, offset) }));
    assert!(all.iter().all(|window| window.distance.is_finite()));
    all.sort_by(|a, b| a.distance.total_cmp(&b.distance));
    let mut picked = Vec::<Window>::new();
    for window in all {
        picked.extend(picked.iter().all(|other| other.offset.abs_diff(window.offset) >= length).then_some(window));
    }
    picked
}

#[test]
fn no_bound_loses_a_window_at_any_level() {
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let length = [rng.usize(1..6), rng.usize(6..40), rng.usize(40..130)][rng.usize(..3)];
        let (total, start) = (length + rng.usize(..900), rng.usize(..));
        let values = rough_series(rng, total);
        let own = &values[start % (total + 1 - length)..][..length];
        let (query, series) = (row(&if rng.bool() { rough_series(rng, length) } else { own.to_vec() }), row(&values));
        let (query, series) = (Series::read(&query), Series::read(&series));
        let band = [0, 0, 1, length / 8, length][rng.usize(..5)];
        let truth = brute_force(query, band, series);
        let radius = truth[rng.usize(..truth.len())].distance;
        at_each_level(|| {
            let mut pattern = Pattern::new(query, band);
            for (count, bound) in [(1, f64::INFINITY), (3, f64::INFINITY), (usize::MAX, radius), (2, radius)] {
                let Ok(found) = pattern.search(series, (count, bound), || Ok::<_, Infallible>(()));
                let expected = truth.iter().copied().filter(|window| window.distance <= bound).take(count);
                assert_eq!(found, Vec::from_iter(expected), "seed {seed}, {count} within {bound}");
            }
        });
    }
}

#[test]
fn correlating_loses_no_window_of_noise() {
    for seed in 0..24 {
        let rng = &mut Rng::with_seed(seed);
        let (length, offset) = (rng.usize(128..330), [0.0, 1e9][rng.usize(..2)]);
        let mut noise = |count| Vec::from_iter((0..count).map(|_| offset + rng.f64()));
        let (query, mut values) = (noise(length), noise(12 * length));
        // A flat stretch, and an anchor that is far from the mean.
        values[length / 2..2 * length].fill(offset);
        values[5 * length - 1] += [0.0, 3.0, 1e4][seed as usize % 3];
        let (query, series) = (row(&query), row(&values));
        let (query, series) = (Series::read(&query), Series::read(&series));
        let truth = brute_force(query, 0, series);
        at_each_level(|| {
            for count in [1, 2, 4] {
                let found = Pattern::new(query, 0).search(series, (count, truth[3].distance), || Ok::<_, ()>(()));
                assert_eq!(found.as_deref(), Ok(&truth[..count]), "seed {seed}");
            }
        });
    }
}

#[test]
fn a_long_query_finds_itself_within_a_radius_of_zero() {
    let rng = &mut Rng::with_seed(1);
    let mut values = Vec::from_iter((0..60_000).map(|_| 1e9 + rng.f64()));
    // The anchor of the second chunk, as far from the mean as one can be.
    values[39_999] += 1e7;
    let (query, series) = (row(&values[20_007..40_007]), row(&values));
    let search = || Pattern::new(Series::read(&query), 0).search(Series::read(&series), (5, 0.0), || Ok::<_, ()>(()));
    at_each_level(|| assert_eq!(search(), Ok(vec![Window { offset: 20_007, distance: 0.0 }])));
}

#[test]
fn a_failed_check_ends_the_search_of_one_series() {
    let (series, mut checks) = (row(&rough_series(&mut Rng::with_seed(2), 500_000)), 0);
    let found = Pattern::new(Series::read(&row(&[1.0, 3.0, 2.0])), 1).search(Series::read(&series), (1, 9.0), || {
        checks += 1;
        if checks < 3 { Ok(()) } else { Err("late") }
    });
    assert_eq!((found, checks), (Err("late"), 3));
}

#[test]
fn any_bytes_can_be_searched() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let [query, series] = [60, 2000].map(|most| {
            let bytes = Vec::from_iter((0..rng.usize(..most)).map(|_| [0xff, 0x7f, rng.u8(..)][rng.usize(..3)]));
            [vec![[4, 8, 5][rng.usize(..3)]], bytes].concat()
        });
        let mut pattern = Pattern::new(Series::read(&query), rng.usize(..3));
        let Ok(found) = pattern.search(Series::read(&series), (3, f64::INFINITY), || Ok::<_, Infallible>(()));
        assert!(found.iter().all(|window| !window.distance.is_nan()), "seed {seed}");
    }
}
