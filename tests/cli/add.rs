//! `pivotry add`: schemas, attachments and commits.

use std::fs;

use serde_json::json;

use crate::npy;
use crate::sandbox::{Sandbox, points_on_a_line};

#[test]
fn later_adds_need_no_flags_and_replace_known_keys() {
    let sandbox = Sandbox::with_index(&points_on_a_line(2));
    sandbox.write("more.jsonl", "{\"id\": 0, \"v\": [9, 0]}\n{\"id\": 5, \"v\": [5, 0]}");
    assert_eq!(sandbox.json("add ix more.jsonl --threads 1"), json!({"added": 1, "replaced": 1, "skipped": 0}));
    assert_eq!(sandbox.keys("search ix --near v=[0,0]"), json!([1, 5, 0]));
}

#[test]
fn automatic_keys_go_on_across_adds_and_are_never_reused() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.npy", npy::floats("(2, 1)", [1.0, 2.0]));
    sandbox.succeed("add ix rows.npy --similar v=l2");
    sandbox.succeed("delete ix 1");
    sandbox.succeed("add ix rows.npy");
    assert_eq!(sandbox.keys("search ix --near v=[0]"), json!([0, 2, 3]));
}

#[test]
fn flags_may_repeat_the_schema_but_not_change_it() {
    let sandbox = Sandbox::with_index(&points_on_a_line(2));
    sandbox.write("half.toml", "similar.v.element = 'f16'");
    sandbox.succeed("add ix first.jsonl --key id --similar v=l2");
    for (flags, words) in [
        ("--key name", ["\"id\"", "\"name\""]),
        ("--similar v=cosine", ["l2", "cosine"]),
        ("--similar v=l2:scan", ["auto", "scan"]),
        ("--schema half.toml", ["f32", "f16"]),
    ] {
        sandbox.fail(&format!("add ix first.jsonl {flags}"), &words);
    }
}

#[test]
fn a_schema_file_says_what_flags_cannot() {
    let sandbox = Sandbox::new();
    let schema = "\u{feff}key = 'sku'\r\nkey-type = 'text'\r\n[similar.v]\r\nelement = 'u8'\r\nwidth = 2\r\n";
    sandbox.write("schema.toml", schema);
    sandbox.write("none.jsonl", "");
    sandbox.fail("add ix none.jsonl --schema schema.toml", &["\"v\" has no distance"]);
    assert_eq!(sandbox.json("add ix none.jsonl --schema schema.toml --similar v=dot")["added"], 0);
    assert_eq!(sandbox.json("search ix --near v=[1,1]"), json!({"hits": []}));

    sandbox.write("one.jsonl", r#"{"sku": "007", "v": [1, 255]}"#);
    sandbox.succeed("add ix one.jsonl");
    assert_eq!(sandbox.json("get ix 007")["fields"], json!({"sku": "007", "v": [1, 255]}));

    sandbox.write("typo.toml", "[similar.v]\nelemnt = 'u8'");
    sandbox.fail("add ix one.jsonl --schema typo.toml", &["typo.toml", "line 2", "elemnt"]);
}

#[test]
fn a_field_holds_no_vector_one_or_several() {
    let sandbox = Sandbox::with_index(
        r#"{"id": 1, "v": null}
           {"id": 2}
           {"id": 3, "v": [[9, 0], [1, 0]]}
           {"id": 4, "v": [2, 0]}"#,
    );
    assert_eq!(sandbox.documents("ix"), 4);
    assert_eq!(sandbox.keys("search ix --near v=[0,0]"), json!([3, 4]));
    assert_eq!(sandbox.json("get ix 3")["fields"]["v"], json!([[9.0, 0.0], [1.0, 0.0]]));
}

#[test]
fn records_that_lack_a_field_are_counted() {
    let sandbox = Sandbox::with_index(&points_on_a_line(1));
    sandbox.write("mixed.jsonl", "{\"id\": 1, \"v\": [1, 0]}\n{\"id\": 2, \"V\": [1, 0]}");
    let (code, _, stderr) = sandbox.run("add ix mixed.jsonl");
    let warning = "warning: the field \"v\" has no value in 1 of 2 records; the first is mixed.jsonl: line 2\n";
    assert_eq!((code, stderr.as_str()), (0, warning));
}

#[test]
fn a_file_in_place_of_the_index_is_named_as_such() {
    let sandbox = Sandbox::with_index(&points_on_a_line(1));
    sandbox.write("a.jsonl", "[1, 0]");
    sandbox.fail("add a.jsonl a.jsonl --similar v=l2", &["a.jsonl", "it is a file"]);
}

#[test]
fn records_that_all_lack_a_field_bring_a_warning() {
    let sandbox = Sandbox::with_index(&points_on_a_line(1));
    sandbox.write("renamed.jsonl", r#"{"id": 1, "vector": [1, 0]}"#);
    let (code, _, stderr) = sandbox.run("add ix renamed.jsonl");
    assert_eq!((code, stderr.as_str()), (0, "warning: none of these records has a value in the field \"v\"\n"));
    sandbox.fail("add new renamed.jsonl --similar v=l2", &["renamed.jsonl", "\"v\"", "\"vector\""]);
}

#[test]
fn attached_rows_join_records_across_files() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", "{\"id\": 10}\n\n{\"id\": 20}\n");
    sandbox.write("b.jsonl", "{\"id\": 30}");
    sandbox.write("v.npy", npy::floats("(3, 1)", [3.0, 1.0, 2.0]));
    sandbox.succeed("add ix a.jsonl b.jsonl --key id --attach v=v.npy --similar v=l2");
    assert_eq!(sandbox.keys("search ix --near v=[0]"), json!([20, 30, 10]));

    sandbox.write("nan.npy", npy::floats("(2, 1)", [1.0, f32::NAN]));
    sandbox.fail("add ix a.jsonl --attach v=nan.npy", &["nan.npy: row 1", "\"v\"", "NaN"]);
    sandbox.fail("add ix a.jsonl --attach w=v.npy", &["\"w\"", "not a similarity field"]);
    sandbox.write("both.jsonl", r#"{"id": 1, "v": [1]}"#);
    sandbox.fail("add ix both.jsonl --attach v=v.npy", &["both.jsonl: line 1", "also attached"]);
    sandbox.fail("add ix v.npy", &["v.npy: row 0", "--attach"]);
}

#[test]
fn attached_rows_must_match_the_records_in_number() {
    let sandbox = Sandbox::new();
    sandbox.write("three.jsonl", "{}\n{}\n{}\n");
    for rows in [1, 5] {
        sandbox.write("v.npy", npy::floats(&format!("({rows}, 1)"), vec![1.0; rows]));
        for commits in ["", "--commit-every 1"] {
            let add = format!("add ix three.jsonl --attach v=v.npy --similar v=l2 {commits}");
            sandbox.fail(&add, &[&format!("v.npy has {rows} row"), "3 records"]);
            assert!(!sandbox.path("ix").exists());
        }
    }
}

#[test]
fn bare_vectors_go_to_the_field_that_is_not_attached() {
    let sandbox = Sandbox::new();
    sandbox.write("a.npy", npy::floats("(1, 1)", [1.0]));
    sandbox.write("b.npy", npy::floats("(1, 2)", [2.0, 3.0]));
    sandbox.fail("add ix b.npy --similar a=l2 --similar b=l2", &["b.npy", "--attach"]);
    sandbox.succeed("add ix b.npy --similar a=l2 --similar b=l2 --attach a=a.npy");
    assert_eq!(sandbox.json("get ix 0")["fields"], json!({"a": [1.0], "b": [2.0, 3.0]}));
}

#[test]
fn a_failed_first_add_leaves_the_disk_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.jsonl", points_on_a_line(3) + "{\"v\": [1]}");
    fs::create_dir(sandbox.path("empty")).unwrap();
    fs::create_dir(sandbox.path("used")).unwrap();
    sandbox.write("used/notes.txt", "mine");
    for folder in ["new", "new/er/", "empty", "empty/inner"] {
        sandbox.fail(&format!("add {folder} bad.jsonl --similar v=l2"), &["bad.jsonl: line 4"]);
        assert_eq!(sandbox.names(), ["bad.jsonl", "empty", "used"]);
        assert_eq!(fs::read_dir(sandbox.path("empty")).unwrap().count(), 0);
    }
    sandbox.fail("add used bad.jsonl --similar v=l2", &["not empty"]);
    assert_eq!(fs::read_to_string(sandbox.path("used/notes.txt")).unwrap(), "mine");
}

#[test]
fn commit_every_keeps_and_reports_the_earlier_commits() {
    let sandbox = Sandbox::new();
    sandbox.write("good.jsonl", points_on_a_line(5));
    assert_eq!(sandbox.json("add good good.jsonl --similar v=l2 --commit-every 2")["added"], 5);
    sandbox.write("bad.jsonl", points_on_a_line(5) + "oops");
    sandbox.fail("add bad bad.jsonl --similar v=l2 --commit-every 2", &["line 6", "kept 4 records"]);
    assert_eq!(sandbox.documents("bad"), 4);
}

#[test]
fn files_that_cannot_be_read_are_named() {
    let sandbox = Sandbox::with_index(&points_on_a_line(1));
    sandbox.write("table.doc", "id\n1\n");
    sandbox.fail("add ix first.jsonl absent.jsonl", &["absent.jsonl"]);
    sandbox.fail("add ix table.doc", &["table.doc", ".jsonl", ".csv"]);
    sandbox.write("table.xlsx", "");
    sandbox.fail("add ix table.xlsx", &["table.xlsx", "save its sheet as CSV"]);
    sandbox.fail("add ix ix", &["folder"]);
    sandbox.fail("add new first.jsonl", &["--similar"]);
    sandbox.write("empty.jsonl", "");
    sandbox.fail("add new empty.jsonl --similar v=l2", &["empty.jsonl", "no records"]);
    sandbox.fail("add new empty.jsonl --similar v=l2 --key id", &["empty.jsonl", "no record"]);
}

#[test]
fn a_partition_in_a_folders_name_is_a_field() {
    let sandbox = Sandbox::new();
    for (id, folder) in ["year=2026/shop=a%20b", "year=__HIVE_DEFAULT_PARTITION__/shop=007"].into_iter().enumerate() {
        std::fs::create_dir_all(sandbox.path(&format!("x=1/{folder}"))).unwrap();
        sandbox.write(&format!("x=1/{folder}/part.csv"), format!("id,word\n{id},tea\n"));
    }
    sandbox.succeed("add ix x=1 --key id --field word=text");
    assert_eq!(sandbox.json("get ix 0")["fields"], json!({"id": 0, "word": "tea", "year": 2026, "shop": "a b"}));
    assert_eq!(sandbox.json("get ix 1")["fields"], json!({"id": 1, "word": "tea", "shop": "007"}));
}

#[test]
fn points_that_may_be_decimal_beside_decimal_commas_are_not_guessed_at() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.csv", "id;name;lat;price\n1;kettle;48.123;3,50\n2;pan;12.350;4,25\n");
    sandbox.fail("add ix rows.csv --key id --field name=text", &["\"lat\"", "48.123", "--decimal"]);
    sandbox.succeed("add ix rows.csv --key id --field name=text --decimal comma");
    assert_eq!(sandbox.json("get ix 1")["fields"]["lat"], 48123);
}
