use std::sync::OnceLock;

use pivotry_codecs::keys::KeyRef;
use serde_json::{Map, Value};
use tantivy::DocAddress;

use super::segment::Segment;
use crate::similarity::Part;
use crate::storage::{FileLock, Folder, Payload, StoredFields};
use crate::{Damage, Document, Error, Key, Object, Result, Schema, Similarity};

/// The segments of one commit.
pub(super) struct Snapshot {
    pub schema: Schema,
    pub segments: Vec<Segment>,
    /// The size of the commit's files.
    pub bytes: u64,
    stored_fields: StoredFields,
    /// For each field, a part for each segment. Made on first use: a writer's snapshots only look up keys.
    parts: Vec<OnceLock<Vec<Part>>>,
}

impl Snapshot {
    pub fn open(folder: &Folder, index: &tantivy::Index, previous: Option<&Self>) -> Result<Self> {
        let _lock = FileLock::for_opening(folder.path())?;
        let meta = index.load_metas()?;
        let schema = Payload::of(&meta)?.schema;
        // The earlier copy has what was derived from it, such as a matrix's factors.
        let (schema, known) = match previous {
            Some(previous) if previous.schema == schema => (previous.schema.clone(), &previous.segments[..]),
            _ => (schema, &[][..]),
        };
        let open = |segment| Segment::open(&index.segment(segment), &schema, known);
        Ok(Self {
            segments: meta.segments.iter().cloned().map(open).collect::<Result<_>>()?,
            bytes: folder.bytes(meta.list_segment_files()),
            stored_fields: StoredFields::of(index)?,
            parts: schema.similarities().map(|_| OnceLock::new()).collect(),
            schema,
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
        let rows = self.segment(address).content.columns[field].rows_of(address.doc_id)?;
        Ok(rows.iter().map(|row| similarity.decode(row)).collect())
    }

    pub fn fields(&self, address: DocAddress) -> Result<Map<String, Value>> {
        self.segment(address).fields(address.doc_id, self.stored_fields)
    }

    pub fn document(&self, address: DocAddress) -> Result<Document<'static>> {
        let mut document = Document::new().with_key(Key::owned(self.key(address)?)).with_fields(self.fields(address)?);
        for (field, (name, similarity)) in self.schema.similarities().enumerate() {
            for object in self.objects(address, field, similarity)? {
                document = document.with_object(name.to_owned(), object);
            }
        }
        Ok(document)
    }

    fn segment(&self, address: DocAddress) -> &Segment {
        &self.segments[address.segment_ord as usize]
    }
}
