//! `l1`, `linf`, `lp`, `angular`, `quadratic` and `hamming`, and the checks that histograms share with them.

use fastrand::Rng;
use pivotry::{Distance, Document, Hit, Method, Object, Schema, Search, Searcher, Similarity};

use crate::support::*;

pub const WIDTH: usize = 21;

/// Whole numbers below 100, from the generator MINSTD, which is as short in Python.
pub fn seeded(seed: u64, count: usize) -> Vec<f32> {
    let states = std::iter::successors(Some(seed), |state| Some(state * 48_271 % 2_147_483_647));
    states.skip(1).take(count).map(|state| (state % 100) as f32).collect()
}

pub fn matrix(value: impl Fn(usize, usize) -> f64) -> Vec<Vec<f64>> {
    (0..WIDTH).map(|i| (0..WIDTH).map(|j| value(i, j)).collect()).collect()
}

/// The distance from each of `rows` to `query`.
pub fn distances(similarity: Similarity, rows: &[impl AsRef<[f32]>], query: &[f32]) -> Vec<f64> {
    let mut fixture = Fixture::new(similarity);
    rows.iter().zip(0..).for_each(|(row, key)| fixture.put(key, row.as_ref()));
    let mut hits = fixture.commit().search(&Search::near("v", query).limit(rows.len())).unwrap();
    hits.sort_by(|a, b| a.key.cmp(&b.key));
    hits.iter().map(|hit| hit.distance).collect()
}

#[track_caller]
pub fn assert_all_close(found: &[f64], expected: &[f64]) {
    let close = |(found, expected): (&f64, &f64)| (found - expected).abs() <= 1e-11 * expected.abs() + 1e-14;
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(close), "{found:?} is not {expected:?}");
}

#[track_caller]
pub fn assert_unfit(similarity: Similarity, words: &[&str]) {
    assert_refused(Schema::builder().similar("v", similarity).build(), words);
}

/// Takes an index through adds, deletes, a merge and a reopening. Single and batched exact searches must equal brute
/// force by `measure`, and approximate ones must meet their target. `odd` rows are stored, and are queries too.
pub fn check_life(
    similarity: Similarity,
    mut make: impl FnMut(&mut Rng) -> Vec<f32>,
    odd: &[Vec<f32>],
    measure: impl Fn(&[f32], &[f32]) -> f64,
) {
    println!("{similarity}");
    let (rng, mut fixture) = (&mut Rng::with_seed(3), Fixture::new(similarity));
    let queries = Vec::from_iter((0..40).map(|_| make(rng)).chain(odd.iter().cloned()));
    (0..MANY).for_each(|key| fixture.put(key, &make(rng)));
    odd.iter().zip(MANY..).for_each(|(row, key)| fixture.put(key, row));
    fixture.commit();
    (0..300).for_each(|key| fixture.delete(7 * key));
    (0..300).for_each(|key| fixture.put(11 * key, &make(rng)));
    let rows = fixture.model.documents.clone();
    let truths = Vec::from_iter(queries.iter().map(|query| {
        let mut truth = Vec::from_iter(rows.values().map(|rows| measure(&rows[0], query)));
        truth.sort_by(f64::total_cmp);
        truth[..10].to_vec()
    }));
    let check = |searcher: Searcher| {
        let exact = Vec::from_iter(queries.iter().map(|query| Search::near("v", query).exact()));
        let (batch, mut found) = (searcher.search_batch(&exact).unwrap(), 0);
        let of = |hits: &[Hit]| Vec::from_iter(hits.iter().map(|hit| hit.distance));
        for (at, (query, truth)) in queries.iter().zip(&truths).enumerate() {
            assert_all_close(&of(&batch[at]), truth);
            assert_eq!(searcher.search(&exact[at]).unwrap(), batch[at]);
            let hits = searcher.search(&Search::near("v", query)).unwrap();
            assert_all_close(&of(&hits), &Vec::from_iter(hits.iter().map(|hit| measure(&rows[&hit.key][0], query))));
            assert_eq!(hits.len(), 10);
            found += hits.iter().filter(|hit| at < 40 && hit.distance <= batch[at][9].distance).count();
        }
        assert!(found >= 365, "{found} of 400");
        assert_eq!(searcher.stats().unwrap().fields[0].segments[0].method, Method::SketchLists);
    };
    check(fixture.commit());
    fixture.merge();
    check(fixture.reopen().index.searcher().unwrap());
}

fn vectors(distance: Distance) -> Similarity {
    Similarity::vectors(distance, WIDTH)
}

fn fading() -> Vec<Vec<f64>> {
    matrix(|i, j| 1.0 / (1 + i.abs_diff(j)) as f64)
}

fn gaps<'a>(row: &'a [f32], query: &'a [f32]) -> impl Iterator<Item = f64> + Clone + 'a {
    row.iter().zip(query).map(|(&x, &q)| f64::from(x) - f64::from(q))
}

fn check_vectors(similarity: Similarity, measure: impl Fn(&[f32], &[f32]) -> f64) {
    let rng = &mut Rng::with_seed(1);
    let scaled = |unit: f32| random_vector(rng, WIDTH).iter().map(|value| unit * value).collect();
    let odd = [0.0, 3e38, 1e19, 1e-20, 1e-43].map(scaled);
    let fading = |rng: &mut Rng| (0..WIDTH).map(|at| (rng.f32() - 0.5) / (1 + at) as f32).collect();
    check_life(similarity, fading, &odd, measure);
}

/// The values are from `scipy.spatial.distance`: `cityblock`, `chebyshev`, `minkowski`, the arccosine of one less
/// `cosine`, `mahalanobis`, and `hamming` of `numpy.unpackbits` times the number of bits.
#[test]
fn distances_are_those_of_scipy() {
    let row = |seed| Vec::from_iter(seeded(seed, WIDTH).iter().map(|value| value - 50.0));
    let cases = [
        (vectors(Distance::L1), [569.0, 845.0, 736.0]),
        (vectors(Distance::Linf), [76.0, 79.0, 75.0]),
        (vectors(Distance::Lp { p: 0.3 }), [467995.2433778, 841167.604956, 738763.1099863]),
        (vectors(Distance::Lp { p: 0.5 }), [9417.973070643, 15543.45297585, 13620.98187555]),
        (vectors(Distance::Lp { p: 3.0 }), [115.850655013, 142.0843742429, 126.8748224091]),
        (vectors(Distance::Lp { p: 100.0 }), [76.0000005676, 79.0043640113, 75.17430893689]),
        (vectors(Distance::Angular), [0.4498254366516, 0.555943462316, 0.5414831899549]),
        (vectors(Distance::Quadratic).with_matrix(fading()), [144.7159578704, 214.7957807419, 171.2060860575]),
    ];
    for (similarity, expected) in cases {
        assert_all_close(&distances(similarity, &[2, 3, 4].map(row), &row(1)), &expected);
    }
    let bytes = [2, 3, 4].map(|seed| seeded(seed, WIDTH));
    assert_eq!(distances(vectors(Distance::Hamming), &bytes, &seeded(1, WIDTH)), [67.0, 61.0, 73.0]);
}

#[test]
fn sums_of_powers_match_brute_force() {
    check_vectors(vectors(Distance::Linf), |row, query| gaps(row, query).fold(0.0, |most, gap| gap.abs().max(most)));
    for (distance, p) in [(Distance::L1, 1.0), (Distance::Lp { p: 0.5 }, 0.5), (Distance::Lp { p: 3.0 }, 3.0)] {
        let powers = |row: &[f32], query: &[f32]| gaps(row, query).map(|gap| gap.abs().powf(p)).sum::<f64>();
        check_vectors(vectors(distance), |row, query| powers(row, query).powf(1.0 / p));
    }
}

#[test]
fn angles_match_brute_force() {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
    check_vectors(vectors(Distance::Angular), |row, query| match (dot(row, row) * dot(query, query)).sqrt() {
        0.0 => 0.5,
        lengths => (dot(row, query) / lengths).min(1.0).acos() / std::f64::consts::PI,
    });
}

#[test]
fn quadratic_forms_match_brute_force() {
    let singular = matrix(|i, j| if i == j && i % 3 > 0 { 1e9 } else { 0.0 });
    for form in [fading(), singular] {
        check_vectors(vectors(Distance::Quadratic).with_matrix(form.clone()), |row, query| {
            let gaps = Vec::from_iter(gaps(row, query));
            let across = |values: &Vec<f64>| values.iter().zip(&gaps).map(|(value, gap)| value * gap).sum::<f64>();
            form.iter().zip(&gaps).map(|(values, gap)| gap * across(values)).sum::<f64>().sqrt()
        });
    }
}

#[test]
fn bits_match_brute_force() {
    let rng = &mut Rng::with_seed(1);
    let families = [(); 60].map(|()| [(); WIDTH].map(|()| rng.u8(..)));
    let make = |rng: &mut Rng| {
        families[rng.usize(..60)].map(|byte| f32::from(byte ^ (rng.u8(..) & rng.u8(..) & rng.u8(..)))).to_vec()
    };
    check_life(vectors(Distance::Hamming), make, &[vec![0.0; WIDTH], vec![255.0; WIDTH]], |row, query| {
        row.iter().zip(query).map(|(&x, &q)| f64::from((x as u8 ^ q as u8).count_ones())).sum()
    });
}

#[test]
fn bits_are_whole_bytes_and_come_back_as_such() {
    let mut fixture = Fixture::new(Similarity::vectors(Distance::Hamming, 2));
    let mut add = |object: Object| fixture.writer.upsert(Document::new().with_key(1).with_object("v", object));
    assert_refused(add([1u8, 2, 3].into()), &["3 values", "takes 2"]);
    assert_refused(add([1.0, 256.0].into()), &["index 1", "256"]);
    assert_refused(add([0.5, 1.0].into()), &["index 0", "0.5"]);
    assert_refused(add("ab".into()), &["a string"]);
    add([255.0, 7.0].into()).unwrap();
    let document = fixture.commit().get(1).unwrap().unwrap();
    assert_eq!(Vec::from_iter(document.objects("v")), [&Object::from([255u8, 7])]);
}

#[test]
fn small_angles_and_zero_vectors_have_their_distances() {
    let rows = [[1.0, 1e-10], [5.0, 0.0], [-2.0, 0.0], [0.0, 0.0]];
    let found = distances(Similarity::vectors(Distance::Angular, 2), &rows, &[3.0, 0.0]);
    assert!((found[0] * std::f64::consts::PI / 1e-10 - 1.0).abs() < 1e-6, "{found:?}");
    assert_eq!(found[1..], [0.0, 1.0, 0.5]);
}

#[test]
fn extreme_exponents_are_finite_or_refused() {
    let (row, query) = ([[f32::MAX; WIDTH]], [f32::MIN; WIDTH]);
    for p in [0.005, 1e300] {
        let expected = 2.0 * f64::from(f32::MAX) * (WIDTH as f64).powf(1.0 / p);
        assert_all_close(&distances(vectors(Distance::Lp { p }), &row, &query), &[expected]);
    }
    assert_unfit(vectors(Distance::Lp { p: 0.004 }), &["p must be at least 0.005"]);
}

#[test]
fn a_form_must_be_symmetric_and_semi_definite() {
    let form =
        |rows: [[f64; 2]; 2]| Similarity::vectors(Distance::Quadratic, 2).with_matrix(rows.map(Vec::from).into());
    assert_unfit(form([[1.0, 0.5], [0.25, 1.0]]), &["not symmetric", "0.5 at [0][1]", "0.25 at [1][0]"]);
    assert_unfit(form([[1.0, 2.0], [2.0, 1.0]]), &["not positive semi-definite", "-1.000e0"]);
    assert_unfit(form([[1e12, 0.0], [0.0, -1.0]]), &["not positive semi-definite"]);
    assert_unfit(form([[1e200, 0.0], [0.0, 1.0]]), &["1e200", "limit"]);
    // Rounding can leave a singular matrix just short.
    let rounded = form([[1.0, 1.0 + 1e-8], [1.0 + 1e-8, 1.0]]);
    assert_eq!(distances(rounded, &[[1.0, -1.0], [1.0, 0.0]], &[0.0, 0.0]), [0.0, 1.0]);
    assert_eq!(distances(form([[0.0; 2]; 2]), &[[1.0, 2.0]], &[0.0, 0.0]), [0.0]);
}
