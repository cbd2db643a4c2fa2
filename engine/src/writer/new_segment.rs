//! From documents to a segment, on the caller's thread.

use tantivy::indexer::{AddOperation, SegmentWriter};
use tantivy::{Segment, SegmentMeta};

use super::encoder::Encoded;
use crate::storage::{EXTENSION, SegmentFileWriter};
use crate::{Error, Key, Result};

/// Only sizes tantivy's first table of terms, which grows as needed.
const TERM_TABLE_BUDGET: usize = 1 << 20;

/// A segment that is still taking documents. If it is dropped, its files become unused.
pub(super) struct NewSegment {
    segment: Segment,
    writer: SegmentWriter,
    bytes: usize,
}

impl NewSegment {
    pub fn start(index: &tantivy::Index) -> Result<Self> {
        let segment = index.new_segment();
        Ok(Self { writer: SegmentWriter::for_segment(TERM_TABLE_BUDGET, segment.clone())?, segment, bytes: 0 })
    }

    pub fn documents(&self) -> u32 {
        self.writer.max_doc()
    }

    /// The size of the keys and rows.
    pub fn bytes(&self) -> u64 {
        self.bytes as u64
    }

    pub fn add(&mut self, key: &Key, document: Encoded) -> Result<()> {
        let plugin = self.writer.custom_plugin_writer_mut(EXTENSION);
        let file = plugin.and_then(|plugin| plugin.as_any_mut().downcast_mut::<SegmentFileWriter>());
        let file = file.ok_or_else(|| Error::Internal("the plugin is not registered".to_owned()))?;
        file.push(key.borrowed(), document.rows.iter().map(|(field, place)| (*field, &document.bytes[place.clone()])))?;
        self.bytes = file.bytes();
        // No opstamp is needed: the transaction knows which of its documents are dead.
        Ok(self.writer.add_document(AddOperation { opstamp: 0, document: document.stored })?)
    }

    /// Builds and syncs the files. They are kept as long as the result is.
    pub fn finish(self) -> Result<SegmentMeta> {
        let documents = self.documents();
        self.writer.finalize()?;
        let meta = self.segment.with_max_doc(documents).meta().clone();
        meta.untrack_temp_docstore();
        Ok(meta)
    }
}
