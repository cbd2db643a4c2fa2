//! One JSON value as a record: an object of fields, or a bare object.

use std::fmt;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Map;
use serde_json::value::RawValue;

use super::{cause, objects, parse_value};
use crate::input::text::NOT_UTF8;
use crate::input::{Content, Wanted};

pub fn parse(bytes: &[u8], wanted: &Wanted) -> Result<Content<'static>> {
    match bytes.first() {
        Some(b'{') => parse_members(bytes, wanted),
        Some(b'[' | b'"') => parse_bare(bytes, wanted),
        _ if bytes.contains(&0) => bail!(NOT_UTF8),
        _ => bail!("expected a JSON object, array or string, and found {:?}", excerpt(bytes)),
    }
}

fn parse_bare(bytes: &[u8], wanted: &Wanted) -> Result<Content<'static>> {
    let value: &RawValue = serde_json::from_slice(bytes).map_err(|error| malformed(&error, bytes))?;
    Ok(Content::Bare(wanted.bare.map_or(Ok(Vec::new()), |kind| objects::parse_field(value.get(), kind))?))
}

fn parse_members(bytes: &[u8], wanted: &Wanted) -> Result<Content<'static>> {
    let mut members = Members::default();
    if let Err(error) = serde_json::Deserializer::from_slice(bytes).deserialize_map(&mut members) {
        let error = malformed(&error, bytes);
        return Err(match members.unfinished {
            Some(name) => error.context(format!("field {name:?}")),
            None => error,
        });
    }
    let slot_of = |name: &str| wanted.named.iter().position(|(known, _)| known == name);
    let names: Vec<_> = members.finished.iter().map(|(name, _)| name.as_str()).collect();
    if wanted.bare.is_some_and(|kind| objects::is_made_of(&names, kind))
        && names.iter().all(|name| slot_of(name).is_none())
    {
        return parse_bare(bytes, wanted);
    }
    let mut objects: Vec<_> = wanted.named.iter().map(|_| None).collect();
    let mut fields = Map::new();
    for (name, value) in members.finished {
        let field = || format!("field {name:?}");
        let repeated = if let Some(slot) = slot_of(&name) {
            objects[slot]
                .replace(objects::parse_field(value.get(), wanted.named[slot].1).with_context(field)?)
                .is_some()
        } else {
            fields.insert(name.clone(), parse_value(value.get()).with_context(field)?).is_some()
        };
        ensure!(!repeated, "{} appears twice", field());
    }
    Ok(Content::Named { objects, fields })
}

/// Explains a syntax error by the text at which it arose.
fn malformed(error: &serde_json::Error, bytes: &[u8]) -> anyhow::Error {
    let line = bytes.split(|&byte| byte == b'\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let found = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    if found.starts_with(&[0]) || str::from_utf8(line).is_err_and(|error| error.error_len().is_some()) {
        anyhow!(NOT_UTF8)
    } else if error.is_eof() {
        anyhow!("the line or the file ends inside this record")
    } else if found.starts_with(b"NaN") || found.starts_with(b"Infinity") {
        anyhow!("NaN and Infinity are not numbers in JSON")
    } else {
        anyhow!("malformed JSON: {}, at {:?}", cause(error), excerpt(found))
    }
}

fn excerpt(bytes: &[u8]) -> String {
    const LENGTH: usize = 24;
    String::from_utf8_lossy(&bytes[..bytes.len().min(LENGTH)]).lines().next().unwrap_or_default().to_owned()
}

/// An object's members with their values unparsed, and the name of one whose value is malformed.
#[derive(Default)]
struct Members<'a> {
    finished: Vec<(String, &'a RawValue)>,
    unfinished: Option<String>,
}

impl<'de> Visitor<'de> for &mut Members<'de> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(name) = object.next_key()? {
            match object.next_value() {
                Ok(value) => self.finished.push((name, value)),
                Err(error) => {
                    self.unfinished = Some(name);
                    return Err(error);
                }
            }
        }
        Ok(())
    }
}
