//! Merges, alone and beside commits and searches.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use fastrand::Rng;
use pivotry::{Document, Index, Search, Similarity};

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
fn a_segment_is_rewritten_once_over_a_quarter_of_it_is_deleted() {
    let mut fixture = Fixture::new(Similarity::l2(2));
    (0..100).for_each(|key| fixture.put(key, &[key as f32, 0.0]));
    for (deleted, left_in_place) in [(0..25, 25), (25..26, 0)] {
        deleted.for_each(|key| fixture.delete(key));
        fixture.commit();
        fixture = fixture.reopen();
        assert_eq!(fixture.commit().stats().unwrap().deleted, left_in_place);
    }
    assert_eq!(all_keys(&fixture.commit()), integers(26..100));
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

#[test]
fn commits_during_a_merge_reach_the_merged_segment() {
    for empties_a_source in [false, true] {
        let mut random = Rng::with_seed(5);
        let mut fixture = Fixture::new(Similarity::l2(32));
        // The fifth of these commits starts a merge, which the next one overtakes.
        for batch in 0..5 {
            (batch * 4_000..(batch + 1) * 4_000).for_each(|key| fixture.put(key, &random_vector(&mut random, 32)));
            fixture.writer.commit().unwrap();
        }
        (0..if empties_a_source { 4_000 } else { 10 }).for_each(|key| fixture.delete(key));
        fixture.put(5_000, &[0.0; 32]);
        fixture.writer.commit().unwrap();

        let mut fixture = fixture.reopen();
        let searcher = fixture.commit();
        let [everything, _] = fixture.model.check(&searcher, &[0.0; 32], usize::MAX);
        assert_eq!(everything[0].key, 5_000.into());
        assert_no_stray_files(&fixture.index);
    }
}

#[test]
fn searchers_beside_a_writer_see_whole_commits_in_order() {
    let (folder, index) = new_index(schema(Similarity::l2(2)));
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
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
