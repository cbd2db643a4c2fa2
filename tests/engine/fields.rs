//! Declared ordinary fields.

use pivotry::{
    Analyser, Distance, Document, FieldType, Index, Key, Method, Object, Schema, SchemaBuilder, Search, Similarity,
    Words,
};
use serde_json::{Value, json};

use crate::support::*;

fn shop() -> SchemaBuilder {
    let schema = Schema::builder().similar("name", Similarity::new(Distance::Levenshtein)).text("name");
    let schema = schema.text_in("about", Analyser::English).keyword("code").integer("stock").float("size.width");
    schema.boolean("sold").date("day").json("more")
}

fn record(fields: Value) -> Document<'static> {
    Document::new().with_fields(fields.as_object().unwrap().clone())
}

#[track_caller]
fn found(index: &Index, search: Search) -> Vec<Key> {
    keys(&index.searcher().unwrap().search(&search).unwrap())
}

#[test]
fn a_declared_field_refuses_other_values_and_takes_gaps_and_lists() {
    let (_folder, index) = new_index(shop().build().unwrap());
    let mut writer = index.writer().unwrap();
    for (fields, words) in [
        (json!({"about": 5}), ["\"about\"", "text:english", "5 is not a string"]),
        (json!({"code": ["a", {"b": 1}]}), ["\"code\"", "keyword", "{\"b\":1} is not a string"]),
        (json!({"stock": 2.5}), ["\"stock\"", "integer", "2.5 is not a whole number"]),
        (json!({"stock": 1e30}), ["\"stock\"", "integer", "64 bits"]),
        (json!({"stock": "é".repeat(99)}), ["\"stock\"", "integer", "é… is a string"]),
        (json!({"size": [{"width": true}]}), ["\"size.width\"", "float", "true is not a number"]),
        (json!({"sold": "true"}), ["\"sold\"", "boolean", "\"true\" is neither"]),
        (json!({"day": "2026-02-30"}), ["\"day\"", "date", "\"2026-02-30\" is not a date"]),
        (json!({"more": "x"}), ["\"more\"", "json", "\"x\" is not an object"]),
    ] {
        assert_refused(writer.upsert(record(fields)), &words);
    }
    let fields =
        json!({"about": null, "code": [], "stock": [3.0, null, [u64::MAX]], "size": {"width": 2}, "more": [{}]});
    writer.upsert(record(fields.clone())).unwrap();
    assert_refused(writer.update(record(json!({"stock": "many"})).with_key(0)), &["\"stock\""]);
    writer.commit().unwrap();
    assert_eq!(index.searcher().unwrap().get(0).unwrap(), Some(record(fields).with_key(0)));
    assert_eq!(found(&index, Search::matching("stock:3 size.width:<2.5")), integers([0]));
}

#[test]
fn a_declared_field_is_known_before_any_document_has_it() {
    let (_folder, index) = new_index(shop().build().unwrap());
    let check = || {
        for filter in ["about:tea", "name:tea", "code:x", "stock:>1", "sold:true", "day:<2026-01-01", "more.any:1"] {
            assert_eq!(found(&index, Search::matching(filter)), []);
        }
        assert_refused(index.searcher().unwrap().search(&Search::matching("stock:many")), &["\"stock\"", "numbers"]);
    };
    check();
    index.writer().unwrap().reindex(shop().build().unwrap()).unwrap();
    check();
}

#[test]
fn each_type_is_searched_in_its_own_way_after_merges_and_repairs() {
    let (_folder, index) = new_index(shop().build().unwrap());
    let mut writer = index.writer().unwrap();
    for document in [
        record(json!({"code": "2026-01-01", "about": "2026-01-01", "day": "2026-01-01"}))
            .with_object("name", "Blue kettle"),
        record(json!({"code": "blue cup", "about": "Boiling kettles", "more": {"note": "green"}})),
    ] {
        writer.upsert(document).unwrap();
        writer.commit().unwrap();
    }
    let check = || {
        assert_eq!(index.check().unwrap(), []);
        let words =
            [("blue", &[0][..]), ("cup", &[]), ("2026", &[0]), ("green", &[1]), ("boils", &[1]), ("kettles", &[1])];
        for (words, keys) in words {
            assert_eq!(found(&index, Search::words(words)), integers(keys.iter().copied()), "{words}");
        }
        assert_eq!(found(&index, Search::of(Words::new("kettle").field("name"))), integers([0]));
        for (filter, keys) in [
            ("code:2026-01-01", &[0][..]),
            ("code:\"2026-01-01T00:00:00Z\"", &[]),
            ("day:\"2026-01-01T00:00:00Z\"", &[0]),
            ("code:blue", &[]),
            ("about:\"boiled kettle\"", &[1]),
            ("name:blue", &[0]),
            ("name:*", &[0]),
            ("kettle", &[0, 1]),
        ] {
            assert_eq!(found(&index, Search::matching(filter)), integers(keys.iter().copied()), "{filter}");
        }
    };
    check();
    writer.merge().unwrap();
    check();
    // A repair of the terms makes them anew from the stored fields and the objects.
    writer.close().unwrap();
    let terms = file_names(index.path()).into_iter().find(|name| name.ends_with(".terms")).unwrap();
    std::fs::remove_file(index.path().join(terms)).unwrap();
    index.writer().unwrap().repair().unwrap();
    check();
}

#[test]
fn a_schema_that_contradicts_itself_is_refused() {
    let many = |count, field_type| (0..count).fold(Schema::builder(), |all, n| all.field(format!("f{n}"), field_type));
    for (schema, words) in [
        (shop().keyword("about"), "\"about\" is declared twice"),
        (shop().integer_key("stock"), "\"stock\" is declared twice"),
        (shop().text(""), "from 1 to 1024 bytes"),
        (shop().text("code.part"), "within \"code\""),
        (shop().similar("code", Similarity::new(Distance::Levenshtein)), "cannot also be keyword"),
        (shop().similar("about", Similarity::l2(2)), "cannot also be text"),
        (many(101, FieldType::Text), "limit is 100"),
        (many(1_001, FieldType::Float), "limit is 1000"),
    ] {
        assert_refused(schema.build(), &[words]);
    }
}

#[test]
fn opening_names_differences_and_adds_only_what_no_document_has_had() {
    let (folder, index) = new_index(Schema::builder().text("title").keyword("tag").integer("n").build().unwrap());
    let mut writer = index.writer().unwrap();
    writer.upsert(record(json!({"title": "tea", "note": "old"}))).unwrap();
    writer.commit().unwrap();
    writer.close().unwrap();
    let open = |schema: SchemaBuilder| Index::open_or_create(folder.path(), schema.build().unwrap());
    let differences = ["analyser is plain, not french", "\"tag\" is keyword, not text", "also declares field \"n\""];
    assert_refused(open(Schema::builder().analyser(Analyser::French).text("title").text("tag")), &differences);
    let same = || Schema::builder().integer("n").keyword("tag").text_in("title", Analyser::Plain);
    assert_refused(open(same().text("body").keyword("note")), &["\"note\"", "reindex"]);
    assert_eq!(index.schema().field_type("body"), None);
    open(same().similar("name", Similarity::new(Distance::Levenshtein)).text("name").text("body")).unwrap();
    assert_eq!(["name", "body"].map(|name| index.schema().field_type(name)), [Some(FieldType::Text); 2]);
}

#[test]
fn texts_and_surrogates_may_be_added_in_any_order() {
    let (_folder, index) = new_index(Schema::builder().text("t0").build().unwrap());
    let (mut writer, pivots) = (index.writer().unwrap(), [[0f32, 0.0], [9.0, 9.0]].map(Object::from));
    let surrogate = Similarity::l2(2).with_method(Method::SurrogateText).with_pivots(&pivots).unwrap();
    for step in 0..3 {
        writer.upsert(Document::new().with_field(format!("t{step}"), "tea")).unwrap();
        writer.add_similarity(format!("v{step}"), surrogate.clone()).unwrap();
        writer.upsert(Document::new().with_object(format!("v{step}"), [1f32, 1.0])).unwrap();
        writer.add_field(format!("t{}", step + 1), FieldType::Text).unwrap();
        writer.commit().unwrap();
    }
    for _ in 0..2 {
        for step in 0..3 {
            assert_eq!(found(&index, Search::of(Words::new("tea").field(&format!("t{step}")))), integers([2 * step]));
            assert_eq!(found(&index, Search::near(&format!("v{step}"), [0f32, 0.0])), integers([2 * step + 1]));
        }
        assert_eq!(index.check().unwrap(), []);
        writer.merge().unwrap();
    }
    writer.add_similarity("name", Similarity::new(Distance::Levenshtein)).unwrap();
    writer.upsert(Document::new().with_object("name", "tea")).unwrap();
    assert_refused(writer.add_field("name", FieldType::Text), &["\"name\"", "reindex"]);
}
