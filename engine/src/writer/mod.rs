//! Changing an index.

mod deletions;
mod encoder;
mod merge_policy;
mod new_segment;
mod segment_list;
mod transaction;

use std::fmt;

use serde::Serialize;

use self::encoder::Encoder;
use self::segment_list::SegmentList;
use self::transaction::Transaction;
use crate::storage::{FileLock, Folder, Payload};
use crate::{Document, Index, Key, Result};

/// What a commit did, counted call by call: one key upserted thrice is added once and replaced twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Changes {
    /// Upserts of a key that had no document.
    pub added: usize,
    /// Upserts of a key that had one.
    pub replaced: usize,
    /// Deletes of a key that had one.
    pub deleted: usize,
}

/// Adds, replaces and deletes documents. Searchers see nothing of it until [`commit`](Self::commit), and then all.
///
/// Dropping it discards what is uncommitted and waits for merges. After a failure to write, every call gives
/// [`Error::WriterStopped`](crate::Error::WriterStopped), and a new writer goes on from the last commit.
pub struct Writer {
    index: Index,
    folder: Folder,
    segments: SegmentList,
    /// As of the last commit.
    payload: Payload,
    encoder: Encoder,
    transaction: Transaction,
    /// Last, so that it outlives everything that writes.
    _lock: FileLock,
}

impl Writer {
    pub(crate) fn open(index: Index) -> Result<Self> {
        let lock = FileLock::for_writing(index.path())?;
        // Opened anew, since another process may have written since `index` was.
        let folder = Folder::open(index.path())?;
        let (segments, payload) = SegmentList::open(folder.clone())?;
        let encoder = Encoder::new(payload.schema.clone(), segments.index())?;
        let transaction = Transaction::new(index.clone(), payload.next_automatic_key);
        Ok(Self { index, folder, segments, payload, encoder, transaction, _lock: lock })
    }

    /// Adds a document in place of any other with its key, and returns that key.
    ///
    /// A document that is refused changes nothing, and the writer stays usable.
    pub fn upsert(&mut self, document: Document) -> Result<Key> {
        self.folder.check_running()?;
        let encoded = self.encoder.encode(&document)?;
        let claim = self.transaction.claim(document.key)?;
        self.folder.stop_on_error(self.transaction.add(claim, encoded, self.segments.index()))
    }

    /// Deletes the document with this key, committed or not. Returns whether there was one.
    pub fn delete(&mut self, key: impl Into<Key>) -> Result<bool> {
        self.folder.check_running()?;
        let key = key.into();
        self.payload.schema.key_kind().check(&key)?;
        self.transaction.delete(key)
    }

    /// Makes every change since the last commit durable and visible, all at once. Merges may follow in the background.
    ///
    /// If it fails, the index holds either all of the changes or none.
    pub fn commit(&mut self) -> Result<Changes> {
        self.folder.check_running()?;
        let changes = self.transaction.changes();
        if changes != Changes::default() {
            self.payload.next_automatic_key = self.transaction.next_automatic_key();
            let finished = self.restart_transaction().finish();
            let committed = finished.and_then(|(new, deletions)| self.segments.commit(new, deletions, &self.payload));
            self.folder.stop_on_error(committed)?;
        }
        Ok(changes)
    }

    /// Discards every change since the last commit.
    pub fn rollback(&mut self) -> Result<()> {
        self.restart_transaction();
        self.folder.check_running()?;
        self.segments.remove_unused_files()
    }

    /// Merges all committed segments into one without deleted documents, and waits. Uncommitted changes stay so.
    pub fn merge(&mut self) -> Result<()> {
        self.wait_for_merges()?;
        self.segments.merge_all()
    }

    /// Waits until the background merges have settled, and reports the first that failed since the last such call.
    ///
    /// A failed merge loses nothing, and is tried again after the next commit.
    pub fn wait_for_merges(&mut self) -> Result<()> {
        self.segments.wait_for_merges()?;
        Ok(self.folder.check_running()?)
    }

    /// Does what dropping the writer does, but reports failures, those of background merges among them.
    pub fn close(mut self) -> Result<()> {
        self.settle()
    }

    fn settle(&mut self) -> Result<()> {
        let merged = self.wait_for_merges();
        merged.and(self.rollback())
    }

    fn restart_transaction(&mut self) -> Transaction {
        std::mem::replace(&mut self.transaction, Transaction::new(self.index.clone(), self.payload.next_automatic_key))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.settle();
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Writer").field(&self.index.path()).finish()
    }
}
