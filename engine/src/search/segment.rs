use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};
use tantivy::index::SegmentComponent;
use tantivy::store::StoreReader;
use tantivy::{DocId, SegmentReader};

use crate::similarity::Column;
use crate::storage::{SegmentFile, StoredFields};
use crate::{Damage, Key, Result, Schema};

/// How many decompressed blocks of stored fields, of 16 KB each, a segment keeps.
const CACHED_BLOCKS: usize = 32;

/// A segment with the deletes of one commit. All its files are open, so it outlives their removal.
pub(super) struct Segment {
    pub reader: SegmentReader,
    pub content: Arc<Content>,
}

/// What deletes leave unchanged, and snapshots therefore share.
pub(super) struct Content {
    pub file: SegmentFile,
    /// One for each similarity field.
    pub columns: Vec<Arc<Column>>,
    store_name: String,
    /// Opened on first use, which verifies the whole file.
    store: OnceLock<Result<StoreReader>>,
}

impl Segment {
    /// Opens a segment, taking what it can from the `known` ones of an earlier snapshot.
    pub fn open(segment: &tantivy::Segment, schema: &Schema, known: &[Self]) -> Result<Self> {
        let name = |component| segment.relative_path(component).to_string_lossy().into_owned();
        let known = known.iter().find(|known| known.reader.segment_id() == segment.id());
        let reader = match known {
            Some(known) if known.reader.delete_opstamp() == segment.meta().delete_opstamp() => known.reader.clone(),
            _ => SegmentReader::open(segment)?,
        };
        let covered = reader.alive_bitset().map_or(reader.max_doc(), |alive| alive.bitset().max_value());
        if (covered, reader.num_docs()) != (reader.max_doc(), segment.meta().num_docs()) {
            return Err(Damage::new(&name(SegmentComponent::Delete), "it belongs to another segment or commit").into());
        }
        let content = match known {
            Some(known) => known.content.clone(),
            None => {
                let file = SegmentFile::open(&reader)?;
                let columns = file.columns(&reader, schema)?.into_iter().map(Arc::new).collect();
                Arc::new(Content { file, columns, store_name: name(SegmentComponent::Store), store: OnceLock::new() })
            }
        };
        Ok(Self { reader, content })
    }

    /// The live document with this key.
    pub fn find(&self, key: &Key) -> Result<Option<DocId>, Damage> {
        Ok(self.content.file.keys.find(key.borrowed())?.filter(|&doc| self.is_live(doc)))
    }

    pub fn is_live(&self, doc: DocId) -> bool {
        doc < self.reader.max_doc() && !self.reader.is_deleted(doc)
    }

    pub fn fields(&self, doc: DocId, stored_fields: StoredFields) -> Result<Map<String, Value>> {
        let store = self.content.store.get_or_init(|| Ok(self.reader.get_store_reader(CACHED_BLOCKS)?));
        let stored = store.as_ref().map_err(Clone::clone)?.get(doc)?;
        Ok(stored_fields.decode(&stored).map_err(|error| Damage::new(&self.content.store_name, error))?)
    }
}
