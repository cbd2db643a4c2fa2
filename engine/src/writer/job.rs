//! What building a segment takes, whether from documents or by a merge.

use std::sync::Arc;

use tantivy::SegmentMeta;

use super::segment_list::{Published, SegmentList};
use crate::error::catching_panics;
use crate::search::Segment;
use crate::similarity::Estate;
use crate::storage::{NewFiles, Plugin, View};
use crate::{Result, Schema, Searcher};

/// The making of one segment. Its files become unused when it is dropped, unless a commit has them by then.
pub(super) struct Job {
    pub list: SegmentList,
    /// Has the job's own plugin, and writes the job's files.
    pub index: tantivy::Index,
    pub files: Arc<NewFiles>,
    schema: Schema,
}

/// A segment that no commit has yet.
pub(super) struct Built {
    pub meta: SegmentMeta,
    pub segment: Segment,
    pub files: Arc<NewFiles>,
}

impl Job {
    /// A merge may keep the pivots of `estates`.
    pub fn new(list: &SegmentList, schema: &Schema, estates: Vec<Estate>) -> Result<Self> {
        let files = NewFiles::new(list.folder());
        let mut index = View::for_writing(&files).into_index(schema)?;
        let scratch_folder = list.folder().readable().path().to_owned();
        index.register_plugin(Arc::new(Plugin { schema: schema.clone(), scratch_folder, estates }));
        Ok(Self { list: list.clone(), index, files, schema: schema.clone() })
    }

    /// The snapshot of the commit on which the columns are about to be built. Its shared files stay for as long as
    /// the job's own, so the new segment may adopt them. Its schema may lack fields, or be another in a reindex.
    pub fn base(&self, published: &Published) -> Result<Searcher> {
        self.files.hold(published.commit.shared_files());
        self.list.searcher_of(published)
    }

    /// Has `write` write the segment, and opens it, so that none is committed that does not open.
    pub fn build(self, base: &Searcher, write: impl FnOnce(&Self) -> Result<SegmentMeta>) -> Result<Built> {
        let write_and_pack =
            || write(&self).and_then(|meta| self.files.pack(&self.index.segment(meta.clone())).map(|()| meta));
        let meta = self.files.explain(catching_panics(write_and_pack))?;
        let (commit, known) = (&base.snapshot().commit, Vec::from_iter(&base.snapshot().segments));
        // Not through the job's index: a reader keeps its index, and would keep the plugin and the files with it.
        let segment = commit.index_for(&self.schema)?.segment(meta.clone());
        Ok(Built { segment: Segment::open(&segment, &commit.folder, &self.schema, &known)?, meta, files: self.files })
    }
}
