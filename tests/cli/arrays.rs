//! Reading .npy files.

use half::f16;
use serde_json::{Value, json};

use crate::npy;
use crate::sandbox::Sandbox;

fn encode(number_type: &str, value: u8) -> Vec<u8> {
    let mut bytes = match &number_type[1..] {
        "f2" => f16::from(value).to_le_bytes().to_vec(),
        "f4" => f32::from(value).to_le_bytes().to_vec(),
        "f8" => f64::from(value).to_le_bytes().to_vec(),
        integer => u64::from(value).to_le_bytes()[..integer[1..].parse().unwrap()].to_vec(),
    };
    if number_type.starts_with('>') {
        bytes.reverse();
    }
    bytes
}

fn numbers(vector: &Value) -> Vec<f64> {
    vector.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

#[test]
fn every_layout_gives_the_same_values_and_hits() {
    let sandbox = Sandbox::new();
    let types = ["<f4", ">f4", "<f2", ">f2", "<f8", ">f8", "|u1", "|i1", "<u2", ">i2", "<i4", ">u4", "<u8", ">i8"];
    let mut answers = Vec::new();
    for (number, number_type) in types.into_iter().enumerate() {
        for (column_major, values) in [(false, [1, 2, 3, 40, 50, 127]), (true, [1, 40, 2, 50, 3, 127])] {
            let data = values.into_iter().flat_map(|value| encode(number_type, value));
            sandbox.write("rows.npy", npy::file(number_type, column_major, "(2, 3)", data));
            let index = format!("ix-{number}-{column_major}");
            sandbox.succeed(&format!("add {index} rows.npy --similar v=l2"));

            let second = sandbox.json(&format!("get {index} 1"));
            assert_eq!(numbers(&second["fields"]["v"]), [40.0, 50.0, 127.0], "{number_type}");
            answers.push(sandbox.json_lines(&format!("search {index} --queries v=rows.npy")));
        }
    }
    assert_eq!(answers[0][1]["hits"][0]["key"], 1);
    assert!(answers.iter().all(|answer| *answer == answers[0]));
}

#[test]
fn the_first_array_sets_the_element_type() {
    let sandbox = Sandbox::new();
    for (number_type, element) in [("<f2", "f16"), ("|u1", "u8"), ("|i1", "i8"), ("<f8", "f32"), ("<i4", "f32")] {
        sandbox.write("row.npy", npy::file(number_type, false, "(1, 1)", encode(number_type, 7)));
        let index = &number_type[1..];
        sandbox.succeed(&format!("add {index} row.npy --similar v=l2"));
        assert_eq!(sandbox.json(&format!("stats {index}"))["fields"][0]["similarity"]["element"], element);
    }
    sandbox.write("half.npy", npy::floats("(2, 1)", [1.0, 0.5]));
    sandbox.fail("add u1 half.npy", &["half.npy: row 1", "\"v\"", "0.5", "u8"]);
    assert_eq!(sandbox.json("search u1 --near v=[7.5]")["hits"][0]["distance"], 0.5);
}

#[test]
fn column_major_rows_stay_whole_across_blocks() {
    let (rows, width) = (300, 2048);
    let value = |row: usize, column: usize| (row * width + column) as f32;
    let data = (0..width).flat_map(|column| (0..rows).flat_map(move |row| value(row, column).to_le_bytes()));
    let sandbox = Sandbox::new();
    sandbox.write("wide.npy", npy::file("<f4", true, &format!("({rows}, {width})"), data));
    sandbox.succeed("add ix wide.npy --similar v=l2:scan");
    for row in [0, 255, 256, 299] {
        let expected: Vec<f64> = (0..width).map(|column| value(row, column).into()).collect();
        assert_eq!(numbers(&sandbox.json(&format!("get ix {row}"))["fields"]["v"]), expected);
    }
}

#[test]
fn one_dimension_is_one_vector_and_three_are_several_a_row() {
    let sandbox = Sandbox::new();
    sandbox.write("one.npy", npy::file("|u1", false, "(3,)", [7, 8, 9]));
    sandbox.write("rows.npy", npy::file("|u1", false, "(1, 2, 3)", [1, 2, 3, 4, 5, 6]));
    sandbox.write("columns.npy", npy::file("|u1", true, "(1, 2, 3)", [1, 4, 2, 5, 3, 6]));
    sandbox.succeed("add ix one.npy rows.npy columns.npy --similar v=l2");
    let vectors: Vec<_> = sandbox.json_lines("get ix 0 1 2").iter().map(|line| line["fields"]["v"].clone()).collect();
    assert_eq!(vectors, [json!([7, 8, 9]), json!([[1, 2, 3], [4, 5, 6]]), json!([[1, 2, 3], [4, 5, 6]])]);
    assert_eq!(sandbox.keys("search ix --queries v=rows.npy"), json!([1, 2, 0]));
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let sandbox = Sandbox::new();
    let whole = npy::floats("(2, 2)", [1.0, 2.0, 3.0, 4.0]);
    for length in 0..whole.len() {
        sandbox.write("cut.npy", &whole[..length]);
        sandbox.fail("add ix cut.npy --similar v=l2", &["cut.npy"]);
    }
    assert_eq!(sandbox.names(), ["cut.npy"]);
}

#[test]
fn headers_that_lie_or_describe_no_vectors_are_refused() {
    let sandbox = Sandbox::new();
    let huge = u64::MAX;
    for (number_type, shape, cause) in [
        ("<f4", "(1000000000000, 2)", "cut short"),
        ("<f4", &format!("({huge}, 2)"), "cut short"),
        ("<f4", &format!("({huge}, {huge}, {huge})"), "numbers a row"),
        ("<f4", &format!("({huge}, 0)"), "numbers a row"),
        ("<f4", "(1, 2)", "more than its one array"),
        ("<f4", "(-2, 2)", "negative"),
        ("<f4", "()", "0 dimensions"),
        ("<f4", "(1, 1, 2, 2)", "4 dimensions"),
        ("<c8", "(1, 2)", "<c8"),
        ("<U2", "(1, 2)", "<U2"),
        ("|O", "(2,)", "numpy.stack"),
        ("nonsense", "(2, 2)", "header"),
    ] {
        sandbox.write("bad.npy", npy::file(number_type, false, shape, [0; 16]));
        sandbox.fail("add ix bad.npy --similar v=l2", &["bad.npy", cause]);
    }
    sandbox.write("bad.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\x0f{");
    sandbox.fail("add ix bad.npy --similar v=l2", &["bad.npy", "header is cut short"]);
}

#[test]
fn values_that_are_no_single_floats_are_refused_by_row() {
    let sandbox = Sandbox::new();
    for (bad, cause) in [(f64::NAN, "NaN"), (f64::INFINITY, "inf"), (1e300, "1e300")] {
        let data = [0.0, 1.0, bad, 1.0].into_iter().flat_map(f64::to_le_bytes);
        sandbox.write("bad.npy", npy::file("<f8", false, "(2, 2)", data));
        sandbox.fail("add ix bad.npy --similar v=l2", &["bad.npy: row 1", "\"v\"", cause]);
    }
    assert_eq!(sandbox.names(), ["bad.npy"]);
}
