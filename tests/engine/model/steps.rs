//! The steps of a history, and what each does to an index and to a model of it. The tests of faults share this file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pivotry::{Document, Index, Key, Object, Result, Schema, Searcher, Similarity, Writer};
use serde_json::Value;

#[derive(Clone, Debug)]
pub enum Step {
    Upsert(Option<i64>, Record),
    Update(i64, Record),
    Delete(i64),
    AddSimilarity(String, Similarity),
    Commit,
    CommitWithMarker(String),
    Rollback,
    WaitForMerges,
    Merge,
    Purge,
    /// Gives the field "v" these settings.
    Reindex(Similarity),
    /// The next step opens the index again from its path alone.
    Close,
}

/// A document without its key.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub objects: BTreeMap<String, Vec<Object<'static>>>,
    pub fields: BTreeMap<String, Value>,
}

impl Record {
    pub fn of(document: &Document<'static>, schema: &Schema) -> Self {
        let objects = schema.similarities().map(|(name, _)| (name.into(), document.objects(name).cloned().collect()));
        let objects = objects.filter(|(_, objects): &(_, Vec<_>)| !objects.is_empty()).collect();
        Self { objects, fields: document.fields().clone().into_iter().collect() }
    }

    fn document(&self, key: Option<i64>) -> Document<'_> {
        let document = key.into_iter().fold(Document::new(), Document::with_key);
        let objects = self.objects.iter().flat_map(|(name, objects)| objects.iter().map(move |object| (name, object)));
        let document = objects.fold(document, |document, (name, object)| document.with_object(name, object));
        document.with_fields(self.fields.clone().into_iter().collect())
    }
}

/// All that one commit holds.
#[derive(Clone, PartialEq)]
pub struct State {
    pub similarities: Vec<(String, Similarity)>,
    pub marker: Option<String>,
    pub documents: BTreeMap<Key, Arc<Record>>,
    /// Only a writer shows it.
    pub next_key: i64,
}

impl State {
    pub fn schema(&self) -> Schema {
        let fields = self.similarities.iter().cloned();
        fields.fold(Schema::builder(), |schema, (name, similarity)| schema.similar(name, similarity)).build().unwrap()
    }

    /// The first way in which a snapshot differs.
    pub fn difference(&self, searcher: &Searcher) -> Result<Option<String>> {
        let (schema, documents) = (searcher.schema(), self.documents.len());
        if (schema, searcher.marker(), searcher.len()) != (&self.schema(), self.marker.as_deref(), documents) {
            return Ok(Some(format!("{} documents, marker {:?}, {schema:?}", searcher.len(), searcher.marker())));
        }
        let mut unseen = self.documents.clone();
        for document in searcher.documents() {
            let document = document?;
            let expected = unseen.remove(document.key().unwrap());
            if expected.as_deref() != Some(&Record::of(&document, schema)) {
                return Ok(Some(format!("{document:?} in place of {expected:?}")));
            }
        }
        Ok(unseen.keys().next().map(|key| format!("no document {key}")))
    }

    fn put(&mut self, key: i64, record: Record) {
        self.next_key = self.next_key.max(key + 1);
        self.documents.insert(key.into(), Arc::new(record));
    }
}

#[derive(Clone)]
pub struct Model {
    pub committed: Arc<State>,
    /// What the writer sees.
    pub pending: Arc<State>,
}

impl Model {
    /// An empty index.
    pub fn new(similarities: &[(&str, Similarity)]) -> Self {
        let similarities = similarities.iter().map(|(name, similarity)| (name.to_string(), similarity.clone()));
        let (marker, documents, next_key) = Default::default();
        Self::at(Arc::new(State { similarities: similarities.collect(), marker, documents, next_key }))
    }

    pub fn at(committed: Arc<State>) -> Self {
        Self { pending: committed.clone(), committed }
    }

    pub fn follow(&mut self, step: &Step) {
        match step {
            Step::Upsert(key, record) => {
                let key = key.unwrap_or(self.pending.next_key);
                self.edit().put(key, record.clone());
            }
            Step::Update(key, changes) => {
                let mut record = self.pending.documents.get(&Key::from(*key)).map(|old| Record::clone(old));
                let Record { objects, fields } = record.get_or_insert_default();
                objects.extend(changes.objects.clone());
                fields.extend(changes.fields.clone());
                self.edit().put(*key, record.unwrap());
            }
            Step::Delete(key) => _ = self.edit().documents.remove(&Key::from(*key)),
            Step::AddSimilarity(name, similarity) => self.edit().similarities.push((name.clone(), similarity.clone())),
            Step::CommitWithMarker(marker) => self.edit().marker = Some(marker.clone()),
            Step::Reindex(similarity) => self.edit().similarities[0].1 = similarity.clone(),
            Step::Rollback | Step::Close => self.pending = self.committed.clone(),
            Step::Commit | Step::WaitForMerges | Step::Merge | Step::Purge => {}
        }
        if matches!(step, Step::Commit | Step::CommitWithMarker(_) | Step::Reindex(_)) {
            self.committed = self.pending.clone();
        }
    }

    fn edit(&mut self) -> &mut State {
        Arc::make_mut(&mut self.pending)
    }
}

/// An index whose handle and writer open when a step needs them.
pub struct Session {
    path: PathBuf,
    index: Option<Index>,
    pub writer: Option<Writer>,
}

impl Session {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), index: None, writer: None }
    }

    pub fn index(&mut self) -> Result<&Index> {
        let index = self.index.take().map_or_else(|| Index::open(&self.path), Ok)?;
        Ok(self.index.insert(index))
    }

    pub fn writer(&mut self) -> Result<&mut Writer> {
        let writer = self.writer.take().map_or_else(|| self.index()?.writer(), Ok)?;
        Ok(self.writer.insert(writer))
    }

    /// Takes a step that the model is about to follow, and checks the writer's answer against it.
    pub fn take(&mut self, step: &Step, model: &Model) -> Result<()> {
        let (writer, state) = (self.writer()?, &model.pending);
        assert_eq!(writer.marker(), model.committed.marker.as_deref());
        match step {
            Step::Upsert(key, record) => {
                assert_eq!(writer.upsert(record.document(*key))?, key.unwrap_or(state.next_key).into());
            }
            Step::Update(key, changes) => assert_eq!(writer.update(changes.document(Some(*key)))?, Key::from(*key)),
            Step::Delete(key) => assert_eq!(writer.delete(*key)?, state.documents.contains_key(&Key::from(*key))),
            Step::AddSimilarity(name, similarity) => writer.add_similarity(name, similarity.clone())?,
            Step::Commit => _ = writer.commit()?,
            Step::CommitWithMarker(marker) => _ = writer.commit_with_marker(marker)?,
            Step::Rollback => writer.rollback()?,
            Step::WaitForMerges => writer.wait_for_merges()?,
            Step::Merge => writer.merge()?,
            Step::Purge => writer.purge()?,
            Step::Reindex(_) => {
                let mut next = model.clone();
                next.follow(step);
                writer.reindex(next.committed.schema())?;
            }
            Step::Close => {
                self.index = None;
                self.writer.take().unwrap().close()?;
            }
        }
        Ok(())
    }
}
