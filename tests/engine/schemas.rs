//! Schemas that change: added fields, and reindexing.

use std::io::ErrorKind;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use pivotry::{Distance, Document, Element, Error, Index, Key, Method, Object, Schema, Search, Similarity};

use crate::spy::spied_index;
use crate::support::*;

fn with_w(w: Similarity) -> Schema {
    Schema::builder().integer_key("id").similar("w", w).similar("v", Similarity::l2(2)).build().unwrap()
}

#[test]
fn an_added_field_is_searchable_at_the_next_commit_beside_older_segments() {
    let pinned = Similarity::l2(2).with_method(Method::SurrogateText).with_pivots([[0f32, 0.0], [9.0, 9.0]]).unwrap();
    let fields = [
        (Similarity::cosine(2).with_compact(true), Object::from([1f32, 2.0])),
        (pinned, [1f32, 2.0].into()),
        (Similarity::new(Distance::Levenshtein), "word".into()),
        (Similarity::new(Distance::Jaccard), vec![1i64, 2].into()),
    ];
    for (similarity, object) in fields {
        let (folder, index) = new_index(schema(Similarity::l2(2)));
        let (other, mut writer) = (Index::open(&folder).unwrap(), index.writer().unwrap());
        commit_points(&mut writer, 0..10);
        let old = other.searcher().unwrap();
        writer.upsert(point(10, 10.0)).unwrap();
        writer.add_similarity("w", similarity.clone()).unwrap();
        writer.upsert(point(11, 11.0).with_object("w", object.clone())).unwrap();
        writer.update(Document::new().with_key(3).with_object("w", object.clone())).unwrap();
        writer.update(Document::new().with_key(10).with_field("seen", true)).unwrap();
        assert!(other.schema().similarity("w").is_none());
        writer.commit().unwrap();

        let search = Search::near("w", object);
        for _ in ["committed", "merged"] {
            let searcher = other.searcher().unwrap();
            assert_eq!(keys(&searcher.search(&search).unwrap()), integers([3, 11]));
            assert_eq!(searcher.search_batch(&vec![search.clone().exact(); 40]).unwrap()[39].len(), 2);
            assert_eq!((all_keys(&searcher), searcher.get(0).unwrap()), (integers(0..12), Some(point(0, 0.0))));
            assert_eq!(searcher.stats().unwrap().fields.len(), 2);
            assert_eq!(other.check().unwrap(), []);
            writer.merge().unwrap();
        }
        assert_eq!(other.schema().similarity("w"), Some(&similarity));
        assert!(matches!(old.search(&search), Err(Error::UnknownField { .. })));
    }
}

#[test]
fn an_added_field_needs_a_free_name_and_is_rolled_back() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    writer.upsert(point(1, 1.0).with_field("title", "x")).unwrap();
    writer.commit().unwrap();
    writer.upsert(point(2, 2.0).with_field("w", 1)).unwrap();
    for taken in ["id", "v", "title", "w"] {
        assert_refused(writer.add_similarity(taken, Similarity::l2(2)), &[taken, "reindex"]);
    }
    assert_refused(writer.add_similarity("x", Similarity::l2(0)), &["\"x\""]);
    assert_refused(writer.add_similarity("x", Similarity::custom("unheard of")), &["not registered"]);
    writer.rollback().unwrap();
    writer.add_similarity("w", Similarity::l2(2)).unwrap();
    writer.rollback().unwrap();
    assert!(matches!(writer.upsert(point(3, 3.0).with_object("w", [0f32, 0.0])), Err(Error::UnknownField { .. })));
    writer.commit().unwrap();
    assert_eq!(index.schema(), schema(Similarity::l2(2)));
}

#[test]
fn open_or_create_adds_fields_and_takes_the_lock_only_for_that() {
    let (folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    commit_points(&mut writer, [1]);
    let open = || Index::open_or_create(&folder, with_w(Similarity::dot(3)));
    assert!(matches!(open(), Err(Error::Locked(_))));
    drop(writer);
    assert_eq!(open().unwrap().schema().similarity("w"), Some(&Similarity::dot(3)));
    let _writer = index.writer().unwrap();
    assert!(open().unwrap().searcher().unwrap().search(&Search::near("w", [1f32; 3])).unwrap().is_empty());
    assert_refused(Index::open_or_create(&folder, schema(Similarity::l2(2))), &["also has", "\"w\""]);
}

#[test]
fn a_reindex_switches_everyone_but_old_searchers() {
    let (folder, index) = new_index(Schema::builder().similar("v", Similarity::l2(2)).build().unwrap());
    let (other, mut writer) = (Index::open(&folder).unwrap(), index.writer().unwrap());
    commit_points(&mut writer, 5..10);
    commit_points(&mut writer, 1..5);
    writer.update(Document::new().with_key(2).with_field("title", "two")).unwrap();
    writer.delete(9).unwrap();
    writer.commit_with_marker("m").unwrap();
    let old = other.searcher().unwrap();

    let bytes = Similarity::dot(2).with_element(Element::U8).with_method(Method::Scan);
    let renamed = Schema::builder().integer_key("n").similar("w", Similarity::l2(1)).similar("v", bytes.clone());
    let renamed = renamed.build().unwrap();
    writer.reindex(renamed.clone()).unwrap();
    let new = other.searcher().unwrap();
    assert_eq!((other.schema(), writer.schema(), new.marker()), (renamed.clone(), &renamed, Some("m")));
    assert_eq!(keys(&new.search(&Search::near("v", [1f32, 0.0])).unwrap()), integers((1..9).rev()));
    assert_eq!(
        new.get(2).unwrap(),
        Some(Document::new().with_key(2).with_field("title", "two").with_object("v", [2u8, 0]))
    );
    assert_eq!((all_keys(&old), old.get(3).unwrap()), (integers(1..9), Some(point(3, 3.0))));
    assert_no_stray_files(&index);

    writer.reindex(Schema::builder().similar("v", bytes).build().unwrap()).unwrap();
    assert_eq!(writer.upsert(Document::new().with_object("v", [1u8, 1])).unwrap(), 10.into());
    assert!(writer.delete(1).unwrap());
    writer.commit().unwrap();
    assert_eq!(other.searcher().unwrap().len(), 8);
}

#[test]
fn a_reindex_can_turn_an_ordinary_field_into_a_similarity_field_and_change_keys() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    writer.upsert(point(1, 1.0).with_field("title", "kettle")).unwrap();
    writer.commit().unwrap();
    let titles = Schema::builder().text_key("id").similar("title", Similarity::new(Distance::Levenshtein));
    let change = |document: Document<'static>| {
        let (key, title) =
            (document.key().unwrap().to_string(), document.fields()["title"].as_str().unwrap().to_owned());
        Ok(document.without("v").without("title").with_object("title", title).with_key(key))
    };
    writer.reindex_with(titles.build().unwrap(), change).unwrap();
    assert_eq!(keys(&index.searcher().unwrap().search(&Search::near("title", "cattle")).unwrap()), [Key::from("1")]);
}

#[test]
fn a_reindex_that_is_refused_changes_nothing() {
    let (folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    commit_points(&mut writer, [1, 2]);
    writer.upsert(point(300, 300.0).with_field("w", 1)).unwrap();
    assert_refused(writer.reindex(index.schema()), &["reindex", "uncommitted"]);
    assert_refused(writer.purge(), &["purge", "uncommitted"]);
    writer.commit().unwrap();
    let before = file_names(folder.path());

    let bare = || Schema::builder().integer_key("id");
    assert_refused(writer.reindex(bare().build().unwrap()), &["key 1", "\"v\"", "new schema lacks"]);
    assert_refused(writer.reindex(schema(Similarity::l2(2).with_element(Element::U8))), &["key 300", "\"v\"", "u8"]);
    assert_refused(writer.reindex(with_w(Similarity::l2(1))), &["key 300", "\"w\""]);
    let texts = Schema::builder().text_key("id").similar("v", Similarity::l2(2));
    assert_refused(writer.reindex(texts.build().unwrap()), &["text keys"]);
    assert_refused(writer.reindex_with(index.schema(), |document| Ok(document.with_key(7))), &["two documents", "7"]);
    assert_refused(writer.reindex_with(index.schema(), |_| Err(Error::KeyNotFound(8.into()))), &["key 8"]);
    assert_eq!((file_names(folder.path()), index.schema()), (before, schema(Similarity::l2(2))));
    commit_points(&mut writer, [3]);
    assert_eq!(all_keys(&index.searcher().unwrap()), integers([1, 2, 3, 300]));
}

#[test]
fn a_reindex_that_fills_the_disk_at_any_point_leaves_the_writer_usable() {
    static WRITES_LEFT: AtomicUsize = AtomicUsize::new(usize::MAX);
    let (_folder, index) = spied_index(schema(Similarity::l2(2)), |operation, _| {
        let writes = ["create", "write"].contains(&operation);
        let is_full = writes && WRITES_LEFT.try_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err();
        if is_full { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    });
    let mut writer = index.writer().unwrap();
    commit_points(&mut writer, 0..3);
    let mut failures = 0;
    loop {
        WRITES_LEFT.store(failures, SeqCst);
        let Err(error) = writer.reindex(schema(Similarity::dot(2))) else { break };
        assert!(matches!(&error, Error::Io(error) if error.kind() == ErrorKind::StorageFull), "{error:?}");
        assert_eq!(index.schema(), schema(Similarity::l2(2)));
        assert_no_stray_files(&index);
        failures += 1;
    }
    assert!(failures >= 16);
    assert_eq!((index.schema(), index.searcher().unwrap().len()), (schema(Similarity::dot(2)), 3));
}

#[test]
fn a_draft_takes_no_document_until_a_commit_settles_it() {
    let (folder, index) = new_index(Schema::builder().text_key("id").draft("width unknown").build().unwrap());
    let (settled, mut writer) = (crate::support::schema(Similarity::l2(2)), index.writer().unwrap());
    assert_refused(writer.upsert(Document::new().with_key("a")), &["draft"]);
    for is_kept in [false, true] {
        assert_eq!(Index::open(&folder).unwrap().schema().draft(), Some("width unknown"));
        writer.settle_schema(settled.clone()).unwrap();
        writer.upsert(Document::new().with_key(1).with_object("v", [1f32, 2.0])).unwrap();
        if is_kept { writer.commit().map(drop) } else { writer.rollback() }.unwrap();
    }
    assert_refused(writer.settle_schema(settled.clone()), &["settled"]);
    assert_eq!((index.schema(), index.searcher().unwrap().len(), index.check().unwrap()), (settled, 1, vec![]));
}

#[test]
fn a_schema_has_up_to_a_thousand_similarity_fields() {
    let add = |schema: pivotry::SchemaBuilder, number| schema.similar(format!("v{number}"), Similarity::l2(1));
    assert!((0..1_000).fold(Schema::builder(), add).build().is_ok());
    assert_refused((0..1_001).fold(Schema::builder(), add).build(), &["1001 similarity fields", "1000"]);
}
