//! Declared fields and languages.

use pivotry::{Index, Schema};
use serde_json::json;

use crate::sandbox::Sandbox;

const RECORDS: &str = r#"{"id": 1, "name": "Blue kettle", "about": "It boils", "code": "green", "stock": 3}
{"id": 2, "name": "Red cup", "about": "Green handles", "code": "B-2", "note": "Chipped"}
"#;

fn shop(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shop.jsonl", RECORDS);
    sandbox.succeed(&format!("add ix shop.jsonl --key id {flags}"));
    sandbox
}

fn schema(sandbox: &Sandbox, index: &str) -> Schema {
    Index::open(sandbox.path(index)).unwrap().schema()
}

fn declared(sandbox: &Sandbox) -> Vec<String> {
    schema(sandbox, "ix").fields().map(|(name, field_type)| format!("{name}={field_type}")).collect()
}

#[test]
fn flags_and_the_schema_file_declare_the_same() {
    let sandbox = shop("--language english --field about=text --field code=keyword --field name=text:plain");
    assert_eq!(sandbox.keys("search ix --text chips"), json!([2]));
    assert_eq!(sandbox.keys("search ix --text green"), json!([2]));
    assert_eq!(sandbox.keys("search ix --text kettles"), json!([]));
    sandbox.write("s.toml", "language = 'english'\n[fields]\nabout = 'text'\ncode = 'keyword'\nname = 'text:plain'");
    sandbox.succeed("add other shop.jsonl --key id --schema s.toml");
    assert_eq!(schema(&sandbox, "other"), schema(&sandbox, "ix"));
    assert!(["english", "text:plain"].iter().all(|word| sandbox.succeed("stats ix").contains(word)));

    for wrong in
        ["--field a=txt", "--language elvish", "--field code=text --schema s.toml", "--key id --field id=integer"]
    {
        assert_eq!(sandbox.run(&format!("add new shop.jsonl {wrong}")).0, 2, "{wrong}");
    }
    sandbox.write("bad.toml", "[fields]\na = 'text:elvish'");
    sandbox.fail("add new shop.jsonl --schema bad.toml", &["line 2", "elvish", "english"]);
    sandbox.fail("add new shop.jsonl --field code=integer", &["line 1", "\"code\"", "\"green\" is a string"]);
    assert!(!sandbox.path("new").exists());
}

#[test]
fn strings_that_are_objects_have_words_if_they_come_in_records() {
    assert_eq!(shop("--similar name=levenshtein").keys("search ix --text kettle"), json!([1]));
    let sandbox = shop("--similar name=levenshtein --field name=undeclared");
    assert_eq!(sandbox.keys("search ix --text kettle"), json!([]));
    sandbox.write("more.jsonl", r#"{"id": 3, "maker": "Acme Ltd"}"#);
    sandbox.succeed("add ix more.jsonl --similar maker=levenshtein");
    assert_eq!(sandbox.keys("search ix --text acme"), json!([3]));
    sandbox.write("words.txt", "blue kettle\n");
    sandbox.succeed("add bare words.txt --similar name=levenshtein");
    assert_eq!(sandbox.keys("search bare --text kettle"), json!([]));
    sandbox.succeed("add asked words.txt --similar name=levenshtein --field name=text");
    assert_eq!(sandbox.keys("search asked --text kettle"), json!([0]));
}

#[test]
fn only_reindex_changes_a_declaration() {
    let sandbox = shop("--field code=keyword --field stock=integer");
    for change in ["--language english", "--field code=text", "--field code=undeclared", "--field about=text"] {
        sandbox.fail(&format!("add ix shop.jsonl {change}"), &["reindex"]);
    }
    sandbox.succeed("add ix shop.jsonl --field code=keyword --field day=date");
    sandbox.fail("reindex ix --field about=date", &["key 1", "\"about\"", "It boils"]);
    assert_eq!(declared(&sandbox), ["code=keyword", "stock=integer", "day=date"]);

    sandbox.succeed("reindex ix --language english --field code=undeclared --drop day --similar name=levenshtein");
    assert_eq!(declared(&sandbox), ["stock=integer", "name=text"]);
    assert_eq!(sandbox.keys("search ix --text kettles"), json!([1]));
    assert_eq!(sandbox.keys("search ix --text greens --filter stock:3"), json!([1]));
}

#[test]
fn an_export_keeps_the_declarations() {
    let sandbox = shop(
        "--similar name=levenshtein --similar code=levenshtein --field code=undeclared --field about=text:german \
         --language english",
    );
    sandbox.succeed("export ix out.jsonl");
    sandbox.succeed("add copy out.jsonl");
    assert_eq!((schema(&sandbox, "copy"), sandbox.contents("copy")), (schema(&sandbox, "ix"), sandbox.contents("ix")));
    sandbox.succeed("add french out.jsonl --language french --field about=keyword");
    let french = schema(&sandbox, "french");
    assert_eq!((french.analyser().to_string(), french.field_type("about")), ("french".into(), "keyword".parse().ok()));
    assert_eq!(french.similarities().count(), 2);
}
