//! Highlighted passages.

use fastrand::Rng;
use pivotry::{Analyser, Distance, Document, Highlighter, Hit, Schema, SchemaBuilder, Search, Searcher, Similarity};
use serde_json::json;
use tempfile::TempDir;

use crate::support::*;

fn with(
    schema: SchemaBuilder,
    documents: impl IntoIterator<Item = Document<'static>>,
) -> (TempDir, Searcher, Vec<Hit>) {
    let (folder, index) = new_index(schema.build().unwrap());
    let mut writer = index.writer().unwrap();
    documents.into_iter().for_each(|document| drop(writer.upsert(document).unwrap()));
    writer.commit().unwrap();
    let searcher = index.searcher().unwrap();
    let hits = searcher.search(&Search::matching("*").limit(usize::MAX)).unwrap();
    (folder, searcher, hits)
}

fn shown(highlighter: &Highlighter, hit: &Hit) -> Vec<String> {
    let snippets = highlighter.snippets(hit).unwrap();
    snippets.iter().map(|snippet| format!("{}: {}", snippet.field, snippet.to_html())).collect()
}

#[test]
fn a_snippet_is_the_passage_with_most_of_the_words() {
    let cases = [
        ("Kettles boil.", "boiling kettle", 50, "<mark>Kettles</mark> <mark>boil</mark>."),
        (
            "tea tea tea, and then one green tea in a cup",
            "green tea",
            18,
            "…one <mark>green</mark> <mark>tea</mark> in a…",
        ),
        ("a cup of very hot tea", "tea", 12, "…very hot <mark>tea</mark>"),
        ("İİ STRASSE ﬁn Straße", "straße fin", 50, "İİ <mark>STRASSE</mark> <mark>ﬁn</mark> <mark>Straße</mark>"),
        ("我住在東京都的北部", "東京", 4, "…在<mark>東京</mark>都…"),
        ("un cafe\u{301} noir", "café", 50, "un <mark>cafe\u{301}</mark> noir"),
        ("<b a='1'>\"R&D\"", "b amp", 50, "&lt;<mark>b</mark> a=&#39;1&#39;&gt;&quot;R&amp;D&quot;"),
        ("an überraschung", "überraschung", 4, "…<mark>über</mark>…"),
    ];
    let documents = cases.map(|case| Document::new().with_field("text", case.0));
    let (_folder, searcher, hits) = with(Schema::builder().analyser(Analyser::English), documents);
    for ((_, words, length, html), hit) in cases.into_iter().zip(&hits) {
        assert_eq!(shown(&searcher.highlighter(words).unwrap().length(length), hit), [format!("text: {html}")]);
    }
    let snippets = searcher.highlighter("boil").unwrap().snippets(&hits[0]).unwrap();
    let highlights = json!([{"start": 8, "end": 12}]);
    assert_eq!(
        json!(snippets),
        json!([{"field": "text", "text": "Kettles boil.", "highlights": highlights, "cut_before": false, "cut_after": false}])
    );
}

#[test]
fn only_fields_that_have_words_are_highlighted() {
    let schema = Schema::builder().similar("name", Similarity::new(Distance::Levenshtein)).text("name");
    let schema = schema.text_in("body", Analyser::English).keyword("tag").json("more");
    let fields = json!({
        "tag": "cup", "day": "2026-01-01", "plain": "cups", "body": ["cups", "2026 cups", "no"], "more": {"a": "a cup"},
    });
    let document = Document::new().with_object("name", "Cup").with_fields(fields.as_object().unwrap().clone());
    let (_folder, searcher, hits) = with(schema, [document]);
    let highlighter = searcher.highlighter("cup 2026").unwrap();
    let all = ["name: <mark>Cup</mark>", "body: <mark>2026</mark> <mark>cups</mark>", "more.a: a <mark>cup</mark>"];
    assert_eq!(shown(&highlighter, &hits[0]), all);
    assert_eq!(shown(&highlighter.clone().fields(["more", "name"]).unwrap(), &hits[0]), [all[0], all[2]]);
    for name in ["tag", "bdoy"] {
        assert_refused(highlighter.clone().fields([name]), &[name]);
    }
    let restricted = searcher.restricted("tag:mug").unwrap();
    assert_refused(restricted.highlighter("cup").unwrap().snippets(&hits[0]), &["no document with key 0"]);
}

#[test]
fn a_document_has_a_snippet_just_if_the_words_find_it() {
    let mut random = Rng::with_seed(3);
    let pieces = ["tea", "Teas", "ß", "SS", "İ", "é", "\u{301}", "東", "京", " ", " ", ", ", "🍵", "<"];
    let mut text = |most| String::from_iter((0..random.usize(..most)).map(|_| pieces[random.usize(..pieces.len())]));
    let texts = Vec::from_iter((0..100).map(|_| text(40)));
    let documents = texts.iter().map(|text| Document::new().with_field("text", &**text));
    let (_folder, searcher, hits) = with(Schema::builder().analyser(Analyser::English), documents);
    let stems = |text: &str| Vec::from_iter(Analyser::English.words(text).into_iter().map(|(_, word)| word));
    for length in 1..60 {
        let words = text(5);
        let found = keys(&searcher.search(&Search::words(&words).limit(usize::MAX)).unwrap());
        let highlighter = searcher.highlighter(&words).unwrap().length(length);
        for (hit, whole) in hits.iter().zip(&texts) {
            let snippet = highlighter.snippets(hit).unwrap().pop();
            assert_eq!(snippet.is_some(), found.contains(&hit.key), "{words:?} in {whole:?}");
            let Some(snippet) = snippet else { continue };
            assert!(whole.contains(&snippet.text) && snippet.text.chars().count() <= length);
            assert_eq!(String::from_iter(snippet.pieces().map(|(piece, _)| piece)), snippet.text);
            assert!(snippet.pieces().any(|(_, is_highlighted)| is_highlighted));
            // Only a word that is longer than a snippet is cut.
            for (piece, is_highlighted) in snippet.pieces().filter(|(piece, _)| piece.chars().count() < length) {
                let agrees =
                    |stem: &String| stems(&words).contains(stem) == is_highlighted && stems(whole).contains(stem);
                assert!(stems(piece).iter().all(agrees), "{words:?} in {snippet:?}");
            }
        }
    }
}

#[test]
fn a_huge_text_full_of_matches_gives_its_best_passage() {
    let text = "the ".repeat(300_000) + "end";
    let (_folder, searcher, hits) = with(Schema::builder(), [Document::new().with_field("text", text)]);
    let highlighter = searcher.highlighter("the end").unwrap();
    assert_eq!(shown(&highlighter.clone().length(8), &hits[0]), ["text: …<mark>the</mark> <mark>end</mark>"]);
    assert_eq!(highlighter.length(usize::MAX).snippets(&hits[0]).unwrap()[0].highlights.len(), 300_001);
}
