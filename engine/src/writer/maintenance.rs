//! Rewriting what is committed.

use std::collections::BTreeMap;
use std::panic;
use std::thread::{self, ScopedJoinHandle};

use tantivy::SegmentMeta;

use super::merge::Merge;
use super::segment_list::Edit;
use super::transaction::Transaction;
use super::{Writer, new_encoder};
use crate::search::{Segment, Snapshot};
use crate::similarity::Pace;
use crate::storage::Payload;
use crate::{Document, Error, Result, Schema, Searcher};

impl Writer {
    /// Merges all committed segments into one without deleted documents, and waits. Uncommitted changes stay so.
    ///
    /// # Errors
    ///
    /// [`Refused`](crate::Error::Refused) for 2³¹ documents or more, or the failure of a background merge.
    pub fn merge(&mut self) -> Result<()> {
        self.wait_for_merges()?;
        let (base, threads) = (self.segments.current(), self.segments.merges().threads);
        let segments = &base.commit.segments;
        if segments.len() <= 1 && !segments.iter().any(SegmentMeta::has_deletes) {
            return Ok(());
        }
        let sources = segments.iter().map(SegmentMeta::id).collect();
        let merge = || Merge { base, sources, threads, pace: Pace::Settling }.run(&self.segments);
        // On a plain thread: one of the app's rayon workers would take on its other tasks meanwhile, which may want this writer.
        let merged =
            thread::scope(|scope| thread::Builder::new().spawn_scoped(scope, merge).map(ScopedJoinHandle::join));
        let merged = merged?.unwrap_or_else(|panic| panic::resume_unwind(panic));
        merged.and(self.folder.remove_unused())
    }

    /// Builds the index anew from its live documents, so that no file in the folder has a byte of any other.
    ///
    /// Pinned pivots that no live document holds are replaced. It is refused while there are uncommitted changes.
    pub fn purge(&mut self) -> Result<()> {
        let searcher = self.settled_searcher("purge")?;
        let segments = &searcher.snapshot().segments;
        let schema = searcher.schema().purged(|field, similarity| {
            let live = segments.iter().flat_map(|segment| {
                segment.reader.doc_ids_alive().map(move |doc| segment.objects(doc, field, similarity))
            });
            similarity.pinned_among(live.flat_map(|objects| match objects {
                Ok(objects) => objects.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            }))
        })?;
        // Not by a merge, which is free to carry over whatever it finds in its sources.
        self.rewrite(schema, in_order(searcher.snapshot())?)?;
        self.folder.remove_unused()?;
        Ok(self.folder.sync()?)
    }

    /// Builds the index anew under another schema, and switches to it in one commit. After a failure it is as it was.
    ///
    /// Every document must fit the new schema, and is kept whole. It is refused while there are uncommitted changes.
    ///
    /// # Errors
    ///
    /// [`InvalidSchema`](crate::Error::InvalidSchema) and [`MissingDistance`](crate::Error::MissingDistance) for the
    /// schema, and those of [`upsert`](Self::upsert) for a document.
    pub fn reindex(&mut self, schema: Schema) -> Result<()> {
        self.reindex_with(schema, Ok)
    }

    /// The same, with each document as `change` returns it.
    ///
    /// # Errors
    ///
    /// Also that of `change`, and [`Error::InvalidKey`] if it gives two documents one key.
    pub fn reindex_with(
        &mut self,
        schema: Schema,
        mut change: impl FnMut(Document<'static>) -> Result<Document<'static>>,
    ) -> Result<()> {
        self.reindex_in_batches(schema, 1, |documents| documents.into_iter().map(&mut change).collect())
    }

    /// The same for a change that is faster on up to `size` documents at once.
    pub fn reindex_in_batches(
        &mut self,
        schema: Schema,
        size: usize,
        mut change: impl FnMut(Vec<Document<'static>>) -> Result<Vec<Document<'static>>>,
    ) -> Result<()> {
        schema.validate()?;
        schema.require_distances()?;
        let searcher = self.settled_searcher("reindex")?;
        let mut stored = in_order(searcher.snapshot())?.peekable();
        let batches = std::iter::from_fn(|| {
            stored.peek()?;
            Some(stored.by_ref().take(size.max(1)).collect::<Result<_>>().and_then(&mut change))
        });
        let each = |batch: Result<Vec<_>>| {
            batch.map_or_else(|error| vec![Err(error)], |all| all.into_iter().map(Ok).collect())
        };
        self.rewrite(schema, batches.flat_map(each))
    }

    pub(super) fn require_committed(&self, task: &str) -> Result<()> {
        self.folder.check_running()?;
        if self.has_changes() {
            return Err(Error::Refused(format!("cannot {task} with uncommitted changes; commit or roll back first")));
        }
        Ok(())
    }

    /// The last commit, which nothing will change until this writer does.
    fn settled_searcher(&self, task: &str) -> Result<Searcher> {
        self.require_committed(task)?;
        drop(self.segments.wait_while(|merges| merges.are_running()));
        self.segments.searcher()
    }

    /// Puts these documents in place of all segments. No merge may be running, and nothing be uncommitted.
    fn rewrite(&mut self, schema: Schema, documents: impl Iterator<Item = Result<Document<'static>>>) -> Result<()> {
        let mut payload = Payload { schema, fields: BTreeMap::new(), ..self.payload.clone() };
        payload
            .calibrations
            .retain(|field, _| payload.schema.similarity(field) == self.payload.schema.similarity(field));
        let rewritten = self.commit_all(payload, documents);
        self.folder.remove_unused_if_easy();
        rewritten
    }

    fn commit_all(
        &mut self,
        payload: Payload,
        documents: impl Iterator<Item = Result<Document<'static>>>,
    ) -> Result<()> {
        let mut encoder = new_encoder(&self.segments, &payload)?;
        let mut transaction = Transaction::new(&self.segments, payload.schema.clone(), payload.next_automatic_key);
        transaction.is_rewrite = true;
        for document in documents {
            let document = document?;
            let encoded = encoder.encode(&document).map_err(|error| blame(&document, error))?;
            let claim = transaction.claim(document.key())?;
            let key = transaction.add(claim, &document, encoded)?;
            if transaction.changes.replaced > 0 {
                return Err(Error::InvalidKey(format!("two documents were given the key {key}")));
            }
        }
        let (next_automatic_key, fields) = (transaction.next_automatic_key, encoder.fields.clone());
        let payload = Payload { next_automatic_key, fields, ..payload };
        let removed = self.segments.current().commit.segments.iter().map(SegmentMeta::id).collect();
        self.segments.commit(Edit { payload: Some(payload.clone()), removed, ..transaction.finish()?.0 }, None)?;
        self.encoder = encoder;
        self.restart_transaction();
        self.go_on_from(payload);
        Ok(())
    }
}

/// The live documents, in the order that a merge would give them.
fn in_order(snapshot: &Snapshot) -> Result<impl Iterator<Item = Result<Document<'static>>>> {
    let segments = Segment::by_first_key(&snapshot.segments)?.into_iter();
    Ok(segments.flat_map(|segment| segment.reader.doc_ids_alive().map(|doc| segment.document(doc))))
}

/// Adds the key to an error that lacks it, since the caller never had the document in hand.
fn blame(document: &Document, error: Error) -> Error {
    match (document.key(), error) {
        (Some(key), Error::InvalidDocument(fault)) => Error::InvalidDocument(format!("key {key}: {fault}")),
        (Some(key), Error::UnknownField { field, .. }) => Error::InvalidDocument(format!(
            "key {key} has objects in field {field:?}, which the new schema lacks; to lose them, drop the field from each document"
        )),
        (_, error) => error,
    }
}
