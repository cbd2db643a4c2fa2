//! Declared texts, prefixes, slop, regular expressions and tantivy's own queries.

use std::ops::Bound::Unbounded;

use fastrand::Rng;
use pivotry::tantivy::Term;
use pivotry::tantivy::query::*;
use pivotry::tantivy::schema::{Field, IndexRecordOption};
use pivotry::{Analyser, Document, FieldType, Filter, Schema, Similarity};
use serde_json::json;

use super::Records;
use crate::support::*;

fn shop() -> Records {
    let schema = Schema::builder().integer_key("id").similar("v", Similarity::l2(2));
    let schema = schema.text_in("title", Analyser::English).text("notes").keyword("code").build().unwrap();
    let records = json!([
        {"title": "Blue Kettles", "notes": ["cast", "iron"], "code": "2026-01-31", "price": 25, "brand": "acme"},
        {"title": "A blue electric kettle", "notes": "cast of iron", "code": "2026-01-31T00:00Z", "price": 60},
        {"title": "Running shoes, café colour", "code": "blue", "weight": 3, "brand": "blue kettle co"},
        {"title": "Kettle, blue", "notes": "runes", "left": "cast", "right": "iron"},
    ]);
    Records::under(schema, records)
}

#[test]
fn a_declared_text_is_filtered_by_its_words_but_values_stay_values() {
    let records = shop();
    records.matches("title:kettle", [0, 1, 3]);
    records.matches("title:\"blue kettle\"", [0]);
    records.matches("title:IN [electric shoe] -title:(blue AND a)", [2]);
    records.matches("\"blue kettle\"^2.5 +(brand:*)^3", [0, 2]);
    records.matches("code:2026-01-31", [0]);
    records.matches("blue -title:blue", [2]);
    records.matches(Filter::equals("title", "kettle"), []);
    records.matches(Filter::equals("title", "Blue Kettles"), [0]);
    records.matches(Filter::prefix("title", "Kettle"), [3]);
    records.matches(Filter::phrase_in("title", "kettles* (blue"), [3]);
    records.matches(Filter::all_words("iron -kettles \"cast"), [0, 1, 3]);
    records.matches(Filter::all_words_in("notes", "iron cast"), [0, 1]);
    records.matches(Filter::any_word("title:acme OR runes"), [0, 3]);
    records.matches(Filter::any_word_in("title", "acme runs"), [2]);
    records.refuses("-title:\"--\"", &["no letter or digit"]);
    records.refuses(!Filter::any_word("*"), &["no letter or digit"]);
    records.refuses(!Filter::phrase_in("brand", "acme"), &["\"brand\"", "not declared as text"]);
}

#[test]
fn the_start_of_a_word_is_not_stemmed_and_slop_stays_within_one_text() {
    let records = shop();
    records.matches("title:KET*", [0, 1, 3]);
    records.matches("\"blue ket\"*", [0, 2]);
    records.matches("title:\"blue kettles\"*", [0]);
    records.matches("running*", [2]);
    records.matches("run* title:CAFÉ*", [2]);
    records.matches("title:/K.tt+l/ /el.*/", [1]);
    records.matches("title:\"blue kettle\"~1", [0, 1]);
    records.matches("title:\"blue kettle\"~2", [0, 1, 3]);
    records.matches("\"cast iron\"~9", [1]);
}

#[test]
fn random_phrases_match_brute_force() {
    const WORDS: [&str; 5] = ["ta", "tab", "tac", "to", "u"];
    fn slop(text: &[&str], phrase: &[&str], last: Option<usize>) -> Option<usize> {
        let [word, rest @ ..] = phrase else { return Some(0) };
        let spots = (0..text.len()).filter(|&at| text[at] == *word);
        spots.filter_map(|at| Some(last.map_or(0, |last| at.abs_diff(last + 1)) + slop(text, rest, Some(at))?)).min()
    }
    let (mut random, mut records, mut documents) = (Rng::with_seed(3), shop(), Vec::new());
    records.writer.delete_matching(&Filter::everything()).unwrap();
    let words = |random: &mut Rng, most| Vec::from_iter((0..random.usize(1..=most)).map(|_| WORDS[random.usize(..5)]));
    for key in 4..700 {
        let texts = [0; 4].map(|_| words(&mut random, 5));
        let [a, b, c, d] = texts.each_ref().map(|text| text.join(" "));
        records.add(&json!({"notes": [a, b], "one": c, "other": d})).unwrap();
        if key % 7 == 0 {
            records.writer.delete(key).unwrap();
        } else {
            documents.push((key, texts));
        }
        if key % 400 == 299 {
            records.commit(json!([]));
        }
    }
    let mut partial = 0;
    for round in 0..150 {
        let (mut phrase, (field, texts)) = (words(&mut random, 3), [("", 4), ("notes:", 2)][round % 2]);
        let allowed = random.usize(..4);
        let is_prefix = allowed == 0 && random.bool();
        if allowed > 0 {
            phrase = WORDS.to_vec();
            random.shuffle(&mut phrase);
            phrase.truncate(random.usize(2..5));
        }
        let (last, before) = phrase.split_last().unwrap();
        let has = |text: &Vec<&str>| match is_prefix {
            true => {
                text.windows(phrase.len()).any(|run| run.starts_with(before) && run[before.len()].starts_with(last))
            }
            false => slop(text, &phrase, None).is_some_and(|slop| slop <= allowed),
        };
        let ending = if is_prefix { "*".to_owned() } else { format!("~{allowed}") };
        let text = format!("{field}{:?}{ending}", phrase.join(" "));
        let expected = integers(documents.iter().filter(|(_, all)| all[..texts].iter().any(has)).map(|(key, _)| *key));
        assert_eq!(records.all(&text).unwrap(), expected, "{text}");
        partial += usize::from((1..documents.len()).contains(&expected.len()));
    }
    assert!(partial > 120, "{partial}");
}

#[test]
fn patterns_see_whole_strings_as_they_were_written() {
    let deep = |name| format!("/home/ann/{}/{name}", "é".repeat(40));
    let values =
        json!(["/home/ann/a", "/home/anna", deep("b.txt"), deep("c.rs"), "2026-01-31T23:00-05:00", "2026x", 2026]);
    let records = Records::of_values(values);
    records.matches("x:/home/ann/*", [0, 2, 3]);
    records.matches("x:/home/anna OR x:/home/ann/a", [0, 1]);
    records.matches("x:/HOME*", []);
    records.matches(Filter::prefix("x", deep("c")), [3]);
    records.matches(Filter::prefix("x", "/home/*"), []);
    records.matches(r"x:/.*\.(txt|md)/", [2]);
    records.matches(r"x:/\/home\/an+a|ann/", [1]);
    records.matches("x:2026*", [4, 5]);
    records.matches("x:2026-01-31T2* x:/.*-05:00/", [4]);

    let schema =
        Schema::builder().text_key("sku").similar("name", Similarity::new(pivotry::Distance::Levenshtein)).text("name");
    let (_folder, index) = new_index(schema.build().unwrap());
    let mut writer = index.writer().unwrap();
    for (sku, name) in [("b-2", "tea pot"), ("a-1", "tea in a pot"), ("b-1", "pot"), ("c", "tea")] {
        writer.upsert(Document::new().with_key(sku).with_object("name", name)).unwrap();
    }
    writer.commit().unwrap();
    let counts = ["sku:b*", "sku:/.-1/", "sku:b* sku:/.-1/", "name:\"tea pot\"~2"];
    assert_eq!(counts.map(|filter| index.searcher().unwrap().count(filter).unwrap()), [2, 2, 1, 2]);
}

#[test]
fn any_query_of_tantivys_is_a_filter() {
    let mut records = shop();
    let searcher = records.index.searcher().unwrap();
    let is = |term| TermQuery::new(term, IndexRecordOption::Basic);
    let word = |text| searcher.word_terms(Some("title"), text).unwrap().remove(0);
    records.matches(Filter::query(is(searcher.term("price", 25.0).unwrap())), [0]);
    records.matches(Filter::query(is(searcher.term("code", "2026-01-31").unwrap())), [0]);
    let (lower, upper) = searcher.term_range("price", 30..).unwrap();
    records.matches(Filter::query(RangeQuery::new(lower, upper)), [1]);
    records.matches(Filter::query(FuzzyTermQuery::new(word("bleu"), 1, true)), [0, 1, 3]);
    records.matches(Filter::query(RegexQuery::from_pattern("sh.*", word("any").field()).unwrap()), [2]);
    records.matches(Filter::query(PhraseQuery::new(searcher.word_terms(None, "Kettle co").unwrap())), [2]);
    let clauses: Vec<(_, Box<dyn Query>)> =
        vec![(Occur::Must, Box::new(is(word("kettles")))), (Occur::MustNot, Box::new(is(word("electric"))))];
    let boolean = Filter::query(BooleanQuery::new(clauses));
    records.matches((!boolean.clone()).and("price:*".into()), [1]);

    assert_refused(searcher.term("prize", 1), &["\"prize\""]);
    assert_refused(searcher.term("price", "low"), &["holds numbers"]);
    assert_refused(searcher.term("id", 1), &["no terms"]);
    assert_refused(searcher.term_range("brand", "a".repeat(65)..), &["long text"]);
    assert_refused(searcher.word_terms(None, "--"), &["no letter"]);
    let (absent, values) = (Field::from_field_id(99), searcher.term("price", 1).unwrap().field());
    records.refuses(!Filter::query(is(Term::from_field_text(absent, "a"))), &["Field(99)"]);
    records.refuses(!Filter::query(is(Term::from_field_text(values, "prize"))), &["\"prize\""]);
    records.refuses(!Filter::query(RegexQuery::from_pattern("a", absent).unwrap()), &["field that the index lacks"]);
    let unknown = RangeQuery::new(std::ops::Bound::Included(Term::from_field_u64(absent, 1)), Unbounded);
    records.refuses(!Filter::query(unknown), &["field that the index lacks"]);
    records.refuses(!Filter::query(ExistsQuery::new("prize".into(), false)), &["prize"]);

    records.writer.add_field("later", FieldType::Text).unwrap();
    records.add(&json!({"later": "a big kettle"})).unwrap();
    assert_eq!(records.writer.delete_matching(&boolean.or("later:\"a kettle\"~1 OR later:b*".into())).unwrap(), 3);
    records.commit(json!([]));
    records.matches("*", [1, 2]);
}
