//! Exact searches by metric bounds, against a scan.

use fastrand::Rng;
use pivotry::{
    CustomDistance, Distance, Document, Hit, Kind, Method, Object, Permutations, Schema, Search, Searcher, Similarity,
    register_distance,
};

use crate::support::*;
use crate::twins::index_of;

/// The hits, and the number of distances.
pub fn measured(searcher: &Searcher, search: Search) -> (Vec<Hit>, u64) {
    let answer = searcher.answer(&search.explain()).unwrap();
    (answer.hits, answer.explanation.unwrap().stages.iter().map(|stage| stage.distances).sum())
}

/// Compares exact answers with a scan's, in two segments with deletes and again after a merge. Returns the share of the
/// scan's distances that the nearest ten took.
fn compare(field: Similarity, count: i64, mut object: impl FnMut(&mut Rng) -> Object<'static>) -> f64 {
    println!("{field}");
    let scanned = field.clone().with_method(Method::Scan).with_permutations(Permutations::default());
    let schema = Schema::builder().integer_key("id").similar("v", field).similar("scan", scanned);
    let ((_folder, index), random) = (new_index(schema.build().unwrap()), &mut Rng::with_seed(1));
    let (mut writer, mut distances) = (index.writer().unwrap(), [0, 0]);
    for key in 0..count {
        let objects = Vec::from_iter((0..if key % 50 == 0 { 3 } else { 1 }).map(|_| object(random)));
        let document = Document::new().with_key(key).with_field("third", key % 3);
        let both = objects.iter().flat_map(|object| [("v", object), ("scan", object)]);
        writer.upsert(both.fold(document, |document, (name, object)| document.with_object(name, object))).unwrap();
        if key == count * 3 / 4 {
            writer.commit().unwrap();
        }
    }
    (0..count).step_by(17).for_each(|key| assert!(writer.delete(key).unwrap()));
    writer.commit().unwrap();
    for _ in 0..2 {
        let searcher = index.searcher().unwrap();
        for query in (0..12).map(|_| object(random)) {
            let same = |shape: &dyn Fn(Search) -> Search| {
                let [ours, scan] =
                    ["v", "scan"].map(|name| measured(&searcher, shape(Search::near(name, &query).exact())));
                assert_eq!(ours.0, scan.0, "{query:?}");
                (scan.0, [ours.1, scan.1])
            };
            let (hits, counts) = same(&|search| search);
            distances = [distances[0] + counts[0], distances[1] + counts[1]];
            same(&|search| search.limit(1));
            same(&|search| search.limit(60).filter("-third:1"));
            for radius in [hits[0].distance, hits[9].distance] {
                same(&|search| search.radius(radius));
            }
        }
        writer.merge().unwrap();
    }
    assert!(index.check().unwrap().is_empty());
    distances[0] as f64 / distances[1] as f64
}

fn m_index(field: Similarity) -> Similarity {
    field.with_method(Method::MIndex).with_permutations(Permutations { pivots: Some(12), ..Permutations::default() })
}

/// Each triangle on a line is flat, so a bound is met to the last bit, and only rounding decides.
#[test]
fn m_index_equals_a_scan_on_lines_and_grids_at_any_scale() {
    for names in [["l2", "l2", "l2", "l2"], ["l1", "linf", "lp(p=3)", "l1"]] {
        for (name, (scale, shift)) in names.into_iter().zip([(1.0, 0.0), (0.1, 1e6), (1e-44, 0.0), (1e35, 0.0)]) {
            let field = || m_index(Similarity::vectors(name.parse().unwrap(), 2));
            let place = |x: u16, y: u16| Object::from([x, y].map(|value| shift + scale * f32::from(value)));
            let line = compare(field(), 1_500, |random| {
                let along = random.u16(..900);
                place(along, 2 * along)
            });
            let grid = compare(field(), 1_500, |random| place(random.u16(..25), random.u16(..25)));
            assert!(!(1e-9..1e9).contains(&scale) || line < 0.4 && grid < 0.5, "{scale}: {line}, {grid}");
        }
    }
}

/// Shadows are as far apart as their objects if the pivots span them all, however thin or far off the data is.
#[test]
fn m_index_equals_a_scan_on_thin_and_distant_clusters() {
    for (thinness, apart) in [(1.0, 0.0), (1e-2, 0.0), (1e-5, 0.0), (1.0, 3e3), (1.0, 1e6)] {
        compare(m_index(Similarity::l2(12)), 1_500, |random| {
            let cluster = apart * f32::from(random.u8(..3));
            Vec::from_iter((0..12).map(|at| cluster + f32::from(random.u8(..3)) * if at < 3 { 1.0 } else { thinness }))
                .into()
        });
    }
}

#[test]
fn m_index_equals_a_scan_in_every_space_and_skips_rows_only_in_a_metric_one() {
    let matrix =
        |entry: fn(usize, usize) -> f64| Vec::from_iter((0..8).map(|a| Vec::from_iter((0..8).map(|b| entry(a, b)))));
    let named = |name: &str| {
        let distance: Distance = name.parse().unwrap();
        let widths = [(Kind::Vector, 8), (Kind::Bits, 8), (Kind::Points, 2)];
        Similarity::vectors(distance, widths.iter().find(|each| each.0 == distance.kind()).map_or(0, |each| each.1))
    };
    let metrics =
        ["angular", "hamming", "hellinger", "emd", "levenshtein", "jaccard", "hausdorff", "sqfd", "tree-edit"];
    let metrics = metrics.map(named).into_iter().chain([
        named("quadratic").with_matrix(matrix(|a, b| 0.5f64.powi(a.abs_diff(b) as i32))),
        named("emd").with_matrix(matrix(|a, b| (a.abs_diff(b) as f64).sqrt())),
    ]);
    let others =
        ["cosine", "dot", "lp(p=0.5)", "kl", "js", "chi2", "normalized-levenshtein"].map(named).into_iter().chain([
            named("emd").with_matrix(matrix(|a, b| a.abs_diff(b).pow(2) as f64)),
            named("emd").with_matrix(matrix(|a, b| a.saturating_sub(b) as f64)),
            crate::custom::manhattan(),
        ]);
    for (field, is_metric) in metrics.map(|field| (field, true)).chain(others.map(|field| (field, false))) {
        let share = compare(m_index(field.clone()), 1_400, |random| crate::spaces::object(&field, random));
        assert_eq!(share == 1.0, !is_metric, "{share}");
    }
}

/// A wide vector with three degrees of freedom. One in a hundred is far from all others.
fn on_a_sheet(random: &mut Rng) -> Object<'static> {
    let (place, size) = (random_vector(random, 3), if random.u8(..100) == 0 { 1e12 } else { 1.0 });
    Vec::from_iter((0..400).map(|at| size * (place[at % 3] + at as f32).sin())).into()
}

#[test]
fn other_methods_keep_bounds_only_where_they_beat_a_scan() {
    let share = compare(Similarity::l2(400), 6_000, on_a_sheet);
    assert!(share < 0.4, "{share}");
    let has_bounds = |field: Similarity, object: fn(&mut Rng) -> Object<'static>| {
        let random = &mut Rng::with_seed(2);
        let (_folder, index) = index_of(field, (0..4_200).map(|_| object(random)));
        index.searcher().unwrap().stats().unwrap().fields[0].segments[0].passing_bounds.is_some()
    };
    assert!(has_bounds(Similarity::vectors(Distance::L1, 400), on_a_sheet));
    assert!(!has_bounds(Similarity::vectors(Distance::Lp { p: 0.5 }, 400), on_a_sheet));
    assert!(!has_bounds(Similarity::l2(400).with_method(Method::Scan), on_a_sheet));
    assert!(!has_bounds(Similarity::l2(400), |random| random_vector(random, 400).into()));
    assert!(!has_bounds(Similarity::l2(3), |random| random_vector(random, 3).into()));
}

struct Blocks;

impl CustomDistance for Blocks {
    /// Objects on different islands are infinitely far apart.
    fn distance(&self, a: &[u8], b: &[u8]) -> f64 {
        if a[0] == b[0] { f64::from(a[1].abs_diff(b[1])) + f64::from(a[2].abs_diff(b[2])) } else { f64::INFINITY }
    }

    fn is_metric(&self) -> bool {
        true
    }
}

#[test]
fn a_custom_distance_that_says_it_is_a_metric_gets_bounds() {
    register_distance("blocks", Blocks);
    let object = |random: &mut Rng| vec![random.u8(..3), random.u8(..), random.u8(..)].into();
    for (field, count) in [(Similarity::custom("blocks"), 6_000), (m_index(Similarity::custom("blocks")), 1_500)] {
        let share = compare(field, count, object);
        assert!(share < 0.4, "{share}");
    }
}
