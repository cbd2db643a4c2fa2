//! Reading JSON as people save it.

use serde_json::json;

use crate::sandbox::{Sandbox, points_on_a_line};

const FIRST: &str = r#"{"id": 1, "name": "Zoë 茶 🫖", "v": [1, 0.5]}"#;
const SECOND: &str = r#"{"id": 2, "v": [-2e-1, 3]}"#;

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = format!("{FIRST}\n{SECOND}\n");
    let marked = format!("\u{feff}{clean}");
    let list = format!("[{FIRST},{SECOND}]");
    let indented = serde_json::to_string_pretty(&serde_json::from_str::<serde_json::Value>(&list).unwrap()).unwrap();
    let sandbox = Sandbox::with_index(&clean);
    let expected = sandbox.succeed("get ix 1 2");
    assert!(expected.contains("Zoë 茶 🫖"));

    for (name, bytes) in [
        ("marked.jsonl", marked.clone().into_bytes()),
        ("joined.jsonl", format!("\u{feff}{FIRST}\n\u{feff}{SECOND}\n").into()),
        ("little.jsonl", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("big.jsonl", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("windows.jsonl", clean.replace('\n', "\r\n").into()),
        ("blank.jsonl", format!("\n \n{FIRST}\n\n\t{SECOND}").into()),
        ("UPPER.JSONL", clean.clone().into()),
        ("other.ndjson", clean.clone().into()),
        ("lines.json", clean.clone().into()),
        ("list.jsonl", list.into()),
        ("indented.json", indented.into()),
    ] {
        sandbox.write(name, bytes);
        sandbox.succeed(&format!("add {name}.ix {name} --key id --similar v=l2"));
        assert_eq!(sandbox.succeed(&format!("get {name}.ix 1 2")), expected, "{name}");
    }
}

#[test]
fn a_bad_record_is_named_and_changes_nothing() {
    let sandbox = Sandbox::with_index(FIRST);
    let deep = format!(r#"{{"id": 3, "tree": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    let cases: [(&[u8], &[&str]); 17] = [
        (br#"{"id": 3, "v": [1, NaN]}"#, &["\"v\"", "NaN"]),
        (br#"{"id": 3, "v": [-Infinity, 1]}"#, &["\"v\"", "Infinity"]),
        (br#"{"id": 3, "v": [1e300, 1]}"#, &["\"v\"", "too large"]),
        (br#"{"id": 3, "v": [1, null]}"#, &["\"v\"", "index 1", "null"]),
        (br#"{"id": 3, "v": "[1, 2]"}"#, &["\"v\"", "expected an array of numbers"]),
        (br#"{"id": 3, "v": []}"#, &["\"v\"", "0 values", "takes 2"]),
        (br#"{"id": 3, "v": [[1, 2], [1, 2, 3]]}"#, &["\"v\"", "3 values", "takes 2"]),
        (br#"{"id": 3, "v": [1, 2], "v": [3, 4]}"#, &["\"v\" appears twice"]),
        (br#"{"id": 3, "v": [1, "#, &["\"v\"", "ends inside"]),
        (b"{\"id\": 3, \"name\": \"Zo\xeb\"}", &["\"name\"", "UTF-8"]),
        (b"{'id': 3}", &["malformed JSON", "'id'"]),
        (b"id,v", &["expected a JSON object"]),
        (br#"{"v": [1, 2]}"#, &["\"id\" is missing"]),
        (br#"{"id": "3"}"#, &["\"id\"", "integer keys"]),
        (br#"{"id": 3.0}"#, &["\"id\"", "3.0"]),
        (br#"{"id": 9223372036854775808}"#, &["\"id\"", "64-bit"]),
        (deep.as_bytes(), &["\"tree\"", "nested"]),
    ];
    for (record, words) in cases {
        sandbox.write("bad.jsonl", [SECOND.as_bytes(), b"\n\n", record].concat());
        sandbox.fail("add ix bad.jsonl", &[&["bad.jsonl: line 3"], words].concat());
    }
    assert_eq!(sandbox.documents("ix"), 1);
}

#[test]
fn a_broken_list_is_refused() {
    let sandbox = Sandbox::with_index(FIRST);
    for (text, cause) in [
        (format!("[{FIRST},{SECOND}"), "ends inside its list"),
        (format!("[{FIRST},{SECOND},]"), "trailing comma"),
        (format!("[{FIRST} {SECOND}]"), "after record 1"),
        (format!("[{FIRST}]\n[{SECOND}]"), "line 2: more text"),
        (format!("[{SECOND},{{}}]"), "record 2 (line 1)"),
    ] {
        sandbox.write("bad.json", text);
        sandbox.fail("add ix bad.json", &["bad.json", cause]);
    }
    assert_eq!(sandbox.documents("ix"), 1);
}

#[test]
fn utf16_without_its_mark_is_named() {
    let sandbox = Sandbox::new();
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        sandbox.write("wide.jsonl", FIRST.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>());
        sandbox.fail("add ix wide.jsonl --similar v=l2", &["wide.jsonl: line 1", "UTF-8"]);
    }
}

#[test]
fn a_record_may_be_cut_by_a_read_at_any_byte() {
    let record = r#"{"id": 7, "é": [true, "\u00e9"], "v": [-1.5e+1, 2E-0]}"#;
    let sandbox = Sandbox::with_index(FIRST);
    let mut files = String::new();
    for cut in 0..=record.len() {
        sandbox.write(&format!("{cut}.jsonl"), " ".repeat((1 << 20) - cut) + record);
        files += &format!(" {cut}.jsonl");
    }
    assert_eq!(sandbox.json(&format!("add ix {files}"))["replaced"], record.len());
    assert_eq!(sandbox.json("get ix 7")["fields"], json!({"id": 7, "é": [true, "é"], "v": [-15.0, 2.0]}));
}

#[test]
fn long_records_are_read_up_to_a_stated_limit() {
    let sandbox = Sandbox::with_index(FIRST);
    let with_text = |length| format!("{}{{\"id\": 9, \"text\": \"{}\"}}\n", points_on_a_line(2), "x".repeat(length));
    sandbox.write("long.jsonl", with_text(5 << 20));
    sandbox.succeed("add ix long.jsonl");
    assert_eq!(sandbox.json("get ix 9")["fields"]["text"].as_str().unwrap().len(), 5 << 20);
    sandbox.write("long.jsonl", with_text(64 << 20));
    sandbox.fail("add ix long.jsonl", &["long.jsonl: line 3", "64 MiB"]);
}

#[test]
fn bare_arrays_are_vectors_on_lines_or_in_a_list() {
    let sandbox = Sandbox::new();
    sandbox.write("lines.jsonl", "[1, 2]\n[3, 4]\n");
    sandbox.write("list.json", "[[5, 6], [7, 8]]");
    sandbox.write("empty.json", "[ ]");
    assert_eq!(sandbox.json("add ix empty.json lines.jsonl list.json --similar v=l2")["added"], 4);
    assert_eq!(sandbox.json("get ix 2")["fields"], json!({"v": [5.0, 6.0]}));
}

#[test]
fn no_object_passes_for_a_number() {
    let sandbox = Sandbox::with_index(r#"{"id": 1, "v": [1], "s": "\"$serde_json::private::Number\": 12"}"#);
    sandbox.write("a.jsonl", r#"{"id": 2, "v": [1], "a": {"$serde_json::private::Number": "12"}}"#);
    sandbox.fail("add ix a.jsonl", &["a.jsonl: line 1", "field \"a\"", "reserved"]);
}
