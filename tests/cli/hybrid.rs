//! `pivotry search` with several parts, and the steps after them.

use serde_json::{Value, json};

use crate::npy;
use crate::sandbox::{Sandbox, hit_keys};

pub fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    let records = [
        json!({"id": 1, "v": [1, 0], "name": "cup", "brand": "acme", "note": "a <b>white</b> cup"}),
        json!({"id": 2, "v": [2, 0], "name": "kettle", "brand": "acme", "note": "boils water"}),
        json!({"id": 3, "v": [[9, 0], [3, 0]], "name": "kettles", "brand": "bolt"}),
        json!({"id": 4, "v": [8, 0], "name": "pan", "brand": "bolt", "note": "holds water or milk"}),
        json!({"id": 5, "note": "water"}),
    ];
    sandbox.write("shop.json", json!(records).to_string());
    sandbox.succeed("add ix shop.json --key id --similar v=l2 --similar name=levenshtein");
    sandbox
}

#[test]
fn parts_fuse_by_rank_or_by_weight_and_each_hit_shows_them() {
    let sandbox = shop();
    let answer = sandbox.json("search ix --near v=[0,0] --text water --fields brand");
    assert_eq!(hit_keys(&answer), json!([2, 4, 1, 5, 3]));
    let [near, words] = [0, 1].map(|part| &answer["hits"][0]["parts"][part]);
    let matches = json!([{"object": 0, "distance": 2.0}]);
    assert_eq!(
        *near,
        json!({"part": "v", "score": 1.0 / 3.0, "distance": 2.0, "rank": 2, "share": 1.0 / 12.0, "matches": matches})
    );
    assert_eq!((&words["part"], &words["rank"], &words["distance"]), (&json!("text"), &json!(2), &Value::Null));
    assert_eq!((&answer["hits"][3]["distance"], &answer["hits"][4]["object"]), (&Value::Null, &json!(1)));

    let first = |flags: &str| sandbox.keys(&format!("search ix --near v=[0,0] -k 1 {flags}"));
    assert_eq!(first("--text water --weight text=0"), json!([1]));
    assert_eq!(first("--text water --weight v=0"), json!([5]));
    assert_eq!(first("--text water --filter brand:bolt --filter id:<4"), json!([3]));
    assert_eq!(first("--near name=kettle --fuse distances"), json!([2]));
    assert_eq!(first("--rerank name=pans"), json!([4]));
    assert_eq!(first("--rerank name=pans --candidates 3"), json!([1]));
}

#[test]
fn examples_join_the_parts() {
    let sandbox = shop();
    let parts = |flags: &str| {
        let answer = sandbox.json(&format!("search ix {flags}"));
        Value::from_iter(answer["hits"][0]["parts"].as_array().unwrap().iter().map(|part| part["part"].clone()))
    };
    assert_eq!(parts("--like 2 --text water"), json!(["v", "name", "text"]));
    assert_eq!(parts("--like 2 --near v=[0,0]"), json!(["v"]));
    assert_eq!(parts("--like 2 --rerank name"), json!(["v", "rerank:name"]));
    assert_eq!(sandbox.keys("search ix --like 2 --like-field v"), json!([1, 3, 4]));
    assert_eq!(sandbox.keys("search ix --near v=[5.2,0] --dislike 1"), json!([4, 3, 2]));
    sandbox.fail("search ix --like 5", &["document 5", "no object"]);
}

#[test]
fn a_query_has_several_objects_from_flags_or_from_a_file() {
    let sandbox = shop();
    sandbox.write("q.jsonl", r#"{"v": [[1, 0], [9, 0]]}"#);
    sandbox.write("q.npy", npy::floats("(1, 2, 2)", [1.0, 0.0, 9.0, 0.0]));
    for query in ["--near v=[1,0] --near v=[9,0]", "--near v=[[1,0],[9,0]]", "--queries v=q.jsonl", "--queries v=q.npy"]
    {
        assert_eq!(sandbox.keys(&format!("search ix {query}")), json!([1, 3, 2, 4]));
        assert_eq!(sandbox.keys(&format!("search ix {query} --match sum")), json!([3, 1, 2, 4]));
        assert_eq!(sandbox.json(&format!("search ix {query} --match votes"))["hits"][0]["score"], json!(2.0));
    }
}

#[test]
fn the_list_is_cut_thinned_counted_and_explained() {
    let sandbox = shop();
    let keys = |flags: &str| sandbox.keys(&format!("search ix --near v=[0,0] {flags}"));
    assert_eq!(keys("--radius 3"), json!([1, 2, 3]));
    assert_eq!(keys("--radius 3 --text water"), json!([2, 1, 3]));
    assert_eq!(keys("--group-by brand"), json!([1, 3]));
    assert_eq!(keys("--distinct name=2"), json!([1, 2, 4]));
    let answer = sandbox.json("search ix --near v=[0,0] --radius 3 -k 1 --facet brand --explain");
    assert_eq!(answer["facets"], json!({"brand": [{"value": "acme", "count": 2}, {"value": "bolt", "count": 1}]}));
    assert!(answer["explain"]["stages"].as_array().unwrap().iter().any(|stage| stage["distances"].as_u64() >= Some(5)));
    let text = sandbox.succeed("search ix --near v=[0,0] --text water --explain");
    assert!(["Plan", "reciprocal rank", "postings", "search v"].iter().all(|words| text.contains(words)), "{text}");
    sandbox.fail("search ix --near v=[0,0] --deadline 1e-9", &["deadline"]);
}

#[test]
fn long_integers_and_codes_stay_apart_and_members_can_be_shown() {
    let long = ["123456789012345678901234567890", "3402823669209384634633746074317682114550"];
    let values = long.iter().flat_map(|digits| [digits.to_string(), digits.trim_end_matches('0').to_owned() + "1"]);
    let values = Vec::from_iter(values.chain(["1000".to_owned(), "\"1e3\"".to_owned()]));
    let record = |(id, value)| format!(r#"{{"id": {id}, "v": [0], "acl": {value}, "items": [{{"a": {id}}}]}}"#);
    let sandbox = Sandbox::with_index(&String::from_iter(values.iter().enumerate().map(record)));
    for (id, value) in values.iter().enumerate() {
        assert_eq!(sandbox.keys(&format!("search ix --filter acl:{value}")), json!([id]));
    }
    assert_eq!(sandbox.keys(&format!("search ix --filter acl:>{}", long[0])), json!([1, 2, 3]));
    let answer = sandbox.json("search ix --filter * --group-by acl --facet acl --fields items.a");
    assert_eq!(
        (hit_keys(&answer), answer["facets"]["acl"][2]["value"].to_string()),
        (json!([0, 1, 2, 3, 4, 5]), values[1].clone())
    );
    assert_eq!(answer["hits"][1]["fields"], json!({"items.a": [1]}));
    sandbox.fail("search ix --filter * --facet items", &["\"items\" holds objects"]);
}

#[test]
fn snippets_mark_the_words() {
    let sandbox = shop();
    let snippets = sandbox.json("search ix --text milk --snippets")["hits"][0]["snippets"].take();
    assert_eq!(
        snippets,
        json!([{"field": "note", "text": "holds water or milk", "highlights": [{"start": 15, "end": 19}],
        "cut_before": false, "cut_after": false}])
    );
    assert!(sandbox.succeed("search ix --text white --snippets").contains("a <b>[white]</b> cup"));
}

#[test]
fn calls_that_are_wrong_for_any_index_exit_with_2() {
    let sandbox = shop();
    for flags in [
        "--text a --weight v=1",
        "--text a --weight text=-1",
        "--text a --weight text=0",
        "--text a --radius 1",
        "--like 1 --votes 2",
        "--text a --dislike 1",
        "--near v=[0,0] --radius nan",
        "--near v=[0,0] --distinct v=nan",
        "--near v=[0,0] --radius 1 --out k.npy",
        "--near v=[0,0] --rerank name",
        "--near v=[0,0] --rerank name=a -k 101",
        "--near v=[0,0] --text a --fuse distances",
        "--near v=[0,0] --snippets",
    ] {
        assert_eq!(sandbox.run(&format!("search ix {flags}")).0, 2, "{flags}");
    }
}
