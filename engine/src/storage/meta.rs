//! `meta.json`: tantivy's list of segments, with our payload inside and our checksum in front.

use std::collections::BTreeMap;

use pivotry_codecs::container::FORMAT_VERSION;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tantivy::IndexMeta;

use super::is_index_file;
use crate::fields::catalogue;
use crate::{Calibration, Damage, Error, Result, Schema};

pub(super) const FILE: &str = "meta.json";

/// Becomes `meta.json` once it is whole.
pub(super) const NEXT_FILE: &str = ".meta.json.next";

/// What each commit records beside its segments.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Payload {
    pub format: u32,
    pub schema: Schema,
    /// Unsigned, so that it can pass the last key there is.
    pub next_automatic_key: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marker: Option<String>,
    /// The names of the ordinary fields and the paths within them, each with the encoder's flags.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, u32>,
    /// The shared files of each segment that has any, by its id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub shared_files: BTreeMap<String, Vec<String>>,
    /// By the name of their similarity field.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub calibrations: BTreeMap<String, Calibration>,
}

impl Payload {
    pub fn new(schema: Schema) -> Self {
        let (next_automatic_key, marker, mut fields, shared_files, calibrations) = Default::default();
        catalogue::declare(&mut fields, &schema);
        Self { format: FORMAT_VERSION, schema, next_automatic_key, marker, fields, shared_files, calibrations }
    }

    /// Takes the `known` schema if it is the same, since that has what was derived, such as a matrix's factors.
    pub(super) fn of(meta: &IndexMeta, known: Option<&Schema>) -> Result<Self> {
        #[derive(Deserialize)]
        struct AnyVersion {
            format: u32,
        }
        let mut payload: Self = match parse::<AnyVersion>(meta)?.format {
            FORMAT_VERSION => parse(meta)?,
            found => return Err(Error::FormatVersion(found)),
        };
        match known {
            Some(known) if *known == payload.schema => payload.schema = known.clone(),
            _ => payload.schema.validate().map_err(|error| Damage::new(FILE, error))?,
        }
        // A backup writes to these names.
        if let Some(name) = payload.shared_files.values().flatten().find(|name| !is_index_file(name)) {
            return Err(Damage::new(FILE, format_args!("it names {name:?}, which is no file of an index")).into());
        }
        Ok(payload)
    }
}

fn parse<T: DeserializeOwned>(meta: &IndexMeta) -> Result<T, Damage> {
    serde_json::from_str(meta.payload.as_deref().unwrap_or_default()).map_err(|error| Damage::new(FILE, error))
}

/// Gives a JSON object a first member, which tantivy ignores: the checksum of all the bytes after it.
pub(super) fn seal(object: &[u8]) -> Vec<u8> {
    let members = object.strip_prefix(b"{").unwrap_or(object);
    [opening(members).as_bytes(), members].concat()
}

pub(super) fn verify(sealed: &[u8]) -> Result<(), Damage> {
    match sealed.split_at_checked(opening(&[]).len()) {
        Some((found, members)) if found == opening(members).as_bytes() => Ok(()),
        _ => Err(Damage::new(FILE, "it fails its checksum, or is not pivotry's")),
    }
}

fn opening(members: &[u8]) -> String {
    format!("{{\n  \"checksum\": \"{:08x}\",", crc32fast::hash(members))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_named_whatever_else_it_holds() {
        let payload = Some(r#"{"format": 99, "schema": "unknown to this build"}"#.to_owned());
        let meta = IndexMeta { payload, ..IndexMeta::with_schema(tantivy::schema::Schema::builder().build()) };
        assert!(matches!(Payload::of(&meta, None), Err(Error::FormatVersion(99))));
    }
}
