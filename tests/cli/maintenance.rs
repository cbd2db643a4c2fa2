//! `check` and `backup`.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::*;

fn with_deletes() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("words.txt", "tea\nkettle\npot\ncup\nspoon\nmilk\n");
    sandbox.succeed("add ix words.txt --similar v=levenshtein");
    sandbox.succeed("delete ix 1");
    sandbox
}

#[test]
fn a_backup_beside_a_writer_is_an_index_of_the_last_commit() {
    let sandbox = with_deletes();
    let mut writer = pivotry::Index::open(sandbox.path("ix")).unwrap().writer().unwrap();
    writer.delete(0).unwrap();
    sandbox.succeed("backup ix safe/copy");
    writer.commit().unwrap();
    assert_eq!(sandbox.json("check safe/copy"), json!({"ok": true, "damaged": []}));
    assert_eq!(sandbox.keys("search safe/copy --near v=tee -k 1"), json!([0]));
    sandbox.fail("backup ix safe/copy", &["not empty"]);
    sandbox.succeed("add safe/copy words.txt");
    assert_eq!(sandbox.documents("safe/copy"), 11);
}

#[test]
fn check_names_any_changed_or_missing_file_and_backup_copies_none() {
    let sandbox = with_deletes();
    let names = fs::read_dir(sandbox.path("ix")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let names = Vec::from_iter(names.filter(|name| !name.ends_with(".lock")));
    assert_eq!(names.len(), 9);
    for name in names {
        let path = sandbox.path("ix").join(&name);
        let whole = fs::read(&path).unwrap();
        let assert_blamed = || {
            let (code, report, _) = sandbox.run("check ix --json");
            let report: Value = serde_json::from_str(&report).unwrap();
            assert_eq!((code, &report["ok"], &report["damaged"][0]["file"]), (1, &json!(false), &json!(name)));
            sandbox.fail("backup ix copy", &[&name]);
            assert!(!sandbox.path("copy").exists());
        };
        fs::write(&path, [&[!whole[0]], &whole[1..]].concat()).unwrap();
        assert_blamed();
        if name != "meta.json" {
            fs::remove_file(&path).unwrap();
            assert_blamed();
        }
        fs::write(&path, whole).unwrap();
    }
    sandbox.succeed("check ix");
}
