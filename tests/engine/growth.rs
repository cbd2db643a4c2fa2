//! Pivots that pass from segment to segment, while the data grows, drifts and is replaced.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use pivotry::{ColumnStats, CustomDistance, Distance, Document, Method, Searcher, Similarity, register_distance};

use crate::recall::{Clusters, Exam, near};
use crate::support::*;

const WIDTH: usize = 24;
const FOUNDERS: i64 = 6_000;

fn columns(searcher: &Searcher) -> Vec<ColumnStats> {
    searcher.stats().unwrap().fields.remove(0).segments
}

/// The pivots of each segment, or `None` for those that have none.
fn pivot_files(searcher: &Searcher) -> BTreeSet<Option<String>> {
    columns(searcher).into_iter().map(|column| column.pivot_file).collect()
}

fn add(fixture: &mut Fixture, clusters: &mut Clusters, keys: Range<i64>) -> Searcher {
    clusters.draw(keys.clone().count()).iter().zip(keys).for_each(|(row, key)| fixture.put(key, row));
    fixture.commit()
}

fn founded(similarity: Similarity) -> (Fixture, Clusters, Searcher) {
    let (mut fixture, mut clusters) = (Fixture::new(similarity), Clusters::new(1, WIDTH, [0.6; 20]));
    let searcher = add(&mut fixture, &mut clusters, 0..FOUNDERS);
    (fixture, clusters, searcher)
}

#[track_caller]
fn assert_recall(fixture: &mut Fixture, queries: &[Vec<f32>]) {
    let (recall, error) = Exam::new(fixture, queries).recall(10, 0.95);
    assert!(recall >= 0.95 - f64::max(0.015, 2.0 * error), "{recall} ± {error}");
}

#[test]
fn later_segments_and_merges_keep_the_pivots_and_the_recall() {
    use Method::*;
    let permuting = [Napp, MiFile, PpIndex, MIndex, PppCodes, PermutationScan, Lsh]
        .map(|method| Similarity::l2(WIDTH).with_method(method));
    let sketching =
        [Distance::L2, Distance::Cosine, Distance::Dot].map(|distance| Similarity::vectors(distance, WIDTH));
    let compact = [&sketching[0], &permuting[0]].map(|field| field.clone().with_compact(true));
    for similarity in sketching.into_iter().chain(permuting).chain(compact) {
        println!("{similarity}");
        let (mut fixture, mut clusters, first) = founded(similarity);
        let queries = clusters.draw(200);
        add(&mut fixture, &mut clusters, FOUNDERS..FOUNDERS + 2_000);
        add(&mut fixture, &mut clusters, 100..400);
        // Some documents have several rows, and some none.
        (-20..0).for_each(|key| fixture.put_rows(key, clusters.draw(key as usize % 4)));
        (1_000..1_500).for_each(|key| fixture.delete(key));
        for segments in [4, 1] {
            let searcher = if segments == 1 { fixture.merge() } else { fixture.commit() };
            assert_eq!((columns(&searcher).len(), pivot_files(&searcher)), (segments, pivot_files(&first)));
            assert_recall(&mut fixture, &queries);
            assert_eq!(fixture.index.check().unwrap(), []);
        }
        fixture.model.check(&fixture.index.searcher().unwrap(), &queries[1], 10_000);
    }
}

#[test]
fn a_merge_under_the_same_pivots_measures_only_a_sample() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    struct Counted;
    impl CustomDistance for Counted {
        fn distance(&self, object: &[u8], query: &[u8]) -> f64 {
            CALLS.fetch_add(1, Relaxed);
            object.iter().zip(query).map(|(a, b)| f64::from(a.abs_diff(*b))).sum()
        }
    }
    register_distance("counted", Counted);
    let (_folder, index) = new_index(schema(Similarity::custom("counted")));
    let (mut writer, mut random) = (index.writer().unwrap(), Rng::with_seed(1));
    for keys in [0..3_000, 3_000..4_000] {
        for key in keys {
            writer.upsert(Document::new().with_key(key).with_object("v", [(); 6].map(|()| random.u8(..)))).unwrap();
        }
        writer.commit().unwrap();
    }
    CALLS.store(0, Relaxed);
    writer.merge().unwrap();
    let [merged] = &columns(&index.searcher().unwrap())[..] else { panic!("there should be one segment") };
    assert_eq!((merged.rows, merged.newcomers), (4_000, 1_000));
    assert!(CALLS.load(Relaxed) < 100 * merged.lists.as_ref().unwrap().pivots);
}

#[test]
fn pivots_are_chosen_anew_once_outgrown_or_mostly_unused() {
    let (mut fixture, mut clusters, first) = founded(Similarity::l2(WIDTH));
    let (model, queries) = (fixture.model.clone(), clusters.draw(200));
    let mut seen = pivot_files(&first);
    for step in ["grow", "shrink"] {
        match step {
            "grow" => {
                (6..16).for_each(|batch| _ = add(&mut fixture, &mut clusters, batch * 1_000..(batch + 1) * 1_000))
            }
            _ => (5_000..16_000).for_each(|key| fixture.delete(key)),
        }
        fixture.commit();
        fixture = fixture.reopen();
        let files = pivot_files(&fixture.commit());
        assert!(files.len() == 1 && files.is_disjoint(&seen), "{step}: {files:?}");
        assert_recall(&mut fixture, &queries);
        assert_no_stray_files(&fixture.index);
        seen = files;
    }
    // The first searcher's files are all gone by now.
    model.check(&first, &queries[0], 10);
}

#[test]
fn rows_unlike_the_first_get_the_recall_at_every_commit() {
    for method in [Method::SketchLists, Method::MiFile] {
        let (mut fixture, mut known, _) = founded(Similarity::l2(WIDTH).with_method(method));
        let mut random = Rng::with_seed(2);
        // A cluster elsewhere, and a tight one that lies among the known rows.
        let (elsewhere, among) = (random_vector(&mut random, WIDTH), known.draw(1).remove(0));
        let mut keys = FOUNDERS..;
        for (centre, radius) in [(elsewhere, 0.6), (among, 0.01)] {
            let queries = Vec::from_iter((0..100).map(|_| near(&centre, radius, &mut random)));
            let main_pivots = |fixture: &mut Fixture| columns(&fixture.commit()).remove(0).pivot_file;
            let inherited = main_pivots(&mut fixture);
            for rows in [5, 50, 50, 50, 50, 200, 200, 800, 800] {
                keys.by_ref().take(rows).for_each(|key| fixture.put(key, &near(&centre, radius, &mut random)));
                fixture.commit();
                fixture.writer.wait_for_merges().unwrap();
                println!("{method}, radius {radius}, {rows} rows more");
                // Once the cluster has had a say in the pivots, recall is a fresh build's: an average over all kinds of rows.
                let others = known.draw(if main_pivots(&mut fixture) == inherited { 0 } else { 300 });
                assert_recall(&mut fixture, &[queries.clone(), others].concat());
            }
        }
    }
}

#[test]
fn a_few_new_clusters_among_many_usual_rows_get_the_recall() {
    let fields = [Similarity::l2(WIDTH), Similarity::dot(WIDTH), Similarity::l2(WIDTH).with_method(Method::Napp)];
    for (similarity, radius) in fields.into_iter().flat_map(|field| [(field.clone(), 0.02), (field, 0.5)]) {
        println!("{similarity}, radius {radius}");
        let (mut fixture, mut known, first) = founded(similarity);
        let mut new = Clusters::new(9, WIDTH, [radius; 2]);
        new.draw(200).iter().zip(-200..).for_each(|(row, key)| fixture.put(key, row));
        add(&mut fixture, &mut known, FOUNDERS..FOUNDERS + 2_500);
        assert_recall(&mut fixture, &new.draw(100));
        // They are too few to call for new pivots.
        assert_eq!(pivot_files(&fixture.merge()), pivot_files(&first));
        assert_recall(&mut fixture, &new.draw(100));
    }
}

#[test]
fn replacing_everything_again_and_again_keeps_the_recall_and_the_size() {
    let (mut fixture, mut clusters, fresh) = founded(Similarity::l2(WIDTH));
    let mut random = Rng::with_seed(3);
    for _ in 0..60 {
        clusters.draw(300).iter().for_each(|row| fixture.put(random.i64(0..FOUNDERS), row));
        fixture.commit();
    }
    fixture = fixture.reopen();
    assert_recall(&mut fixture, &clusters.draw(200));
    let (before, after) = (fresh.stats().unwrap(), fixture.commit().stats().unwrap());
    assert!(after.segments <= 4 && 2 * after.bytes < 3 * before.bytes, "{before:?} {after:?}");
}
