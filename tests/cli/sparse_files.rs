//! Reading SciPy's .npz files.

use std::io::{Cursor, Write};

use serde_json::json;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::npy;
use crate::sandbox::Sandbox;

type Arrays = Vec<(&'static str, Vec<u8>)>;

fn integers(values: &[i32]) -> Vec<u8> {
    npy::file("<i4", false, &format!("({},)", values.len()), values.iter().flat_map(|value| value.to_le_bytes()))
}

/// A matrix of 3 rows and 4 columns.
fn matrix(format: &str, data: Vec<u8>, indices: [(&'static str, &[i32]); 2]) -> Arrays {
    let format = npy::file("|S3", false, "()", format.bytes());
    let head = [("format", format), ("shape", integers(&[3, 4])), ("data", data)];
    head.into_iter().chain(indices.map(|(name, values)| (name, integers(values)))).collect()
}

/// The rows are (0, 2, 0, 3), zeros, and (5, 0, 0, 0).
fn csr(data: Vec<u8>) -> Arrays {
    matrix("csr", data, [("indices", &[3, 1, 0]), ("indptr", &[0, 2, 2, 3])])
}

fn archive(arrays: &Arrays, method: CompressionMethod) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        zip.start_file(format!("{name}.npy"), SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn every_layout_gives_the_same_rows() {
    let layouts = [
        csr(npy::floats("(3,)", [3.0, 2.0, 5.0])),
        csr(npy::file(">f8", false, "(3,)", [3.0, 2.0, 5.0].into_iter().flat_map(f64::to_be_bytes))),
        csr(npy::file("|u1", false, "(3,)", [3, 2, 5])),
        matrix("csc", integers(&[5, 2, 3]), [("indices", &[2, 0, 0]), ("indptr", &[0, 1, 2, 2, 3])]),
        // With a stored zero, and an entry in two parts.
        matrix("coo", integers(&[1, 5, 0, 2, 2]), [("row", &[0, 2, 1, 0, 0]), ("col", &[3, 0, 2, 1, 3])]),
    ];
    let methods = [CompressionMethod::Stored, CompressionMethod::Deflated];
    for (arrays, method) in layouts.iter().zip(methods.into_iter().cycle()) {
        let sandbox = Sandbox::new();
        sandbox.write("m.npz", archive(arrays, method));
        for (distance, first, second) in [
            ("cosine", json!({"indices": [1, 3], "values": [2.0, 3.0]}), json!({"indices": [], "values": []})),
            ("jaccard", json!([1, 3]), json!([])),
            ("l2", json!([0.0, 2.0, 0.0, 3.0]), json!([0.0, 0.0, 0.0, 0.0])),
        ] {
            assert_eq!(sandbox.json(&format!("add {distance} m.npz --similar v={distance}"))["added"], 3);
            let rows = sandbox.json_lines(&format!("get {distance} 0 1"));
            assert_eq!((&rows[0]["fields"]["v"], &rows[1]["fields"]["v"]), (&first, &second));
            assert_eq!(sandbox.json_lines(&format!("search {distance} --queries v=m.npz"))[2]["hits"][0]["key"], 2);
        }
    }
}

#[test]
fn a_matrix_can_be_attached() {
    let sandbox = Sandbox::new();
    sandbox.write("m.npz", archive(&csr(npy::file("|b1", false, "(3,)", [1, 0, 1])), CompressionMethod::Deflated));
    sandbox.write("ids.jsonl", "{\"id\": \"a\"}\n{\"id\": \"b\"}\n{\"id\": \"c\"}\n");
    sandbox.succeed("add ix ids.jsonl --key id --attach v=m.npz --similar v=dot");
    assert_eq!(sandbox.json("get ix a")["fields"]["v"], json!({"indices": [3], "values": [1.0]}));
}

#[test]
fn a_matrix_that_contradicts_itself_is_refused() {
    let sandbox = Sandbox::new();
    for (name, array, cause) in [
        ("format", npy::file("|S3", false, "()", *b"bsr"), "tocsr"),
        ("shape", integers(&[3]), "reshape"),
        ("shape", integers(&[-3, 4]), "-3"),
        ("shape", integers(&[i32::MAX, 4]), "indptr"),
        ("indices", integers(&[4, 1, 0]), "4 is not a whole number in 0..4"),
        ("indices", integers(&[3, 1]), "2 indices for 3 values"),
        ("indptr", integers(&[0, 2, 1, 3]), "do not rise"),
        ("indptr", integers(&[1, 2, 2, 3]), "do not rise"),
        ("indptr", integers(&[0, 2, 2, 2]), "covers 2 of 3"),
        ("data", npy::floats("(1000000000000,)", []), "the limit"),
        ("data", npy::floats("(3,)", [1.0]), "\"data\""),
        ("data", npy::file("<c8", false, "(3,)", [0; 24]), "<c8"),
        ("data", npy::floats("(3,)", [1.0, 1.0, f32::NAN]), "row 2"),
    ] {
        let mut arrays = csr(integers(&[3, 2, 5]));
        arrays.retain(|(known, _)| *known != name);
        arrays.push((name, array));
        sandbox.write("bad.npz", archive(&arrays, CompressionMethod::Stored));
        sandbox.fail("add ix bad.npz --similar v=cosine", &["bad.npz", cause]);
    }
    assert_eq!(sandbox.names(), ["bad.npz"]);
}

#[test]
fn a_cut_or_changed_file_is_refused() {
    let sandbox = Sandbox::new();
    let mut whole = archive(&csr(npy::file("|u1", false, "(3,)", [201, 202, 203])), CompressionMethod::Stored);
    sandbox.write("cut.npz", &whole[..whole.len() - 30]);
    sandbox.fail("add ix cut.npz --similar v=cosine", &["cut.npz", "not a whole .npz"]);
    let data = whole.windows(3).position(|bytes| bytes == [201, 202, 203]).unwrap();
    whole[data] = 9;
    sandbox.write("changed.npz", whole);
    sandbox.fail("add ix changed.npz --similar v=cosine", &["changed.npz", "checksum"]);
}

#[test]
fn a_dense_array_is_the_only_one_or_that_of_the_fields_name() {
    let sandbox = Sandbox::new();
    let rows = npy::floats("(2, 2)", [1.0, 2.0, 3.0, 4.0]);
    sandbox.write("one.npz", archive(&vec![("arr_0", rows.clone())], CompressionMethod::Deflated));
    sandbox.write("two.npz", archive(&vec![("ids", integers(&[7, 8])), ("v", rows)], CompressionMethod::Stored));
    assert_eq!(sandbox.json("add ix one.npz two.npz --similar v=l2")["added"], 4);
    assert!(sandbox.json_lines("get ix 1 3").iter().all(|line| line["fields"]["v"] == json!([3.0, 4.0])));
    sandbox.fail("add other two.npz --similar w=l2", &["two.npz", r#"["ids", "v"]"#]);
}
