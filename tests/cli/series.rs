//! Time series through the command and the server.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, RecordBatch};
use parquet::arrow::ArrowWriter;
use serde_json::{Value, json};

use crate::npy;
use crate::sandbox::Sandbox;
use crate::serve::client::Server;

/// It has the shape 0, 2, 1 at the offsets 1 and 6.
const RECORDING: [i32; 10] = [9, 1, 5, 3, 3, 3, 10, 30, 20, 0];
const SEARCH: &str = "--near v=[0,2,1] --windows --radius 0.001";

fn places(answer: &Value) -> Value {
    answer["hits"].as_array().unwrap().iter().map(|hit| json!([hit["key"], hit["offset"]])).collect()
}

fn lines(line: impl Fn(usize, i32) -> String) -> String {
    RECORDING.iter().enumerate().map(|(row, &value)| line(row, value) + "\n").collect()
}

#[test]
fn one_recording_comes_from_any_file() {
    let sandbox = Sandbox::new();
    let singles = || RECORDING.map(|value| value as f32);
    sandbox.write("a.json", json!(RECORDING).to_string());
    sandbox.write("b.npy", npy::floats("(10,)", singles()));
    sandbox.write("c.npy", npy::floats("(10, 1)", singles()));
    sandbox.write("d.csv", "time,v\n".to_owned() + &lines(|row, value| format!("{row},{value}")));
    sandbox.write("e.csv", "time;v\n".to_owned() + &lines(|row, value| format!("{row};{value},0")));
    sandbox.write("f.csv", lines(|_, value| value.to_string()));
    sandbox.write("g.txt", lines(|_, value| value.to_string()));
    let batch =
        RecordBatch::try_from_iter([("v", Arc::new(Int32Array::from(RECORDING.to_vec())) as ArrayRef)]).unwrap();
    let mut table = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    table.write(&batch).unwrap();
    sandbox.write("h.parquet", table.into_inner().unwrap());

    sandbox.succeed("add ix a.json b.npy c.npy d.csv e.csv f.csv g.txt h.parquet --similar v=z-euclidean");
    for key in 0..8 {
        assert_eq!(sandbox.json(&format!("get ix {key}"))["fields"], json!({"v": RECORDING.map(f64::from)}), "{key}");
    }
    sandbox.write("shape.txt", "0\n2\n1\n");
    let expected = Value::from_iter((0..8).flat_map(|key| [json!([key, 1]), json!([key, 6])]));
    for search in [SEARCH, "--queries v=shape.txt --windows -k 16"] {
        let mut found = places(&sandbox.json(&format!("search ix {search}")));
        found.as_array_mut().unwrap().sort_by_key(Value::to_string);
        assert_eq!(found, expected);
    }
}

#[test]
fn the_rows_of_each_key_make_a_series_and_a_gap_is_an_error() {
    let sandbox = Sandbox::new();
    let rows = lines(|row, value| format!("{row},a,roof,{value}\n{row},b,cellar,{row}"));
    sandbox.write("log.csv", format!("time,sensor,place,reading\n{rows}"));
    sandbox.succeed("add ix log.csv --key sensor --similar v=dtw(band=0.3) --columns v=reading");
    let answer = sandbox.json(&format!("search ix {SEARCH} -k 1 --filter place:roof"));
    assert_eq!(answer["hits"][0]["fields"], json!({"sensor": "a", "place": "roof"}));
    assert_eq!(places(&sandbox.json("search ix --near v=[1,2,3,4,5,6,7,8,9,10] -k 1")), json!([["b", 0]]));

    sandbox.write("gap.csv", "sensor,v\nc,1\nc,2\nc,\nc,4\n");
    sandbox.fail("add ix gap.csv --skip-bad", &["gap.csv", "line 4", "\"v\"", "no gaps"]);
    for (rows, line, cause) in [
        ("a,\na,1\na,2\na,4", "line 2", "no gaps"),
        ("a,n/a\na,1\na,2\na,4", "line 2", "no gaps"),
        ("a,1\na,NaN\na,2\na,4", "line 3", "\"v\""),
        ("a,1\na,3\n,2\na,4", "line 4", "no key"),
    ] {
        sandbox.write("bad.csv", format!("id,v\n{rows}"));
        sandbox.fail("add new bad.csv --key id --similar v=z-euclidean --skip-bad", &["bad.csv", line, cause]);
    }
    assert_eq!(sandbox.documents("ix"), 2);
}

#[test]
fn series_outlive_exports_and_a_new_distance_bit_for_bit() {
    let sandbox = Sandbox::new();
    let records = [
        json!({"id": 1, "v": [1_700_000_000.123_456_7, -0.0, 0.1, 5e-324]}),
        json!({"id": 2, "v": [RECORDING, RECORDING]}),
        json!({"id": 3}),
    ];
    sandbox.write("records.jsonl", records.each_ref().map(Value::to_string).join("\n"));
    sandbox.succeed("add ix records.jsonl --key id --similar v=z-euclidean");
    assert_eq!(sandbox.json("get ix 1")["fields"].to_string(), records[0].to_string());
    let contents = sandbox.contents("ix");
    for format in ["jsonl", "parquet"] {
        sandbox.succeed(&format!("export ix out.{format}"));
        sandbox.succeed(&format!("add {format} out.{format}"));
        assert_eq!(sandbox.contents(format), contents);
    }
    sandbox.succeed("reindex ix --similar v=dtw");
    assert_eq!((sandbox.contents("ix"), &sandbox.json("check ix")["ok"]), (contents, &json!(true)));
    assert!(sandbox.succeed("stats ix").contains("dtw(band=0.1)"));
    sandbox.fail("reindex ix --similar v=dtw:napp", &["auto or scan"]);
}

#[test]
fn the_server_finds_where_else_a_stored_stretch_occurs() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", json!(RECORDING).to_string());
    sandbox.succeed("add ix a.json --similar v=z-euclidean");
    let server = Server::start(&sandbox, "ix");
    let ask = |stretch: Value| server.post("search", json!({"near": {"v": stretch}, "windows": true, "k": 2}));
    let answer = ask(json!({"key": 0, "offset": 1, "length": 3})).json();
    assert_eq!(places(&answer), json!([[0, 1], [0, 6]]));
    assert_eq!(answer, sandbox.json("search ix --near v=[1,5,3] --windows -k 2"));
    ask(json!({"key": 0, "offset": 8, "length": 3})).fails(400, "has 10 values");
    ask(json!({"key": 0, "object": 1, "offset": 0, "length": 3})).fails(400, "no series number 1");
    ask(json!([1])).fails(400, "at least 2 values");
    assert_eq!(sandbox.run(&format!("search ix {SEARCH} -k 2 --out keys.npy")).0, 2);
}

#[test]
fn groups_and_eval_take_series_of_different_lengths() {
    let sandbox = Sandbox::new();
    let (long, short) = (json!({"id": 2, "v": [9, 1, 3, 1, 7]}), json!({"id": 4, "v": [1, 3, 1]}));
    let more = json!({"id": 3, "v": [[1, 2, 9, 20], [0, 1, 8, 30, 90]]});
    sandbox.write("all.jsonl", format!("{long}\n{short}\n{more}"));
    sandbox.succeed("add ix all.jsonl --key id --similar v=z-euclidean");
    assert_eq!(sandbox.json("join ix --radius 0.001 --groups"), json!({"keys": [2, 4], "distances": [0.0, 0.0]}));
    sandbox.succeed("eval ix -k 1");
}
