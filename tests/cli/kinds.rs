//! Each kind of object in JSON: added, printed and searched.

use serde_json::{Value, json};

use crate::npy;
use crate::sandbox::{Sandbox, hit_keys};

/// A distance, two objects as `get` prints them, and how far apart they are.
fn pairs() -> Vec<(&'static str, Value, Value, f64)> {
    let sparse = |indices: [u32; 2]| json!({"indices": indices, "values": [0.1, 0.1]});
    let signature = |x: f64| json!({"points": [[x, 0.0]], "weights": [1.0]});
    vec![
        ("lp(p=0.5)", json!([0.0, 0.0]), json!([1.0, 4.0]), 9.0),
        ("hamming", json!([0, 255]), json!([3, 127]), 3.0),
        ("levenshtein", json!("[\"é\"]"), json!("[\"e\"]!"), 2.0),
        ("tree-edit", json!("{a{b}{c}}"), json!("{a{b}}"), 1.0),
        ("cosine", sparse([1, u32::MAX]), sparse([1, 7]), 0.5),
        ("jaccard", json!([-1, 2, i64::MAX]), json!([2, 3]), 0.75),
        ("jaccard", json!(["a", "b"]), json!(["b"]), 0.5),
        ("hausdorff", json!([[0.0, 0.0], [1.0, 0.0]]), json!([[4.0, 4.0]]), 32f64.sqrt()),
        ("sqfd", signature(0.0), signature(0.0), 0.0),
    ]
}

fn lines<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    values.into_iter().map(|value| format!("{value}\n")).collect()
}

#[test]
fn every_kind_comes_back_and_is_found() {
    for (distance, first, second, apart) in pairs() {
        let sandbox = Sandbox::new();
        let records = [json!({"id": 0, "v": first}), json!({"id": 1, "v": second})];
        let several = json!({"id": 2, "v": [second, first]});
        sandbox.write("records.jsonl", lines(&records));
        sandbox.succeed(&format!("add ix records.jsonl --key id --similar v={distance}"));
        let query = first.as_str().map_or_else(|| first.to_string(), str::to_owned);
        for search in [format!("--near v={query} --offset 1"), "--like 0".to_owned()] {
            let hit = &sandbox.json(&format!("search ix {search} --fields v"))["hits"][0];
            assert_eq!((&hit["key"], &hit["fields"]), (&json!(1), &json!({"v": second})), "{distance}");
            assert!((hit["distance"].as_f64().unwrap() - apart).abs() < 1e-6, "{distance}: {hit}");
        }

        sandbox.write("several.jsonl", several.to_string());
        sandbox.succeed("add ix several.jsonl");
        let printed = sandbox.json_lines("get ix 0 1 2");
        assert!(printed.iter().map(|line| &line["fields"]).eq(records.iter().chain([&several])), "{printed:?}");
        assert!(sandbox.succeed("stats ix").contains(distance));
    }
}

#[test]
fn bare_objects_come_in_a_sequence_or_in_a_list() {
    for (distance, first, second, _) in pairs() {
        let sandbox = Sandbox::new();
        sandbox.write("lines.jsonl", lines([&first, &second]));
        sandbox.write("list.json", json!([first, second]).to_string());
        sandbox.succeed(&format!("add ix lines.jsonl list.json --similar v={distance}"));
        let printed = sandbox.json_lines("get ix 0 1 2 3");
        assert!(printed.iter().map(|line| &line["fields"]["v"]).eq([&first, &second, &first, &second]), "{printed:?}");
        assert_eq!(sandbox.json_lines("search ix --queries v=lines.jsonl").len(), 2, "{distance}");
    }
}

#[test]
fn an_empty_set_may_open_a_file() {
    let sandbox = Sandbox::new();
    sandbox.write("sets.jsonl", "[]\n[1]\n");
    sandbox.succeed("add ix sets.jsonl --similar v=jaccard");
    assert_eq!(sandbox.json("get ix 0")["fields"]["v"], json!([]));
}

#[test]
fn a_bad_object_is_refused_by_file_line_field_and_cause() {
    for (distance, good, bad, cause) in [
        ("levenshtein", r#""a""#, "7", "expected a string"),
        ("levenshtein", r#""a""#, r#"["a", null]"#, "item 1"),
        ("tree-edit", r#""{a}""#, r#""{a{b}""#, "refuses"),
        ("hamming", "[1]", "[256]", "256"),
        ("jaccard", "[1]", r#"[1, "a"]"#, "at index 1"),
        ("jaccard", "[1]", "[1.5]", "1.5"),
        ("jaccard", "[1]", r#""a b""#, "array of integers or of strings"),
        ("dot", r#"{"indices": [1], "values": [1]}"#, r#"{"indices": [-1], "values": [1]}"#, "-1"),
        ("dot", r#"{"indices": [1], "values": [1]}"#, r#"{"indices": [1], "values": [1e300]}"#, "1e300"),
        ("dot", r#"{"indices": [1], "values": [1]}"#, r#"{"indices": [1, 2], "values": [1]}"#, "2 indices"),
        ("dot", r#"{"indices": [1], "values": [1]}"#, r#"{"indices": [1]}"#, "values"),
        ("dot", r#"{"indices": [1], "values": [1]}"#, "[1]", "sparse"),
        ("dot", "[1]", r#"{"indices": [1], "values": [1]}"#, "sparse"),
        ("hausdorff", "[[1, 2]]", "[[1, 2], [3]]", "point 1 has 1"),
        ("hausdorff", "[[1, 2]]", "[]", "no points"),
        ("sqfd", "[[1, 2]]", r#"{"points": [[1, 2]], "weights": []}"#, "0 weights for 1"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("bad.jsonl", format!("{{\"v\": {good}}}\n{{\"v\": {bad}}}\n"));
        sandbox.fail(&format!("add ix bad.jsonl --similar v={distance}"), &["bad.jsonl: line 2", "\"v\"", cause]);
        assert_eq!(sandbox.names(), ["bad.jsonl"]);
    }
}

#[test]
fn arrays_hold_packed_bits_and_sets_of_points() {
    let sandbox = Sandbox::new();
    sandbox.write("bits.npy", npy::file("|u1", false, "(2, 2)", [0, 0, 255, 1]));
    sandbox.succeed("add bits bits.npy --similar v=hamming");
    assert_eq!(sandbox.json_lines("search bits --queries v=bits.npy")[0]["hits"][1]["distance"], 9.0);

    sandbox.write("clouds.npy", npy::floats("(2, 2, 1)", [0.0, 1.0, 5.0, 9.0]));
    sandbox.succeed("add clouds clouds.npy --similar v=hausdorff");
    assert_eq!(sandbox.json("get clouds 1")["fields"]["v"], json!([[5.0], [9.0]]));
    let answers = sandbox.json_lines("search clouds --queries v=clouds.npy");
    assert_eq!((hit_keys(&answers[1]), &answers[1]["hits"][1]["distance"]), (json!([1, 0]), &json!(8.0)));
    sandbox.fail("add clouds bits.npy", &["bits.npy", "(rows, points, coordinates)"]);
    sandbox.fail("add sets bits.npy --similar v=jaccard", &["bits.npy", ".npz"]);
}

#[test]
fn the_schema_file_gives_a_matrix_and_other_settings_for_good() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.jsonl", "[1, 0]\n");
    sandbox.write("form.npy", npy::floats("(2, 2)", [9.0, 0.0, 0.0, 1.0]));
    for (index, matrix) in [("inline", "matrix = [[9, 0], [0, 1.0]]"), ("filed", "matrix-file = 'form.npy'")] {
        let settings = format!(
            "distance = 'quadratic'\nmethod = 'napp'\n{matrix}\ncompact = true\npermutations = {{ prefix = 3 }}"
        );
        sandbox.write("schema.toml", format!("[similar.v]\n{settings}"));
        sandbox.succeed(&format!("add {index} rows.jsonl --schema schema.toml"));
        sandbox.succeed(&format!("add {index} rows.jsonl --schema schema.toml --compact"));
        assert_eq!(sandbox.json(&format!("search {index} --near v=[0,0]"))["hits"][0]["distance"], 3.0);
    }
    for (change, cause) in
        [("matrix = [[1, 0], [0, 1]]", "matrix"), ("compact = false", "compact"), ("permutations = {}", "permutations")]
    {
        sandbox.write("schema.toml", format!("[similar.v]\n{change}"));
        sandbox.fail("add inline rows.jsonl --schema schema.toml", &["\"v\"", cause, "cannot change"]);
    }
    sandbox.succeed("add plain rows.jsonl --similar v=l2");
    sandbox.fail("add plain rows.jsonl --compact", &["\"v\"", "compact", "reindex"]);
}

#[test]
fn an_index_with_a_distance_that_the_command_lacks_can_be_read_but_not_searched() {
    struct Lengths;
    impl pivotry::CustomDistance for Lengths {
        fn distance(&self, object: &[u8], query: &[u8]) -> f64 {
            object.len().abs_diff(query.len()) as f64
        }
    }
    pivotry::register_distance("lengths", Lengths);
    let sandbox = Sandbox::new();
    let schema = pivotry::Schema::builder().similar("v", pivotry::Similarity::custom("lengths")).build().unwrap();
    let mut writer = pivotry::Index::create(sandbox.path("ix"), schema).unwrap().writer().unwrap();
    writer.upsert(pivotry::Document::new().with_object("v", [7u8, 8])).unwrap();
    writer.commit().unwrap();
    drop(writer);

    assert!(sandbox.succeed("stats ix").contains("custom: lengths"));
    sandbox.succeed("backup ix copy");
    sandbox.succeed("check copy");
    assert_eq!(sandbox.json("get copy 0")["fields"]["v"], json!([7, 8]));
    sandbox.fail("search ix --near v=[7]", &["\"v\"", "\"lengths\""]);
}
