//! Random histories against a model of the documents, and a scanned twin of the field.

mod dealer;
mod steps;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use pivotry::{Distance, Key, Kind, Method, Object, Search, Searcher, Similarity};

use self::dealer::{Dealer, first_seed};
use self::steps::{Record, Session, State, Step};
use crate::custom::manhattan;
use crate::support::{MANY, Model as BruteForce, assert_no_stray_files, new_index, random_vector};

const WIDTH: usize = 6;

/// Enough for any method but dense sketch lists.
const SOME: i64 = 1_200;

fn check(state: &State, searcher: &Searcher, dealer: &mut Dealer) {
    assert_eq!(state.difference(searcher).unwrap(), None);
    for key in [12, dealer.keys].repeat(5).into_iter().map(|pool| Key::from(dealer.random.i64(0..pool))) {
        let found = searcher.get(&key).unwrap().map(|document| Record::of(&document, searcher.schema()));
        assert_eq!(found.as_ref(), state.documents.get(&key).map(Arc::as_ref), "key {key}");
    }

    let (query, limit) = ((dealer.draw)(&mut dealer.random), dealer.random.choice([1, 10, 100]).unwrap());
    let answer =
        |search| Vec::from_iter(searcher.search(&search).unwrap().into_iter().map(|hit| (hit.key, hit.distance)));
    let has = |key: &Key, field: &str| state.documents[key].objects.contains_key(field);
    let all = answer(Search::near("twin", &query).limit(usize::MAX));
    let distances = BTreeMap::from_iter(all.iter().cloned());
    assert!(all.len() == distances.len() && distances.keys().eq(state.documents.keys().filter(|key| has(key, "twin"))));
    for (field, _) in state.similarities.iter().filter(|(field, _)| field != "twin") {
        let expected = Vec::from_iter(all.iter().filter(|(key, _)| has(key, field)).take(limit).cloned());
        let search = Search::near(field, &query).limit(limit);
        assert_eq!(answer(search.clone().exact()), expected, "{field} near {query:?}");
        let hits = answer(search);
        assert!(hits.iter().all(|(key, distance)| has(key, field) && distances[key] == *distance), "{hits:?}");
        assert!(hits.len() == expected.len() && hits.is_sorted_by(|a, b| (a.1, &a.0) < (b.1, &b.0)), "{hits:?}");
    }
}

/// The twin shares the engine's arithmetic, and this does not.
fn check_by_brute_force(state: &State, searcher: &Searcher, dealer: &mut Dealer) {
    let floats = |object: &Object| Vec::from_iter(object.to_f64s().into_iter().map(|value| value as f32));
    let rows = |record: &Record| record.objects.get("v").into_iter().flatten().map(floats).collect();
    let documents = state.documents.iter().map(|(key, record)| (key.clone(), rows(record))).collect();
    let model = BruteForce { distance: dealer.similarity.distance(), documents };
    model.check(searcher, &random_vector(&mut dealer.random, WIDTH), 10);
}

fn run(similarity: Similarity, keys: i64, draw: fn(&mut Rng) -> Object<'static>) {
    let (seed, method) = (first_seed(), similarity.method());
    println!("{}, {method}, seed {seed}", similarity.distance());
    // So that each space has a history of its own.
    let salt = crc32fast::hash(format!("{} {method}", similarity.distance()).as_bytes());
    let dealer = &mut Dealer { random: Rng::with_seed(seed << 32 | u64::from(salt)), similarity, draw, keys };
    let mut model = dealer.empty_model();
    let (folder, reader) = new_index(model.committed.schema());
    let mut session = Session::new(folder.path());
    let mut snapshots = Vec::new();

    let decks = if method == Method::Scan { 3 } else { 1 };
    let moves = Vec::from_iter((0..decks).flat_map(|_| dealer.deck()));
    for next in [None].into_iter().chain(moves.into_iter().map(Some)) {
        let state = &model.pending;
        for step in if let Some(next) = next { dealer.steps(next, state) } else { dealer.opening(state) } {
            session.take(&step, &model).unwrap();
            model.follow(&step);
            match step {
                Step::Close => assert_no_stray_files(&reader),
                Step::Merge => assert!(reader.searcher().unwrap().stats().unwrap().segments <= 1),
                Step::Purge => assert_eq!(reader.searcher().unwrap().stats().unwrap().deleted, 0),
                _ => {}
            }
        }
        // The writer's own handle is given its segments, and another must open them.
        let searcher = if dealer.random.bool() { session.index().unwrap() } else { &reader }.searcher().unwrap();
        check(&model.committed, &searcher, dealer);
        snapshots.extend((next.is_none() || dealer.random.u8(..4) == 0).then(|| (model.committed.clone(), searcher)));
    }
    drop(session);

    let first = snapshots[0].1.stats().unwrap();
    assert_eq!(
        BTreeSet::from_iter(first.fields[0].segments.iter().map(|column| column.method == method)),
        [true].into()
    );
    for (state, searcher) in &snapshots {
        check(state, searcher, dealer);
        if dealer.similarity.kind() == Kind::Vector {
            check_by_brute_force(state, searcher, dealer);
        }
    }
}

fn vector(random: &mut Rng) -> Object<'static> {
    random_vector(random, WIDTH).into()
}

/// A few in rising order, of which the low ones are frequent.
fn terms(random: &mut Rng) -> BTreeSet<u32> {
    (0..random.usize(1..9)).map(|_| 500f32.powf(random.f32()) as u32).collect()
}

#[test]
fn scanned_vectors_match_their_model() {
    for distance in [Distance::L2, Distance::Cosine, Distance::Dot] {
        run(Similarity::vectors(distance, WIDTH).with_method(Method::Scan), 200, vector);
    }
}

#[test]
fn sketch_lists_match_their_model() {
    for distance in [Distance::L2, Distance::Cosine, Distance::Dot] {
        run(Similarity::vectors(distance, WIDTH).with_method(Method::SketchLists), MANY, vector);
    }
}

#[test]
fn permutations_match_their_model() {
    for method in [Method::MiFile, Method::PpIndex, Method::MIndex, Method::Lsh] {
        run(Similarity::l2(WIDTH).with_method(method), SOME, vector);
    }
}

#[test]
fn strings_match_their_model() {
    let word = |random: &mut Rng| String::from_iter((0..random.u8(..12)).map(|_| random.char('a'..='f'))).into();
    run(Similarity::new(Distance::Levenshtein).with_method(Method::SketchLists), SOME, word);
}

#[test]
fn sparse_vectors_and_sets_match_their_model() {
    run(Similarity::sparse(Distance::Dot).with_method(Method::InvertedFile), SOME, |random| {
        let entries = terms(random).into_iter().map(|index| (index, random.f32() - 0.3));
        let (indices, values): (Vec<u32>, Vec<f32>) = entries.unzip();
        Object::sparse(indices, values)
    });
    let set = |random: &mut Rng| Vec::from_iter(terms(random).into_iter().map(i64::from)).into();
    run(Similarity::new(Distance::Jaccard).with_method(Method::InvertedFile), SOME, set);
}

#[test]
fn a_custom_distance_matches_its_model() {
    run(manhattan().with_method(Method::Napp), SOME, |random| random.u32(..).to_le_bytes().to_vec().into());
}
