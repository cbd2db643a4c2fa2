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
