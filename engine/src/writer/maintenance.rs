//! Rewriting what is committed.

use tantivy::SegmentMeta;

use super::Writer;
use super::merge::Merge;
use crate::Result;

impl Writer {
    /// Merges all committed segments into one without deleted documents, and waits. Uncommitted changes stay so.
    pub fn merge(&mut self) -> Result<()> {
        self.wait_for_merges()?;
        let (base, threads) = (self.segments.current(), self.segments.merges().threads);
        let segments = &base.commit.segments;
        if segments.len() <= 1 && !segments.iter().any(SegmentMeta::has_deletes) {
            return Ok(());
        }
        let sources = segments.iter().map(SegmentMeta::id).collect();
        let merged = Merge { base, sources, threads, fresh_pivots: false }.run(&self.segments);
        merged.and(self.folder.remove_unused()).and_then(|()| Ok(self.folder.sync()?))
    }
}
