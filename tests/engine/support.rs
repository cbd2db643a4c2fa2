//! An index kept beside a brute-force model of it, and small helpers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::fs;
use std::path::Path;

use fastrand::Rng;
use pivotry::{Distance, Document, Hit, Index, Key, Method, Schema, Search, Searcher, Similarity, Writer};
use tempfile::TempDir;

/// Enough rows for a segment to get sketch lists.
pub const MANY: i64 = 4_500;

/// The keys of [`Fixture::add_ballast`] start here.
const BALLAST: i64 = 1_000_000;

/// Runs a test for each distance and method.
pub fn for_each_similarity(width: usize, mut test: impl FnMut(Similarity)) {
    for distance in [Distance::L2, Distance::Cosine, Distance::Dot] {
        for_each_method(distance, width, &mut test);
    }
}

pub fn for_each_method(distance: Distance, width: usize, mut test: impl FnMut(Similarity)) {
    for method in [Method::Scan, Method::SketchLists] {
        println!("{distance}, {method}");
        test(Similarity::vectors(distance, width).with_method(method));
    }
}

/// Integer keys and the field "v".
pub fn schema(similarity: Similarity) -> Schema {
    Schema::builder().integer_key("id").similar("v", similarity).build().unwrap()
}

pub fn new_index(schema: Schema) -> (TempDir, Index) {
    let folder = TempDir::new().unwrap();
    let index = Index::create(folder.path(), schema).unwrap();
    (folder, index)
}

/// A document for a field "v" of width 2.
pub fn point(key: impl Into<Key>, x: f32) -> Document<'static> {
    Document::new().with_key(key).with_object("v", [x, 0.0])
}

/// Commits a [`point`] at each of these keys.
pub fn commit_points(writer: &mut Writer, keys: impl IntoIterator<Item = i64>) {
    keys.into_iter().for_each(|key| assert_eq!(writer.upsert(point(key, key as f32)).unwrap(), key.into()));
    writer.commit().unwrap();
}

/// All the keys of an index of [`point`]s, from left to right.
pub fn all_keys(searcher: &Searcher) -> Vec<Key> {
    keys(&searcher.search(&Search::near("v", [-1f32, 0.0]).limit(usize::MAX)).unwrap())
}

pub fn keys(hits: &[Hit]) -> Vec<Key> {
    hits.iter().map(|hit| hit.key.clone()).collect()
}

pub fn integers(keys: impl IntoIterator<Item = i64>) -> Vec<Key> {
    keys.into_iter().map(Key::from).collect()
}

pub fn random_vector(random: &mut Rng, width: usize) -> Vec<f32> {
    (0..width).map(|_| 2.0 * random.f32() - 1.0).collect()
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: pivotry::Result<T>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

pub fn file_names(folder: &Path) -> BTreeSet<String> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// Every byte in the folder belongs to the last commit, and every other file is a lock.
#[track_caller]
pub fn assert_no_stray_files(index: &Index) {
    let mut names = file_names(index.path());
    names.retain(|name| !name.ends_with(".lock"));
    let bytes: u64 = names.iter().map(|name| fs::metadata(index.path().join(name)).unwrap().len()).sum();
    let stats = index.searcher().unwrap().stats().unwrap();
    let used = stats.segment_list.iter().flat_map(|segment| segment.bytes_by_file.keys().cloned());
    assert_eq!((bytes, names), (stats.bytes, used.chain(["meta.json".to_owned()]).collect()));
}

/// What the field "v" of an index should hold.
#[derive(Clone)]
pub struct Model {
    pub distance: Distance,
    pub documents: BTreeMap<Key, Vec<Vec<f32>>>,
}

impl Model {
    /// Checks an exact search against brute force, and an approximate one for all but its recall. Returns both.
    #[track_caller]
    pub fn check(&self, searcher: &Searcher, query: &[f32], limit: usize) -> [Vec<Hit>; 2] {
        assert_eq!(searcher.len(), self.documents.len());
        let mut truth: Vec<f64> = self.documents.keys().filter_map(|key| self.nearest_row(key, query)).collect();
        truth.sort_by(f64::total_cmp);
        truth.truncate(limit);

        let search = Search::near("v", query).limit(limit);
        let answers = [search.clone().exact(), search].map(|search| searcher.search(&search).unwrap());
        for hits in &answers {
            assert_eq!(hits.len(), truth.len());
            assert_eq!(keys(hits).into_iter().collect::<BTreeSet<_>>().len(), hits.len(), "a key repeats");
            assert!(hits.is_sorted_by(|a, b| (a.distance, &a.key) < (b.distance, &b.key) && a.score >= b.score));
            for hit in hits {
                assert_close(hit.distance, self.nearest_row(&hit.key, query).expect("the hit should be live"));
            }
        }
        for (hit, distance) in answers[0].iter().zip(truth) {
            assert_close(hit.distance, distance);
        }
        answers
    }

    fn nearest_row(&self, key: &Key, query: &[f32]) -> Option<f64> {
        self.documents.get(key)?.iter().map(|row| self.measure(row, query)).min_by(f64::total_cmp)
    }

    fn measure(&self, row: &[f32], query: &[f32]) -> f64 {
        let sum =
            |term: fn(f64, f64) -> f64| -> f64 { row.iter().zip(query).map(|(&x, &q)| term(x.into(), q.into())).sum() };
        match self.distance {
            Distance::L2 => sum(|x, q| (x - q).powi(2)).sqrt(),
            Distance::Dot => -sum(|x, q| x * q),
            _ => match (sum(|x, _| x * x) * sum(|_, q| q * q)).sqrt() {
                0.0 => 1.0,
                lengths => 1.0 - sum(|x, q| x * q) / lengths,
            },
        }
    }
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-5 * expected.abs().max(1.0), "{found} is not {expected}");
}

/// An index with its writer, and a model that follows each change.
pub struct Fixture {
    pub writer: Writer,
    pub index: Index,
    pub model: Model,
    pub similarity: Similarity,
    folder: TempDir,
}

impl Fixture {
    pub fn new(similarity: Similarity) -> Self {
        let (folder, index) = new_index(schema(similarity.clone()));
        let model = Model { distance: similarity.distance(), documents: BTreeMap::new() };
        Self { writer: index.writer().unwrap(), index, model, similarity, folder }
    }

    /// A fixture whose first segment will be large enough for its method.
    pub fn with_ballast(similarity: Similarity) -> Self {
        let mut fixture = Self::new(similarity);
        if fixture.similarity.method() == Method::SketchLists {
            fixture.add_ballast();
        }
        fixture
    }

    /// Adds rows that every distance puts far from a query with small, positive values.
    fn add_ballast(&mut self) {
        let mut random = Rng::with_seed(1);
        for key in BALLAST..BALLAST + MANY {
            let row: Vec<f32> = (0..self.similarity.width()).map(|_| -20.0 - 10.0 * random.f32()).collect();
            self.put(key, &row);
        }
    }

    pub fn put(&mut self, key: i64, row: &[f32]) {
        self.put_rows(key, vec![row.to_vec()]);
    }

    pub fn put_rows(&mut self, key: i64, rows: Vec<Vec<f32>>) {
        let document = rows.iter().fold(Document::new().with_key(key), |document, row| document.with_object("v", row));
        assert_eq!(self.writer.upsert(document).unwrap(), key.into());
        self.model.documents.insert(key.into(), rows);
    }

    pub fn delete(&mut self, key: i64) {
        assert_eq!(self.writer.delete(key).unwrap(), self.model.documents.remove(&key.into()).is_some());
    }

    pub fn commit(&mut self) -> Searcher {
        self.writer.commit().unwrap();
        self.index.searcher().unwrap()
    }

    pub fn merge(&mut self) -> Searcher {
        self.writer.merge().unwrap();
        self.index.searcher().unwrap()
    }

    /// Closes the writer, and opens everything again from the path alone.
    pub fn reopen(self) -> Self {
        self.writer.close().unwrap();
        let index = Index::open(self.folder.path()).unwrap();
        Self { writer: index.writer().unwrap(), index, ..self }
    }

    /// Commits, and checks a query then and after a merge. Returns the exact and approximate hits of both stages.
    #[track_caller]
    pub fn check_stages(&mut self, query: &[f32], limit: usize) -> Vec<Vec<Hit>> {
        let stages = [self.commit(), self.merge()];
        stages.iter().flat_map(|searcher| self.model.check(searcher, query, limit)).collect()
    }
}
