//! `pivotry get` and `pivotry delete`

use serde_json::json;

use crate::sandbox::{Sandbox, points_on_a_line};

#[test]
fn a_record_comes_back_as_it_was_written() {
    let record = concat!(
        r#"{"id":-9223372036854775808,"z":9007199254740993,"huge":123456789012345678901234567890,"price":1.10,"#,
        r#""none":null,"":{"b":[true,"é\n"],"a":{}},"v":[0.1,-0.0,16777216.0]}"#
    );
    let sandbox = Sandbox::with_index(record);
    let printed = sandbox.succeed("get ix -9223372036854775808 --json");
    assert_eq!(printed, format!("{{\"key\":-9223372036854775808,\"fields\":{record}}}\n"));
}

#[test]
fn get_prints_what_it_finds_and_fails_for_the_rest() {
    let sandbox = Sandbox::with_index(&points_on_a_line(2));
    let (code, stdout, stderr) = sandbox.run("get ix 5 1 6");
    assert_eq!((code, stdout.as_str()), (1, "id    1\nname  point 1\nv     [1.0,0.0]\n"));
    assert_eq!(stderr, "error: there is no document with key 5, 6\n");
}

#[test]
fn text_keys_are_taken_as_typed() {
    let keys = ["007", "7", "Doc-7_a/B", "doc", " doc"];
    let sandbox = Sandbox::with_index(&keys.map(|id| json!({"id": id, "v": [0]}).to_string()).join("\n"));
    sandbox.write("keys.txt", "\u{feff} doc\r\n\r\n007\r\n");
    assert_eq!(sandbox.json("delete ix Doc-7_a/B --keys keys.txt"), json!({"deleted": 3}));
    assert_eq!(sandbox.keys("search ix --near v=[0]"), json!(["7", "doc"]));
}

#[test]
fn delete_counts_only_documents_and_warns_of_other_keys() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    let (code, stdout, stderr) = sandbox.run("delete ix 1 -4");
    assert_eq!((code, stdout.as_str()), (0, "Deleted 1 document.\n"));
    assert!(stderr.contains("-4"), "{stderr}");
    assert_eq!(sandbox.documents("ix"), 2);
}

#[test]
fn a_list_of_integer_keys_may_be_untidy() {
    let sandbox = Sandbox::with_index(&points_on_a_line(4));
    sandbox.write("keys.txt", "0 \r\n   \r\n\t2\r0\n");
    assert_eq!(sandbox.run("delete ix --keys keys.txt"), (0, "Deleted 2 documents.\n".to_owned(), String::new()));
    assert_eq!(sandbox.keys("search ix --near v=[0,0]"), json!([1, 3]));
}

#[test]
fn long_keys_are_told_apart_or_refused_but_never_cut() {
    let [first, second] = ["a", "b"].map(|last| "k".repeat(299) + last);
    let record = |id: &str| json!({"id": id, "v": [0]}).to_string();
    let sandbox = Sandbox::with_index(&[record(&first), record(&second)].join("\n"));
    sandbox.succeed(&format!("delete ix {first}"));
    sandbox.write("huge.jsonl", record(&"k".repeat(70_000)));
    sandbox.fail("add ix huge.jsonl", &["huge.jsonl: line 1", "\"id\"", "4096"]);
    assert_eq!(sandbox.keys("search ix --near v=[0]"), json!([second]));
}

#[test]
fn one_bad_key_deletes_nothing() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    sandbox.write("keys.txt", "0\n1\ntwo\n");
    sandbox.fail("delete ix --keys keys.txt", &["keys.txt: line 3", "\"two\""]);
    assert_eq!(sandbox.documents("ix"), 3);
}
