use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use pivotry_codecs::keys::KeyRef;
use serde_json::{Map, Value};
use tantivy::DocAddress;

use super::segment::Segment;
use crate::similarity::Part;
use crate::storage::Commit;
use crate::{Damage, Document, Error, Key, Object, Result, Schema, Similarity};

/// The segments of one commit.
pub(crate) struct Snapshot {
    pub commit: Arc<Commit>,
    pub schema: Schema,
    /// The catalogue of ordinary fields.
    pub fields: BTreeMap<String, u32>,
    /// In the commit's order.
    pub segments: Vec<Segment>,
    /// For each field, a part for each segment. Made on first use: a writer's snapshots only look up keys.
    parts: Vec<OnceLock<Vec<Part>>>,
}

impl Snapshot {
    /// Opens every file that the `known` segments do not have open. The caller keeps them from being removed.
    pub fn open(commit: Arc<Commit>, known: &[&Segment]) -> Result<Self> {
        let schema = commit.payload.schema.clone();
        let open = |segment| Segment::open(&commit.index.segment(segment), &commit.folder, &schema, known);
        Ok(Self {
            segments: commit.segments.iter().cloned().map(open).collect::<Result<_>>()?,
            fields: commit.payload.fields.clone(),
            parts: schema.similarities().map(|_| OnceLock::new()).collect(),
            schema,
            commit,
        })
    }

    pub fn parts(&self, field: usize) -> Result<&[Part], Damage> {
        if let Some(parts) = self.parts[field].get() {
            return Ok(parts);
        }
        let part = |segment: &Segment| Part::new(segment.content.columns[field].clone(), segment.reader.alive_bitset());
        let parts = self.segments.iter().map(part).collect::<Result<_, _>>()?;
        Ok(self.parts[field].get_or_init(|| parts))
    }

    /// The live document with this key.
    pub fn locate(&self, key: &Key) -> Result<Option<DocAddress>> {
        self.schema.key_kind().check(key)?;
        for (segment, number) in self.segments.iter().zip(0..) {
            if let Some(doc) = segment.find(key)? {
                return Ok(Some(DocAddress::new(number, doc)));
            }
        }
        Ok(None)
    }

    pub fn require(&self, key: &Key) -> Result<DocAddress> {
        self.locate(key)?.ok_or_else(|| Error::KeyNotFound(key.clone()))
    }

    /// Whether the live document with this key is at an address, which may come from another snapshot.
    pub fn holds(&self, address: DocAddress, key: &Key) -> Result<bool> {
        let segment = self.segments.get(address.segment_ord as usize);
        Ok(segment.is_some_and(|segment| segment.is_live(address.doc_id)) && self.key(address)? == key.borrowed())
    }

    pub fn key(&self, address: DocAddress) -> Result<KeyRef<'_>, Damage> {
        self.segment(address).content.file.keys.key(address.doc_id)
    }

    pub fn objects(&self, address: DocAddress, field: usize, similarity: &Similarity) -> Result<Vec<Object<'static>>> {
        self.segment(address).objects(address.doc_id, field, similarity)
    }

    pub fn fields(&self, address: DocAddress) -> Result<Map<String, Value>> {
        self.segment(address).fields(address.doc_id)
    }

    pub fn document(&self, address: DocAddress) -> Result<Document<'static>> {
        self.segment(address).document(address.doc_id)
    }

    fn segment(&self, address: DocAddress) -> &Segment {
        &self.segments[address.segment_ord as usize]
    }
}
