//! Many queries of one field, under one question.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{PyArray1, PyArrayMethods};
use pivotry::{Error, Key, KeyKind, Search, Vote};
use pivotry_tools::hosting::{ForField, Layout, Parts, queries_in_a_chunk};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::Blame::Query;
use crate::hits::{Found, Hits};
use crate::queries::{Queries, place, with_searches};
use crate::question::Asked;
use crate::searcher::{Searcher, View};
use crate::{documents, work};

/// Threads wait for each other after each chunk.
const QUERIES_A_THREAD: usize = 1024;

/// How many columns an array of hits has: `k`, unless that is far more than there can be.
#[pyfunction]
pub fn columns(py: Python, k: Option<usize>, documents: usize, of_windows: bool) -> PyResult<usize> {
    let most = if of_windows { 1 << 20 } else { documents.max(1024) };
    let needs_k = || Query.raise(py, anyhow::anyhow!("an array has rows of one length, so `radius` needs `k`"));
    Ok(k.ok_or_else(needs_k)?.min(most))
}

struct Batch<'py> {
    view: View,
    asked: Asked,
    field: String,
    queries: Queries<'py>,
    threads: Option<usize>,
}

impl<'py> Batch<'py> {
    fn new(searcher: &Searcher, field: &str, queries: &Bound<'py, PyAny>, options: &Bound<PyDict>) -> PyResult<Self> {
        let py = queries.py();
        let take = |name| options.call_method1("pop", (name, py.None()));
        let (threads, near) = (take("threads")?.extract()?, take("near")?);
        let mut asked = Asked::new(py, Some(&near).filter(|near| !near.is_none()), Some(options))?;
        asked.question.queries = Some(ForField { field: field.to_owned(), value: PathBuf::new() });
        let view = searcher.read(py, |view| {
            anyhow::ensure!(asked.reranker.is_none(), "a batch takes no function as `rerank`");
            asked.meet(view.searcher.schema())?;
            Ok(view)
        })?;
        let queries = Queries::new(queries, view.searcher.schema(), field)?;
        Ok(Self { view, asked, field: field.to_owned(), queries, threads })
    }

    /// Gives `answer` the searches a chunk at a time, and `take` what it makes of each.
    fn run<T>(
        &self,
        py: Python,
        answer: impl Fn(&pivotry::Searcher, &[Search]) -> pivotry::Result<Vec<T>> + Send + Sync,
        mut take: impl FnMut(&Arc<Layout>, T) + Send,
    ) -> PyResult<()> {
        let (rows, view, question, field) = (self.queries.rows(py)?, &self.view, &self.asked.question, &self.field);
        work::run(py, Query, self.threads, || {
            let View { searcher, extractors } = view;
            let parts = Parts::new(question, searcher, extractors)?;
            let layout = Arc::new(Layout::new(question, &parts, searcher)?.with_strings());
            let size = queries_in_a_chunk(question, searcher, QUERIES_A_THREAD);
            for (chunk, first) in rows.chunks(size).zip((0..).step_by(size)) {
                let answers = with_searches(view, (&parts, field), (chunk, first), |searches| {
                    answer(searcher, searches).map_err(|error| match error {
                        Error::InBatch { number, cause } => anyhow::Error::new(*cause).context(place(first + number)),
                        other => other.into(),
                    })
                })?;
                answers.into_iter().for_each(|answer| take(&layout, answer));
            }
            Ok(())
        })
    }
}

/// The keys and the distances, a row for each query.
#[pyfunction]
pub fn search_batch<'py>(
    searcher: &Searcher,
    field: &str,
    queries: &Bound<'py, PyAny>,
    options: &Bound<PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, batch) = (queries.py(), Batch::new(searcher, field, queries, options)?);
    let (question, searcher) = (&batch.asked.question, &batch.view.searcher);
    let columns = columns(py, question.limit(), searcher.len(), question.windows)?;
    let (mut integers, mut texts, mut distances) = (Vec::new(), Vec::new(), Vec::new());
    let are_texts = searcher.schema().key_kind() == KeyKind::Text;
    batch.run(py, pivotry::Searcher::search_batch, |_, hits| {
        let end = distances.len() + columns;
        for hit in hits.into_iter().take(columns) {
            distances.push(hit.distance);
            match hit.key {
                Key::Integer(key) => integers.push(key),
                Key::Text(key) => texts.push(Some(key)),
            }
        }
        distances.resize(end, f64::INFINITY);
        if are_texts { texts.resize(end, None) } else { integers.resize(end, -1) }
    })?;
    let shape = [distances.len() / columns, columns];
    let keys = if are_texts {
        let texts = texts.into_iter().map(|text| text.into_py_any(py)).collect::<PyResult<Vec<_>>>()?;
        PyArray1::from_vec(py, texts).reshape(shape)?.into_any()
    } else {
        PyArray1::from_vec(py, integers).reshape(shape)?.into_any()
    };
    (keys, PyArray1::from_vec(py, distances).reshape(shape)?).into_bound_py_any(py)
}

/// The hits of each query.
#[pyfunction]
pub fn search_many(
    searcher: &Searcher,
    field: &str,
    queries: &Bound<PyAny>,
    options: &Bound<PyDict>,
) -> PyResult<Vec<Hits>> {
    let (batch, mut all) = (Batch::new(searcher, field, queries, options)?, Vec::new());
    let searcher = &batch.view.searcher;
    batch.run(queries.py(), pivotry::Searcher::answer_batch, |layout, answer| {
        all.push(Hits::new(Found::Live { searcher: searcher.clone(), layout: layout.clone(), answer }));
    })?;
    Ok(all)
}

/// The labels of each query.
#[pyfunction]
pub fn label_batch<'py>(
    searcher: &Searcher,
    field: &str,
    queries: &Bound<'py, PyAny>,
    by: &str,
    by_distance: bool,
    options: &Bound<PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let (batch, mut all) = (Batch::new(searcher, field, queries, options)?, Vec::new());
    let vote = vote(by, by_distance);
    batch.run(queries.py(), |searcher, searches| searcher.label_batch(searches, vote), |_, labels| all.push(labels))?;
    documents::json(queries.py(), &all)
}

/// The labels of one search.
#[pyfunction]
pub fn label<'py>(
    searcher: &Searcher,
    near: Option<&Bound<PyAny>>,
    by: &str,
    by_distance: bool,
    options: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut asked = Asked::new(options.py(), near, Some(options))?;
    let labels = searcher.read_in_pool(options.py(), None, |View { searcher, extractors }| {
        anyhow::ensure!(asked.reranker.is_none(), "a vote takes no function as `rerank`");
        asked.meet(searcher.schema())?;
        let parts = Parts::new(&asked.question, &searcher, &extractors)?;
        Ok(searcher.label(&parts.search([])?, vote(by, by_distance))?)
    })?;
    documents::json(options.py(), &labels)
}

fn vote(field: &str, by_distance: bool) -> Vote<'_> {
    if by_distance { Vote::on(field).by_distance() } else { Vote::on(field) }
}
