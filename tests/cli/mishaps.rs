//! Commands that are killed, that run out of room, or that read beside a writer.

#![cfg(unix)]

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::examples::shell;
use crate::sandbox::{Sandbox, hit_keys};

const BATCH: usize = 25;

/// Records with the keys 0, 1, 2…, and with values that do not compress.
fn records(count: usize) -> String {
    let mut random = Rng::with_seed(1);
    let record = |id| {
        let vector = Vec::from_iter((0..16).map(|_| random.f32()));
        format!("{}\n", json!({"id": id, "name": format!("n{}", random.u64(..)), "v": vector}))
    };
    (0..count).map(record).collect()
}

fn spawn(sandbox: &Sandbox, call: &str) -> Child {
    sandbox.command(call).stdout(Stdio::null()).spawn().unwrap()
}

fn files(sandbox: &Sandbox, index: &str) -> BTreeSet<String> {
    let names = fs::read_dir(sandbox.path(index)).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    names.filter(|name| !name.ends_with(".lock")).collect()
}

fn send(signal: i32, child: &mut Child) {
    if child.try_wait().unwrap().is_none() {
        assert!(Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", child.id())).status().unwrap().success());
    }
}

/// Sends SIGKILL, or after an even number of changes the SIGINT of Ctrl-C, once the folder has been seen to change so many times, which paces itself on any machine.
/// Returns false if the command had ended by then.
fn kill_after(changes: usize, sandbox: &Sandbox, call: &str) -> bool {
    let (mut last, mut seen) = (files(sandbox, "ix"), 0);
    let mut child = spawn(sandbox, call);
    while seen < changes && child.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_micros(200));
        let now = files(sandbox, "ix");
        seen += usize::from(now != last);
        last = now;
    }
    let signal = if changes.is_multiple_of(2) { 2 } else { 9 };
    send(signal, &mut child);
    let status = child.wait().unwrap();
    assert!(status.success() || status.signal() == Some(signal), "{call}: {status}");
    !status.success()
}

/// The index is whole and takes another add, after which it has no file that a backup would not copy.
fn assert_usable(sandbox: &Sandbox) {
    assert_eq!(sandbox.json("check ix"), json!({"ok": true, "damaged": []}));
    sandbox.write("next.jsonl", json!({"id": -1, "name": "next", "v": vec![9; 16]}).to_string());
    assert_eq!(sandbox.json("add ix next.jsonl")["added"], 1);
    assert_eq!(sandbox.keys("search ix --filter id:<0"), json!([-1]));
    sandbox.succeed("backup ix needed");
    assert_eq!(files(sandbox, "ix"), files(sandbox, "needed"));
    fs::remove_dir_all(sandbox.path("needed")).unwrap();
}

/// With `ix` in two segments, one of them with pivots and both with deleted documents, and a copy of it in `start`.
fn with_segments() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("rows.jsonl", records(1500));
    sandbox.succeed("add ix rows.jsonl --key id --similar v=l2:napp --commit-every 1200");
    sandbox.succeed("delete ix 3 300 1499");
    sandbox.succeed("backup ix start");
    sandbox
}

fn restart(sandbox: &Sandbox) {
    fs::remove_dir_all(sandbox.path("ix")).unwrap();
    sandbox.succeed("backup start ix");
}

#[test]
fn a_killed_add_leaves_whole_commits() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.jsonl", records(30 * BATCH));
    sandbox.write("first.jsonl", records(BATCH));
    sandbox.succeed("add start first.jsonl --key id --similar v=l2");
    sandbox.succeed("add ix rows.jsonl --key id --similar v=l2");
    let (all, mut random, mut kept_counts) = (sandbox.contents("ix"), Rng::with_seed(2), BTreeSet::new());
    for round in 0..8 {
        restart(&sandbox);
        let call = format!("add ix rows.jsonl --commit-every {BATCH} --marker done");
        let killed = kill_after(1 + random.usize(..1 << round), &sandbox, &call);
        let kept = sandbox.contents("ix");
        assert!(kept.len().is_multiple_of(BATCH) && kept.iter().eq(all.iter().take(kept.len())), "round {round}");
        assert!(kept.len() == all.len() || (killed && sandbox.json("stats ix")["marker"].is_null()), "round {round}");
        kept_counts.insert(kept.len());
        assert_usable(&sandbox);
    }
    assert!(kept_counts.len() > 1, "every kill came at the same point: {kept_counts:?}");
}

#[test]
fn ctrl_c_leaves_no_temporary_copy_of_the_documents() {
    let sandbox = Sandbox::with_index(&records(5000));
    let before = sandbox.names();
    let mut child = spawn(&sandbox, "eval ix --method napp,mi-file");
    while sandbox.names() == before && child.try_wait().unwrap().is_none() {}
    send(2, &mut child);
    assert_eq!((child.wait().unwrap().signal(), sandbox.names()), (Some(2), before));
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_export_leaves_no_file() {
    let sandbox = Sandbox::with_index(&records(5000));
    fs::create_dir(sandbox.path("out")).unwrap();
    let folder = sandbox.path("out").canonicalize().unwrap();
    let mut child = spawn(&sandbox, "export ix out/all.parquet");
    let descriptors = format!("/proc/{}/fd", child.id());
    let open =
        || fs::read_dir(&descriptors).into_iter().flatten().flatten().flat_map(|link| fs::read_link(link.path()));
    while !open().any(|file| file.starts_with(&folder)) && child.try_wait().unwrap().is_none() {}
    child.kill().unwrap();
    child.wait().unwrap();
    // An export can be done before the signal comes.
    assert!(files(&sandbox, "out").iter().all(|name| name.starts_with("all.")));
}

#[test]
fn a_file_that_is_replaced_stays_as_private_as_it_was() {
    let sandbox = Sandbox::with_index(&records(1));
    sandbox.write("out.jsonl", "");
    fs::set_permissions(sandbox.path("out.jsonl"), fs::Permissions::from_mode(0o600)).unwrap();
    sandbox.succeed("export ix out.jsonl");
    assert_eq!(sandbox.path("out.jsonl").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_killed_merge_or_reindex_leaves_the_old_index_or_the_new() {
    let (sandbox, mut random) = (with_segments(), Rng::with_seed(3));
    let state = || {
        let fields = sandbox.json("stats ix")["fields"].clone();
        let settings = Value::from_iter(fields.as_array().unwrap().iter().map(|field| field["similarity"].clone()));
        (settings, sandbox.contents("ix"))
    };
    for call in ["merge ix", "merge ix --purge", "reindex ix --similar v=l1:mi-file --similar name=levenshtein"] {
        restart(&sandbox);
        let old = state();
        sandbox.succeed(call);
        let (new, mut kills) = (state(), 0);
        for round in 0..4 {
            restart(&sandbox);
            let killed = kill_after(1 + random.usize(..1 << round), &sandbox, call);
            let found = state();
            assert!(found == new || (killed && found == old), "{call}, round {round}");
            kills += usize::from(killed);
            assert_usable(&sandbox);
        }
        assert!(kills > 0, "{call} always ended first");
    }
}

#[test]
fn a_full_disk_is_an_error_that_leaves_the_last_commit() {
    let sandbox = with_segments();
    let (contents, index_files, names) = (sandbox.contents("ix"), files(&sandbox, "ix"), sandbox.names());
    for (blocks, call) in [
        (0, "delete ix 5"),
        (16, "add new rows.jsonl --similar v=l2"),
        (1, "add ix rows.jsonl"),
        (16, "add ix rows.jsonl"),
        (16, "merge ix"),
        (16, "reindex ix --similar v=l1"),
        (16, "export ix out.jsonl"),
        (16, "export ix out.npy"),
    ] {
        let (_, printed) = shell(&sandbox, &format!("ulimit -f {blocks}; pivotry {call}; echo exit $?"));
        let is_explained = printed.starts_with("error: ") && printed.contains("too large");
        assert!(is_explained && printed.ends_with("exit 1\n"), "{call}: {printed}");
        assert!(sandbox.contents("ix") == contents, "{call}");
        assert_eq!((&files(&sandbox, "ix"), &sandbox.names()), (&index_files, &names), "{call}");
    }
    assert!(!shell(&sandbox, "ulimit -f 16; pivotry backup ix copy").0);
    sandbox.fail("stats copy", &["no index"]);
    sandbox.succeed("backup ix copy");
    assert_usable(&sandbox);
}

#[test]
fn a_merge_that_finds_no_room_is_a_warning_after_the_commit() {
    let sandbox = Sandbox::with_index(&records(2000));
    let (succeeded, printed) = shell(&sandbox, "ulimit -f 32; pivotry delete ix --filter 'id:<1200'");
    assert!(succeeded && printed.starts_with("warning: the changes are committed, but merging"), "{printed}");
    assert_eq!(sandbox.documents("ix"), 800);
    assert_usable(&sandbox);
}

#[test]
fn readers_beside_a_running_writer_see_whole_commits() {
    let sandbox = Sandbox::with_index(&records(BATCH));
    sandbox.write("rows.jsonl", records(400 * BATCH));
    let mut writer = spawn(&sandbox, &format!("add ix rows.jsonl --commit-every {BATCH}"));
    let mut last = 0;
    let mut assert_whole = |count: &Value| {
        let count = count.as_u64().unwrap() as usize;
        assert!(count.is_multiple_of(BATCH) && count >= last, "{count} after {last}");
        last = count;
    };
    for round in 0..5 {
        assert_whole(&sandbox.documents("ix"));
        assert_eq!(sandbox.json("check ix")["ok"], true);
        assert_whole(&sandbox.json(&format!("backup ix copy{round}"))["documents"]);
        sandbox.succeed(&format!("check copy{round}"));
        assert_whole(&sandbox.json("export ix out.jsonl")["exported"]);
        let hits = hit_keys(&sandbox.json("search ix --like 0 -k 99999 --exact --fields id"));
        assert_whole(&json!(hits.as_array().unwrap().len() + 1));
    }
    writer.kill().unwrap();
    writer.wait().unwrap();
    assert!(last > BATCH, "the writer never committed");
}

/// Permissions do not bind root, so this also looks for any trace of a write.
#[test]
fn readers_need_no_right_to_write() {
    let sandbox = with_segments();
    let listing = || {
        let entries = fs::read_dir(sandbox.path("start")).unwrap().map(|file| file.unwrap().path());
        BTreeSet::from_iter(
            entries.chain([sandbox.path("start")]).map(|path| (path.metadata().unwrap().modified().unwrap(), path)),
        )
    };
    assert!(shell(&sandbox, "rm -f start/.*.lock && chmod -R a-w start").0);
    let before = listing();
    for call in ["stats start", "check start", "backup start copy", "export start out.npy", "search start --like 0"] {
        sandbox.succeed(call);
    }
    assert_eq!(listing(), before);
    assert!(shell(&sandbox, "chmod -R u+w start").0);
}
