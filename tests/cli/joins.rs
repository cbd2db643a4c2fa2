//! `join`, `reverse` and `label`. The examples of their page show the tables.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, hit_keys, points_on_a_line};

const POINTS: &str = r#"{"id": 4, "kind": "b", "v": [0, 0]}
{"id": 3, "kind": "a", "v": [1, 0]}
{"id": 2, "v": [3, 0]}
{"id": 1, "kind": "b", "v": [10, 0]}
{"id": -1, "kind": "b", "v": [10, 0]}
"#;

#[track_caller]
fn pairs(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.json_lines(arguments).iter().map(|pair| json!([pair["left"], pair["right"], pair["distance"]])).collect()
}

#[test]
fn a_join_prints_a_line_for_each_pair() {
    let sandbox = Sandbox::with_index(POINTS);
    let lines = "{\"left\":-1,\"right\":1,\"distance\":0.0}\n{\"left\":3,\"right\":4,\"distance\":1.0}\n";
    assert_eq!(sandbox.succeed("join ix --field v --radius 1 --exact --threads 1"), lines);
    assert_eq!(pairs(&sandbox, "join ix -k 1"), json!([[-1, 1, 0.0], [2, 3, 2.0], [3, 4, 1.0]]));
    assert_eq!(pairs(&sandbox, "join ix -k 1 --radius 1 --directed --filter id:>0"), json!([[3, 4, 1.0], [4, 3, 1.0]]));
    assert_eq!(pairs(&sandbox, "join ix -k 1 --left-filter kind:a --right-filter -id:4"), json!([[3, 2, 2.0]]));
    assert_eq!(pairs(&sandbox, "join ix --radius -1"), json!([]));

    sandbox.write("other.jsonl", r#"{"name": "x", "w": [4, 0]}"#);
    sandbox.succeed("add other other.jsonl --key name --similar w=l2");
    assert_eq!(
        sandbox.json("join ix other --right-field w --radius 1 --fields v,name"),
        json!({"left": 2, "right": "x", "distance": 1.0, "left_fields": {"v": [3.0, 0.0]}, "right_fields": {"name": "x"}})
    );
    assert_eq!(sandbox.keys("reverse ix ix --like 2 -k 1"), json!([2]));
    sandbox.fail("join ix other --radius 1", &["no similarity field \"v\""]);
    sandbox.fail("join ix absent --radius 1", &["no index", "absent"]);
}

#[test]
fn the_extras_of_groups_can_be_deleted() {
    let sandbox = Sandbox::with_index(POINTS);
    assert_eq!(
        sandbox.json_lines("join ix --radius 2 --groups"),
        [json!({"keys": [2, 3, 4], "distances": [0.0, 2.0, 3.0]}), json!({"keys": [-1, 1], "distances": [0.0, 0.0]})]
    );
    sandbox.write("extras.txt", sandbox.succeed("join ix --radius 2 --groups --extras"));
    sandbox.succeed("delete ix --keys extras.txt");
    assert_eq!(Vec::from_iter(sandbox.contents("ix").into_keys()), [(-1).into(), 2.into()]);
    assert_eq!(sandbox.succeed("join ix --radius 2 --groups"), "No groups.\n");

    sandbox.write("odd.jsonl", "{\"id\": \"a\", \"v\": [1]}\n{\"id\": \"b\\na\", \"v\": [1]}");
    sandbox.succeed("add odd odd.jsonl --key id --similar v=l2");
    sandbox.fail("join odd --radius 0 --groups --extras", &["b\\na", "--json"]);
}

#[test]
fn a_reader_that_has_enough_ends_a_join() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3_000));
    let mut join =
        sandbox.command("join ix --radius 1e9").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(join.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let end = join.wait_with_output().unwrap();
    assert_eq!((&*first, end.status.code(), end.stderr.len()), (r#"{"left":0,"right":1,"distance":1.0}"#, Some(0), 0));
}

#[test]
fn reverse_and_label_take_an_object_a_key_or_a_file() {
    let sandbox = Sandbox::with_index(POINTS);
    sandbox.write("queries.jsonl", "{\"v\": [2, 0]}\n{\"v\": [50, 0]}\n");
    assert_eq!(sandbox.keys("reverse ix --like 3 -k 1"), json!([4, 2]));
    assert_eq!(sandbox.keys("reverse ix --near v=[2,0] -k 1 --exact --filter kind:b"), json!([4]));
    let answers = sandbox.json_lines("reverse ix --queries v=queries.jsonl -k 1");
    assert_eq!(Value::from_iter(answers.iter().map(hit_keys)), json!([[2, 3], []]));

    let labels = json!([{"label": "a", "confidence": 0.5, "votes": 1}, {"label": "b", "confidence": 0.5, "votes": 1}]);
    assert_eq!(
        sandbox.json("label ix --by kind --like 2 -k 2"),
        json!({"label": "a", "confidence": 0.5, "labels": labels})
    );
    assert_eq!(sandbox.json("label ix --by kind --near v=[0.2,0] -k 2 --weigh distance")["label"], "b");
    let verdicts = sandbox.json_lines("label ix --by kind --queries v=queries.jsonl --radius 1");
    assert_eq!(Value::from_iter(verdicts.iter().map(|verdict| verdict["label"].clone())), json!(["a", null]));

    sandbox.write("bad.jsonl", "{\"v\": [2, 0]}\n{\"v\": [5]}\n");
    for command in ["reverse ix", "label ix --by kind"] {
        sandbox.fail(&format!("{command} --queries v=bad.jsonl"), &["bad.jsonl", "line 2", "takes 2"]);
        sandbox.fail(&format!("{command} --like 77"), &["no document with key 77"]);
    }
    sandbox.fail("label ix --by kynd --like 2", &["kynd"]);
}

#[test]
fn wrong_calls_exit_with_2() {
    let calls = [
        "join ix",
        "join ix -k 0",
        "join ix --radius nan",
        "join ix -k 1 --recall 0",
        "join ix -k 1 --recall 0.9 --exact",
        "join ix other -k 1 --groups",
        "join ix -k 1 --extras",
        "reverse ix",
        "reverse ix --like 1 --like 2",
        "reverse ix --like 1 --text kettle",
        "label ix --like 1",
        "label ix --by kind --filter kind:a",
        "label ix --by kind --like 1 --explain",
    ];
    let sandbox = Sandbox::new();
    calls.into_iter().for_each(|call| assert_eq!(sandbox.run(call).0, 2, "{call}"));
}

#[test]
fn mistyped_fields_and_flags_are_named() {
    let sandbox = Sandbox::with_index(POINTS);
    for call in ["join ix -k 1", "join ix -k 1 --groups --json", "join ix -k 1 --groups"] {
        let (_, _, stderr) = sandbox.run(&format!("{call} --fields kind,kynd"));
        assert_eq!(stderr, "warning: no hit has the field \"kynd\"\n", "{call}");
    }
    for call in ["reverse ix --like 1", "label ix --by kind --like 1"] {
        let (_, _, stderr) = sandbox.run(&format!("{call} --explain"));
        assert!(stderr.contains("takes no --explain; that is a flag of search"), "{stderr}");
    }
    sandbox.fail("search ix --like 1 --out keys.npy", &["the key -1", "--json"]);
}
