use rustc_hash::FxHashMap;
use tantivy::{DocAddress, SegmentMeta};

use super::Changes;
use super::deletions::Deletions;
use super::encoder::Encoded;
use super::merge_policy::Size;
use super::new_segment::NewSegment;
use crate::{Error, Index, Key, Result, Searcher};

/// The changes since the last commit. tantivy's writer hears of none until the next, so no merge can publish them,
/// and dropping this is a rollback.
pub(super) struct Transaction {
    index: Index,
    /// The last commit, opened when a key is first looked up. Merges change no key, so it cannot go stale.
    committed: Option<Searcher>,
    next_automatic_key: u64,
    segment_limit: Size,
    full_segments: Vec<SegmentMeta>,
    open_segment: Option<NewSegment>,
    /// The new document of each key that a caller has named, or `None` if it was deleted last.
    named: FxHashMap<Key, Option<DocAddress>>,
    /// The documents that were given automatic keys, by rising key. `named` overrides it.
    automatic: Vec<(i64, DocAddress)>,
    dead_committed: Vec<Key>,
    dead_new: Vec<DocAddress>,
    changes: Changes,
}

/// Where the live document of a key is.
pub(super) enum Holder {
    Committed,
    New(DocAddress),
}

/// The key of a document that is about to be added.
pub(super) enum Claim {
    Automatic(i64),
    Named(Key, Option<Holder>),
}

impl Transaction {
    pub fn new(index: Index, next_automatic_key: u64) -> Self {
        Self {
            index,
            committed: None,
            next_automatic_key,
            segment_limit: Size::LIMIT,
            full_segments: Vec::new(),
            open_segment: None,
            named: FxHashMap::default(),
            automatic: Vec::new(),
            dead_committed: Vec::new(),
            dead_new: Vec::new(),
            changes: Changes::default(),
        }
    }

    pub fn changes(&self) -> Changes {
        self.changes
    }

    pub fn next_automatic_key(&self) -> u64 {
        self.next_automatic_key
    }

    /// The half of an upsert that changes nothing, and so may fail harmlessly.
    pub fn claim(&mut self, key: Option<Key>) -> Result<Claim> {
        match key {
            Some(key) => self.holder(&key).map(|holder| Claim::Named(key, holder)),
            None => i64::try_from(self.next_automatic_key).map(Claim::Automatic).map_err(|_| {
                Error::InvalidKey(format!("no automatic key is left after {}; give the document its own", i64::MAX))
            }),
        }
    }

    /// The half that writes. After an error, the transaction must not be committed.
    pub fn add(&mut self, claim: Claim, document: Encoded, index: &tantivy::Index) -> Result<Key> {
        let (key, replaced) = match claim {
            Claim::Automatic(key) => {
                let address = self.append(&key.into(), document, index)?;
                self.automatic.push((key, address));
                (key.into(), None)
            }
            Claim::Named(key, holder) => {
                let address = self.append(&key, document, index)?;
                self.named.insert(key.clone(), Some(address));
                (key, holder)
            }
        };
        match replaced {
            Some(holder) => {
                self.retire(&key, holder);
                self.changes.replaced += 1;
            }
            None => self.changes.added += 1,
        }
        if let Key::Integer(used @ 0..) = key {
            self.next_automatic_key = self.next_automatic_key.max(used as u64 + 1);
        }
        Ok(key)
    }

    pub fn delete(&mut self, key: Key) -> Result<bool> {
        let Some(holder) = self.holder(&key)? else { return Ok(false) };
        self.retire(&key, holder);
        self.named.insert(key, None);
        self.changes.deleted += 1;
        Ok(true)
    }

    /// Builds the last segment, and returns the new segments and what to delete.
    pub fn finish(self) -> Result<(Vec<SegmentMeta>, Option<Deletions>)> {
        drop((self.named, self.automatic)); // The build wants the memory.
        let mut segments = self.full_segments;
        segments.extend(self.open_segment.map(NewSegment::finish).transpose()?);
        let deletions = Deletions::new(self.dead_committed, &self.dead_new, &segments);
        Ok((segments, deletions))
    }

    fn holder(&mut self, key: &Key) -> Result<Option<Holder>> {
        if let Some(latest) = self.named.get(key) {
            return Ok(latest.map(Holder::New));
        }
        if let Key::Integer(integer) = key
            && let Ok(place) = self.automatic.binary_search_by_key(integer, |&(key, _)| key)
        {
            return Ok(Some(Holder::New(self.automatic[place].1)));
        }
        let committed = match &self.committed {
            Some(committed) => committed,
            None => self.committed.insert(self.index.searcher()?),
        };
        Ok(committed.locate(key)?.map(|_| Holder::Committed))
    }

    fn retire(&mut self, key: &Key, holder: Holder) {
        match holder {
            Holder::Committed => self.dead_committed.push(key.clone()),
            Holder::New(address) => self.dead_new.push(address),
        }
    }

    fn append(&mut self, key: &Key, document: Encoded, index: &tantivy::Index) -> Result<DocAddress> {
        let segment = match &mut self.open_segment {
            Some(segment) => segment,
            None => self.open_segment.insert(NewSegment::start(index)?),
        };
        let address = DocAddress::new(self.full_segments.len() as u32, segment.documents());
        segment.add(key, document)?;
        if (Size { documents: segment.documents().into(), bytes: segment.bytes() }).reaches(self.segment_limit) {
            self.full_segments.extend(self.open_segment.take().map(NewSegment::finish).transpose()?);
        }
        Ok(address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Document, Schema, Search, Similarity};

    #[test]
    fn a_transaction_of_several_segments_replaces_and_deletes_across_them() {
        let folder = tempfile::tempdir().unwrap();
        let schema = Schema::builder().similar("v", Similarity::l2(1)).build().unwrap();
        let index = Index::create(folder.path(), schema).unwrap();
        let mut writer = index.writer().unwrap();
        writer.transaction.segment_limit.documents = 4;
        for value in 0..10 {
            writer.upsert(Document::new().with_object("v", [value as f32])).unwrap();
        }
        writer.upsert(Document::new().with_key(1).with_object("v", [20f32])).unwrap();
        assert!(writer.delete(6).unwrap());
        assert!(index.searcher().unwrap().is_empty());
        assert_eq!(writer.commit().unwrap(), Changes { added: 10, replaced: 1, deleted: 1 });

        let searcher = index.searcher().unwrap();
        assert_eq!(searcher.stats().unwrap().segments, 3);
        let hits = searcher.search(&Search::near("v", [0f32]).limit(20)).unwrap();
        assert_eq!(hits.into_iter().map(|hit| hit.key).collect::<Vec<_>>(), [0, 2, 3, 4, 5, 7, 8, 9, 1].map(Key::from));
    }
}
