//! Sparse vectors, sets, and their inverted file.

use std::collections::BTreeMap;

use fastrand::Rng;
use pivotry::{Distance, Method, Object, Search, Similarity};

use crate::support::{integers, keys};
use crate::twins::{assert_comes_back, assert_distances, assert_unfit, check_life, searcher_of};

fn jaccard() -> Similarity {
    Similarity::new(Distance::Jaccard)
}

/// A few terms, of which the low ones are frequent.
fn terms(random: &mut Rng) -> Vec<u32> {
    (0..random.usize(..9)).map(|_| 3000f32.powf(random.f32()) as u32).collect()
}

fn vector(random: &mut Rng, value: impl Fn(&mut Rng) -> f32) -> Object<'static> {
    let entries = BTreeMap::from_iter(terms(random).into_iter().map(|index| (index, value(random))));
    let (indices, values): (Vec<u32>, Vec<f32>) = entries.into_iter().unzip();
    Object::sparse(indices, values)
}

/// Queries that share terms with no row, with few, and with many but to their cost.
fn odd_vectors() -> [Object<'static>; 5] {
    let entries: [(&[u32], &[f32]); 5] =
        [(&[1], &[-1.0]), (&[], &[]), (&[1], &[0.0]), (&[u32::MAX], &[1.0]), (&[2500, 2], &[1e-30, -3e38])];
    entries.map(|(indices, values)| Object::sparse(indices, values))
}

/// The values are from SciPy's `pdist`, and NumPy's `@`, on the dense rows.
#[test]
fn distances_are_scipys() {
    let objects = [
        Object::sparse(vec![1, 4, 2, 3, 7], vec![0.5, 1.5, 2.0, 2.75, 2.0]),
        Object::sparse(vec![2, 7, 4, 3, 0], vec![4.0, 4.25, -0.75, 2.0, 3.0]),
        Object::sparse(vec![5, 7, 0, 1, 6], vec![-1.75, 1.25, 2.75, -4.5, -4.25]),
        Object::sparse(vec![6, 4], vec![2.75, -1.75]),
        Object::sparse(vec![7, 3, 4], vec![1.0, 4.0, 4.0]),
        Object::sparse(vec![4, 7], vec![3.75, -0.25]),
        Object::sparse(vec![1, 7, 2, 0, 6], vec![3.25, -2.0, 1.0, 4.5, -1.5]),
    ];
    let cosine = [
        0.288262154,
        0.991722382,
        1.18948547,
        0.221770479,
        0.679143596,
        1.0143019,
        0.72344815,
        0.941653159,
        0.76667178,
        1.14940323,
        0.788613932,
        1.50455843,
        0.969379847,
        1.01170065,
        0.962935425,
        1.37383211,
        1.5356864,
        1.20512133,
        0.316811068,
        1.05643186,
        0.978436109,
    ];
    assert_distances(Similarity::sparse(Distance::Cosine), &objects, Some(0.0), &cosine);
    let dot = [
        -20.875, -0.25, 2.625, -19.0, -5.125, 0.375, -13.5625, -1.3125, -9.25, 3.875, -9.0, 11.6875, -1.25, 0.3125,
        -1.625, 7.0, 6.5625, 4.125, -14.75, 2.0, -0.5,
    ];
    assert_distances(Similarity::sparse(Distance::Dot), &objects, None, &dot);
    let sets = [
        0.333333333,
        0.75,
        0.833333333,
        0.4,
        0.6,
        0.571428571,
        0.75,
        0.833333333,
        0.4,
        0.6,
        0.571428571,
        0.833333333,
        0.857142857,
        0.833333333,
        0.333333333,
        0.75,
        0.666666667,
        0.833333333,
        0.333333333,
        0.857142857,
        0.833333333,
    ];
    assert_distances(jaccard(), &objects, Some(0.0), &sets);
}

#[test]
fn zero_and_extreme_vectors_have_cosines() {
    let objects = [vec![], vec![0.0], vec![3e38, 3e38], vec![1e-45]];
    let objects = objects.map(|values| Object::sparse(Vec::from_iter(0..values.len() as u32), values));
    let expected = [1.0, 1.0, 1.0, 1.0, 1.0, 1.0 - 0.5f64.sqrt()];
    assert_distances(Similarity::sparse(Distance::Cosine), &objects, None, &expected);
}

#[test]
fn members_count_once_and_keep_their_type() {
    let objects = [[1i64, 2, 2].into(), [2.0f64, -0.0, 1.0].into(), [1, i64::MIN].into(), ["1", "2", "1"].into()];
    assert_distances(jaccard(), &objects, Some(0.0), &[1.0 / 3.0, 2.0 / 3.0, 1.0, 0.75, 1.0, 1.0]);
    let objects = [Vec::<i64>::new().into(), Vec::<String>::new().into(), [""].into(), ["", "é"].into()];
    assert_distances(jaccard(), &objects, Some(0.0), &[0.0, 1.0, 1.0, 1.0, 1.0, 0.5]);
}

#[test]
fn objects_come_back_in_order() {
    let [given, sorted] = [([9, 0, 4], [0.0, -1.5, 1e-40]), ([0, 4, 9], [-1.5, 1e-40, 0.0])]
        .map(|(indices, values)| Object::sparse(indices.to_vec(), values.to_vec()));
    assert_comes_back(Similarity::sparse(Distance::Dot), given.clone(), sorted);
    assert_comes_back(jaccard(), given, [0i64, 4].into());
    assert_comes_back(jaccard(), [i64::MAX, -1, 7, 7].into(), [-1, 7, i64::MAX].into());
    assert_comes_back(jaccard(), ["木", "", "a\0", ""].into(), ["", "a\0", "木"].into());
}

#[test]
fn bad_objects_are_refused() {
    let vectors = [
        (Object::sparse(vec![3, 1, 3], vec![1.0, 2.0, 3.0]), "index 3 more than once"),
        (Object::sparse(vec![3, 8], vec![1.0, f32::NAN]), "index 8 is NaN"),
        (Object::sparse(vec![3], vec![f32::INFINITY]), "index 3 is inf"),
        (Object::sparse(vec![3, 8], vec![1.0]), "2 indices but 1 values"),
        ("text".into(), "it is a string"),
    ];
    assert_unfit(Similarity::sparse(Distance::Cosine), &vectors);
    assert_unfit(jaccard(), &vectors);
    let numbers = [
        ([1.0f32, 2.5].into(), "index 1 is 2.5, which is not a whole number"),
        ([f64::INFINITY].into(), "not a whole number"),
        ([16_777_216f32].into(), "too large to be exact"),
    ];
    assert_unfit(jaccard(), &numbers);
}

#[test]
fn cosine_is_exact_through_changes() {
    let draw = |random: &mut Rng| vector(random, |random| random.i32(-1..5) as f32);
    check_life(Similarity::sparse(Distance::Cosine), Method::InvertedFile, &odd_vectors(), draw);
}

#[test]
fn dot_is_exact_at_any_magnitude() {
    let values: [fn(&mut Rng) -> f32; 2] =
        [|random| random.f32() - 0.3, |random| (random.f32() - 0.3) * 10f32.powi(random.i32(-37..38))];
    for value in values {
        let draw = |random: &mut Rng| vector(random, value);
        check_life(Similarity::sparse(Distance::Dot), Method::InvertedFile, &odd_vectors(), draw);
    }
}

#[test]
fn jaccard_is_exact_through_changes() {
    let draw = |random: &mut Rng| match (terms(random).into_iter(), random.u8(..3)) {
        (terms, 0) => Vec::from_iter(terms.map(|term| term.to_string())).into(),
        (terms, _) => Vec::from_iter(terms.map(|term| 1000 - i64::from(term))).into(),
    };
    check_life(jaccard(), Method::InvertedFile, &[["none"].into(), Vec::<i64>::new().into()], draw);
}

#[test]
fn unrelated_rows_beat_those_that_share_to_their_cost() {
    let row = |key: u32| Object::sparse(vec![u32::from(key % 9000 == 8999)], vec![20_000.0 - key as f32]);
    let (_folder, searcher) = searcher_of(Similarity::sparse(Distance::Dot), &Vec::from_iter((0..20_000).map(row)));
    let hits = searcher.search(&Search::near("v", Object::sparse(vec![0], vec![-1.0])).limit(4)).unwrap();
    assert_eq!(keys(&hits), integers([8999, 17_999, 19_999, 19_998]));
    assert_eq!(Vec::from_iter(hits.iter().map(|hit| hit.distance)), [0.0, 0.0, 1.0, 2.0]);
}

/// Among 200,000 members, some have the same term in the inverted file.
#[test]
fn members_that_share_a_term_stay_distinct() {
    let range = |from: i64, to: i64| Object::from(Vec::from_iter(from..to));
    let mut sets = Vec::from_iter((0..1000).map(|key| range(-key - 1, -key)));
    sets.extend([range(0, 200_000), range(200_000, 400_000)]);
    let (_folder, searcher) = searcher_of(jaccard(), &sets);
    let hits = searcher.search(&Search::near("v", range(0, 200_000)).limit(2)).unwrap();
    assert_eq!(keys(&hits), integers([1000, 0]));
    assert_eq!([hits[0].distance, hits[1].distance], [0.0, 1.0]);
}
