use std::any::Any;
use std::path::PathBuf;

use tantivy::indexer::DocIdMapping;
use tantivy::{PluginMergeContext, PluginWriter, PluginWriterContext, Segment, SegmentPlugin};

use super::{EXTENSION, SegmentFileWriter};
use crate::Schema;
use crate::error::through_tantivy;
use crate::similarity::Estate;

/// Has tantivy write our file with each new segment and each merge.
pub(crate) struct Plugin {
    pub schema: Schema,
    pub scratch_folder: PathBuf,
    /// For each field, the pivots that a merge may keep. With none, it chooses anew.
    pub estates: Vec<Estate>,
}

impl SegmentPlugin for Plugin {
    fn extensions(&self) -> &[&str] {
        &[EXTENSION]
    }

    fn create_writer(&self, _: &PluginWriterContext) -> tantivy::Result<Box<dyn PluginWriter>> {
        Ok(Box::new(SegmentFileWriter::new(&self.schema, &self.scratch_folder)))
    }

    fn merge(&self, context: PluginMergeContext) -> tantivy::Result<()> {
        let merged =
            SegmentFileWriter::merging(context.readers, &self.schema, self.estates.clone(), &self.scratch_folder);
        merged.map_err(through_tantivy)?.finish(context.target_segment)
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
