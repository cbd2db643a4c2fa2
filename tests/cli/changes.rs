//! Updates, new fields, markers, filters and second writers.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use pivotry::{Document, Index};
use serde_json::{Value, json};

use crate::npy;
use crate::sandbox::{Sandbox, hit_keys, points_on_a_line};

#[test]
fn an_update_changes_only_the_given_fields() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    sandbox.write(
        "changes.jsonl",
        r#"{"id": 0, "price": 5} {"id": 1, "v": null} {"id": 2, "v": [7, 0], "name": null}
           {"id": 3, "v": [3, 0]} {"id": 3, "name": "new"}"#,
    );
    let (code, stdout, stderr) = sandbox.run("add ix changes.jsonl --update --json");
    assert_eq!((code, stdout.trim(), stderr.as_str()), (0, r#"{"added":1,"replaced":4,"skipped":0}"#, ""));
    let expected = json!([
        {"id": 0, "name": "point 0", "price": 5, "v": [0.0, 0.0]},
        {"id": 1, "name": "point 1"},
        {"id": 2, "name": null, "v": [7.0, 0.0]},
        {"id": 3, "name": "new", "v": [3.0, 0.0]},
    ]);
    assert_eq!(
        Value::from_iter(sandbox.json_lines("get ix 0 1 2 3").iter().map(|line| line["fields"].clone())),
        expected
    );
    assert_eq!(sandbox.keys("search ix --near v=[0,0]"), json!([0, 3, 2]));
    assert_eq!(sandbox.keys("search ix --filter price:5"), json!([0]));
}

#[test]
fn an_update_of_automatic_keys_needs_them_in_a_field() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.npy", npy::floats("(2, 1)", [1.0, 2.0]));
    sandbox.succeed("add ix rows.npy --similar v=l2");
    sandbox.write("names.jsonl", r#"{"row": 1, "name": "two"}"#);
    sandbox.fail("add ix names.jsonl --update", &["--key"]);
    sandbox.fail("add ix names.jsonl --key row", &["automatic"]);
    sandbox.fail("add ix names.jsonl --update --key id", &["names.jsonl: line 1", "\"id\" is missing"]);
    sandbox.succeed("add ix names.jsonl --update --key row");
    assert_eq!(sandbox.json("get ix 1")["fields"], json!({"name": "two", "v": [2.0]}));
}

#[test]
fn a_new_similarity_field_comes_with_the_commit_or_not_at_all() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    sandbox.write("ids.jsonl", "{\"id\": 2}\n{\"id\": 0}");
    sandbox.write("w.npy", npy::floats("(2, 1)", [1.0, f32::NAN]));
    let add = "add ix ids.jsonl --update --attach w=w.npy --similar w=l1";
    sandbox.fail(add, &["w.npy: row 1"]);
    sandbox.fail("search ix --near w=[0]", &["no similarity field \"w\""]);

    sandbox.write("w.npy", npy::floats("(2, 1)", [1.0, 2.0]));
    sandbox.succeed(add);
    assert_eq!(sandbox.keys("search ix --near w=[0]"), json!([2, 0]));
    assert_eq!(sandbox.keys("search ix --near v=[0,0]"), json!([0, 1, 2]));
    sandbox.fail("add ix ids.jsonl --similar name=levenshtein", &["\"name\"", "reindex"]);
}

#[test]
fn a_marker_goes_with_the_last_commit_and_stays_until_the_next() {
    let sandbox = Sandbox::with_index(&points_on_a_line(4));
    let marker = || sandbox.json("stats ix")["marker"].clone();
    assert_eq!(marker(), Value::Null);
    sandbox.succeed("add ix first.jsonl --marker log:7 --commit-every 2");
    sandbox.write("bad.jsonl", points_on_a_line(3) + "oops");
    sandbox.fail("add ix bad.jsonl --marker log:8 --commit-every 2", &["kept 2 records"]);
    for call in ["delete ix 0", "merge ix", "reindex ix"] {
        sandbox.succeed(call);
        assert_eq!(marker(), "log:7", "{call}");
    }
    sandbox.succeed("delete ix 0 --marker -1");
    assert!(sandbox.succeed("stats ix").contains("marker     -1\n"));
}

#[test]
fn a_second_writer_is_told_of_wait_and_then_waits() {
    let sandbox = Sandbox::with_index(&points_on_a_line(2));
    let mut writer = Index::open(sandbox.path("ix")).unwrap().writer().unwrap();
    let calls = ["add ix first.jsonl", "delete ix 9", "merge ix", "reindex ix", "repair ix"];
    for call in calls {
        sandbox.fail(call, &["another writer", "--wait SECONDS"]);
        sandbox.fail(&format!("{call} --wait 0.01"), &["another writer", "longer --wait"]);
    }
    let waiting =
        calls.map(|call| sandbox.command(&format!("{call} --wait inf")).stdout(Stdio::null()).spawn().unwrap());
    thread::sleep(Duration::from_millis(100));
    writer.upsert(Document::new().with_key(9)).unwrap();
    writer.commit().unwrap();
    drop(writer);
    assert_eq!(waiting.map(|mut child| child.wait().unwrap().code()), calls.map(|_| Some(0)));
    assert_eq!(sandbox.keys("search ix --filter *"), json!([0, 1]));
}

#[test]
fn adds_that_wait_may_race_to_create_the_index() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.jsonl", points_on_a_line(5));
    let add = || sandbox.command("add ix rows.jsonl --similar v=l2 --wait inf").stdout(Stdio::null()).spawn().unwrap();
    let adds = [(); 6].map(|()| add());
    assert_eq!(adds.map(|mut child| child.wait().unwrap().code()), [Some(0); 6]);
    assert_eq!(sandbox.documents("ix"), 30);
}

fn shop() -> Sandbox {
    Sandbox::with_index(
        r#"{"id": 1, "name": "blue kettle", "brand": "acme", "price": 30, "v": [1]}
           {"id": 2, "name": "steel kettle", "brand": "zeta", "price": 45, "v": [2]}
           {"id": 3, "name": "blue teapot", "brand": "acme", "price": 50, "v": [3]}
           {"id": 4, "name": "cup", "v": [4]}"#,
    )
}

#[test]
fn a_filter_narrows_every_kind_of_search_or_lists_its_matches() {
    let sandbox = shop();
    assert_eq!(sandbox.keys("search ix --near v=[9] --filter brand:acme"), json!([3, 1]));
    assert_eq!(sandbox.keys("search ix --like 4 --filter price:<50 --exact"), json!([2, 1]));
    assert_eq!(sandbox.keys("search ix --text kettle --filter brand:zeta"), json!([2]));
    assert_eq!(sandbox.keys("search ix --filter -brand:acme"), json!([2, 4]));
    assert_eq!(sandbox.keys("search ix --filter * --offset 1 -k 2"), json!([2, 3]));
    let answers = sandbox.json_lines("search ix --queries v=first.jsonl --filter brand:acme -k 1");
    assert_eq!(Value::from_iter(answers.iter().map(hit_keys)), json!([[1], [1], [3], [3]]));

    let (code, _, stderr) = sandbox.run("search ix --queries v=first.jsonl --filter brnd:acme");
    assert!(code == 1 && stderr.starts_with("error: invalid filter") && stderr.contains("\"brnd\""), "{stderr}");
}

#[test]
fn words_rank_by_score_and_have_no_distance() {
    let sandbox = shop();
    let answer = sandbox.json("search ix --text Blue,kettle");
    assert_eq!(hit_keys(&answer), json!([1, 2, 3]));
    let [best, next] = [0, 1].map(|rank| &answer["hits"][rank]);
    assert!(best["score"].as_f64() > next["score"].as_f64());
    assert_eq!(best.get("distance"), Some(&Value::Null));
    assert!(sandbox.succeed("search ix --text cup").starts_with("#  id  score   name\n"));
    assert_eq!(sandbox.succeed("search ix --filter id:4"), "#  id  name\n1  4   cup\n");
}

#[test]
fn delete_takes_a_filter_and_a_mistyped_one_deletes_nothing() {
    let sandbox = shop();
    sandbox.fail("delete ix --filter -brnd:acme", &["\"brnd\""]);
    assert_eq!(sandbox.json("delete ix --filter price:>=45 --marker m"), json!({"deleted": 2}));
    assert_eq!(sandbox.json("delete ix --filter price:>=45"), json!({"deleted": 0}));
    assert_eq!(sandbox.keys("search ix --near v=[0]"), json!([1, 4]));
}
