//! Damaged files give an error that names them, and never a panic or another answer. A check names them too.

pub mod forgery;
pub mod sample;

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pivotry::{Document, Error, Index, Method, Result, Search, Similarity};

use self::sample::*;
use crate::support::*;

impl Sample {
    /// Flips about `flips` bits, one at a time, in each file whose name has this `ending`. `work` must blame that file,
    /// or be unaffected. A check must blame it alone.
    fn check_flips(&self, ending: &str, flips: usize, work: fn(&Self, &Path) -> Result<Answers>) {
        let whole = work(self, self.copy().path()).unwrap();
        for (name, bytes) in self.files.iter().filter(|(name, _)| name.contains(ending)) {
            let mut noticed = 0;
            for at in (0..bytes.len()).step_by(bytes.len().div_ceil(flips)) {
                let folder = self.with(name, flipped(bytes, at));
                let blamed = blamed(folder.path());
                assert_eq!(blamed, [&**name], "for a flip at {at}");
                match work(self, folder.path()) {
                    Ok(answers) => assert!(answers == whole, "a flip at {at} in {name} changed the answer"),
                    Err(error) => {
                        assert_blames(Some(error), name);
                        noticed += 1;
                    }
                }
            }
            assert!(noticed > 0 || is_for_repair(name), "no flip in {name} was noticed");
        }
    }
}

/// Only a check and a repair read the second copy of the deletes.
fn is_for_repair(file: &str) -> bool {
    file.ends_with(".spare")
}

#[track_caller]
fn assert_blames(error: Option<Error>, file: &str) {
    assert!(matches!(&error, Some(Error::Damaged(damage)) if damage.file() == file), "{error:?} for {file}");
}

fn change_and_merge(sample: &Sample, folder: &Path) -> Result<Answers> {
    let mut writer = Index::open(folder)?.writer()?;
    writer.upsert(Document::new().with_key("k5").with_object("v", sample.query.clone()))?;
    writer.commit()?;
    writer.merge()?;
    writer.close()?;
    sample.answers(folder)
}

#[test]
fn a_flipped_bit_never_misleads_a_searcher() {
    SMALL.check_flips("", 50, Sample::answers);
}

#[test]
fn a_flipped_bit_never_misleads_a_searcher_of_any_kind_of_column() {
    let others = [Method::MiFile, Method::PpIndex, Method::MIndex, Method::PermutationScan, Method::Lsh]
        .map(|method| Sample::of_vectors(by(method), 900));
    for sample in [&*DENSE, &NAPP, &STRINGS, &SPARSE, &COMPACT].into_iter().chain(&others) {
        assert!(blamed(sample.copy().path()).is_empty());
        sample.check_flips(".pivot", 12, Sample::answers);
    }
}

#[test]
fn a_flipped_bit_is_never_carried_into_a_merged_segment() {
    SMALL.check_flips("", 4, change_and_merge);
    NAPP.check_flips(".pivot", 5, change_and_merge);
}

#[test]
fn a_cut_or_missing_file_is_named() {
    let sample = &NAPP;
    for (name, bytes) in &sample.files {
        let cuts = [0, 3, 7, 9, bytes.len() / 2, bytes.len() - 8, bytes.len() - 1].map(|at| Some(bytes[..at].to_vec()));
        for bytes in cuts.into_iter().chain((name != "meta.json").then_some(None)) {
            let folder = sample.with(name, bytes);
            match sample.answers(folder.path()) {
                answers if is_for_repair(name) => assert!(answers.unwrap().documents == sample.documents),
                answers => assert_blames(answers.err(), name),
            }
            assert_eq!(blamed(folder.path()), [&**name]);
        }
    }
    assert_eq!(blamed(sample.with("meta.json", None).path()), ["meta.json"]);
}

#[test]
fn a_whole_file_of_another_segment_is_named() {
    for (own, other) in [(0, 1), (1, 0)] {
        for extension in [".pivotry", ".del", ".spare", ".store", ".terms"] {
            let name = SMALL.file(own, extension).0;
            let folder = SMALL.with(name, Some(SMALL.file(other, extension).1.to_vec()));
            assert_eq!(blamed(folder.path()), [name]);
            if [".pivotry", ".del", ".terms"].contains(&extension) {
                assert_blames(SMALL.answers(folder.path()).err(), name);
            }
        }
    }
    // These have as many documents.
    let name = NAPP.file(0, ".store").0;
    assert_eq!(blamed(NAPP.with(name, Some(STRINGS.file(0, ".store").1.to_vec())).path()), [name]);
    let name = NAPP.file(0, ".pivots").0;
    let folder = NAPP.with(name, Some(NAPP.file(0, ".pivotry").1.to_vec()));
    assert_eq!(blamed(folder.path()), [name]);
    assert_blames(NAPP.answers(folder.path()).err(), name);
}

#[test]
fn a_check_names_every_damaged_file_once_and_writes_nothing() {
    let folder = NAPP.copy();
    let names = Vec::from_iter(NAPP.files.keys().filter(|&name| name != "meta.json").cloned());
    for name in &names {
        fs::write(folder.path().join(name), flipped(&NAPP.files[name], 0).unwrap()).unwrap();
    }
    let before = (file_names(folder.path()), files_of(folder.path()));
    assert_eq!(blamed(folder.path()), names);
    assert!((file_names(folder.path()), files_of(folder.path())) == before);
    assert!(matches!(Index::check_folder(folder.path().join("absent")), Err(Error::NoIndex(_))));
}

#[test]
fn a_check_finds_no_damage_beside_a_writer() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut writer = index.writer().unwrap();
            for number in 0..60 {
                writer.upsert(point(number % 7, 1.0).with_field("number", number)).unwrap();
                writer.upsert(point(100 + number, 2.0)).unwrap();
                writer.commit().unwrap();
            }
            done.store(true, Relaxed);
        });
        while !done.load(Relaxed) {
            assert_eq!(index.check().unwrap(), []);
        }
    });
}

#[test]
fn damaged_ordinary_fields_fail_a_merge_but_no_search() {
    let (name, bytes) = SMALL.file(0, ".store");
    let folder = SMALL.with(name, flipped(bytes, 10));
    let index = Index::open(folder.path()).unwrap();
    let mut writer = index.writer().unwrap();
    assert!((0..20).all(|number| writer.delete(format!("k{number}")).unwrap()));
    writer.commit().unwrap();
    assert_blames(writer.close().err(), name);
    assert_no_stray_files(&index);

    let searcher = index.searcher().unwrap();
    let hits = searcher
        .search(&Search::near("v", SMALL.documents[&"k20".into()].objects("v").next().unwrap().clone()))
        .unwrap();
    assert_eq!(hits.len(), 10);
    assert_blames(searcher.fields(&hits[0]).err(), name);
}
