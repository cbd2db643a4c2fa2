//! Pairs, groups and reverse neighbours.

use std::sync::Arc;

use anyhow::{Result, bail};
use numpy::PyArray1;
use pivotry::{Filter, Hit, Interrupt, Key, KeyKind};
use pivotry_tools::hosting::{Layout, only_similarity_field, similarity};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use serde::Deserialize;

use crate::errors::Blame::Query;
use crate::hits::{Found, Hits};
use crate::question::Asked;
use crate::searcher::{Searcher, View};
use crate::{datum, documents, work};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    field: Option<String>,
    right_field: Option<String>,
    k: Option<std::num::NonZeroUsize>,
    radius: Option<f64>,
    recall: Option<f64>,
    exact: Option<bool>,
    filter: Option<String>,
    left_filter: Option<String>,
    right_filter: Option<String>,
    directed: Option<bool>,
    fields: Option<Vec<String>>,
    threads: Option<usize>,
}

/// Two sides, and what makes a document another's neighbour.
#[pyclass(frozen, module = "pivotry._native")]
pub struct Join {
    left: View,
    right: Option<View>,
    options: Options,
}

impl Join {
    fn field(&self) -> Result<&str> {
        self.options.field.as_deref().map_or_else(|| only_similarity_field(self.left.searcher.schema(), "`field`"), Ok)
    }

    /// `None` if a side has had no document yet.
    fn request(&self) -> Result<Option<pivotry::Join>> {
        type Step<T> = fn(pivotry::Join, T) -> pivotry::Join;
        let Options { right_field, k, radius, recall, exact, filter, left_filter, right_filter, directed, .. } =
            &self.options;
        if k.is_none() && radius.is_none() {
            bail!("give `k`, `radius` or both");
        }
        if *exact == Some(true) && recall.is_some() {
            bail!("`exact` takes no `recall`");
        }
        if self.right.iter().chain([&self.left]).any(|side| side.searcher.schema().draft().is_some()) {
            return Ok(None);
        }
        let mut join = pivotry::Join::nearest(self.field()?, k.map_or(usize::MAX, usize::from));
        join = radius.iter().copied().fold(join, pivotry::Join::radius);
        join = recall.or((*exact == Some(true)).then_some(1.0)).into_iter().fold(join, pivotry::Join::recall);
        join = right_field.iter().fold(join, pivotry::Join::right_field);
        join = self.right.iter().fold(join, |join, right| join.with(&right.searcher));
        let filters: [(_, Step<Filter>); 3] = [
            (filter, pivotry::Join::filter),
            (left_filter, pivotry::Join::left_filter),
            (right_filter, pivotry::Join::right_filter),
        ];
        for (text, step) in filters {
            join = text.as_deref().map(Filter::parse).transpose()?.into_iter().fold(join, step);
        }
        let join = if *directed == Some(true) { join.directed() } else { join };
        let watcher = |_, _| {
            if Interrupt::check().is_ok() {
                std::ops::ControlFlow::Continue(())
            } else {
                std::ops::ControlFlow::Break(())
            }
        };
        Ok(Some(join.watch(watcher)))
    }

    fn run<T: Send + Default>(
        &self,
        py: Python,
        work: impl FnOnce(&pivotry::Searcher, &pivotry::Join) -> Result<T> + Send,
    ) -> PyResult<T> {
        work::run(py, Query, self.options.threads, || {
            self.request()?.map_or_else(|| Ok(T::default()), |join| work(&self.left.searcher, &join))
        })
    }

    fn hits(&self, hits: Vec<Hit>) -> Hits {
        let layout = Arc::new(Layout::of_distances(self.options.fields.clone()).with_strings());
        Hits::new(Found::Live { searcher: self.left.searcher.clone(), layout, answer: hits.into() })
    }
}

#[pymethods]
impl Join {
    #[new]
    fn new(left: &Searcher, right: Option<&Searcher>, options: &Bound<PyAny>) -> PyResult<Self> {
        let py = options.py();
        let read = || Result::<_>::Ok(serde_path_to_error::deserialize(datum::json(options)?)?);
        let options = read().map_err(|error| Query.raise(py, error))?;
        Ok(Self { left: left.read(py, Ok)?, right: right.map(|right| right.read(py, Ok)).transpose()?, options })
    }

    /// Arrays of the left keys, the right keys and the distances.
    fn pairs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (left, right, distances): (Vec<_>, Vec<_>, Vec<_>) = self.run(py, |searcher, join| {
            searcher.join(join)?.map(|pair| Ok(pair.map(|pair| (pair.left, pair.right, pair.distance))?)).collect()
        })?;
        let array = |keys: Vec<Key>, side: &View| -> PyResult<_> {
            if side.searcher.schema().key_kind() == KeyKind::Text {
                let texts = keys.iter().map(|key| documents::key(py, key).map(Bound::unbind));
                return Ok(PyArray1::from_vec(py, texts.collect::<PyResult<_>>()?).into_any());
            }
            let integer = |key| if let Key::Integer(integer) = key { Some(integer) } else { None };
            Ok(PyArray1::from_iter(py, keys.into_iter().filter_map(integer)).into_any())
        };
        let sides = (array(left, &self.left)?, array(right, self.right.as_ref().unwrap_or(&self.left))?);
        (sides.0, sides.1, PyArray1::from_vec(py, distances)).into_bound_py_any(py)
    }

    fn groups(&self, py: Python) -> PyResult<Vec<Hits>> {
        let groups = self.run(py, |searcher, join| Ok(searcher.groups(join)?))?;
        Ok(groups.into_iter().map(|hits| self.hits(hits)).collect())
    }

    /// For each object, or with `are_keys` each document, those that have it among their neighbours.
    fn reverse(&self, py: Python, sought: Vec<Bound<PyAny>>, are_keys: bool) -> PyResult<Vec<Hits>> {
        let View { searcher: right, extractors } = self.right.as_ref().unwrap_or(&self.left);
        let (mut keys, mut objects) = (Vec::new(), Vec::new());
        for one in &sought {
            if are_keys {
                keys.push(datum::key(one).map_err(|error| Query.raise(py, error))?);
            } else {
                objects.push(Asked::of_object(one)?);
            }
        }
        let mut found: Vec<Vec<Hit>> = self.run(py, |searcher, join| {
            let (reverse, field) =
                (searcher.reverse(join)?, self.options.right_field.as_deref().map_or_else(|| self.field(), Ok)?);
            let near = |asked: &mut Asked| {
                let given = asked.object_in(right.schema(), field)?;
                Ok(reverse.near_any(given.objects(field, similarity(right.schema(), field)?, extractors)?)?)
            };
            keys.iter().map(|key| Ok(reverse.like(key)?)).chain(objects.iter_mut().map(near)).collect()
        })?;
        found.resize(sought.len(), Vec::new());
        Ok(found.into_iter().map(|hits| self.hits(hits)).collect())
    }
}
