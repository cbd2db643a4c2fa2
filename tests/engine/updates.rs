//! Updates of some fields, and markers.

use std::collections::BTreeMap;

use fastrand::Rng;
use pivotry::{Changes, Distance, Document, Error, Index, Object, Schema, Similarity, Writer};
use serde_json::{Value, json};

use crate::support::*;

fn two_fields() -> Schema {
    let keyed = Schema::builder().integer_key("id");
    keyed.similar("v", Similarity::l2(2)).similar("name", Similarity::new(Distance::Levenshtein)).build().unwrap()
}

fn keyed(key: i64) -> Document<'static> {
    Document::new().with_key(key)
}

#[test]
fn an_update_keeps_all_that_it_does_not_name_wherever_the_document_is() {
    for place in ["committed", "upserted", "updated"] {
        let (_folder, index) = new_index(two_fields());
        let mut writer = index.writer().unwrap();
        let Value::Object(fields) = json!({"z": 0.1, "gone": 1, "m": {"b": 1, "a": 2}, "a": u64::MAX, "n": 3}) else {
            panic!()
        };
        let odd = [-0.0, f32::from_bits(1)];
        let first =
            keyed(1).with_fields(fields).with_object("v", odd).with_object("name", "a").with_object("name", "b");
        match place {
            "committed" => writer.upsert(first).and_then(|_| writer.commit()).map(drop).unwrap(),
            "upserted" => writer.upsert(first).map(drop).unwrap(),
            _ => writer.update(first).map(drop).unwrap(),
        }
        writer.update(keyed(1).with_field("m", json!({"c": 3})).with_field("new", true).without("gone")).unwrap();
        assert_refused(writer.update(keyed(1).with_field("z", 9).with_object("v", [1f32])), &["\"v\"", "key 1"]);
        writer.update(keyed(1).with_object("name", "c").with_field("n", Value::Null)).unwrap();
        writer.commit().unwrap();

        let document = index.searcher().unwrap().get(1).unwrap().unwrap();
        let text = r#"{"z":0.1,"m":{"c":3},"a":18446744073709551615,"n":null,"new":true}"#;
        assert_eq!(serde_json::to_string(document.fields()).unwrap(), text, "{place}");
        assert_eq!(Vec::from_iter(document.objects("name")), [&Object::from("c")]);
        let [Object::F32(kept)] = Vec::from_iter(document.objects("v"))[..] else { panic!("{document:?}") };
        assert_eq!(Vec::from_iter(kept.iter().map(|value| value.to_bits())), odd.map(f32::to_bits));

        writer.update(keyed(1).without("v")).unwrap();
        assert_eq!(writer.commit().unwrap(), Changes { added: 0, replaced: 1, deleted: 0 });
        assert!(all_keys(&index.searcher().unwrap()).is_empty());
    }
}

#[test]
fn an_update_needs_a_key_of_the_right_kind() {
    let (_folder, index) = new_index(Schema::builder().build().unwrap());
    let mut writer = index.writer().unwrap();
    assert_refused(writer.update(Document::new().with_field("a", 1)), &["needs", "key"]);
    assert_refused(writer.update(Document::new().with_key("one")), &["\"one\" is text"]);
}

#[test]
fn random_updates_match_a_model_and_make_few_segments() {
    let (_folder, index) = new_index(two_fields());
    let (mut writer, mut random) = (index.writer().unwrap(), Rng::with_seed(3));
    let mut model = BTreeMap::<i64, (Option<f32>, Option<i32>)>::new();
    let document = |key, (x, count): (Option<f32>, Option<i32>)| {
        let document = x.map_or(keyed(key), |x| point(key, x));
        count.into_iter().fold(document, |document, count| document.with_field("count", count))
    };
    for round in 0..6 {
        let before = model.clone();
        for step in 0..300 {
            let (key, values) =
                (random.i64(0..40), (random.bool().then(|| random.f32()), random.bool().then_some(step)));
            match if step < 30 { 0 } else { random.u8(0..4) } {
                0 => drop((writer.upsert(document(key, values)).unwrap(), model.insert(key, values))),
                1 => assert_eq!(writer.delete(key).unwrap(), model.remove(&key).is_some()),
                _ => {
                    writer.update(document(key, values)).unwrap();
                    let old = model.entry(key).or_default();
                    *old = (values.0.or(old.0), values.1.or(old.1));
                }
            }
        }
        if round == 3 {
            writer.rollback().unwrap();
            model = before;
        }
        writer.commit().unwrap();
        let searcher = index.searcher().unwrap();
        assert!(round > 0 || searcher.stats().unwrap().segments <= 2);
        assert_eq!(searcher.len(), model.len());
        model.iter().for_each(|(&key, &values)| assert_eq!(searcher.get(key).unwrap(), Some(document(key, values))));
    }
}

#[test]
fn an_update_reads_back_what_was_spilled_to_a_file() {
    let (_folder, index) = new_index(Schema::builder().similar("v", Similarity::l2(4_096)).build().unwrap());
    let mut writer = index.writer().unwrap();
    let wide = |key: i64| keyed(key).with_object("v", vec![key as f32; 4_096]);
    (0..1_100).for_each(|key| assert!(writer.update(wide(key)).is_ok()));
    for key in 0..1_100 {
        if key % 500 == 0 {
            drop(writer.update(keyed(key).with_field("seen", true)).unwrap())
        } else {
            assert!(writer.delete(key).unwrap())
        }
    }
    writer.commit().unwrap();
    for key in [0, 500, 1_000] {
        assert_eq!(index.searcher().unwrap().get(key).unwrap(), Some(wide(key).with_field("seen", true)));
    }
}

#[test]
fn a_marker_is_committed_with_the_changes_and_stays_until_the_next() {
    let (folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    let unmarked = index.searcher().unwrap();
    assert_eq!(writer.commit_with_marker("log \"7\"\n").unwrap(), Changes::default());
    commit_points(&mut writer, [1]);
    commit_points(&mut writer, [2]);
    writer.merge().unwrap();
    writer.purge().unwrap();
    writer.rollback().unwrap();
    writer.close().unwrap();
    let mut writer = Index::open(&folder).unwrap().writer().unwrap();
    assert_eq!((unmarked.marker(), writer.marker()), (None, Some("log \"7\"\n")));

    writer.upsert(point(3, 3.0)).unwrap();
    let longest = "x".repeat(Writer::MAX_MARKER_BYTES);
    assert!(matches!(writer.commit_with_marker(longest.clone() + "x"), Err(Error::Refused(_))));
    assert_eq!(index.searcher().unwrap().len(), 2);
    assert_eq!(writer.commit_with_marker(&longest).unwrap().added, 1);
    assert_eq!(index.searcher().unwrap().marker(), Some(&longest[..]));
}
