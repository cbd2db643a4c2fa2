//! `meta.json`: tantivy's list of segments, with our payload inside and our checksum in front.

use std::io;

use pivotry_codecs::container::FORMAT_VERSION;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tantivy::store::{Compressor, ZstdCompressor};
use tantivy::{IndexMeta, IndexSettings};

use super::{EXTENSION, StoredFields};
use crate::{Damage, Error, Result, Schema};

pub(super) const FILE: &str = "meta.json";

/// What each commit records beside its segments.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Payload {
    format: u32,
    pub schema: Schema,
    /// Unsigned, so that it can pass the last key there is.
    pub next_automatic_key: u64,
}

impl Payload {
    pub fn of(meta: &IndexMeta) -> Result<Self> {
        #[derive(Deserialize)]
        struct AnyVersion {
            format: u32,
        }
        let payload: Self = match parse::<AnyVersion>(meta)?.format {
            FORMAT_VERSION => parse(meta)?,
            found => return Err(Error::FormatVersion(found)),
        };
        payload.schema.validate().map_err(|error| Damage::new(FILE, error))?;
        Ok(payload)
    }

    pub fn to_json(&self) -> io::Result<String> {
        Ok(serde_json::to_string(self)?)
    }
}

fn parse<T: DeserializeOwned>(meta: &IndexMeta) -> Result<T, Damage> {
    serde_json::from_str(meta.payload.as_deref().unwrap_or_default()).map_err(|error| Damage::new(FILE, error))
}

/// The file of a new index. tantivy's own would lack the payload until a second write, which a crash could prevent.
pub(crate) fn first(schema: Schema) -> io::Result<Vec<u8>> {
    let empty = IndexMeta::with_schema(StoredFields::tantivy_schema(&schema));
    // Without that thread, a segment that is dropped unfinished has stopped writing.
    let mut index_settings = IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
    // Even a document with no fields takes four bytes under LZ4.
    if schema.similarities().any(|(_, similarity)| similarity.is_compact()) {
        index_settings.docstore_compression = Compressor::Zstd(ZstdCompressor::default());
    }
    let meta = IndexMeta {
        index_settings,
        persisted_custom_extensions: vec![EXTENSION.to_owned()],
        payload: Some(Payload { format: FORMAT_VERSION, schema, next_automatic_key: 0 }.to_json()?),
        ..empty
    };
    Ok(serde_json::to_vec_pretty(&meta)?)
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
        assert!(matches!(Payload::of(&meta), Err(Error::FormatVersion(99))));
    }
}
