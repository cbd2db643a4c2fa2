//! A similarity field's objects in a batch. Vectors and strings are lent from its buffers.

use std::ops::Range;

use anyhow::{Context, Result, bail};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float16Type, Float32Type, Float64Type, Int8Type, UInt8Type, UInt32Type};
use arrow_array::{Array, RecordBatch, downcast_integer_array};
use arrow_schema::{DataType, Field};
use pivotry::{Kind, Object};
use serde_json::Value;

use super::value::{self, is_json, items, string};
use crate::input::layout::Place;
use crate::input::{cell, is_text, parse_field, takes_numbers};

pub fn read<'a>(batch: &'a RecordBatch, place: &Place, row: usize, kind: Kind) -> Result<Vec<Object<'a>>> {
    let schema = batch.schema_ref();
    match place {
        Place::Column(column) => in_column(schema.field(*column), batch.column(*column), row, kind),
        Place::Spread(columns) if columns.iter().all(|&column| batch.column(column).is_null(row)) => Ok(Vec::new()),
        Place::Spread(columns) => {
            let numbers = columns.iter().map(|&column| {
                let field = schema.field(column);
                number(field, batch.column(column), row).with_context(|| format!("column {:?}", field.name()))
            });
            Ok(vec![cell::vector(numbers.collect::<Result<_>>()?, kind)?])
        }
    }
}

fn in_column<'a>(field: &Field, array: &'a dyn Array, row: usize, kind: Kind) -> Result<Vec<Object<'a>>> {
    if array.is_null(row) {
        return Ok(Vec::new());
    }
    if let Some(text) = string(array, row) {
        if kind == Kind::Bytes && !is_json(field) {
            return Ok(vec![text.into()]);
        }
        return if is_json(field) { parse_field(text.trim(), kind) } else { cell::parse(text, kind) };
    }
    if let Some(bytes) = bytes(array, row).filter(|_| matches!(kind, Kind::Bits | Kind::Bytes)) {
        return Ok(vec![bytes.into()]);
    }
    if let Some(sparse) = sparse(array, row).filter(|_| matches!(kind, Kind::Sparse | Kind::Set)) {
        return Ok(vec![sparse]);
    }
    if kind == Kind::Series && array.data_type().is_numeric() {
        return Ok(vec![vec![number(field, array, row)?].into()]);
    }
    match items(array, row).filter(|_| takes_numbers(kind)) {
        Some((item, values, range)) if values.data_type().is_numeric() => Ok(vec![vector(item, values, range, kind)?]),
        Some((item, values, range))
            if !matches!(values.data_type(), DataType::Struct(_)) && values.data_type().is_nested() =>
        {
            let each = range
                .enumerate()
                .map(|(at, row)| in_column(item, values, row, kind).with_context(|| format!("item {at}")));
            Ok(each.collect::<Result<Vec<_>>>()?.concat())
        }
        _ => match super::spelling::without_nulls(value::value(field, array, row)?) {
            // From a dictionary.
            Value::String(text) if is_text(kind) => Ok(vec![text.into()]),
            value => parse_field(&value.to_string(), kind),
        },
    }
}

fn vector<'a>(item: &Field, values: &'a dyn Array, range: Range<usize>, kind: Kind) -> Result<Object<'a>> {
    if let Some(nulls) = values.nulls().filter(|nulls| nulls.null_count() > 0)
        && let Some(at) = range.clone().position(|index| nulls.is_null(index))
    {
        bail!("at index {at}: null is not a number");
    }
    Ok(match values.data_type() {
        DataType::Float32 => values.as_primitive::<Float32Type>().values()[range].into(),
        DataType::Float64 => values.as_primitive::<Float64Type>().values()[range].into(),
        DataType::Float16 => values.as_primitive::<Float16Type>().values()[range].into(),
        DataType::UInt8 => values.as_primitive::<UInt8Type>().values()[range].into(),
        DataType::Int8 => values.as_primitive::<Int8Type>().values()[range].into(),
        _ => cell::vector(range.map(|index| number(item, values, index)).collect::<Result<_>>()?, kind)?,
    })
}

/// A sparse vector that is laid out as an index has it. Any other goes by way of its JSON form.
fn sparse(array: &dyn Array, row: usize) -> Option<Object<'_>> {
    let members = array.as_struct_opt().filter(|members| members.num_columns() == 2)?;
    let list = |name| {
        let list = members.column_by_name(name).filter(|list| list.is_valid(row))?;
        items(list, row).filter(|(_, values, _)| values.null_count() == 0)
    };
    let ((_, indices, places), (_, values, range)) = (list("indices")?, list("values")?);
    let (indices, values) = (indices.as_primitive_opt::<UInt32Type>()?, values.as_primitive_opt::<Float32Type>()?);
    Some(Object::sparse(&indices.values()[places], &values.values()[range]))
}

fn number(field: &Field, array: &dyn Array, row: usize) -> Result<f64> {
    if array.is_null(row) {
        bail!("null is not a number");
    }
    Ok(downcast_integer_array!(
        array => array.value(row) as f64,
        DataType::Float16 => array.as_primitive::<Float16Type>().value(row).into(),
        DataType::Float32 => array.as_primitive::<Float32Type>().value(row).into(),
        DataType::Float64 => array.as_primitive::<Float64Type>().value(row),
        _ => {
            let value = value::value(field, array, row)?;
            value.as_f64().with_context(|| format!("{value} is not a number"))?
        }
    ))
}

fn bytes(array: &dyn Array, row: usize) -> Option<&[u8]> {
    Some(match array.data_type() {
        DataType::Binary => array.as_binary::<i32>().value(row),
        DataType::LargeBinary => array.as_binary::<i64>().value(row),
        DataType::BinaryView => array.as_binary_view().value(row),
        DataType::FixedSizeBinary(_) => array.as_fixed_size_binary().value(row),
        _ => return None,
    })
}
