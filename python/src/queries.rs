//! The queries of a batch.

use anyhow::{Context, Result, ensure};
use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pivotry::{Interrupt, Kind, Object, Schema, Search, f16};
use pivotry_tools::hosting::{Given, Parts};
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::errors::Blame::Query;
use crate::question::given;
use crate::searcher::View;
use crate::{datum, distance};

pub struct Queries<'py> {
    given: Form<'py>,
    /// Whether they are for a distance in Python.
    are_values: bool,
}

/// The rows of a matrix are read in place.
#[derive(FromPyObject)]
enum Form<'py> {
    F32(PyReadonlyArray2<'py, f32>),
    F64(PyReadonlyArray2<'py, f64>),
    F16(PyReadonlyArray2<'py, f16>),
    U8(PyReadonlyArray2<'py, u8>),
    I8(PyReadonlyArray2<'py, i8>),
    Each(Bound<'py, PyList>),
}

pub enum Row<'a> {
    Vector(Object<'a>),
    Other(Given),
}

impl<'py> Queries<'py> {
    pub fn new(queries: &Bound<'py, PyAny>, schema: &Schema, field: &str) -> PyResult<Self> {
        let (py, field) = (queries.py(), schema.similarity(field));
        let takes_rows = field.is_some_and(|field| matches!(field.kind(), Kind::Vector | Kind::Series));
        let given = py.import("pivotry._data")?.call_method1("queries", (queries, takes_rows))?.extract()?;
        Ok(Self { given, are_values: field.is_some_and(distance::holds_values) })
    }

    pub fn rows(&self, py: Python) -> PyResult<Vec<Row<'_>>> {
        let other = |value| {
            if self.are_values { Ok(Given::Held(distance::encode(&value)?)) } else { given(datum::read(&value)?) }
        };
        let rows = match &self.given {
            Form::F32(matrix) => rows_of(matrix),
            Form::F64(matrix) => rows_of(matrix),
            Form::F16(matrix) => rows_of(matrix),
            Form::U8(matrix) => rows_of(matrix),
            Form::I8(matrix) => rows_of(matrix),
            Form::Each(list) => list.iter().map(|value| other(value).map(Row::Other)).collect(),
        };
        rows.map_err(|error| Query.raise(py, error))
    }
}

fn rows_of<'a, T: numpy::Element>(matrix: &'a PyReadonlyArray2<T>) -> Result<Vec<Row<'a>>>
where
    &'a [T]: Into<Object<'a>>,
{
    ensure!(matrix.is_c_contiguous(), "the matrix must be in row order");
    let (values, width) = (matrix.as_slice()?, matrix.shape()[1]);
    Ok((0..matrix.shape()[0]).map(|row| Row::Vector(values[row * width..][..width].into())).collect())
}

pub fn place(number: usize) -> String {
    format!("query {number} (counting from 0)")
}

/// Gives `answer` the search for each of some rows, of which the first has the number `first`.
pub fn with_searches<T>(
    View { searcher, extractors }: &View,
    (parts, field): (&Parts, &str),
    (rows, first): (&[Row], usize),
    answer: impl FnOnce(&[Search]) -> Result<T>,
) -> Result<T> {
    let made = rows.iter().zip(first..).map(|(row, number)| match (row, searcher.schema().similarity(field)) {
        (Row::Other(given), Some(kind)) => {
            Interrupt::check()?;
            given.objects(field, kind, extractors).with_context(|| place(number))
        }
        _ => Ok(Vec::new()),
    });
    let made = made.collect::<Result<Vec<_>>>()?;
    let searches = rows.iter().zip(&made).map(|(row, made)| match row {
        Row::Vector(vector) => parts.search([vector]),
        Row::Other(_) => parts.search(made),
    });
    answer(&searches.collect::<Result<Vec<_>>>()?)
}
