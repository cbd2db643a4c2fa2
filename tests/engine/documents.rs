//! What goes in comes back.

use fastrand::Rng;
use pivotry::{Document, Element, Object, Schema, Search, Similarity, f16};
use serde_json::{Value, json};

use crate::support::*;

/// `Debug` tells -0 from 0 and one element type from another, and prints enough digits to tell any two values apart.
fn bits(object: &Object) -> String {
    format!("{object:?}")
}

fn check_originals(element: Element, rows: &[Object]) {
    for_each_similarity(4, |similarity| {
        let (_folder, index) = new_index(schema(similarity.with_element(element)));
        let mut writer = index.writer().unwrap();
        for (key, row) in (0i64..).zip(rows) {
            writer.upsert(Document::new().with_key(key).with_object("v", row)).unwrap();
        }
        writer.commit().unwrap();
        let before = index.searcher().unwrap();
        writer.upsert(Document::new().with_key(-1)).unwrap();
        writer.commit().unwrap();
        writer.merge().unwrap();
        for searcher in [before, index.searcher().unwrap()] {
            for (key, row) in (0i64..).zip(rows) {
                let document = searcher.get(key).unwrap().unwrap();
                assert_eq!(document.objects("v").map(bits).collect::<Vec<_>>(), [bits(row)]);
            }
        }
    });
}

/// The special row, then random ones.
fn rows<T>(special: [T; 4], value: fn(&mut Rng) -> T) -> Vec<Object<'static>>
where
    [T; 4]: Into<Object<'static>>,
{
    let mut random = Rng::with_seed(2);
    [special].into_iter().chain((0..MANY).map(|_| [(); 4].map(|()| value(&mut random)))).map(Into::into).collect()
}

#[test]
fn f32_originals_come_back_bit_for_bit() {
    let special = [-0.0, f32::from_bits(1), -f32::MIN_POSITIVE, 1.0 + f32::EPSILON];
    check_originals(Element::F32, &rows(special, |random| random.f32() - 0.5));
}

#[test]
fn whole_numbers_in_f32_keep_a_negative_zero() {
    check_originals(Element::F32, &rows([-0f32, 0.0, 255.0, 1.0], |random| random.u8(..).into()));
}

#[test]
fn f16_originals_come_back_bit_for_bit() {
    let special = [f16::NEG_ZERO, f16::MIN_POSITIVE_SUBNORMAL, f16::MAX, f16::MIN];
    check_originals(Element::F16, &rows(special, |random| f16::from_f32(random.f32() - 0.5)));
}

#[test]
fn byte_originals_come_back_bit_for_bit() {
    check_originals(Element::U8, &rows([0u8, 255, 127, 128], |random| random.u8(..)));
    check_originals(Element::I8, &rows([0i8, -128, 127, -1], |random| random.i8(..)));
}

#[test]
fn values_are_converted_if_the_field_can_hold_them_and_queries_are_never_narrowed() {
    let bytes = Similarity::l2(2).with_element(Element::U8);
    let (_folder, index) =
        new_index(Schema::builder().similar("b", bytes).similar("f", Similarity::l2(2)).build().unwrap());
    let mut writer = index.writer().unwrap();
    for unfit in [256f32, -1.0, 0.5] {
        assert_refused(writer.upsert(Document::new().with_object("b", [unfit, 0.0])), &["\"b\""]);
    }
    let key = writer.upsert(Document::new().with_object("b", [255f64, 0.0]).with_object("f", [0.1f64, 3.0])).unwrap();
    writer.commit().unwrap();

    let searcher = index.searcher().unwrap();
    let expected = Document::new().with_key(0).with_object("b", [255u8, 0]).with_object("f", [0.1f32, 3.0]);
    assert_eq!(searcher.get(key).unwrap(), Some(expected));
    assert_close(searcher.search(&Search::near("b", [300.5f32, 0.0])).unwrap()[0].distance, 45.5);
}

#[test]
fn ordinary_fields_keep_their_order_and_every_digit() {
    let fields = json!({
        "z": "Grüße, 世界 🌍\u{0}", "a": [u64::MAX, i64::MIN, (1i64 << 53) + 1], "time": "2026-03-29T02:30:00.123456789+02:00",
        "floats": [0.1 + 0.2, -0.0, 1.0, 5e-324, f64::MAX], "a.b": {"y": null, "x": [[], {}]}, "": true,
    });
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    for document in [point(2, 5.0), point(1, 0.0).with_fields(fields.as_object().unwrap().clone())] {
        writer.upsert(document).unwrap();
        writer.commit().unwrap();
    }
    writer.merge().unwrap();

    let searcher = index.searcher().unwrap();
    let hits = searcher.search(&Search::near("v", [0f32, 0.0])).unwrap();
    assert_eq!(Value::from(searcher.fields(&hits[0]).unwrap()).to_string(), fields.to_string());
    assert_eq!(searcher.document(&hits[1]).unwrap(), point(2, 5.0));
}

#[test]
fn fields_that_would_be_lost_or_hidden_are_refused() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    let nested = |levels| (0..levels).fold(json!(1), |inner, _| json!([inner]));
    let deepest = point(1, 0.0).with_field("deep", nested(100));
    writer.upsert(deepest.clone()).unwrap();
    assert_refused(writer.upsert(point(1, 1.0).with_field("deep", nested(101))), &["\"deep\"", "100 levels"]);
    assert_refused(writer.upsert(point(1, 1.0).with_field("id", 2)), &["\"id\""]);
    assert_refused(writer.upsert(point(1, 1.0).with_field("v", vec![1, 2])), &["\"v\""]);
    assert_refused(writer.upsert(point(1, 1.0).with_object("w", [1f32, 2.0])), &["\"w\"", "\"v\""]);
    writer.commit().unwrap();
    assert_eq!(index.searcher().unwrap().get(1).unwrap(), Some(deepest));
}

#[test]
fn each_field_has_its_own_rows_and_may_have_none() {
    let fields = Schema::builder().similar("a", Similarity::l2(1)).similar("a/b", Similarity::dot(2));
    let (_folder, index) = new_index(fields.similar("unused", Similarity::cosine(3)).build().unwrap());
    let documents = [
        Document::new().with_key(0).with_object("a", [9f32]).with_object("a", [1f32]).with_object("a", [2f32]),
        Document::new().with_key(1).with_field("title", "nothing to measure"),
        Document::new().with_key(2).with_object("a", [3f32]).with_object("a/b", [1f32, 2.0]),
    ];
    let mut writer = index.writer().unwrap();
    for document in &documents {
        writer.upsert(document.clone()).unwrap();
        writer.commit().unwrap();
    }
    let before = index.searcher().unwrap();
    writer.merge().unwrap();
    for searcher in [before, index.searcher().unwrap()] {
        let near = |field, query: &[f32]| -> Vec<_> {
            let hits = searcher.search(&Search::near(field, query)).unwrap();
            hits.into_iter().map(|hit| (hit.key, hit.distance)).collect()
        };
        assert_eq!(near("a", &[0.0]), [(0.into(), 1.0), (2.into(), 3.0)]);
        assert_eq!(near("a/b", &[1.0, 1.0]), [(2.into(), -3.0)]);
        assert_eq!(near("unused", &[1.0; 3]), []);
        assert_eq!([0, 1, 2].map(|key| searcher.get(key).unwrap().unwrap()), documents);
    }
}

#[test]
fn a_member_that_would_come_back_as_something_else_is_refused() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let mut writer = index.writer().unwrap();
    for name in ["$serde_json::private::Number", "$serde_json::private::RawValue"] {
        let object = serde_json::Map::from_iter([(name.to_owned(), "5".into())]);
        assert_refused(writer.upsert(point(1, 0.0).with_field("list", vec![object])), &["\"list\"", name, "reserved"]);
    }
}

#[test]
fn numbers_past_the_doubles_are_filtered_and_counted_as_infinite() {
    let (_folder, index) = new_index(schema(Similarity::l2(2)));
    let (mut writer, long) = (index.writer().unwrap(), "7".repeat(400));
    let number = |text: &str| text.parse::<serde_json::Value>().unwrap();
    for (text, key) in ["1e999", "-1e400", "5", &long, &format!("{long}1")].into_iter().zip(0..) {
        writer.upsert(point(key, 0.0).with_field("x", number(text))).unwrap();
    }
    writer.commit().unwrap();
    let searcher = index.searcher().unwrap();
    let filters = ["x:*", "x:>100", "x:<0", &format!("x:{long}")];
    assert_eq!(filters.map(|filter| searcher.count(filter).unwrap()), [5, 3, 1, 1]);
    let answer = searcher.answer(&pivotry::Search::matching("id:0").facet("x", 1)).unwrap();
    assert_eq!(answer.facets[0].counts, [(number("1e999"), 1)]);
}
