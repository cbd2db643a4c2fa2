use roaring::RoaringBitmap;
use rustc_hash::FxHashMap;
use tantivy::DocId;
use tantivy::index::SegmentId;

use crate::Result;
use crate::search::Snapshot;

/// Documents that are to be deleted, by segment.
#[derive(Default)]
pub(super) struct Deletions(FxHashMap<SegmentId, RoaringBitmap>);

impl Deletions {
    /// Returns whether the document is new here.
    pub fn insert(&mut self, segment: SegmentId, doc: DocId) -> bool {
        self.0.entry(segment).or_default().insert(doc)
    }

    pub fn contains(&self, segment: SegmentId, doc: DocId) -> bool {
        self.of(segment).is_some_and(|docs| docs.contains(doc))
    }

    pub fn of(&self, segment: SegmentId) -> Option<&RoaringBitmap> {
        self.0.get(&segment)
    }

    /// Follows the documents that were `found` in one snapshot to where merges have put them by `now`.
    ///
    /// No commit may lie between the two, so that each key still has the same document.
    pub fn follow(&mut self, found: &Snapshot, now: &Snapshot) -> Result<()> {
        let merged = Vec::from_iter(now.segments.iter().filter(|segment| found.commit.segment(segment.id()).is_none()));
        for source in found.segments.iter().filter(|segment| now.commit.segment(segment.id()).is_none()) {
            for doc in self.0.remove(&source.id()).unwrap_or_default() {
                let key = source.key(doc)?;
                for segment in &merged {
                    if let Some(doc) = segment.find(&key)? {
                        self.insert(segment.id(), doc);
                    }
                }
            }
        }
        Ok(())
    }
}
