//! `kl`, `reverse-kl`, `js`, `hellinger`, `chi2` and `emd`.

use fastrand::Rng;
use pivotry::{Distance, Document, Search, Similarity};

use crate::support::*;
use crate::vector_distances::{WIDTH, assert_all_close, assert_unfit, check_life, distances, matrix, seeded};

const ALL: [Distance; 6] =
    [Distance::Kl, Distance::ReverseKl, Distance::Js, Distance::Hellinger, Distance::Chi2, Distance::Emd];

fn histograms(distance: Distance) -> Similarity {
    Similarity::vectors(distance, WIDTH)
}

fn shares(bins: &[f32]) -> Vec<f64> {
    let sum: f64 = bins.iter().copied().map(f64::from).sum();
    bins.iter().map(|&bin| if sum > 0.0 { f64::from(bin) / sum } else { 1.0 / bins.len() as f64 }).collect()
}

fn kl_term(p: f64, q: f64) -> f64 {
    if p > 0.0 { p * (p / q.max(1e-100)).ln() } else { 0.0 }
}

fn sum_of(term: impl Fn(f64, f64) -> f64) -> impl Fn(&[f32], &[f32]) -> f64 {
    move |row, query| shares(row).into_iter().zip(shares(query)).map(|(p, q)| term(p, q)).sum()
}

/// The work of moving along a line, where the way from each bin to the next has the length `step`.
fn along_a_line(step: fn(usize) -> f64) -> impl Fn(&[f32], &[f32]) -> f64 {
    move |row, query| {
        let (row, query, mut carried) = (shares(row), shares(query), 0.0);
        let work = |bin: usize| {
            carried += row[bin] - query[bin];
            step(bin) * f64::abs(carried)
        };
        (0..WIDTH - 1).map(work).sum()
    }
}

/// Counts in two bumps, with empty bins around them.
fn check_histograms(similarity: Similarity, measure: impl Fn(&[f32], &[f32]) -> f64) {
    let bumps = |rng: &mut Rng| {
        let bumps = [(); 2].map(|()| (WIDTH as f32 * rng.f32(), 5.0 + 50.0 * rng.f32()));
        let count = |bin| bumps.iter().map(|(middle, top)| top / (1.0 + (bin as f32 - middle).powi(2))).sum::<f32>();
        Vec::from_iter((0..WIDTH).map(|bin| count(bin).round()))
    };
    let rng = &mut Rng::with_seed(1);
    let mut odd = Vec::from([0.0, 2e36, 1e-44].map(|unit| bumps(rng).iter().map(|count| unit * count).collect()));
    odd.push(Vec::from_iter((0..WIDTH).map(|bin| [f32::MAX, 1e-45, 0.0][bin % 3])));
    check_life(similarity, bumps, &odd, measure);
}

/// The values are from SciPy's `entropy`, `jensenshannon` squared, `euclidean` of the roots over √2, `seuclidean`
/// squared with the sums as variances, and `wasserstein_distance`; and with a matrix from POT's `emd2`.
#[test]
fn distances_are_those_of_scipy_and_pot() {
    let rows = [2, 3, 4].map(|seed| Vec::from_iter(seeded(seed, WIDTH).iter().map(|count| (count - 30.0).max(0.0))));
    let query = Vec::from_iter(seeded(1, WIDTH).iter().map(|count| count + 1.0));
    let grid = matrix(|i, j| ((i / 7).abs_diff(j / 7) as f64).hypot((i % 7).abs_diff(j % 7) as f64));
    let any = seeded(9, WIDTH * WIDTH);
    let kl = [0.680771957347, 0.9050335242022, 0.8387439512212];
    let cases = [
        (histograms(Distance::Kl), kl),
        (histograms(Distance::Js), [0.1556962657953, 0.2243554900456, 0.1976833126292]),
        (histograms(Distance::Hellinger), [0.4280555378211, 0.5371195393721, 0.4836915287105]),
        (histograms(Distance::Chi2), [0.5293070196749, 0.7139076070484, 0.6652978418813]),
        (histograms(Distance::Emd), [1.448274853801, 2.38641025641, 1.219387755102]),
        (histograms(Distance::Emd).with_matrix(grid), [0.5500034153177, 0.6828693987312, 0.6834537595785]),
        (
            histograms(Distance::Emd).with_matrix(matrix(|i, j| any[i * WIDTH + j].into())),
            [11.50930311891, 11.30737179487, 13.29678571429],
        ),
    ];
    for (similarity, expected) in cases {
        assert_all_close(&distances(similarity, &rows, &query), &expected);
    }
    assert_all_close(&rows.map(|row| distances(histograms(Distance::ReverseKl), &[&query], &row)[0]), &kl);
}

#[test]
fn kl_matches_brute_force_in_both_directions() {
    check_histograms(histograms(Distance::Kl), sum_of(kl_term));
    check_histograms(histograms(Distance::ReverseKl), sum_of(|p, q| kl_term(q, p)));
}

#[test]
fn symmetric_divergences_match_brute_force() {
    let js = |p: f64, q: f64| (kl_term(p, (p + q) / 2.0) + kl_term(q, (p + q) / 2.0)) / 2.0;
    check_histograms(histograms(Distance::Js), sum_of(js));
    check_histograms(histograms(Distance::Chi2), sum_of(|p, q| if p == q { 0.0 } else { (p - q).powi(2) / (p + q) }));
    let squares = sum_of(|p, q| (p.sqrt() - q.sqrt()).powi(2) / 2.0);
    check_histograms(histograms(Distance::Hellinger), |row, query| squares(row, query).sqrt());
}

#[test]
fn emd_matches_brute_force() {
    check_histograms(histograms(Distance::Emd), along_a_line(|_| 1.0));
    let squares = histograms(Distance::Emd).with_matrix(matrix(|i, j| (i * i).abs_diff(j * j) as f64));
    check_histograms(squares, along_a_line(|bin| (2 * bin + 1) as f64));
}

/// With so many bins, a batch first measures the rows whose stand-ins are nearest.
#[test]
fn batches_under_dear_costs_equal_single_searches() {
    let (rng, width) = (&mut Rng::with_seed(2), 80);
    let costs = (0..width).map(|i| (0..width).map(|j| (usize::abs_diff(i, j) as f64).sqrt()).collect()).collect();
    let mut fixture = Fixture::new(Similarity::vectors(Distance::Emd, width).with_matrix(costs));
    let mut make = || Vec::from_iter((0..width).map(|_| (rng.f32() - 0.9).max(0.0)));
    (0..300).for_each(|key| fixture.put_rows(key, (0..=key % 2).map(|_| make()).collect()));
    fixture.commit();
    (0..50).for_each(|key| fixture.delete(3 * key));
    let (searcher, count) = (fixture.commit(), 8 * rayon::current_num_threads());
    let searches = Vec::from_iter((0..count).map(|_| Search::near("v", make()).exact()));
    let singles = Vec::from_iter(searches.iter().map(|search| searcher.search(search).unwrap()));
    assert_eq!(searcher.search_batch(&searches).unwrap(), singles);
}

/// Each query is from a family of its own, and stored rows have hundreds of relatives.
#[test]
fn queries_from_new_families_get_their_recall() {
    let rng = &mut Rng::with_seed(4);
    let founder = |rng: &mut Rng| Vec::from_iter((0..48).map(|_| 300.0 * rng.f32().powi(8)));
    let relative = |founder: &[f32], rng: &mut Rng| {
        let drifts = [(); 4].map(|()| (3.0 * rng.f32()).exp());
        Vec::from_iter(founder.iter().zip(drifts.iter().cycle()).map(|(bin, drift)| (bin * drift).round() + 0.1))
    };
    let founders = [(); 30].map(|()| founder(rng));
    for distance in [Distance::Kl, Distance::ReverseKl] {
        let mut fixture = Fixture::new(Similarity::vectors(distance, 48));
        (0..2 * MANY).for_each(|key| fixture.put(key, &relative(&founders[key as usize % 30], rng)));
        let (searcher, mut found) = (fixture.commit(), 0);
        for _ in 0..200 {
            let search = Search::near("v", relative(&founder(rng), rng));
            let last = searcher.search(&search.clone().exact()).unwrap()[9].distance;
            found += searcher.search(&search).unwrap().iter().filter(|hit| hit.distance <= last).count();
        }
        assert!(found >= 1850, "{distance}: {found} of 2000");
    }
}

#[test]
fn kl_ranks_by_what_lies_in_the_query_s_empty_bins() {
    let rows = [[9.0, 1.0, 0.0], [5.0, 4.0, 1.0], [1.0, 1.0, 8.0], [0.0, 0.0, 1.0]];
    let found = distances(Similarity::vectors(Distance::Kl, 3), &rows, &[1.0, 1.0, 0.0]);
    assert!(found.is_sorted(), "{found:?}");
    assert_all_close(&found[3..], &[1e100f64.ln()]);
}

#[test]
fn only_shares_count_and_no_counts_are_even_ones() {
    for distance in ALL {
        let similarity = Similarity::vectors(distance, 2);
        assert_eq!(distances(similarity.clone(), &[[0.0, 0.0], [4.0, 4.0]], &[0.5, 0.5]), [0.0; 2], "{distance}");
        assert_eq!(distances(similarity, &[[0.0, 0.0], [4.0, 4.0]], &[0.0, -0.0]), [0.0; 2], "{distance}");
        assert_eq!(distances(Similarity::vectors(distance, 1), &[[0.0], [3.0]], &[7.0]), [0.0; 2], "{distance}");
    }
}

#[test]
fn negative_values_are_refused() {
    let with_costs = |cost| Similarity::vectors(Distance::Emd, 2).with_matrix(vec![vec![0.0, 1.0], vec![cost, 0.0]]);
    for similarity in ALL.map(|distance| Similarity::vectors(distance, 2)).into_iter().chain([with_costs(2.0)]) {
        let (mut fixture, words) = (Fixture::new(similarity), ["index 1", "-0.5", "negative"]);
        assert_refused(fixture.writer.upsert(Document::new().with_key(1).with_object("v", [1.0, -0.5])), &words);
        assert_refused(fixture.commit().search(&Search::near("v", [1.0, -0.5])), &words);
    }
    assert_unfit(with_costs(-2.0), &["-2 at [1][0]", "negative"]);
}
