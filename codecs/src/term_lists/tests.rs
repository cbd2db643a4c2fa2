use std::collections::BTreeMap;
use std::io::Write;

use fastrand::Rng;

use super::*;
use crate::container::{Container, ContainerWriter, Section};
use crate::simd::at_each_level;
use crate::{OwnedBytes, split_key};

const ROWS: usize = 2 * WINDOW + 1001;
const SHARES: [f32; 6] = [1.0, 0.3, 0.125, 0.02, 0.005, 0.0002];

fn term(number: usize) -> u32 {
    number as u32 * 700_000_000
}

/// Each term's weight in each row that has it, and a file of them.
fn file(weight: impl Fn(&mut Rng) -> f32) -> (Vec<BTreeMap<u32, f32>>, Container) {
    let mut random = Rng::with_seed(1);
    let mut out = ContainerWriter::new(Vec::new(), [0; 16]).unwrap();
    let mut writer = TermListsWriter::new(ROWS);
    let (mut lists, mut bytes) = (Vec::new(), Vec::new());
    for (number, share) in SHARES.into_iter().enumerate() {
        let rows = Vec::from_iter((0..ROWS as u32).filter(|_| random.f32() < share));
        let list = BTreeMap::from_iter(rows.into_iter().map(|row| (row, weight(&mut random))));
        let postings = list.iter().map(|(&row, &weight)| Posting::new(term(number), row, weight));
        writer.extend(&Vec::from_iter(postings), |list| bytes.write_all(list)).unwrap();
        lists.push(list);
    }
    writer.finish(Section::trusted(OwnedBytes::new(bytes))).write("p", &mut out).unwrap();
    (lists, Container::open("f", OwnedBytes::new(out.finish().unwrap()), [0; 16]).unwrap())
}

fn bounds(scores: &mut Scores, file: &TermLists, terms: &[(u32, f32)], gain: Gain, floor: f32) -> BTreeMap<u32, f32> {
    let (mut sweep, mut found) = (scores.sweep(file, terms, gain).unwrap(), Vec::new());
    while sweep.advance(floor, found.len() + 1, &mut found) {}
    let bounds = BTreeMap::from_iter(found.iter().map(|&key| split_key(key)).map(|(value, row)| (row, -value)));
    assert_eq!(bounds.len(), found.len(), "a row repeats");
    bounds
}

fn check(gain: Gain, factors: [f32; 6], weight: impl Fn(&mut Rng) -> f32) {
    let (lists, container) = file(weight);
    let (file, mut scores) = (TermLists::open(&container, "p", ROWS).unwrap(), Scores::default());
    for (first, floor) in [(0, 0.0), (0, 0.8), (1, 0.2), (3, 0.0), (3, -0.1), (5, 0.0), (6, 0.0)] {
        let terms = Vec::from_iter((first..6).map(|number| (term(number), factors[number])).chain([(77, 1.0)]));
        at_each_level(|| {
            let bounds = bounds(&mut scores, &file, &terms, gain, floor);
            assert!(bounds.iter().all(|(&row, &bound)| (row as usize) < ROWS && bound > floor));
            for row in 0..ROWS as u32 {
                let gains = (first..6).filter_map(|number| {
                    let (factor, weight) = (f64::from(factors[number]), f64::from(*lists[number].get(&row)?));
                    Some(if let Gain::Share(own) = gain { factor / (f64::from(own) + weight) } else { factor * weight })
                });
                let (score, size) = gains.fold((0.0, 0.0), |(score, size), gain| (score + gain, size + gain.abs()));
                match bounds.get(&row) {
                    Some(&bound) => assert!((0.0..=0.01 * size + 1e-28).contains(&(f64::from(bound) - score))),
                    None => assert!(score <= floor.into(), "row {row} scores {score}"),
                }
            }
        });
    }
}

#[test]
fn products_are_bounded_closely() {
    check(Gain::Product, [0.1, -0.5, 1.0, 0.7, -0.2, 0.9], |random| 2.0 * random.f32() - 1.0);
    check(Gain::Product, [1e-20, 1e-30, 1.0, 1e-9, 1.0, 1e-40], |random| 10f32.powi(random.i32(-37..0)));
}

#[test]
fn shares_are_bounded_closely() {
    check(Gain::Share(7.0), [1.0, 1.0, 2.0, 1.0, 1.0, 1.0], |random| random.u32(1..3000) as f32);
}

#[test]
fn damaged_sections_yield_an_error_or_rows_that_exist() {
    let (whole, mut random, mut scores) = (file(Rng::f32).1, Rng::with_seed(2), Scores::default());
    let terms = Vec::from_iter((0..6).map(|number| (term(number), 1.0)));
    for _ in 0..200 {
        let mut out = ContainerWriter::new(Vec::new(), [0; 16]).unwrap();
        for (name, len) in whole.sizes() {
            let mut bytes = whole.section(name).unwrap().all().unwrap().to_vec();
            (0..random.usize(..2 + len / 50)).for_each(|_| bytes[random.usize(..len)] = random.u8(..));
            out.add(name, &bytes).unwrap();
        }
        let container = Container::open("f", OwnedBytes::new(out.finish().unwrap()), [0; 16]).unwrap();
        let (file, mut found) = (TermLists::open(&container, "p", ROWS).unwrap(), Vec::new());
        if let Ok(mut sweep) = scores.sweep(&file, &terms, Gain::Product) {
            assert!(!sweep.advance(0.9, usize::MAX, &mut found));
            assert!(found.iter().all(|&key| (split_key(key).1 as usize) < ROWS));
        }
    }
}
