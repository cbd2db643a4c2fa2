//! Distances that a program brings.

use std::cell::Cell;

use fastrand::Rng;
use pivotry::{CustomDistance, Document, Error, Index, Key, Method, Object, Search, Similarity, register_distance};

use crate::support::*;
use crate::twins::index_of;

thread_local!(static CALLS: Cell<usize> = const { Cell::new(0) });

struct Function(fn(&[u8], &[u8]) -> f64);

impl CustomDistance for Function {
    fn distance(&self, object: &[u8], query: &[u8]) -> f64 {
        CALLS.set(CALLS.get() + 1);
        self.0(object, query)
    }

    fn check(&self, bytes: &[u8]) -> Result<(), String> {
        if bytes.is_empty() { Err("it has no bytes".to_owned()) } else { Ok(()) }
    }
}

fn registered(name: &str, distance: fn(&[u8], &[u8]) -> f64) -> Similarity {
    register_distance(name, Function(distance));
    Similarity::custom(name)
}

pub fn manhattan() -> Similarity {
    registered("manhattan", |a, b| a.iter().zip(b).map(|(a, b)| f64::from(a.abs_diff(*b))).sum())
}

#[test]
fn a_distance_may_be_asymmetric_negative_or_not_a_number() {
    let field = registered(
        "rise",
        |object, query| if object[0] == 9 { f64::NAN } else { f64::from(object[0]) - f64::from(query[0]) },
    );
    let (_folder, index) = index_of(field, [9u8, 7, 1].map(|byte| vec![byte]));
    let hits = index.searcher().unwrap().search(&Search::near("v", [5u8])).unwrap();
    assert_eq!(keys(&hits), integers([2, 1, 0]));
    assert_eq!(Vec::from_iter(hits.iter().map(|hit| hit.distance)), [-4.0, 2.0, f64::INFINITY]);
}

#[test]
fn an_index_builds_and_answers_whatever_the_distance_returns() {
    let wild = |a: &[u8], b: &[u8]| {
        [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e300, -1e300, 0.0][usize::from(a[0] ^ b[1]) % 6]
    };
    for field in [registered("wild", wild), registered("constant", |_, _| 1.0)] {
        let (_folder, index) = index_of(field, (0..1_200u16).map(|number| number.to_le_bytes().to_vec()));
        let (searcher, search) = (index.searcher().unwrap(), Search::near("v", [3u8, 1]));
        let [near, exact] = [search.clone(), search.exact()].map(|search| searcher.search(&search).unwrap());
        assert_eq!((near.len(), near[0].distance), (10, exact[0].distance));
    }
}

#[test]
fn what_the_distance_refuses_never_reaches_it() {
    let (_folder, index) = index_of(manhattan(), [b"ab".to_vec()]);
    let empty = Document::new().with_key(1).with_object("v", "");
    assert_refused(index.writer().unwrap().upsert(empty), &["\"v\"", "key 1", "it has no bytes"]);
    let searcher = index.searcher().unwrap();
    assert_refused(searcher.search(&Search::near("v", "")), &["it has no bytes"]);
    assert_refused(searcher.search(&Search::near("v", [1f32])), &["a dense vector", "bytes or a string"]);
    assert_eq!(searcher.search(&Search::near("v", "ad")).unwrap()[0].distance, 2.0);
}

#[test]
fn a_name_is_registered_once() {
    assert!(register_distance("once", Function(|_, _| 1.0)));
    assert!(!register_distance("once", Function(|_, _| 2.0)));
    let (_folder, index) = index_of(Similarity::custom("once"), [vec![1u8]]);
    assert_eq!(index.searcher().unwrap().search(&Search::near("v", [1u8])).unwrap()[0].distance, 1.0);
}

/// Run by the next test, in a process of its own.
#[test]
fn a_process_without_the_distance_can_only_inspect() {
    assert_refused(
        Index::create(tempfile::tempdir().unwrap(), schema(Similarity::custom("absent"))),
        &["\"absent\"", "\"v\""],
    );
    let Some(folder) = std::env::var_os("INDEX_WITH_A_CUSTOM_DISTANCE") else { return };
    assert_refused(Index::open(&folder), &["\"manhattan\"", "not registered"]);
    let index = Index::inspect(&folder).unwrap();
    let searcher = index.searcher().unwrap();
    assert_eq!(searcher.stats().unwrap().fields[0].segments[0].rows, 1_100);
    assert!(searcher.get(258).unwrap().unwrap().objects("v").eq([&Object::from([2u8, 1])]));
    assert!(matches!(searcher.search(&Search::like("v", 0)), Err(Error::MissingDistance { .. })));
    assert!(matches!(index.writer(), Err(Error::MissingDistance { .. })));
    manhattan();
    assert_eq!(searcher.search(&Search::near("v", [2u8, 1]).exact()).unwrap()[0].key, Key::from(258));
}

#[test]
fn an_index_outlives_the_process_that_knew_its_distance() {
    let (folder, _) = index_of(manhattan(), (0..1_100u16).map(|number| number.to_le_bytes().to_vec()));
    let mut other = std::process::Command::new(std::env::current_exe().unwrap());
    other.args(["--exact", "custom::a_process_without_the_distance_can_only_inspect"]);
    let output = other.env("INDEX_WITH_A_CUSTOM_DISTANCE", folder.path()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("1 passed"), "{report}");
}

/// Points of a curved sheet of four dimensions.
fn sheet(random: &mut Rng) -> Vec<u8> {
    let place = random_vector(random, 4);
    (0..16).map(|at| (128.0 + 100.0 * (2.0 * place[at % 4] + place[at / 4] + at as f32).sin()) as u8).collect()
}

#[test]
fn every_method_meets_its_targets_with_few_distances() {
    const OBJECTS: usize = 6_000;
    let random = &mut Rng::with_seed(2);
    let [objects, queries] = [OBJECTS, 200].map(|count| Vec::from_iter((0..count).map(|_| sheet(random))));
    for method in [Method::Auto, Method::Napp, Method::MiFile, Method::PpIndex, Method::SurrogateText, Method::PppCodes]
    {
        let field = manhattan().with_method(method);
        let field =
            if method == Method::SurrogateText { field.with_pivots_from(&objects[..1_000]).unwrap() } else { field };
        let (_folder, index) = index_of(field, objects.clone());
        let searcher = index.searcher().unwrap();
        let exact = |query| searcher.search(&Search::near("v", query).limit(100).exact()).unwrap();
        let answers = Vec::from_iter(queries.iter().map(exact));
        for (k, target, least) in
            [(1, 0.95, 0.91), (10, 0.8, 0.77), (10, 0.95, 0.93), (10, 0.99, 0.98), (100, 0.95, 0.93)]
        {
            CALLS.set(0);
            let found = queries.iter().zip(&answers).map(|(query, answer)| {
                let hits = searcher.search(&Search::near("v", query).limit(k).recall(target)).unwrap();
                hits.iter().filter(|hit| hit.distance <= answer[k - 1].distance).count()
            });
            let recall = found.sum::<usize>() as f64 / (k * queries.len()) as f64;
            let calls = CALLS.get() / queries.len();
            // A list of 100 is made in three stretches.
            let most = if k > 10 { OBJECTS / 4 } else { OBJECTS / 8 };
            assert!(recall >= least && calls < most, "{method}, k = {k}, target {target}: {recall} by {calls}");
        }
    }
}
