//! A program's own tantivy index, beside a model of it.

use std::collections::{BTreeMap, BTreeSet};

use pivotry::plugin::{Closeness, Nearest, Plugin, SimilarityField};
use pivotry::{Method, Object, Similarity};
use tantivy::collector::{Count, TopDocs};
use tantivy::directory::{MmapDirectory, RamDirectory};
use tantivy::merge_policy::NoMergePolicy;
use tantivy::query::{BooleanQuery, ConstScoreQuery, Query, RangeQuery};
use tantivy::schema::{FAST, Field, INDEXED, Schema};
use tantivy::{Directory, DocAddress, Index, IndexSettings, IndexWriter, ReloadPolicy, Searcher, Term, doc};
use tempfile::TempDir;

use crate::support::assert_close;

pub const ID: Field = Field::from_field_id(0);
pub const BUDGET: usize = 15_000_000;

/// The fields "id" and "v".
pub fn schema_of(similarity: Similarity) -> (Schema, SimilarityField) {
    let mut schema = Schema::builder();
    schema.add_u64_field("id", INDEXED | FAST);
    let field = SimilarityField::declare(&mut schema, "v", similarity).unwrap();
    (schema.build(), field)
}

pub fn on_disk(folder: &TempDir) -> MmapDirectory {
    MmapDirectory::open(folder.path()).unwrap()
}

pub fn searcher_of(index: &Index) -> Searcher {
    index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into().unwrap().searcher()
}

pub fn id(searcher: &Searcher, address: DocAddress) -> u64 {
    searcher.segment_reader(address.segment_ord).fast_fields().u64("id").unwrap().first(address.doc_id).unwrap()
}

/// Matches the ids below `end`, and scores none.
pub fn below(end: u64) -> Box<dyn Query> {
    let range = RangeQuery::new(std::ops::Bound::Unbounded, std::ops::Bound::Excluded(Term::from_field_u64(ID, end)));
    Box::new(ConstScoreQuery::new(Box::new(range), 0.0))
}

/// The scores and ids of all matches, from the best down. A collector that does not score must count as many.
#[track_caller]
pub fn ranked(searcher: &Searcher, query: &dyn Query) -> Vec<(f32, u64)> {
    let hits = searcher.search(query, &TopDocs::with_limit(1 + searcher.num_docs() as usize).order_by_score()).unwrap();
    assert_eq!([searcher.search(query, &Count).unwrap(), query.count(searcher).unwrap()], [hits.len(); 2]);
    hits.into_iter().map(|(score, address)| (score, id(searcher, address))).collect()
}

pub struct App {
    pub index: Index,
    pub writer: IndexWriter,
    pub field: SimilarityField,
    pub model: Model,
}

impl App {
    pub fn in_ram(similarity: Similarity) -> Self {
        Self::new(RamDirectory::create(), similarity, 1)
    }

    /// It merges only when told to.
    pub fn new(directory: impl Directory, similarity: Similarity, threads: usize) -> Self {
        let (schema, field) = schema_of(similarity);
        let index = Plugin::new().open_or_create(directory, schema, IndexSettings::default()).unwrap();
        let writer = index.writer_with_num_threads(threads, threads * BUDGET).unwrap();
        writer.set_merge_policy(Box::new(NoMergePolicy));
        Self { index, writer, field, model: Model::default() }
    }

    pub fn put(&mut self, id: u64, objects: impl IntoIterator<Item = impl Into<Object<'static>>>) {
        let (mut document, objects) = (doc!(ID => id), Vec::from_iter(objects.into_iter().map(Into::into)));
        objects.iter().for_each(|object| self.field.add(&mut document, object).unwrap());
        self.delete(id);
        self.writer.add_document(document).unwrap();
        self.model.0.insert(id, objects);
    }

    pub fn delete(&mut self, id: u64) {
        if self.model.0.remove(&id).is_some() {
            self.writer.delete_term(Term::from_field_u64(ID, id));
        }
    }

    pub fn commit(&mut self) -> Searcher {
        self.writer.commit().unwrap();
        searcher_of(&self.index)
    }

    pub fn merge(&mut self) -> Searcher {
        self.writer.merge(&self.index.searchable_segment_ids().unwrap()).wait().unwrap();
        self.writer.garbage_collect_files().wait().unwrap();
        searcher_of(&self.index)
    }

    /// Those of its segments, from the largest down.
    pub fn methods(&self, searcher: &Searcher) -> Vec<Method> {
        let mut stats = self.field.stats(searcher).unwrap();
        stats.sort_by_key(|stats| std::cmp::Reverse(stats.rows));
        stats.iter().map(|stats| stats.method).collect()
    }
}

/// The objects of each live document. Its checks are for vectors under L2.
#[derive(Clone, Default)]
pub struct Model(pub BTreeMap<u64, Vec<Object<'static>>>);

impl Model {
    /// Checks both queries among the ids below `end`, or with no filter. Returns the recall of an approximate search.
    #[track_caller]
    pub fn check(&self, (field, searcher): (&SimilarityField, &Searcher), query: &[f32], end: Option<u64>) -> f64 {
        let measure = |object: &Object| {
            object.to_f64s().iter().zip(query).map(|(x, &q)| (x - f64::from(q)).powi(2)).sum::<f64>().sqrt()
        };
        let least = |(&id, objects): (&u64, &Vec<Object>)| Some((id, objects.iter().map(measure).reduce(f64::min)?));
        let distances = BTreeMap::from_iter(self.0.range(..end.unwrap_or(u64::MAX)).filter_map(least));
        let mut truth = Vec::from_iter(distances.keys().copied());
        truth.sort_by(|a, b| distances[a].total_cmp(&distances[b]));
        truth.truncate(10);
        let ids = |query: &dyn Query, count: usize| {
            let hits = ranked(searcher, query);
            hits.iter().for_each(|(score, id)| assert_close(f64::from(*score), 1.0 / (1.0 + distances[id])));
            let ids = BTreeSet::from_iter(hits.iter().map(|hit| hit.1));
            assert_eq!([hits.len(), ids.len()], [count; 2]);
            ids
        };

        let closeness: Box<dyn Query> = Box::new(Closeness::new(field, query).unwrap());
        ids(&BooleanQuery::intersection(end.map(below).into_iter().chain([closeness]).collect()), distances.len());
        let nearest = end.map(below).into_iter().fold(Nearest::new(field, query, 10).unwrap(), Nearest::filter);
        let (found, truth) = (ids(&nearest, truth.len()), BTreeSet::from_iter(truth));
        assert_eq!(ids(&nearest.exact(), truth.len()), truth);
        if truth.is_empty() { 1.0 } else { found.intersection(&truth).count() as f64 / truth.len() as f64 }
    }

    /// Checks that each live document has the objects that it was given.
    #[track_caller]
    pub fn check_objects(&self, field: &SimilarityField, searcher: &Searcher) {
        let mut found = BTreeMap::new();
        for (reader, segment) in searcher.segment_readers().iter().zip(0..) {
            for address in reader.doc_ids_alive().map(|doc| DocAddress::new(segment, doc)) {
                assert!(found.insert(id(searcher, address), field.objects(searcher, address).unwrap()).is_none());
            }
        }
        assert!(found == self.0, "the objects differ");
    }
}
