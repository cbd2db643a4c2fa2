//! Keys, objects and documents on their way out.

use std::sync::Mutex;

use numpy::{PyArray1, PyArrayMethods};
use pivotry::{Document, Key, Object, Schema, Searcher, Similarity};
use pivotry_tools::hosting::{OWN_KEY, all_fields, objects_field};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyInt};
use serde::Serialize;
use serde_json::Value;

use crate::distance;
use crate::errors::Blame;
use crate::work::lock;

type Any<'py> = PyResult<Bound<'py, PyAny>>;

pub fn key<'py>(py: Python<'py>, key: &Key) -> Any<'py> {
    match key {
        Key::Integer(integer) => integer.into_bound_py_any(py),
        Key::Text(text) => text.into_bound_py_any(py),
    }
}

pub fn json<'py>(py: Python<'py>, value: &impl Serialize) -> Any<'py> {
    of_json(py, &serde_json::to_value(value).map_err(|error| Blame::Document.raise(py, error))?)
}

/// As `json.loads` would give it.
pub fn of_json<'py>(py: Python<'py>, value: &Value) -> Any<'py> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(truth) => truth.into_bound_py_any(py),
        Value::String(text) => text.into_bound_py_any(py),
        Value::Number(number) => match (number.as_i64(), number.as_str()) {
            (Some(integer), _) => integer.into_bound_py_any(py),
            (None, digits) if !digits.contains(['.', 'e', 'E']) => py.get_type::<PyInt>().call1((digits,)),
            (None, digits) => digits.parse().unwrap_or(f64::NAN).into_bound_py_any(py),
        },
        Value::Array(items) => {
            items.iter().map(|item| of_json(py, item)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::Object(members) => {
            let dict = PyDict::new(py);
            members.iter().try_for_each(|(name, member)| dict.set_item(name, of_json(py, member)?))?;
            Ok(dict.into_any())
        }
    }
}

/// As a record that `add` takes back.
pub fn document<'py>(py: Python<'py>, schema: &Schema, document: &Document) -> Any<'py> {
    let bare = schema.similarities().fold(document.clone(), |bare, (name, _)| bare.without_objects(name));
    let record = json(py, &all_fields(schema, &bare).map_err(|error| Blame::Document.raise(py, error))?)?;
    if let Some(own) = document.key().filter(|_| schema.key_field().is_none()) {
        record.set_item(OWN_KEY, key(py, own)?)?;
    }
    for (name, field) in schema.similarities() {
        let objects = document.objects(name).map(|one| object(py, one, field)).collect::<PyResult<Vec<_>>>()?;
        match &objects[..] {
            [] => {}
            [only] => record.set_item(objects_field(schema, name), only)?,
            _ => record.set_item(objects_field(schema, name), objects)?,
        }
    }
    Ok(record)
}

fn object<'py>(py: Python<'py>, object: &Object, field: &Similarity) -> Any<'py> {
    fn array<'py, T: numpy::Element>(py: Python<'py>, values: &[T]) -> Bound<'py, PyAny> {
        PyArray1::from_slice(py, values).into_any()
    }
    let pair =
        |members: [(&str, Bound<'py, PyAny>); 2]| Ok(PyDict::from_sequence(&members.into_pyobject(py)?)?.into_any());
    match object {
        Object::U8(bytes) if distance::holds_values(field) => distance::decode(py, bytes),
        Object::U8(bytes) if field.custom_name().is_some() => Ok(PyBytes::new(py, bytes).into_any()),
        Object::F32(values) => Ok(array(py, values)),
        Object::F16(values) => Ok(array(py, values)),
        Object::U8(values) => Ok(array(py, values)),
        Object::I8(values) => Ok(array(py, values)),
        Object::Text(text) => text.into_bound_py_any(py),
        Object::Integers(members) => members.as_ref().into_bound_py_any(py),
        Object::Strings(members) => members.as_ref().into_bound_py_any(py),
        Object::Sparse { indices, values } => pair([("indices", array(py, indices)), ("values", array(py, values))]),
        Object::Points { width, coordinates, weights } => {
            let shape = [coordinates.len() / (*width).max(1), *width];
            let points = PyArray1::from_slice(py, coordinates).reshape(shape)?.into_any();
            if weights.is_empty() { Ok(points) } else { pair([("points", points), ("weights", array(py, weights))]) }
        }
        _ => Ok(array(py, &object.to_f64s())),
    }
}

type Rest<'a> = Box<dyn Iterator<Item = pivotry::Result<Document<'static>>> + Send + 'a>;

self_cell::self_cell!(
    struct Cursor {
        owner: Searcher,
        #[not_covariant]
        dependent: Rest,
    }
);

/// The documents of one commit.
#[pyclass(frozen, module = "pivotry._native")]
pub struct Documents(Mutex<Cursor>);

impl Documents {
    pub fn of(searcher: Searcher) -> Self {
        Self(Mutex::new(Cursor::new(searcher, |searcher| Box::new(searcher.documents()))))
    }
}

#[pymethods]
impl Documents {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (schema, next) =
            lock(&self.0).with_dependent_mut(|searcher, rest| (searcher.schema().clone(), rest.next()));
        next.map(|next| document(py, &schema, &next.map_err(|error| Blame::Query.raise(py, error))?)).transpose()
    }
}
