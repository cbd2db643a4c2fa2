//! Damaged files give an error that names them, and never a panic or another answer.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use fastrand::Rng;
use pivotry::{Document, Error, Hit, Index, Method, Result, Schema, Search, Similarity};
use tempfile::TempDir;

use crate::support::*;

/// The files of a closed index of one segment, with deletes, text keys and ordinary fields.
struct Sample {
    files: BTreeMap<String, Vec<u8>>,
}

type Contents = (Vec<Vec<Hit>>, Vec<Document<'static>>);

impl Sample {
    fn new(documents: i64, method: Method) -> Self {
        let schema = Schema::builder().text_key("name").similar("v", Similarity::l2(4).with_method(method));
        let (folder, index) = new_index(schema.build().unwrap());
        let (mut writer, mut random) = (index.writer().unwrap(), Rng::with_seed(7));
        for number in (0..documents).rev() {
            let document = Document::new().with_key(format!("k{number}")).with_field("number", number);
            writer.upsert(document.with_object("v", random_vector(&mut random, 4))).unwrap();
        }
        writer.delete("k3").unwrap();
        writer.commit().unwrap();
        writer.close().unwrap();
        let names = file_names(folder.path()).into_iter().filter(|name| !name.ends_with(".lock"));
        Self { files: names.map(|name| (name.clone(), fs::read(folder.path().join(name)).unwrap())).collect() }
    }

    fn copy(&self) -> TempDir {
        let folder = TempDir::new().unwrap();
        self.files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        folder
    }

    fn file(&self, extension: &str) -> (&str, &[u8]) {
        let (name, bytes) = self.files.iter().find(|(name, _)| name.ends_with(extension)).unwrap();
        (name, bytes)
    }

    /// Flips about `flips` bits, one at a time, in each file whose name has this `ending`.
    /// `work` must blame that file, or be unaffected.
    fn check_flips(&self, ending: &str, flips: usize, work: fn(&Path) -> Result<Contents>) {
        let whole = work(self.copy().path()).unwrap();
        for (name, bytes) in self.files.iter().filter(|(name, _)| name.ends_with(ending)) {
            let mut noticed = 0;
            for at in (0..bytes.len()).step_by(bytes.len().div_ceil(flips)) {
                let folder = self.copy();
                fs::write(folder.path().join(name), flipped(bytes, at)).unwrap();
                match work(folder.path()) {
                    Ok(contents) => assert!(contents == whole, "a flip at {at} in {name} changed the answer"),
                    Err(error) => {
                        assert_blames(Some(error), name);
                        noticed += 1;
                    }
                }
            }
            assert!(noticed > 0, "no flip in {name} was noticed");
        }
    }
}

fn flipped(bytes: &[u8], at: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[at] ^= 1 << (at % 8);
    bytes
}

#[track_caller]
fn assert_blames(error: Option<Error>, file: &str) {
    assert!(matches!(&error, Some(Error::Damaged(damage)) if damage.file() == file), "{error:?} for {file}");
}

fn read_everything(folder: &Path) -> Result<Contents> {
    let searcher = Index::open(folder)?.searcher()?;
    let near = Search::near("v", [0.1f32; 4]);
    let hits = searcher.search_batch(&[near.clone().limit(usize::MAX).exact(), near])?;
    let documents = hits[0].iter().filter_map(|hit| searcher.get(&hit.key).transpose()).collect::<Result<_>>()?;
    Ok((hits, documents))
}

fn change_and_merge(folder: &Path) -> Result<Contents> {
    let mut writer = Index::open(folder)?.writer()?;
    writer.upsert(Document::new().with_key("k5").with_object("v", [0f32; 4]))?;
    writer.commit()?;
    writer.merge()?;
    writer.close()?;
    read_everything(folder)
}

#[test]
fn a_flipped_bit_never_misleads_a_searcher() {
    Sample::new(20, Method::Scan).check_flips("", 150, read_everything);
}

#[test]
fn a_flipped_bit_never_misleads_a_searcher_of_lists() {
    Sample::new(MANY, Method::SketchLists).check_flips(".pivotry", 100, read_everything);
    for method in [Method::Napp, Method::MiFile, Method::PpIndex] {
        Sample::new(1_100, method).check_flips(".pivotry", 30, read_everything);
    }
}

#[test]
fn a_flipped_bit_is_never_carried_into_a_merged_segment() {
    Sample::new(20, Method::Scan).check_flips("", 8, change_and_merge);
}

#[test]
fn a_cut_or_missing_file_is_named() {
    let sample = Sample::new(20, Method::Scan);
    for (name, bytes) in &sample.files {
        let folder = sample.copy();
        for length in (0..10).chain([bytes.len() / 2, bytes.len() - 8, bytes.len() - 1]) {
            fs::write(folder.path().join(name), &bytes[..length]).unwrap();
            assert_blames(read_everything(folder.path()).err(), name);
        }
        if name != "meta.json" {
            fs::remove_file(folder.path().join(name)).unwrap();
            assert_blames(read_everything(folder.path()).err(), name);
        }
    }
}

#[test]
fn a_whole_file_of_another_segment_is_named() {
    let (sample, other) = (Sample::new(20, Method::Scan), Sample::new(30, Method::Scan));
    for extension in [".pivotry", ".del"] {
        let (folder, (name, _)) = (sample.copy(), sample.file(extension));
        fs::write(folder.path().join(name), other.file(extension).1).unwrap();
        assert_blames(read_everything(folder.path()).err(), name);
    }
}

#[test]
fn damaged_ordinary_fields_fail_a_background_merge_but_no_search() {
    let sample = Sample::new(20, Method::Scan);
    let (folder, (name, bytes)) = (sample.copy(), sample.file(".store"));
    fs::write(folder.path().join(name), flipped(bytes, 10)).unwrap();
    let index = Index::open(folder.path()).unwrap();
    let mut writer = index.writer().unwrap();
    assert!((10..20).all(|number| writer.delete(format!("k{number}")).unwrap()));
    writer.commit().unwrap();
    assert_blames(writer.close().err(), name);
    assert_no_stray_files(&index);

    let searcher = index.searcher().unwrap();
    let hits = searcher.search(&Search::near("v", [0f32; 4])).unwrap();
    assert_eq!(hits.len(), 9);
    assert_blames(searcher.fields(&hits[0]).err(), name);
}
