//! Kinds of search, batches and hits.

use fastrand::Rng;
use pivotry::{Error, Search, Similarity};

use crate::support::*;

/// Points on a line. Document 3 has two, and document 5 none.
fn line() -> Fixture {
    let mut fixture = Fixture::new(Similarity::l2(1));
    for (key, points) in (0..).zip([&[0.0][..], &[0.0], &[0.0], &[2.0, 20.0], &[19.0], &[], &[10.0]]) {
        fixture.put_rows(key, points.iter().map(|&x| vec![x]).collect());
    }
    fixture
}

#[test]
fn like_leaves_out_its_own_key_but_not_its_twins() {
    let searcher = line().commit();
    let like = |key, limit| keys(&searcher.search(&Search::like("v", key).limit(limit)).unwrap());
    assert_eq!(like(0, 3), integers([1, 2, 3]));
    assert_eq!(like(2, 1), integers([0]));
    assert_eq!(like(1, usize::MAX), integers([0, 2, 3, 6, 4]));
    assert_eq!(like(1, 0), []);
}

#[test]
fn like_a_document_of_several_objects_takes_the_best_match() {
    let hits = line().commit().search(&Search::like("v", 3)).unwrap();
    assert_eq!(keys(&hits), integers([4, 0, 1, 2, 6]));
    assert_eq!(hits.iter().map(|hit| hit.distance).collect::<Vec<_>>(), [1.0, 2.0, 2.0, 2.0, 8.0]);
}

#[test]
fn a_search_that_cannot_be_answered_says_why() {
    let mut fixture = line();
    fixture.delete(6);
    let searcher = fixture.commit();
    assert!(matches!(searcher.search(&Search::like("v", 6)), Err(Error::KeyNotFound(key)) if key == 6.into()));
    assert_refused(searcher.search(&Search::like("v", 5)), &["document 5", "no object", "\"v\""]);
    assert_refused(searcher.search(&Search::near("w", [0f32])), &["\"w\"", "\"v\""]);
    for recall in [0.0, -0.5, 1.01, f64::NAN] {
        assert_refused(searcher.search(&Search::near("v", [0f32]).recall(recall)), &["recall", &recall.to_string()]);
    }
    assert_eq!(searcher.search(&Search::near("v", [0f32]).recall(1e-300)).unwrap().len(), 5);
}

#[test]
fn a_batch_answers_as_single_searches_do() {
    for_each_similarity(8, |similarity| {
        let mut random = Rng::with_seed(3);
        let mut fixture = Fixture::new(similarity);
        for key in 0..MANY + 50 {
            fixture.put_rows(key, (0..=key % 7 / 6).map(|_| random_vector(&mut random, 8)).collect());
            if key == MANY {
                fixture.commit();
            }
        }
        let searcher = fixture.commit();
        let mut searches = Vec::new();
        for (limit, recall) in [(10, 0.95), (10, 1.0), (3, 1.0), (0, 0.5), (10, 0.95)] {
            let near = (0..8).map(|_| Search::near("v", random_vector(&mut random, 8)));
            let both = near.chain((0..8).map(|key| Search::like("v", key)));
            searches.extend(both.map(|search| search.limit(limit).recall(recall)));
        }
        let singly: Vec<_> = searches.iter().map(|search| searcher.search(search).unwrap()).collect();
        assert_eq!(searcher.search_batch(&searches).unwrap(), singly);
        assert!(searcher.search_batch(&[]).unwrap().is_empty());
    });
}

#[test]
fn exact_answers_do_not_depend_on_the_segments() {
    for_each_similarity(8, |similarity| {
        let answers = [MANY, 1_500].map(|commit_every| {
            let mut random = Rng::with_seed(4);
            let mut fixture = Fixture::new(similarity.clone());
            for key in 1..=MANY {
                // Few values, so that there are many ties.
                fixture.put(-key, &[(); 8].map(|()| f32::from(random.i8(-1..=1))));
                if key % commit_every == 0 {
                    fixture.commit();
                }
            }
            let searches: Vec<_> = (1..20).map(|key| Search::like("v", -key).limit(30).exact()).collect();
            fixture.commit().search_batch(&searches).unwrap()
        });
        assert_eq!(answers[0], answers[1]);
    });
}

#[test]
fn a_hit_from_another_searcher_stands_for_its_key() {
    let mut fixture = Fixture::new(Similarity::l2(2));
    (0..3).for_each(|key| fixture.put(key, &[key as f32, 0.0]));
    let hits = fixture.commit().search(&Search::near("v", [0f32, 0.0])).unwrap();
    fixture.delete(0);
    fixture.put(2, &[7.0, 0.0]);
    for searcher in [fixture.commit(), fixture.merge()] {
        assert!(matches!(searcher.fields(&hits[0]), Err(Error::KeyNotFound(_))));
        assert_eq!([1, 2].map(|place| searcher.document(&hits[place]).unwrap()), [point(1, 1.0), point(2, 7.0)]);
    }
}

#[test]
fn stats_count_documents_segments_and_rows() {
    let mut fixture = line();
    fixture.commit();
    fixture.put(0, &[1.0]);
    let stats = serde_json::to_value(fixture.commit().stats().unwrap()).unwrap();
    assert_eq!([&stats["documents"], &stats["deleted"], &stats["segments"]], [7, 1, 2]);
    let field = &stats["fields"][0];
    assert_eq!(field["name"], "v");
    assert_eq!([&field["segments"][0]["rows"], &field["segments"][1]["rows"]], [7, 1]);
}
