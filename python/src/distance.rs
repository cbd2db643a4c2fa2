//! Distances that are written in Python.

use std::panic::resume_unwind;
use std::sync::Arc;

use pivotry::{CustomDistance, Error, Similarity};
use pivotry_tools::hosting::Datum;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Starts the name of a distance whose objects are Python's values, in the bytes that `pivotry._distances` gives them.
const OF_VALUES: &str = "python:";

struct Function {
    function: Py<PyAny>,
    is_metric: bool,
}

impl CustomDistance for Function {
    fn distance(&self, object: &[u8], query: &[u8]) -> f64 {
        let call =
            |py: Python| self.function.call1(py, (PyBytes::new(py, object), PyBytes::new(py, query)))?.extract(py);
        match Python::try_attach(call) {
            Some(Ok(distance)) => distance,
            Some(Err(raised)) => resume_unwind(Box::new(Error::Distance(Arc::<PyErr>::new(raised)))),
            None => resume_unwind(Box::new(Error::Stopped)),
        }
    }

    fn is_metric(&self) -> bool {
        self.is_metric
    }
}

/// Names a function of two objects' bytes, unless the name is taken.
#[pyfunction]
pub fn register_distance(name: String, function: Py<PyAny>, is_metric: bool) -> bool {
    pivotry::register_distance(name, Function { function, is_metric })
}

pub fn holds_values(field: &Similarity) -> bool {
    field.custom_name().is_some_and(|name| name.starts_with(OF_VALUES))
}

pub fn encode(value: &Bound<PyAny>) -> PyResult<Datum> {
    crate::datum::read_as(value, |value| value.py().import("pivotry._distances")?.call_method1("encode", (value,)))
}

pub fn decode<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    py.import("pivotry._distances")?.call_method1("decode", (PyBytes::new(py, bytes),))
}
