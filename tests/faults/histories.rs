//! The histories that are swept. Each also opens the index, a searcher and a writer, and closes them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use pivotry::{Method, Permutations, Similarity};

use crate::recovery::{SECRET, has_secret};
use crate::rig::{Fault, Kind, Operation};
use crate::steps::Step::{self, *};
use crate::steps::{Model, Record};
use crate::sweep::{Sweep, every_failure};

const WIDTH: usize = 4;

fn record(field: &str, seed: i64) -> Record {
    let mut random = Rng::with_seed(seed as u64);
    let row = Vec::from_iter((0..WIDTH).map(|_| random.f32()));
    Record { objects: [(field.into(), vec![row.into()])].into(), fields: [("seed".into(), seed.into())].into() }
}

fn secret() -> Record {
    let row = Vec::from_iter(SECRET.as_bytes().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
    Record { objects: [("v".into(), vec![row.into()])].into(), fields: [("note".into(), SECRET.into())].into() }
}

/// Commits one segment.
pub fn segment(keys: Range<i64>) -> Vec<Step> {
    keys.map(|key| Upsert(Some(key), record("v", key))).chain([Commit]).collect()
}

pub fn small_model() -> Model {
    Model::new(&[("v", Similarity::l2(WIDTH))])
}

/// On one segment of twelve documents, of which two can be deleted before a merge is due.
fn small(steps: &[Step]) -> Sweep {
    Sweep::new(&small_model(), &segment(0..12), steps)
}

/// On two segments, one with a deleted secret.
fn untidy(steps: &[Step]) -> Sweep {
    let setup = [vec![Upsert(Some(50), secret())], segment(0..12), vec![Delete(50)], segment(12..14)];
    let sweep = Sweep::new(&small_model(), &setup.concat(), steps);
    assert!(has_secret(&sweep.start));
    sweep
}

/// How many files of this extension an operation of this kind was for.
fn count(log: &[Operation], kind: Kind, extension: &str) -> usize {
    let paths = log.iter().filter(|operation| operation.kind == kind).map(|operation| &operation.path);
    BTreeSet::from_iter(paths.filter(|path| path.extension().is_some_and(|own| own == extension))).len()
}

#[test]
fn adding_and_replacing() {
    let marked = CommitWithMarker("7".into());
    small(&[Upsert(None, record("v", 20)), Upsert(Some(3), record("v", 21)), marked, Commit]).fully();
}

#[test]
fn deleting_and_marking() {
    let log = small(&[Delete(1), Commit, Delete(2), Commit, CommitWithMarker("8".into())]).fully();
    assert_eq!([Kind::Create, Kind::Remove].map(|kind| count(&log, kind, "del")), [2, 1]);
}

#[test]
fn updating_what_is_committed_and_what_is_not() {
    let note = Record { fields: [("note".into(), "new".into())].into(), ..Record::default() };
    let steps = [Upsert(Some(30), record("v", 30)), Update(30, note.clone()), Update(4, note), Commit];
    small(&steps).fully();
}

#[test]
fn adding_a_similarity_field() {
    let field = AddSimilarity("w".into(), Similarity::cosine(WIDTH));
    small(&[Upsert(None, record("v", 40)), field, Upsert(None, record("v", 41)), Commit]).fully();
}

#[test]
fn rolling_back() {
    small(&[Upsert(None, record("v", 20)), Delete(1), Rollback, Delete(2), Commit]).fully();
}

#[test]
fn merging_in_the_background() {
    let steps = [Delete(1), Delete(2), Delete(3), Delete(4), Commit, WaitForMerges, Delete(5), Commit];
    assert_eq!(count(&small(&steps).fully(), Kind::Create, "pivotry"), 1);
}

#[test]
fn merging() {
    assert_eq!(count(&untidy(&[Delete(13), Merge, Commit]).fully(), Kind::Remove, "pivotry"), 2);
}

#[test]
fn purging() {
    untidy(&[Purge]).fully();
}

/// The second may find nothing to rewrite, and must still finish what the first began.
#[test]
fn purging_again_after_a_failure() {
    let log = untidy(&[Purge]).crash(None);
    let late = log.iter().position(|operation| operation.kind == Kind::Rename).unwrap();
    for steps in [&[Purge, Purge][..], &[Purge, Close, Purge]] {
        untidy(steps).fail(&log, (late..log.len()).map(|number| (Fault::Once, number)));
    }
}

/// The next writer removes the files of the commit before, so it must first make the one that it finds durable.
#[test]
fn crashing_after_a_commit_that_failed_late() {
    let sweep = untidy(&[Delete(12), Delete(13), Commit, Close, Commit]);
    let rename = sweep.crash(None).iter().position(|operation| operation.kind == Kind::Rename).unwrap();
    for fault in [(Fault::Once, rename), (Fault::Late, rename), (Fault::Once, rename + 1)] {
        assert!(sweep.crash(Some(fault))[fault.1].failed);
    }
}

#[test]
fn reindexing() {
    untidy(&[Reindex(Similarity::cosine(WIDTH)), Delete(1), Commit]).fully();
}

#[test]
fn sharing_and_replacing_pivots() {
    let settings = Permutations { pivots: Some(16), prefix: Some(2), ..Permutations::default() };
    let model = Model::new(&[("v", Similarity::l2(WIDTH).with_method(Method::Napp).with_permutations(settings))]);
    let setup = [vec![Upsert(Some(5_000), secret())], segment(0..1_000), vec![Delete(5_000), Commit]].concat();
    let sweep = Sweep::new(&model, &setup, &[segment(1_000..1_020), vec![Merge, Purge]].concat());
    assert!(has_secret(&sweep.start));
    let log = sweep.crash(None);
    // The commit and the merge adopt the file, and the purge replaces it.
    assert_eq!([Kind::Create, Kind::Remove].map(|kind| count(&log, kind, "pivots")), [1, 1]);
    // Each run builds pivots, so only their file fails in more than one way.
    let is_of_pivots = |number: usize| log[number].path.extension().is_some_and(|extension| extension == "pivots");
    sweep.fail(&log, every_failure(&log).filter(|&(fault, number)| fault == Fault::Once || is_of_pivots(number)));
}

#[test]
fn short_writes_are_carried_on() {
    let sweep = untidy(&[Upsert(None, record("v", 20)), Delete(1), Commit, Merge]);
    let log = sweep.crash(None);
    sweep.fail(&log, [(Fault::Short, 0)].into_iter());
}

#[test]
fn the_crashes_expose_any_sync_that_a_commit_leaves_out() {
    let sweep = small(&[Upsert(Some(3), record("v", 21)), Commit]);
    let log = sweep.crash(None);
    let first_write = log.iter().position(|operation| operation.kind == Kind::Write).unwrap();
    let syncs = Vec::from_iter((first_write..log.len()).filter(|&number| log[number].kind == Kind::Sync));
    // The segment's three files, its deletes and their copy, `meta.json`, and the folder before and after the rename.
    assert_eq!(syncs.len(), 8);
    for number in syncs {
        let swept = catch_unwind(AssertUnwindSafe(|| sweep.crash(Some((Fault::Ignored, number)))));
        assert!(swept.is_err(), "nothing needs {:?}", log[number]);
    }
}
