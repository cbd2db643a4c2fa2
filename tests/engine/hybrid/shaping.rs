//! The steps after the ranking.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use pivotry::{Error, Near, Search, Words};
use serde_json::json;

use super::model::{Costs, Library, WIDTH, assert_best, colour, number, numbers, ranked};
use super::{by_distance, by_score, every_kind, for_each_case};
use crate::support::assert_refused;

#[test]
fn a_radius_includes_its_bound_and_lifts_the_limit() {
    for_each_case(|case| {
        let (query, text) = (case.vector(), case.text());
        let nearest = case.ask(Search::near("v", &query));
        let in_range = Search::near("v", &query).radius(nearest[nearest.len() - 1].distance).filter(&case.filter);
        assert_eq!(case.searcher.search(&in_range).unwrap(), nearest);
        assert_eq!(case.searcher.search(&in_range.clone().limit(3)).unwrap(), nearest[..nearest.len().min(3)]);
        // Words rank the documents in range, and bring no others.
        let fused = case.searcher.search(&in_range.text(&text)).unwrap();
        assert_eq!(BTreeSet::from_iter(numbers(&fused)), BTreeSet::from_iter(numbers(&nearest)));
    });
}

#[test]
fn a_group_has_its_best_document_and_one_without_a_value_stands_alone() {
    for_each_case(|case| {
        let (query, text) = (case.vector(), case.text());
        for (search, costs) in
            [(Search::near("v", &query), case.passing.near("v", &query)), (Search::words(&text), case.words(&text))]
        {
            let mut taken = BTreeSet::new();
            let best =
                ranked(&costs).into_iter().filter(|key| case.all.0[key].book.is_none_or(|book| taken.insert(book)));
            assert_eq!(numbers(&case.ask(search.group_by("book"))), Vec::from_iter(best.take(case.limit)));
        }
        let owners = BTreeSet::from_iter(case.passing.0.values().map(|record| record.owner));
        assert_eq!(case.ask(Search::near("v", &query).group_by("owner")).len(), owners.len().min(case.limit));
    });
}

#[test]
fn distinct_hits_keep_their_distance() {
    for_each_case(|case| {
        let (query, mut kept) = (colour(case.random), Vec::<i64>::new());
        for key in ranked(&case.passing.near("w", &query)) {
            let is_far =
                |other: &i64, own: &Vec<f32>| case.all.0[other].nearest("v", own).is_none_or(|best| best.0 >= 0.6);
            if kept.len() < case.limit
                && kept.iter().all(|other| case.all.0[&key].passages.iter().all(|own| is_far(other, own)))
            {
                kept.push(key);
            }
        }
        assert_eq!(numbers(&case.ask(Search::near("w", &query).distinct("v", 0.6))), kept);
    });
}

#[test]
fn facets_count_the_whole_list() {
    for_each_case(|case| {
        let (query, text) = (case.vector(), case.text());
        let (near, words) = (case.passing.near("v", &query), case.words(&text));
        let lists: [(Search, Vec<&i64>); 4] = [
            (Search::default(), case.passing.0.keys().collect()),
            (Search::words(&text).group_by("owner"), words.keys().collect()),
            (Search::near("v", &query).text(&text), near.keys().chain(words.keys()).collect()),
            (Search::near("v", &query).radius(0.9), near.keys().filter(|key| near[key] <= 0.9).collect()),
        ];
        for (search, keys) in lists {
            let mut counts = BTreeMap::<u32, u64>::new();
            BTreeSet::from_iter(keys)
                .into_iter()
                .filter_map(|key| case.all.0[key].book)
                .for_each(|book| *counts.entry(book).or_default() += 1);
            let mut counts = Vec::from_iter(counts.into_iter().map(|(book, count)| (json!(book), count)));
            counts.sort_by_key(|&(_, count)| u64::MAX - count);
            counts.truncate(8);
            let answer = case.searcher.answer(&search.filter(&case.filter).limit(case.limit).facet("book", 8)).unwrap();
            assert_eq!(answer.facets[0].counts, counts);
        }
    });
}

#[test]
fn candidates_are_ranked_again_by_a_field_by_words_or_by_a_function() {
    for_each_case(|case| {
        let (query, shade, text, count) = (case.vector(), colour(case.random), case.text(), 2 * case.limit + 20);
        let mut candidates = ranked(&case.passing.near("v", &query));
        candidates.truncate(count);
        let among = |costs: Costs| Costs::from_iter(costs.into_iter().filter(|(key, _)| candidates.contains(key)));
        let first = || Search::near("v", &query);

        // Those that lack the field or the words come last.
        let (costs, hits) =
            (among(case.all.near("w", &shade)), case.ask(first().rerank(Near::new("w", &shade), count)));
        assert_eq!(hits.len(), case.limit.min(candidates.len()));
        assert_best(&hits[..hits.len().min(costs.len())], &costs, case.limit, by_distance);
        let (costs, hits) = (among(case.words(&text)), case.ask(first().rerank(Words::new(&text), count)));
        let mut expected = candidates.clone();
        expected.sort_by_key(|key| costs.get(key).map_or(0, |cost| (cost * 1e6) as i64));
        assert_eq!(numbers(&hits), expected[..hits.len()]);

        let hits = case.ask(first().rerank_with(count, |hits| Ok(hits.iter().map(|hit| number(hit) as f64).collect())));
        assert_best(&hits, &candidates.iter().map(|&key| (key, -key as f64)).collect(), case.limit, by_score);
    });
}

#[test]
fn an_explanation_has_the_plan_and_each_stage() {
    let (library, _folder, searcher) = Library::build(300, 7);
    let search = Search::near("v", [0f32; WIDTH]).text("w1").filter("owner:1").facet("book", 3);
    assert!(searcher.answer(&search).unwrap().explanation.is_none());
    let explanation = searcher.answer(&search.explain()).unwrap().explanation.unwrap();
    let own = library.of_owner(1);
    for words in [&format!("{} documents", own.0.len()), "reciprocal rank", "\"v\" by l2", "BM25"] {
        assert!(explanation.plan.iter().any(|line| line.contains(words)), "{explanation:?} lacks {words}");
    }
    let stage = |name: &str| explanation.stages.iter().find(|stage| stage.name == name).unwrap();
    assert_eq!(stage("search v").distances, own.0.values().map(|record| record.passages.len() as u64).sum::<u64>());
    assert!(stage("search words").postings > Some(0) && stage("facet book").runs == 1);
    assert!(explanation.stages.iter().map(|stage| stage.time).sum::<Duration>() <= explanation.time);
}

#[test]
fn a_passed_deadline_is_an_error_and_a_far_one_changes_nothing() {
    let ((library, _folder, searcher), queries) = (Library::build(300, 8), [vec![0.0; WIDTH], vec![0.5; WIDTH]]);
    for search in every_kind(&queries, &queries[1], &library.examples()) {
        assert!(matches!(searcher.search(&search.clone().deadline(Duration::ZERO)), Err(Error::DeadlinePassed(_))));
        assert_eq!(
            searcher.search(&search.clone().deadline(Duration::MAX)).unwrap(),
            searcher.search(&search).unwrap()
        );
    }
    let slow = Search::words("w1").deadline(Duration::from_millis(20)).rerank_with(10, |hits| {
        std::thread::sleep(Duration::from_millis(25));
        Ok(vec![0.0; hits.len()])
    });
    assert_refused(searcher.search(&slow), &["deadline", "20ms"]);
}
