//! Keys, replacement and deletion.

use pivotry::{Changes, Document, Index, Key, Schema, Search, Similarity};

use crate::support::*;

fn text_schema() -> Schema {
    Schema::builder().text_key("name").similar("v", Similarity::l2(2)).build().unwrap()
}

fn automatic_schema() -> Schema {
    Schema::builder().similar("v", Similarity::l2(2)).build().unwrap()
}

#[test]
fn deleting_and_adding_again_leaves_the_last_document() {
    for_each_similarity(2, |similarity| {
        let mut fixture = Fixture::with_ballast(similarity);
        for commit_between in [false, true] {
            for round in 0..6 {
                fixture.delete(5);
                if commit_between {
                    fixture.commit();
                }
                fixture.put(5, &[round as f32, 1.0]);
                if commit_between {
                    fixture.commit();
                }
            }
            for hits in fixture.check_stages(&[5.0, 1.0], 2) {
                assert_eq!(hits[0].key, 5.into());
            }
        }
    });
}

#[test]
fn one_key_thrice_in_a_batch_is_one_document() {
    for_each_similarity(2, |similarity| {
        let mut fixture = Fixture::with_ballast(similarity);
        for x in [1.0, 2.0, 3.0] {
            fixture.put(1, &[x, 0.0]);
        }
        fixture.put(2, &[0.0, 1.0]);
        fixture.check_stages(&[1.0, 0.0], 3);
        assert_eq!(fixture.reopen().commit().get(1).unwrap(), Some(point(1, 3.0)));
    });
}

#[test]
fn a_commit_counts_each_call() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    for key in [1, 2, 3, 1] {
        writer.upsert(point(key, key as f32)).unwrap();
    }
    assert_eq!(writer.commit().unwrap(), Changes { added: 3, replaced: 1, deleted: 0 });
    assert_eq!(writer.commit().unwrap(), Changes::default());

    writer.upsert(point(2, 9.0)).unwrap();
    assert_eq!([3, 3, 4].map(|key| writer.delete(key).unwrap()), [true, false, false]);
    writer.upsert(point(3, 0.0)).unwrap();
    assert_eq!(writer.commit().unwrap(), Changes { added: 1, replaced: 1, deleted: 1 });
    assert_eq!(all_keys(&index.searcher().unwrap()), integers([3, 1, 2]));
}

#[test]
fn text_keys_are_taken_whole_and_come_back_as_given() {
    let long = "k".repeat(299);
    let odd = ["Doc-7_a/B", "doc", "Doc", "doc ", "", "7", "a\0b", "é", "e\u{301}", "鍵🔑"].map(String::from);
    let names = [&odd[..], &[long.clone() + "a", long + "b", "m".repeat(Key::MAX_BYTES)]].concat();
    let mut names: Vec<Key> = names.into_iter().map(Key::from).collect();
    let (_folder, index) = new_index(text_schema());
    let mut writer = index.writer().unwrap();
    for (x, name) in names.iter().enumerate() {
        writer.upsert(point(name, x as f32)).unwrap();
    }
    writer.commit().unwrap();
    while !names.is_empty() {
        assert_eq!(all_keys(&index.searcher().unwrap()), names);
        let name = names.remove(names.len() / 2);
        assert!(writer.delete(&name).unwrap());
        writer.commit().unwrap();
        assert_eq!(index.searcher().unwrap().get(name).unwrap(), None);
    }
}

#[test]
fn a_key_past_the_limit_is_refused_and_never_cut() {
    let (_folder, index) = new_index(text_schema());
    let mut writer = index.writer().unwrap();
    let longest = writer.upsert(point("k".repeat(Key::MAX_BYTES), 0.0)).unwrap();
    assert_refused(writer.upsert(point("k".repeat(70_000), 1.0)), &["70000", "4096"]);
    assert_refused(writer.delete("k".repeat(70_000)), &["70000", "4096"]);
    writer.commit().unwrap();
    assert_eq!(index.searcher().unwrap().get(&longest).unwrap(), Some(point(longest, 0.0)));
}

#[test]
fn integer_keys_keep_every_digit_and_order_ties() {
    let rising = [i64::MIN, -1, 0, 1 << 53, (1 << 53) + 1, i64::MAX];
    let mut fixture = Fixture::new(Similarity::l2(2));
    for pair in [[5, 2], [0, 4], [3, 1]] {
        pair.into_iter().for_each(|place| fixture.put(rising[place], &[1.0, 1.0]));
        fixture.commit();
    }
    for hits in fixture.check_stages(&[0.0, 0.0], 5) {
        assert_eq!(keys(&hits), integers(rising)[..5]);
    }
    assert_eq!(serde_json::to_string(&[Key::from(i64::MAX), "7".into()]).unwrap(), r#"[9223372036854775807,"7"]"#);
}

#[test]
fn a_key_that_is_absent_or_of_the_wrong_kind_is_refused() {
    for (schema, wrong, words) in
        [(schema(Similarity::l2(2)), Key::from("7"), "integer keys"), (text_schema(), 7.into(), "text keys")]
    {
        let (_folder, index) = new_index(schema);
        let mut writer = index.writer().unwrap();
        assert_refused(writer.upsert(Document::new()), &["no key", index.schema().key_field().unwrap()]);
        assert_refused(writer.upsert(point(&wrong, 0.0)), &[words]);
        assert_refused(writer.delete(&wrong), &[words]);
        assert_refused(index.searcher().unwrap().get(&wrong), &[words]);
        assert_refused(index.searcher().unwrap().search(&Search::like("v", wrong)), &[words]);
        assert_eq!(writer.commit().unwrap(), Changes::default());
    }
}

#[test]
fn automatic_keys_go_on_from_the_highest_ever_committed() {
    let (folder, index) = new_index(automatic_schema());
    let mut writer = index.writer().unwrap();
    assert_eq!([(); 3].map(|()| writer.upsert(Document::new()).unwrap()).to_vec(), integers(0..3));
    writer.commit().unwrap();
    assert!((0..3).all(|key| writer.delete(key).unwrap()));
    writer.commit().unwrap();
    assert_eq!(writer.upsert(Document::new()).unwrap(), 3.into());
    writer.rollback().unwrap();
    assert!(writer.upsert(Document::new().with_object("v", [1f32])).is_err());
    assert_eq!(writer.upsert(Document::new()).unwrap(), 3.into());
    writer.upsert(point(10, 0.0)).unwrap();
    writer.upsert(point(-5, 0.0)).unwrap();
    writer.commit().unwrap();
    writer.delete(10).unwrap();
    writer.commit().unwrap();
    writer.merge().unwrap();
    writer.close().unwrap();

    let mut writer = Index::open(folder.path()).unwrap().writer().unwrap();
    assert_eq!(writer.upsert(Document::new()).unwrap(), 11.into());
    writer.upsert(point(i64::MAX, 0.0)).unwrap();
    assert_refused(writer.upsert(Document::new()), &["no automatic key is left"]);
    assert_eq!(writer.commit().unwrap().added, 2);
}
