//! One search over several indexes. Messages are JSON, and `pivotry._shards` has the caller carry them.

use std::path::PathBuf;

use anyhow::Result;
use pivotry::shards::{Gathered, Reply, Request, gather};
use pivotry::{Answer, Error, KeyKind};
use pivotry_tools::hosting::{ForField, Layout, Parts, ShownAnswer};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::errors::Blame::Query;
use crate::hits::{Found, Hits};
use crate::queries::{Queries, with_searches};
use crate::question::Asked;
use crate::searcher::{Searcher, View};
use crate::{documents, work};

/// A reply, the number of its shard's documents, whether their keys are texts, and `k`.
type Served = (Vec<u8>, usize, bool, Option<usize>);

/// A shard's reply in a search for hits.
#[pyfunction]
pub fn serve_hits(
    searcher: &Searcher,
    request: &[u8],
    near: Option<&Bound<PyAny>>,
    options: &Bound<PyDict>,
) -> PyResult<Served> {
    let mut asked = Asked::new(options.py(), near, Some(options))?;
    searcher.read(options.py(), |View { searcher, extractors }| {
        serve(&searcher, &mut asked, request, |asked, request| {
            let parts = Parts::on_shard(&asked.question, &searcher, &extractors, request)?;
            let layout = Layout::new(&asked.question, &parts, &searcher)?.with_strings();
            let reply = searcher.serve(&[parts.search([])?], request)?;
            let shown = |hit| anyhow::Ok(serde_json::value::to_raw_value(&layout.hit(&searcher, &hit)?)?);
            Ok(serde_json::to_vec(&reply.show(shown)?)?)
        })
    })
}

/// A shard's reply in a batch, which shows only distances.
#[pyfunction]
pub fn serve_batch(
    searcher: &Searcher,
    request: &[u8],
    near: Option<&Bound<PyAny>>,
    options: &Bound<PyDict>,
    batch: (String, Bound<PyAny>, Option<usize>),
) -> PyResult<Served> {
    let (py, (field, queries, threads)) = (options.py(), batch);
    let mut asked = Asked::new(py, near, Some(options))?;
    asked.question.queries = Some(ForField { field: field.clone(), value: PathBuf::new() });
    let view = &searcher.read(py, Ok)?;
    let View { searcher, extractors } = view;
    let queries = Queries::new(&queries, searcher.schema(), &field)?;
    let rows = queries.rows(py)?;
    work::run(py, Query, threads, || {
        serve(searcher, &mut asked, request, |asked, request| {
            let parts = Parts::on_shard(&asked.question, searcher, extractors, request)?;
            with_searches(view, (&parts, &field), (&rows, 0), |searches| {
                let reply = searcher.serve(searches, request)?.show(|hit| Ok::<_, Error>(hit.distance.to_bits()))?;
                Ok(serde_json::to_vec(&reply)?)
            })
        })
    })
}

fn serve(
    searcher: &pivotry::Searcher,
    asked: &mut Asked,
    request: &[u8],
    reply: impl FnOnce(&Asked, &Request) -> Result<Vec<u8>>,
) -> Result<Served> {
    let schema = searcher.schema();
    asked.meet(schema)?;
    let reply = reply(asked, &serde_json::from_slice(request)?)?;
    Ok((reply, searcher.len(), schema.key_kind() == KeyKind::Text, asked.question.limit()))
}

/// `ask` takes a request, and returns the replies of [`serve_hits`].
#[pyfunction]
pub fn gather_hits(ask: &Bound<PyAny>) -> PyResult<Hits> {
    let (mut answer, mut hits) = (Answer::from(Vec::new()), Vec::new());
    for gathered in rounds::<Value>(ask)? {
        answer.facets = gathered.facets;
        hits.extend(gathered.hits.into_iter().map(|(_, hit)| hit));
    }
    let mut shown = json!(ShownAnswer::new(Vec::new(), &answer));
    shown["hits"] = hits.into();
    Ok(Hits::new(Found::Shown(shown)))
}

/// The number of each query's hits, and the keys and distances of them all.
type Flat<'py> = (Vec<usize>, Vec<Bound<'py, PyAny>>, Vec<f64>);

/// `ask` takes a request, and returns the replies of [`serve_batch`].
#[pyfunction]
pub fn gather_batch<'py>(ask: &Bound<'py, PyAny>) -> PyResult<Flat<'py>> {
    let answers = rounds::<u64>(ask)?;
    let hits = || answers.iter().flat_map(|answer| &answer.hits);
    let keys = hits().map(|(key, _)| documents::key(ask.py(), key)).collect::<PyResult<_>>()?;
    let distances = hits().map(|&(_, bits)| f64::from_bits(bits)).collect();
    Ok((answers.iter().map(|answer| answer.hits.len()).collect(), keys, distances))
}

fn rounds<T: DeserializeOwned + Send>(ask: &Bound<PyAny>) -> PyResult<Vec<Gathered<T>>> {
    let (py, ask) = (ask.py(), ask.as_unbound());
    let round = |request: &Request| -> Result<Vec<Reply<T>>> {
        let request = serde_json::to_vec(request)?;
        let replies: Vec<PyBackedBytes> =
            Python::attach(|py| ask.call1(py, (PyBytes::new(py, &request),))?.extract(py))?;
        replies.iter().map(|reply| Ok(serde_json::from_slice(reply)?)).collect()
    };
    py.detach(|| gather(round)).map_err(|error| Query.raise(py, error))
}
