//! Reading CSV and TSV as people save them.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const CLEAN: &str = "\
id,name,price,day,sold,v
007,\"Zoë, \"\"Z\"\"\",1234.5,2026-01-31,true,0.5 1
8,two words,-2.25,2026-02-01,false,2 3
";

pub fn fields(sandbox: &Sandbox, index_and_keys: &str) -> Value {
    sandbox.json_lines(&format!("get {index_and_keys}")).iter().map(|line| line["fields"].clone()).collect()
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let expected = json!([
        {"id": "007", "name": "Zoë, \"Z\"", "price": 1234.5, "day": "2026-01-31", "sold": true, "v": [0.5, 1.0]},
        {"id": "8", "name": "two words", "price": -2.25, "day": "2026-02-01", "sold": false, "v": [2.0, 3.0]},
    ]);
    let parted = |mark: &str| CLEAN.replace(',', mark).replace(&format!("ë{mark}"), "ë,");
    let german = parted(";").replace("1234.5", "1.234,5").replace("2.25", "2,25");
    let days = |first: &str, second: &str| CLEAN.replace("2026-01-31", first).replace("2026-02-01", second);
    let sandbox = Sandbox::new();
    let tables = [
        CLEAN.to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.trim_end().replace('\n', "\r"),
        parted("\t"),
        parted("|"),
        parted(" , "),
        format!("sep=;\n{german}"),
        format!("Report,,,,,\n,,,,,\n# Exported: today\n{CLEAN}"),
        CLEAN.replace('\n', ",\n\n  \n,,,,,,\n"),
        CLEAN.replace("id,", "ID,").replace(",v\n", ",V \n").replace("true", "TRUE").replace("false", "False"),
        CLEAN.replace("1234.5", "\"1,234.5\"").replace("-2.25", "−2.25"),
        CLEAN.replace("1234.5", "\"$1,234.5\"").replace("-2.25", "($2.25)"),
        days("31/01/2026", "01/02/2026"),
        days("1/31/2026", "2/1/2026"),
        days("31-Jan-2026", "\"February 1, 2026\""),
        days("2026/01/31", "01.02.2026"),
    ];
    for (number, table) in tables.iter().enumerate() {
        sandbox.write("t.csv", table);
        sandbox.succeed(&format!("add ix{number} t.csv --key id --similar v=l2"));
        assert_eq!(fields(&sandbox, &format!("ix{number} 007 8")), expected, "{table}");
    }
    sandbox.write("old.csv", CLEAN.chars().map(|letter| letter as u8).collect::<Vec<_>>());
    sandbox.fail("add old old.csv --key id --similar v=l2", &["old.csv: line 2", "\"name\"", "--encoding"]);
    sandbox.succeed("add old old.csv --key id --similar v=l2 --encoding windows-1252");
    assert_eq!(fields(&sandbox, "old 007 8"), expected);
}

#[test]
fn a_vector_is_read_from_a_cell_in_any_spelling() {
    let cells = [
        "[0.5, -1, 2e0]",
        "[ 0.5 -1.\n  2. ]",
        "array([ 0.5, -1. ,  2. ], dtype=float32)",
        "[np.float32(0.5), np.float32(-1.0), np.float32(2.0)]",
        "{0.5,-1,2}",
        "(0.5, -1, 2)",
        "0,5;-1;2",
        "0.5 -1 2",
    ];
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", format!("v\n\"{}\"\n\"[[1 2 3]\n [4 5 6]]\"\n", cells.join("\"\n\"")));
    sandbox.succeed("add ix t.csv --similar v=cosine");
    let mut expected = vec![json!({"v": [0.5, -1.0, 2.0]}); cells.len()];
    expected.push(json!({"v": [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]}));
    assert_eq!(fields(&sandbox, "ix 0 1 2 3 4 5 6 7 8"), Value::from(expected));
    assert_eq!(sandbox.json_lines("search ix --queries v=t.csv").len(), 9);
    sandbox.write("cut.csv", "v\n[0.5 ... 2.]\n");
    sandbox.fail("add ix cut.csv", &["cut.csv: line 2", "\"v\"", "cut short"]);
}

#[test]
fn a_vector_is_read_from_columns() {
    let sandbox = Sandbox::new();
    let tables = [
        ("id,v_1,v_0\n5,2,0.5\n", "--key id"),
        ("id;dim1;dim2\n5;0,5;2\n", "--key id"),
        ("id,0,1\n5,0.5,2\n", "--key id"),
        ("x,id,y\n0.5,5,2\n", "--key id --columns v=x,y"),
        ("id,x,y\n5,0.5,2\n", "--key id --columns v=x..y"),
        ("5,0.5,2\n", "--key 1"),
    ];
    for (number, (table, flags)) in tables.into_iter().enumerate() {
        sandbox.write("t.csv", table);
        sandbox.succeed(&format!("add ix{number} t.csv --similar v=l2 {flags}"));
        let found = &fields(&sandbox, &format!("ix{number} 5"))[0];
        assert_eq!((&found["v"], found.as_object().unwrap().len()), (&json!([0.5, 2.0]), 2), "{table}");
    }
    sandbox.write("gap.csv", "id,v0,v1\n6,1,2\n7,1,\n");
    sandbox.fail("add ix0 gap.csv", &["gap.csv: line 3", "\"v\"", "\"v1\"", "not a number"]);
    sandbox.write("bare.csv", "1,2\n3,4\n");
    sandbox.write("bare.txt", "5.0e+00 6\n\n");
    assert_eq!(sandbox.json("add bare bare.csv bare.txt --similar v=l2")["added"], 3);
    assert_eq!(fields(&sandbox, "bare 0 2"), json!([{"v": [1.0, 2.0]}, {"v": [5.0, 6.0]}]));
}

#[test]
fn strings_and_sets_are_read_from_cells() {
    let sandbox = Sandbox::new();
    sandbox.write("t.tsv", "name\ttags\n\"Big\" 5\" pot\t['a b', \"it's\"]\n007\t1984; drama\n\" x \"\t{1, 2}\n");
    sandbox.succeed("add ix t.tsv --similar name=levenshtein --similar tags=jaccard");
    let found = fields(&sandbox, "ix 0 1 2");
    assert_eq!([0, 1, 2].map(|row| found[row]["name"].clone()), ["\"Big\" 5\" pot", "007", " x "]);
    for (query, key) in [("[\"it's\"]", 0), ("[\"1984\"]", 1), ("[2]", 2)] {
        let hit = &sandbox.json(&format!("search ix --near tags={query} -k 1"))["hits"][0];
        assert_eq!((&hit["key"], &hit["distance"]), (&json!(key), &json!(0.5)));
    }
}

#[test]
fn what_could_be_misread_is_refused_with_its_line_and_remedy() {
    let sandbox = Sandbox::new();
    let cases: [(&str, &[&str]); 11] = [
        ("a,v\n\"two\nlines\",1\n\nb,1,2\n", &["line 5", "3 cells", "2 columns"]),
        ("a,b,v\nx,y,1\nx,1\n", &["line 3", "2 cells"]),
        ("a,v\n\"open,1\nb,2\n", &["line 2", "not closed", "--no-quotes"]),
        ("a,v\n\"open,1\n\"b\",2\n", &["line 2", "not closed"]),
        ("a,a,v\n1,2,3\n", &["two columns", "\"a\""]),
        ("a,v\nx,1\na,v\n", &["line 3", "repeats the header"]),
        ("a,n,v\nx,2,1\ny,3,1\nTotal,5,\n", &["line 4", "totals"]),
        ("a,v0,v1\nx,2,1\ny,3,1\nTotal,5,2\n", &["line 4", "totals"]),
        ("day,v\n01/02/2026,1\n", &["\"day\"", "line 2", "--dates day-first"]),
        ("n;v\n1,234;1\n", &["\"n\"", "line 2", "--decimal comma"]),
        ("0,1\n2,3\n", &["line 1", "--header-line 0"]),
    ];
    for (table, words) in cases {
        sandbox.write("t.csv", table);
        sandbox.fail("add ix t.csv --similar v=l2", &[&["t.csv"], words].concat());
    }
    assert_eq!(sandbox.names(), ["t.csv"]);
    sandbox.write("t.csv", "a;n;day;v\n\"open;1,234;01/02/2026 1:05 PM;1\n");
    sandbox.succeed("add ix t.csv --similar v=l2 --no-quotes --decimal comma --dates month-first");
    assert_eq!(fields(&sandbox, "ix 0"), json!([{"a": "\"open", "n": 1.234, "day": "2026-01-02 13:05", "v": [1.0]}]));
}

#[test]
fn the_cells_of_a_single_column_may_hold_separators() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "name\nSmith, Ann\na|b; c, d\n");
    sandbox.succeed("add ix t.csv --similar name=levenshtein");
    assert_eq!(fields(&sandbox, "ix 0 1"), json!([{"name": "Smith, Ann"}, {"name": "a|b; c, d"}]));
}

#[test]
fn a_row_of_too_many_cells_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("wide.csv", format!("v,s\n1,a{}\n", ",".repeat(1 << 20)));
    sandbox.fail("add ix wide.csv --similar v=l2 --separator ,", &["wide.csv: line 2", "limit of 1048576 cells"]);
}
