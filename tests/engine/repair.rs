//! A repair keeps all that has survived, names the rest, and gives it up only when told to.

mod model;

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};

use pivotry::{Document, Error, Index, Key, Kind, Lost, Method, Repair, Schema, Search, Similarity};
use serde_json::json;

use self::model::Outcome;
use crate::damage::forgery::*;
use crate::damage::sample::*;
use crate::spy::spied_index;
use crate::support::*;

/// Checks and repairs a copy in which one file is damaged, and compares every step with what is `expected`.
#[track_caller]
fn assert_repairs(sample: &Sample, name: &str, bytes: Option<Vec<u8>>, expected: &Outcome) {
    let folder = sample.with(name, bytes);
    assert_eq!(blamed(folder.path()), [name]);
    let (before, index) = (files_of(folder.path()), Index::open(folder.path()).unwrap());
    let mut writer = index.writer().unwrap();
    let mut report = writer.repair().unwrap();
    assert_eq!(losses(&report), expected.losses, "in {name}");
    assert!(report.losses.iter().all(|loss| loss.file == name));
    if !expected.losses.is_empty() {
        assert_eq!((report.rebuilt.len(), report.remaining.len()), (0, 1));
        assert!(files_of(folder.path()) == before, "a plain repair changed the index");
        report = writer.repair_accepting_losses().unwrap();
        assert_eq!(losses(&report), expected.losses);
    }
    assert_eq!((report.rebuilt[0].file(), report.rebuilt.len(), report.remaining.len()), (name, 1, 0));
    writer.close().unwrap();
    assert_eq!(index.check().unwrap(), []);
    assert_eq!(index.searcher().unwrap().marker(), Some("here"));
    assert_no_stray_files(&index);
    assert_holds(sample, folder.path(), &expected.documents);
}

/// The index must answer as one that was given these documents and scans them.
#[track_caller]
fn assert_holds(sample: &Sample, folder: &Path, documents: &Documents) {
    let found = sample.answers(folder).unwrap();
    assert!(found.documents == *documents, "the documents are not the model's");
    let field = Index::open(folder).unwrap().schema().similarity("v").unwrap().clone();
    let plain = match field.kind() {
        Kind::Vector => Similarity::vectors(field.distance(), field.width()),
        _ => field,
    };
    let schema = Schema::builder().text_key("name").similar("v", plain.with_method(Method::Scan));
    let (twin, index) = new_index(schema.build().unwrap());
    let mut writer = index.writer().unwrap();
    // Deleted at once: it only makes the names known to a filter.
    writer.upsert(Document::new().with_key("").with_field("number", 0)).and_then(|key| writer.delete(key)).unwrap();
    documents.values().for_each(|document| drop(writer.upsert(document.clone()).unwrap()));
    writer.commit().unwrap();
    assert!(found.exact == sample.answers(twin.path()).unwrap().exact, "the searches are not the model's");
}

fn losses(report: &Repair) -> Vec<(Lost, Vec<Key>)> {
    report.losses.iter().map(|loss| (loss.lost.clone(), loss.keys.clone())).collect()
}

/// Damages the middle of every section of the larger segment, and each part of the file's frame.
fn damage_each_section(sample: &Sample) {
    let (name, bytes) = sample.file(0, ".pivotry");
    let (sections, end) = sections(bytes);
    let mut blocks = Vec::from_iter(sections.values().map(|place| place.start.midpoint(place.end) / BLOCK));
    blocks.extend([0, (end - 1) / BLOCK, (body(bytes).len() - 1) / BLOCK]);
    blocks.sort_unstable();
    blocks.dedup();
    for block in blocks {
        let mut damaged = bytes.to_vec();
        damaged[block * BLOCK..bytes.len().min((block + 1) * BLOCK)].iter_mut().for_each(|byte| *byte ^= 0x55);
        println!("block {block} of {sections:?}");
        assert_repairs(sample, name, Some(damaged), &Outcome::without_block(sample, block));
    }
}

#[test]
fn a_damaged_block_costs_only_its_own_scanned_vectors() {
    damage_each_section(&SCANNED);
}

#[test]
fn a_damaged_block_costs_only_its_own_vectors_in_lists() {
    damage_each_section(&DENSE);
}

#[test]
fn a_damaged_block_costs_only_its_own_vectors_under_permutations() {
    damage_each_section(&NAPP);
}

#[test]
fn a_damaged_block_costs_only_its_own_strings() {
    damage_each_section(&STRINGS);
}

#[test]
fn a_damaged_block_costs_only_its_own_sparse_vectors() {
    damage_each_section(&SPARSE);
}

#[test]
fn a_damaged_block_costs_only_its_own_compressed_vectors() {
    damage_each_section(&COMPACT);
}

#[test]
fn a_damaged_store_costs_only_the_fields_that_lay_there() {
    let (name, bytes) = STRINGS.file(0, ".store");
    let (half, index) = (bytes.len() / 2, body(bytes).len() - 30);
    for (lost, damaged, costs) in [
        (0..1, flipped(bytes, 0), true),
        (half..half + 1, flipped(bytes, half), true),
        (half..bytes.len(), Some(bytes[..half].to_vec()), true),
        (index..index + 1, flipped(bytes, index), false),
        (index..bytes.len(), Some(bytes[..index].to_vec()), false),
    ] {
        let expected = Outcome::without_stored(&STRINGS, lost);
        assert_eq!(expected.losses.len(), usize::from(costs));
        assert!(expected.losses.iter().all(|(_, keys)| keys.len() < 700));
        assert_repairs(&STRINGS, name, damaged, &expected);
    }
}

#[test]
fn the_frame_of_a_file_is_rebuilt_from_its_second_copy() {
    for sample in [&*SMALL, &SCANNED] {
        let (name, bytes) = sample.file(0, ".pivotry");
        let (checksums, end) = (sections(bytes).1, body(bytes).len());
        let first_footer = checksums + 4 * checksums.div_ceil(BLOCK);
        let flips = [checksums, first_footer, end - 30, end - 1, bytes.len() - 1].map(|at| flipped(bytes, at));
        for damaged in flips.into_iter().chain([first_footer + 20, end].map(|at| Some(bytes[..at].to_vec()))) {
            assert_repairs(sample, name, damaged, &Outcome::whole(sample));
        }
    }
}

#[test]
fn each_file_that_is_flipped_cut_missing_or_foreign_costs_what_it_alone_holds() {
    let sample = &SMALL;
    for (segment, extension) in
        (0..2).flat_map(|segment| [".pivotry", ".del", ".spare", ".store", ".terms"].map(|file| (segment, file)))
    {
        let ((name, bytes), foreign) = (sample.file(segment, extension), sample.file(1 - segment, extension).1);
        let expected = Outcome::without_file(sample, segment, extension);
        let foreign = (foreign != bytes).then(|| Some(foreign.to_vec()));
        for damaged in [flipped(bytes, 0), Some(bytes[..bytes.len() / 8].to_vec()), None].into_iter().chain(foreign) {
            assert_repairs(sample, name, damaged, &expected);
        }
    }
}

#[test]
fn damaged_pivots_are_chosen_anew_for_all_their_segments() {
    for sample in [&*DENSE, &NAPP] {
        let (name, bytes) = sample.file(0, ".pivots");
        for damaged in [flipped(bytes, sections(bytes).1 / 2), None] {
            let folder = sample.with(name, damaged);
            let index = Index::open(folder.path()).unwrap();
            // It may have the damaged set open.
            let _searcher = index.searcher();
            let report = index.writer().unwrap().repair().unwrap();
            assert_eq!((report.rebuilt[0].file(), report.rebuilt.len(), report.losses.len()), (name, 1, 0));
            let columns = index.searcher().unwrap().stats().unwrap().fields.remove(0).segments;
            let [Some(first), Some(second)] = [0, 1].map(|segment| columns[segment].pivot_file.clone()) else {
                panic!()
            };
            assert!(first == second && first != name && !folder.path().join(name).exists());
            assert_eq!(index.check().unwrap(), []);
            assert_holds(sample, folder.path(), &sample.documents);
        }
    }
}

#[test]
fn wrong_structure_under_right_checksums_is_found_and_repaired() {
    let (name, bytes) = NAPP.file(0, ".pivotry");
    let swap = |numbers: &mut [u32]| numbers.swap(1, 9);
    assert_repairs(&NAPP, name, with_section(bytes, "keys/order", swap), &Outcome::whole(&NAPP));
    let out_of_range = with_section(bytes, "field0/docs", |docs| docs[3] = 1 << 20);
    assert_repairs(&NAPP, name, out_of_range, &Outcome::whole(&NAPP));
    let unlisted = with_payload(&NAPP.files["meta.json"], |payload| {
        payload["shared_files"].as_object_mut().unwrap().remove(&NAPP.segments[1].0);
    });
    assert_repairs(&NAPP, "meta.json", unlisted, &Outcome::whole(&NAPP));

    // The first two documents have two objects each, and the tables disagree on one of them.
    let (name, bytes) = SMALL.file(1, ".pivotry");
    let (mut expected, given) = (Outcome::whole(&SMALL), &SMALL.segments[1].1[0]);
    expected.keep_objects(given, &[1]);
    expected.losses.push((Lost::Objects { field: "v".into() }, vec![given.key().unwrap().clone()]));
    assert_eq!(given.objects("v").count(), 2);
    assert_repairs(&SMALL, name, with_section(bytes, "field0/docs", |docs| docs[0] = 1), &expected);
    // The upper halves of its first two values.
    assert_repairs(&SMALL, name, with_section(bytes, "field0/rows", |values| values[0] = 0x7fc0_7fc0), &expected);
}

#[test]
fn a_key_with_two_live_documents_keeps_the_newer() {
    // The first document was replaced, and the last is live. After the header, each has a bit.
    let ((name, bytes), given) = (SMALL.file(0, ".del"), &SMALL.segments[0].1);
    let mut bits = body(bytes).to_vec();
    [0, given.len() - 1].iter().for_each(|doc| bits[4 + doc / 8] ^= 1 << (doc % 8));
    let mut expected = Outcome::whole(&SMALL);
    expected.documents.remove(given[given.len() - 1].key().unwrap());
    expected.losses.push((Lost::Duplicates, vec![given[0].key().unwrap().clone()]));
    assert_repairs(&SMALL, name, with_body(bytes, bits), &expected);
}

/// Automatic keys 0 to 29, and 27 to 29 again in a second segment, with no ordinary field.
fn replaced_points() -> (tempfile::TempDir, Index, pivotry::Writer) {
    let (folder, index) = new_index(Schema::builder().similar("v", Similarity::l2(2)).build().unwrap());
    let mut writer = index.writer().unwrap();
    for (keys, shift) in [(0..30, 0.0), (27..30, 0.5)] {
        keys.for_each(|key| drop(writer.upsert(point(key, key as f32 + shift)).unwrap()));
        writer.commit().unwrap();
    }
    (folder, index, writer)
}

fn remove_all(folder: &Path, extension: &str) -> usize {
    let names = file_names(folder).into_iter().filter(|name| name.ends_with(extension));
    names.map(|name| fs::remove_file(folder.join(name)).unwrap()).count()
}

#[test]
fn an_open_writer_repairs_what_it_has_cached_and_goes_on() {
    let (folder, index, mut writer) = replaced_points();
    let old = index.searcher().unwrap();
    assert_eq!(writer.repair().unwrap(), Repair::default());
    // Deletes that were all replacements follow from the keys, and an empty store holds nothing.
    assert_eq!([".del", ".spare", ".store"].map(|extension| remove_all(folder.path(), extension)), [1, 1, 2]);
    fs::write(folder.path().join("meta.json"), "{}").unwrap();

    assert!(writer.delete(0).unwrap());
    assert!(matches!(writer.repair(), Err(Error::Refused(_))));
    writer.rollback().unwrap();
    assert!(!writer.delete(99).unwrap());
    let report = writer.repair().unwrap();
    assert_eq!((report.rebuilt.len(), report.remaining.len(), report.losses.len()), (5, 0, 0));

    assert!(writer.delete(1).unwrap());
    assert_eq!(writer.upsert(Document::new().with_object("v", [40f32, 0.0])).unwrap(), 30.into());
    writer.commit().unwrap();
    let searcher = index.searcher().unwrap();
    assert_eq!(all_keys(&searcher), integers((0..31).filter(|&key| key != 1)));
    assert_eq!(searcher.search(&Search::near("v", [29.5f32, 0.0])).unwrap()[0].distance, 0.0);
    assert_eq!((all_keys(&old).len(), index.check().unwrap()), (30, vec![]));
}

#[test]
fn a_next_automatic_key_that_is_in_use_is_raised() {
    let source = replaced_points();
    let (folder, mut files) = (tempfile::tempdir().unwrap(), files_of(source.0.path()));
    let lowered = with_payload(&files["meta.json"], |payload| payload["next_automatic_key"] = 29.into());
    files.insert("meta.json".into(), lowered.unwrap());
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    assert_eq!(blamed(folder.path()), ["meta.json"]);
    let mut writer = Index::open(folder.path()).unwrap().writer().unwrap();
    assert_eq!(writer.repair().unwrap().rebuilt.len(), 1);
    assert!(blamed(folder.path()).is_empty());
    assert_eq!(writer.upsert(Document::new()).unwrap(), 30.into());
}

#[test]
fn a_plain_repair_rebuilds_one_segment_and_reports_another() {
    let (derived, store) = (SMALL.file(0, ".terms").0, SMALL.file(1, ".store").0);
    let folder = SMALL.with(derived, None);
    fs::remove_file(folder.path().join(store)).unwrap();
    let report = Index::open(folder.path()).unwrap().writer().unwrap().repair().unwrap();
    let keys = &Outcome::without_file(&SMALL, 1, ".store").losses[0].1;
    let expected = json!({
        "rebuilt": [{"file": derived, "cause": "it is missing"}],
        "remaining": [{"file": store, "cause": "it is missing"}],
        "losses": [{"file": store, "lost": "fields", "keys": keys}],
    });
    assert_eq!(serde_json::to_value(&report).unwrap(), expected);
    assert_eq!(report.losses[0].to_string(), format!("{store} has lost the ordinary fields of 21 documents"));
    assert_eq!(blamed(folder.path()), [store]);
}

#[test]
fn when_all_deletes_are_lost_no_key_gets_two_documents() {
    let folder = SMALL.copy();
    assert_eq!([".del", ".spare"].map(|extension| remove_all(folder.path(), extension)), [2, 2]);
    let index = Index::open(folder.path()).unwrap();
    let report = index.writer().unwrap().repair_accepting_losses().unwrap();
    assert!(report.losses.len() == 2 && report.losses.iter().all(|loss| matches!(loss.lost, Lost::Deletes { .. })));
    assert!(report.losses.iter().any(|loss| loss.lost == Lost::Deletes { count: DELETED }));
    assert_eq!(index.check().unwrap(), []);
    let given = SMALL.segments.iter().flat_map(|(_, given)| given);
    assert_holds(&SMALL, folder.path(), &given.map(|given| (given.key().unwrap().clone(), given.clone())).collect());
}

#[test]
fn surrogate_texts_merged_terms_and_added_fields_are_sound_and_can_be_rebuilt() {
    let mut random = fastrand::Rng::with_seed(1);
    let pivots = Vec::from_iter((0..16).map(|_| random_vector(&mut random, 4)));
    let sample = Sample::of_vectors(by(Method::SurrogateText).with_pivots(pivots).unwrap(), 900);
    assert_repairs(&sample, sample.file(0, ".terms").0, None, &Outcome::whole(&sample));

    let folder = sample.copy();
    let index = Index::open(folder.path()).unwrap();
    let mut writer = index.writer().unwrap();
    writer.merge().unwrap();
    writer.add_similarity("w", Similarity::l2(1)).unwrap();
    writer.commit().unwrap();
    assert_eq!(index.check().unwrap(), []);
    assert_eq!(remove_all(folder.path(), ".terms"), 1);
    assert_eq!(writer.repair().unwrap().rebuilt.len(), 1);
    assert_holds(&sample, folder.path(), &sample.documents);
}

/// Runs itself again in a process that has not registered the distance.
#[test]
fn a_check_needs_no_custom_distance() {
    if let Some(folder) = std::env::var_os("INDEX_TO_CHECK") {
        assert!(matches!(Index::open(&folder), Err(Error::MissingDistance { .. })));
        return assert_eq!(Index::check_folder(folder).unwrap(), []);
    }
    let object = |random: &mut fastrand::Rng| vec![random.u8(..), random.u8(..)].into();
    let folder = Sample::new(crate::custom::manhattan(), 900, object).copy();
    let mut other = std::process::Command::new(std::env::current_exe().unwrap());
    other.args(["--exact", "repair::a_check_needs_no_custom_distance"]).env("INDEX_TO_CHECK", folder.path());
    let report = String::from_utf8(other.output().unwrap().stdout).unwrap();
    assert!(report.contains("1 passed"), "{report}");
}

#[test]
fn a_repair_that_fails_at_any_step_replaces_all_its_segments_or_none() {
    let mut outcomes = BTreeSet::new();
    for failing in 1.. {
        let countdown = Arc::new(AtomicIsize::new(0));
        let left = countdown.clone();
        let (folder, index) = spied_index(schema(Similarity::l2(2)), move |_, _| match left.fetch_sub(1, SeqCst) {
            1 => Err(ErrorKind::StorageFull.into()),
            _ => Ok(()),
        });
        let mut writer = index.writer().unwrap();
        for key in 0..2 {
            writer.upsert(point(key, key as f32).with_field("number", key)).and_then(|_| writer.commit()).unwrap();
        }
        assert_eq!(remove_all(folder.path(), ".terms"), 2);
        countdown.store(failing, SeqCst);
        let repaired = writer.repair();
        let was_reached = countdown.swap(0, SeqCst) <= 0;
        drop(writer);
        let damaged = blamed(folder.path()).len();
        assert!(damaged == 0 || damaged == 2 && matches!(repaired, Err(Error::Io(_))), "{failing}: {repaired:?}");
        outcomes.insert((repaired.is_ok(), damaged));
        assert_eq!(index.writer().unwrap().repair().unwrap().losses, []);
        assert_eq!(all_keys(&index.searcher().unwrap()), integers(0..2));
        assert_no_stray_files(&index);
        if !was_reached {
            break;
        }
    }
    assert_eq!(outcomes, [(false, 0), (false, 2), (true, 0)].into());
}
