//! Small searches whose right answers are plain, and those that must be refused.

use pivotry::{Distance, Document, Error, Fusion, Matching, Near, Search, Similarity, Words};

use super::every_kind;
use super::model::{Library, WIDTH, numbers};
use crate::support::{assert_refused, commit_points, new_index, point, schema};

#[test]
fn more_weight_on_the_words_never_lowers_the_document_that_has_them() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    for (key, x, body) in [(3, 1.0, "cup"), (2, 2.0, "kettle"), (1, 50.0, "pan")] {
        writer.upsert(point(key, x).with_field("body", body)).unwrap();
    }
    writer.commit().unwrap();
    let (searcher, near) = (index.searcher().unwrap(), Near::new("v", [0f32, 0.0]));
    let order = |by_distance, by_words| {
        let search = Search::of(near.clone().weight(by_distance)).and(Words::new("kettle").weight(by_words));
        numbers(&searcher.search(&search).unwrap())
    };
    assert_eq!(
        [order(1.0, 0.0), order(1.0, 0.01), order(1.0, 1.0), order(0.0, 1.0)],
        [[3, 2, 1], [3, 2, 1], [2, 3, 1], [2, 1, 3]]
    );
    // Words that no document has, or no words at all, leave the other part's order.
    for words in ["teapot", "", "(*:-"] {
        for fusion in [Fusion::Ranks, Fusion::Weights] {
            assert_eq!(
                numbers(&searcher.search(&Search::of(near.clone()).text(words).fuse(fusion)).unwrap()),
                [3, 2, 1]
            );
        }
    }
}

#[test]
fn ranks_fuse_through_long_ties_and_weights_of_zero() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    for key in 0..200 {
        let body = if key < 3 { "blue kettle" } else { "blue cup" };
        writer.upsert(point(key, 200.0 - key as f32).with_field("body", body)).unwrap();
    }
    writer.commit().unwrap();
    let (searcher, near) = (index.searcher().unwrap(), Near::new("v", [0f32, 0.0]));
    // All tie for the word, so the nearest lead and not those with the lowest keys.
    assert_eq!(numbers(&searcher.search(&Search::of(near.clone()).text("blue").limit(3)).unwrap()), [199, 198, 197]);

    let weightless = Search::of(near.weight(0.0)).text("kettle").fuse(Fusion::Ranks).limit(50);
    let pages = [0, 50, 100, 150].map(|offset| searcher.search(&weightless.clone().offset(offset)).unwrap()).concat();
    assert!(numbers(&pages).into_iter().eq((0..3).chain((3..200).rev())));
    assert_eq!((pages[2].score, pages[3].score, pages[3].parts[0].share), (1.0 / 11.0, 0.0, Some(0.0)));
}

#[test]
fn a_range_over_a_sum_measures_only_what_is_near() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    commit_points(&mut index.writer().unwrap(), 0..3000);
    let sum = Near::any("v", [[0f32, 0.0], [1.0, 0.0]]).by(Matching::Sum);
    let answer = index.searcher().unwrap().answer(&Search::of(sum).radius(9.0).exact().explain()).unwrap();
    let stages = answer.explanation.unwrap().stages;
    assert_eq!(numbers(&answer.hits), [0, 1, 2, 3, 4, 5]);
    assert!(stages.iter().find(|stage| stage.name == "measure v").unwrap().distances < 200, "{stages:?}");
}

#[test]
fn a_radius_may_be_a_reported_distance_zero_or_infinite() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    commit_points(&mut index.writer().unwrap(), 1..=30);
    let searcher = index.searcher().unwrap();
    let within = |radius| searcher.search(&Search::near("v", [0.1f32, 0.3]).radius(radius)).unwrap();
    assert_eq!(numbers(&within(2.5)), [1, 2]);
    assert_eq!(within(within(2.5)[1].distance), within(2.5));
    assert_eq!([0.0, -1.0, f64::INFINITY].map(|radius| within(radius).len()), [0, 0, 30]);
}

#[test]
fn every_kind_finds_nothing_where_the_filter_passes_nothing() {
    let ((library, _folder, searcher), queries) = (Library::build(90, 9), [vec![0.0; WIDTH], vec![0.5; WIDTH]]);
    for search in every_kind(&queries, &queries[1], &library.examples()) {
        let answer = searcher.answer(&search.clone().filter("owner:7").facet("book", 3)).unwrap();
        assert!(answer.hits.is_empty() && answer.facets[0].counts.is_empty());
        assert!(searcher.search(&search.limit(0)).unwrap().is_empty());
    }
    let (_folder, empty) = Library::default().twin();
    for fusion in [Fusion::Ranks, Fusion::Weights] {
        assert!(
            empty
                .search(&Search::near("v", &queries[0]).text("w1").fuse(fusion).distinct("v", 1.0))
                .unwrap()
                .is_empty()
        );
    }
}

#[test]
fn a_distance_with_a_direction_keeps_hits_apart_both_ways() {
    let (_folder, index) = new_index(schema(Similarity::vectors(Distance::Kl, 2)));
    let mut writer = index.writer().unwrap();
    // From one to the other is 0.64, and back is 1.61.
    let rows = [[0.99f32, 0.01], [0.5, 0.5]];
    rows.iter()
        .zip(0..)
        .for_each(|(row, key)| _ = writer.upsert(Document::new().with_key(key).with_object("v", row)).unwrap());
    writer.commit().unwrap();
    for (least, count) in [(0.6, 2), (1.0, 1)] {
        for row in &rows {
            assert_eq!(
                index.searcher().unwrap().search(&Search::near("v", row).distinct("v", least)).unwrap().len(),
                count
            );
        }
    }
}

#[test]
fn searches_that_make_no_sense_name_their_fault() {
    let (_, _folder, searcher) = Library::build(90, 9);
    let part = || Near::new("v", [0f32; WIDTH]);
    let near = || Search::of(part());
    let faults = [
        (Search::of(part().weight(-1.0)), "weight"),
        (Search::of(part().weight(f64::NAN)), "weight"),
        (Search::of(part().weight(0.0)).and(Words::new("w1").weight(0.0)), "all of its weights"),
        (Search::of(part().scale(0.0)), "scale"),
        (Search::of(part().by(Matching::Votes(0))), "vote"),
        (Search::of(Near::any("v", Vec::<Vec<f32>>::new())), "no object"),
        (Search::of(Near::any("v", vec![[0f32; WIDTH]; Search::MAX_OBJECTS + 1])), "over 65536 objects"),
        ((0..Search::MAX_PARTS).fold(near(), |search, _| search.and(part())), "65 parts"),
        (near().text("w1").fuse(Fusion::Distances), "fuse by weights"),
        (near().radius(f64::NAN), "radius"),
        (Search::words("w1").radius(1.0), "needs a similarity part"),
        (near().distinct("book", 1.0), "no similarity field \"book\""),
        (near().group_by("boook"), "boook"),
        (near().facet("boook", 3), "boook"),
        (near().rerank(part(), 20).offset(15).limit(10), "re-ranks only 20"),
        (near().rerank_with(20, |_| Ok(vec![1.0])), "1 scores for 20 hits"),
        (near().rerank_with(20, |hits| Ok(vec![f64::NAN; hits.len()])), "NaN"),
    ];
    faults.into_iter().for_each(|(search, words)| assert_refused(searcher.search(&search), &[words]));
    let failing = near().rerank_with(5, |_| Err(Box::new(std::fmt::Error)));
    assert!(matches!(searcher.search(&failing), Err(Error::Reranker(cause)) if cause.is::<std::fmt::Error>()));
}
