use std::sync::Arc;

use rustc_hash::FxHashMap;
use tantivy::index::SegmentId;
use tantivy::query::{BitSetDocSet, ConstScorer, EnableScoring, Explanation, Query, Scorer, Weight};
use tantivy::{BitSet, DocAddress, DocId, Score, SegmentMeta, SegmentReader, TantivyError};

use crate::error::through_tantivy;
use crate::storage::SegmentFile;
use crate::{Key, Result};

/// Matches all that one commit deletes. tantivy runs it on every segment, and later on each merge that was under way.
#[derive(Clone, Debug)]
pub(super) struct Deletions(Arc<Targets>);

#[derive(Debug)]
struct Targets {
    /// By key, since a merge may be renumbering these documents.
    in_older_segments: Vec<Key>,
    /// By number, since here the same keys also belong to the replacements.
    in_new_segments: FxHashMap<SegmentId, Vec<DocId>>,
}

impl Deletions {
    /// `None` if there is nothing to delete. The addresses count among `new_segments`.
    pub fn new(mut keys: Vec<Key>, addresses: &[DocAddress], new_segments: &[SegmentMeta]) -> Option<Self> {
        if keys.is_empty() && addresses.is_empty() {
            return None;
        }
        // In order, each search finds in the cache what the last one read.
        keys.sort_unstable();
        let mut docs = vec![Vec::new(); new_segments.len()];
        addresses.iter().for_each(|address| docs[address.segment_ord as usize].push(address.doc_id));
        let in_new_segments = new_segments.iter().map(SegmentMeta::id).zip(docs).collect();
        Some(Self(Arc::new(Targets { in_older_segments: keys, in_new_segments })))
    }

    fn matches(&self, segment: &SegmentReader) -> Result<BitSet> {
        let mut matches = BitSet::with_max_value(segment.max_doc());
        if let Some(docs) = self.0.in_new_segments.get(&segment.segment_id()) {
            for &doc in docs {
                matches.insert(doc);
            }
        } else {
            let file = SegmentFile::open(segment)?;
            for key in &self.0.in_older_segments {
                if let Some(doc) = file.keys.find(key.borrowed())? {
                    matches.insert(doc);
                }
            }
        }
        Ok(matches)
    }
}

impl Query for Deletions {
    fn weight(&self, _: EnableScoring) -> tantivy::Result<Box<dyn Weight>> {
        Ok(Box::new(self.clone()))
    }
}

impl Weight for Deletions {
    fn scorer(&self, segment: &SegmentReader, boost: Score) -> tantivy::Result<Box<dyn Scorer>> {
        let matches = self.matches(segment).map_err(through_tantivy)?;
        Ok(Box::new(ConstScorer::new(BitSetDocSet::from(matches), boost)))
    }

    fn explain(&self, _: &SegmentReader, _: DocId) -> tantivy::Result<Explanation> {
        Err(TantivyError::InvalidArgument("deletions have no scores to explain".to_owned()))
    }
}
