//! Similarity fields in an index that tantivy's own writer and readers run.

mod app;
#[path = "../../engine/examples/own_tantivy.rs"]
mod example;
mod refusals;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use app::*;
use fastrand::Rng;
use pivotry::plugin::{Closeness, Nearest, Plugin, SimilarityField};
use pivotry::{CustomDistance, Distance, Element, Key, Method, Object, Search, Similarity, register_distance};
use tantivy::collector::{Count, TopDocs};
use tantivy::directory::{OwnedBytes, RamDirectory};
use tantivy::fastfield::{AliveBitSet, write_alive_bitset};
use tantivy::indexer::merge_filtered_segments;
use tantivy::merge_policy::LogMergePolicy;
use tantivy::query::{BooleanQuery, BoostQuery, Occur, Query, QueryClone};
use tantivy::schema::{Field, OwnedValue, Schema};
use tantivy::{BitSet, DocAddress, IndexSettings, IndexWriter, Searcher};
use tempfile::TempDir;

use crate::support::{MANY, assert_close, file_names, random_vector};

const WIDTH: usize = 6;

/// Gives most documents one vector, and some none or three.
fn put_vectors(app: &mut App, random: &mut Rng, ids: impl IntoIterator<Item = u64>) {
    for id in ids {
        let count = [0, 3, 1, 1, 1, 1][random.usize(..6)];
        app.put(id, Vec::from_iter((0..count).map(|_| random_vector(random, WIDTH))));
    }
}

#[track_caller]
fn check(app: &App, searcher: &Searcher, random: &mut Rng) {
    let ends = [None, None, None, Some(2_000), Some(700), Some(60), Some(4), Some(0)];
    let recalls = ends.map(|end| app.model.check((&app.field, searcher), &random_vector(random, WIDTH), end));
    assert!(recalls.iter().sum::<f64>() >= 0.85 * recalls.len() as f64, "{recalls:?}");
    app.model.check_objects(&app.field, searcher);
}

#[test]
fn both_queries_agree_with_brute_force_through_deletes_merges_and_reopening() {
    let (random, by) = (&mut Rng::with_seed(1), |method| Similarity::l2(WIDTH).with_method(method));
    let pinned = by(Method::PpIndex).with_pivots((0..64).map(|_| random_vector(random, WIDTH))).unwrap();
    for (similarity, rows) in [(by(Method::SketchLists), MANY as u64), (by(Method::Napp), 1_500), (pinned, 1_500)] {
        let (folder, method) = (TempDir::new().unwrap(), similarity.method());
        let mut app = App::new(on_disk(&folder), similarity.clone(), 1);
        put_vectors(&mut app, random, 0..rows);
        app.commit();
        put_vectors(&mut app, random, rows - 50..rows + 100);
        (0..rows).step_by(17).for_each(|id| app.delete(id));
        let searcher = app.commit();
        assert_eq!(app.methods(&searcher), [method, Method::Scan]);
        check(&app, &searcher, random);

        // The pivots are kept, although the file that had them is gone.
        let merged = app.merge();
        assert!(app.methods(&merged) == [method] && app.field.stats(&merged).unwrap()[0].newcomers > 100);
        check(&app, &merged, random);
        assert_eq!(file_names(folder.path()).iter().filter(|name| name.contains(".pivot")).count(), 1);

        let App { model, writer, .. } = app;
        writer.wait_merging_threads().unwrap();
        let index = Plugin::new().open(on_disk(&folder)).unwrap();
        model.check_objects(&SimilarityField::of(&index.schema(), "v").unwrap(), &searcher_of(&index));

        let mut app = App { model, ..App::new(on_disk(&folder), similarity, 1) };
        put_vectors(&mut app, random, 2 * rows..3 * rows);
        let searcher = app.commit();
        assert_eq!(app.methods(&searcher), [method; 2]);
        check(&app, &searcher, random);
        let merged = app.merge();
        assert_eq!(app.field.stats(&merged).unwrap()[0].newcomers, 0, "the pivots are outgrown");
        check(&app, &merged, random);
    }
}

#[test]
fn every_searcher_keeps_its_view_while_several_threads_write_and_merge() {
    let (folder, random) = (TempDir::new().unwrap(), &mut Rng::with_seed(2));
    let on_disk = App::new(on_disk(&folder), Similarity::l2(WIDTH), 3);
    for mut app in [on_disk, App::new(RamDirectory::create(), Similarity::l2(WIDTH), 3)] {
        let mut policy = LogMergePolicy::default();
        policy.set_min_num_segments(3);
        app.writer.set_merge_policy(Box::new(policy));
        let mut views = Vec::new();
        for _ in 0..8 {
            let ids = Vec::from_iter((0..60).map(|_| random.u64(..300)));
            put_vectors(&mut app, random, ids);
            (0..10).for_each(|_| app.delete(random.u64(..300)));
            views.push((app.commit(), app.model.clone()));
        }
        app.writer.delete_all_documents().unwrap();
        app.commit();
        app.writer.wait_merging_threads().unwrap();
        app.index.writer::<tantivy::TantivyDocument>(BUDGET).unwrap().garbage_collect_files().wait().unwrap();

        // None of them has been asked anything yet.
        for (searcher, model) in &views {
            model.check((&app.field, searcher), &random_vector(random, WIDTH), None);
            model.check((&app.field, searcher), &random_vector(random, WIDTH), Some(100));
            model.check_objects(&app.field, searcher);
        }
    }
    // tantivy sometimes leaves a segment when merges were running. Our file goes when its own do.
    let names = file_names(folder.path());
    let segments = |extension| Vec::from_iter(names.iter().filter_map(|name| name.strip_suffix(extension)));
    assert_eq!(segments(".pivotry"), segments(".store"));
}

#[test]
fn indexes_can_be_merged_into_a_new_one_with_any_of_their_documents() {
    let random = &mut Rng::with_seed(7);
    let apps = [0..64, 64..128].map(|ids| {
        let mut app = App::in_ram(Similarity::l2(WIDTH));
        put_vectors(&mut app, random, ids);
        app.commit();
        app
    });
    let segments = Vec::from_iter(apps.iter().flat_map(|app| app.index.searchable_segments().unwrap()));
    for kept in [0, 20] {
        let (mut alive, directory) = (BitSet::with_max_value(64), RamDirectory::create());
        (0..kept).for_each(|doc| _ = alive.insert(doc));
        let mut bytes = Vec::new();
        write_alive_bitset(&alive, &mut bytes).unwrap();
        let filters = vec![Some(AliveBitSet::open(OwnedBytes::new(bytes))); 2];
        merge_filtered_segments(&segments, IndexSettings::default(), filters, directory.clone()).unwrap();
        let model = Model(apps.iter().flat_map(|app| app.model.0.clone().into_iter().take(kept as usize)).collect());
        let searcher = searcher_of(&Plugin::new().open(directory).unwrap());
        model.check((&apps[0].field, &searcher), &random_vector(random, WIDTH), None);
        model.check_objects(&apps[0].field, &searcher);
    }
}

#[test]
fn searchers_of_many_commits_share_a_segment_but_not_its_deletes() {
    let (mut app, random) = (App::in_ram(Similarity::l2(WIDTH)), &mut Rng::with_seed(3));
    put_vectors(&mut app, random, 0..40);
    let mut views = Vec::new();
    for round in 0..8 {
        views.push((app.commit(), app.model.clone()));
        (round..40).step_by(9).for_each(|id| app.delete(id));
    }
    for _ in 0..40 {
        let (searcher, model) = &views[random.usize(..views.len())];
        model.check((&app.field, searcher), &random_vector(random, WIDTH), None);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_segment_is_freed_with_its_last_searcher() {
    let folder = TempDir::new().unwrap();
    let (mut app, random) =
        (App::new(on_disk(&folder), Similarity::l2(WIDTH).with_method(Method::Napp), 1), &mut Rng::with_seed(4));
    put_vectors(&mut app, random, 0..1_200);
    app.delete(5);
    let searcher = app.commit();
    let name = format!("{}.pivotry", searcher.segment_reader(0).segment_id().uuid_string());
    let is_mapped = || std::fs::read_to_string("/proc/self/maps").unwrap().contains(&name);
    let _merged = app.merge();
    app.model.check((&app.field, &searcher), &[0.0; WIDTH], None);
    assert!(is_mapped() && !folder.path().join(&name).exists());
    drop(searcher);
    assert!(!is_mapped());
}

#[test]
fn every_kind_of_object_is_found_as_in_an_index_of_our_own() {
    type Maker = fn(&mut Rng) -> Object<'static>;
    let word: Maker = |random| String::from_iter((0..random.usize(3..9)).map(|_| random.char('a'..='f'))).into();
    let bytes: Maker = |random| Vec::from_iter((0..4).map(|_| random.u8(1..))).into();
    let points: Maker =
        |random| Object::Points { width: 2, coordinates: random_vector(random, 6).into(), weights: Vec::new().into() };
    let tree: Maker = |random| format!("{{{}{{{}}}{{{}}}}}", random.u8(..9), random.u8(..9), random.u8(..9)).into();
    let sparse: Maker = |random| Object::sparse(vec![random.u32(..9), random.u32(9..40)], random_vector(random, 2));
    let kinds: [(Similarity, Maker, u64); 11] = [
        (Similarity::new(Distance::Levenshtein), word, 1_100),
        (Similarity::sparse(Distance::Dot), sparse, 1_100),
        (Similarity::new(Distance::Jaccard), |random| vec![random.i64(..0), random.i64(0..30)].into(), 1_100),
        (Similarity::vectors(Distance::Hausdorff, 2), points, 1_100),
        (crate::custom::manhattan().with_method(Method::MiFile), bytes, 1_100),
        (Similarity::vectors(Distance::Sqfd { alpha: 0.3 }, 2), points, 50),
        (Similarity::new(Distance::TreeEdit), tree, 50),
        (Similarity::vectors(Distance::Hamming, 4), bytes, 50),
        (Similarity::cosine(4).with_element(Element::U8).with_compact(true), bytes, 50),
        (Similarity::vectors(Distance::Js, 4), bytes, 50),
        (
            Similarity::vectors(Distance::Quadratic, 2).with_matrix(vec![vec![1.1, 0.3], vec![0.3, 0.7]]),
            |random| random_vector(random, 2).into(),
            50,
        ),
    ];
    for (similarity, make, count) in kinds {
        println!("{similarity}");
        let (directory, random) = (RamDirectory::create(), &mut Rng::with_seed(5));
        let objects = Vec::from_iter((0..count).map(|_| make(random)));
        let mut app = App::new(directory.clone(), similarity.clone(), 1);
        app.put(count, [make(random)]);
        app.put(count + 1, None::<Object>);
        app.commit();
        objects.iter().zip(0..).for_each(|(object, id)| app.put(id, [object.clone()]));
        app.delete(count);
        let stages = [app.commit(), app.merge()];
        assert_eq!(app.methods(&stages[1]) == [Method::Scan], count < 1_000);
        // The settings come back from tantivy's schema as they were.
        Plugin::new().open_or_create(directory, app.index.schema(), IndexSettings::default()).unwrap();

        let (_folder, own) = crate::twins::searcher_of(similarity.clone().with_method(Method::Scan), &objects);
        for searcher in &stages {
            let query = make(random);
            let truth = own.search(&Search::near("v", &query).limit(usize::MAX).exact()).unwrap();
            let of = |id: u64| truth.iter().find(|hit| hit.key == Key::from(id as i64)).unwrap();
            let nearest = Nearest::new(&app.field, &query, 10).unwrap();
            assert_eq!(ranked(searcher, &nearest).len(), 10);
            for ((distance, address), hit) in nearest.exact().neighbours(searcher).unwrap().into_iter().zip(&truth) {
                let same = of(id(searcher, address));
                assert_eq!([distance; 2], [hit.distance, same.distance]);
                let stored = own.get(same.key.clone()).unwrap().unwrap();
                assert!(app.field.objects(searcher, address).unwrap().iter().eq(stored.objects("v")));
            }
            let found = (0..50).map(|_| {
                let nearest = Nearest::new(&app.field, make(random), 10).unwrap();
                let [near, exact] = [nearest.clone(), nearest.exact()].map(|query| query.neighbours(searcher).unwrap());
                near.iter().filter(|hit| hit.0 <= exact[9].0).count()
            });
            let found = found.sum::<usize>();
            assert!(found >= 450, "{found} of 500");
            let scored = ranked(searcher, &Closeness::new(&app.field, &query).unwrap());
            assert_eq!(scored.len(), truth.len());
            scored.iter().for_each(|&(score, id)| assert_close(score.into(), of(id).score));
        }
    }
}

#[test]
fn fields_are_apart_in_documents_of_any_type() {
    let mut schema = Schema::builder();
    let word = SimilarityField::declare(&mut schema, "word", Similarity::new(Distance::Levenshtein)).unwrap();
    let foreign = schema.add_custom_field("foreign", "another plugin's", serde_json::Value::Null);
    let point = SimilarityField::declare(&mut schema, "point", Similarity::l2(1)).unwrap();
    let index = Plugin::new().open_or_create(RamDirectory::create(), schema.build(), IndexSettings::default()).unwrap();
    let mut writer: IndexWriter<std::collections::BTreeMap<Field, OwnedValue>> =
        index.writer_with_num_threads(1, BUDGET).unwrap();
    let words = OwnedValue::Array(["tea", "coffee"].map(|text| word.value(text).unwrap()).into());
    writer.add_document([(word.field(), words), (foreign, OwnedValue::Custom(vec![1]))].into()).unwrap();
    writer.add_document([(point.field(), point.value([2f32]).unwrap())].into()).unwrap();
    writer.add_document([].into()).unwrap();
    writer.commit().unwrap();

    let (searcher, at) = (searcher_of(&index), |doc| DocAddress::new(0, doc));
    assert_eq!(Nearest::new(&word, "toffee", 5).unwrap().neighbours(&searcher).unwrap(), [(1.0, at(0))]);
    assert_eq!(Nearest::new(&point, [5f32], usize::MAX).unwrap().neighbours(&searcher).unwrap(), [(3.0, at(1))]);
    assert_eq!(word.objects(&searcher, at(0)).unwrap(), ["tea".into(), "coffee".into()]);
    assert_eq!(point.objects(&searcher, at(2)).unwrap(), []);
}

/// Documents 0 to 9 at these places on a line, and document 10 with no object.
fn line() -> App {
    let mut app = App::in_ram(Similarity::l2(1));
    (0..10).for_each(|id| app.put(id, [[id as f32]]));
    app.put(10, [[0f32]; 0]);
    app
}

#[test]
fn the_queries_are_boosted_combined_and_explained_like_any_other() {
    let mut app = line();
    app.delete(8);
    let searcher = app.commit();
    let nearest = |limit| Nearest::new(&app.field, [10f32], limit).unwrap();
    let closeness = || Box::new(BoostQuery::new(Box::new(Closeness::new(&app.field, [-1f32]).unwrap()), 6.0));
    let ids = |query: &dyn Query| Vec::from_iter(ranked(&searcher, query).iter().map(|hit| hit.1));

    assert_eq!(ranked(&searcher, &BoostQuery::new(Box::new(nearest(2)), 4.0)), [(2.0, 9), (1.0, 7)]);
    assert!(ids(&nearest(0)).is_empty());
    assert_eq!(ids(&BooleanQuery::intersection(vec![Box::new(nearest(3)), below(7)])), [6]);
    assert_eq!(ids(&nearest(3).filter(below(7))), [6, 5, 4]);
    assert_eq!(ids(&nearest(3).filter(below(7)).filter(nearest(4))), [6, 5]);
    assert_eq!(
        ids(&BooleanQuery::new(vec![(Occur::Must, closeness()), (Occur::MustNot, Box::new(nearest(7)))])),
        [0, 1]
    );
    let optional = BooleanQuery::new(vec![(Occur::Must, below(11)), (Occur::Should, closeness())]);
    assert_eq!(ids(&optional), [0, 1, 2, 3, 4, 5, 6, 7, 9, 10]);

    let both = BooleanQuery::intersection(vec![Box::new(nearest(5)), closeness()]);
    for (score, address) in searcher.search(&both, &TopDocs::with_limit(5).order_by_score()).unwrap() {
        let (place, explanation) = (f64::from(address.doc_id), both.explain(&searcher, address).unwrap());
        assert_close(score.into(), 1.0 / (11.0 - place) + 6.0 / (2.0 + place));
        assert_eq!(explanation.value(), score);
        let parts = serde_json::to_value(explanation).unwrap()["details"].clone();
        assert_eq!(parts[0]["details"][0]["value"], 10.0 - place);
        assert_eq!(parts[1]["details"][0]["details"][0]["value"], 1.0 + place);
    }
    for (query, doc) in [(&nearest(2) as &dyn Query, 0), (&*closeness(), 8), (&*closeness(), 10)] {
        assert!(query.explain(&searcher, DocAddress::new(0, doc)).is_err());
    }

    // Ties at the last place go by address.
    assert_eq!(ids(&Nearest::new(&app.field, [2.5f32], 3).unwrap()), [2, 3, 1]);
    app.writer.delete_query(closeness()).unwrap();
    assert_eq!(app.commit().num_docs(), 1);
}

/// The object's byte, or infinitely far for 255.
struct Counted(Arc<AtomicUsize>);

impl CustomDistance for Counted {
    fn distance(&self, object: &[u8], _: &[u8]) -> f64 {
        self.0.fetch_add(1, Relaxed);
        if object[0] == 255 { f64::INFINITY } else { object[0].into() }
    }
}

#[test]
fn only_the_documents_that_are_scored_are_measured() {
    let calls = Arc::new(AtomicUsize::new(0));
    register_distance("counted in a plugin", Counted(calls.clone()));
    let mut app = App::in_ram(Similarity::custom("counted in a plugin"));
    (0..=255).for_each(|byte: u8| app.put(byte.into(), [[byte]]));
    app.delete(3);
    let (searcher, closeness) = (app.commit(), Closeness::new(&app.field, [0u8]).unwrap());
    for occur in [Occur::Must, Occur::Should] {
        let query = BooleanQuery::new(vec![(occur, closeness.box_clone()), (Occur::Must, below(7))]);
        assert_eq!((searcher.search(&query, &Count).unwrap(), calls.load(Relaxed)), (6, 0));
        assert_eq!((ranked(&searcher, &query)[5], calls.swap(0, Relaxed)), ((-6.0, 6), 6));
    }
    // Even an infinitely far one is a hit.
    let nearest = Box::new(Nearest::new(&app.field, [0u8], 300).unwrap());
    for query in [&closeness as &dyn Query, &BoostQuery::new(nearest.clone(), 2.0), &BoostQuery::new(nearest, 0.0)] {
        assert_eq!(BTreeSet::from_iter(ranked(&searcher, query).iter().map(|hit| hit.1)).len(), 255);
    }
}

#[test]
fn a_series_that_is_shorter_than_the_query_is_not_among_the_nearest() {
    let mut app = App::in_ram(Similarity::new(Distance::ZEuclidean));
    app.put(0, [vec![1f32, 2.0]]);
    app.put(1, [vec![5f32, 1.0, 2.0, 4.0]]);
    let (searcher, nearest) = (app.commit(), Nearest::new(&app.field, [0f32, 1.0, 3.0], 5).unwrap());
    assert_eq!(Vec::from_iter(ranked(&searcher, &nearest).iter().map(|hit| hit.1)), [1]);
}
