//! What is done to an index's folder without a writer at hand.

use std::ffi::OsString;
use std::path::PathBuf;

use pivotry::{Index, Kind};
use pivotry_tools::hosting::{self, Settings};
use pyo3::prelude::*;

use crate::errors::Blame::{Query, Schema};
use crate::searcher::Searcher;
use crate::{datum, documents, work};

#[pyfunction]
pub fn exists(path: PathBuf) -> bool {
    Index::exists(path)
}

#[pyfunction]
pub fn create(path: PathBuf, settings: &Bound<PyAny>) -> PyResult<()> {
    let json = datum::json(settings);
    work::run(settings.py(), Schema, None, || Settings::from_json(json?)?.create(&path).map(drop))
}

/// How many lists deep one object of this distance is.
#[pyfunction]
pub fn depth_of_one(py: Python, distance: &str) -> PyResult<f64> {
    Ok(match hosting::kind_in_records(distance).map_err(|error| Schema.raise(py, error))? {
        Kind::Text | Kind::Tree => 0.0,
        Kind::Points => 2.0,
        Kind::Bytes => f64::INFINITY,
        _ => 1.0,
    })
}

/// Refuses an index that contradicts the settings, and gives it the fields that it lacks.
#[pyfunction]
pub fn require(index: &Searcher, settings: &Bound<PyAny>) -> PyResult<()> {
    let (index, json) = (index.index(settings.py())?, datum::json(settings));
    work::run(settings.py(), Schema, None, || Settings::from_json(json?)?.apply_to(&index))
}

#[pyfunction]
pub fn check(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyAny>> {
    documents::json(py, &work::run(py, Query, None, || Ok(Index::check_folder(path)?))?)
}

#[pyfunction]
pub fn backup(py: Python, index: &Searcher, destination: PathBuf) -> PyResult<()> {
    let index = index.index(py)?;
    work::run(py, Query, None, || Ok(index.backup(destination)?))
}

/// Runs a command in this process, which has Python's distances, and returns its JSON.
#[pyfunction]
pub fn command(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<Bound<'_, PyAny>> {
    documents::json(py, &work::run(py, Query, None, || hosting::run(arguments))?)
}
