//! Reading .txt files, and showing their strings.

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn line_i_is_key_i_however_the_file_was_saved() {
    let lines = ["café", "", " two words\t", "日本語 🫖", ""];
    let text = |ending: &str| lines.map(|line| line.to_owned() + ending).concat();
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{}", text("\r\n")).encode_utf16().flat_map(bytes).collect();
    let files: [Vec<u8>; 6] = [
        text("\n").into(),
        text("\r\n").into(),
        text("\r").into(),
        format!("\u{feff}{}", text("\n")).into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for file in files {
        let sandbox = Sandbox::new();
        sandbox.write("lines.TXT", file);
        sandbox.write("unended.txt", "last");
        assert_eq!(sandbox.json("add ix lines.TXT unended.txt --similar v=levenshtein")["added"], 6);
        assert!(sandbox.run("add noted lines.TXT --similar v=levenshtein").2.contains("kept; the first is line 2"));
        let printed = sandbox.json_lines("get ix 0 1 2 3 4 5");
        assert!(printed.iter().map(|line| &line["fields"]["v"]).eq(lines.into_iter().chain(["last"])), "{printed:?}");
        let answers = sandbox.json_lines("search ix --queries v=lines.TXT -k 1");
        assert!(answers.iter().map(|answer| &answer["hits"][0]["key"]).eq([0, 1, 2, 3, 1]));
    }
}

#[test]
fn a_table_shows_the_strings_and_json_does_not() {
    let sandbox = Sandbox::new();
    sandbox.write("ids.jsonl", "{\"id\": 7, \"price\": 3}\n{\"id\": 8}\n");
    sandbox.write("names.txt", "kettle\npot\n");
    sandbox.succeed("add ix ids.jsonl --key id --attach name=names.txt --similar name=levenshtein");
    let table = "#  id  distance  name    price\n1  7   1.0000    kettle  3\n";
    assert_eq!(sandbox.succeed("search ix --near name=ketle -k 1"), table);
    assert_eq!(sandbox.json("search ix --near name= -k 1")["hits"][0]["fields"], json!({"id": 8}));
}

#[test]
fn what_is_not_text_for_the_field_is_refused_by_line() {
    let sandbox = Sandbox::new();
    sandbox.write("latin.txt", b"tea\ncaf\xe9\n");
    sandbox.fail("add ix latin.txt --similar v=levenshtein", &["latin.txt: line 2", "UTF-8"]);
    sandbox.write("unmarked.txt", b"t\0e\0a\0\n\0");
    sandbox.fail("add ix unmarked.txt --similar v=levenshtein", &["unmarked.txt: line 1", "UTF-8"]);
    sandbox.write("trees.txt", "{a}\n{a{\n");
    sandbox.fail("add ix trees.txt --similar v=tree-edit", &["trees.txt: line 2", "\"v\""]);
    for distance in ["l2", "jaccard", "hausdorff"] {
        sandbox.fail(&format!("add ix trees.txt --similar v={distance}"), &["trees.txt: line 1", "\"v\"", "a string"]);
    }
}
