use roaring::RoaringBitmap;
use tantivy::DocId;
use tantivy::index::SegmentId;

use super::Changes;
use super::deletions::Deletions;
use super::encoder::Encoded;
use super::job::{Built, Job};
use super::journal::Journal;
use super::merge_policy::Size;
use super::new_segment::NewSegment;
use super::segment_list::{Edit, SegmentList};
use crate::search::Segment;
use crate::{Document, Error, Key, Result, Schema, Searcher};

/// Terms stay in memory until their segment is built, in arenas with 32-bit addresses.
pub(super) const MAX_TERM_BYTES: usize = 1 << 30;

/// The changes since the last commit. The segment list hears of none until the next, so no merge can publish them,
/// and dropping this is a rollback.
pub(super) struct Transaction {
    list: SegmentList,
    /// Only grows, and only while no segment is open.
    pub schema: Schema,
    pub next_automatic_key: u64,
    pub changes: Changes,
    /// Whether it starts from nothing, to replace all the committed segments.
    pub is_rewrite: bool,
    /// Whether documents are copied to the journal, which only updates need.
    pub keeps_journal: bool,
    segment_limit: Size,
    term_limit: usize,
    /// The last commit, opened when a key is first looked up. Merges change no key, so it cannot go stale.
    committed: Option<Searcher>,
    built: Vec<Built>,
    open: Option<Open>,
    deletions: Deletions,
}

struct Open {
    segment: NewSegment,
    journal: Option<Journal>,
}

/// The key of a document that is about to be added, and the place of the one that has it now.
pub(super) struct Claim {
    key: Key,
    holder: Option<(SegmentId, DocId)>,
}

impl Transaction {
    pub fn new(list: &SegmentList, schema: Schema, next_automatic_key: u64) -> Self {
        Self {
            list: list.clone(),
            schema,
            next_automatic_key,
            changes: Changes::default(),
            is_rewrite: false,
            keeps_journal: false,
            segment_limit: Size::LIMIT,
            term_limit: MAX_TERM_BYTES,
            committed: None,
            built: Vec::new(),
            open: None,
            deletions: Deletions::default(),
        }
    }

    /// The half of an upsert that changes nothing, and so may fail harmlessly.
    pub fn claim(&mut self, key: Option<&Key>) -> Result<Claim> {
        match (key, i64::try_from(self.next_automatic_key)) {
            (Some(key), _) => Ok(Claim { holder: self.holder(key)?, key: key.clone() }),
            (None, Ok(key)) => Ok(Claim { key: key.into(), holder: None }),
            (None, Err(_)) => Err(Error::InvalidKey(format!(
                "no automatic key is left after {}; give the document its own",
                i64::MAX
            ))),
        }
    }

    /// The half that writes. After an error, the transaction must not be committed.
    pub fn add(&mut self, Claim { key, holder }: Claim, document: &Document, encoded: Encoded) -> Result<Key> {
        if self.open.as_ref().is_some_and(|open| open.segment.term_bytes() + encoded.term_bytes > self.term_limit) {
            self.close_segment()?;
        }
        let open = match &mut self.open {
            Some(open) => open,
            None => {
                let segment = NewSegment::start(Job::new(&self.list, &self.schema, Vec::new())?)?;
                self.open.insert(Open { segment, journal: None })
            }
        };
        if self.keeps_journal {
            let start = || Journal::new(open.segment.documents(), self.list.folder().readable().path());
            open.journal.get_or_insert_with(start).push(document, &encoded)?;
        }
        open.segment.add(&key, encoded)?;
        if (Size { documents: open.segment.documents().into(), bytes: open.segment.bytes() })
            .reaches(self.segment_limit)
        {
            self.close_segment()?;
        }
        match holder {
            Some((segment, doc)) => self.changes.replaced += usize::from(self.deletions.insert(segment, doc)),
            None => self.changes.added += 1,
        }
        if let Key::Integer(used) = key {
            self.reserve_keys_through(used);
        }
        Ok(key)
    }

    pub fn reserve_keys_through(&mut self, highest: i64) {
        self.next_automatic_key = self.next_automatic_key.max(u64::try_from(highest).map_or(0, |used| used + 1));
    }

    pub fn delete(&mut self, key: &Key) -> Result<bool> {
        let Some((segment, doc)) = self.holder(key)? else { return Ok(false) };
        self.deletions.insert(segment, doc);
        self.changes.deleted += 1;
        Ok(true)
    }

    /// Deletes the live documents that match, or none after an error. No segment may be open.
    pub fn delete_where(&mut self, matches: impl Fn(&Segment) -> Result<RoaringBitmap>) -> Result<usize> {
        self.open_committed()?;
        let matched = self.readable().map(|segment| Ok((segment.clone(), matches(segment)?)));
        let mut deleted = 0;
        for (segment, matched) in matched.collect::<Result<Vec<_>>>()? {
            let docs = matched.into_iter().filter(|&doc| segment.is_live(doc));
            deleted += docs.filter(|&doc| self.deletions.insert(segment.id(), doc)).count();
        }
        self.changes.deleted += deleted;
        Ok(deleted)
    }

    /// Sees to it that [`get`](Self::get) can read this key and any that is added later. It writes, as `add` does.
    pub fn make_readable(&mut self, key: &Key) -> Result<()> {
        self.keeps_journal = true;
        let Some(Open { segment, journal }) = &mut self.open else { return Ok(()) };
        match segment.find(key)? {
            Some(doc) if !journal.as_ref().is_some_and(|journal| journal.has(doc)) => self.close_segment(),
            _ => Ok(()),
        }
    }

    /// The live document of a key that was made readable.
    pub fn get(&mut self, key: &Key) -> Result<Option<Document<'static>>> {
        let Some((id, doc)) = self.holder(key)? else { return Ok(None) };
        if let Some(segment) = self.readable().find(|segment| segment.id() == id) {
            return segment.document(doc).map(Some);
        }
        let journal = self.open.as_mut().and_then(|open| open.journal.as_mut());
        let journal = journal.ok_or_else(|| Error::Internal("an open segment has no journal".to_owned()))?;
        Ok(Some(journal.get(doc, &self.schema)?.with_key(key)))
    }

    /// Builds the open segment, so that it can be read. It writes, as `add` does.
    pub fn close_segment(&mut self) -> Result<()> {
        // At once, or a long transaction would keep ever more files open.
        self.build()?.map_or(Ok(()), |built| Ok(built.files.sync()?))
    }

    /// Builds the last segment. Returns what to commit, and the snapshot in which its deletions were found.
    pub fn finish(mut self) -> Result<(Edit, Option<Searcher>)> {
        self.build()?;
        Ok((Edit { added: self.built, deletions: self.deletions, ..Edit::default() }, self.committed))
    }

    fn build(&mut self) -> Result<Option<&Built>> {
        // The journal goes first: the build wants the memory.
        let Some(segment) = self.open.take().map(|open| open.segment) else { return Ok(None) };
        self.built.push(segment.finish(self.is_rewrite)?);
        Ok(self.built.last())
    }

    /// Where the live document of a key is. Only its newest document can be live.
    fn holder(&mut self, key: &Key) -> Result<Option<(SegmentId, DocId)>> {
        self.open_committed()?;
        let mut newest = match &mut self.open {
            Some(Open { segment, .. }) => segment.find(key)?.map(|doc| (segment.id(), doc)),
            None => None,
        };
        let mut older = self.readable();
        while let (None, Some(segment)) = (newest, older.next()) {
            newest = segment.find(key)?.map(|doc| (segment.id(), doc));
        }
        Ok(newest.filter(|&(segment, doc)| !self.deletions.contains(segment, doc)))
    }

    fn open_committed(&mut self) -> Result<()> {
        if self.committed.is_none() && !self.is_rewrite {
            self.committed = Some(self.list.searcher()?);
        }
        Ok(())
    }

    /// The built segments from the newest back, and then the committed ones.
    fn readable(&self) -> impl Iterator<Item = &Segment> {
        let committed = self.committed.iter().flat_map(|searcher| &searcher.snapshot().segments);
        self.built.iter().rev().map(|built| &built.segment).chain(committed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Index, Search, Similarity};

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

    #[test]
    fn a_segment_ends_before_its_terms_outgrow_their_memory() {
        let folder = tempfile::tempdir().unwrap();
        let index = Index::create(folder.path(), Schema::builder().build().unwrap()).unwrap();
        let mut writer = index.writer().unwrap();
        writer.upsert(Document::new()).unwrap();
        let empty_arenas = writer.transaction.open.as_ref().unwrap().segment.term_bytes();
        writer.transaction.term_limit = empty_arenas + (3 << 20);
        for document in 1..100 {
            let words = Vec::from_iter((0..2_000).map(|word| format!("w{document}x{word}")));
            writer.upsert(Document::new().with_field("text", words.join(" "))).unwrap();
        }
        assert!((1..20).contains(&writer.transaction.built.len()), "{}", writer.transaction.built.len());
        writer.commit().unwrap();
        assert_eq!(index.searcher().unwrap().len(), 100);
    }
}
