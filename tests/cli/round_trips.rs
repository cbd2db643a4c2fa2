//! What `export` writes, `add` reads back to an equal index.

use std::fs;

use pivotry::{Distance, Document, Element, Index, Method, Object, Schema, Similarity, f16};
use serde_json::json;

use crate::examples::shell;
use crate::sandbox::{Sandbox, points_on_a_line};

/// Exports `ix`, and runs the command that the export prints, into a new index.
#[track_caller]
fn assert_round_trip(sandbox: &Sandbox, export: &str) {
    let _ = fs::remove_dir_all(sandbox.path("copy"));
    let printed = sandbox.succeed(&format!("export ix {export}"));
    let (added, printed) = shell(sandbox, &printed.lines().last().unwrap().replace("INDEX", "copy"));
    assert!(added, "{printed}");
    assert_eq!(sandbox.contents("copy"), sandbox.contents("ix"));
    let [original, copy] = ["ix", "copy"].map(|name| Index::open(sandbox.path(name)).unwrap().searcher().unwrap());
    assert_eq!(copy.schema(), original.schema());
}

fn create(sandbox: &Sandbox, schema: Schema, documents: impl IntoIterator<Item = Document<'static>>) {
    let mut writer = Index::create(sandbox.path("ix"), schema).unwrap().writer().unwrap();
    for document in documents {
        writer.upsert(document).unwrap();
    }
    writer.commit().unwrap();
}

/// The extremes, the float that a double rounds the wrong way, and then any finite ones.
fn awkward_floats(count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(4);
    let any = std::iter::repeat_with(|| f32::from_bits(random.u32(..))).filter(|value| value.is_finite());
    let named = [7.038531e-26, -7.038531e-26, -0.0, f32::MAX, f32::MIN, f32::MIN_POSITIVE, 1e-45, 0.1];
    named.into_iter().chain(any).take(count).collect()
}

#[test]
fn every_kind_comes_back_bit_for_bit_with_no_object_one_or_several() {
    let floats = awkward_floats(8);
    let points = |weights: &[f32]| Object::Points {
        width: 2,
        coordinates: floats[..4].to_vec().into(),
        weights: weights.to_vec().into(),
    };
    let typed = |element| Similarity::l2(2).with_element(element);
    let fields: [(&str, Similarity, [Object; 2]); 11] = [
        ("singles", Similarity::l2(4), [floats[..4].to_vec().into(), floats[4..].to_vec().into()]),
        ("halves", typed(Element::F16), [[f16::MAX, f16::NEG_ZERO].into(), [f16::from_bits(1), f16::PI].into()]),
        ("u8", typed(Element::U8), [[0u8, 255].into(), [1u8, 2].into()]),
        ("i8", typed(Element::I8), [[-128i8, 127].into(), [0i8, 1].into()]),
        ("bits", Similarity::vectors(Distance::Hamming, 1), [[255u8].into(), [0u8].into()]),
        (
            "sparse",
            Similarity::sparse(Distance::Dot),
            [Object::sparse(vec![], vec![]), Object::sparse(vec![0, 7, u32::MAX], floats[..3].to_vec())],
        ),
        ("a.set", Similarity::new(Distance::Jaccard), [Vec::<i64>::new().into(), [i64::MIN, i64::MAX].into()]),
        ("\"tags\"", Similarity::new(Distance::Jaccard), [["", "é\n"].into(), [1i64].into()]),
        ("string", Similarity::new(Distance::Levenshtein), ["".into(), "[\"\0\u{feff}😀\r\n".into()]),
        ("tree", Similarity::new(Distance::TreeEdit), ["{a{b}{c}}".into(), r"{\{ x\\{}}".into()]),
        ("points", Similarity::vectors(Distance::Sqfd { alpha: 0.3 }, 2), [points(&[]), points(&[0.0, 0.1])]),
    ];
    let schema = fields.iter().fold(Schema::builder().text_key("the key"), |schema, (name, similarity, _)| {
        schema.similar(*name, similarity.clone())
    });
    let documents =
        [("7", &[][..]), ("", &[0]), ("é\n", &[1]), ("007", &[0, 1]), ("-", &[1, 0, 0])].map(|(key, chosen)| {
            let objects =
                fields.iter().flat_map(|(name, _, objects)| chosen.iter().map(|&at| (*name, objects[at].clone())));
            objects.fold(Document::new().with_key(key), |document, (name, object)| document.with_object(name, object))
        });
    let sandbox = Sandbox::new();
    create(&sandbox, schema.build().unwrap(), documents);
    assert_round_trip(&sandbox, "out.parquet");
    assert_round_trip(&sandbox, "out.jsonl");
}

#[test]
fn any_finite_float_comes_back_from_records_and_from_an_array() {
    let sandbox = Sandbox::new();
    let floats = awkward_floats(20_000);
    let documents = floats.chunks(100).map(|values| Document::new().with_object("v", values.to_vec()));
    let schema = Schema::builder().similar("v", Similarity::l2(100).with_method(Method::Scan));
    create(&sandbox, schema.build().unwrap(), documents);
    assert_round_trip(&sandbox, "out.parquet");
    assert_round_trip(&sandbox, "out.jsonl");
    assert_round_trip(&sandbox, "out.npy");
}

#[test]
fn records_are_flat_in_key_order_and_keep_their_fields_as_written() {
    let lines = [
        r#"{"id":-9223372036854775808,"z":1.10,"a":{"y":[null,-0],"x":123456789012345678901234567890},"v":[0.1]}"#,
        r#"{"id":2,"":"","n":null}"#,
        r#"{"id":10,"v":[[1.0],[2.0]]}"#,
    ];
    let sandbox = Sandbox::with_index(&[lines[2], r#"{"id":2,"old":1}"#, r#"{"id":3}"#].join("\n"));
    sandbox.write("more.jsonl", [lines[1], lines[0]].join("\n"));
    sandbox.succeed("add ix more.jsonl");
    sandbox.succeed("delete ix 3");
    assert_round_trip(&sandbox, "out.parquet");
    assert_round_trip(&sandbox, "out.jsonl");
    assert_eq!(sandbox.read("out.jsonl"), lines.join("\n") + "\n");
    sandbox.succeed("add flags out.jsonl --key id --similar v=l2");
    assert_eq!(sandbox.contents("flags"), sandbox.contents("ix"));
}

#[test]
fn automatic_keys_keep_their_gaps_and_hide_no_field() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.jsonl", "{\"key\": \"mine\", \"_key\": [1]}\n".repeat(5));
    sandbox.succeed("add ix rows.jsonl --similar _key=l2");
    sandbox.succeed("delete ix 0 2 4");
    for file in ["out.jsonl", "out.npy"] {
        assert_round_trip(&sandbox, file);
        sandbox.succeed("add copy rows.jsonl --schema out.schema.toml");
        assert_eq!(sandbox.keys("search copy --near _key=[1]"), json!([1, 3, 5, 6, 7, 8, 9]));
    }
    assert!(sandbox.read("out.jsonl").starts_with(r#"{"__key":1,"key":"mine","#));
}

#[test]
fn a_new_index_finds_the_schema_and_the_keys_of_an_export_by_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.jsonl", "[1, 2]\n[3, 4]\n[5, 6]\n");
    sandbox.succeed("add ix rows.jsonl --similar v=l2");
    sandbox.succeed("delete ix 1");
    for (copy, file, flags) in [("a", "out.jsonl", ""), ("b", "out.jsonl", "--similar v=l1"), ("c", "rows.npy", "")] {
        sandbox.run(&format!("export ix {file}"));
        sandbox.run(&format!("add {copy} {file} {flags}"));
        assert_eq!(sandbox.keys(&format!("search {copy} --near v=[0,0]")), json!([0, 2]), "{copy}");
    }
}

#[test]
fn settings_matrices_and_pinned_pivots_come_back() {
    let sandbox = Sandbox::new();
    let record = |n| format!("{{\"w\": [{n}, 1], \"h\": [1, {n}], \"s\": \"word {n}\"}}\n");
    sandbox.write("rows.jsonl", String::from_iter((0..100).map(record)));
    sandbox.write(
        "schema.toml",
        "[similar.w]\ndistance = 'quadratic'\nmatrix = [[0.30000000000000004, 1e-300], [1e-300, 2]]\ncompact = true\n\
         [similar.s]\ndistance = 'levenshtein'\nmethod = 'surrogate-text'\npermutations = { pivots = 9, prefix = 3 }\n\
         [similar.h]\ndistance = 'lp(p=0.7)'\nmethod = 'mi-file'\n\
         permutations = { ranking = 'rho', window = 2, selection = 'farthest-first' }",
    );
    sandbox.succeed("add ix rows.jsonl --schema schema.toml");
    // Pivots that were sampled anew would differ.
    sandbox.succeed(&format!("delete ix {}", String::from_iter((0..95).map(|key| format!("{key} ")))));
    assert_round_trip(&sandbox, "out.parquet");
    assert_round_trip(&sandbox, "out.jsonl");
    sandbox.succeed("add copy out.jsonl --schema out.schema.toml");
    sandbox.fail("export ix out.npy", &["[\"w\", \"h\"]", "--field"]);
    assert_round_trip(&sandbox, "out.npy --field h --records rest.ndjson --schema named.toml");
}

#[test]
fn an_array_has_the_element_type_and_the_shape_of_its_field() {
    for (settings, vectors, header) in [
        ("distance = 'l2'", "[0.5, 1]", ["'<f4'", "(3, 2"]),
        ("distance = 'dot'\nelement = 'f16'", "[0.5, 1]", ["'<f2'", "(3, 2"]),
        ("distance = 'l1'\nelement = 'i8'", "[[-1], [2]]", ["'|i1'", "(3, 2, 1"]),
        ("distance = 'hamming'", "[255]", ["'|u1'", "(3, 1"]),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("schema.toml", format!("key = 'id'\n[similar.v]\n{settings}"));
        let record = |id| format!("{{\"id\": \"{id}\", \"v\": {vectors}, \"s\": \"{id}\"}}\n");
        sandbox.write("rows.jsonl", String::from_iter(["c", "a", "b"].map(record)));
        sandbox.succeed("add ix rows.jsonl --schema schema.toml --similar s=levenshtein");
        assert_round_trip(&sandbox, "out.npy");
        let file = String::from_utf8_lossy(&fs::read(sandbox.path("out.npy")).unwrap()).into_owned();
        assert!(header.iter().all(|part| file.contains(part)), "{file}");
        assert!(sandbox.read("out.records.jsonl").starts_with("{\"id\":\"a\",\"s\":\"a\"}\n"));
    }
}

#[test]
fn an_index_without_documents_or_without_similarity_fields_comes_back() {
    let sandbox = Sandbox::with_index(&points_on_a_line(1));
    sandbox.succeed("delete ix 0");
    assert_round_trip(&sandbox, "out.parquet");
    assert_round_trip(&sandbox, "out.jsonl");
    assert_round_trip(&sandbox, "out.npy");

    let sandbox = Sandbox::new();
    create(&sandbox, Schema::builder().build().unwrap(), [Document::new().with_field("a", 1)]);
    assert_round_trip(&sandbox, "out.parquet");
    assert_round_trip(&sandbox, "out.jsonl");
}

#[test]
fn ordinary_fields_of_any_shape_come_back_from_parquet() {
    let lines = [
        r#"{"id":1,"n":39.90,"s":{"a":1,"b":[1.5,null]},"mixed":1,"list":[],"odd":"NaN","empty":{},"v":[1]}"#,
        r#"{"id":2,"mixed":"one","s":{"b":null,"c":{"d":"x"}},"n":9007199254740993,"list":[{"x":1},{"y":true}]}"#,
        r#"{"id":3,"n":null,"mixed":null,"odd":2.5,"big":18446744073709551615,"N":1e-7,"V":"not v","zero":-0}"#,
        r#"{"id":4,"odd":"-Infinity","mixed":{"z":null},"huge":1e999,"vast":2e400}"#,
    ];
    let sandbox = Sandbox::with_index(
        &(lines.join("\n") + "\n" + &points_on_a_line(600).replace(", 0]", "]").replace("\"id\": ", "\"id\": 99")),
    );
    assert_round_trip(&sandbox, "out.parquet");
}
