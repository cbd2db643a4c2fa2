//! Reading an index: one commit of it, or always the latest.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use pivotry::{Filter, Index, Search};
use pivotry_tools::hosting::{Extractors, Layout, Parts, Settings, distances, field_of_bare, stats_json};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::datum;
use crate::documents::{self, Documents};
use crate::errors::Blame::{Document, Query};
use crate::hits::{Found, Hits};
use crate::nearest::Nearest;
use crate::question::{Asked, Usual};
use crate::work::{self, Team, lock};

type Distances = Vec<(String, String)>;

/// The names and values of those among some optional arguments that are given.
macro_rules! given {
    ($($name:ident),*) => {{
        let mut given = Vec::new();
        $(if let Some(value) = $name {
            given.push((stringify!($name).trim_start_matches("r#"), value.clone().unbind()));
        })*
        given
    }};
}

/// One commit, and what makes objects for it.
#[derive(Clone)]
pub struct View {
    pub searcher: pivotry::Searcher,
    pub extractors: Arc<Extractors>,
}

/// It is had with the GIL, and [viewed](Self::view) without.
#[derive(Clone)]
pub enum Source {
    Commit(View),
    Latest(Arc<Opened>),
}

pub struct Opened {
    pub index: Index,
    process: u32,
    extractors: Mutex<Arc<Extractors>>,
}

impl Source {
    fn open(index: Index) -> Self {
        Self::Latest(Arc::new(Opened { index, process: work::process(), extractors: Mutex::default() }))
    }

    pub fn view(&self) -> Result<View> {
        let opened = match self {
            Self::Commit(view) => return Ok(view.clone()),
            Self::Latest(opened) => opened,
        };
        let searcher = opened.index.searcher()?;
        let extractors = lock(&opened.extractors).follow(searcher.schema()).clone();
        Ok(View { searcher, extractors })
    }

    fn searcher(&self) -> Result<pivotry::Searcher> {
        match self {
            Self::Commit(view) => Ok(view.searcher.clone()),
            Self::Latest(opened) => Ok(opened.index.searcher()?),
        }
    }
}

/// The native base of `pivotry.Searcher`.
#[pyclass(frozen, subclass, module = "pivotry._native")]
pub struct Searcher(Mutex<Source>);

#[derive(FromPyObject)]
enum Origin<'py> {
    Other(Bound<'py, Searcher>),
    Folder(PathBuf),
}

impl Searcher {
    /// A child opens the index anew, since a thread of its parent may have held a lock in it.
    pub fn source(&self, py: Python) -> PyResult<Source> {
        let source = lock(&self.0).clone();
        let Source::Latest(opened) = &source else { return Ok(source) };
        if opened.process == work::process() {
            return Ok(source);
        }
        let anew = Source::open(Index::inspect(opened.index.path()).map_err(|error| Query.raise(py, error))?);
        *lock(&self.0) = anew.clone();
        std::mem::forget(source);
        Ok(anew)
    }

    pub fn index(&self, py: Python) -> PyResult<Index> {
        match self.source(py)? {
            Source::Latest(opened) => Ok(opened.index.clone()),
            Source::Commit(_) => Err(Query.raise(py, pivotry::Error::Refused("a searcher has only one commit".into()))),
        }
    }

    /// Those that are in use, with their models. A damaged index has none, and can still be repaired.
    pub fn extractors(&self, py: Python) -> PyResult<Arc<Extractors>> {
        let source = self.source(py)?;
        work::here(py, Query, || Ok(source.view().map(|view| view.extractors).unwrap_or_default()))
    }

    /// Reads without the GIL, on this thread.
    pub fn read<T: Send>(&self, py: Python, work: impl FnOnce(View) -> Result<T> + Send) -> PyResult<T> {
        let source = self.source(py)?;
        work::here(py, Query, || work(source.view()?))
    }

    /// The same in a pool.
    pub fn read_in_pool<T: Send>(
        &self,
        py: Python,
        threads: Option<usize>,
        work: impl FnOnce(View) -> Result<T> + Send,
    ) -> PyResult<T> {
        let source = self.source(py)?;
        work::run(py, Query, threads, || work(source.view()?))
    }
}

#[pymethods]
impl Searcher {
    /// Follows the index in a folder, or keeps to the commit that another searcher has now, within a filter.
    /// A shard checks that against the fields that a request has gathered from all.
    #[new]
    #[pyo3(signature = (origin, restriction = None, among = None))]
    fn new(py: Python, origin: Origin, restriction: Option<&str>, among: Option<&[u8]>) -> PyResult<Self> {
        let source = match origin {
            Origin::Folder(path) => work::here(py, Query, || Ok(Source::open(Index::inspect(path)?)))?,
            Origin::Other(other) => other.get().read(py, |mut view| {
                if let Some(filter) = restriction.map(Filter::parse).transpose()? {
                    view.searcher = match among {
                        Some(request) => view.searcher.restricted_among(filter, &serde_json::from_slice(request)?)?,
                        None => view.searcher.restricted(filter)?,
                    };
                }
                Ok(Source::Commit(view))
            })?,
        };
        Ok(Self(Mutex::new(source)))
    }

    /// Finds documents by similarity, words and a filter, in any combination, and returns the best first.
    ///
    /// `near` maps similarity fields to their queries, or is the query itself if there is one such field. `text` is plain
    /// words, which only rank. `filter` is a query such as `"price:<40 AND brand:acme"`. `k` is 10, and `recall` 0.95,
    /// unless given; `exact` finds the true nearest. `SearchOptions` lists the other options.
    // With `**options`, Python would make a dict for every call.
    #[pyo3(signature = (
        near = None, *, k = None, recall = None, exact = false, text = None, filter = None, like = None, dislike = None,
        like_field = None, radius = None, offset = None, single_page = None, r#match = None, votes = None,
        text_fields = None, weight = None, fuse = None, rerank = None, candidates = None, group_by = None,
        distinct = None, facet = None, facet_values = None, windows = None, fields = None, snippets = None,
        explain = None, deadline = None
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn search(
        &self,
        py: Python,
        near: Option<&Bound<PyAny>>,
        k: Option<i64>,
        recall: Option<f64>,
        exact: bool,
        text: Option<String>,
        filter: Option<&str>,
        like: Option<&Bound<PyAny>>,
        dislike: Option<&Bound<PyAny>>,
        like_field: Option<&Bound<PyAny>>,
        radius: Option<&Bound<PyAny>>,
        offset: Option<&Bound<PyAny>>,
        single_page: Option<&Bound<PyAny>>,
        r#match: Option<&Bound<PyAny>>,
        votes: Option<&Bound<PyAny>>,
        text_fields: Option<&Bound<PyAny>>,
        weight: Option<&Bound<PyAny>>,
        fuse: Option<&Bound<PyAny>>,
        rerank: Option<&Bound<PyAny>>,
        candidates: Option<&Bound<PyAny>>,
        group_by: Option<&Bound<PyAny>>,
        distinct: Option<&Bound<PyAny>>,
        facet: Option<&Bound<PyAny>>,
        facet_values: Option<&Bound<PyAny>>,
        windows: Option<&Bound<PyAny>>,
        fields: Option<&Bound<PyAny>>,
        snippets: Option<&Bound<PyAny>>,
        explain: Option<&Bound<PyAny>>,
        deadline: Option<&Bound<PyAny>>,
    ) -> PyResult<Hits> {
        let usual = Usual { text, filter, k, recall, exact };
        let others = given! {
            like, dislike, like_field, radius, offset, single_page, r#match, votes, text_fields, weight, fuse, rerank,
            candidates, group_by, distinct, facet, facet_values, windows, fields, snippets, explain, deadline
        };
        if others.is_empty()
            && let Some(nearest) = near.and_then(Nearest::of)
        {
            let source = self.source(py)?;
            if let Some(found) = work::here(py, Query, || Ok(nearest.find(source.searcher()?, &usual)))? {
                return Ok(Hits::new(found));
            }
        }
        let others: Option<Bound<PyDict>> = (!others.is_empty()).then(|| others.into_py_dict(py)).transpose()?;
        let asked = Asked::new(py, near, others.as_ref())?.with_usual(usual);
        let asked = &mut asked.map_err(|error| Query.raise(py, error))?;
        let found = self.read(py, |view| {
            if work::process() == 0 || view.extractors.are_unused() {
                return answer(view, asked);
            }
            // Models use rayon.
            let team = Python::attach(|py| Team::hire(py, None))?;
            let found = team.pool.install(|| answer(view, asked));
            Python::attach(|_| team.release());
            found
        })?;
        Ok(Hits::new(found))
    }

    /// The document with this key as a dict that `add` takes back, or None. Its objects come back bit for bit.
    fn get<'py>(&self, py: Python<'py>, key: &Bound<PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let key = datum::key(key).map_err(|error| Query.raise(py, error))?;
        let (searcher, found) = self.read(py, |View { searcher, .. }| {
            let found = if searcher.is_empty() { None } else { searcher.get(key)? };
            Ok((searcher, found))
        })?;
        found.map(|found| documents::document(py, searcher.schema(), &found)).transpose()
    }

    /// Every document of one commit, as `get` gives it, in no set order.
    fn documents(&self, py: Python) -> PyResult<Documents> {
        self.read(py, |view| Ok(Documents::of(view.searcher)))
    }

    /// The number of documents that match a filter.
    fn count(&self, py: Python, filter: &str) -> PyResult<usize> {
        self.read(py, |view| Ok(view.searcher.count(Filter::parse(filter)?)?))
    }

    /// Counts and sizes, and what each segment's method chose, as `pivotry stats --json` gives them.
    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        documents::json(py, &self.read(py, |view| stats_json(&view.searcher.stats()?))?)
    }

    /// The text that a commit last recorded, such as a place in a log.
    #[getter]
    fn marker(&self, py: Python) -> PyResult<Option<String>> {
        self.read(py, |view| Ok(view.searcher.marker().map(str::to_owned)))
    }

    #[getter]
    fn _settings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        documents::json(py, &self.read(py, |view| Settings::json_of(&view.searcher))?)
    }

    /// The key's field, and each similarity field's distance.
    #[getter]
    fn _outline(&self, py: Python) -> PyResult<(Option<String>, Distances)> {
        self.read(py, |View { searcher, .. }| {
            Ok((searcher.schema().key_field().map(str::to_owned), distances(searcher.schema())?))
        })
    }

    #[getter]
    fn _path(&self, py: Python) -> PyResult<PathBuf> {
        Ok(self.index(py)?.path().to_owned())
    }

    /// The field that takes objects without a name.
    fn _field_of_bare(&self, py: Python, are_vectors: bool) -> PyResult<String> {
        let schema = self.read(py, |view| Ok(view.searcher.schema().clone()))?;
        field_of_bare(&schema, are_vectors).map_err(|error| Document.raise(py, error))
    }

    fn _set_filter_cache(&self, py: Python, bytes: usize) -> PyResult<()> {
        self.index(py).map(|index| index.set_filter_cache(bytes))
    }

    fn __len__(&self, py: Python) -> PyResult<usize> {
        self.read(py, |view| Ok(view.searcher.len()))
    }
}

fn answer(View { searcher, extractors }: View, asked: &mut Asked) -> Result<Found> {
    asked.meet(searcher.schema())?;
    let parts = Parts::new(&asked.question, &searcher, &extractors)?;
    let layout = Arc::new(Layout::new(&asked.question, &parts, &searcher)?.with_strings());
    let search = asked.reranker.iter().fold(parts.search([])?, |search: Search, (function, candidates)| {
        search.rerank_with(*candidates, |hits| {
            let found =
                Found::Live { searcher: searcher.clone(), layout: layout.clone(), answer: hits.to_vec().into() };
            let scores = |py: Python| -> PyResult<_> {
                function.bind(py).call1((Hits::new(found),))?.try_iter()?.map(|score| score?.extract()).collect()
            };
            Ok(Python::attach(scores)?)
        })
    });
    let answer = searcher.answer(&search)?;
    drop(search);
    drop(parts);
    Ok(Found::Live { searcher, layout, answer })
}
