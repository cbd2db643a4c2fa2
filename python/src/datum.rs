//! Python's values on their way in.

use anyhow::{Context, Result, ensure};
use numpy::{Element, PyArray1, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pivotry::{Key, Object, f16};
use pivotry_tools::hosting::Datum;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};
use serde_json::{Map, Value};

/// Deeper than the engine allows, so that its own message is the usual one. It also ends a list that holds itself.
const MAX_DEPTH: usize = 100;

/// A value that cannot be read is not an error yet, since only its reader knows the row and the field.
pub fn read(value: &Bound<PyAny>) -> PyResult<Datum> {
    read_as(value, |value| Ok(value.clone()))
}

/// The same for what `convert` makes of it.
pub fn read_as<'py>(
    value: &Bound<'py, PyAny>,
    convert: fn(&Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Datum> {
    let py = value.py();
    match convert(value).and_then(|value| nested(&value, 0)) {
        Err(error) if error.is_instance_of::<PyTypeError>(py) || error.is_instance_of::<PyValueError>(py) => {
            Ok(Datum::Unreadable(error.value(py).to_string()))
        }
        read => read,
    }
}

/// As JSON, for settings and options.
pub fn json(value: &Bound<PyAny>) -> Result<Value> {
    read(value)?.json()
}

/// The value of an option that is not `None`. NaN must not pass for that.
pub fn option(name: &str, value: &Bound<PyAny>) -> Result<Value> {
    let json = json(value).with_context(|| format!("`{name}`"))?;
    ensure!(!json.is_null(), "`{name}` cannot be {value}");
    Ok(json)
}

pub fn key(value: &Bound<PyAny>) -> Result<Key> {
    let key = match value.cast::<PyString>() {
        Ok(text) => text.to_str().ok().map(Key::from),
        Err(_) => value.extract().ok().filter(|_| !value.is_instance_of::<PyBool>()).map(Key::Integer),
    };
    key.ok_or_else(|| anyhow::anyhow!("a key is a string or a signed 64-bit integer, and {value:?} is neither"))
}

fn nested(value: &Bound<PyAny>, depth: usize) -> PyResult<Datum> {
    static PLAIN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if depth > MAX_DEPTH {
        return Err(PyValueError::new_err(format!("it is nested more than {MAX_DEPTH} deep")));
    }
    Ok(if let Ok(text) = value.cast::<PyString>() {
        Datum::Json(text.to_str()?.into())
    } else if let Ok(list) = value.cast_exact::<PyList>() {
        items(list, depth)?
    } else if let Ok(members) = value.cast_exact::<PyDict>() {
        sparse(members)?.map_or_else(|| object(members, depth), Ok)?
    } else if value.is_none() {
        Datum::Json(Value::Null)
    } else if let Ok(truth) = value.cast_exact::<PyBool>() {
        Datum::Json(truth.is_true().into())
    } else if value.is_exact_instance_of::<PyInt>() {
        let wide = || value.to_string().parse().map_err(|_| PyValueError::new_err("the integer has too many digits"));
        Datum::Json(value.extract::<i64>().map(Value::from).or_else(|_| wide())?)
    } else if let Ok(number) = value.cast::<PyFloat>() {
        Datum::number(number.value())
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        Datum::Bytes(bytes.as_bytes().to_vec())
    } else if let Some(vector) = vector(value) {
        Datum::Vector(vector)
    } else if let Some(truths) = truths(value)? {
        Datum::Truths(truths)
    } else {
        nested(&PLAIN.import(value.py(), "pivotry._values", "plain")?.call1((value,))?, depth + 1)?
    })
}

fn items(list: &Bound<PyList>, depth: usize) -> PyResult<Datum> {
    let floats =
        || list.iter().map(|item| Some(item.cast_exact::<PyFloat>().ok()?.value())).collect::<Option<Vec<_>>>();
    let integer = |item: Bound<PyAny>| item.cast_exact::<PyInt>().ok()?.extract::<i64>().ok();
    let integers = || list.iter().map(integer).collect::<Option<Vec<_>>>();
    match floats().map(Object::from).or_else(|| integers().map(Object::from)).filter(|_| !list.is_empty()) {
        Some(vector) => Ok(Datum::Vector(vector)),
        None => list.iter().map(|item| nested(&item, depth + 1)).collect::<PyResult<_>>().map(Datum::List),
    }
}

fn object(members: &Bound<PyDict>, depth: usize) -> PyResult<Datum> {
    let member = |(name, value)| {
        let value = nested(&value, depth + 1)?.json().map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok((field_name(&name)?, value))
    };
    Ok(Datum::Json(members.copy()?.iter().map(member).collect::<PyResult<Map<_, _>>>()?.into()))
}

pub fn field_name(name: &Bound<PyAny>) -> PyResult<String> {
    name.extract().map_err(|_| PyTypeError::new_err(format!("a field's name is a string, and {name:?} is not")))
}

/// One that has the types of an index. Any other goes by way of its JSON form.
fn sparse(members: &Bound<PyDict>) -> PyResult<Option<Datum>> {
    let py = members.py();
    let (indices, values) = (members.get_item(intern!(py, "indices"))?, members.get_item(intern!(py, "values"))?);
    let parts = indices.zip(values).filter(|_| members.len() == 2);
    Ok(parts.and_then(|(indices, values)| Some(Datum::Vector(Object::sparse(copied(&indices)?, copied(&values)?)))))
}

pub fn vector(value: &Bound<PyAny>) -> Option<Object<'static>> {
    (copied::<f32>(value).map(Object::from))
        .or_else(|| copied::<f64>(value).map(Object::from))
        .or_else(|| copied::<u8>(value).map(Object::from))
        .or_else(|| copied::<f16>(value).map(Object::from))
        .or_else(|| copied::<i8>(value).map(Object::from))
        .or_else(|| copied::<i64>(value).map(Object::from))
}

/// By way of bytes, since NumPy's booleans may hold any.
fn truths(value: &Bound<PyAny>) -> PyResult<Option<Vec<bool>>> {
    if !value.is_exact_instance_of::<PyUntypedArray>() || !value.is_instance_of::<PyArray1<bool>>() {
        return Ok(None);
    }
    let bytes = value.call_method0("tobytes")?;
    Ok(Some(bytes.cast::<PyBytes>()?.as_bytes().iter().map(|&byte| byte != 0).collect()))
}

/// A subclass may mean more than its bytes, as a masked array does.
fn copied<T: Element + Copy>(value: &Bound<PyAny>) -> Option<Vec<T>> {
    value.cast_exact::<PyUntypedArray>().ok().filter(|array| array.is_c_contiguous() && array.is_aligned())?;
    value.cast::<PyArray1<T>>().ok()?.to_vec().ok()
}
