//! Compressed files, pipes, folders, and the formats of benchmarks and of sequences.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use flate2::write::GzEncoder;
use serde_json::json;

use crate::csv_files::fields;
use crate::examples::shell;
use crate::npy;
use crate::sandbox::{Sandbox, points_on_a_line};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn fvecs(rows: &[&[f32]]) -> Vec<u8> {
    let row = |row: &&[f32]| {
        [(row.len() as u32).to_le_bytes()]
            .into_iter()
            .chain(Vec::from_iter(row.iter().map(|value| value.to_le_bytes())))
    };
    rows.iter().flat_map(row).flatten().collect()
}

#[test]
fn each_format_reads_the_same_compressed_or_from_a_pipe() {
    let sandbox = Sandbox::new();
    let files = [
        ("jsonl", b"[1, 2]\n[3, 4]\n".to_vec()),
        ("csv", b"v0,v1\n1,2\n3,4\n".to_vec()),
        ("npy", npy::floats("(2, 2)", [1.0, 2.0, 3.0, 4.0])),
        ("fvecs", fvecs(&[&[1.0, 2.0], &[3.0, 4.0]])),
    ];
    for (format, bytes) in files {
        // As bgzip and `cat a.gz b.gz` write it.
        sandbox.write(&format!("a.{format}.gz"), [gzip(&bytes[..9]), gzip(&bytes[9..])].concat());
        sandbox.write(&format!("b.{format}.ZST"), zstd::encode_all(&bytes[..], 1).unwrap());
        let add = format!("pivotry add {format} - a.{format}.gz b.{format}.ZST --format {format} --similar v=l2");
        sandbox.write("plain", bytes);
        let (is_added, printed) = shell(&sandbox, &format!("cat plain | {add}"));
        assert!(is_added && printed.ends_with("Added 6 documents and replaced 0.\n"), "{printed}");
        assert_eq!(fields(&sandbox, &format!("{format} 1 3 5")), json!(vec![json!({"v": [3.0, 4.0]}); 3]));
    }
    let (_, printed) = shell(&sandbox, "cat a.csv.gz | pivotry add csv /dev/stdin --format csv.gz --json");
    assert_eq!(printed.trim(), r#"{"added":2,"replaced":0,"skipped":0}"#);
    let (_, printed) = shell(&sandbox, "echo [1] | pivotry add csv - --format jsonl");
    assert!(printed.starts_with("error: standard input: line 1"), "{printed}");
    sandbox.fail("add csv -", &["standard input", "--format"]);
    sandbox.write("plain.csv.gz", "v0,v1\n1,2\n3,4\n");
    sandbox.fail("add csv plain.csv.gz", &["plain.csv.gz", "gzip"]);
}

#[test]
fn an_add_that_is_killed_while_it_reads_a_pipe_leaves_nothing() {
    let sandbox = Sandbox::new();
    let mut add = sandbox.command("add ix - --format jsonl --similar v=l2").stdin(Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so most of it has been read.
    add.stdin.as_mut().unwrap().write_all(points_on_a_line(20_000).as_bytes()).unwrap();
    add.kill().unwrap();
    add.wait().unwrap();
    assert_eq!(sandbox.names(), [""; 0]);
}

#[test]
fn a_folder_is_its_files_by_name_without_what_is_hidden_or_no_data() {
    let sandbox = Sandbox::new();
    for folder in ["data/b", "data/.cache", "empty"] {
        fs::create_dir_all(sandbox.path(folder)).unwrap();
    }
    sandbox.write("data/c.jsonl", r#"{"v": [2]}"#);
    sandbox.write("data/b/z.csv.gz", gzip(b"v\n1\n"));
    sandbox.write("data/a.csv", "v\n0\n");
    for name in [".hidden.jsonl", ".cache/x.jsonl", "README.txt", "_SUCCESS"] {
        sandbox.write(&format!("data/{name}"), "no record");
    }
    for _ in 0..2 {
        let (_, printed, noted) = sandbox.run("add data/ix data --similar v=l2");
        assert_eq!(printed, "Added 3 documents and replaced 0.\n", "{noted}");
        assert!(noted.contains("passed over 2 files"), "{noted}");
    }
    assert_eq!(fields(&sandbox, "data/ix 0 1 2"), json!([{"v": [0.0]}, {"v": [1.0]}, {"v": [2.0]}]));
    assert_eq!(sandbox.json("add data/ix data --format csv")["added"], 2);
    sandbox.fail("add data/ix empty", &["empty", "no file"]);
}

#[test]
fn vectors_with_their_widths_keep_their_type_and_must_be_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("b.bvecs", [2, 0, 0, 0, 7, 255]);
    sandbox.succeed("add bytes b.bvecs --similar v=l2");
    assert_eq!(fields(&sandbox, "bytes 0"), json!([{"v": [7, 255]}]));
    let whole = fvecs(&[&[1.0, 2.0], &[3.0, 4.0]]);
    for (bytes, cause) in [
        (whole[..whole.len() - 1].to_vec(), "row 1: the file ends"),
        (whole[..14].to_vec(), "row 1: the file ends"),
        (fvecs(&[&[1.0, 2.0], &[3.0]]), "row 1: it claims 1 values"),
        (vec![255; 8], "row 0: it claims 4294967295"),
    ] {
        sandbox.write("bad.fvecs", bytes);
        sandbox.fail("add ix bad.fvecs --similar v=l2 --skip-bad", &["bad.fvecs", cause]);
    }
}

#[test]
fn a_sequence_has_its_header_as_key_and_description() {
    let sandbox = Sandbox::new();
    sandbox.write("genes.fa", "\n>007 heat shock\r\nACGT\r\nacg\r\n\r\n>sp|P1|X\nTTTT");
    sandbox.succeed("add keyed genes.fa --key id --similar dna=levenshtein");
    let expected =
        json!([{"id": "007", "description": "heat shock", "dna": "ACGTacg"}, {"id": "sp|P1|X", "dna": "TTTT"}]);
    assert_eq!(fields(&sandbox, "keyed 007 sp|P1|X"), expected);
    sandbox.succeed("add plain genes.fa --similar dna=levenshtein");
    assert_eq!(fields(&sandbox, "plain 0 1"), expected);
    assert_eq!(sandbox.json_lines("search keyed --queries dna=genes.fa")[1]["hits"][0]["key"], "sp|P1|X");
    sandbox.write("bad.fasta", ">a\nAC\n>\nGT\n");
    sandbox.fail("add keyed bad.fasta", &["bad.fasta: line 3", "header is empty"]);
    sandbox.write("bad.fasta", "ACGT\n");
    sandbox.fail("add keyed bad.fasta", &["bad.fasta: line 1", "must start with >"]);
}
