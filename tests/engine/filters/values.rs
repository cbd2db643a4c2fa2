//! Facets, groups and a choice of fields.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use pivotry::{Document, Filter, Search};
use serde_json::{Value, json};

use super::Records;
use crate::support::*;

#[test]
fn facets_and_groups_match_brute_force() {
    let long = |last: u32| json!(format!("{}{last}", "é".repeat(32)));
    // In rising order.
    let ladder = json!([
        false,
        true,
        -1e300,
        i64::MIN + 1,
        -1.5,
        0,
        u64::MAX - 1,
        "2026-01-31T03:00+04:00",
        "2026-01-31",
        "",
        "a"
    ]);
    let ladder = Vec::from_iter(ladder.as_array().unwrap().iter().cloned().chain((10..40).map(long)));
    let (mut random, mut records, mut documents) = (Rng::with_seed(4), Records::of(json!([])), BTreeMap::new());
    for key in 0..400 {
        let places = Vec::from_iter((0..random.u8(..4)).map(|_| random.usize(..ladder.len())));
        let values = Vec::from_iter(places.iter().map(|&place| &ladder[place]));
        records.add(&json!({"a": {"x": values}, "first": values.first()})).unwrap();
        documents.insert(key, places);
        if key % 5 == 4 {
            let doomed = random.i64(0..key);
            records.writer.delete(doomed).unwrap();
            documents.remove(&doomed);
        }
        if key % 150 == 99 {
            records.commit(json!([]));
        }
    }
    let searcher = records.index.searcher().unwrap();
    for (keys_from, most) in [(0, 100), (0, 7), (90, 1), (360, 9), (398, 2), (400, 3)] {
        let (mut counts, search) = (BTreeMap::new(), Search::matching(Filter::range("id", keys_from..)).limit(999));
        for (_, places) in documents.range(keys_from..) {
            BTreeSet::from_iter(places).into_iter().for_each(|&place| *counts.entry(place).or_insert(0) += 1);
        }
        let mut expected = Vec::from_iter(counts.into_iter().map(|(place, count)| (ladder[place].clone(), count)));
        expected.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        expected.truncate(most);
        let answer = searcher.answer(&search.facet("a.x", most).facet("id", most).group_by("first")).unwrap();
        let mut seen = BTreeSet::new();
        let leaders =
            documents.range(keys_from..).filter(|(_, places)| places.first().is_none_or(|&first| seen.insert(first)));
        assert_eq!(keys(&answer.hits), integers(leaders.map(|(key, _)| *key)));
        assert_eq!(answer.facets[0].counts, expected);
        let lowest = documents.range(keys_from..).take(most).map(|(key, _)| (json!(key), 1));
        assert_eq!(answer.facets[1].counts, Vec::from_iter(lowest));
    }
    assert_refused(searcher.answer(&Search::matching("*").facet("a.y", 1)), &["\"a.y\""]);
}

#[test]
fn only_the_chosen_fields_come_back() {
    let records = Records::of(json!([
        {"title": "pot", "size": {"width": 1, "depth": 2}, "size.mass": 3, "parts": [{"n": 1, "m": 2}, {"m": 3}, 4], "sized": 5},
        {"other": 1},
    ]));
    let searcher = records.index.searcher().unwrap();
    let hit = searcher.search(&Search::matching("id:0")).unwrap().remove(0);
    let fields = |names: &[&str]| Value::Object(searcher.select(&hit, names).unwrap().fields().clone());
    assert_eq!(fields(&["title", "other", "id"]), json!({"title": "pot"}));
    assert_eq!(fields(&["size"]), json!({"size": {"width": 1, "depth": 2}, "size.mass": 3}));
    assert_eq!(fields(&["size.depth", "parts.n"]), json!({"size": {"depth": 2}, "parts": [{"n": 1}]}));
    assert_eq!(searcher.select(&hit, ["v", "v"]).unwrap(), point(0, 0.0));
    assert_eq!(searcher.select(&hit, ["title"]).unwrap(), Document::new().with_key(0).with_field("title", "pot"));
    assert_refused(searcher.select(&hit, ["titel"]), &["\"titel\""]);
}
