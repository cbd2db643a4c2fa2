//! Filters inside a similarity search: the count of hits and their recall, wherever the matches lie.

use std::cell::Cell;
use std::time::Duration;

use fastrand::Rng;
use pivotry::{
    CustomDistance, Distance, Document, Error, Filter, Hit, Index, Kind, Method, Object, Schema, Search, Searcher,
    Similarity, register_distance,
};
use tempfile::TempDir;

use crate::recall::{Clusters, near};
use crate::support::*;
use crate::twins::index_of;

const DOCUMENTS: usize = 6_000;
const WIDTH: usize = 24;
const QUERIES: usize = 24;

/// Makes an object of a point, so that near points have near objects.
type Shape = fn(&[f32]) -> Object<'static>;

fn points(count: usize) -> Vec<Vec<f32>> {
    Clusters::new(2, WIDTH, [0.9; 12]).draw(count)
}

fn vector(point: &[f32]) -> Object<'static> {
    point.repeat(3).into()
}

fn bytes(point: &[f32]) -> Object<'static> {
    Vec::from_iter(point.iter().map(|value| (128.0 + 50.0 * value) as u8)).into()
}

fn word(point: &[f32]) -> Object<'static> {
    String::from_iter(point[..14].iter().map(|value| char::from(b'a' + (4.0 + 1.5 * value) as u8))).into()
}

/// The dimensions in which the point is far out. Most pairs share none.
fn set(point: &[f32]) -> Object<'static> {
    let members = point.iter().zip(0..).filter(|(value, _)| value.abs() > 1.1);
    Object::Integers(members.map(|(value, at)| 100 * at + (10.0 * value) as i64).collect())
}

fn cloud(point: &[f32]) -> Object<'static> {
    Object::Points { width: 6, coordinates: point.to_vec().into(), weights: Vec::new().into() }
}

fn filter_of(keys: &[usize]) -> Filter {
    Filter::one_of("id", keys.iter().copied())
}

fn pairs(hits: Vec<Hit>) -> Vec<(usize, f64)> {
    hits.into_iter().map(|hit| (hit.key.to_string().parse().unwrap(), hit.distance)).collect()
}

fn keys_in(ranking: &[(usize, f64)]) -> Vec<usize> {
    ranking.iter().map(|&(key, _)| key).collect()
}

/// An index of three segments with deletes, whose field "twin" is scanned.
struct Exam {
    _folder: TempDir,
    searcher: Searcher,
    /// [`QUERIES`] in one region, and as many anywhere.
    queries: Vec<Object<'static>>,
    /// For each query, all the live documents, the nearest first.
    rankings: Vec<Vec<(usize, f64)>>,
}

impl Exam {
    /// With `several`, a document has from none to three objects.
    fn new(similarity: Similarity, shape: Shape, several: bool) -> Self {
        let (twin, method) = (similarity.clone().with_method(Method::Scan), similarity.method());
        // Sketch lists of vectors need the most rows.
        let count = if similarity.kind() == Kind::Vector { DOCUMENTS } else { DOCUMENTS / 2 };
        let schema = Schema::builder().integer_key("id").similar("v", similarity).similar("twin", twin);
        let (_folder, index) = new_index(schema.build().unwrap());
        let (mut writer, random) = (index.writer().unwrap(), &mut Rng::with_seed(1));
        let points = points(count);
        for (point, key) in points.iter().zip(0i64..) {
            let mut document = Document::new().with_key(key);
            for _ in 0..if several { key % 4 } else { 1 } {
                let object = shape(&near(point, 0.3, random));
                document = document.with_object("v", object.clone()).with_object("twin", object);
            }
            writer.upsert(document).unwrap();
            if [count * 5 / 6, count - 100].contains(&(key as usize)) {
                writer.commit().unwrap();
            }
        }
        (0..count as i64).step_by(19).for_each(|key| assert!(writer.delete(key).unwrap()));
        writer.commit().unwrap();
        let searcher = index.searcher().unwrap();
        let columns = &searcher.stats().unwrap().fields[0].segments;
        assert!(columns.len() == 3 && columns.iter().any(|column| column.method == method), "{columns:?}");
        let centres = [&points[0]; QUERIES].into_iter().chain(&points[1..=QUERIES]);
        let queries = Vec::from_iter(centres.map(|centre| shape(&near(centre, 0.6, random))));
        let rank = |query| pairs(searcher.search(&Search::near("twin", query).limit(usize::MAX)).unwrap());
        Self { _folder, rankings: queries.iter().map(rank).collect(), queries, searcher }
    }

    /// Checks filters that pass documents at random, those around some place, those around the queries, and the
    /// farthest from them.
    #[track_caller]
    fn check(&self) {
        let (ranked, mut shortfalls) = (keys_in(&self.rankings[0]), Vec::new());
        let elsewhere = Search::like("twin", ranked[ranked.len() / 2] as i64).limit(usize::MAX);
        let (elsewhere, mut shuffled) = (keys_in(&pairs(self.searcher.search(&elsewhere).unwrap())), ranked.clone());
        Rng::with_seed(3).shuffle(&mut shuffled);
        let far = Vec::from_iter(ranked.iter().rev().copied());
        let cases =
            [("random", &shuffled, QUERIES), ("topic", &elsewhere, QUERIES), ("near", &ranked, 0), ("far", &far, 0)];
        for (name, order, first) in cases {
            for (percent, ks) in [(90, &[10, 1000][..]), (50, &[1, 10, 100]), (15, &[10]), (1, &[10, 100])] {
                let matches = &order[..order.len() * percent / 100];
                for &k in ks {
                    let recall = self.recall(matches, first, k);
                    println!("{name}, {percent}%, k = {k}: {recall:.3}");
                    // Two standard errors of so few queries, if that is more than 0.02.
                    if recall < 0.95 - f64::max(0.02, 2.0 * (0.05 / (QUERIES * k) as f64).sqrt()) {
                        shortfalls.push((name, percent, k, recall));
                    }
                }
            }
        }
        assert!(shortfalls.is_empty(), "{shortfalls:?}");
    }

    /// A scan would meet any target. Checks that half of the documents, far from the query or not, are searched with
    /// fewer distances than that, and alike before and after their filter is cached.
    #[track_caller]
    fn check_thrift(&self) {
        let ranked = keys_in(&self.rankings[0]);
        for order in [&ranked[..], &ranked[ranked.len() / 20..]] {
            let matches = Vec::from_iter(order.iter().copied().step_by(2));
            let search = Search::near("v", &self.queries[1]).filter(filter_of(&matches)).explain();
            let [first, again] = [(); 2].map(|()| self.searcher.answer(&search).unwrap());
            assert_eq!(keys(&first.hits), keys(&again.hits));
            let explanation = again.explanation.unwrap();
            let distances = explanation.stages.iter().map(|stage| stage.distances).sum::<u64>();
            assert!((10..matches.len() as u64 / 2).contains(&distances), "{explanation:?}");
        }
    }

    /// The mean recall of the queries from the `first` on, at the default target. Checks all else about the hits, and one exact search.
    #[track_caller]
    fn recall(&self, matches: &[usize], first: usize, k: usize) -> f64 {
        let (filter, mut is_match) = (filter_of(matches), vec![false; DOCUMENTS]);
        matches.iter().for_each(|&key| is_match[key] = true);
        let queries = &self.queries[first..][..(QUERIES * 30 / k).clamp(2, QUERIES)];
        let search = |query| Search::near("v", query).limit(k).filter(filter.clone());
        let searches = Vec::from_iter(queries.iter().map(search).chain([search(&queries[0]).exact()]));
        let mut answers = Vec::from_iter(self.searcher.search_batch(&searches).unwrap().into_iter().map(pairs));
        let truth = |query: usize| self.rankings[first + query].iter().filter(|&&(key, _)| is_match[key]);
        assert!(answers.pop().unwrap().iter().eq(truth(0).take(k)));
        let (k, mut found) = (k.min(matches.len()), 0);
        for (query, hits) in answers.iter().enumerate() {
            // The hits are matches with their true distances, each once and in order.
            let mut rest = truth(query);
            assert!(hits.len() == k && hits.iter().all(|hit| rest.any(|other| other == hit)), "{hits:?}");
            let last = truth(query).nth(k - 1).unwrap().1;
            found += hits.iter().filter(|hit| hit.1 <= last).count();
        }
        found as f64 / (k * queries.len()) as f64
    }
}

#[test]
fn sketch_lists_meet_the_target_under_any_filter() {
    for (distance, several) in [(Distance::L2, false), (Distance::Cosine, true), (Distance::Dot, false)] {
        println!("{distance}");
        let exam =
            Exam::new(Similarity::vectors(distance, 3 * WIDTH).with_method(Method::SketchLists), vector, several);
        exam.check();
        exam.check_thrift();
    }
}

#[test]
fn stand_ins_meet_the_target_under_any_filter() {
    Exam::new(Similarity::vectors(Distance::L1, 3 * WIDTH).with_method(Method::SketchLists), vector, false).check();
}

#[test]
fn permutations_meet_the_target_under_any_filter() {
    use Method::*;
    for method in [Napp, MiFile, PpIndex, SurrogateText, MIndex, PppCodes, PermutationScan] {
        println!("{method}");
        let mut field = crate::custom::manhattan().with_method(method);
        if method == Method::SurrogateText {
            field = field.with_pivots_from(points(300).iter().map(|point| bytes(point))).unwrap();
        }
        Exam::new(field, bytes, method == Method::MiFile).check();
    }
}

#[test]
fn strings_and_point_sets_meet_the_target_under_any_filter() {
    Exam::new(Similarity::new(Distance::Levenshtein).with_method(Method::SketchLists), word, true).check();
    Exam::new(Similarity::vectors(Distance::Hausdorff, 6).with_method(Method::SketchLists), cloud, false).check();
}

#[test]
fn the_inverted_file_and_a_scan_serve_any_filter() {
    Exam::new(Similarity::new(Distance::Jaccard).with_method(Method::InvertedFile), set, true).check();
    Exam::new(Similarity::l2(3 * WIDTH).with_method(Method::Scan), vector, true).check();
}

#[test]
fn a_rare_filter_finds_the_farthest_rows() {
    let (folder, index) = new_index(schema(Similarity::l2(2).with_method(Method::SketchLists)));
    let mut writer = index.writer().unwrap();
    for key in 0..20_000 {
        writer.upsert(point(key, key as f32).with_field("tag", if key < 19_988 { "common" } else { "rare" })).unwrap();
    }
    writer.commit().unwrap();
    let searcher = Index::open(folder.path()).unwrap().searcher().unwrap();
    let rare = Search::near("v", [0f32, 0.0]).filter(Filter::equals("tag", "rare"));
    assert_eq!(keys(&searcher.search(&rare.clone().limit(10)).unwrap()), integers(19_988..19_998));
    assert_eq!(keys(&searcher.search(&rare.limit(50)).unwrap()), integers(19_988..20_000));
}

#[test]
fn a_deadline_stops_a_slow_distance_at_once() {
    thread_local!(static SLOW_CALLS: Cell<Option<usize>> = const { Cell::new(None) });
    const ALLOWED: Duration = Duration::from_millis(30);
    struct Slow;

    impl CustomDistance for Slow {
        fn distance(&self, object: &[u8], query: &[u8]) -> f64 {
            if let Some(calls) = SLOW_CALLS.get() {
                SLOW_CALLS.set(Some(calls + 1));
                std::thread::sleep(ALLOWED);
            }
            object.iter().zip(query).map(|(a, b)| f64::from(a.abs_diff(*b))).sum()
        }
    }
    register_distance("slow", Slow);
    let objects = (0..1_500u16).map(|number| number.to_le_bytes().to_vec());
    let (_folder, index) = index_of(Similarity::custom("slow").with_method(Method::Napp), objects);
    let (searcher, search) = (index.searcher().unwrap(), Search::near("v", [7u8, 1]).deadline(ALLOWED));
    for search in [search.clone().exact(), search.clone().filter("id:<20"), search] {
        SLOW_CALLS.set(Some(0));
        assert!(matches!(searcher.search(&search), Err(Error::DeadlinePassed(_))));
        assert!(SLOW_CALLS.take() <= Some(1));
    }
}
