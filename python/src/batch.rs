//! Many queries of one field, under one question.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pivotry::{Error, Interrupt, Key, KeyKind, Object, Search, Vote, f16};
use pivotry_tools::hosting::{ForField, Given, Layout, Parts, queries_in_a_chunk, similarity};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::errors::Blame::Query;
use crate::hits::{Found, Hits};
use crate::question::{Asked, given};
use crate::searcher::{Searcher, View};
use crate::{datum, distance, documents, work};

/// An array of hits has `k` columns, but no more than this or the number of documents.
const FEWEST_COLUMNS: usize = 1024;
/// Threads wait for each other after each chunk.
const QUERIES_A_THREAD: usize = 1024;

/// The rows of a matrix are read in place.
#[derive(FromPyObject)]
pub enum Queries<'py> {
    F32(PyReadonlyArray2<'py, f32>),
    F64(PyReadonlyArray2<'py, f64>),
    F16(PyReadonlyArray2<'py, f16>),
    U8(PyReadonlyArray2<'py, u8>),
    I8(PyReadonlyArray2<'py, i8>),
    Each(Bound<'py, PyList>),
}

enum Row<'a> {
    Vector(Object<'a>),
    Other(Given),
}

impl Queries<'_> {
    fn rows(&self, are_values: bool) -> Result<Vec<Row<'_>>> {
        fn rows<'a, T: numpy::Element>(matrix: &'a PyReadonlyArray2<T>) -> Result<Vec<Row<'a>>>
        where
            &'a [T]: Into<Object<'a>>,
        {
            anyhow::ensure!(matrix.is_c_contiguous(), "the matrix must be in row order");
            let (values, width) = (matrix.as_slice()?, matrix.shape()[1]);
            Ok((0..matrix.shape()[0]).map(|row| Row::Vector(values[row * width..][..width].into())).collect())
        }
        let other =
            |value| Ok(if are_values { Given::Held(distance::encode(&value)?) } else { given(datum::read(&value)?)? });
        match self {
            Self::F32(matrix) => rows(matrix),
            Self::F64(matrix) => rows(matrix),
            Self::F16(matrix) => rows(matrix),
            Self::U8(matrix) => rows(matrix),
            Self::I8(matrix) => rows(matrix),
            Self::Each(list) => list.iter().map(|value| other(value).map(Row::Other)).collect(),
        }
    }
}

pub struct Batch<'py> {
    view: View,
    asked: Asked,
    field: String,
    queries: Queries<'py>,
    are_values: bool,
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
            let (schema, limit) = (view.searcher.schema(), asked.question.limit());
            asked.meet(schema)?;
            if schema.draft().is_some() {
                asked.question.k = limit;
            } else {
                similarity(schema, field)?;
            }
            Ok(view)
        })?;
        let kind = view.searcher.schema().similarity(field);
        let (are_values, takes_rows) = (
            kind.is_some_and(distance::holds_values),
            kind.is_some_and(|kind| matches!(kind.kind(), pivotry::Kind::Vector | pivotry::Kind::Series)),
        );
        let queries = py.import("pivotry._data")?.call_method1("queries", (queries, takes_rows))?.extract()?;
        Ok(Self { view, asked, field: field.to_owned(), queries, are_values, threads })
    }

    /// Gives `answer` the searches a chunk at a time, and `take` what it makes of each.
    fn run<T>(
        &self,
        py: Python,
        answer: impl Fn(&pivotry::Searcher, &[Search]) -> pivotry::Result<Vec<T>> + Send + Sync,
        mut take: impl FnMut(&Arc<Layout>, T) + Send,
    ) -> PyResult<()> {
        let rows = self.queries.rows(self.are_values).map_err(|error| Query.raise(py, error))?;
        let (View { searcher, extractors }, question, field) = (&self.view, &self.asked.question, &self.field);
        work::run(py, Query, self.threads, || {
            let parts = Parts::new(question, searcher, extractors)?;
            let layout = Arc::new(Layout::new(question, &parts, searcher)?.with_strings());
            let size = queries_in_a_chunk(question, searcher, QUERIES_A_THREAD);
            for (chunk, first) in rows.chunks(size).zip((0..).step_by(size)) {
                let place = |number: usize| format!("query {} (counting from 0)", first + number);
                let made =
                    chunk.iter().enumerate().map(|(number, row)| match (row, searcher.schema().similarity(field)) {
                        (Row::Other(given), Some(kind)) => {
                            Interrupt::check()?;
                            given.objects(field, kind, extractors).with_context(|| place(number))
                        }
                        _ => Ok(Vec::new()),
                    });
                let made = made.collect::<Result<Vec<_>>>()?;
                let searches = chunk.iter().zip(&made).map(|(row, made)| match row {
                    Row::Vector(vector) => parts.search([vector]),
                    Row::Other(_) => parts.search(made),
                });
                let answers =
                    answer(searcher, &searches.collect::<Result<Vec<_>>>()?).map_err(|error| match error {
                        Error::InBatch { number, cause } => anyhow::Error::new(*cause).context(place(number)),
                        other => other.into(),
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
    let needs_k = || {
        Query.raise(py, anyhow::anyhow!("an array has rows of one length, so `radius` needs `k`; or use search_many"))
    };
    let limit = question.limit().ok_or_else(needs_k)?;
    let columns = if question.windows { limit.min(1 << 20) } else { limit.min(searcher.len().max(FEWEST_COLUMNS)) };
    let (mut integers, mut texts, mut distances) = (Vec::new(), Vec::new(), Vec::new());
    let are_texts = searcher.schema().key_kind() == KeyKind::Text && searcher.schema().draft().is_none();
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
