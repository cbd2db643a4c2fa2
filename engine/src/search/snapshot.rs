use std::sync::{Arc, OnceLock};

use pivotry_codecs::keys::KeyRef;
use serde_json::{Map, Value};
use tantivy::DocAddress;

use super::segment::Segment;
use crate::similarity::{Estate, Pace, Part, Team};
use crate::storage::Commit;
use crate::{Damage, Document, Key, Object, Result, Schema, Similarity};

/// The segments of one commit.
pub(crate) struct Snapshot {
    pub commit: Arc<Commit>,
    pub schema: Schema,
    /// Made on first use.
    unpinned: OnceLock<Schema>,
    /// In the commit's order.
    pub segments: Vec<Segment>,
    /// For each field, a part for each segment. Made on first use: a writer's snapshots only look up keys.
    parts: Vec<OnceLock<Vec<Part>>>,
    /// For each field, its columns grouped by their pivots. Likewise.
    teams: Vec<OnceLock<Result<Vec<Team>, Damage>>>,
}

impl Snapshot {
    /// Opens every file that the `known` segments do not have open. The caller keeps them from being removed.
    pub fn open(commit: Arc<Commit>, known: &[&Segment]) -> Result<Self> {
        let schema = commit.payload.schema.clone();
        let mut segments = Vec::new();
        for meta in &commit.segments {
            // Those just opened may have the pivots that this one needs.
            let known = Vec::from_iter(known.iter().copied().chain(&segments));
            segments.push(Segment::open(&commit.index.segment(meta.clone()), &commit.folder, &schema, &known)?);
        }
        Ok(Self {
            segments,
            parts: schema.similarities().map(|_| OnceLock::new()).collect(),
            teams: schema.similarities().map(|_| OnceLock::new()).collect(),
            schema,
            unpinned: OnceLock::new(),
            commit,
        })
    }

    /// What a restricted searcher may show of the schema.
    pub fn unpinned_schema(&self) -> &Schema {
        self.unpinned.get_or_init(|| self.schema.unpinned())
    }

    pub fn parts(&self, field: usize) -> Result<&[Part], Damage> {
        if let Some(parts) = self.parts[field].get() {
            return Ok(parts);
        }
        let parts = self.segments.iter().map(|segment| segment.part(field)).collect::<Result<_, _>>()?;
        Ok(self.parts[field].get_or_init(|| parts))
    }

    pub fn teams(&self, field: usize) -> Result<&[Team], Damage> {
        let group = || Team::all(&Vec::from_iter(self.segments.iter().map(|segment| &*segment.content.columns[field])));
        self.teams[field].get_or_init(group).as_deref().map_err(Damage::clone)
    }

    /// For each field, the pivots that a new segment may adopt.
    pub fn estates(&self, pace: Pace) -> Vec<Estate> {
        let columns = |field: usize| {
            self.segments.iter().map(move |segment| (&*segment.content.columns[field], segment.live_share()))
        };
        (0..self.parts.len()).map(|field| Estate::of(columns(field), pace)).collect()
    }

    /// The live document with this key, whatever a searcher's restriction.
    pub fn locate(&self, key: &Key) -> Result<Option<DocAddress>> {
        self.schema.key_kind().check(key)?;
        for (segment, number) in self.segments.iter().zip(0..) {
            if let Some(doc) = segment.find(key)? {
                return Ok(Some(DocAddress::new(number, doc)));
            }
        }
        Ok(None)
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
