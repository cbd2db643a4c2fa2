//! The recall that searches deliver, for queries that are not in the index.

use fastrand::Rng;
use pivotry::{Distance, Hit, Method, Search, Searcher, Similarity};

use crate::support::*;

const ROWS: usize = 8_000;
const QUERIES: usize = 300;
const WIDTH: usize = 48;

/// Points around some centres, each of which has its own radius.
pub struct Clusters {
    random: Rng,
    clusters: Vec<(Vec<f32>, f32)>,
}

impl Clusters {
    pub fn new(seed: u64, width: usize, radii: impl IntoIterator<Item = f32>) -> Self {
        let mut random = Rng::with_seed(seed);
        let clusters = radii.into_iter().map(|radius| (random_vector(&mut random, width), radius)).collect();
        Self { random, clusters }
    }

    pub fn draw(&mut self, count: usize) -> Vec<Vec<f32>> {
        let point = |_| {
            let (centre, radius) = self.random.choice(&self.clusters).unwrap();
            near(centre, *radius, &mut self.random)
        };
        (0..count).map(point).collect()
    }
}

pub fn near(centre: &[f32], radius: f32, random: &mut Rng) -> Vec<f32> {
    centre.iter().zip(random_vector(random, centre.len())).map(|(value, offset)| value + radius * offset).collect()
}

fn fixture_of(distance: Distance, rows: &[Vec<f32>]) -> Fixture {
    let mut fixture = Fixture::new(Similarity::vectors(distance, rows[0].len()).with_method(Method::SketchLists));
    rows.iter().zip(0..).for_each(|(row, key)| fixture.put(key, row));
    fixture
}

/// Queries with their exact answers.
pub struct Exam<'a> {
    searcher: Searcher,
    queries: &'a [Vec<f32>],
    answers: Vec<Vec<Hit>>,
}

impl<'a> Exam<'a> {
    pub fn new(fixture: &mut Fixture, queries: &'a [Vec<f32>]) -> Self {
        let searcher = fixture.commit();
        fixture.model.check(&searcher, &queries[0], 100);
        let searches = Vec::from_iter(queries.iter().map(|query| Search::near("v", query).limit(100).exact()));
        Self { answers: searcher.search_batch(&searches).unwrap(), searcher, queries }
    }

    /// The mean recall and its standard error. A hit that ties with the last true one counts.
    pub fn recall(&self, k: usize, target: f64) -> (f64, f64) {
        let recall = |(query, answer): (&Vec<f32>, &Vec<Hit>)| {
            let hits = self.searcher.search(&Search::near("v", query).limit(k).recall(target)).unwrap();
            assert_eq!(hits.len(), k);
            hits.iter().filter(|hit| hit.distance <= answer[k - 1].distance).count() as f64 / k as f64
        };
        let recalls = Vec::from_iter(self.queries.iter().zip(&self.answers).map(recall));
        let count = recalls.len() as f64;
        let mean = recalls.iter().sum::<f64>() / count;
        (mean, recalls.iter().map(|recall| (recall - mean).powi(2)).sum::<f64>().sqrt() / count)
    }

    #[track_caller]
    pub fn assert_meets_targets(&self) {
        let mut shortfalls = Vec::new();
        for k in [1, 10, 100] {
            for (target, slack) in [(0.8, 0.02), (0.95, 0.02), (0.99, 0.01)] {
                let (recall, error) = self.recall(k, target);
                println!("k = {k}, target {target}: {recall:.3} ± {error:.3}");
                if recall < target - f64::max(slack, 2.0 * error) {
                    shortfalls.push((k, target, recall));
                }
            }
        }
        assert!(shortfalls.is_empty(), "(k, target, recall): {shortfalls:?}");
    }

    /// A scan misses nothing, and so would meet any target.
    #[track_caller]
    fn assert_meets_targets_without_a_scan(&self) {
        self.assert_meets_targets();
        self.assert_no_scan(&[10, 100]);
    }

    #[track_caller]
    fn assert_no_scan(&self, ks: &[usize]) {
        for &k in ks {
            assert!(self.recall(k, 0.8).0 < 1.0, "k = {k} seems to be answered by a scan");
        }
    }
}

#[track_caller]
fn check_clusters(distance: Distance, mut clusters: Clusters) {
    println!("{distance}");
    let mut fixture = fixture_of(distance, &clusters.draw(ROWS));
    Exam::new(&mut fixture, &clusters.draw(QUERIES)).assert_meets_targets_without_a_scan();
}

#[test]
fn clustered_rows_meet_the_targets() {
    for distance in [Distance::L2, Distance::Cosine] {
        check_clusters(distance, Clusters::new(1, WIDTH, [0.5; 30]));
    }
}

#[test]
fn wide_rows_meet_the_targets_through_their_previews() {
    let mut clusters = Clusters::new(11, 448, [1.0, 0.4, 0.002].repeat(10));
    let mut fixture = fixture_of(Distance::Cosine, &clusters.draw(4_200));
    let queries = clusters.draw(100);
    let exam = Exam::new(&mut fixture, &queries);
    assert!(exam.searcher.stats().unwrap().fields[0].segments[0].previews);
    exam.assert_meets_targets();
    exam.assert_no_scan(&[10]);
    // A merge moves the rows, and their previews with them.
    (0..300).for_each(|key| fixture.delete(key));
    fixture.commit();
    fixture.merge();
    Exam::new(&mut fixture, &queries).assert_meets_targets();
}

#[test]
fn past_the_largest_trial_the_target_holds_and_work_grows_only_with_k() {
    let mut clusters = Clusters::new(12, 16, [2.5; 30]);
    let (searcher, queries) = (fixture_of(Distance::L2, &clusters.draw(30_000)).commit(), clusters.draw(20));
    let (mut postings, mut found) = ([0; 2], 0);
    for query in &queries {
        let search = |k| Search::near("v", query).limit(k).single_page();
        let answers = [100, 400].map(|k| searcher.answer(&search(k).recall(0.9).explain()).unwrap());
        for (postings, answer) in postings.iter_mut().zip(&answers) {
            *postings += answer.explanation.iter().flat_map(|how| &how.stages).flat_map(|s| s.postings).sum::<u64>();
        }
        let last = searcher.search(&search(400).exact()).unwrap()[399].distance;
        found += answers[1].hits.iter().filter(|hit| hit.distance <= last).count();
    }
    assert!(found >= 360 * queries.len(), "{found}");
    assert!((postings[0]..5 * postings[0]).contains(&postings[1]), "{postings:?}");
}

#[test]
fn weakly_clustered_rows_meet_the_targets() {
    check_clusters(Distance::L2, Clusters::new(2, WIDTH, [2.5; 30]));
}

#[test]
fn tight_far_clusters_among_loose_ones_meet_the_targets() {
    let mut clusters = Clusters::new(3, WIDTH, [1.0, 0.3, 0.01, 0.001].repeat(4));
    for (centre, _) in clusters.clusters.iter_mut().filter(|(_, radius)| *radius < 0.1) {
        centre.iter_mut().for_each(|value| *value *= 30.0);
    }
    check_clusters(Distance::L2, clusters);
}

#[test]
fn rows_of_low_rank_are_projected_and_meet_the_targets() {
    let (rank, width, mut random) = (20, 256, Rng::with_seed(4));
    let mixes = Vec::from_iter((0..width).map(|_| random_vector(&mut random, rank)));
    let mut widen = |point: &Vec<f32>| {
        let mixed = mixes.iter().map(|mix| mix.iter().zip(point).map(|(weight, value)| weight * value).sum());
        near(&Vec::from_iter(mixed), 0.05, &mut random)
    };
    let points = Vec::from_iter(Clusters::new(5, rank, [1.0; 30]).draw(ROWS + QUERIES).iter().map(&mut widen));
    let mut fixture = fixture_of(Distance::L2, &points[..ROWS]);
    let exam = Exam::new(&mut fixture, &points[ROWS..]);
    assert!(exam.searcher.stats().unwrap().fields[0].segments[0].sketches.as_ref().unwrap().projected);
    exam.assert_meets_targets_without_a_scan();
}

fn dot_fixture_of_varied_lengths(clusters: &mut Clusters) -> Fixture {
    let (mut rows, mut random) = (clusters.draw(ROWS), Rng::with_seed(7));
    for row in &mut rows {
        let length = 0.5 + random.f32() + random.f32();
        row.iter_mut().for_each(|value| *value *= length);
    }
    fixture_of(Distance::Dot, &rows)
}

#[test]
fn inner_products_meet_the_targets_for_queries_like_the_rows() {
    let mut clusters = Clusters::new(6, WIDTH, [0.7; 30]);
    let mut fixture = dot_fixture_of_varied_lengths(&mut clusters);
    Exam::new(&mut fixture, &clusters.draw(QUERIES)).assert_meets_targets_without_a_scan();
}

#[test]
fn inner_products_meet_the_targets_for_queries_unlike_the_rows() {
    let mut fixture = dot_fixture_of_varied_lengths(&mut Clusters::new(6, WIDTH, [0.7; 30]));
    Exam::new(&mut fixture, &Clusters::new(8, WIDTH, [0.7; 100]).draw(QUERIES)).assert_meets_targets_without_a_scan();
}

#[test]
fn the_targets_hold_after_scattered_deletes() {
    let mut clusters = Clusters::new(9, WIDTH, [0.7; 30]);
    let (mut fixture, queries) = (fixture_of(Distance::L2, &clusters.draw(ROWS)), clusters.draw(QUERIES));
    fixture.commit();
    // A fifth, which is too little for a merge to step in.
    (0..ROWS as i64).step_by(5).for_each(|key| fixture.delete(key));
    let exam = Exam::new(&mut fixture, &queries);
    assert_eq!(exam.searcher.stats().unwrap().fields[0].segments[0].rows, ROWS);
    exam.assert_meets_targets_without_a_scan();
}

#[test]
fn the_targets_hold_after_the_nearest_are_deleted() {
    let mut clusters = Clusters::new(9, WIDTH, [0.7; 30]);
    let (mut fixture, queries) = (fixture_of(Distance::L2, &clusters.draw(ROWS)), clusters.draw(QUERIES));
    let exam = Exam::new(&mut fixture, &queries);
    // Those that the queries would find, and too few for a merge to step in.
    for hit in exam.answers.iter().flat_map(|answer| &answer[..5]) {
        assert_eq!(fixture.writer.delete(&hit.key).unwrap(), fixture.model.documents.remove(&hit.key).is_some());
    }
    let exam = Exam::new(&mut fixture, &queries);
    assert_eq!(exam.searcher.stats().unwrap().fields[0].segments[0].rows, ROWS);
    exam.assert_meets_targets_without_a_scan();
}

#[test]
fn the_targets_hold_across_segments() {
    let (mut clusters, mut fixture) = (Clusters::new(10, WIDTH, [0.7; 30]), Fixture::new(Similarity::l2(WIDTH)));
    for keys in [0..MANY, MANY..2 * MANY, 2 * MANY..2 * MANY + 500] {
        keys.for_each(|key| fixture.put(key, &clusters.draw(1)[0]));
        fixture.commit();
    }
    assert_eq!(fixture.commit().stats().unwrap().segments, 3);
    let queries = clusters.draw(QUERIES);
    let exam = Exam::new(&mut fixture, &queries);
    exam.assert_meets_targets();
    // Each segment seeks 100 of its own, so together they may miss nothing.
    exam.assert_no_scan(&[10]);
}

#[test]
fn the_targets_hold_for_documents_of_many_rows() {
    let (mut clusters, mut fixture) = (Clusters::new(11, WIDTH, [0.7; 30]), Fixture::new(Similarity::l2(WIDTH)));
    (0..ROWS as i64 / 8).for_each(|key| fixture.put_rows(key, clusters.draw(8)));
    Exam::new(&mut fixture, &clusters.draw(QUERIES)).assert_meets_targets_without_a_scan();
}

#[test]
fn extreme_targets_give_full_answers() {
    let mut clusters = Clusters::new(12, WIDTH, [0.7; 30]);
    let (mut fixture, queries) = (fixture_of(Distance::L2, &clusters.draw(ROWS)), clusters.draw(QUERIES));
    let exam = Exam::new(&mut fixture, &queries);
    assert!((0.01..0.9).contains(&exam.recall(10, 0.01).0));
    assert!(exam.recall(10, 0.9999).0 >= 0.997);
}

#[test]
fn a_limit_above_the_size_of_a_cluster_meets_the_target() {
    let mut clusters = Clusters::new(12, WIDTH, [0.7; 30]);
    let mut fixture = fixture_of(Distance::L2, &clusters.draw(ROWS));
    let (searcher, mut found) = (fixture.commit(), 0);
    for query in clusters.draw(20) {
        let [exact, approximate] = fixture.model.check(&searcher, &query, 1_000);
        found += approximate.iter().filter(|hit| hit.distance <= exact[999].distance).count();
    }
    assert!(found >= 20 * 930, "{found} of 20,000");
}

#[test]
fn rows_with_many_near_copies_meet_the_targets() {
    let (mut clusters, mut random) = (Clusters::new(13, WIDTH, [1.0; 30]), Rng::with_seed(14));
    let originals = clusters.draw(ROWS / 5);
    let rows = Vec::from_iter((0..ROWS).map(|row| near(&originals[row / 5], 0.05, &mut random)));
    Exam::new(&mut fixture_of(Distance::L2, &rows), &clusters.draw(QUERIES)).assert_meets_targets();
}

#[test]
fn zero_rows_do_not_crowd_out_weak_neighbours_under_cosine() {
    let mut clusters = Clusters::new(15, 128, [100.0]);
    let rows = [clusters.draw(ROWS), vec![vec![0.0; 128]; 300]].concat();
    Exam::new(&mut fixture_of(Distance::Cosine, &rows), &clusters.draw(QUERIES)).assert_meets_targets();
}

#[test]
fn queries_whose_clusters_were_deleted_meet_the_targets() {
    let mut clusters = Clusters::new(21, WIDTH, [0.15; 50]);
    let rows = clusters.draw(ROWS);
    let mut fixture = fixture_of(Distance::L2, &rows);
    fixture.commit();
    let gone = &clusters.clusters[..8];
    let within = |row: &[f32], centre: &[f32]| row.iter().zip(centre).all(|(a, b)| (a - b).abs() < 0.2);
    for (_, key) in rows.iter().zip(0..).filter(|(row, _)| gone.iter().any(|(centre, _)| within(row, centre))) {
        fixture.delete(key);
    }
    let random = &mut Rng::with_seed(22);
    let queries = Vec::from_iter(gone.iter().cycle().take(QUERIES).map(|(centre, _)| near(centre, 0.15, random)));
    Exam::new(&mut fixture, &queries).assert_meets_targets();
}
