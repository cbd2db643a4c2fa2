//! Tables, arrays and dicts as the chunks that the loader reads.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float16Type, UInt16Type};
use arrow_array::{
    Array, ArrayRef, FixedSizeListArray, LargeListArray, RecordBatch, RecordBatchOptions, RecordBatchReader,
    StructArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{Field, Schema};
use pivotry_tools::hosting::{Chunk, Datum};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3_arrow::PyArray;
use pyo3_arrow::input::{AnyArray, AnyRecordBatch};

use crate::errors::Blame::Document;
use crate::{datum, distance, work};

/// Columns that share the memory of what they were made from.
#[pyclass(frozen, module = "pivotry._native")]
pub struct Table(RecordBatch);

impl Table {
    fn of(py: Python, name: &str, array: Result<ArrayRef>) -> PyResult<Self> {
        let batch = array.and_then(|array| Ok(RecordBatch::try_from_iter([(name, array)])?));
        batch.map(Self).map_err(|error| Document.raise(py, error))
    }
}

#[pymethods]
impl Table {
    /// The batches of anything that has Arrow's interface for tables.
    #[staticmethod]
    fn batches(table: AnyRecordBatch) -> PyResult<Batches> {
        Ok(Batches(Mutex::new(table.into_reader()?)))
    }

    /// One column, from anything that has Arrow's interface for arrays.
    #[staticmethod]
    fn of_arrow(py: Python, name: &str, column: AnyArray) -> PyResult<Self> {
        let (chunks, field) = column.into_chunked_array()?.into_inner();
        let whole = match &Vec::from_iter(chunks.iter().map(AsRef::as_ref))[..] {
            [] => Ok(arrow_array::new_empty_array(field.data_type())),
            chunks => arrow_select::concat::concat(chunks),
        };
        Self::of(py, name, whole.map_err(Into::into))
    }

    /// One column, from numbers in row order. Half floats come as their bits, which the buffer's reader knows.
    #[staticmethod]
    fn of_numbers(py: Python, name: &str, numbers: PyArray, are_halves: bool) -> PyResult<Self> {
        let array = numbers.array().clone();
        Self::of(py, name, if are_halves { as_halves(&array) } else { Ok(array) })
    }

    /// One column of sparse vectors, from the parts of a CSR matrix.
    #[staticmethod]
    fn of_sparse(py: Python, name: &str, starts: Vec<i64>, indices: PyArray, values: PyArray) -> PyResult<Self> {
        let make = || -> Result<ArrayRef> {
            anyhow::ensure!(starts.first() >= Some(&0) && starts.is_sorted(), "the matrix's rows are out of order");
            let offsets = OffsetBuffer::<i64>::new(starts.into());
            let lists = [("indices", indices), ("values", values)].map(|(name, items)| {
                let item = Arc::new(Field::new_list_field(items.array().data_type().clone(), false));
                Ok((
                    name,
                    Arc::new(LargeListArray::try_new(item, offsets.clone(), items.array().clone(), None)?) as ArrayRef,
                ))
            });
            Ok(Arc::new(StructArray::try_from(lists.into_iter().collect::<Result<Vec<_>>>()?)?))
        };
        Self::of(py, name, make())
    }

    /// The rows from `start` to before `end`, of those that there are.
    fn rows(&self, start: usize, end: usize) -> Self {
        let end = end.min(self.0.num_rows());
        Self(self.0.slice(start.min(end), end.saturating_sub(start)))
    }

    fn __len__(&self) -> usize {
        self.0.num_rows()
    }
}

fn as_halves(array: &ArrayRef) -> Result<ArrayRef> {
    let Some(rows) = array.as_fixed_size_list_opt() else {
        let bits = array.as_primitive_opt::<UInt16Type>().ok_or_else(|| anyhow::anyhow!("half floats have 16 bits"))?;
        let halves = bits.values().inner().clone().into();
        return Ok(Arc::new(arrow_array::PrimitiveArray::<Float16Type>::new(halves, None)));
    };
    let values = as_halves(rows.values())?;
    let item = Arc::new(Field::new_list_field(values.data_type().clone(), false));
    Ok(Arc::new(FixedSizeListArray::try_new(item, rows.value_length(), values, None)?))
}

#[pyclass(frozen, module = "pivotry._native")]
pub struct Batches(Mutex<Box<dyn RecordBatchReader + Send>>);

#[pymethods]
impl Batches {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<Table>> {
        let batch = py.detach(|| work::lock(&self.0).next());
        batch.map(|batch| batch.map(Table).map_err(|error| Document.raise(py, error))).transpose()
    }
}

/// Reads what `pivotry._data` yields: tables side by side, and perhaps a dict for each of their rows.
///
/// The fields `of_values` are those of Python's distances.
pub fn chunk(parts: &Bound<PyAny>, of_values: &[String]) -> Result<Chunk> {
    let (tables, records): (Vec<Bound<Table>>, Option<Vec<Bound<PyDict>>>) = parts.extract()?;
    let field = |(name, value): (Bound<PyAny>, Bound<PyAny>)| -> PyResult<_> {
        Ok(match datum::field_name(&name) {
            Ok(name) if of_values.contains(&name) && !value.is_none() => (name, distance::encode(&value)?),
            Ok(name) => (name, datum::read(&value)?),
            Err(_) => (name.to_string(), Datum::Unreadable("its name is not a string".to_owned())),
        })
    };
    let record = |record: Bound<PyDict>| record.copy()?.iter().map(field).collect::<PyResult<_>>();
    let records = records.map(|records| records.into_iter().map(record).collect::<PyResult<_>>()).transpose()?;
    let batches = Vec::from_iter(tables.iter().map(|table| &table.get().0));
    let Some(first) = batches.first() else { return Ok(Chunk { table: None, records }) };
    let fields = Vec::from_iter(batches.iter().flat_map(|batch| batch.schema_ref().fields().iter().cloned()));
    let schema = Schema::new_with_metadata(fields, first.schema_ref().metadata().clone());
    let columns = batches.iter().flat_map(|batch| batch.columns().iter().cloned()).collect();
    let options = RecordBatchOptions::new().with_row_count(Some(first.num_rows()));
    Ok(Chunk { table: Some(RecordBatch::try_new_with_options(schema.into(), columns, &options)?), records })
}
