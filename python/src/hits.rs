//! Hits, whose fields are read only when they are asked for.

use std::sync::Arc;

use anyhow::Result;
use pivotry::{Answer, Searcher};
use pivotry_tools::hosting::{Layout, ShownAnswer};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyIterator, PyList, PySlice, PyType};
use serde_json::{Value, json};

use crate::errors::Blame::Query;
use crate::{datum, documents};

type Any<'py> = PyResult<Bound<'py, PyAny>>;

pub enum Found {
    Live {
        searcher: Searcher,
        layout: Arc<Layout>,
        answer: Answer,
    },
    /// In the command's JSON form, from another process.
    Shown(Value),
}

impl Found {
    fn len(&self) -> usize {
        match self {
            Self::Live { answer, .. } => answer.hits.len(),
            Self::Shown(answer) => answer["hits"].as_array().map_or(0, Vec::len),
        }
    }

    fn key<'py>(&self, py: Python<'py>, place: usize) -> Any<'py> {
        match self {
            Self::Live { answer, .. } => documents::key(py, &answer.hits[place].key),
            Self::Shown(answer) => documents::of_json(py, &answer["hits"][place]["key"]),
        }
    }

    fn distance(&self, place: usize) -> Option<f64> {
        match self {
            Self::Live { answer, .. } => Some(answer.hits[place].distance).filter(|distance| distance.is_finite()),
            Self::Shown(answer) => answer["hits"][place]["distance"].as_f64(),
        }
    }

    fn score(&self, place: usize) -> f64 {
        match self {
            Self::Live { answer, .. } => answer.hits[place].score,
            Self::Shown(answer) => answer["hits"][place]["score"].as_f64().unwrap_or(f64::NEG_INFINITY),
        }
    }

    fn shown<'py>(&self, py: Python<'py>, place: usize) -> Any<'py> {
        match self {
            Self::Live { searcher, layout, answer } => {
                documents::json(py, &layout.hit(searcher, &answer.hits[place]).map_err(|error| Query.raise(py, error))?)
            }
            Self::Shown(answer) => documents::of_json(py, &answer["hits"][place]),
        }
    }

    fn extra<'py>(&self, py: Python<'py>, name: &str) -> Any<'py> {
        let extra = |answer: &Value| documents::of_json(py, &answer[name]);
        match self {
            Self::Live { answer, .. } => extra(&json!(ShownAnswer::new(Vec::new(), answer))),
            Self::Shown(answer) => extra(answer),
        }
    }
}

/// A sequence of hits, best first. It keeps its commit open.
#[pyclass(frozen, sequence, module = "pivotry")]
pub struct Hits(Arc<Found>);

impl Hits {
    pub fn new(found: Found) -> Self {
        Self(Arc::new(found))
    }

    fn hit(&self, place: usize) -> Hit {
        Hit { found: self.0.clone(), place, shown: PyOnceLock::new() }
    }

    fn each<T>(&self, of: impl FnMut(usize) -> T) -> Vec<T> {
        (0..self.0.len()).map(of).collect()
    }

    fn table<'py>(&self, py: Python<'py>, library: &str) -> Any<'py> {
        py.import("pivotry._tables")?.call_method1("of_hits", (self.to_dicts(py)?, library))
    }
}

#[pymethods]
impl Hits {
    #[new]
    #[pyo3(signature = (hits, facets = None, explanation = None))]
    fn of_dicts(
        hits: &Bound<PyList>,
        facets: Option<&Bound<PyAny>>,
        explanation: Option<&Bound<PyAny>>,
    ) -> PyResult<Self> {
        let read = |part: Option<&Bound<PyAny>>| part.map(datum::json).transpose();
        let answer = || -> Result<_> {
            Ok(json!({"hits": datum::json(hits)?, "facets": read(facets)?, "explain": read(explanation)?}))
        };
        answer().map(|answer| Self::new(Found::Shown(answer))).map_err(|error| Query.raise(hits.py(), error))
    }

    /// Each hit's key.
    #[getter]
    fn keys<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        (0..self.0.len()).map(|place| self.0.key(py, place)).collect()
    }

    /// Each hit's distance.
    #[getter]
    fn distances(&self) -> Vec<Option<f64>> {
        self.each(|place| self.0.distance(place))
    }

    /// Each hit's score.
    #[getter]
    fn scores(&self) -> Vec<f64> {
        self.each(|place| self.0.score(place))
    }

    /// A list of {"value", "count"} for each field of the option `facet`, or None.
    #[getter]
    fn facets<'py>(&self, py: Python<'py>) -> Any<'py> {
        self.0.extra(py, "facets")
    }

    /// The plan and each stage's work, if the option `explain` asked for them.
    #[getter]
    fn explanation<'py>(&self, py: Python<'py>) -> Any<'py> {
        self.0.extra(py, "explain")
    }

    /// Each hit as `Hit.to_dict` gives it.
    fn to_dicts<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        (0..self.0.len()).map(|place| self.0.shown(py, place)).collect()
    }

    /// A pyarrow table of the keys, distances, scores and fields.
    fn to_arrow<'py>(&self, py: Python<'py>) -> Any<'py> {
        self.table(py, "pyarrow")
    }

    /// The same as a pandas frame.
    fn to_pandas<'py>(&self, py: Python<'py>) -> Any<'py> {
        self.table(py, "pandas")
    }

    /// The same as a Polars frame.
    fn to_polars<'py>(&self, py: Python<'py>) -> Any<'py> {
        self.table(py, "polars")
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __getitem__<'py>(&self, at: &Bound<'py, PyAny>) -> Any<'py> {
        let (py, count) = (at.py(), self.0.len());
        if at.is_instance_of::<PySlice>() {
            return PyList::new(py, self.each(|place| self.hit(place)))?.as_any().get_item(at);
        }
        let at: isize = at.extract()?;
        let place = usize::try_from(at).ok().or(count.checked_add_signed(at)).filter(|&place| place < count);
        self.hit(place.ok_or_else(|| PyIndexError::new_err(format!("there is no hit {at} among {count}")))?)
            .into_bound_py_any(py)
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(py, (0..self.0.len()).map(|place| self.hit(place)))?.try_iter()
    }

    fn __eq__(&self, other: &Bound<PyAny>) -> PyResult<bool> {
        let listed = |hits: &Self| PyList::new(other.py(), hits.each(|place| hits.hit(place)));
        match other.cast::<Self>() {
            Ok(hits) => listed(self)?.eq(listed(hits.get())?),
            Err(_) => listed(self)?.eq(other),
        }
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        const SHOWN: usize = 10;
        let hits =
            (0..self.0.len().min(SHOWN)).map(|place| self.hit(place).__repr__(py)).collect::<PyResult<Vec<_>>>()?;
        let more = self.0.len().checked_sub(SHOWN + 1).map(|more| format!(", and {} more", more + 1));
        Ok(format!("Hits([{}{}])", hits.join(", "), more.unwrap_or_default()))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Any<'py> {
        (PyType::new::<Self>(py), (self.to_dicts(py)?, self.facets(py)?, self.explanation(py)?)).into_bound_py_any(py)
    }
}

/// A document that a search found. `hit["name"]` is one of its fields.
#[pyclass(frozen, mapping, module = "pivotry")]
pub struct Hit {
    found: Arc<Found>,
    place: usize,
    shown: PyOnceLock<Py<PyAny>>,
}

impl Hit {
    fn member<'py>(&self, py: Python<'py>, name: &str) -> Any<'py> {
        let shown = self.shown.get_or_try_init(py, || self.found.shown(py, self.place).map(Bound::unbind))?;
        shown.bind(py).call_method1("get", (name,))
    }
}

#[pymethods]
impl Hit {
    #[new]
    fn of_dict(hit: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Hits::of_dicts(&PyList::new(hit.py(), [hit])?, None, None)?.hit(0))
    }

    /// The document's key.
    #[getter]
    fn key<'py>(&self, py: Python<'py>) -> Any<'py> {
        self.found.key(py, self.place)
    }

    /// The true distance. None without a similarity part, or if the document lacks its field.
    #[getter]
    fn distance(&self) -> Option<f64> {
        self.found.distance(self.place)
    }

    /// Rises with relevance.
    #[getter]
    fn score(&self) -> f64 {
        self.found.score(self.place)
    }

    /// The ordinary fields and the objects that are strings, or those that the option `fields` names.
    #[getter]
    fn fields<'py>(&self, py: Python<'py>) -> Any<'py> {
        self.member(py, "fields")
    }

    /// What each part of the search makes of it, if there are several parts or objects.
    #[getter]
    fn parts<'py>(&self, py: Python<'py>) -> Any<'py> {
        self.member(py, "parts")
    }

    /// The passages that have the words, if the option `snippets` asked for them.
    #[getter]
    fn snippets<'py>(&self, py: Python<'py>) -> Any<'py> {
        self.member(py, "snippets")
    }

    /// Which of its objects is nearest, from 0, if it has several.
    #[getter]
    fn object<'py>(&self, py: Python<'py>) -> Any<'py> {
        self.member(py, "object")
    }

    /// Where the window of a series starts, from 0.
    #[getter]
    fn offset<'py>(&self, py: Python<'py>) -> Any<'py> {
        self.member(py, "offset")
    }

    /// All of the above, as `pivotry search --json` gives a hit.
    fn to_dict<'py>(&self, py: Python<'py>) -> Any<'py> {
        self.found.shown(py, self.place)
    }

    fn __getitem__<'py>(&self, name: &Bound<'py, PyAny>) -> Any<'py> {
        self.fields(name.py())?.get_item(name)
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        self.to_dict(py)?.eq(other.to_dict(py)?)
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        let (distance, score) = (self.distance().into_bound_py_any(py)?, self.score().into_bound_py_any(py)?);
        Ok(format!("Hit(key={:?}, distance={distance:?}, score={score:?})", self.key(py)?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Any<'py> {
        (PyType::new::<Self>(py), (self.to_dict(py)?,)).into_bound_py_any(py)
    }
}
