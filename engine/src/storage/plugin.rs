use std::any::Any;
use std::path::PathBuf;

use tantivy::indexer::DocIdMapping;
use tantivy::{PluginMergeContext, PluginWriter, PluginWriterContext, Segment, SegmentPlugin, SegmentReader};

use super::{EXTENSION, SegmentFile, SegmentFileWriter};
use crate::error::through_tantivy;
use crate::{Result, Schema};

/// Has tantivy write our file with each new segment and each merge.
pub(crate) struct Plugin {
    pub schema: Schema,
    pub scratch_folder: PathBuf,
    /// No pivot may come from another segment, whose objects may be deleted or of another schema.
    #[allow(dead_code)]
    pub fresh_pivots: bool,
}

impl Plugin {
    fn copy_live_documents(&self, source: &SegmentReader, merged: &mut SegmentFileWriter) -> Result<()> {
        let file = SegmentFile::open(source)?;
        let columns = file.columns(source, &self.schema)?;
        let mut rows = Vec::new();
        for doc in source.doc_ids_alive() {
            for (field, column) in columns.iter().enumerate() {
                rows.extend(column.rows_of(doc)?.into_iter().map(|row| (field, row)));
            }
            merged.push(file.keys.key(doc)?, rows.drain(..))?;
        }
        Ok(())
    }
}

impl SegmentPlugin for Plugin {
    fn extensions(&self) -> &[&str] {
        &[EXTENSION]
    }

    fn create_writer(&self, _: &PluginWriterContext) -> tantivy::Result<Box<dyn PluginWriter>> {
        Ok(Box::new(SegmentFileWriter::new(&self.schema, &self.scratch_folder)))
    }

    /// tantivy keeps its renumbering private. In an unsorted index it is each source's live documents, in order.
    fn merge(&self, context: PluginMergeContext) -> tantivy::Result<()> {
        let mut merged = SegmentFileWriter::new(&self.schema, &self.scratch_folder);
        for source in context.readers {
            self.copy_live_documents(source, &mut merged).map_err(through_tantivy)?;
        }
        merged.finish(context.target_segment)
    }
}

impl PluginWriter for SegmentFileWriter {
    fn serialize(self: Box<Self>, segment: &Segment, _: Option<&DocIdMapping>) -> tantivy::Result<()> {
        self.finish(segment)
    }

    fn mem_usage(&self) -> usize {
        self.bytes()
    }

    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }
}
