//! The types of a table's columns.

use serde_json::json;

use crate::csv_files::fields;
use crate::sandbox::Sandbox;

#[test]
fn types_are_guessed_and_shown_and_codes_stay_as_typed() {
    let sandbox = Sandbox::new();
    let rows = "1,12345,+4420,1E5,NA,39.90,\"[1]\",\"1,2\",3,1\n2,00501,+4421,2E3,DE,n/a,[],\"3,4\",about 3,2\n";
    sandbox.write("t.csv", format!("id,zip,phone,well,land,price,list,ids,size,v\n{rows}"));
    let (code, _, shown) = sandbox.run("add ix t.csv --key id --similar v=l2");
    assert_eq!(code, 0, "{shown}");
    let types = "id (integer key), zip (text), phone (text), well (text), land (text), price (number), list (JSON), \
                 ids (text), size (text), v (vector)";
    assert!(shown.starts_with(&format!("note: t.csv: {types}\n")), "{shown}");
    assert!(shown.contains(r#"field "size" is read as text, not number, since line 3 has "about 3""#), "{shown}");
    let first = r#"{"id":1,"zip":"12345","phone":"+4420","well":"1E5","land":"NA","price":39.90,"list":[1],"ids":"1,2","size":"3","v":[1.0]}"#;
    assert_eq!(fields(&sandbox, "ix 1")[0].to_string(), first);
    assert_eq!(fields(&sandbox, "ix 2")[0].get("price"), None);
    assert_eq!(sandbox.run("add ix t.csv --json").2, "");
}

#[test]
fn a_later_row_that_contradicts_the_guess_is_named_with_its_remedy() {
    let sandbox = Sandbox::new();
    let table =
        |last: &str| format!("id,zip,v\n{}{last}\n", String::from_iter((1..=1200).map(|id| format!("{id},{id},1\n"))));
    let add = |index: &str, flags: &str| format!("add {index} t.csv --key id --similar v=l2:scan {flags}");
    sandbox.write("t.csv", table("0,00501,1"));
    sandbox.fail(&add("a", ""), &["t.csv: line 1202", "\"zip\"", "\"00501\"", "--field zip=keyword"]);
    sandbox.succeed(&add("a", "--field zip=keyword"));
    assert_eq!(
        fields(&sandbox, "a 0 7"),
        json!([{"id": 0, "zip": "00501", "v": [1.0]}, {"id": 7, "zip": "7", "v": [1.0]}])
    );

    sandbox.write("t.csv", table("007,2.5,1"));
    sandbox.fail(&add("b", ""), &["t.csv: line 1202", "\"id\"", "\"007\"", "--key-type text"]);
    assert_eq!(sandbox.json(&add("b", "--key-type text"))["added"], 1201);
    assert_eq!(fields(&sandbox, "b 007")[0]["zip"], 2.5);
}

#[test]
fn what_the_index_holds_or_declares_decides() {
    let sandbox = Sandbox::new();
    sandbox.write("first.jsonl", r#"{"id": "a", "zip": "00501", "unit_price": 3, "v": [1]}"#);
    sandbox.succeed("add ix first.jsonl --key id --similar v=l2 --field sold=boolean --field stock=integer");
    sandbox.write("t.csv", "ID,Zip,Unit Price,Sold,stock,v\n7,12345,4,yes,007,1\n");
    sandbox.succeed("add ix t.csv");
    let expected = json!([{"id": "7", "zip": "12345", "unit_price": 4, "sold": true, "stock": 7, "v": [1.0]}]);
    assert_eq!(fields(&sandbox, "ix 7"), expected);

    sandbox.write("changes.csv", "id,zip,unit_price\n7,,free\n");
    sandbox
        .fail("add ix changes.csv --update", &["line 2", "\"unit_price\"", "the index holds", "unit_price=undeclared"]);
    sandbox.succeed("add ix changes.csv --update --field unit_price=undeclared");
    let changed = &fields(&sandbox, "ix 7")[0];
    assert_eq!([&changed["zip"], &changed["unit_price"]], ["12345", "free"]);
}

#[test]
fn the_files_of_one_add_agree() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "zip,v\n00501,1\n");
    sandbox.write("b.csv", "zip,v\n12345,1\n");
    sandbox.fail("add ix b.csv a.csv --similar v=l2", &["a.csv: line 2", "--field zip=keyword"]);
    sandbox.succeed("add ix a.csv b.csv --similar v=l2");
    assert_eq!(fields(&sandbox, "ix 1")[0]["zip"], "12345");
}

#[test]
fn what_only_looks_like_numbers_or_dates_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "cost,part,note,version,v\n$5,1001-1-2,(1),2026.1.2,1\n€5,1001-1-3,(0.5),2026.1.3,1\n");
    sandbox.succeed("add ix t.csv --similar v=l2");
    let expected = json!([{"cost": "€5", "part": "1001-1-3", "note": "(0.5)", "version": "2026.1.3", "v": [1.0]}]);
    assert_eq!(fields(&sandbox, "ix 1"), expected);
}
