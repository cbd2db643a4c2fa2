//! `check`, `repair` and `backup`.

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
    assert_eq!(names.len(), 6);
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

/// Removes the first segment's file with this ending, and returns its name.
fn remove_file(sandbox: &Sandbox, ending: &str) -> String {
    let name = format!("{}.{ending}", sandbox.json("stats ix")["segment_list"][0]["id"].as_str().unwrap());
    fs::remove_file(sandbox.path("ix").join(&name)).unwrap();
    name
}

#[test]
fn repair_rebuilds_what_can_be_derived() {
    let sandbox = Sandbox::with_index(&points_on_a_line(3));
    assert_eq!(sandbox.json("repair ix"), json!({"ok": true, "rebuilt": [], "remaining": [], "losses": []}));
    let (before, name) = (sandbox.contents("ix"), remove_file(&sandbox, "terms"));
    sandbox.fail("check ix", &["1 damaged file", "repair"]);
    let (code, stdout, stderr) = sandbox.run("repair ix");
    assert!(
        code == 0 && stderr.is_empty() && stdout.starts_with("Rebuilt: ") && stdout.contains(&name),
        "{stdout}{stderr}"
    );
    sandbox.succeed("check ix");
    assert_eq!((sandbox.contents("ix"), sandbox.keys("search ix --text 2")), (before, json!([2])));
}

#[test]
fn repair_names_a_loss_and_drops_nothing_until_it_is_accepted() {
    let sandbox = Sandbox::with_index(&points_on_a_line(30));
    let name = remove_file(&sandbox, "store");
    let losses = json!([{"file": name, "lost": "fields", "keys": Vec::from_iter(0..30)}]);
    let (code, stdout, stderr) = sandbox.run("repair ix");
    assert!(stdout.contains("ordinary fields of 30 documents: 0, 1,") && stdout.contains("19 and 10 more"), "{stdout}");
    assert!(code == 1 && stderr.contains("--accept-loss") && !stderr.contains("warning"), "{stderr}");
    let (code, report, _) = sandbox.run("repair ix --json");
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!((code, &report["ok"], &report["losses"]), (1, &json!(false), &losses));
    sandbox.fail("check ix", &["1 damaged file"]);

    let report = sandbox.json("repair ix --accept-loss");
    assert_eq!((&report["ok"], &report["losses"]), (&json!(true), &losses));
    sandbox.succeed("check ix");
    assert_eq!(sandbox.json("get ix 7")["fields"], json!({"id": 7, "v": [7.0, 0.0]}));
}

#[test]
fn a_ruined_list_of_segments_is_reported_by_check_and_is_beyond_repair() {
    let sandbox = with_deletes();
    let (whole, files) = (sandbox.read("ix/meta.json"), fs::read_dir(sandbox.path("ix")).unwrap().count());
    for ruined in ["", "{}", &whole[..whole.len() / 2]] {
        sandbox.write("ix/meta.json", ruined);
        let (code, report, _) = sandbox.run("check ix --json");
        let report: Value = serde_json::from_str(&report).unwrap();
        assert_eq!((code, &report["ok"], &report["damaged"][0]["file"]), (1, &json!(false), &json!("meta.json")));
        sandbox.fail("repair ix --accept-loss", &["meta.json", "backup"]);
        assert_eq!(fs::read_dir(sandbox.path("ix")).unwrap().count(), files);
    }
}

#[test]
#[cfg(unix)]
fn the_backup_of_a_private_index_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = with_deletes();
    fs::set_permissions(sandbox.path("ix"), fs::Permissions::from_mode(0o700)).unwrap();
    sandbox.succeed("backup ix copy");
    assert_eq!(fs::metadata(sandbox.path("copy")).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_segment_that_cannot_be_merged_stops_no_other_merge() {
    let sandbox = Sandbox::new();
    sandbox.write("many.jsonl", "[1]\n".repeat(5_000));
    sandbox.succeed("add ix many.jsonl --similar v=l2:scan");
    sandbox.write("many.jsonl", "{\"v\": [1], \"n\": 1}\n".repeat(500));
    sandbox.succeed("add ix many.jsonl");
    let id = sandbox.json("stats ix")["segment_list"][1]["id"].as_str().unwrap().to_owned();
    let store = sandbox.path("ix").join(format!("{id}.store"));
    let mut bytes = fs::read(&store).unwrap();
    bytes[0] ^= 1;
    fs::write(store, bytes).unwrap();
    sandbox.write("one.jsonl", "[2]\n");
    (0..12).for_each(|_| _ = sandbox.run("add ix one.jsonl"));
    let stats = sandbox.json("stats ix");
    assert!(stats["documents"] == 5_512 && stats["segments"].as_u64() <= Some(5), "{stats}");
}
