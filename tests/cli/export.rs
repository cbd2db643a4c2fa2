//! `pivotry export`

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, points_on_a_line};

fn with_surrogate_index() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("points.jsonl", points_on_a_line(200));
    sandbox.succeed("add ix points.jsonl --key id --similar v=l2:surrogate-text");
    sandbox
}

fn export(sandbox: &Sandbox) -> Vec<Value> {
    let count = sandbox.json("export ix out.jsonl --surrogate v")["exported"].clone();
    let text = fs::read_to_string(sandbox.path("out.jsonl")).unwrap();
    assert_eq!(count, text.lines().count());
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_live_object_has_a_text_that_later_adds_do_not_change() {
    let sandbox = with_surrogate_index();
    let text_of = |lines: &[Value], key: i64| -> Vec<Value> {
        lines.iter().filter(|line| line["key"] == key).map(|line| line["text"].clone()).collect()
    };
    let before = export(&sandbox);
    assert_eq!(before.len(), 200);
    assert_ne!(text_of(&before, 0), text_of(&before, 199));

    sandbox.write("more.jsonl", "{\"id\": 500, \"v\": [[0, 0], [199, 0]]}\n{\"id\": 501}\n");
    sandbox.succeed("add ix more.jsonl");
    sandbox.succeed("delete ix 7");
    let after = export(&sandbox);
    assert_eq!((after.len(), text_of(&after, 7)), (201, Vec::new()));
    assert_eq!(text_of(&after, 500), [text_of(&before, 0), text_of(&before, 199)].concat());
    assert_eq!(sandbox.json("stats ix")["fields"][0]["similarity"]["pivots"], json!(64));
}

#[test]
fn a_failure_leaves_every_file_as_it_was() {
    let sandbox = with_surrogate_index();
    sandbox.fail("export ix ix/meta.json --surrogate v", &["meta.json", "index's folder"]);
    sandbox.fail("export ix ix --surrogate v", &["not a file"]);
    sandbox.fail("export ix out.jsonl --surrogate w", &["\"w\"", "\"v\""]);
    assert_eq!(sandbox.documents("ix"), 200);

    sandbox.write("out.jsonl", "kept");
    sandbox.succeed("add plain points.jsonl --similar v=l2");
    sandbox.fail("export plain out.jsonl --surrogate v", &["\"v\"", "surrogate-text"]);
    assert_eq!(fs::read_to_string(sandbox.path("out.jsonl")).unwrap(), "kept");
    assert_eq!(sandbox.names(), ["ix", "out.jsonl", "plain", "points.jsonl"]);
}

#[test]
fn a_bad_object_in_the_sample_is_refused_by_line() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.jsonl", points_on_a_line(5) + "{\"v\": [1]}\n");
    sandbox.fail("add ix bad.jsonl --similar v=l2:surrogate-text", &["bad.jsonl: line 6", "\"v\"", "takes 2"]);
    sandbox.fail("add ix bad.jsonl --similar v=quadratic:surrogate-text", &["invalid schema", "needs a matrix"]);
}

#[test]
fn an_array_refuses_what_it_cannot_hold() {
    let sandbox = Sandbox::with_index(&points_on_a_line(2));
    for (record, words) in [(r#"{"id": 5}"#, "key 5 has 0"), (r#"{"id": 5, "v": [[1, 2], [3, 4]]}"#, "has 2")] {
        sandbox.write("odd.jsonl", record);
        sandbox.succeed("add ix odd.jsonl");
        sandbox.fail("export ix out.npy", &["\"v\"", words, ".jsonl"]);
    }
    sandbox.succeed("add words first.jsonl --similar name=levenshtein");
    sandbox.fail("export words out.npy", &["dense vectors", "no field"]);
    sandbox.fail("export words out.npy --field name", &["dense vectors", "\"name\""]);
    assert_eq!(sandbox.names(), ["first.jsonl", "ix", "odd.jsonl", "words"]);
}

#[test]
fn a_file_that_was_not_named_is_replaced_only_if_an_export_wrote_it() {
    let sandbox = Sandbox::with_index(&points_on_a_line(2));
    for (name, flag) in [("out.schema.toml", "--schema"), ("out.records.jsonl", "--records")] {
        sandbox.write(name, "mine");
        sandbox.fail("export ix out.npy", &[name, flag]);
        assert_eq!((sandbox.read(name).as_str(), sandbox.names().len()), ("mine", 3));
        fs::remove_file(sandbox.path(name)).unwrap();
    }
    sandbox.write("out.schema.toml", "mine");
    let files = json!({"exported": 2, "records": "out.records.jsonl", "array": "out.npy", "schema": "out.schema.toml"});
    assert_eq!(sandbox.json("export ix out.npy --schema out.schema.toml"), files);
    let (code, _, stderr) = sandbox.run("export ix out.npy");
    assert_eq!((code, stderr.matches("warning: replaced out.").count()), (0, 2), "{stderr}");

    sandbox.fail("export ix new.jsonl --schema ix/schema.toml", &["ix/schema.toml", "index's folder"]);
    assert_eq!(sandbox.run("export ix new.jsonl --schema ix/../new.jsonl").0, 2);
    assert_eq!(sandbox.names(), ["first.jsonl", "ix", "out.npy", "out.records.jsonl", "out.schema.toml"]);
}

#[test]
fn pinned_pivots_that_were_tampered_with_never_crash_an_add() {
    for (distance, object) in [
        ("l2", "[1, 2]"),
        ("hamming", "[1, 2]"),
        ("levenshtein", "\"ab\""),
        ("tree-edit", "\"{a{b}}\""),
        ("jaccard", "[1, 2]"),
        ("dot", r#"{"indices": [1], "values": [1]}"#),
        ("hausdorff", "[[1, 2]]"),
        ("sqfd", "[[1, 2]]"),
    ] {
        for pivot in ["", "/w==", "//////////8=", "not Base64"] {
            let sandbox = Sandbox::new();
            sandbox.write("rows.jsonl", format!("{{\"v\": {object}}}"));
            sandbox.write("schema.toml", format!("similar.v.pinned-pivots = ['{pivot}']"));
            let (code, _, stderr) =
                sandbox.run(&format!("add ix rows.jsonl --schema schema.toml --similar v={distance}:surrogate-text"));
            assert!(code == 0 || (code == 1 && stderr.contains("\"v\"")), "{distance} {pivot:?}: {stderr}");
        }
    }
}
