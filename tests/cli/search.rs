//! `pivotry search`

use std::fs;

use serde_json::json;

use crate::npy;
use crate::sandbox::{Sandbox, hit_keys, points_on_a_line};

#[test]
fn a_hit_has_its_key_distance_score_and_fields() {
    let sandbox = Sandbox::with_index(&points_on_a_line(20));
    let hit = json!({"key": 19, "distance": 3.0, "score": 0.25, "fields": {"id": 19, "name": "point 19"}});
    assert_eq!(sandbox.json("search ix --near v=[19,3] -k 1 --exact"), json!({"hits": [hit]}));
    assert_eq!(sandbox.keys("search ix --near v=[0,0] --recall 0.9"), json!([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]));

    let fields =
        |names| sandbox.json(&format!("search ix --near v=[2,0] --fields {names}"))["hits"][0]["fields"].take();
    assert_eq!(fields("name"), json!({"name": "point 2"}));
    assert_eq!(fields("v,absent"), json!({"v": [2.0, 0.0]}));
}

#[test]
fn a_field_that_no_hit_has_brings_a_warning() {
    let sandbox = Sandbox::with_index(r#"{"id": 1, "v": [1]} {"id": 2, "name": "two", "v": [2]}"#);
    let (code, _, stderr) = sandbox.run("search ix --near v=[0] --fields id,name,nmae");
    assert_eq!((code, stderr.as_str()), (0, "warning: no hit has the field \"nmae\"\n"));
}

#[test]
fn a_zero_query_under_cosine_leaves_the_rest_of_its_batch_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.jsonl", "[0, 0]\n[0, 2]\n[1, 1]\n");
    sandbox.write("q.jsonl", "[0, 1]\n[0, 0]\n[0, 1]\n");
    sandbox.succeed("add ix rows.jsonl --similar v=cosine");
    let [before, zero, after] = sandbox.json_lines("search ix --queries v=q.jsonl").try_into().unwrap();
    assert_eq!(hit_keys(&before), json!([1, 2, 0]));
    assert_eq!(before, after);
    assert_eq!([0, 1, 2].map(|rank| zero["hits"][rank]["distance"].as_f64()), [Some(1.0); 3]);
}

#[test]
fn an_emptied_index_has_no_hits_and_still_checks_queries() {
    let sandbox = Sandbox::with_index(&points_on_a_line(2));
    sandbox.succeed("delete ix 0 1");
    assert_eq!(sandbox.succeed("search ix --near v=[0,0]"), "No hits.\n");
    sandbox.succeed("search ix --queries v=first.jsonl -k 1 --out k.npy");
    assert_eq!(npy::read_keys(&sandbox.path("k.npy")), (vec![2, 1], vec![-1, -1]));
    sandbox.fail("search ix --near v=[0,0,0]", &["\"v\"", "3 values", "takes 2"]);
}

#[test]
fn pages_are_slices_of_one_list_and_k_may_be_huge() {
    let sandbox = Sandbox::with_index(&points_on_a_line(5));
    let page = |flags: &str| sandbox.keys(&format!("search ix --near v=[2,0] {flags}"));
    assert_eq!(page("-k 1000000000"), json!([2, 1, 3, 0, 4]));
    assert_eq!(page("-k 2 --offset 2"), json!([3, 0]));
    assert_eq!(page(&format!("-k {} --offset 4", usize::MAX)), json!([4]));
    assert_eq!(page(&format!("--offset {}", usize::MAX)), json!([]));
}

#[test]
fn like_leaves_out_its_key_and_compares_the_fields_that_it_is_told() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    assert_eq!(sandbox.keys("search ix --like 2"), json!([1, 0]));
    sandbox.fail("search ix --like 7", &["no document", "7"]);

    sandbox.write("two.jsonl", r#"{"a": [0], "b": [0]} {"a": [1], "b": [5]} {"a": [5], "b": [1]}"#);
    sandbox.succeed("add two two.jsonl --similar a=l2 --similar b=l2");
    assert_eq!(sandbox.keys("search two --like 0 --like-field a"), json!([1, 2]));
    assert_eq!(sandbox.keys("search two --like 0 --like-field b"), json!([2, 1]));
}

#[test]
fn bad_queries_name_their_cause() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    sandbox.fail("search ix --near v=[1,2,3]", &["\"v\"", "3 values", "takes 2"]);
    sandbox.fail("search ix --near v=1,2", &["\"v\"", "JSON array"]);
    sandbox.fail("search ix --near w=[1,2]", &["\"w\"", "\"v\""]);
    sandbox.write("queries.jsonl", "{\"v\": [1, 2]}\n{\"w\": [1, 2]}");
    sandbox.fail("search ix --queries v=queries.jsonl", &["queries.jsonl: line 2", "no value"]);
}

#[test]
fn a_batch_is_answered_in_order_from_either_kind_of_file() {
    let sandbox = Sandbox::with_index(&points_on_a_line(7));
    let targets = || (0..9000).map(|query| query % 7);
    sandbox.write("q.npy", npy::floats("(9000, 2)", targets().flat_map(|target| [target as f32, 0.0])));
    sandbox.write("q.jsonl", targets().map(|target| format!("[{target}, 0]\n")).collect::<String>());
    for (file, threads) in [("q.npy", 1), ("q.jsonl", 2)] {
        let answers = sandbox.json_lines(&format!("search ix --queries v={file} -k 1 --threads {threads} --out k.npy"));
        assert!(answers.iter().map(hit_keys).eq(targets().map(|target| json!([target]))));
        assert_eq!(npy::read_keys(&sandbox.path("k.npy")), (vec![9000, 1], targets().collect()));
    }
}

#[test]
fn out_pads_short_rows() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    sandbox.write("q.jsonl", "{\"v\": [0, 0]}\n{\"v\": [9, 0]}");
    assert_eq!(sandbox.succeed("search ix --queries v=q.jsonl -k 3 --offset 1 --out k.npy"), "");
    assert_eq!(npy::read_keys(&sandbox.path("k.npy")), (vec![2, 3], vec![1, 2, -1, 1, 0, -1]));

    sandbox.write("none.npy", npy::floats("(0, 2)", []));
    sandbox.succeed("search ix --queries v=none.npy --out k.npy");
    assert_eq!(npy::read_keys(&sandbox.path("k.npy")), (vec![0, 10], vec![]));
    sandbox.fail("search ix --queries v=q.jsonl -k 1000000000 --out k.npy", &["pads each row"]);
}

#[test]
fn a_failed_batch_names_its_row_and_leaves_the_old_file() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    sandbox.write("q.npy", npy::floats("(5001, 2)", vec![0.0; 10_001].into_iter().chain([f32::NAN])));
    sandbox.write("k.npy", "old");
    sandbox.fail("search ix --queries v=q.npy --out k.npy", &["q.npy: row 5000", "\"v\"", "NaN"]);
    assert_eq!(fs::read(sandbox.path("k.npy")).unwrap(), b"old");
    assert_eq!(sandbox.names(), ["first.jsonl", "ix", "k.npy", "q.npy"]);
}

#[test]
fn out_never_overwrites_the_queries() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    let queries = npy::floats("(1, 2)", [0.0, 0.0]);
    sandbox.write("q.npy", &queries);
    let (code, _, stderr) = sandbox.run("search ix --queries v=q.npy --out ./q.npy");
    assert!(code == 2 && stderr.contains("overwrite"), "{stderr}");
    assert_eq!(std::fs::read(sandbox.path("q.npy")).unwrap(), queries);
}

#[test]
fn out_refuses_text_keys() {
    let sandbox = Sandbox::with_index(r#"{"id": "a", "v": [1]}"#);
    sandbox.fail("search ix --near v=[1] --out k.npy", &["text", "--json"]);
}
