//! `--skip-bad`

use serde_json::json;

use crate::csv_files::fields;
use crate::npy;
use crate::sandbox::{Sandbox, points_on_a_line};

#[test]
fn each_bad_line_is_listed_and_the_others_are_added() {
    let lines: [&[u8]; 9] = [
        br#"{"id": "first", "v": [1, 2, 3]}"#,
        br#"{"id": 1, "v": [1, 0]}"#,
        br#"{"id": 2, "v": [1, "#,
        br#"{"id": 3, "v": [3, 0]}"#,
        b"12 apples",
        br#"{"id": 4, "v": [NaN, 0]}"#,
        b"{\"id\": 5, \"name\": \"Zo\xeb\"}",
        br#"{"id": 6, "n": "many", "v": [6, 0]}"#,
        br#"{"id": 7, "v": [7, 0]}"#,
    ];
    let sandbox = Sandbox::new();
    sandbox.write("r.jsonl", lines.join(&b'\n'));
    let (code, printed, listed) = sandbox.run("add ix r.jsonl --key id --similar v=l2 --field n=integer --skip-bad");
    assert_eq!((code, printed.as_str()), (0, "Added 3 documents and replaced 0. Skipped 6 bad records.\n"), "{listed}");
    let places =
        listed.lines().map(|line| line.strip_prefix("skipped: r.jsonl: line ").unwrap().split(':').next().unwrap());
    assert!(places.eq(["1", "3", "5", "6", "7", "8"]), "{listed}");
    assert_eq!(sandbox.keys("search ix --near v=[0,0]"), json!([1, 3, 7]));
}

#[test]
fn attached_rows_stay_with_their_records() {
    let sandbox = Sandbox::new();
    sandbox.write("r.csv", "id,name\n0,a\n1,b,extra\n2,c\n,d\n4,e\n");
    sandbox.write("v.npy", npy::floats("(5, 1)", [0.0, 1.0, f32::NAN, 3.0, 4.0]));
    let add = "add ix r.csv --key id --attach v=v.npy --similar v=l2 --skip-bad --commit-every 2 --json";
    let (_, printed, listed) = sandbox.run(add);
    assert_eq!(printed.trim(), r#"{"added":2,"replaced":0,"skipped":3}"#, "{listed}");
    assert!(["r.csv: line 3", "v.npy: row 2", "r.csv: line 5"].iter().all(|place| listed.contains(place)), "{listed}");
    assert_eq!(fields(&sandbox, "ix 4"), json!([{"id": 4, "name": "e", "v": [4.0]}]));
}

#[test]
fn a_broken_file_is_not_skipped() {
    let sandbox = Sandbox::with_index(&points_on_a_line(1));
    let packed = zstd::encode_all(points_on_a_line(50).as_bytes(), 1).unwrap();
    let files: [(&str, &[u8], &str); 5] = [
        ("list.json", br#"[{"id": 1, "v": [1, 2]}, {"id": 2, "v": [1, }]"#, "record 2"),
        ("indented.json", b"{\n  \"id\": 1,\n  \"v\": [NaN, 1]\n}\n", "NaN"),
        ("quote.csv", b"id,v\n1,1 2\n2,\"1 2\n3,1 2\n", "not closed"),
        ("keyless.csv", b"name,v\n1,1 2\n", "\"id\" is missing"),
        ("cut.jsonl.zst", &packed[..packed.len() - 5], "zstd"),
    ];
    for (name, bytes, cause) in files {
        sandbox.write(name, bytes);
        sandbox.fail(&format!("add ix {name} --skip-bad"), &[name, cause]);
    }
    sandbox.fail("add ix first.jsonl absent.csv --skip-bad", &["absent.csv"]);
    assert_eq!(sandbox.documents("ix"), 1);
}
