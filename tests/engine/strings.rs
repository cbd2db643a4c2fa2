//! Strings under the edit distance.

use std::collections::BTreeMap;

use fastrand::Rng;
use pivotry::{Distance, Document, Hit, Index, Key, Method, Object, Search, Searcher, Similarity, Writer};
use tempfile::TempDir;

use crate::support::{assert_refused, integers, keys, new_index, schema};

const DISTANCES: [Distance; 2] = [Distance::Levenshtein, Distance::NormalizedLevenshtein];

/// From RapidFuzz: `Levenshtein.distance` and `Levenshtein.normalized_distance`.
const PAIRS: &[(&str, &str, u32, f64)] = &[
    ("", "", 0, 0.0),
    ("", "abc", 3, 1.0),
    ("kitten", "sitting", 3, 0.42857142857142855),
    ("ab", "ba", 2, 1.0),
    ("Word", "word", 1, 0.25),
    ("café", "cafe", 1, 0.25),
    ("café", "cafe\u{301}", 2, 0.4),
    ("straße", "strasse", 2, 0.2857142857142857),
    ("東京都", "京都府", 2, 0.6666666666666666),
    ("😀😁", "😁", 1, 0.5),
    ("a\0b", "ab", 1, 0.3333333333333333),
    ("привет", "превед", 2, 0.3333333333333333),
    ("abbab", "abbba", 2, 0.4),
    ("aabbabbbb", "bbaabb", 4, 0.4444444444444444),
    ("babaaaaababbaa", "babaaaaaba", 4, 0.2857142857142857),
    ("baabababaaaababaaaba", "ababaaaabbabaabbab", 6, 0.3),
    ("ACTCC", "AAG", 4, 0.8),
    ("ACGAGTACG", "TTAAGTAT", 5, 0.5555555555555556),
    ("TGCAATAGCTGCAG", "ACGGAATG", 10, 0.7142857142857143),
    ("ACAACGTAACCGGTGTCCCA", "GCGCTAGGTGGTTCGTTCT", 12, 0.6),
    ("ifgdf", "agj", 4, 0.8),
    ("ihdhfeiah", "daaj", 7, 0.7777777777777778),
    ("bhgeidbgfhdjec", "gbeijidfdbeii", 10, 0.7142857142857143),
    ("hjcbeccegedijeaaiahf", "gfgebhchhjbbfg", 18, 0.9),
    ("éaa😀é", "😀語", 4, 0.8),
    ("aa😀語😀語😀a😀", "a😀語aé語😀", 5, 0.5555555555555556),
    ("é語😀😀😀é語a語😀語語a😀", "😀語😀é😀😀éa", 9, 0.6428571428571429),
    ("é語😀éa😀a😀aé😀aa語語😀語😀é😀", "😀é語😀語a語😀é語😀", 13, 0.65),
];

/// The length and the period of a [`woven`] string.
type Weave = (u32, u32);

/// From `Levenshtein.distance` too.
const LONG_PAIRS: &[(char, Weave, Weave, u32)] = &[
    ('a', (64, 9), (65, 11), 27),
    ('a', (129, 50), (200, 31), 97),
    ('語', (1_000, 300), (990, 301), 16),
    ('a', (20_000, 7_000), (20_100, 7_003), 103),
    ('é', (100_000, 99_000), (100_000, 98_990), 7),
];

fn woven(first: char, (length, period): Weave) -> String {
    let step = |at: u64| ((at * at / 7 + at / u64::from(period)) % 5) as u32;
    (0..length).map(|at| char::from_u32(u32::from(first) + step(at.into())).unwrap()).collect()
}

fn by_definition(distance: Distance, a: &str, b: &str) -> f64 {
    let mut row = Vec::from_iter(0..=b.chars().count());
    for (done, a) in a.chars().enumerate() {
        let mut before = std::mem::replace(&mut row[0], done + 1);
        for (at, b) in b.chars().enumerate() {
            let cell = (before + usize::from(a != b)).min(row[at] + 1).min(row[at + 1] + 1);
            before = std::mem::replace(&mut row[at + 1], cell);
        }
    }
    let longer = a.chars().count().max(b.chars().count()).max(1);
    row[row.len() - 1] as f64 / if distance == Distance::Levenshtein { 1.0 } else { longer as f64 }
}

/// Joins up to `most` syllables, of which some are far commoner than others.
fn word(most: usize, random: &mut Rng) -> String {
    let letters = Vec::from_iter("etaoinsrlcdmphgbé'ßжя東京😀".chars());
    let mut word = String::new();
    for _ in 0..random.usize(..=most) {
        let mut syllable = Rng::with_seed((random.f64().powi(2) * 150.0) as u64);
        word.extend((0..syllable.usize(2..4)).map(|_| letters[(syllable.f64().powi(2) * 24.0) as usize]));
    }
    word
}

/// An index, and the strings that each of its documents should have.
struct Lexicon {
    writer: Writer,
    index: Index,
    folder: TempDir,
    distance: Distance,
    documents: BTreeMap<i64, Vec<String>>,
}

impl Lexicon {
    fn new(distance: Distance, strings: impl IntoIterator<Item = String>) -> Self {
        let (folder, index) = new_index(schema(Similarity::new(distance)));
        let mut lexicon = Self { writer: index.writer().unwrap(), index, folder, distance, documents: BTreeMap::new() };
        strings.into_iter().zip(0..).for_each(|(string, key)| lexicon.put(key, vec![string]));
        lexicon
    }

    fn put(&mut self, key: i64, strings: Vec<String>) {
        let document = Document::new().with_key(key);
        self.writer.upsert(strings.iter().fold(document, |all, string| all.with_object("v", string.as_str()))).unwrap();
        self.documents.insert(key, strings);
    }

    fn delete(&mut self, key: i64) {
        assert_eq!(self.writer.delete(key).unwrap(), self.documents.remove(&key).is_some());
    }

    fn commit(&mut self) -> Searcher {
        self.writer.commit().unwrap();
        self.index.searcher().unwrap()
    }

    /// An exact search must equal brute force, ties included. An approximate one may only lose recall.
    fn check(&self, searcher: &Searcher, query: &str) {
        let nearest = |strings: &[String]| {
            strings.iter().map(|string| by_definition(self.distance, string, query)).fold(f64::INFINITY, f64::min)
        };
        let mut truth = Vec::from_iter(self.documents.iter().map(|(&key, all)| (nearest(all), Key::from(key))));
        truth.sort_by(|a, b| a.0.total_cmp(&b.0));
        for limit in [1, 10, 700, usize::MAX] {
            let answer = |search: Search| {
                Vec::from_iter(searcher.search(&search).unwrap().into_iter().map(|hit| (hit.distance, hit.key)))
            };
            let search = Search::near("v", query).limit(limit);
            let (exact, approximate) = (answer(search.clone().exact()), answer(search));
            assert!(exact == truth[..limit.min(truth.len())], "{limit} nearest to {query:?} by {}", self.distance);
            assert!(approximate.len() == exact.len() && approximate.is_sorted_by(|a, b| a < b));
            assert!(approximate.iter().all(|hit| truth.binary_search_by(|row| row.partial_cmp(hit).unwrap()).is_ok()));
        }
    }
}

fn measured(distance: Distance, pairs: &[(&str, &str)]) -> Vec<f64> {
    let one = |&(object, query): &(&str, &str)| {
        let searcher = Lexicon::new(distance, [object.to_owned()]).commit();
        assert_eq!(searcher.get(0).unwrap().unwrap().objects("v").next(), Some(&Object::from(object)));
        searcher.search(&Search::near("v", query)).unwrap()[0].distance
    };
    pairs.iter().map(one).collect()
}

#[test]
fn distances_are_those_of_rapidfuzz() {
    let pairs = Vec::from_iter(PAIRS.iter().map(|pair| (pair.0, pair.1)));
    assert_eq!(measured(DISTANCES[0], &pairs), Vec::from_iter(PAIRS.iter().map(|pair| f64::from(pair.2))));
    assert_eq!(measured(DISTANCES[1], &pairs), Vec::from_iter(PAIRS.iter().map(|pair| pair.3)));
    for &(first, a, b, edits) in LONG_PAIRS {
        let (a, b) = (&*woven(first, a), &*woven(first, b));
        assert_eq!(measured(Distance::Levenshtein, &[(a, b), (b, a)]), [f64::from(edits); 2]);
    }
}

#[test]
fn only_strings_within_the_limit_are_taken() {
    let mut lexicon = Lexicon::new(Distance::Levenshtein, ["kept".to_owned()]);
    let mut put = |object: Object| lexicon.writer.upsert(Document::new().with_key(0).with_object("v", object));
    assert_refused(put(vec![1f32, 2.0].into()), &["a string"]);
    assert_refused(put("x".repeat((1 << 24) + 1).into()), &["16777217 bytes", "16777216"]);
    let searcher = lexicon.commit();
    assert_refused(searcher.search(&Search::near("v", [1f32])), &["a string"]);
    lexicon.check(&searcher, "kept");
}

#[test]
fn searches_agree_with_brute_force_through_every_change() {
    for distance in DISTANCES {
        let random = &mut Rng::with_seed(1);
        // The few long ones are not sliced.
        let strings = Vec::from_iter((0..4_000).map(|at| word(if at % 100 == 0 { at / 10 } else { 5 }, random)));
        let mut queries = vec![String::new(), "qqq".to_owned(), strings[3_900].replace('e', ""), strings[7].clone()];
        queries.extend((0..4).map(|_| word(6, random)));
        let mut lexicon = Lexicon::new(distance, strings);
        let check = |lexicon: &Lexicon, searcher: Searcher| {
            assert_eq!(searcher.stats().unwrap().fields[0].segments[0].method, Method::SketchLists);
            queries.iter().for_each(|query| lexicon.check(&searcher, query));
        };
        let searcher = lexicon.commit();
        check(&lexicon, searcher);

        (0..4_000).step_by(7).for_each(|key| lexicon.delete(key));
        (3_950..4_600).for_each(|key| lexicon.put(key, vec![word(4, random), word(7, random)]));
        let searcher = lexicon.commit();
        check(&lexicon, searcher);

        lexicon.writer.merge().unwrap();
        check(&lexicon, Index::open(lexicon.folder.path()).unwrap().searcher().unwrap());
    }
}

#[test]
fn long_strings_are_found_from_their_near_copies() {
    let random = &mut Rng::with_seed(2);
    let strings = Vec::from_iter((0..1_100).map(|_| word(20, random) + &word(400, random) + &word(20, random)));
    let mut lexicon = Lexicon::new(Distance::Levenshtein, strings.iter().cloned().chain([woven('a', (100_000, 9))]));
    let searcher = lexicon.commit();
    for key in [5, 500, 1_100] {
        let query = format!("##{}#", lexicon.documents[&key][0]);
        let hits = searcher.search(&Search::near("v", query.as_str()).limit(1)).unwrap();
        assert_eq!((keys(&hits), hits[0].distance), (integers([key]), 3.0));
    }
    lexicon.check(&searcher, &word(40, random));
}

#[test]
fn duplicates_fill_an_answer_and_hide_no_other_string() {
    let copies = ["same", "sane", ""].into_iter().cycle().take(6_000);
    let mut lexicon = Lexicon::new(Distance::Levenshtein, copies.chain(["some"]).map(str::to_owned));
    let searcher = lexicon.commit();
    ["same", "", "some"].into_iter().for_each(|query| lexicon.check(&searcher, query));
    let distances =
        |query| searcher.search(&Search::near("v", query).limit(20)).unwrap().into_iter().map(|hit| hit.distance);
    assert!(distances("sane").eq([0.0; 20]));
    assert_eq!(distances("some").next(), Some(0.0));
}

#[test]
fn the_recall_target_holds_for_new_strings() {
    for distance in DISTANCES {
        let random = &mut Rng::with_seed(3);
        let searcher = Lexicon::new(distance, (0..30_000).map(|_| word(4, random) + &word(2, random))).commit();
        let queries = Vec::from_iter((0..400).map(|_| word(4, random) + &word(2, random)));
        let answers = |recall: f64| -> Vec<Vec<Hit>> {
            let searches = queries.iter().map(|query| Search::near("v", query.as_str()).recall(recall));
            searcher.search_batch(&Vec::from_iter(searches)).unwrap()
        };
        let truth = answers(1.0);
        for target in [0.8, 0.95, 0.99] {
            let found = answers(target).into_iter().zip(&truth);
            let right = found.map(|(hits, truth)| hits.partition_point(|hit| hit.distance <= truth[9].distance));
            let recall = right.sum::<usize>() as f64 / (10 * queries.len()) as f64;
            assert!(recall >= target - 0.01, "{recall} for {target} by {distance}");
            assert!(target > 0.8 || recall < 1.0, "the search should be approximate");
        }
    }
}
