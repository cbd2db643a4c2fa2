//! Where tantivy, left to itself, would lose or leak something. These traps have their tests elsewhere:
//!
//! | Trap | Test |
//! |---|---|
//! | A merge publishes a new writer's first delete | `merges::a_merge_publishes_nothing_uncommitted` |
//! | The meta lock needs write access | `folders::a_read_only_folder_is_searched_and_left_untouched` |
//! | What a crash left stays for good | `folders::a_new_writer_removes_stray_index_files_and_no_others` |
//! | A failed commit is published later, or its `.del` file blocks a retry | `folders::a_failed_commit_ends_the_writer_…` |
//! | Merge errors are only logged | `merges::a_merge_that_keeps_failing_is_tried_ever_less_often` |
//! | Custom values never reach the doc store | `documents::f32_originals_come_back_bit_for_bit` |
//! | A plain commit clears the payload | `updates::a_marker_is_committed_with_the_changes_and_stays_until_the_next` |
//! | Long keys are dropped | `keys::a_key_past_the_limit_is_refused_and_never_cut` |
//! | Nothing is verified, and `meta.json` has no checksum | all of `damage` |
//! | A stale list of managed files leaks them | `processes::writers_in_turn_lose_no_row_and_leak_no_file` |
//! | Memory has no bound | the unit tests of `writer::transaction` and `writer::key_table` |

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, mem, thread};

use pivotry::{Document, Error, Index, Similarity};
use tempfile::TempDir;

use crate::spy::{Gate, is_in_merge, spied_index};
use crate::support::*;

/// An index of points, and a way to take the operations on it since the last time, each with its file.
fn logged_index() -> (TempDir, Index, impl Fn() -> Vec<(String, String)>) {
    let log = Arc::new(Mutex::new(Vec::new()));
    let inner = log.clone();
    let (folder, index) = spied_index(schema(Similarity::l2(2)), move |operation, file| {
        inner.lock().unwrap().push((operation.to_owned(), file.to_owned()));
        Ok(())
    });
    (folder, index, move || mem::take(&mut *log.lock().unwrap()))
}

fn files_of<'a>(log: &'a [(String, String)], operation: &str) -> Vec<&'a str> {
    let mut files = Vec::from_iter(log.iter().filter(|(done, _)| done == operation).map(|(_, file)| &file[..]));
    files.sort();
    files
}

#[test]
fn all_is_durable_before_a_commit_returns_or_a_file_is_removed_and_nothing_is_synced_twice() {
    let (_folder, index, take_log) = logged_index();
    let mut writer = index.writer().unwrap();
    commit_points(&mut writer, 0..100);
    commit_points(&mut writer, [1]);
    for step in ["commit", "merge", "reindex"] {
        take_log();
        match step {
            "commit" => commit_points(&mut writer, [2]),
            "merge" => writer.merge().unwrap(),
            _ => writer.reindex(index.schema()).unwrap(),
        }
        let log = take_log();
        assert_eq!(files_of(&log, "sync"), files_of(&log, "create"));
        let mut order = Vec::from_iter(log.iter().map(|(operation, _)| &operation[..]));
        order.retain(|operation| ["sync", "sync_folder", "rename", "remove", "list"].contains(operation));
        order.dedup_by(|a, b| a == b && *a != "sync_folder");
        assert_eq!(order, ["sync", "sync_folder", "rename", "sync_folder", "remove"], "{step}");
    }
}

#[test]
fn a_commit_opens_only_its_own_segment_and_a_new_key_deletes_nothing() {
    let (_folder, index, take_log) = logged_index();
    let mut writer = index.writer().unwrap();
    commit_points(&mut writer, 0..100);
    let old = index.searcher().unwrap().stats().unwrap().segment_list.remove(0).id;
    for (keys, old_files) in [(200..300, 0), (0..20, 1)] {
        take_log();
        commit_points(&mut writer, keys);
        assert_eq!(index.searcher().unwrap().len(), 200);
        let log = take_log();
        for operation in ["create", "map"] {
            let (of_old, of_new): (Vec<_>, Vec<_>) =
                files_of(&log, operation).into_iter().partition(|file| file.starts_with(&old));
            let deletes = [".del", ".spare"].map(|kind| of_old.iter().filter(|file| file.ends_with(kind)).count());
            let spares = if operation == "create" { old_files } else { 0 };
            assert!(deletes == [old_files, spares] && of_old.len() == old_files + spares, "{of_old:?}");
            // The store is read back to be sealed.
            let most = |file: &str| 1 + usize::from(operation == "map" && file.ends_with(".store"));
            assert!(of_new.chunk_by(|a, b| a == b).all(|same| same.len() <= most(same[0])), "{of_new:?}");
        }
    }
}

#[test]
fn every_byte_goes_through_a_write_that_can_fail() {
    // With every write refused, a byte in any file could only have come through a map.
    let (folder, index) = spied_index(schema(Similarity::l2(2)), |operation, _| match operation {
        "write" => Err(ErrorKind::StorageFull.into()),
        _ => Ok(()),
    });
    let mut writer = index.writer().unwrap();
    writer.upsert(point(1, 1.0)).unwrap();
    assert!(matches!(writer.commit(), Err(Error::Io(error)) if error.kind() == ErrorKind::StorageFull));
    let size = |name: String| (fs::metadata(folder.path().join(&name)).unwrap().len() > 0, name);
    let mut written = BTreeMap::<bool, Vec<String>>::new();
    file_names(folder.path())
        .into_iter()
        .map(size)
        .for_each(|(has_bytes, name)| written.entry(has_bytes).or_default().push(name));
    assert!(written[&true] == ["meta.json"] && written[&false].len() > 2, "{written:?}");
}

#[test]
fn any_failed_sync_stops_the_writer_though_a_retry_would_succeed() {
    static SYNCS_LEFT: AtomicUsize = AtomicUsize::new(usize::MAX);
    for in_merge in [false, true] {
        for syncs in 0.. {
            SYNCS_LEFT.store(usize::MAX, SeqCst);
            let (folder, index) = spied_index(schema(Similarity::l2(2)), |operation, _| {
                let fails = operation.starts_with("sync") && SYNCS_LEFT.fetch_sub(1, SeqCst) == 0;
                if fails { Err(ErrorKind::Other.into()) } else { Ok(()) }
            });
            let mut writer = index.writer().unwrap();
            commit_points(&mut writer, [0]);
            commit_points(&mut writer, [1]);
            let before = file_names(folder.path());
            writer.upsert(point(1, 9.0)).unwrap();
            SYNCS_LEFT.store(syncs, SeqCst);
            let Err(error) = (if in_merge { writer.merge() } else { writer.commit().map(drop) }) else {
                assert!(syncs >= 6);
                break;
            };
            assert!(matches!(error, Error::Io(_)), "{error:?}");
            assert!(matches!(writer.commit_with_marker("again"), Err(Error::WriterStopped)));
            drop(writer);
            assert!(file_names(folder.path()).is_superset(&before), "the old commit may be the durable one");
            commit_points(&mut index.writer().unwrap(), [10]);
            assert_eq!(all_keys(&index.searcher().unwrap()), integers([0, 1, 10]));
            assert_no_stray_files(&index);
        }
    }
}

#[test]
fn a_snapshot_outlives_files_that_it_has_not_read_yet() {
    let (folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    let titled = point(1, 1.0).with_field("title", "one");
    writer.upsert(titled.clone()).unwrap();
    writer.commit().unwrap();
    let unread = Index::open(&folder).unwrap().searcher().unwrap();
    writer.delete(1).unwrap();
    writer.commit().unwrap();
    assert!(file_names(folder.path()).iter().all(|name| name.len() < 32));
    assert_eq!((all_keys(&unread), unread.get(1).unwrap()), (integers([1]), Some(titled)));
}

#[test]
fn no_file_is_removed_under_a_reader_that_is_opening_and_no_commit_waits_for_it() {
    let gate = Arc::new(Gate::default());
    let inner = gate.clone();
    let (folder, slow) = spied_index(schema(Similarity::l2(2)), move |operation, _| {
        (operation == "map").then(|| inner.pass());
        Ok(())
    });
    let index = Index::open(&folder).unwrap();
    let mut writer = index.writer().unwrap();
    commit_points(&mut writer, [1]);
    thread::scope(|scope| {
        let opener = gate.opener();
        let reader = scope.spawn(|| all_keys(&slow.searcher().unwrap()));
        gate.await_arrivals(1);
        writer.delete(1).unwrap();
        commit_points(&mut writer, [2]);
        drop(opener);
        assert_eq!(reader.join().unwrap(), integers([1]));
    });
    writer.close().unwrap();
    assert_no_stray_files(&index);
}

#[test]
fn a_dropped_writer_keeps_its_lock_until_its_merges_have_ended() {
    let gate = Arc::new(Gate::default());
    let inner = gate.clone();
    let (_folder, index) = spied_index(schema(Similarity::l2(2)), move |operation, _| {
        (operation == "create" && is_in_merge()).then(|| inner.pass());
        Ok(())
    });
    let mut writer = index.writer().unwrap();
    commit_points(&mut writer, 0..10);
    (0..9).for_each(|key| assert!(writer.delete(key).unwrap()));
    writer.commit().unwrap();
    let is_dropped = AtomicBool::new(false);
    thread::scope(|scope| {
        let _opener = gate.opener();
        scope.spawn(|| (drop(writer), is_dropped.store(true, SeqCst)));
        gate.await_arrivals(1);
        assert!(matches!(index.writer_within(Duration::from_millis(50)), Err(Error::Locked(_))));
        assert!(!is_dropped.load(SeqCst));
    });
    assert_eq!(index.searcher().unwrap().stats().unwrap().deleted, 0);
    assert_no_stray_files(&index);
}

#[test]
fn a_refused_document_spoils_no_batch() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    for key in 0..4 {
        writer.upsert(point(key, key as f32)).unwrap();
        // Its first object is fine, and it would replace a document.
        assert!(writer.upsert(point(key, 50.0).with_object("v", [f32::NAN, 0.0])).is_err());
        assert!(writer.upsert(Document::new().with_key(key).with_field("v", 1)).is_err());
    }
    assert_eq!(writer.commit().unwrap().added, 4);
    let documents: Result<Vec<_>, _> = index.searcher().unwrap().documents().collect();
    assert_eq!(documents.unwrap(), Vec::from_iter((0..4).map(|key| point(key, key as f32))));
}
