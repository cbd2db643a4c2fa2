//! Approximate lists: their pages, and their recall.

use std::collections::BTreeSet;

use fastrand::Rng;
use pivotry::{Document, Fusion, Hit, Matching, Near, Schema, Search, Searcher, Similarity, Words};

use super::model::{numbers, word};
use crate::support::{new_index, random_vector, schema};

const WIDTH: usize = 24;

fn kinds([query, other]: &[Vec<f32>; 2]) -> [Search<'_>; 9] {
    let near = || Search::near("v", query);
    [
        near(),
        near().filter("shelf:<50"),
        near().text("w7 w30"),
        near().and(Words::new("w7 w30").weight(0.5)),
        near().and(Near::new("v", other)).fuse(Fusion::Distances),
        Search::of(Near::any("v", [query, other]).by(Matching::Sum)),
        Search::of(Near::new("v", query).liked(1).disliked(2)),
        near().group_by("shelf"),
        near().distinct("v", 1.9),
    ]
}

fn in_pages(searcher: &Searcher, search: &Search, sizes: impl IntoIterator<Item = usize>) -> Vec<Hit> {
    sizes.into_iter().fold(Vec::new(), |mut hits, size| {
        hits.extend(searcher.search(&search.clone().offset(hits.len()).limit(size)).unwrap());
        hits
    })
}

fn shared(found: &[Hit], truth: &[Hit]) -> usize {
    BTreeSet::from_iter(numbers(found)).intersection(&BTreeSet::from_iter(numbers(truth))).count()
}

#[test]
fn approximate_pages_are_slices_of_one_list_that_meets_its_recall() {
    let schema = Schema::builder().integer_key("id").similar("v", Similarity::l2(WIDTH)).build().unwrap();
    let ((_folder, index), random) = (new_index(schema), &mut Rng::with_seed(1));
    let mut writer = index.writer().unwrap();
    for key in 0..100_000 {
        let document = Document::new().with_key(key).with_object("v", random_vector(random, WIDTH));
        let body = [(); 3].map(|()| word(random)).join(" ");
        writer.upsert(document.with_field("body", body).with_field("shelf", random.u32(..500))).unwrap();
        if key == 90_000 {
            writer.commit().unwrap();
        }
    }
    (100..100_000).step_by(50).for_each(|key| assert!(writer.delete(key).unwrap()));
    writer.commit().unwrap();
    let searcher = index.searcher().unwrap();

    const ROUNDS: usize = 6;
    let (mut found, mut in_range, mut shifted) = ([0; 9], (0, 0), 0);
    for _ in 0..ROUNDS {
        let queries = [(); 2].map(|()| random_vector(random, WIDTH));
        for (search, found) in kinds(&queries).into_iter().zip(&mut found) {
            let search = search.recall(0.8);
            let whole = searcher.search(&search.clone().limit(130)).unwrap();
            assert_eq!(BTreeSet::from_iter(numbers(&whole)).len(), 130);
            assert!(whole.is_sorted_by(|a, b| a.score >= b.score));
            assert_eq!(in_pages(&searcher, &search, [1, 9, 10, 25, 85]), whole, "{search:?}");
            *found += shared(&whole[..50], &searcher.search(&search.limit(50).exact()).unwrap());
        }
        let near = Search::near("v", &queries[0]).recall(0.8);
        // Searches that are fitted to their pages do disagree, so the lists above had something to hide.
        let [short, long] = [10, 130].map(|limit| searcher.search(&near.clone().limit(limit).single_page()).unwrap());
        shifted += usize::from(short != long[..10]);

        let truth = searcher.search(&near.clone().limit(200).exact()).unwrap();
        let range = near.radius(truth[199].distance);
        let (whole, paged) = (searcher.search(&range).unwrap(), in_pages(&searcher, &range, [30; 7]));
        assert_eq!(
            (paged.len(), shared(&paged, &whole), shared(&whole, &truth)),
            (whole.len(), whole.len(), whole.len())
        );
        in_range = (in_range.0 + whole.len(), in_range.1 + truth.len());
    }
    assert!(shifted > 0 && in_range.0 * 10 >= in_range.1 * 8, "{shifted} {in_range:?}");
    // Each distinct hit depends on those before it, so that list has no recall of its own.
    assert!(found[..8].iter().all(|&found| found * 100 >= 80 * 50 * ROUNDS), "{found:?} of {}", 50 * ROUNDS);
}

#[test]
fn a_sum_over_unrelated_vectors_takes_no_deep_search() {
    let ((_folder, index), random) = (new_index(schema(Similarity::cosine(WIDTH))), &mut Rng::with_seed(3));
    let mut writer = index.writer().unwrap();
    for key in 0..30_000 {
        writer.upsert(Document::new().with_key(key).with_object("v", random_vector(random, WIDTH))).unwrap();
    }
    writer.commit().unwrap();
    let (searcher, vectors) =
        (index.searcher().unwrap(), Vec::from_iter((0..60).map(|_| random_vector(random, WIDTH))));
    let feedback = Vec::from_iter((0..20).map(|key| Near::like("v", key).liked(key + 20).disliked(key + 40)));
    for parts in [feedback, Vec::from_iter(vectors.chunks(3).map(|three| Near::any("v", three).by(Matching::Sum)))] {
        let (mut found, mut distances) = (0, 0);
        for search in parts.into_iter().map(Search::of) {
            let answer = searcher.answer(&search.clone().explain()).unwrap();
            let stages = answer.explanation.unwrap().stages;
            distances += stages.iter().find(|stage| stage.name == "measure v").unwrap().distances;
            found += shared(&answer.hits, &searcher.search(&search.exact()).unwrap());
        }
        assert!(found >= 190 && distances < 20 * 1_500, "{found} of 200, by {distances} distances");
    }
}

#[test]
fn pages_reach_every_document_once_through_ties_and_misses() {
    let ((_folder, index), random) = (new_index(schema(Similarity::l2(WIDTH))), &mut Rng::with_seed(2));
    let (rows, mut keys) = (Vec::from_iter((0..3000).map(|_| random_vector(random, WIDTH))), Vec::from_iter(0..12_000));
    let mut writer = index.writer().unwrap();
    random.shuffle(&mut keys);
    for (place, &key) in keys.iter().enumerate() {
        // The first row has 3,002 copies, and the others have three.
        let row = &rows[if place < 9000 { place % 3000 } else { 0 }];
        writer.upsert(Document::new().with_key(key).with_object("v", row)).unwrap();
    }
    writer.commit().unwrap();
    let searcher = index.searcher().unwrap();
    keys.sort_unstable();
    for query in [&rows[0], &random_vector(random, WIDTH)] {
        let search = Search::near("v", query).recall(0.5);
        let mut paged = numbers(&in_pages(&searcher, &search, [7, 7, 20, 66, 900, 5000, 5000, 5000]));
        paged.sort_unstable();
        assert_eq!(paged, keys);
        let everything = search.limit(usize::MAX);
        assert_eq!(searcher.search(&everything).unwrap(), searcher.search(&everything.exact()).unwrap());
    }
    let copies = Search::near("v", &rows[0]).recall(0.8);
    assert_eq!(in_pages(&searcher, &copies, [10; 12]), searcher.search(&copies.limit(120)).unwrap());
    assert!(searcher.search(&Search::near("v", &rows[0]).limit(3000)).unwrap().iter().all(|hit| hit.distance == 0.0));
}
