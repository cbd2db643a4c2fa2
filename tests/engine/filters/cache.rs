//! The cache of filters: its budget, and that it is never out of date.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use std::time::Duration;
use std::{fmt, fs, thread};

use fastrand::Rng;
use pivotry::tantivy::query::{AllQuery, EnableScoring, Explanation, Query, Scorer, Weight};
use pivotry::tantivy::{self, DocId, SegmentReader};
use pivotry::{Document, Error, Filter, Index, Schema, Search, Similarity};
use serde_json::{Value, json};

use super::{Records, record_at};
use crate::support::*;

/// Matches everything, and calls back for each segment that it is asked about. All look alike.
#[derive(Clone)]
struct Spy(Arc<dyn Fn() + Send + Sync>);

impl Spy {
    fn counting(pause: Duration) -> (Filter, Arc<AtomicUsize>) {
        let count = Arc::new(AtomicUsize::new(0));
        let counter = count.clone();
        let note = move || {
            counter.fetch_add(1, Ordering::SeqCst);
            thread::sleep(pause);
        };
        (Filter::query(Self(Arc::new(note))), count)
    }
}

impl fmt::Debug for Spy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Spy")
    }
}

impl Query for Spy {
    fn weight(&self, _: EnableScoring) -> tantivy::Result<Box<dyn Weight>> {
        Ok(Box::new(self.clone()))
    }
}

impl Weight for Spy {
    fn scorer(&self, reader: &SegmentReader, boost: f32) -> tantivy::Result<Box<dyn Scorer>> {
        (self.0)();
        AllQuery.weight(EnableScoring::disabled_from_schema(reader.schema()))?.scorer(reader, boost)
    }

    fn explain(&self, _: &SegmentReader, _: DocId) -> tantivy::Result<Explanation> {
        Ok(Explanation::new("spy", 1.0))
    }
}

fn numbers(count: i64) -> Records {
    Records::of_values((0..count).collect())
}

#[test]
fn a_segment_is_matched_once_whatever_is_committed_or_deleted() {
    // So many that one delete starts no merge.
    let (mut records, (filter, asked)) = (numbers(100), Spy::counting(Duration::ZERO));
    let old = records.index.searcher().unwrap();
    let nearest = |records: &Records| records.search(Search::near("v", [0f32, 0.0]).filter(&filter).limit(3)).unwrap();
    assert_eq!(nearest(&records), integers([0, 1, 2]));
    records.writer.delete(1).unwrap();
    records.commit(json!([]));
    assert_eq!(nearest(&records), integers([0, 2, 3]));
    assert_eq!((old.count(&filter).unwrap(), asked.load(Ordering::SeqCst)), (100, 1));
    records.commit(json!([{}]));
    assert_eq!((nearest(&records), asked.load(Ordering::SeqCst)), (integers([0, 2, 3]), 2));
    let stats = records.index.filter_cache();
    assert_eq!((stats.entries, stats.hits, stats.misses), (1, 1, 3));

    // What was deleted later is still there for a searcher that comes second.
    let (other, asked) = Spy::counting(Duration::ZERO);
    assert_eq!(records.all(&other).unwrap().len(), 100);
    assert_eq!((old.count(&other).unwrap(), asked.load(Ordering::SeqCst)), (100, 2));
}

#[test]
fn filters_that_look_alike_are_kept_apart() {
    let records = Records::of_values(json!([-1, u64::MAX, 1.0, 1f64.to_bits(), "1", "a b", ["a", "b"]]));
    for (value, key) in [json!(-1), json!(u64::MAX), json!(1.0), json!(1f64.to_bits()), json!("1")].into_iter().zip(0..)
    {
        records.matches(Filter::equals("x", value), [key]);
    }
    records.matches("x:1", [2, 4]);
    records.matches("x:IN [a b]", [6]);
    records.matches("x:IN [\"a b\"]", [5]);
    records.matches("(x:a AND x:b) OR x:-1", [0, 6]);
    records.matches("x:a AND (x:b OR x:-1)", [6]);
    records.matches("(x:a OR x:b) OR x:1", [2, 4, 6]);
    records.matches("(x:a OR x:b) AND x:1", []);
}

#[test]
fn the_least_recently_used_make_room() {
    let records = numbers(200);
    let (index, searcher) = (&records.index, records.index.searcher().unwrap());
    let is_cached = |x: i64| {
        let hits = index.filter_cache().hits;
        assert_eq!(searcher.count(Filter::equals("x", x)).unwrap(), 1);
        index.filter_cache().hits > hits
    };
    assert_eq!([0, 0].map(is_cached), [false, true]);
    let bare = index.filter_cache().bytes;
    searcher.search(&Search::near("v", [0f32, 0.0]).filter(Filter::equals("x", 0))).unwrap();
    assert!(index.filter_cache().bytes > bare, "the rows that a search lists count too");

    index.set_filter_cache(0);
    assert_eq!([0, 0].map(is_cached), [false, false]);
    assert_eq!((index.filter_cache().bytes, index.filter_cache().entries), (0, 0));
    index.set_filter_cache(3 * bare);
    assert_eq!([1, 2, 3, 1, 4, 1, 3, 2].map(is_cached), [false, false, false, true, false, true, true, false]);
    assert_eq!((index.filter_cache().bytes, index.filter_cache().entries), (3 * bare, 3));
}

#[test]
fn a_filter_that_is_scanned_often_gets_a_copy_that_changes_no_answer() {
    for_each_similarity(40, |similarity| {
        let ((_folder, index), random) = (new_index(schema(similarity)), &mut Rng::with_seed(3));
        let mut writer = index.writer().unwrap();
        for key in 0..3000 {
            writer
                .upsert(
                    Document::new().with_key(key).with_object("v", random_vector(random, 40)).with_field("x", key % 40),
                )
                .unwrap();
        }
        writer.commit().unwrap();
        let (searcher, queries) =
            (index.searcher().unwrap(), Vec::from_iter((0..20).map(|_| random_vector(random, 40))));
        let ask = |query: &Vec<f32>| {
            let hits = searcher.search(&Search::near("v", query).filter("x:7").exact()).unwrap();
            Vec::from_iter(hits.into_iter().map(|hit| (hit.key, hit.distance)))
        };
        ask(&queries[0]);
        let bare = index.filter_cache().bytes;
        let copied = Vec::from_iter(queries.iter().map(ask));
        assert!(index.filter_cache().bytes > bare + 75 * 40);
        index.set_filter_cache(0);
        assert_eq!(Vec::from_iter(queries.iter().map(ask)), copied);
    });
}

#[test]
fn it_keeps_no_filter_and_no_removed_file_alive() {
    let (mut records, (filter, asked)) = (numbers(3), Spy::counting(Duration::ZERO));
    records.commit(json!([{"x": 3}]));
    records.search(Search::near("v", [0f32, 0.0]).filter(filter.and("x:>0".into())).facet("x", 1)).unwrap();
    records.search(Search::near("v", [0f32, 0.0]).filter("x:1").group_by("x")).unwrap();
    assert_eq!(Arc::strong_count(&asked), 1);
    assert_eq!(records.index.filter_cache().entries, 4);
    records.writer.merge().unwrap();
    records.index.searcher().unwrap();
    assert_eq!((records.index.filter_cache().entries, records.index.filter_cache().bytes), (0, 0));
    if let Ok(maps) = fs::read_to_string("/proc/self/maps") {
        let folder = records.index.path().to_str().unwrap();
        assert_eq!(maps.lines().find(|line| line.contains(folder) && line.ends_with("(deleted)")), None);
    }
}

#[test]
fn threads_that_ask_at_once_share_the_work() {
    let (searcher, barrier) = (numbers(3).index.searcher().unwrap(), Barrier::new(4));
    let (filter, asked) = Spy::counting(Duration::from_millis(20));
    let count = || (barrier.wait(), assert_eq!(searcher.count(&filter).unwrap(), 3));
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(count))));
    assert_eq!(asked.load(Ordering::SeqCst), 1);
}

#[test]
fn each_search_keeps_its_own_deadline() {
    let (searcher, gate) = (numbers(3).index.searcher().unwrap(), Arc::new(Barrier::new(2)));
    let hurried = |filter: &Filter| searcher.search(&Search::matching(filter).deadline(Duration::from_millis(5)));
    let held = gate.clone();
    let stuck = Filter::query(Spy(Arc::new(move || (0..2).for_each(|_| _ = held.wait()))));
    thread::scope(|scope| {
        let patient = scope.spawn(|| searcher.count(&stuck));
        gate.wait();
        let outcome = hurried(&stuck);
        gate.wait();
        assert!(matches!(outcome, Err(Error::DeadlinePassed(_))), "{outcome:?}");
        assert_eq!(patient.join().unwrap().unwrap(), 3);
    });
    let (slow, _) = Spy::counting(Duration::from_millis(10));
    assert!(matches!(hurried(&slow), Err(Error::DeadlinePassed(_))));
    assert_eq!(searcher.count(&slow).unwrap(), 3);
}

#[test]
fn a_new_schema_or_folder_is_matched_anew() {
    let mut records = Records::of_values(json!(["tea pots", "tea"]));
    records.matches("x:tea", [1]);
    records.writer.add_similarity("w", Similarity::l2(1)).unwrap();
    records.writer.upsert(record_at(5, &json!({"x": "tea"})).with_object("w", [1f32])).unwrap();
    records.commit(json!([]));
    assert_eq!(records.search(Search::near("w", [0f32]).filter("x:tea")).unwrap(), integers([5]));
    let declared = Schema::builder().integer_key("id").similar("v", Similarity::l2(2)).similar("w", Similarity::l2(1));
    records.writer.reindex(declared.text("x").build().unwrap()).unwrap();
    records.commit(json!([]));
    records.matches("x:tea", [0, 1, 5]);

    let Records { writer, index, _folder, .. } = records;
    writer.close().unwrap();
    fs::remove_dir_all(index.path()).unwrap();
    let mut writer = Index::create(index.path(), schema(Similarity::l2(2))).unwrap().writer().unwrap();
    writer.upsert(record_at(9, &json!({"y": "tea"}))).unwrap();
    writer.commit().unwrap();
    assert_refused(index.searcher().unwrap().count("x:tea"), &["no document has had"]);
    writer.upsert(record_at(8, &json!({"x": "tea"}))).unwrap();
    writer.commit().unwrap();
    assert_eq!(keys(&index.searcher().unwrap().search(&Search::matching("x:tea")).unwrap()), integers([8]));
}

#[test]
fn wide_ranges_are_the_same_from_lists_and_from_a_column() {
    let mut random = Rng::with_seed(5);
    let values = Vec::from_iter((0..6_000).map(|_| Vec::from_iter((0..random.u8(..3)).map(|_| random.i64(0..9_000)))));
    let record = |key: usize| json!({"x": values[key], "one": values[key].first(), "few": key % 700, "half": key % 2});
    let records = Records::of((0..values.len()).map(record).collect::<Value>());
    for budget in [0, 1 << 24] {
        records.index.set_filter_cache(budget);
        for round in 0..60 {
            let (low, (path, taken)) = (random.i64(0..9_000), [("x", 2), ("one", 1)][round % 2]);
            let (range, (other, every)) =
                (low..low + random.i64(0..4_000), [("id", 1), ("few", 700), ("half", 2)][round % 3]);
            let is_in = |&key: &usize| values[key].iter().take(taken).any(|value| range.contains(value));
            let expected = integers((0..values.len()).step_by(every).filter(is_in).map(|key| key as i64));
            let filter = Filter::range(path, range.clone());
            let filter = if every == 1 { filter } else { filter.and(Filter::equals(other, 0)) };
            assert_eq!(records.all(filter).unwrap(), expected, "{path} {range:?} {other}");
        }
    }
    assert_eq!(records.index.filter_cache().entries, 60 + 2, "each filter, and a column for each field");
}
