//! From documents to a segment, on the caller's thread.

use tantivy::index::SegmentId;
use tantivy::indexer::{AddOperation, SegmentWriter};
use tantivy::{DocId, Segment};

use super::encoder::Encoded;
use super::job::{Built, Job};
use super::key_table::KeyTable;
use crate::similarity::Pace;
use crate::storage::{EXTENSION, SegmentFileWriter, StoredFields};
use crate::{Error, Key, Result, Searcher};

/// Only sizes tantivy's first table of terms, which grows as needed.
const TERM_TABLE_BUDGET: usize = 1 << 16;

/// A segment that is still taking documents. If it is dropped, its files become unused.
pub(super) struct NewSegment {
    segment: Segment,
    writer: SegmentWriter,
    job: Job,
    keys: KeyTable,
    bytes: usize,
}

impl NewSegment {
    pub fn start(job: Job) -> Result<Self> {
        let segment = job.index.new_segment();
        let writer = SegmentWriter::for_segment(TERM_TABLE_BUDGET, segment.clone())?;
        Ok(Self { segment, writer, job, keys: KeyTable::default(), bytes: 0 })
    }

    pub fn id(&self) -> SegmentId {
        self.segment.id()
    }

    pub fn documents(&self) -> u32 {
        self.writer.max_doc()
    }

    /// The size of the keys and rows.
    pub fn bytes(&self) -> u64 {
        self.bytes as u64
    }

    /// The memory that tantivy holds for it, nearly all of which is terms and their postings.
    pub fn term_bytes(&self) -> usize {
        self.writer.mem_usage().saturating_sub(self.bytes)
    }

    /// The last document that has this key.
    pub fn find(&mut self, key: &Key) -> Result<Option<DocId>> {
        Ok(self.keys.find(&file_writer(&mut self.writer)?.keys, key.borrowed()))
    }

    pub fn add(&mut self, key: &Key, document: Encoded) -> Result<()> {
        let file = file_writer(&mut self.writer)?;
        let rows = document.rows.iter().map(|(field, place)| (*field, &document.bytes[place.clone()]));
        file.push(key.borrowed(), rows, StoredFields::json(&document.stored).map_or(0, <[u8]>::len))?;
        self.keys.note_last(&file.keys);
        self.bytes = file.bytes();
        // No opstamp is needed: the transaction knows which of its documents are dead.
        let added = self.writer.add_document(AddOperation { opstamp: 0, document: document.stored });
        self.job.files.explain(added.map_err(Error::from))
    }

    /// Builds the columns and writes the files, which are not synced yet. Unless it must have `fresh_pivots`, a column may
    /// adopt those of the last commit.
    pub fn finish(self, fresh_pivots: bool) -> Result<Built> {
        let base = self.job.base(&self.job.list.current())?;
        self.finish_on(&base, fresh_pivots)
    }

    /// The same on another snapshot, whose files the caller holds.
    pub fn finish_on(self, base: &Searcher, fresh_pivots: bool) -> Result<Built> {
        let Self { segment, mut writer, job, keys, .. } = self;
        // The build wants the memory.
        drop(keys);
        if !fresh_pivots {
            file_writer(&mut writer)?.estates = base.snapshot().estates(Pace::Writing);
        }
        job.build(base, |_| {
            let documents = writer.max_doc();
            writer.finalize()?;
            Ok(segment.with_max_doc(documents).meta().clone())
        })
    }
}

fn file_writer(writer: &mut SegmentWriter) -> Result<&mut SegmentFileWriter> {
    let file = writer.custom_plugin_writer_mut(EXTENSION).and_then(|plugin| plugin.as_any_mut().downcast_mut());
    file.ok_or_else(|| Error::Internal("the plugin is not registered".to_owned()))
}
