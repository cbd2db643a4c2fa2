//! Random documents, filters and words against brute force.

use std::collections::BTreeMap;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use fastrand::Rng;
use pivotry::{Filter, Search, Searcher};
use serde_json::{Value, json};

use super::{Records, record_at};
use crate::support::*;

const PATHS: [&str; 4] = ["a", "ab", "a.b", "the é"];
const WORDS: [&str; 4] = ["red", "tea", "pot", "cup"];

/// For each kind, its values in rising order. Those in one inner list are equal. The model compares only places here.
fn ladders() -> Vec<Vec<Vec<Value>>> {
    let long = |last: &str| "p".repeat(64) + last;
    let ladders = json!([
        [[false], [true]],
        [
            [-1e300],
            [i64::MIN],
            [i64::MIN + 1],
            [-1.5],
            [0, -0.0],
            [39],
            [39.5],
            [40, 40.0],
            [1i64 << 53, 2f64.powi(53)],
            [(1i64 << 53) + 1],
            [u64::MAX - 1],
            [u64::MAX],
            [2f64.powi(64)]
        ],
        [
            ["1066-10-14"],
            ["2026-01-31T03:00:00+04:00"],
            ["2026-01-31", "2026-01-30T23:00:00-01:00"],
            ["2026-01-31T00:00:00.05Z"],
            ["2026-01-31T00:00:00.5Z", "2026-01-31 00:00:00.50"],
            ["3000-01-01"]
        ],
        [
            [""],
            ["\"q\\"],
            ["Tea"],
            ["cup cup red"],
            [long("")],
            [long("a")],
            [long("b")],
            [long("bb")],
            [long("é")],
            ["red tea"],
            ["tea"],
            ["tea pot"],
            ["tea, red pot"]
        ],
    ]);
    serde_json::from_value(ladders).unwrap()
}

/// A value's path, kind, and place on that kind's ladder.
type Fact = (&'static str, usize, usize);

#[derive(Default)]
struct Record {
    facts: Vec<Fact>,
    texts: Vec<Vec<String>>,
    strings: Vec<(&'static str, String)>,
}

type Predicate = Box<dyn Fn(i64, &Record) -> bool>;

/// One filter as text, in code, and by brute force.
struct Case {
    text: String,
    built: Filter,
    holds: Predicate,
}

struct Maker {
    random: Rng,
    ladders: Vec<Vec<Vec<Value>>>,
}

impl Maker {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    fn value(&mut self, kind: usize) -> (usize, Value) {
        let place = self.random.usize(..self.ladders[kind].len());
        (place, self.random.choice(&self.ladders[kind][place]).unwrap().clone())
    }

    /// With `every_kind`, it has each kind at each path.
    fn record(&mut self, every_kind: bool) -> (Value, Record) {
        let (mut fields, mut record) = (json!({}), Record::default());
        for path in PATHS {
            let kinds = Vec::from_iter((0..4).chain([3]).filter(|_| every_kind || self.random.u8(..4) == 0));
            let mut values = Vec::new();
            for kind in kinds {
                let (place, value) = self.value(kind);
                record.facts.push((path, kind, place));
                record.strings.extend(value.as_str().map(|text| (path, text.to_owned())));
                if let Some(text) = value.as_str().filter(|_| kind == 3) {
                    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
                    record.texts.push(words.map(str::to_lowercase).collect());
                }
                values.push(value);
            }
            match (path, values.len()) {
                (_, 0) => {}
                ("a.b", _) => fields["a"] = json!([fields["a"], {"b": values}]),
                (_, 1) => fields[path] = values.remove(0),
                _ => fields[path] = values.into(),
            }
        }
        (fields, record)
    }

    fn bound(&mut self, kind: usize) -> Bound<(usize, Value)> {
        let value = self.value(kind);
        self.pick(&[Included(value.clone()), Excluded(value), Unbounded])
    }

    fn case(&mut self, depth: u8) -> Case {
        let (path, kind) = (self.pick(&PATHS), self.random.usize(..4));
        let case = |text, built, holds| Case { text, built, holds };
        match self.random.u8(..if depth == 0 { 8 } else { 17 }) {
            0 | 1 => {
                let [(first, a), (second, b)] = [self.value(kind), self.value(kind)];
                let facts = [(path, kind, first), (path, kind, second)];
                let text = format!("{path:?}:IN [{} {}]", written(&a), written(&b));
                case(
                    text,
                    Filter::one_of(path, [a, b]),
                    Box::new(move |_, r| facts.iter().any(|f| r.facts.contains(f))),
                )
            }
            2 | 3 => {
                let ends = match (self.bound(kind), self.bound(kind)) {
                    (Unbounded, Unbounded) => (Included(self.value(kind)), Unbounded),
                    ends => ends,
                };
                let end = |end: &Bound<(usize, Value)>, [closed, open]: [char; 2]| match end {
                    Included((_, value)) => (closed, written(value)),
                    Excluded((_, value)) => (open, written(value)),
                    Unbounded => (closed, "*".to_owned()),
                };
                let ((left, lower), (right, upper)) = (end(&ends.0, ['[', '{']), end(&ends.1, [']', '}']));
                let places = (ends.0.as_ref().map(|end| end.0), ends.1.as_ref().map(|end| end.0));
                let built = Filter::range(path, (ends.0.map(|end| end.1), ends.1.map(|end| end.1)));
                let is_in = move |fact: &Fact| (fact.0, fact.1) == (path, kind) && places.contains(&fact.2);
                let text = format!("{path:?}:{left}{lower} TO {upper}{right}");
                case(text, built, Box::new(move |_, record| record.facts.iter().any(is_in)))
            }
            4 => {
                let is_under = move |fact: &Fact| fact.0 == path || (path, fact.0) == ("a", "a.b");
                case(format!("{path:?}:*"), Filter::exists(path), Box::new(move |_, r| r.facts.iter().any(is_under)))
            }
            5 => {
                let words = Vec::from_iter((0..self.random.u8(1..3)).map(|_| self.pick(&WORDS)));
                let phrase = words.join(" ");
                let has = move |text: &Vec<String>| text.windows(words.len()).any(|window| window == words);
                case(format!("{phrase:?}"), Filter::phrase(&phrase), Box::new(move |_, r| r.texts.iter().any(&has)))
            }
            6 => {
                let (below, other) = (self.random.i64(0..300), self.random.i64(0..300));
                let built = Filter::range("id", ..below).or(Filter::equals("id", other));
                case(format!("id:(<{below} OR {other})"), built, Box::new(move |key, _| key < below || key == other))
            }
            7 => {
                let start = self
                    .pick(&["t", "tea ", "2026-01-3", "3", &"p".repeat(64), &("p".repeat(64) + "b")].map(String::from));
                let (quoted, built) = (format!("{path:?}:{start:?}*"), Filter::prefix(path, &start));
                let text = self.pick(&[quoted, format!("{path:?}:/{}.*/", start.replace(' ', "\\s"))]);
                let has = move |(at, text): &(&str, String)| *at == path && text.starts_with(&start);
                case(text, built, Box::new(move |_, record| record.strings.iter().any(&has)))
            }
            8..11 => {
                let Case { text, built, holds } = self.case(depth - 1);
                case(format!("({}{text})", self.pick(&["-", "NOT "])), !built, Box::new(move |key, r| !holds(key, r)))
            }
            choice => {
                let (a, b) = (self.case(depth - 1), self.case(depth - 1));
                if choice < 14 {
                    let text = format!("({}{}{})", a.text, self.pick(&[" ", " AND ", "\n+"]), b.text);
                    case(text, a.built.and(b.built), Box::new(move |key, r| (a.holds)(key, r) && (b.holds)(key, r)))
                } else {
                    let text = format!("({} OR {})", a.text, b.text);
                    case(text, a.built.or(b.built), Box::new(move |key, r| (a.holds)(key, r) || (b.holds)(key, r)))
                }
            }
        }
    }
}

/// As JSON, but a whole float has all its digits: the shortest text that rounds to it is another integer.
fn written(value: &Value) -> String {
    match value.as_f64() {
        Some(float) if value.is_f64() && float.fract() == 0.0 => format!("{float:.1}"),
        _ => value.to_string(),
    }
}

type Documents = BTreeMap<i64, Record>;

fn matches(documents: &Documents, case: &Case) -> Vec<i64> {
    documents.iter().filter(|(key, record)| (case.holds)(**key, record)).map(|(key, _)| *key).collect()
}

fn bm25(documents: &Documents, words: &[&str], key: i64) -> f64 {
    let length = |record: &Record| record.texts.iter().flatten().count() as f64;
    let repeats =
        |record: &Record, word: &str| record.texts.iter().flatten().filter(|other| *other == word).count() as f64;
    let count = documents.values().filter(|record| length(record) > 0.0).count() as f64;
    let relative_length = length(&documents[&key]) * count / documents.values().map(length).sum::<f64>();
    let score = |&word: &&str| {
        let holders = documents.values().filter(|record| repeats(record, word) > 0.0).count() as f64;
        let repeats = repeats(&documents[&key], word);
        ((count + 1.0) / (holders + 0.5)).ln() * 2.2 * repeats / (repeats + 0.3 + 0.9 * relative_length)
    };
    words.iter().map(score).sum()
}

fn check(searcher: &Searcher, documents: &Documents, cases: &[Case]) -> Vec<Vec<pivotry::Hit>> {
    let scores = BTreeMap::from_iter(documents.keys().map(|&key| (key, bm25(documents, &["tea", "cup"], key))));
    let mut searches = Vec::new();
    for case in cases {
        let (expected, parsed) = (matches(documents, case), Filter::parse(&case.text).unwrap());
        let mut by_words = Vec::from_iter(expected.iter().copied().filter(|key| scores[key] > 0.0));
        by_words.sort_by(|a, b| scores[b].total_cmp(&scores[a]));
        let rightmost = integers(expected.iter().rev().copied().take(5));
        for (search, expected) in [
            (Search::matching(&parsed).limit(usize::MAX), integers(expected.clone())),
            (Search::matching(&case.built).limit(usize::MAX), integers(expected)),
            (Search::near("v", [1000f32, 0.0]).filter(&parsed).limit(5), rightmost),
            (Search::words("tea cup").filter(&parsed).limit(7), integers(by_words.iter().copied().take(7))),
        ] {
            assert_eq!(keys(&searcher.search(&search).unwrap()), expected, "{}", case.text);
            searches.push(search);
        }
        let best = searcher.search(searches.last().unwrap()).unwrap();
        best.iter().zip(by_words).for_each(|(hit, key)| assert_close(hit.score, scores[&key]));
    }
    for pair in cases.windows(2) {
        let both = matches(documents, &pair[0]).into_iter().filter(|key| (pair[1].holds)(*key, &documents[key]));
        let found = searcher.restricted(&pair[0].built).unwrap().search(&Search::matching(&pair[1].text).limit(999));
        assert_eq!(keys(&found.unwrap()), integers(both), "{} within {}", pair[1].text, pair[0].text);
    }
    Rng::with_seed(1).shuffle(&mut searches);
    let singly = Vec::from_iter(searches.iter().map(|search| searcher.search(search).unwrap()));
    assert_eq!(searcher.search_batch(&searches).unwrap(), singly);
    singly
}

#[test]
fn random_filters_match_brute_force_through_deletes_and_merges() {
    let mut maker = Maker { random: Rng::with_seed(7), ladders: ladders() };
    let (mut records, mut documents, mut partial) = (Records::of(json!([])), Documents::new(), 0);
    for round in 0..8 {
        for step in 0..150 {
            let (key, (fields, record)) = (maker.random.i64(0..300), maker.record(step == 0));
            records.writer.upsert(record_at(key, &fields)).unwrap();
            documents.insert(key, record);
            if step % 100 == 90 {
                let case = maker.case(2);
                let doomed = matches(&documents, &case);
                assert_eq!(records.writer.delete_matching(&case.built).unwrap(), doomed.len(), "{}", case.text);
                documents.retain(|key, _| !doomed.contains(key));
            }
        }
        records.writer.commit().unwrap();
        let cases = Vec::from_iter((0..60).map(|number| maker.case(number % 4)));
        partial += cases.iter().filter(|case| (1..documents.len()).contains(&matches(&documents, case).len())).count();
        let before = check(&records.index.searcher().unwrap(), &documents, &cases);
        if round % 3 == 2 {
            records.writer.merge().unwrap();
            assert_eq!(check(&records.index.searcher().unwrap(), &documents, &cases), before);
        }
    }
    assert!(partial > 300, "only {partial} filters matched some documents and not all");
}
