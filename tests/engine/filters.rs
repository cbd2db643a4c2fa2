//! Ordinary fields, filters and words.

mod cache;
mod model;
mod syntax;
mod values;

use pivotry::{Document, Error, Filter, Index, Key, Schema, Search, Similarity, Writer};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

/// An index of records, whose keys count from 0.
struct Records {
    writer: Writer,
    index: Index,
    next_key: i64,
    _folder: TempDir,
}

impl Records {
    fn of(records: Value) -> Self {
        Self::under(schema(Similarity::l2(2)), records)
    }

    fn under(schema: Schema, records: Value) -> Self {
        let (_folder, index) = new_index(schema);
        let mut new = Self { writer: index.writer().unwrap(), index, next_key: 0, _folder };
        new.commit(records);
        new
    }

    /// Each value in a document of its own, in the field "x".
    fn of_values(values: Value) -> Self {
        Self::of(values.as_array().unwrap().iter().map(|value| json!({"x": value})).collect())
    }

    fn add(&mut self, record: &Value) -> pivotry::Result<Key> {
        let key = self.writer.upsert(record_at(self.next_key, record))?;
        self.next_key += 1;
        Ok(key)
    }

    fn commit(&mut self, records: Value) {
        for record in records.as_array().unwrap() {
            self.add(record).unwrap();
        }
        self.writer.commit().unwrap();
    }

    fn search(&self, search: Search) -> pivotry::Result<Vec<Key>> {
        Ok(keys(&self.index.searcher()?.search(&search)?))
    }

    fn all(&self, filter: impl Into<Filter>) -> pivotry::Result<Vec<Key>> {
        self.search(Search::matching(filter).limit(usize::MAX))
    }

    #[track_caller]
    fn matches<const N: usize>(&self, filter: impl Into<Filter>, expected: [i64; N]) {
        assert_eq!(self.all(filter).unwrap(), integers(expected));
    }

    #[track_caller]
    fn refuses(&self, filter: impl Into<Filter>, words: &[&str]) {
        let outcome = self.search(Search::matching(filter));
        assert!(matches!(outcome, Err(Error::InvalidFilter(_))), "{outcome:?}");
        assert_refused(outcome, words);
    }
}

fn record_at(key: i64, record: &Value) -> Document<'static> {
    point(key, key as f32).with_fields(record.as_object().unwrap().clone())
}

#[test]
fn a_filter_does_not_widen() {
    let [hash, other] = ["0", "1"].map(|last| "c0ffee".repeat(10) + "abc" + last);
    let records = Records::of(json!([
        {"owner": "ann", "year": 2026, "acl": [hash], "tag": "private"},
        {"owner": "ann", "year": 2025, "acl": [other]},
        {"owner": "ann-marie", "year": 2026, "tag": ["public", "private matters"]},
        {"owner": "Ann", "year": 2024},
        {},
    ]));
    records.matches("owner:ann year:2026", [0]);
    records.matches("owner:ann", [0, 1]);
    records.matches(format!("acl:{hash}"), [0]);
    records.matches("-tag:private", [1, 2, 3, 4]);
    records.matches("year:2026 AND (-tag:private)", [2]);
    records.matches("year:2024 OR NOT (tag:* OR -owner:*)", [1, 3]);
    records.matches("owner:(ann OR Ann) +year:IN [2024 2025 ]", [1, 3]);
    records.matches(Filter::equals("owner", "ann OR owner:*"), []);
    records.matches(Filter::one_of("owner", [""; 0]), []);
    assert_eq!(records.search(Search::matching("owner:ann").filter("year:2026")).unwrap(), integers([0]));
}

#[test]
fn and_is_kept_where_tantivys_tree_has_or() {
    let (unspoken, or) = ("a:1 AND b:1 c:1 AND d:1", "a:1 AND b:1 OR c:1 AND d:1");
    let tree = |text| tantivy::query_grammar::parse_query(text).unwrap();
    assert_eq!(tree(unspoken), tree(or));
    let records = Records::of(json!([{"a": 1, "b": 1}, {"a": 1, "b": 1, "c": 1, "d": 1}, {"c": 1}]));
    records.matches(unspoken, [1]);
    records.matches(or, [0, 1]);
}

#[test]
fn a_doubtful_clause_is_an_error_and_is_never_dropped() {
    let records =
        Records::of(json!([{"tag": "a", "n": 1, "day": "2026-01-31", "size": {"width": 3}}, {"day": "soon"}]));
    for (filter, cause) in [
        (" ", "empty"),
        ("n:1 -tga:a", "no document has had a field \"tga\""),
        ("-size.widht:3", "\"size.widht\""),
        ("-v:1", "similarity field"),
        ("n:1 \"--\"", "no letter or digit"),
        ("n:1 && tag:a", "write AND or OR"),
        ("n:1 ()", "expected a value"),
        ("n:1 tag:", "at its end: expected a value"),
        ("tag: n:1", "unexpected ':'"),
        ("tag: AND n:1", "found AND"),
        ("n:1 OR", "expected a value"),
        ("tag:IN []", "expected a value"),
        ("-tag:IN [a, b]", "field:IN [a b]"),
        ("tag:[a b]", "expected TO"),
        ("-n:one", "holds numbers, but one compares only with text"),
        ("tag:<40", "holds text, but 40 compares only with numbers"),
        ("-size:3", "holds objects"),
        ("day:<2026-02-30", "no number or date"),
        ("day:[2026-01-01 TO soon]", "different kinds"),
        ("n:1 tag:a OR tag:b", "add parentheses"),
        ("tag:a OR tag:b n:1", "add parentheses"),
        ("+n:1 OR tag:b", "add parentheses"),
        ("n:(-5 OR 3)", "negative number"),
        ("not tag:a", "capitals"),
        ("!tag:a", "-field:value"),
        ("-n<5", "field:<=5"),
        ("-tag:a*b", "unexpected 'b'"),
        ("-tag:*a", "wildcards"),
        ("-tag:a?", "wildcards"),
        ("-tag:IN [a*]", "wildcards"),
        ("-tag:>a*", "wildcards"),
        ("-tag:\"\"*", "is empty"),
        ("-n:1*", "holds numbers"),
        ("-tag:/home/ann/", "slashes around it"),
        ("-tag:/a n:1/", "space in a regular expression"),
        ("-tag:/a)|(b/", "unopened group"),
        ("-tag:/(\\w{99}){99}/", "when compiled"),
        ("-a~1", "fuzziness"),
        ("-\"a b\"~", "a number after ~"),
        ("-\"a b\"~101", "at most 100"),
        ("-\"a b a\"~2", "repeats a word"),
        ("-\"a b\"~2*", "wildcards"),
        ("-tag:\"a b\"~2", "not declared as text"),
        ("-\"--\"*", "no letter or digit"),
        ("-tag:a^b", "a number after ^"),
        ("-tag:C:\\temp", "backslash"),
        ("tag:\"a", "at character 5"),
        ("(tag:a", "never closed"),
        ("tag:a) OR (*", "never opened"),
    ] {
        println!("{filter}");
        records.refuses(filter, &[cause]);
    }
    records.refuses(Filter::equals("n", "1"), &["holds numbers"]);
    records.refuses(!Filter::range("n", f64::NAN..), &["finite number"]);
    records.refuses(Filter::equals("tag", json!(["a"])), &["no string"]);
}

#[test]
fn huge_filters_are_refused_or_answered() {
    let records = Records::of_values(json!([1, 2]));
    let nested = |levels| "x:1 OR x:7 AND -(".repeat(levels) + "x:1" + &")".repeat(levels);
    records.matches(nested(32), [0]);
    records.refuses(nested(33), &["32 levels"]);
    records.refuses("NOT\tx:(".repeat(100_000), &["32 levels"]);
    records.refuses("x:1 ".repeat(1025), &["1024 clauses"]);
    records.refuses("/a/ ".repeat(17), &["16 regular expressions"]);
    records.refuses(format!("/{}/", "a".repeat(1025)), &["limit is 1024"]);
    records.refuses(format!("/{}a{}/", "(".repeat(400), ")".repeat(400)), &["nested"]);
    records.refuses(Filter::any_word("a ".repeat(1025)), &["1025 words"]);
    records.refuses("a".repeat(64) + "*", &["start of a word"]);
    records.refuses("x".repeat(2 << 20), &["limit"]);
    records.matches("NOT ".repeat(100_001) + "x:1", [1]);
    records.matches(format!("x:IN [{}]", Vec::from_iter((2..50_000).map(|x| x.to_string())).join(" ")), [1]);
    records.matches((3..5_000).fold(Filter::equals("x", 2), |any, x| any.or(Filter::equals("x", x))), [1]);
    records.refuses((0..100_000).fold(Filter::everything(), |filter, _| !filter), &["100 levels"]);
}

#[test]
fn no_text_makes_a_filter_panic() {
    let searcher = Records::of(json!([{"a": [1, "é", "2026-01-31"]}])).index.searcher().unwrap();
    let pieces = Vec::from_iter(
        "a:|a:|a|é|1|-|+| | |(|)|[|]|{|}|\"|'|\\|*|/|~1|^2|<|>=| TO |IN | OR |NOT |1e999|2026-01-31|T".split('|'),
    );
    let mut random = fastrand::Rng::with_seed(1);
    let accepted = (0..20_000).filter(|_| {
        let text = String::from_iter((0..random.usize(1..8)).map(|_| pieces[random.usize(..pieces.len())]));
        searcher
            .search(&Search::matching(&*text))
            .inspect_err(|error| assert!(matches!(error, Error::InvalidFilter(_))))
            .is_ok()
    });
    assert!((200..10_000).contains(&accepted.count()));
}

#[test]
fn long_values_and_words_are_kept_whole() {
    let long = |length, last: &str| "é".repeat(length) + last;
    let texts = [long(21, "a"), long(21, "b"), long(32, ""), long(40_000, "a"), long(40_000, "b"), long(40_000, "c")];
    let records = Records::of_values(json!(texts));
    for (text, key) in texts.iter().zip(0..) {
        records.matches(Filter::equals("x", &**text), [key]);
        records.matches(Filter::phrase(text.to_uppercase()), [key]);
        assert_eq!(records.search(Search::words(text)).unwrap(), integers([key]));
    }
    records.matches(Filter::equals("x", long(40_000, "")), []);
    records.matches(Filter::range("x", &*texts[4]..), [4, 5]);
    records.matches(Filter::range("x", &*texts[1]..&*texts[4]), [1, 2, 3]);
    records.matches(Filter::range("x", ..=&*texts[2]), [0, 1, 2]);
}

#[test]
fn numbers_keep_every_digit_beside_floats() {
    let odd = (1i64 << 53) + 1;
    let mut records = Records::of_values(json!([39, 40, odd, odd - 1, u64::MAX, i64::MIN]));
    records.matches("x:<39.5", [0, 5]);
    records.commit(json!([{"x": 39.5}, {"x": 40.0}, {"x": -0.0}, {"x": 2f64.powi(64)}, {"x": "40"}]));
    for _ in 0..2 {
        records.matches("x:{39 TO 40]", [1, 6, 7]);
        records.matches("x:40", [1, 7, 10]);
        records.matches(Filter::equals("x", 40), [1, 7]);
        records.matches("x:>=\"4\"", [10]);
        records.matches("x:IN [9007199254740993.0 0]", [2, 8]);
        records.matches(Filter::range("x", odd..), [2, 4, 9]);
        records.matches("x:>18446744073709551615", [9]);
        records.matches("x:-9223372036854775809", []);
        records.matches("x:* x:<-1e5", [5]);
        records.writer.merge().unwrap();
    }
}

#[test]
fn dates_are_neither_rounded_nor_clamped() {
    let records = Records::of_values(json!([
        "0001-01-01",
        "1500-06-01T00:00:00Z",
        "2016-12-31T23:59:60Z",
        "2026-01-31",
        "2026-01-31T01:00:00.000+01:00",
        "2026-01-30T19:00:00.000000000001-05:00",
        "2026-01-31 00:00:00.5",
        "2500-01-01",
        "9999-12-31T23:59:59.999999999Z",
    ]));
    records.matches("x:<1500-06-01", [0]);
    records.matches("x:>2500-01-01", [8]);
    records.matches("x:{2016-12-31T23:59:59.999Z TO 2017-01-01}", [2]);
    records.matches("x:2026-01-31T00:00:00Z", [3, 4]);
    records.matches("x:{2026-01-31 TO \"2026-01-31 00:00:00.49\"]", [5]);
    records.matches(Filter::range("x", "2026-01-31T00:00:00.000000000002Z".."2500-01-01"), [6]);
}

#[test]
fn any_name_can_be_filtered() {
    let records = Records::of(json!([
        {"a": {"b": 1}, "first name": "ann", "größe:😀": 1, "": 1, "none": null},
        {"a.b": 2, "a\u{0}": 1, "empty": []},
        {"a": [{"b": [[3]]}, {"c": null}], "ab": ""},
        {"a": {"c": null}},
    ]));
    records.matches("a.b:>0", [0, 1, 2]);
    records.matches("a:*", [0, 1, 2]);
    records.matches("a.c:* OR none:* OR empty:x", []);
    records.matches(r#""first name":ann first\ name: 'ann' größe\:😀:1 "":1"#, [0]);
    records.matches(Filter::exists("a\0"), [1]);
    records.matches("ab:\"\"", [2]);
}

#[test]
fn keys_of_each_kind_can_be_filtered() {
    let mut records = Records::of(json!([{}, {}, {}, {}]));
    records.writer.upsert(point(i64::MAX, 0.0)).unwrap();
    records.writer.commit().unwrap();
    records.matches("id:IN [1 2.0 2.5 9223372036854775806]", [1, 2]);
    records.matches("id:{0.5 TO 9223372036854775807} -id:2", [1, 3]);
    records.refuses("-id:one", &["holds numbers"]);

    let search = |schema: Schema, documents: Vec<Document>, filter: &str| {
        let (_folder, index) = new_index(schema);
        let mut writer = index.writer().unwrap();
        documents.into_iter().for_each(|document| drop(writer.upsert(document).unwrap()));
        writer.commit().unwrap();
        keys(&index.searcher().unwrap().search(&Search::matching(filter)).unwrap())
    };
    let builder = || Schema::builder().similar("v", Similarity::l2(2));
    let texts = ["b", "7", "2026-01-31", "2026-01-31T00:00:00Z", "a"].map(|key| point(key, 0.0)).to_vec();
    let found = search(builder().text_key("sku").build().unwrap(), texts, "sku:IN [7 2026-01-31] OR sku:>a");
    assert_eq!(found, ["2026-01-31", "7", "b"].map(Key::from));
    assert_eq!(search(builder().build().unwrap(), vec![Document::new(); 3], "_key:>=1"), integers([1, 2]));
}

#[test]
fn a_later_field_is_searchable_at_its_commit() {
    let mut records = Records::of(json!([{"title": "kettle"}]));
    let before = records.index.searcher().unwrap();
    records.add(&json!({"colour": "deep blue"})).unwrap();
    records.refuses("colour:*", &["\"colour\"", "\"title\""]);
    records.commit(json!([]));
    records.matches("colour:\"deep blue\" blue", [1]);
    assert_refused(before.search(&Search::matching("colour:*")), &["\"colour\""]);

    records.writer.delete(1).unwrap();
    records.writer.commit().unwrap();
    records.writer.merge().unwrap();
    records.writer.close().unwrap();
    records.writer = records.index.writer().unwrap();
    records.commit(json!([{}]));
    records.matches("-colour:red", [0, 2]);
}

#[test]
fn an_old_searcher_filters_after_its_files_are_gone() {
    let long = "x".repeat(100);
    let mut records = Records::of_values(json!(["tea pot", long]));
    records.commit(json!([{}]));
    let old = records.index.searcher().unwrap();
    records.writer.merge().unwrap();
    let filter = Filter::from("id:0 id:<1 \"tea pot\"").or(Filter::range("x", &*long..));
    assert_eq!(keys(&old.search(&Search::matching(filter)).unwrap()), integers([0, 1]));
    assert_eq!(keys(&old.search(&Search::words("tea")).unwrap()), integers([0]));
}

#[test]
fn refused_and_rolled_back_documents_leave_no_names() {
    let mut records = Records::of(json!([]));
    records.add(&json!({"undone": 1})).unwrap();
    records.writer.rollback().unwrap();
    assert_refused(records.add(&json!({"first": 1, "deep": {"n".repeat(1020): 1}})), &["deep.nnn", "1025 bytes"]);
    assert!(
        records.writer.upsert(Document::new().with_key(9).with_field("unfit", 1).with_object("v", [0f32])).is_err()
    );
    records.commit(json!([{"kept": 1}]));
    for name in ["undone", "first", "deep", "unfit"] {
        records.refuses(Filter::exists(name), &["no document has had"]);
    }
}

#[test]
fn names_are_bounded_but_a_map_may_have_any_number() {
    let named = |count| Value::from_iter((0..count).map(|number| (format!("n{number}"), json!(number))));
    let mut records = Records::of(json!([{"map": named(1_500), "size": {"width": 1}}]));
    records.matches("map.n1499:1499 -map.other:*", [0]);
    records.refuses("size.other:*", &["\"size.other\""]);
    assert_refused(records.add(&named(100_000)), &["limit of 100000 field names"]);
    records.commit(json!([{"one more": 1}]));
    records.refuses("n0:0", &["\"n0\""]);
}

#[test]
fn deleting_by_filter_reaches_uncommitted_documents() {
    let mut records = Records::of_values(json!([1, 1, 2]));
    records.writer.upsert(record_at(1, &json!({"x": 2}))).unwrap();
    records.add(&json!({"x": 1})).unwrap();
    records.add(&json!({"new": true})).unwrap();
    assert_refused(records.writer.delete_matching(&"-y:1".into()), &["\"y\""]);
    assert_eq!(records.writer.delete_matching(&"x:1 OR new:true".into()).unwrap(), 3);
    assert_eq!(records.writer.delete_matching(&"x:1".into()).unwrap(), 0);
    records.matches("*", [0, 1, 2]);
    records.commit(json!([{"x": 1}]));
    records.matches("*", [1, 2, 5]);
    assert_eq!(records.writer.delete_matching(&Filter::everything()).unwrap(), 3);
    records.writer.rollback().unwrap();
    records.commit(json!([{}]));
    records.matches("*", [1, 2, 5, 6]);
}

#[test]
fn a_rare_filter_finds_the_farthest_rows() {
    for_each_method(pivotry::Distance::L2, 8, |similarity| {
        let (_folder, index) = new_index(schema(similarity));
        let (mut writer, mut random) = (index.writer().unwrap(), fastrand::Rng::with_seed(2));
        let mut rows = Vec::from_iter((0..20_000).map(|key| (key, random_vector(&mut random, 8))));
        let length = |row: &[f32]| row.iter().map(|x| x * x).sum::<f32>();
        rows.sort_by(|a, b| length(&a.1).total_cmp(&length(&b.1)));
        for (rank, (key, row)) in rows.iter().enumerate() {
            writer
                .upsert(Document::new().with_key(*key).with_object("v", row).with_field("far", rank >= 19_988))
                .unwrap();
        }
        writer.commit().unwrap();
        let (searcher, farthest) = (index.searcher().unwrap(), integers(rows[19_988..].iter().map(|row| row.0)));
        let found = |search: Search, limit| keys(&searcher.search(&search.filter("far:true").limit(limit)).unwrap());
        assert_eq!(found(Search::near("v", [0f32; 8]), 10), farthest[..10]);
        assert_eq!(found(Search::near("v", [0f32; 8]), 50), farthest);
        assert_eq!(searcher.search(&Search::matching("far:false").limit(usize::MAX)).unwrap().len(), 19_988);
        assert_eq!([&rows[0], &rows[19_999]].map(|row| found(Search::like("v", row.0), 50).len()), [12, 11]);
    });
}

#[test]
fn words_are_plain() {
    let records = Records::of(json!([
        {"title": "Blue KETTLE", "notes": ["cast", "iron"]},
        {"title": "cast-iron pan, not blue"},
        {"deep": {"title": "Straße ΟΔΟΣ 東京都 İzmir"}},
        {"n": 7},
    ]));
    let found = |words| records.search(Search::words(words)).unwrap();
    assert_eq!(found("title:\"kettle AND (-blue*"), integers([0, 1]));
    assert_eq!(found("NOT"), integers([1]));
    for words in ["", "*", "\" ( \\", "n:7"] {
        assert_eq!(found(words), []);
    }
    records.matches("\"cast iron\"", [1]);
    records.matches("STRASSE οδος 東京 izmir -京東", [2]);
    assert_eq!(records.search(Search::words("blue").filter("-kettle")).unwrap(), integers([1]));
}

#[test]
fn tied_words_come_by_key_wherever_they_lie() {
    let mut records = Records::of(json!([]));
    for keys in [[9, 4, 7], [8, 2, 6], [5, 3, 1]] {
        for key in keys {
            records.writer.upsert(record_at(key, &json!({"x": if key == 8 { "tea" } else { "tea pot" }}))).unwrap();
        }
        records.writer.commit().unwrap();
    }
    assert_eq!(records.search(Search::words("tea").limit(4)).unwrap(), integers([8, 1, 2, 3]));
    assert_eq!(records.search(Search::matching("pot").limit(2)).unwrap(), integers([1, 2]));
    assert_eq!(records.search(Search::words("tea").limit(0)).unwrap(), []);
}

#[test]
fn a_batch_names_its_first_bad_filter() {
    let searcher = Records::of_values(json!([1])).index.searcher().unwrap();
    let searches = [Search::matching("x:1"), Search::words("a").filter("y:1"), Search::near("w", [0f32])];
    assert_refused(searcher.search_batch(&searches), &["query 1", "\"y\""]);
}

#[test]
fn a_flipped_bit_in_the_terms_names_its_file() {
    let Records { writer, index, _folder: folder, .. } = Records::of(json!([{"n": 1, "title": "tea pot"}, {"n": 2}]));
    writer.close().unwrap();
    drop(index);
    let search = Search::words("tea").filter("n:<2 \"tea pot\"");
    let name = file_names(folder.path()).into_iter().find(|name| name.ends_with(".terms")).unwrap();
    let path = folder.path().join(&name);
    let whole = std::fs::read(&path).unwrap();
    for place in [0, whole.len() / 8, whole.len() / 4] {
        let mut flipped = whole.clone();
        flipped[place] ^= 1;
        std::fs::write(&path, flipped).unwrap();
        assert_refused(Index::open(folder.path()).and_then(|index| index.searcher()?.search(&search)), &[&name]);
    }
}
