//! The JSON form of each kind of object.

use anyhow::{Context, Result, bail, ensure};
use pivotry::{Kind, Object};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::items::Items;
use super::parse_part;

/// What a value of this kind looks like, for messages.
pub fn form(kind: Kind) -> &'static str {
    match kind {
        Kind::Text => "a string",
        Kind::Tree => "a string such as \"{a{b}{c}}\"",
        Kind::Sparse => r#"a JSON object such as {"indices": [3, 8], "values": [0.5, 1]}"#,
        Kind::Set => "a JSON array of integers or of strings",
        Kind::Points => r#"a JSON array of points, such as [[0, 1], [2, 3]], or {"points", "weights"}"#,
        Kind::Bits | Kind::Bytes => "a JSON array of bytes, such as [0, 255]",
        _ => "a JSON array of numbers, such as [0.5, 1]",
    }
}

/// Parses a similarity field's value: null, one object, or an array of objects.
pub fn parse_field(text: &str, kind: Kind) -> Result<Vec<Object<'static>>> {
    if text == "null" {
        return Ok(Vec::new());
    }
    if !is_list(text.as_bytes(), kind) {
        return Ok(vec![parse_object(text, kind)?]);
    }
    let items = parse_part::<Vec<&RawValue>>(text)?.into_iter().enumerate();
    items.map(|(at, item)| parse_object(item.get(), kind).with_context(|| format!("item {at}"))).collect()
}

/// Whether the JSON that starts with `text` is an array of objects of this kind, and not a single one.
pub fn is_list(text: &[u8], kind: Kind) -> bool {
    let Some(first) = inside_array(text) else { return false };
    match kind {
        Kind::Text | Kind::Tree => true,
        _ if first.starts_with(b"{") => true,
        Kind::Points => inside_array(first).and_then(inside_array).is_some(),
        _ => first.starts_with(b"["),
    }
}

/// Whether a JSON object with these members is an object of this kind, and not a record.
pub fn is_made_of(names: &[&str], kind: Kind) -> bool {
    let parts = match kind {
        Kind::Sparse => ["indices", "values"],
        Kind::Points => ["points", "weights"],
        _ => return false,
    };
    names.len() == parts.len() && parts.iter().all(|part| names.contains(part))
}

/// Parses one object. A vector is dense or sparse as it is written, whichever of the two `kind` is.
pub fn parse_object(text: &str, kind: Kind) -> Result<Object<'static>> {
    let text = text.trim_ascii();
    Ok(match (kind, text.as_bytes().first()) {
        (Kind::Text | Kind::Tree, _) => Object::Text(parse_part::<String>(text)?.into()),
        (Kind::Vector | Kind::Sparse, Some(b'{')) => {
            let Sparse { indices, values } = parse_part(text)?;
            Object::Sparse { indices: indices.0.into(), values: singles(values.0)?.into() }
        }
        (Kind::Set, Some(b'[')) if inside_array(text.as_bytes()).is_some_and(|first| first.starts_with(b"\"")) => {
            Object::Strings(parse_part::<Items<String>>(text)?.0.into())
        }
        (Kind::Set, Some(b'[')) => Object::Integers(parse_part::<Items<i64>>(text)?.0.into()),
        (Kind::Points, Some(b'{')) => {
            let Signature { points, weights } = parse_part(text)?;
            ensure!(
                weights.0.len() == points.0.len(),
                "it has {} weights for {} points",
                weights.0.len(),
                points.0.len()
            );
            weighted_points(points, weights.0)?
        }
        (Kind::Points, Some(b'[')) => weighted_points(parse_part(text)?, Vec::new())?,
        (Kind::Set | Kind::Points, _) | (Kind::Sparse, Some(b'"')) => bail!("expected {}", form(kind)),
        (Kind::Bits | Kind::Bytes, _) => parse_part::<Items<u8>>(text)?.0.into(),
        _ => parse_part::<Items<f64>>(text)?.0.into(),
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sparse {
    indices: Items<u32>,
    values: Items<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Signature {
    points: Items<Items<f64>>,
    weights: Items<f64>,
}

fn weighted_points(Items(points): Items<Items<f64>>, weights: Vec<f64>) -> Result<Object<'static>> {
    let width = points.first().context("it has no points")?.0.len();
    for (at, Items(point)) in points.iter().enumerate() {
        ensure!(point.len() == width, "point {at} has {} coordinates, but the first has {width}", point.len());
    }
    let coordinates = singles(points.into_iter().flat_map(|point| point.0))?;
    Ok(Object::Points { width, coordinates: coordinates.into(), weights: singles(weights)?.into() })
}

fn singles(values: impl IntoIterator<Item = f64>) -> Result<Vec<f32>> {
    values.into_iter().map(crate::input::single).collect()
}

/// The text from an array's first item on.
fn inside_array(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"[").map(<[u8]>::trim_ascii_start)
}
