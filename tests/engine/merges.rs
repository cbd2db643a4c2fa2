//! Merges, alone and beside commits and searches.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use pivotry::{CustomDistance, Document, Error, Index, Method, Search, Similarity, Writer, register_distance};
use tempfile::TempDir;

use crate::spy::{Gate, is_in_merge, spied_index};
use crate::support::*;

#[test]
fn a_new_and_an_emptied_index_search_merge_and_reopen() {
    for_each_similarity(2, |similarity| {
        let mut fixture = Fixture::new(similarity);
        for _ in ["new", "emptied"] {
            assert!(fixture.check_stages(&[1.0, 0.0], 10).iter().all(Vec::is_empty));
            fixture = fixture.reopen();
            let searcher = fixture.commit();
            assert_eq!(searcher.search_batch(&[Search::near("v", [1f32, 0.0])]).unwrap(), [[]]);
            assert_eq!(searcher.stats().unwrap().segments, 0);
            assert_no_stray_files(&fixture.index);

            fixture.put(1, &[1.0, 0.0]);
            fixture.commit();
            fixture.put(2, &[2.0, 0.0]);
            fixture.delete(1);
            fixture.delete(2);
        }
    });
}

#[test]
fn many_small_commits_leave_few_segments() {
    let mut fixture = Fixture::new(Similarity::l2(2));
    for key in 0..40 {
        fixture.put(key, &[key as f32, 0.0]);
        fixture.commit();
    }
    fixture.writer.wait_for_merges().unwrap();
    let searcher = fixture.commit();
    assert!(searcher.stats().unwrap().segments <= 4);
    assert_eq!(all_keys(&searcher), integers(0..40));
    assert_no_stray_files(&fixture.index);
}

#[test]
fn a_segment_is_rewritten_once_over_a_fifth_of_it_is_deleted() {
    let mut fixture = Fixture::new(Similarity::l2(2));
    (0..100).for_each(|key| fixture.put(key, &[key as f32, 0.0]));
    for (deleted, left_in_place) in [(0..20, 20), (20..21, 0)] {
        deleted.for_each(|key| fixture.delete(key));
        fixture.commit();
        fixture = fixture.reopen();
        assert_eq!(fixture.commit().stats().unwrap().deleted, left_in_place);
    }
    assert_eq!(all_keys(&fixture.commit()), integers(21..100));
}

#[test]
fn a_merge_publishes_nothing_uncommitted() {
    let mut fixture = Fixture::new(Similarity::l2(2));
    for key in 0..3 {
        fixture.put(key, &[key as f32, 0.0]);
        fixture.commit();
    }
    let mut fixture = fixture.reopen();
    fixture.delete(0);
    fixture.put(1, &[9.0, 0.0]);
    fixture.put(3, &[3.0, 0.0]);
    assert_eq!(all_keys(&fixture.merge()), integers(0..3));
    fixture.writer.rollback().unwrap();
    assert_eq!(all_keys(&fixture.commit()), integers(0..3));
    assert_no_stray_files(&fixture.index);
}

#[test]
fn changes_made_before_a_merge_are_committed_after_it() {
    let mut fixture = Fixture::new(Similarity::l2(2));
    for key in [2, 0, 1] {
        fixture.put(key, &[key as f32, 0.0]);
        fixture.commit();
    }
    fixture.delete(0);
    fixture.put(1, &[9.0, 0.0]);
    fixture.merge();
    assert_eq!(all_keys(&fixture.commit()), integers([2, 1]));
}

/// An index of points whose merges stop at a gate before they write.
fn gated_index(method: Method) -> (TempDir, Index, Arc<Gate>) {
    let gate = Arc::new(Gate::default());
    let inner = gate.clone();
    let (folder, index) = spied_index(schema(Similarity::l2(2).with_method(method)), move |operation, file| {
        if operation == "create" && file.ends_with(".store") && is_in_merge() {
            inner.pass();
        }
        Ok(())
    });
    (folder, index, gate)
}

/// Commits batches of ten points until a merge has started, and returns the number of points.
fn commit_until_merging(writer: &mut Writer, gate: &Gate) -> i64 {
    // More than any policy leaves alone, and fewer than hold up a commit.
    (0..20).for_each(|batch| commit_points(writer, 10 * batch..10 * batch + 10));
    gate.await_arrivals(1);
    200
}

#[test]
fn commits_during_a_merge_reach_the_merged_segment_and_waste_none_of_it() {
    for doomed in [vec![3, 11, 12], Vec::from_iter(10..20), Vec::from_iter(0..200)] {
        let (_folder, index, gate) = gated_index(Method::Auto);
        let mut writer = index.writer().unwrap();
        let opener = gate.opener();
        let count = commit_until_merging(&mut writer, &gate);
        for keys in doomed.chunks(64) {
            keys.iter().for_each(|&key| assert!(writer.delete(key).unwrap()));
            writer.commit().unwrap();
        }
        writer.upsert(point(1, 500.0)).unwrap();
        writer.commit().unwrap();
        let expected = integers((0..count).filter(|key| *key != 1 && !doomed.contains(key)).chain([1]));
        let during = index.searcher().unwrap();
        assert_eq!(all_keys(&during), expected);

        drop(opener);
        writer.close().unwrap();
        let after = index.searcher().unwrap();
        assert_eq!((all_keys(&after), all_keys(&during)), (expected.clone(), expected));
        assert!(after.stats().unwrap().segments <= during.stats().unwrap().segments.div_ceil(2));
        assert_no_stray_files(&index);
    }
}

#[test]
fn a_delete_follows_its_document_through_several_merges() {
    let (_folder, index, gate) = gated_index(Method::Auto);
    let mut writer = index.writer().unwrap();
    let opener = gate.opener();
    let count = commit_until_merging(&mut writer, &gate);
    (0..count).step_by(7).for_each(|key| assert!(writer.delete(key).unwrap()));
    drop(opener);
    writer.merge().unwrap();
    assert!(!writer.delete(7).unwrap() && writer.delete(8).unwrap());
    writer.commit().unwrap();
    assert_eq!(all_keys(&index.searcher().unwrap()), integers((0..count).filter(|key| key % 7 != 0 && *key != 8)));
}

#[test]
fn pivots_are_backed_up_and_stay_while_a_merge_may_need_them() {
    let (folder, index, gate) = gated_index(Method::SketchLists);
    let pivots = |folder: &TempDir| file_names(folder.path()).iter().filter(|name| name.ends_with(".pivots")).count();
    let mut writer = index.writer().unwrap();
    let opener = gate.opener();
    commit_points(&mut writer, 0..2 * MANY);
    let copy = TempDir::new().unwrap();
    index.backup(&copy).unwrap();
    assert_eq!((pivots(&folder), pivots(&copy)), (1, 1));
    assert_no_stray_files(&Index::open(&copy).unwrap());

    for doomed in [0..3_000, 3_000..2 * MANY] {
        doomed.for_each(|key| assert!(writer.delete(key).unwrap()));
        writer.commit().unwrap();
        gate.await_arrivals(1);
    }
    assert_eq!((index.searcher().unwrap().stats().unwrap().segments, pivots(&folder)), (0, 1));
    drop(opener);
    writer.close().unwrap();
    assert_eq!(pivots(&folder), 0);
    assert_no_stray_files(&index);
}

#[test]
fn merges_wait_for_no_other_and_no_search_waits_for_them_but_commits_do_in_the_end() {
    let (_folder, index, gate) = gated_index(Method::Auto);
    let mut writer = index.writer().unwrap();
    let commits = AtomicUsize::new(0);
    thread::scope(|scope| {
        let _opener = gate.opener();
        scope.spawn(|| {
            for key in 0..60 {
                commit_points(&mut writer, [key]);
                commits.fetch_add(1, SeqCst);
            }
        });
        gate.await_arrivals(3);
        while commits.load(SeqCst) < 49 {
            thread::sleep(Duration::from_millis(1));
        }
        // Time for a commit that does not wait to show itself.
        thread::sleep(Duration::from_millis(100));
        let searcher = index.searcher().unwrap();
        assert_eq!(searcher.len(), 49);
        assert_eq!(searcher.search_batch(&vec![Search::near("v", [0f32, 0.0]); 8]).unwrap().len(), 8);
    });
    writer.close().unwrap();
    assert_eq!(all_keys(&index.searcher().unwrap()), integers(0..60));
}

#[test]
fn a_merge_that_keeps_failing_is_tried_ever_less_often() {
    static IS_FULL: AtomicBool = AtomicBool::new(true);
    let (_folder, index) = spied_index(schema(Similarity::l2(2)), move |operation, file| {
        let fails = operation == "write" && file.ends_with(".store") && is_in_merge() && IS_FULL.load(SeqCst);
        if fails { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    });
    let mut writer = index.writer().unwrap();
    commit_points(&mut writer, 0..100);
    (0..90).for_each(|key| assert!(writer.delete(key).unwrap()));
    let mut tries = Vec::new();
    for round in 0..20 {
        writer.commit_with_marker(round.to_string()).unwrap();
        if let Err(error) = writer.wait_for_merges() {
            assert!(matches!(&error, Error::Io(error) if error.kind() == ErrorKind::StorageFull), "{error:?}");
            tries.push(round);
        }
    }
    assert_eq!(tries, [0, 1, 3, 7, 15]);
    assert_no_stray_files(&index);
    IS_FULL.store(false, SeqCst);
    writer.merge().unwrap();
    assert_eq!(index.searcher().unwrap().stats().unwrap().deleted, 0);
}

#[test]
fn a_panic_in_a_merge_or_a_commit_is_an_error() {
    static IS_BROKEN: AtomicBool = AtomicBool::new(false);
    struct Fragile;
    impl CustomDistance for Fragile {
        fn distance(&self, object: &[u8], query: &[u8]) -> f64 {
            assert!(!IS_BROKEN.load(SeqCst), "out of order");
            object.iter().zip(query).map(|(a, b)| f64::from(a.abs_diff(*b))).sum()
        }
    }
    register_distance("fragile", Fragile);
    let (_folder, index) = new_index(schema(Similarity::custom("fragile").with_method(Method::Napp)));
    let fill = |writer: &mut Writer| {
        for key in 0..MANY {
            writer.upsert(Document::new().with_key(key).with_object("v", key.to_le_bytes()[..2].to_vec())).unwrap();
        }
        writer.commit()
    };
    let mut writer = index.writer().unwrap();
    fill(&mut writer).unwrap();
    IS_BROKEN.store(true, SeqCst);
    (0..MANY).step_by(2).for_each(|key| assert!(writer.delete(key).unwrap()));
    writer.commit().unwrap();
    assert_refused(writer.close(), &["panicked", "out of order"]);
    assert_no_stray_files(&index);

    let mut writer = index.writer().unwrap();
    assert_refused(fill(&mut writer), &["panicked", "out of order"]);
    assert!(matches!(writer.commit(), Err(Error::WriterStopped)));
    assert_eq!(index.searcher().unwrap().len(), MANY as usize / 2);
}

#[test]
fn searchers_beside_a_writer_see_whole_commits_in_order() {
    let (folder, index) = new_index(schema(Similarity::l2(2)));
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let mut last_round = 0.0;
            loop {
                let is_last_look = done.load(SeqCst);
                let searcher = Index::open(folder.path()).unwrap().searcher().unwrap();
                let hits = searcher.search(&Search::near("v", [0f32, 0.0]).limit(20)).unwrap();
                if let Some(first) = hits.first() {
                    assert!(hits.len() == 10 && hits.iter().all(|hit| hit.distance == first.distance), "{hits:?}");
                    assert!(first.distance >= last_round);
                    last_round = first.distance;
                }
                if is_last_look {
                    return last_round;
                }
            }
        });
        let written = (|| {
            let mut writer = index.writer()?;
            for round in 1..=30 {
                (0..10).try_for_each(|key| writer.upsert(point(key, round as f32)).map(drop))?;
                // Keeps the segment from emptying, so that merges have to remove it.
                writer.upsert(Document::new().with_key(-round))?;
                writer.commit()?;
            }
            writer.close()
        })();
        done.store(true, SeqCst);
        written.unwrap();
        assert_eq!(reader.join().unwrap(), 30.0);
    });
}

#[test]
fn deleting_a_few_large_documents_gives_their_space_back() {
    let ((_folder, index), random) =
        (new_index(schema(Similarity::l2(2).with_method(Method::Scan))), &mut Rng::with_seed(1));
    let mut writer = index.writer().unwrap();
    let text = String::from_iter((0..3 << 20).map(|_| random.alphanumeric()));
    writer.upsert(point(-1, 0.0).with_field("text", text)).unwrap();
    writer.commit().unwrap();
    writer.upsert((0..300_000).fold(point(-2, 0.0), |many, _| many.with_object("v", [0f32, 0.0]))).unwrap();
    commit_points(&mut writer, 0..200);
    // Their sizes must outlast a merge.
    writer.merge().unwrap();
    let mut deleted_after = |key: i64| {
        assert!(writer.delete(key).unwrap());
        writer.commit().and_then(|_| writer.wait_for_merges()).unwrap();
        index.searcher().unwrap().stats().unwrap().deleted
    };
    assert_eq!([0, -2, 1, -1].map(&mut deleted_after), [1, 0, 1, 0]);
}
