//! `merge` and `reindex`.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, points_on_a_line};

fn settings(sandbox: &Sandbox, field: usize) -> Value {
    sandbox.json("stats ix")["fields"][field]["similarity"].clone()
}

#[test]
fn merge_leaves_one_segment_and_stats_shows_each() {
    let sandbox = Sandbox::with_index(&points_on_a_line(50));
    sandbox.write("more.jsonl", r#"{"id": 7, "v": [70, 0]}"#);
    sandbox.succeed("add ix more.jsonl");
    let (stats, table, before) = (sandbox.json("stats ix"), sandbox.succeed("stats ix"), sandbox.contents("ix"));
    let segments = stats["segment_list"].as_array().unwrap();
    let counts = Value::from_iter(segments.iter().map(|segment| json!([segment["documents"], segment["deleted"]])));
    assert_eq!(counts, json!([[49, 1], [1, 0]]));
    // Once among the segments, and once for the field.
    assert!(
        segments.iter().all(|segment| table.matches(&segment["id"].as_str().unwrap()[..8]).count() == 2),
        "{table}"
    );

    let (merged, stats) = (sandbox.json("merge ix"), sandbox.json("stats ix"));
    assert_eq!(merged, json!({"documents": 50, "segments": 1, "bytes": stats["bytes"]}));
    assert_eq!((&stats["deleted"], sandbox.contents("ix")), (&json!(0), before));
}

#[test]
fn purge_leaves_no_byte_of_a_deleted_document() {
    let sandbox = Sandbox::new();
    let secret = "qzjxkvw";
    let words = (0..40).map(|number| format!("word {number}\n"));
    sandbox.write("words.txt", String::from_iter(words) + secret);
    sandbox.succeed("add ix words.txt --similar v=levenshtein:napp");
    let holds_secret = || {
        let mut files = fs::read_dir(sandbox.path("ix")).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap());
        files.any(|bytes| bytes.windows(secret.len()).any(|window| window == secret.as_bytes()))
    };
    sandbox.succeed("delete ix 40");
    assert!(holds_secret());
    assert_eq!(sandbox.json("merge ix --purge")["documents"], 40);
    assert!(!holds_secret());
}

#[test]
fn reindex_changes_what_is_named_and_keeps_the_rest() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.jsonl", points_on_a_line(100));
    sandbox.write("schema.toml", "[similar.v]\nelement = 'u8'\npermutations = { prefix = 2 }");
    sandbox.succeed(
        "add ix rows.jsonl --schema schema.toml --similar v=l2:napp --similar name=levenshtein:surrogate-text",
    );
    sandbox.succeed("delete ix 0 50 99");
    let texts = || {
        sandbox.succeed("export ix texts.jsonl --surrogate name");
        sandbox.read("texts.jsonl").lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>()
    };
    let (documents, texts_before, mut expected) = (sandbox.contents("ix"), texts(), settings(&sandbox, 0));

    assert_eq!(sandbox.json("reindex ix --similar v=dot --compact")["documents"], 97);
    (expected["distance"], expected["compact"]) = (json!("dot"), json!(true));
    assert_eq!((settings(&sandbox, 0), &settings(&sandbox, 1)["compact"]), (expected, &json!(true)));
    assert_eq!(sandbox.keys("search ix --near v=[1,0] -k 2 --exact"), json!([98, 97]));
    assert_eq!(texts(), texts_before);

    sandbox.write("schema.toml", "[similar.v]\nelement = 'f16'\ncompact = false");
    sandbox.succeed("reindex ix --similar v=l1:surrogate-text");
    assert_eq!(sandbox.json("export ix texts.jsonl --surrogate v")["exported"], 97);
    assert_eq!(sandbox.contents("ix"), documents);
    sandbox.succeed("reindex ix --schema schema.toml --similar v=l1:auto");
    assert_eq!(
        settings(&sandbox, 0),
        json!({"distance": "l1", "kind": "vector", "width": 2, "element": "f16", "method": "auto"})
    );
    sandbox.succeed("add ix rows.jsonl");
    sandbox.fail("get ix 99", &["no document"]);
}

#[test]
fn reindex_makes_similarity_fields_of_ordinary_ones_and_drops_fields() {
    let sandbox = Sandbox::with_index(
        r#"{"id": 1, "v": [1], "name": "kettle", "terms": {"indices": [3], "values": [1]}, "w": null, "price": 1}
           {"id": 2, "v": [2], "name": ["teapot", "pot"], "w": [0.1, 2], "stock": 3}"#,
    );
    let similar = "--similar name=levenshtein:surrogate-text --similar terms=dot --similar w=l2";
    sandbox.succeed(&format!("reindex ix {similar} --drop v --drop price"));
    sandbox.succeed("export ix out.jsonl");
    assert_eq!(
        sandbox.read("out.jsonl"),
        "{\"id\":1,\"name\":\"kettle\",\"terms\":{\"indices\":[3],\"values\":[1.0]}}\n\
         {\"id\":2,\"stock\":3,\"name\":[\"teapot\",\"pot\"],\"w\":[0.1,2.0]}\n"
    );
    assert_eq!(sandbox.keys("search ix --near name=pit"), json!([2, 1]));
    assert_eq!(sandbox.keys("search ix --near w=[0,0] --filter stock:3"), json!([2]));
    sandbox.fail("search ix --near v=[1]", &["no similarity field \"v\""]);
}

#[test]
fn a_reindex_that_is_refused_names_the_cause_and_changes_nothing() {
    let sandbox = Sandbox::with_index(
        r#"{"id": 1, "v": [1], "name": "a", "w": [1]}
           {"id": 2, "v": [-2], "name": 5, "w": [1, 2]}"#,
    );
    sandbox.write("key.toml", "key = 'name'");
    let before = sandbox.json("stats ix");
    for (flags, words) in [
        ("--similar name=levenshtein", &["key 2", "\"name\"", "expected a string"][..]),
        ("--similar w=l2", &["key 2", "\"w\"", "takes 1"]),
        ("--similar v=kl", &["key 2", "\"v\""]),
        ("--similar v=levenshtein", &["key 1", "\"v\""]),
        ("--similar absent=l2", &["no document", "\"absent\""]),
        ("--similar id=l2", &["\"id\" is the key"]),
        ("--drop id", &["\"id\" is the key"]),
        ("--drop nme", &["no document", "\"nme\""]),
        ("--schema key.toml", &["cannot change"]),
    ] {
        sandbox.fail(&format!("reindex ix {flags}"), words);
        assert_eq!(sandbox.json("stats ix"), before, "{flags}");
    }
}
