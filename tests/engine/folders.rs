//! Schemas, creating and opening, locks, and failed writes.

use std::time::Duration;
use std::{fs, thread};

use fastrand::Rng;
use pivotry::{Distance, Element, Error, Index, Schema, Search, Searcher, Similarity, Writer};
use tempfile::TempDir;

use crate::support::*;

#[test]
fn handles_can_cross_threads() {
    fn shareable<T: Send + Sync>(value: T) -> T {
        value
    }
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let (index, mut writer): (Index, Writer) = (shareable(index.clone()), index.writer().unwrap());
    thread::spawn(move || writer.upsert(point(1, 0.0)).and_then(|_| writer.commit())).join().unwrap().unwrap();
    let searcher: Searcher = shareable(index.searcher().unwrap());
    assert_eq!(searcher.len(), 1);
}

#[test]
fn a_schema_that_contradicts_itself_is_refused() {
    let with_v = || Schema::builder().similar("v", Similarity::l2(2));
    assert_refused(with_v().similar("v", Similarity::dot(2)).build(), &["\"v\"", "twice"]);
    assert_refused(with_v().text_key("v").build(), &["\"v\"", "twice"]);
    assert_refused(with_v().text_key("a").integer_key("b").build(), &["\"a\"", "\"b\""]);
    assert_refused(with_v().text_key("").build(), &["empty"]);
    for width in [0, Similarity::MAX_WIDTH + 1] {
        assert_refused(with_v().similar("w", Similarity::l2(width)).build(), &["\"w\""]);
    }
}

#[test]
fn an_index_reopens_from_its_path_alone_and_refuses_another_distance() {
    for_each_similarity(8, |similarity| {
        let mut random = Rng::with_seed(6);
        let mut fixture = Fixture::with_ballast(similarity.clone());
        (0..300).for_each(|key| fixture.put(key, &random_vector(&mut random, 8)));
        let searches: Vec<_> = (0..20).map(|_| Search::near("v", random_vector(&mut random, 8))).collect();
        let before = fixture.commit().search_batch(&searches).unwrap();

        let mut fixture = fixture.reopen();
        assert_eq!(fixture.index.schema(), schema(similarity.clone()));
        assert_eq!(fixture.commit().search_batch(&searches).unwrap(), before);

        let other = if similarity.distance() == Distance::L2 { Distance::Dot } else { Distance::L2 };
        let mismatch = schema(Similarity::vectors(other, 8).with_method(similarity.method()));
        let words = ["\"v\"", &similarity.distance().to_string(), &other.to_string()];
        assert_refused(Index::open_or_create(fixture.index.path(), mismatch), &words);
    });
}

#[test]
fn open_or_create_names_every_difference_but_not_the_order_of_fields() {
    let folder = TempDir::new().unwrap();
    let open = |builder: pivotry::SchemaBuilder| Index::open_or_create(folder.path().join("a/b"), builder.build()?);
    let (v, w) = (Similarity::l2(2), Similarity::dot(3));
    let keyed = || Schema::builder().text_key("sku");
    let created = open(keyed().similar("v", v.clone()).similar("w", w.clone())).unwrap();
    let _writer = created.writer().unwrap();
    assert_eq!(open(keyed().similar("w", w).similar("v", v.clone())).unwrap().schema(), created.schema());

    let other = Schema::builder().similar("v", Similarity::l2(5).with_element(Element::U8)).similar("x", v);
    assert_refused(open(other), &["text key \"sku\"", "automatic", "2 f32", "5 u8", "\"w\""]);
}

#[test]
fn only_an_absent_or_empty_folder_becomes_an_index() {
    let folder = TempDir::new().unwrap();
    let notes = folder.path().join("notes.txt");
    fs::write(&notes, "mine").unwrap();
    for path in [folder.path(), &folder.path().join("absent"), &notes] {
        assert!(!Index::exists(path));
        assert!(matches!(Index::open(path), Err(Error::NoIndex(_))));
    }
    assert!(matches!(Index::create(folder.path(), schema(Similarity::l2(2))), Err(Error::NotEmpty(_))));
    assert_refused(Index::create(&notes, schema(Similarity::l2(2))), &["notes.txt"]);
    assert_eq!(file_names(folder.path()), ["notes.txt".to_owned()].into());

    let (folder, index) = new_index(schema(Similarity::l2(2)));
    assert!(Index::exists(folder.path()));
    assert!(matches!(Index::create(folder.path(), index.schema()), Err(Error::NotEmpty(_))));
}

#[test]
fn a_creation_that_was_cut_short_can_be_repeated() {
    let (folder, index) = new_index(schema(Similarity::l2(2)));
    fs::rename(folder.path().join("meta.json"), folder.path().join(".meta.json.next")).unwrap();
    assert!(!Index::exists(folder.path()));
    assert!(Index::create(folder.path(), index.schema()).unwrap().searcher().unwrap().is_empty());
}

#[test]
fn a_second_writer_is_refused_until_the_first_is_gone() {
    let (folder, index) = new_index(schema(Similarity::l2(2)));
    let mut first = index.writer().unwrap();
    first.upsert(point(1, 0.0)).unwrap();
    first.commit().unwrap();
    first.rollback().unwrap();
    first.upsert(point(2, 0.0)).unwrap();
    assert!(matches!(index.writer(), Err(Error::Locked(_))));
    assert_refused(Index::open(folder.path()).unwrap().writer(), &["another writer"]);
    drop(first);
    assert_no_stray_files(&index);
    index.writer().unwrap().commit().unwrap();
    assert_eq!(all_keys(&index.searcher().unwrap()), integers([1]));
}

#[test]
fn a_second_writer_can_wait_and_then_goes_on_from_the_first() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let mut first = index.writer().unwrap();
    assert!(matches!(index.writer_within(Duration::from_millis(20)), Err(Error::Locked(_))));
    thread::scope(|scope| {
        let second = scope.spawn(|| index.writer_within(Duration::MAX).unwrap().delete(1).unwrap());
        commit_points(&mut first, [1]);
        drop(first);
        assert!(second.join().unwrap());
    });
}

#[test]
fn a_writer_opens_without_reading_a_segment() {
    let (folder, index) = new_index(schema(Similarity::l2(2)));
    commit_points(&mut index.writer().unwrap(), 0..3);
    let mut names = file_names(folder.path());
    names.retain(|name| name.len() > 32);
    names.iter().for_each(|name| fs::write(folder.path().join(name), "").unwrap());
    let mut writer = Index::open(&folder).unwrap().writer().unwrap();
    assert!(matches!(writer.delete(1), Err(Error::Damaged(_))));
    writer.close().unwrap();
    assert!(file_names(folder.path()).is_superset(&names));
}

#[test]
fn stats_list_each_segment_with_its_files_and_fields() {
    let two = Schema::builder().integer_key("id").similar("v", Similarity::l2(2)).similar("w", Similarity::l2(2));
    let (folder, index) = new_index(two.build().unwrap());
    let mut writer = index.writer().unwrap();
    commit_points(&mut writer, [-1]);
    (0..2_000)
        .for_each(|key| assert!(writer.upsert(point(key, 0.1 * key as f32).with_object("w", [0.1f32, 0.3])).is_ok()));
    writer.delete(7).unwrap();
    writer.commit_with_marker("here").unwrap();

    let stats = Index::open(&folder).unwrap().searcher().unwrap().stats().unwrap();
    let [large, small] = &stats.segment_list[..] else { panic!("{stats:?}") };
    assert_eq!([large.documents, large.deleted, small.documents, small.deleted], [1_999, 1, 1, 0]);
    assert_eq!(stats.marker.as_deref(), Some("here"));
    let size = |name: &str| fs::metadata(folder.path().join(name)).unwrap().len();
    assert!(large.bytes_by_file.iter().all(|(name, &bytes)| name.starts_with(&large.id) && bytes == size(name)));
    assert_eq!(stats.bytes, large.bytes + small.bytes + size("meta.json"));
    assert!(large.bytes_by_field.values().all(|bytes| (16_000..17_000).contains(bytes)), "{large:?}");
    assert!(small.bytes_by_field["w"] < 100);
}

#[cfg(unix)]
#[test]
fn a_read_only_folder_is_searched_and_left_untouched() {
    use std::os::unix::fs::PermissionsExt;

    let mut fixture = Fixture::new(Similarity::l2(2));
    fixture.put(1, &[0.0, 0.0]);
    fixture.commit();
    let folder = fixture.index.path();
    let mode = |name: &String| fs::metadata(folder.join(name)).unwrap().permissions().mode();
    let modes: std::collections::BTreeSet<u32> = file_names(folder).iter().map(mode).collect();
    assert_eq!(modes.len(), 1, "whoever may read the segments may read meta.json");

    for with_locks in [true, false] {
        let copy = TempDir::new().unwrap();
        let mut names = file_names(folder);
        names.retain(|name| with_locks || !name.ends_with(".lock"));
        for name in &names {
            fs::copy(folder.join(name), copy.path().join(name)).unwrap();
            fs::set_permissions(copy.path().join(name), fs::Permissions::from_mode(0o444)).unwrap();
        }
        fs::set_permissions(&copy, fs::Permissions::from_mode(0o555)).unwrap();
        let searcher = Index::open_or_create(&copy, fixture.index.schema()).unwrap().searcher().unwrap();
        assert_eq!((all_keys(&searcher), searcher.stats().unwrap().segments), (integers([1]), 1));
        assert_eq!(file_names(copy.path()), names);
        fs::set_permissions(&copy, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

#[test]
fn a_new_writer_removes_stray_index_files_and_no_others() {
    let (folder, index) = new_index(schema(Similarity::l2(2)));
    let id = "0123456789abcdef".repeat(2);
    let strays = [
        format!("{id}.pivotry"),
        format!("{id}.pivots"),
        format!("{id}.12.del"),
        format!("{id}.12.spare"),
        ".meta.json.next".into(),
    ];
    let mine = [format!("{id}.jpg"), format!("{id}.store.bak"), "notes.store".into(), ".hidden".into()];
    let mut expected = file_names(folder.path());
    expected.extend(mine.clone());
    strays.iter().chain(&mine).for_each(|name| fs::write(folder.path().join(name), "x").unwrap());
    let _writer = index.writer().unwrap();
    assert_eq!(file_names(folder.path()), expected);
}

#[test]
fn a_failed_commit_ends_the_writer_and_leaves_the_last_commit_whole() {
    let (folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    (0..10).for_each(|key| assert!(writer.upsert(point(key, key as f32)).is_ok()));
    writer.commit().unwrap();
    writer.close().unwrap();

    // Each try is a new writer's first commit, so both give their file of deletes the same name.
    let try_commit = |obstruct: bool| {
        let mut writer = index.writer().unwrap();
        writer.delete(0).unwrap();
        writer.upsert(point(10, 10.0)).unwrap();
        let obstacle = folder.path().join(".meta.json.next");
        obstruct.then(|| fs::create_dir(&obstacle).unwrap());
        let outcome = writer.commit();
        obstruct.then(|| fs::remove_dir(&obstacle).unwrap());
        (writer, outcome)
    };
    let (mut writer, outcome) = try_commit(true);
    assert!(matches!(outcome, Err(Error::Io(_))));
    let later = [writer.upsert(point(11, 0.0)).err(), writer.delete(1).err(), writer.commit().err()];
    for error in later.into_iter().chain([writer.merge().err(), writer.rollback().err(), writer.close().err()]) {
        assert!(matches!(error, Some(Error::WriterStopped)), "{error:?}");
    }
    assert_eq!(all_keys(&index.searcher().unwrap()), integers(0..10));

    assert_eq!(try_commit(false).1.unwrap().deleted, 1);
    assert_eq!(all_keys(&index.searcher().unwrap()), integers(1..11));
    assert_no_stray_files(&index);
}
