//! Pairs, groups and reverse neighbours.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::Result;
use numpy::PyArray1;
use pivotry::{Hit, Interrupt, Key, KeyKind};
use pivotry_tools::hosting::{Pairing, similarity};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::Value;

use crate::errors::Blame::Query;
use crate::hits::{Found, Hits};
use crate::question::Asked;
use crate::searcher::{Searcher, View};
use crate::{datum, documents, work};

/// Two sides, and what makes a document another's neighbour.
#[pyclass(frozen, module = "pivotry._native")]
pub struct Join {
    left: View,
    right: Option<View>,
    pairing: Pairing,
    threads: Option<usize>,
}

impl Join {
    fn right(&self) -> &View {
        self.right.as_ref().unwrap_or(&self.left)
    }

    fn run<T: Send + Default>(
        &self,
        py: Python,
        work: impl FnOnce(&pivotry::Searcher, &pivotry::Join) -> Result<T> + Send,
    ) -> PyResult<T> {
        work::run(py, Query, self.threads, || {
            let join = self.pairing.join(&self.left.searcher, self.right.as_ref().map(|right| &right.searcher))?;
            if [&self.left, self.right()].iter().any(|side| side.searcher.schema().draft().is_some()) {
                return Ok(T::default());
            }
            let watcher = |_, _| Interrupt::check().map_or(ControlFlow::Break(()), ControlFlow::Continue);
            work(&self.left.searcher, &join.watch(watcher))
        })
    }

    fn hits(&self, hits: Vec<Hit>) -> Hits {
        let layout = Arc::new(self.pairing.layout().with_strings());
        Hits::new(Found::Live { searcher: self.left.searcher.clone(), layout, answer: hits.into() })
    }
}

#[pymethods]
impl Join {
    #[new]
    fn new(left: &Searcher, right: Option<&Searcher>, options: &Bound<PyDict>) -> PyResult<Self> {
        let py = options.py();
        let threads = options.call_method1("pop", ("threads", py.None()))?.extract()?;
        let read = || -> Result<_> {
            let given = options.iter().filter(|(_, value)| !value.is_none()).map(|(name, value)| {
                let name = name.to_string();
                datum::option(&name, &value).map(|value| (name, value))
            });
            let pairing: Pairing = serde_path_to_error::deserialize(Value::Object(given.collect::<Result<_>>()?))?;
            pairing.check()?;
            Ok(pairing)
        };
        let pairing = read().map_err(|error| Query.raise(py, error))?;
        let (left, right) = (left.read(py, Ok)?, right.map(|right| right.read(py, Ok)).transpose()?);
        Ok(Self { left, right, pairing, threads })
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
        let sides = (array(left, &self.left)?, array(right, self.right())?);
        (sides.0, sides.1, PyArray1::from_vec(py, distances)).into_bound_py_any(py)
    }

    fn groups(&self, py: Python) -> PyResult<Vec<Hits>> {
        let groups = self.run(py, |searcher, join| Ok(searcher.groups(join)?))?;
        Ok(groups.into_iter().map(|hits| self.hits(hits)).collect())
    }

    /// For each object, or with `are_keys` each document, those that have it among their neighbours.
    fn reverse(&self, py: Python, sought: Vec<Bound<PyAny>>, are_keys: bool) -> PyResult<Vec<Hits>> {
        let View { searcher: right, extractors } = self.right();
        let (mut keys, mut objects) = (Vec::new(), Vec::new());
        for one in &sought {
            if are_keys {
                keys.push(datum::key(one).map_err(|error| Query.raise(py, error))?);
            } else {
                objects.push(Asked::of_object(one)?);
            }
        }
        let mut found: Vec<Vec<Hit>> = self.run(py, |searcher, join| {
            let (reverse, [_, field]) =
                (searcher.reverse(join)?, &self.pairing.compared(searcher.schema(), right.schema())?);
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
