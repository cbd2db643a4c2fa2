//! Joins, groups and reverse neighbours.

mod model;

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use pivotry::{
    CustomDistance, Distance, Document, Element, Error, Join, Method, Object, Recipe, Schema, Similarity,
    register_distance,
};

use self::model::*;
use crate::support::*;

const ALL: usize = usize::MAX;
const FAR: f64 = f64::INFINITY;

static CALLS: AtomicUsize = AtomicUsize::new(0);

/// Going up costs twice what going down does. It may count its calls.
struct Hill(bool);

impl CustomDistance for Hill {
    fn distance(&self, object: &[u8], query: &[u8]) -> f64 {
        CALLS.fetch_add(self.0.into(), Relaxed);
        object.iter().zip(query).map(|(&a, &b)| f64::from(a.abs_diff(b)) * if a > b { 2.0 } else { 1.0 }).sum()
    }
}

fn hill(counts: bool) -> Similarity {
    register_distance(format!("hill {counts}"), Hill(counts));
    Similarity::custom(format!("hill {counts}")).with_method(Method::Scan)
}

/// A radius that takes in about three neighbours.
fn usual_radius(lists: &Lists) -> f64 {
    let mut distances = Vec::from_iter(lists.values().map(|list| list[3].1));
    distances.sort_by(f64::total_cmp);
    distances[distances.len() / 2]
}

fn points(count: i64) -> Vec<Vec<Object<'static>>> {
    let random = &mut Rng::with_seed(2);
    (0..count).map(|_| vec![random_vector(random, WIDTH).into()]).collect()
}

#[test]
fn every_kind_of_join_meets_its_definition_in_every_kind_of_space() {
    let vectors = ["l2", "cosine", "dot", "l1", "kl", "js", "hamming"].map(|name| name.parse().unwrap());
    let others = [Distance::NormalizedLevenshtein, Distance::Jaccard].map(Similarity::new);
    let more = [Similarity::sparse(Distance::Cosine), Similarity::vectors(Distance::Hausdorff, 2), hill(false)];
    for field in vectors.map(|distance| Similarity::vectors(distance, WIDTH)).into_iter().chain(others).chain(more) {
        let (own, other) = (Collection::mixed(&field, 60, 1), Collection::mixed(&field, 25, 2));
        let (lists, across) = (own.lists(&own, ALL), own.lists(&other, ALL));
        let radius = usual_radius(&lists);
        for (limit, radius) in [(ALL, radius), (1, FAR), (4, radius), (1_000_000_000, FAR)] {
            for without in [[3, 3], [0, 0], [0, 1]] {
                let case = Case { limit, radius, without };
                let (join, directed, undirected) = (case.join(), case.directed(&lists, true), case.undirected(&lists));
                let crossing = case.directed(&across, false);
                println!("{field}: {case:?}");
                assert!(!directed.is_empty());
                assert_eq!(own.pairs(&join.clone().directed()), directed);
                assert_eq!(sorted(own.pairs(&join)), undirected);
                assert_eq!(own.groups(&join), components(&undirected));
                assert_eq!(own.pairs(&join.clone().with(&other.searcher)), crossing);
                for (join, pairs) in [(join.clone(), directed), (join.with(&other.searcher), crossing)] {
                    let reverse = own.searcher.reverse(&join).unwrap();
                    for &(_, key, _) in pairs.iter().step_by(pairs.len() / 4 + 1) {
                        assert_eq!(plain(&reverse.like(key).unwrap()), leading_to(key, &pairs), "{key}");
                    }
                }
            }
        }
    }
}

#[test]
fn a_new_object_wins_its_ties_in_a_reverse_search() {
    let (field, random) = (Similarity::new(Distance::Levenshtein), &mut Rng::with_seed(5));
    let own = Collection::mixed(&field, 300, 1);
    let queries = Collection::of(&field, (0..20).map(|_| vec![object(&field, random)]).collect(), 0);
    let (graph, to_queries) = (Case::new(3, FAR).directed(&own.lists(&own, 4), true), own.lists(&queries, ALL));
    let mut pairs = Case::new(ALL, FAR).directed(&to_queries, false);
    pairs.retain(|pair| graph.iter().any(|edge| edge.0 == pair.0 && edge.2 >= pair.2));
    let reverse = own.searcher.reverse(&Join::nearest("v", 3).exact()).unwrap();
    assert!(pairs.len() > 60);
    for (&key, objects) in &queries.objects {
        assert_eq!(plain(&reverse.near(&objects[0]).unwrap()), leading_to(key, &pairs));
    }
}

#[test]
fn a_reverse_search_takes_a_few_distances_for_each_document() {
    let random = &mut Rng::with_seed(1);
    let objects = (0..1_000).map(|_| vec![Vec::from_iter((0..WIDTH).map(|_| random.u8(..))).into()]);
    let own = Collection::of(&hill(true), objects.collect(), 0);
    let (reverse, before) = (own.searcher.reverse(&Join::nearest("v", 2).exact()).unwrap(), CALLS.load(Relaxed));
    assert!((0..10).map(|key| reverse.like(key).unwrap().len()).sum::<usize>() > 0);
    let each = (CALLS.load(Relaxed) - before) / 10 / 1_000;
    assert!(each < 40, "{each} distances for each document, where a search takes 1,000");
}

#[test]
fn methods_give_the_exact_pairs_or_meet_the_recall_target() {
    let mut truth = None;
    for method in [Method::Scan, Method::SketchLists, Method::Napp] {
        let own = Collection::of(&Similarity::l2(WIDTH).with_method(method), points(MANY + 600), 100);
        let lists = truth.get_or_insert_with(|| own.lists(&own, 40));
        for case in [Case::new(5, FAR), Case::new(ALL, usual_radius(lists))] {
            let truth = case.undirected(lists);
            assert!(sorted(own.pairs(&case.join())) == truth, "{method}");
            let found = sorted(own.pairs(&case.join().recall(0.9)));
            assert!(found.is_sorted_by(|a, b| (a.0, a.1) < (b.0, b.1)) && found.iter().all(|pair| pair.0 < pair.1));
            let right =
                found.iter().filter(|pair| truth.binary_search_by(|a| a.partial_cmp(pair).unwrap()).is_ok()).count();
            assert!(right * 10 >= truth.len() * 9, "{method}: {right} of {}", truth.len());
        }
        let (case, mut counts) = (Case::new(5, FAR), [0; 3]);
        let (graph, reverse) = (case.directed(lists, true), own.searcher.reverse(&case.join().recall(0.9)).unwrap());
        for key in 100..160 {
            let (truth, found) = (leading_to(key, &graph), plain(&reverse.like(key).unwrap()));
            let right = found.iter().filter(|hit| truth.contains(hit)).count();
            counts = [counts[0] + right, counts[1] + truth.len(), counts[2] + found.len()];
        }
        assert!(counts[0] * 10 >= counts[1].max(counts[2]) * 9, "{method}: {counts:?}");
    }
}

#[test]
fn many_strings_are_joined_exactly_at_any_radius() {
    let random = &mut Rng::with_seed(3);
    let string = |number: u64| {
        let mut family = Rng::with_seed(number / 5);
        let letters = ['a', 'b', 'c', 'd', 'e', 'f', 'é', '字'];
        let length = if family.u8(..20) == 0 { family.usize(..70) } else { family.usize(..14) };
        let mut string = Vec::from_iter((0..length).map(|_| letters[family.usize(..8)]));
        for _ in 0..random.usize(..4) {
            let start = random.usize(..=string.len());
            let end = string.len().min(start + random.usize(..2));
            string.splice(start..end, letters.get(random.usize(..12)).copied());
        }
        vec![String::from_iter(string).into()]
    };
    let strings = Vec::from_iter((0..1_250).map(string));
    let plain = (Distance::Levenshtein, &[-1.0, 0.0, 1.0, 2.5, 3.0, 4.0][..]);
    for (distance, radii) in [plain, (Distance::NormalizedLevenshtein, &[0.1, 0.25, 1.0 / 3.0])] {
        let own = Collection::of(&Similarity::new(distance), strings.clone(), 50);
        let lists = own.lists(&own, 700);
        for case in radii.iter().flat_map(|&radius| [Case::new(ALL, radius), Case::new(2, radius)]) {
            assert!(own.pairs(&case.join().directed()) == case.directed(&lists, true), "{distance}: {case:?}");
        }
    }
}

#[test]
fn thousands_of_copies_make_one_group_and_a_stream_that_can_be_left() {
    let mut documents = points(1_000);
    documents.extend(vec![vec![Object::from(vec![9f32; WIDTH])]; 3_000]);
    let own = Collection::of(&Similarity::l2(WIDTH), documents, 0);
    let copies =
        Vec::from_iter(own.objects.iter().filter(|(_, objects)| objects[0].to_f64s()[0] == 9.0).map(|(&key, _)| key));
    assert_eq!(own.groups(&Join::within("v", 0.0)), [&copies[..]]);

    let mut pairs = own.searcher.join(&Join::within("v", 0.0).directed()).unwrap();
    for (&left, &right) in
        copies.iter().flat_map(|a| copies.iter().map(move |b| (a, b))).filter(|(a, b)| a != b).take(2_500_000)
    {
        let pair = pairs.next().unwrap().unwrap();
        assert!((pair.left, pair.right) == (left.into(), right.into()) && pairs.size_hint().0 <= 1 << 20);
    }
    let nearest = own.pairs(&Join::nearest("v", 1).radius(0.0).exact());
    assert_eq!(nearest, Vec::from_iter(copies[1..].iter().map(|&copy| (copies[0], copy, 0.0))));
}

/// Between whole numbers. It counts its calls.
struct Line(&'static AtomicUsize);

impl CustomDistance for Line {
    fn distance(&self, object: &[u8], query: &[u8]) -> f64 {
        self.0.fetch_add(1, Relaxed);
        let [a, b] = [object, query].map(|bytes| u32::from_le_bytes(bytes.try_into().unwrap()));
        a.abs_diff(b).into()
    }

    fn is_metric(&self) -> bool {
        true
    }
}

#[test]
fn crowds_of_near_copies_take_few_searches_and_still_meet_at_their_edges() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    register_distance("line", Line(&CALLS));
    // At a radius of 10,000 the first two crowds touch in one pair, and the third misses the second by 1.
    let places = Vec::from_iter([0u32, 10_499, 20_999, 60_000].into_iter().flat_map(|first| first..first + 500));
    let sizes = |own: &Collection, join: Join| Vec::from_iter(own.groups(&join).iter().map(Vec::len));
    let numbers = places.iter().map(|place| vec![place.to_le_bytes().into()]).collect();
    let own = Collection::of(&Similarity::custom("line").with_method(Method::Scan), numbers, 0);
    assert_eq!(sizes(&own, Join::within("v", 10_000.0)), [1_000, 500, 500]);
    CALLS.store(0, Relaxed);
    assert_eq!(sizes(&own, Join::within("v", 2_000.0)), [500; 4]);
    assert!(CALLS.load(Relaxed) < 100 * places.len(), "{CALLS:?}");

    let angles = places.iter().map(|&place| f64::from(place) / 20_000.0);
    let own = Collection::of(&Similarity::cosine(2), angles.map(|a| vec![[a.cos(), a.sin()].into()]).collect(), 0);
    assert_eq!(sizes(&own, Join::within("v", 1.0 - 0.500_025f64.cos())), [1_000, 500, 500]);
}

#[test]
fn copies_that_are_far_from_each_other_are_no_group() {
    let own = Collection::of(
        &Similarity::cosine(2),
        [[0f32, 0.0], [0.0, 0.0], [1.0, 2.0], [1.0, 2.0]].map(|v| vec![v.into()]).into(),
        0,
    );
    let groups = own.groups(&Join::within("v", 0.0));
    assert!(groups.len() == 1 && groups[0].iter().all(|key| own.objects[key][0].to_f64s() == [1.0, 2.0]));
}

#[test]
fn threads_change_nothing_and_a_watcher_can_stop_the_work() {
    let own = Collection::of(&Similarity::l2(WIDTH), points(600), 0);
    let on = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let [one, three] = [1, 3].map(|threads| on(threads).install(|| own.pairs(&Join::nearest("v", 3))));
    assert_eq!(one, three);

    let seen = Arc::new(AtomicUsize::new(0));
    let told = seen.clone();
    let watched = Join::within("v", 0.0).exact().watch(move |done, total| {
        assert_eq!(total, 600);
        told.store(done, Relaxed);
        if done > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    on(2).install(|| {
        assert!(matches!(Vec::from_iter(own.searcher.join(&watched).unwrap())[..], [Err(Error::Stopped)]));
        assert!(matches!(own.searcher.groups(&watched), Err(Error::Stopped)));
        assert!(matches!(own.searcher.reverse(&watched).unwrap().like(1), Err(Error::Stopped)));
    });
    assert!((1..600).contains(&seen.load(Relaxed)));
}

#[test]
fn a_restricted_searcher_joins_only_what_it_sees() {
    let mut own = Collection::mixed(&Similarity::l2(WIDTH), 100, 1);
    let case = Case { without: [0, 0], ..Case::new(2, FAR) };
    let (truth, join) = (case.undirected(&own.lists(&own, ALL)), Join::nearest("v", 2));
    own.searcher = own.searcher.restricted("-third:0").unwrap();
    assert_eq!((sorted(own.pairs(&join)), own.groups(&join)), (truth.clone(), components(&truth)));
    let reverse = own.searcher.reverse(&join).unwrap();
    assert!(matches!(reverse.like(30), Err(Error::KeyNotFound(_))));
    let found = BTreeSet::from_iter(
        own.objects.values().flat_map(|objects| plain(&reverse.near_any(objects).unwrap())).map(|hit| hit.0 % 3),
    );
    assert_eq!(found, [1, 2].into());
}

#[test]
fn fields_must_measure_alike() {
    let fields = [
        ("v", Similarity::l2(2).with_recipe(Recipe::Image)),
        ("bytes", Similarity::l2(2).with_element(Element::U8).with_method(Method::Napp)),
        ("wide", Similarity::l2(3)),
        ("angle", Similarity::cosine(2)),
        ("corners", Similarity::l2(2).with_recipe(Recipe::SubImage)),
    ];
    let schema =
        fields.into_iter().fold(Schema::builder().text_key("id"), |schema, (name, field)| schema.similar(name, field));
    let (_folder, index) = new_index(schema.build().unwrap());
    let to = |field| Join::within("v", 5.0).right_field(field);
    let empty = index.searcher().unwrap();
    assert!(empty.join(&to("v")).unwrap().next().is_none() && empty.groups(&to("v")).unwrap().is_empty());
    assert_eq!(empty.reverse(&to("v")).unwrap().near([0f32, 0.0]).unwrap(), []);

    let mut writer = index.writer().unwrap();
    writer.upsert(point("a", 0.0).with_object("bytes", [3u8, 4])).unwrap();
    writer.upsert(Document::new().with_key("bare")).unwrap();
    writer.commit().unwrap();
    let searcher = index.searcher().unwrap();
    let pairs = Vec::from_iter(searcher.join(&to("bytes")).unwrap().map(Result::unwrap));
    assert_eq!(serde_json::json!(pairs), serde_json::json!([{"left": "a", "right": "a", "distance": 5.0}]));
    assert_refused(searcher.join(&to("wide")), &["width", "\"v\"", "over 2", "\"wide\"", "over 3"]);
    assert_refused(searcher.join(&to("angle")), &["distance", "l2", "cosine"]);
    assert_refused(searcher.join(&to("corners")), &["what made", "sub-image"]);
    assert_refused(searcher.join(&to("w")), &["no similarity field \"w\""]);
    assert_refused(searcher.groups(&to("bytes")), &["one field of one index"]);
    assert_refused(searcher.join(&Join::within("v", f64::NAN)), &["radius"]);
    assert_refused(searcher.join(&Join::nearest("v", 0)), &["at least one"]);
    assert_refused(searcher.join(&to("v").recall(0.0)), &["recall"]);
    assert_refused(searcher.join(&to("v").filter("colour:red")), &["colour"]);
    let reverse = searcher.reverse(&to("v")).unwrap();
    assert_refused(reverse.near([1f32]), &["1 value", "takes 2"]);
    assert_refused(reverse.like("bare"), &["bare", "no object"]);
}

#[test]
fn a_left_series_is_sought_among_the_windows_of_the_right() {
    let (field, random) = (Similarity::new(Distance::ZEuclidean), &mut Rng::with_seed(1));
    let own = Collection::of(&field, (0..40).map(|at| vec![random_vector(random, 5 + at % 4).into()]).collect(), 3);
    let lists = own.lists(&own, ALL);
    for case in [Case::new(20, FAR), Case::new(ALL, 1.0)] {
        let (graph, reverse) = (case.directed(&lists, true), own.searcher.reverse(&case.join()).unwrap());
        assert_eq!(own.pairs(&case.join().directed()), graph);
        assert_eq!(sorted(own.pairs(&case.join())), case.undirected(&lists));
        (3..40).for_each(|key| assert_eq!(plain(&reverse.like(key).unwrap()), leading_to(key, &graph)));
    }
    let (long, join) =
        (Collection::of(&field, vec![vec![random_vector(random, 70_000).into()]], 0), Join::nearest("v", 1));
    assert_refused(long.searcher.join(&join), &["key 0", "at most 65536"]);
    assert_eq!(own.pairs(&join.with(&long.searcher)).len(), 37);
}
