//! Labelling by votes.

use fastrand::Rng;
use pivotry::{Document, Search, Searcher, Similarity, Vote};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

/// A point at each of 0, 1, 2… with that value in "kind", and each in a segment of its own.
fn labelled(kinds: Value) -> (TempDir, Searcher) {
    let (folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    for (kind, key) in kinds.as_array().unwrap().iter().zip(0..) {
        writer.upsert(point(key, key as f32).with_field("kind", kind.clone())).unwrap();
        writer.commit().unwrap();
    }
    (folder, index.searcher().unwrap())
}

fn outcome(searcher: &Searcher, search: Search, vote: Vote) -> Value {
    searcher
        .label(&search, vote)
        .unwrap()
        .iter()
        .map(|label| json!([label.value, label.confidence, label.votes]))
        .collect()
}

fn at(x: f32, limit: usize) -> Search<'static> {
    Search::near("v", [x, 0.0]).limit(limit)
}

#[test]
fn only_documents_with_a_value_vote_and_ties_go_to_the_least() {
    let (_folder, searcher) = labelled(json!([null, 10, [], 9, ["b", 9, "b"], "b", true]));
    let vote = Vote::on("kind");
    assert_eq!(outcome(&searcher, at(0.0, 2), vote), json!([[9, 0.5, 1], [10, 0.5, 1]]));
    assert_eq!(outcome(&searcher, at(0.0, 4), vote), json!([[9, 0.5, 2], ["b", 0.5, 2], [10, 0.25, 1]]));
    assert_eq!(outcome(&searcher, Search::like("v", 6).limit(1), vote), json!([["b", 1.0, 1]]));
    assert_eq!(outcome(&searcher, at(0.0, 1).filter("id:>5"), vote), json!([[true, 1.0, 1]]));
    assert_eq!(outcome(&searcher.restricted("id:>4").unwrap(), at(0.0, 1), vote), json!([["b", 1.0, 1]]));
    assert_eq!(outcome(&searcher, at(0.0, 3).radius(0.5), vote), json!([]));
    assert_refused(searcher.label(&at(0.0, 1), Vote::on("kynd")), &["invalid search", "kynd"]);
}

#[test]
fn a_vote_by_distance_weighs_one_over_it() {
    let (_folder, searcher) = labelled(json!(["a", "b", "b"]));
    let vote = Vote::on("kind").by_distance();
    assert_eq!(outcome(&searcher, at(-1.0, 2), vote), json!([["a", 1.0 / 1.5, 1], ["b", 0.5 / 1.5, 1]]));
    assert_eq!(outcome(&searcher, at(0.0, 3), vote), json!([["a", 1.0, 1], ["b", 0.0, 2]]));
    assert_refused(searcher.label(&Search::words("a"), vote), &["similarity part"]);
}

#[test]
fn a_batch_agrees_with_a_count_of_the_nearest() {
    let (random, (_folder, index)) = (&mut Rng::with_seed(1), new_index(schema(Similarity::dot(4))));
    let (mut writer, mut voters) = (index.writer().unwrap(), Vec::new());
    for key in 0..300 {
        let (vector, kind) = (random_vector(random, 4), random.usize(..5));
        let document = Document::new().with_key(key).with_object("v", vector.clone());
        writer.upsert(if kind < 4 { document.with_field("kind", kind) } else { document }).unwrap();
        voters.extend((kind < 4).then_some((vector, kind)));
    }
    writer.commit().unwrap();
    let (searcher, queries) = (index.searcher().unwrap(), Vec::from_iter((0..50).map(|_| random_vector(random, 4))));
    let searches = Vec::from_iter(queries.iter().map(|query| Search::near("v", query).limit(5).exact()));
    for (query, labels) in queries.iter().zip(searcher.label_batch(&searches, Vote::on("kind")).unwrap()) {
        let product = |vector: &[f32]| vector.iter().zip(query).map(|(a, b)| a * b).sum::<f32>();
        voters.sort_by(|a, b| product(&b.0).total_cmp(&product(&a.0)));
        let votes = |kind: usize| voters[..5].iter().filter(|voter| voter.1 == kind).count();
        let best = (0..4).rev().max_by_key(|&kind| votes(kind)).unwrap();
        assert_eq!((&labels[0].value, labels[0].confidence), (&json!(best), votes(best) as f64 / 5.0));
    }
    assert_refused(searcher.label_batch(&searches, Vote::on("kind").by_distance()), &["dot"]);
}
