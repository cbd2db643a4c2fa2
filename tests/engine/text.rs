//! Searches for words, against BM25 by brute force.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use pivotry::{Analyser, Document, Filter, Hit, Key, Schema, Search, Searcher, Words};

use crate::support::*;

/// The first two are declared.
const FIELDS: [&str; 3] = ["title", "body", "note"];

/// Words are numbers, and low ones are common.
struct Record {
    fields: [Vec<u32>; 3],
    share: u32,
}

fn words(random: &mut Rng, count: usize) -> Vec<u32> {
    (0..count).map(|_| 2_000f64.powf(random.f64()) as u32).collect()
}

fn spelt(words: &[u32]) -> String {
    words.iter().map(|word| format!("w{word} ")).collect()
}

/// The scores of the documents of a population that have any word.
fn bm25(population: &BTreeMap<i64, &Record>, query: &[u32], fields: &[usize]) -> BTreeMap<i64, f64> {
    let mut scores = BTreeMap::new();
    for &field in fields {
        let texts = population.iter().map(|(&key, record)| (key, &record.fields[field]));
        let texts = Vec::from_iter(texts.filter(|(_, text)| !text.is_empty()));
        let mean = texts.iter().map(|(_, text)| text.len()).sum::<usize>() as f64 / texts.len() as f64;
        for word in BTreeSet::from_iter(query) {
            let holders = Vec::from_iter(texts.iter().filter(|(_, text)| text.contains(word)));
            let rarity = (1.0 + ((texts.len() - holders.len()) as f64 + 0.5) / (holders.len() as f64 + 0.5)).ln();
            for (key, text) in holders {
                let repeats = text.iter().filter(|&other| other == word).count() as f64;
                let damping = 1.2 * (0.25 + 0.75 * text.len() as f64 / mean);
                *scores.entry(*key).or_default() += rarity * 2.2 * repeats / (repeats + damping);
            }
        }
    }
    scores
}

fn ranking(hits: &[Hit]) -> Vec<(Key, f64)> {
    hits.iter().map(|hit| (hit.key.clone(), hit.score)).collect()
}

/// Checks seeded queries under filters of every strength. Returns their whole answers.
fn check(searcher: &Searcher, population: &BTreeMap<i64, &Record>) -> Vec<Vec<(Key, f64)>> {
    let mut random = Rng::with_seed(7);
    let answer = |length: usize| {
        let (query, fields) = (words(&mut random, length), [&[0, 1, 2][..], &[1], &[0, 1]][random.usize(..3)]);
        let (text, truth) = (spelt(&query), bm25(population, &query, fields));
        let named = fields.iter().filter(|_| fields.len() < FIELDS.len());
        let search = Search::of(named.fold(Words::new(&text), |words, &field| words.field(FIELDS[field])));

        let all = ranking(&searcher.search(&search.clone().limit(usize::MAX)).unwrap());
        assert!(all.is_sorted_by(|a, b| (b.1, &a.0) < (a.1, &b.0)), "{text}");
        let found = BTreeMap::from_iter(all.iter().cloned());
        assert!(found.keys().eq(&integers(truth.keys().copied())), "{text}");
        assert!(found.values().zip(truth.values()).all(|(found, truth)| (found - truth).abs() < 1e-9), "{text}");

        for below in [1_000, 500, 60, 4] {
            let passes = |key: &Key| matches!(key, Key::Integer(key) if population[key].share < below);
            for limit in [1, 10, 100] {
                let hits = searcher.search(&search.clone().filter(Filter::range("share", ..below)).limit(limit));
                let best = Vec::from_iter(all.iter().filter(|(key, _)| passes(key)).take(limit).cloned());
                assert_eq!(ranking(&hits.unwrap()), best, "{text}, share below {below}, limit {limit}");
            }
        }
        all
    };
    [1, 1, 1, 1, 2, 2, 2, 3, 3, 5, 8, 12, 20, 40].map(answer).into()
}

#[test]
fn the_best_are_those_of_brute_force_whatever_the_segments_deletes_and_filters() {
    let (_folder, index) = new_index(Schema::builder().integer_key("id").text("title").text("body").build().unwrap());
    let (mut writer, mut random, mut records) = (index.writer().unwrap(), Rng::with_seed(1), BTreeMap::new());
    // The segments differ in their mean lengths, and later ones replace documents of earlier ones.
    for (documents, longest) in [(10_000, 12), (1_500, 80), (600, 3), (3, 9)] {
        for _ in 0..documents {
            let lengths = [random.usize(..3), random.usize(..longest), random.usize(..8).saturating_sub(5)];
            let record =
                Record { fields: lengths.map(|length| words(&mut random, length)), share: random.u32(..1_000) };
            let key = random.i64(..) % 30_000;
            let mut document = Document::new().with_key(key).with_field("share", record.share);
            for (name, text) in FIELDS.iter().zip(&record.fields).filter(|(_, text)| !text.is_empty()) {
                document = document.with_field(*name, Vec::from_iter(text.chunks(5).map(spelt)));
            }
            writer.upsert(document).unwrap();
            records.insert(key, record);
        }
        writer.commit().unwrap();
    }
    let population = |below| BTreeMap::from_iter(records.iter().filter(|(_, r)| r.share < below).map(|(&k, r)| (k, r)));
    let searcher = index.searcher().unwrap();
    let stats = searcher.stats().unwrap();
    assert!(stats.segments > 2 && stats.deleted > 100, "{stats:?}");
    let before = check(&searcher, &population(1_000));
    for below in [300, 10] {
        check(&searcher.restricted(Filter::range("share", ..below)).unwrap(), &population(below));
    }
    writer.merge().unwrap();
    assert!(check(&index.searcher().unwrap(), &population(1_000)) == before, "a merge changed a score");
}

fn searcher_of(analyser: Analyser, texts: &[&str]) -> (tempfile::TempDir, Searcher) {
    let (folder, index) = new_index(Schema::builder().analyser(analyser).build().unwrap());
    let mut writer = index.writer().unwrap();
    texts.iter().for_each(|&text| drop(writer.upsert(Document::new().with_field("text", text)).unwrap()));
    writer.commit().unwrap();
    (folder, index.searcher().unwrap())
}

#[test]
fn a_very_long_text_has_its_true_length() {
    let texts = [70_000, 65_535, 65_534, 65_536].map(|length| format!("tea{}", " x".repeat(length - 1)));
    let (_folder, searcher) = searcher_of(Analyser::Plain, &texts.each_ref().map(String::as_str));
    assert_eq!(keys(&searcher.search(&Search::words("tea")).unwrap()), integers([2, 1, 3, 0]));
}

#[test]
fn a_query_has_a_limited_number_of_different_words() {
    let (_folder, searcher) = searcher_of(Analyser::Plain, &["w1023", "w1024"]);
    let most = spelt(&Vec::from_iter(0..1_024)).repeat(20);
    assert_eq!(keys(&searcher.search(&Search::words(&most)).unwrap()), integers([0]));
    assert_refused(searcher.search(&Search::words(&(most + "w1024"))), &["1024 different words"]);
}

#[test]
fn only_a_declared_text_is_searched_apart() {
    let (_folder, searcher) = searcher_of(Analyser::Plain, &["tea"]);
    assert_refused(
        searcher.search(&Search::of(Words::new("tea").field("text"))),
        &["\"text\"", "not declared as text"],
    );
}

#[test]
fn each_language_joins_the_forms_of_a_word() {
    use Analyser::*;
    let forms = [
        (Plain, "CAFE\u{301}", "café"),
        (Arabic, "الكتاب", "كتاب"),
        (Danish, "Bøgerne", "bøger"),
        (Dutch, "Boeken", "boek"),
        (English, "Cafés", "cafe"),
        (Finnish, "Talossa", "talo"),
        (French, "Élèves", "eleve"),
        (German, "Häuser", "HAUS"),
        (Greek, "ΆΝΘΡΩΠΟΣ", "ανθρώπους"),
        (Hungarian, "Házak", "ház"),
        (Italian, "Gatti", "gatto"),
        (Norwegian, "Bilene", "bil"),
        (Portuguese, "Árvores", "arvore"),
        (Romanian, "Copiilor", "copii"),
        (Russian, "Книгами", "книга"),
        (Spanish, "Canciones", "canción"),
        (Swedish, "Bilarna", "bil"),
        (Tamil, "வீடுகள்", "வீடு"),
        (Turkish, "KITAPLARI", "kıtap"),
    ];
    assert_eq!(forms.map(|form| form.0), Analyser::ALL);
    for (analyser, written, sought) in forms {
        assert_eq!((analyser.words(written).len(), analyser.words(written)), (1, analyser.words(sought)), "{analyser}");
        assert_eq!(analyser.to_string().parse::<Analyser>().unwrap(), analyser);
    }
    let apart = [(Plain, "café", "cafe"), (Plain, "cups", "cup"), (Swedish, "får", "far"), (Spanish, "año", "ano")];
    for (analyser, one, other) in apart {
        assert_ne!(analyser.words(one), analyser.words(other), "{analyser}");
    }
    let (_folder, searcher) = searcher_of(English, &["Boiling kettles", "To be or not to be"]);
    assert_eq!(keys(&searcher.search(&Search::words("boiled")).unwrap()), integers([0]));
    assert_eq!(keys(&searcher.search(&Search::words("not")).unwrap()), integers([1]));
}

#[test]
fn every_run_of_letters_gives_one_word_in_every_language() {
    let mut random = Rng::with_seed(2);
    let scripts =
        ['a'..='z', 'À'..='ž', 'Ά'..='ώ', 'А'..='џ', 'ء'..='ْ', 'அ'..='்', '\u{300}'..='\u{36f}', '\0'..=char::MAX];
    for _ in 0..3_000 {
        let mixed = [0; 2].map(|_| scripts[random.usize(..scripts.len())].clone());
        let text =
            String::from_iter((0..random.usize(..12)).map(|at| random.char(mixed[usize::from(at % 4 == 3)].clone())));
        for analyser in Analyser::ALL {
            assert_eq!(analyser.words(&text).len(), Analyser::Plain.words(&text).len(), "{analyser}: {text:?}");
        }
    }
}
