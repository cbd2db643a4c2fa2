//! Arrow's values as those of ordinary fields.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use arrow_array::cast::AsArray;
use arrow_array::temporal_conversions::as_datetime;
use arrow_array::types::{
    ArrowTimestampType, Float16Type, Float32Type, Float64Type, TimestampMicrosecondType, TimestampMillisecondType,
    TimestampNanosecondType, TimestampSecondType,
};
use arrow_array::{Array, ListLikeArray, downcast_dictionary_array, downcast_integer_array, downcast_run_array};
use arrow_json::writer::{EncoderOptions, make_encoder};
use arrow_schema::{DataType, Field, TimeUnit};
use serde_json::Value;

use crate::input::json::parse_value;

/// Marks a column of strings that hold JSON.
pub const JSON_EXTENSION: (&str, &str) = ("ARROW:extension:name", "arrow.json");

pub fn value(field: &Field, array: &dyn Array, row: usize) -> Result<Value> {
    if array.is_null(row) {
        return Ok(Value::Null);
    }
    if let Some(text) = string(array, row) {
        return if is_json(field) { parse_value(text).context("malformed JSON") } else { Ok(text.into()) };
    }
    if let Some((item, values, range)) = items(array, row) {
        return range.map(|index| value(item, values, index)).collect();
    }
    Ok(downcast_integer_array!(
        array => array.value(row).into(),
        DataType::Null => Value::Null,
        DataType::Boolean => array.as_boolean().value(row).into(),
        DataType::Float16 => single(array.as_primitive::<Float16Type>().value(row).into()),
        DataType::Float32 => single(array.as_primitive::<Float32Type>().value(row)),
        DataType::Float64 => float(array.as_primitive::<Float64Type>().value(row)),
        DataType::Timestamp(unit, zone) => {
            let time = match unit {
                TimeUnit::Second => timestamp::<TimestampSecondType>(array, row),
                TimeUnit::Millisecond => timestamp::<TimestampMillisecondType>(array, row),
                TimeUnit::Microsecond => timestamp::<TimestampMicrosecondType>(array, row),
                TimeUnit::Nanosecond => timestamp::<TimestampNanosecondType>(array, row),
            };
            // With a zone, the stored time is in UTC.
            (time.context("the time is out of range")? + if zone.is_some() { "Z" } else { "" }).into()
        }
        DataType::Struct(members) => {
            let members = members.iter().zip(array.as_struct().columns());
            members.map(|(member, values)| Ok((member.name().clone(), value(member, values, row)?))).collect::<Result<_>>()?
        }
        DataType::Map(..) => {
            let map = array.as_map();
            let ((key, item), offsets) = (map.entries_fields(), map.value_offsets());
            let entries = (offsets[row] as usize..offsets[row + 1] as usize).map(|index| {
                let key = value(key, map.keys(), index)?;
                Ok((key.as_str().map_or_else(|| key.to_string(), str::to_owned), value(item, map.values(), index)?))
            });
            entries.collect::<Result<_>>()?
        }
        DataType::Dictionary(..) => downcast_dictionary_array!(
            array => array.key(row).map_or(Ok(Value::Null), |index| value(field, array.values(), index))?,
            other => bail!("its type is {other}, which cannot be read")
        ),
        DataType::RunEndEncoded(..) => downcast_run_array!(
            array => value(field, array.values(), array.get_physical_index(row))?,
            other => bail!("its type is {other}, which cannot be read")
        ),
        // Decimals, dates, times, durations and bytes.
        other => {
            let (field, options, mut json) = (Arc::new(field.clone()), EncoderOptions::default(), Vec::new());
            let encoder = make_encoder(&field, array, &options).ok();
            encoder.with_context(|| format!("its type is {other}, which cannot be read"))?.encode(row, &mut json);
            let value: Value = serde_json::from_slice(&json)?;
            if value.as_str().is_some_and(|text| text.starts_with("ERROR")) {
                bail!("the value is out of the range of {other}");
            }
            value
        }
    ))
}

/// NaN is a missing value. An infinity becomes a number that every reader of JSON rounds to it.
pub fn float(number: f64) -> Value {
    match number {
        f64::INFINITY => "1e999".parse().unwrap_or_default(),
        f64::NEG_INFINITY => "-1e999".parse().unwrap_or_default(),
        _ => number.into(),
    }
}

/// With its own shortest digits: 0.1, and not the double's 0.10000000149.
pub fn single(number: f32) -> Value {
    if number.is_finite() { number.into() } else { float(number.into()) }
}

fn timestamp<T: ArrowTimestampType>(array: &dyn Array, row: usize) -> Option<String> {
    as_datetime::<T>(array.as_primitive::<T>().value(row)).map(|time| time.format("%Y-%m-%dT%H:%M:%S%.f").to_string())
}

pub(super) fn is_json(field: &Field) -> bool {
    field.extension_type_name() == Some(JSON_EXTENSION.1)
}

pub(super) fn string(array: &dyn Array, row: usize) -> Option<&str> {
    Some(match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().value(row),
        DataType::LargeUtf8 => array.as_string::<i64>().value(row),
        DataType::Utf8View => array.as_string_view().value(row),
        _ => return None,
    })
}

/// Where the items of a list of any layout are.
pub(super) fn items(array: &dyn Array, row: usize) -> Option<(&Field, &dyn Array, Range<usize>)> {
    let (item, list): (_, &dyn ListLikeArray) = match array.data_type() {
        DataType::List(item) => (item, array.as_list::<i32>()),
        DataType::LargeList(item) => (item, array.as_list::<i64>()),
        DataType::FixedSizeList(item, _) => (item, array.as_fixed_size_list()),
        DataType::ListView(item) => (item, array.as_list_view::<i32>()),
        DataType::LargeListView(item) => (item, array.as_list_view::<i64>()),
        _ => return None,
    };
    Some((item, list.values(), list.element_range(row)))
}

pub(super) fn describe(field: &Field) -> &'static str {
    if is_json(field) { "JSON" } else { type_name(field.data_type()) }
}

fn type_name(data_type: &DataType) -> &'static str {
    match data_type {
        DataType::Dictionary(_, values) => type_name(values),
        DataType::RunEndEncoded(_, values) => describe(values),
        DataType::Null => "null",
        DataType::Boolean => "boolean",
        DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => "date",
        DataType::Struct(_) | DataType::Map(..) => "object",
        _ if data_type.is_integer() => "integer",
        _ if data_type.is_numeric() => "number",
        _ if data_type.is_nested() => "list",
        _ => "text",
    }
}
