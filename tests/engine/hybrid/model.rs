//! Documents with passages, a colour, words and labels, and what brute force makes of them.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use pivotry::{Distance, Document, Hit, Index, Key, Schema, Searcher, Similarity};
use tempfile::TempDir;

use crate::support::{assert_close, new_index, random_vector};

pub const WIDTH: usize = 4;

#[derive(Clone)]
pub struct Record {
    /// The field "v", under l2.
    pub passages: Vec<Vec<f32>>,
    /// The field "w", under l1, and a thousand times larger.
    pub colour: Vec<Vec<f32>>,
    pub words: Vec<String>,
    pub book: Option<u32>,
    pub owner: u32,
}

/// A cost for each document that a ranking has. The lowest is the best.
pub type Costs = BTreeMap<i64, f64>;

#[derive(Clone, Default)]
pub struct Library(pub BTreeMap<i64, Record>);

pub fn colour(random: &mut Rng) -> Vec<f32> {
    random_vector(random, WIDTH).iter().map(|value| 1000.0 * value).collect()
}

pub fn word(random: &mut Rng) -> String {
    let rarest = random.usize(1..40);
    format!("w{}", random.usize(..rarest))
}

impl Record {
    fn random(random: &mut Rng) -> Self {
        Self {
            passages: (0..random.usize(..4)).map(|_| random_vector(random, WIDTH)).collect(),
            colour: (0..random.usize(..8).min(1)).map(|_| colour(random)).collect(),
            words: (0..random.usize(..9)).map(|_| word(random)).collect(),
            book: Some(random.u32(..30)).filter(|&book| book > 2),
            owner: random.u32(..3),
        }
    }

    fn document(&self, key: i64) -> Document<'_> {
        let mut document = Document::new().with_key(key).with_field("owner", self.owner);
        document = self.passages.iter().fold(document, |document, passage| document.with_object("v", passage));
        document = self.colour.iter().fold(document, |document, colour| document.with_object("w", colour));
        document = self.book.iter().fold(document, |document, &book| document.with_field("book", book));
        document.with_field("body", self.words.join(" "))
    }

    /// The distance and place of its object in a field that is nearest to `query`.
    pub fn nearest(&self, field: &str, query: &[f32]) -> Option<(f64, usize)> {
        let gaps = |row: &[f32]| Vec::from_iter(row.iter().zip(query).map(|(&a, &b)| f64::from(a) - f64::from(b)));
        let distances = match field {
            "v" => Vec::from_iter(
                self.passages.iter().map(|row| gaps(row).iter().map(|gap| gap * gap).sum::<f64>().sqrt()),
            ),
            _ => Vec::from_iter(self.colour.iter().map(|row| gaps(row).iter().map(|gap| gap.abs()).sum::<f64>())),
        };
        distances.into_iter().zip(0..).min_by(|a, b| a.0.total_cmp(&b.0))
    }
}

impl Library {
    /// Three commits, each of which also replaces and deletes some earlier documents.
    pub fn build(documents: i64, seed: u64) -> (Self, TempDir, Searcher) {
        let (mut library, random, (folder, index)) = (Self::default(), &mut Rng::with_seed(seed), Self::new_index());
        let mut writer = index.writer().unwrap();
        for round in 0..3 {
            let mut keys = Vec::from_iter((round..documents).step_by(3));
            keys.extend((0..documents / 30).map(|_| random.i64(..documents).rem_euclid(documents)));
            random.shuffle(&mut keys);
            for key in keys {
                library.0.insert(key, Record::random(random));
                writer.upsert(library.0[&key].document(key)).unwrap();
            }
            for key in Vec::from_iter((0..documents / 30).map(|_| random.i64(0..documents))) {
                assert_eq!(writer.delete(key).unwrap(), library.0.remove(&key).is_some());
            }
            writer.commit().unwrap();
        }
        let searcher = index.searcher().unwrap();
        assert!(searcher.stats().unwrap().segments > 1);
        (library, folder, searcher)
    }

    /// The same documents in one segment.
    pub fn twin(&self) -> (TempDir, Searcher) {
        let (folder, index) = Self::new_index();
        let mut writer = index.writer().unwrap();
        self.0.iter().for_each(|(&key, record)| _ = writer.upsert(record.document(key)).unwrap());
        writer.commit().unwrap();
        (folder, index.searcher().unwrap())
    }

    fn new_index() -> (TempDir, Index) {
        let schema = Schema::builder().integer_key("id").similar("v", Similarity::l2(WIDTH));
        new_index(schema.similar("w", Similarity::vectors(Distance::L1, WIDTH)).build().unwrap())
    }

    pub fn of_owner(&self, owner: u32) -> Self {
        Self(self.0.clone().into_iter().filter(|(_, record)| record.owner == owner).collect())
    }

    /// Keys of documents that have several passages and a colour.
    pub fn examples(&self) -> Vec<i64> {
        let is_rich = |record: &Record| record.passages.len() > 1 && !record.colour.is_empty();
        self.0.iter().filter(|(_, record)| is_rich(record)).map(|(&key, _)| key).collect()
    }

    pub fn costs(&self, cost: impl Fn(&Record) -> Option<f64>) -> Costs {
        self.0.iter().filter_map(|(&key, record)| Some((key, cost(record)?))).collect()
    }

    pub fn near(&self, field: &str, query: &[f32]) -> Costs {
        self.costs(|record| Some(record.nearest(field, query)?.0))
    }

    /// Minus BM25.
    pub fn words(&self, text: &str) -> Costs {
        let texts = Vec::from_iter(self.0.values().map(|record| &record.words).filter(|words| !words.is_empty()));
        let (count, all_words) = (texts.len() as f64, texts.iter().map(|words| words.len()).sum::<usize>() as f64);
        let rarity = |word: &str| {
            let holders = texts.iter().filter(|words| words.iter().any(|own| own == word)).count() as f64;
            ((count - holders + 0.5) / (holders + 0.5)).ln_1p()
        };
        let asked = Vec::from_iter(BTreeSet::from_iter(text.split(' ')).into_iter().map(|word| (word, rarity(word))));
        self.costs(|Record { words, .. }| {
            let worth = |&(word, rarity): &(&str, f64)| {
                let repeats = words.iter().filter(|own| *own == word).count() as f64;
                rarity * 2.2 * repeats / (repeats + 1.2 * (0.25 + 0.75 * words.len() as f64 * count / all_words))
            };
            Some(-asked.iter().map(worth).sum::<f64>()).filter(|&cost| cost < 0.0)
        })
    }

    /// Those of the costs whose documents it has.
    pub fn own(&self, mut costs: Costs) -> Costs {
        costs.retain(|key, _| self.0.contains_key(key));
        costs
    }
}

pub fn ranked(costs: &Costs) -> Vec<i64> {
    let mut keys = Vec::from_iter(costs.keys().copied());
    keys.sort_by(|a, b| costs[a].total_cmp(&costs[b]));
    keys
}

pub fn number(hit: &Hit) -> i64 {
    let Key::Integer(key) = hit.key else { panic!("{hit:?} has no integer key") };
    key
}

pub fn numbers(hits: &[Hit]) -> Vec<i64> {
    hits.iter().map(number).collect()
}

/// The hits are the best `limit` by these costs, but for rounding, and `cost` reads each one's from it.
#[track_caller]
pub fn assert_best(hits: &[Hit], costs: &Costs, limit: usize, cost: impl Fn(&Hit) -> f64) {
    assert_eq!(hits.len(), limit.min(costs.len()));
    assert_eq!(BTreeSet::from_iter(numbers(hits)).len(), hits.len(), "a key repeats");
    assert!(hits.is_sorted_by(|a, b| (cost(a), &a.key) < (cost(b), &b.key) && a.score >= b.score));
    for (hit, best) in hits.iter().zip(ranked(costs)) {
        assert_close(cost(hit), costs[&number(hit)]);
        assert_close(cost(hit), costs[&best]);
    }
}
