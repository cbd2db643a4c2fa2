//! Reads the harness's queries as objects of a field's kind.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use pivotry::{Kind, Object};
use serde::Deserialize;
use serde_json::{Value, from_value};

use crate::black_box;

#[derive(Deserialize)]
struct Sparse {
    indices: Vec<u32>,
    values: Vec<f32>,
}

#[derive(Deserialize)]
struct Signature {
    points: Vec<Vec<f32>>,
    weights: Vec<f32>,
}

fn points(Signature { points, weights }: Signature) -> Object<'static> {
    let width = points.first().map_or(0, Vec::len);
    Object::Points { width, coordinates: points.concat().into(), weights: weights.into() }
}

fn object(mut query: Value, kind: Kind) -> Result<Object<'static>> {
    Ok(match kind {
        Kind::Vector => Object::F32(from_value(query)?),
        Kind::Series => Object::F64(from_value(query)?),
        Kind::Bits => Object::U8(from_value(query)?),
        Kind::Bytes => black_box::object(&from_value::<Vec<f32>>(query)?),
        Kind::Text | Kind::Tree => Object::Text(from_value(query)?),
        Kind::Sparse => {
            let Sparse { indices, values } = from_value(query)?;
            Object::Sparse { indices: indices.into(), values: values.into() }
        }
        Kind::Set if query.is_object() => Object::Integers(from_value(query["indices"].take())?),
        Kind::Set => Object::Strings(from_value(query)?),
        Kind::Points if query.is_object() => points(from_value(query)?),
        Kind::Points => points(Signature { points: from_value(query)?, weights: Vec::new() }),
        _ => bail!("the driver has no queries of the kind {kind:?}"),
    })
}

pub fn read(path: &Path, kind: Kind) -> Result<Vec<Object<'static>>> {
    let queries: Vec<Value> = serde_json::from_slice(&fs::read(path)?)?;
    queries.into_iter().map(|query| object(query, kind)).collect()
}
