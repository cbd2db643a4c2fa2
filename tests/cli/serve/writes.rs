//! Changes over HTTP.

use pivotry::Index;
use serde_json::json;

use super::client::Server;
use crate::sandbox::{Sandbox, points_on_a_line};

#[test]
fn writes_need_the_flag_and_each_is_one_commit() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    let (reader, before) = (Server::start(&sandbox, "ix"), sandbox.contents("ix"));
    for path in ["upsert", "update", "delete"] {
        reader.post(path, json!({})).fails(403, "--allow-writes");
    }
    let server = Server::start(&sandbox, "ix --allow-writes");
    let good = json!({"id": 8, "v": [8, 0]});
    server.post("upsert", json!({"records": [good, {"id": 9, "v": [1]}]})).fails(400, "records[1]: field \"v\"");
    server.post("upsert", json!({"records": [good, {"v": [1, 2]}]})).fails(400, "records[1]: the key field");
    let deep = format!(r#"{{"records": [{{"id": 9, "a": {}{}}}]}}"#, "[".repeat(9999), "]".repeat(9999));
    server.post("upsert", deep).fails(400, "nested too deeply");
    server.post("delete", json!({"keys": [0, "a"]})).fails(400, "integers");
    server.post("delete", json!({})).fails(400, "either");
    assert_eq!(sandbox.contents("ix"), before);

    let records = r#"{"records": [{"id": 1, "price": 39.90, "v": [5, 5]}, {"id": 7, "v": [7, 0]}], "marker": "log:4"}"#;
    assert_eq!(server.post("upsert", records).json(), json!({"added": 1, "replaced": 1, "keys": [1, 7]}));
    server.post("update", json!({"records": [{"id": 1, "name": "one"}, {"id": 2, "v": null}]})).json();
    let fields = |key: i64| reader.get(&format!("get?key={key}")).json()["fields"].to_string();
    assert_eq!(fields(1), r#"{"id":1,"price":39.90,"name":"one","v":[5.0,5.0]}"#);
    assert_eq!(fields(2), r#"{"id":2,"name":"point 2"}"#);
    assert_eq!(server.post("delete", json!({"keys": [0, 99]})).json(), json!({"deleted": 1}));
    assert_eq!(server.post("delete", json!({"filter": "id:>1"})).json(), json!({"deleted": 2}));
    let stats = sandbox.json("stats ix");
    assert_eq!([&stats["documents"], &stats["marker"]], [&json!(1), &json!("log:4")]);
}

#[test]
fn automatic_keys_come_back_and_can_be_named() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.jsonl", "[1, 2]");
    sandbox.succeed("add ix rows.jsonl --similar v=l2");
    let server = Server::start(&sandbox, "ix --allow-writes");
    assert_eq!(server.post("upsert", json!({"records": [{"v": [3, 4]}]})).json()["keys"], json!([1]));
    server.post("update", json!({"records": [{"_key": 1, "a": true}]})).json();
    assert_eq!(sandbox.json("get ix 1")["fields"], json!({"a": true, "v": [3.0, 4.0]}));
}

#[test]
fn another_writer_is_a_conflict() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    let server = Server::start(&sandbox, "ix --allow-writes --timeout 0.5");
    let writer = Index::open(sandbox.path("ix")).unwrap().writer().unwrap();
    server.post("delete", json!({"keys": [0]})).fails(409, "another writer");
    drop(writer);
    assert_eq!(sandbox.documents("ix"), json!(3));
}
