//! Changing an index.

mod deletions;
mod encoder;
mod job;
mod journal;
mod key_table;
mod maintenance;
mod merge;
mod merge_policy;
mod merges;
mod new_segment;
mod repair;
mod segment_list;
mod transaction;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use serde::Serialize;

use self::encoder::Encoder;
pub use self::repair::{Loss, Lost, Repair};
use self::segment_list::{Edit, SegmentList};
use self::transaction::Transaction;
use crate::FieldType;
use crate::fields::catalogue;
use crate::latest::Latest;
use crate::meter::Meter;
use crate::search::{Binder, Candour};
use crate::storage::{FileLock, Payload, WritableFolder};
use crate::{Calibration, Document, Error, Filter, Key, Result, Schema, Similarity};

/// What a commit did, counted call by call: one key upserted thrice is added once and replaced twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Changes {
    /// Upserts and updates of a key that had no document.
    pub added: usize,
    /// Upserts and updates of a key that had one.
    pub replaced: usize,
    /// Deletes of a key that had one.
    pub deleted: usize,
}

/// Adds, replaces and deletes documents. Searchers see nothing of it until [`commit`](Self::commit), and then all.
///
/// Dropping it discards what is uncommitted and waits for merges. After a failure to write, every call gives
/// [`Error::WriterStopped`](crate::Error::WriterStopped), and a new writer goes on from the last commit.
pub struct Writer {
    folder: Arc<WritableFolder>,
    segments: SegmentList,
    /// As of the last commit.
    payload: Payload,
    encoder: Encoder,
    transaction: Transaction,
    /// Whether this transaction has had an update, which makes one likely in the next.
    has_updated: bool,
    /// Last, so that it outlives everything that writes.
    _lock: FileLock,
}

impl Writer {
    /// The longest marker, in bytes of UTF-8.
    pub const MAX_MARKER_BYTES: usize = 64 << 10;

    pub(crate) fn open(latest: Arc<Latest>, patience: Duration) -> Result<Self> {
        let _lock = FileLock::for_writing(latest.folder.path(), patience)?;
        let segments = SegmentList::open(latest)?;
        let payload = segments.current().commit.payload.clone();
        let encoder = new_encoder(&segments, &payload)?;
        let transaction = Transaction::new(&segments, payload.schema.clone(), payload.next_automatic_key);
        Ok(Self {
            folder: segments.folder().clone(),
            segments,
            payload,
            encoder,
            transaction,
            has_updated: false,
            _lock,
        })
    }

    /// The schema that documents must fit, with any fields that were added since the last commit.
    pub fn schema(&self) -> &Schema {
        &self.transaction.schema
    }

    /// The last marker that was committed, by this writer or an earlier one.
    pub fn marker(&self) -> Option<&str> {
        self.payload.marker.as_deref()
    }

    /// What the next commit would do.
    pub fn changes(&self) -> Changes {
        self.transaction.changes
    }

    /// The key of the next document that brings none, if keys are automatic.
    pub fn next_automatic_key(&self) -> u64 {
        self.transaction.next_automatic_key
    }

    /// Adds a document in place of any other with its key, and returns that key.
    ///
    /// A document that is refused changes nothing, and the writer stays usable.
    ///
    /// # Errors
    ///
    /// [`InvalidKey`](crate::Error::InvalidKey) if the key is absent, of the wrong kind or too long.
    /// [`UnknownField`](crate::Error::UnknownField) and [`UnfitObject`](crate::Error::UnfitObject) for its objects.
    /// [`InvalidDocument`](crate::Error::InvalidDocument) if an ordinary field is not of its declared type, is nested
    /// over 100 levels deep or has a name of over 1,024 bytes, if those fields take over 1 GiB, or if the index would
    /// have over 100,000 names. [`Refused`](crate::Error::Refused) while the schema is a draft.
    pub fn upsert(&mut self, document: Document) -> Result<Key> {
        self.folder.check_running()?;
        if self.schema().draft().is_some() {
            return Err(Error::Refused("the index's schema is a draft, which its first add must settle".to_owned()));
        }
        let claim = self.transaction.claim(document.key())?;
        let encoded = self.encoder.encode(&document)?;
        self.folder.stop_on_error(self.transaction.add(claim, &document, encoded))
    }

    /// Changes the given fields of the document with this key, committed or not, and keeps the others. If there is
    /// none, it adds the document.
    ///
    /// A given field is replaced whole, with all its objects or members. `null` is a value like any other, and
    /// [`Document::without`] removes a field.
    ///
    /// # Errors
    ///
    /// [`InvalidKey`](crate::Error::InvalidKey) without a key, and those of [`upsert`](Self::upsert).
    pub fn update(&mut self, changes: Document) -> Result<Key> {
        self.folder.check_running()?;
        let key = changes.key().ok_or_else(|| Error::InvalidKey("an update needs its document's key".to_owned()))?;
        self.schema().key_kind().check(key)?;
        self.has_updated = true;
        self.folder.stop_on_error(self.transaction.make_readable(key))?;
        match self.transaction.get(key)? {
            Some(stored) => self.upsert(stored.updated(changes)),
            None => self.upsert(changes),
        }
    }

    /// Deletes the document with this key, committed or not. Returns whether there was one.
    ///
    /// # Errors
    ///
    /// [`InvalidKey`](crate::Error::InvalidKey) if no document could have the key.
    pub fn delete(&mut self, key: impl Into<Key>) -> Result<bool> {
        self.folder.check_running()?;
        let key = key.into();
        self.schema().key_kind().check(&key)?;
        self.transaction.delete(&key)
    }

    /// Deletes every document that matches, committed or not, and returns their number. Later upserts are not affected.
    ///
    /// A filter that is refused deletes nothing, and the writer stays usable.
    ///
    /// # Errors
    ///
    /// [`InvalidFilter`](crate::Error::InvalidFilter).
    pub fn delete_matching(&mut self, filter: &Filter) -> Result<usize> {
        let meter = Meter::default();
        let matcher = Binder::new(self.schema(), &self.encoder.fields, Candour::Open, &meter).bind(filter)?;
        self.folder.check_running()?;
        self.folder.stop_on_error(self.transaction.close_segment())?;
        self.transaction.delete_where(|segment| matcher.matches(segment, None, None, &meter))
    }

    /// Has automatic keys go on after this one, as if it had been used. A copy of an index so reuses none of its keys.
    pub fn reserve_keys_through(&mut self, highest: i64) {
        self.transaction.reserve_keys_through(highest);
    }

    /// Declares another similarity field. Documents may have it at once, and searchers see it with the next commit.
    ///
    /// # Errors
    ///
    /// [`InvalidSchema`](crate::Error::InvalidSchema) if the name is in use or the settings are invalid, and
    /// [`MissingDistance`](crate::Error::MissingDistance).
    pub fn add_similarity(&mut self, name: impl Into<String>, similarity: Similarity) -> Result<()> {
        self.folder.check_running()?;
        let name = name.into();
        if self.schema().declared_names().any(|declared| declared == name) || self.schema().field_type(&name).is_some()
        {
            return Err(Error::InvalidSchema(format!("the index has a field {name:?} already; reindex to change it")));
        }
        if self.encoder.fields.contains_key(&name) {
            return Err(Error::InvalidSchema(format!(
                "documents have had {name:?} as an ordinary field; reindex to make it a similarity field"
            )));
        }
        let schema = self.schema().with(&name, similarity)?;
        schema.require_distances()?;
        self.go_on_under(schema)
    }

    /// Declares an ordinary field that no document has had, and searchers see it with the next commit.
    ///
    /// A similarity field of strings can be declared as text in the transaction that adds it, before any document.
    ///
    /// # Errors
    ///
    /// [`InvalidSchema`](crate::Error::InvalidSchema) if the name is in use, or past 1,000 declared fields or 100
    /// texts.
    pub fn add_field(&mut self, name: impl Into<String>, field_type: FieldType) -> Result<()> {
        self.folder.check_running()?;
        let name = name.into();
        let has_objects = self.payload.schema.similarity(&name).is_some()
            || self.schema().similarity(&name).is_some() && self.transaction.changes != Changes::default();
        if has_objects || catalogue::kinds(&self.encoder.fields, &name).is_some() {
            return Err(Error::InvalidSchema(format!(
                "the index has a field {name:?} already; reindex to declare it as {field_type}"
            )));
        }
        self.go_on_under(self.schema().with_field(&name, field_type)?)
    }

    /// Puts a schema in place of a [draft](crate::SchemaBuilder::draft), as a part of the next commit.
    ///
    /// # Errors
    ///
    /// [`Refused`](crate::Error::Refused) unless the schema is a draft. [`InvalidSchema`](crate::Error::InvalidSchema)
    /// and [`MissingDistance`](crate::Error::MissingDistance).
    pub fn settle_schema(&mut self, schema: Schema) -> Result<()> {
        self.folder.check_running()?;
        if self.schema().draft().is_none() {
            return Err(Error::Refused("the index's schema is settled; reindex to change it".to_owned()));
        }
        schema.validate()?;
        schema.require_distances()?;
        self.go_on_under(schema)
    }

    fn go_on_under(&mut self, schema: Schema) -> Result<()> {
        let encoder = new_encoder(&self.segments, &Payload { schema: schema.clone(), ..self.next_payload() })?;
        self.folder.stop_on_error(self.transaction.close_segment())?;
        (self.encoder, self.transaction.schema) = (encoder, schema);
        Ok(())
    }

    /// Makes every change since the last commit durable and visible, all at once. Merges may follow in the background.
    ///
    /// If it fails, the index holds either all of the changes or none.
    pub fn commit(&mut self) -> Result<Changes> {
        self.commit_as(self.next_payload())
    }

    /// Commits, and records a text of the app's in the same step, such as its place in a log. It does so even if
    /// nothing else has changed. The marker stays until the next one.
    ///
    /// # Errors
    ///
    /// [`Refused`](crate::Error::Refused) past [`MAX_MARKER_BYTES`](Self::MAX_MARKER_BYTES), and then nothing is
    /// committed.
    pub fn commit_with_marker(&mut self, marker: impl Into<String>) -> Result<Changes> {
        let (marker, limit) = (marker.into(), Self::MAX_MARKER_BYTES);
        if marker.len() > limit {
            return Err(Error::Refused(format!("the marker has {} bytes, but the limit is {limit}", marker.len())));
        }
        self.commit_as(Payload { marker: Some(marker), ..self.next_payload() })
    }

    /// Commits, and in the same step gives a similarity field this calibration, or with `None` takes its own away.
    /// It stays until then, or until a reindex changes the field's settings.
    ///
    /// # Errors
    ///
    /// [`UnknownField`](crate::Error::UnknownField), or [`Refused`](crate::Error::Refused) if the steps are too many,
    /// out of order or not from 0 to 1.
    pub fn commit_calibration(&mut self, field: &str, calibration: Option<Calibration>) -> Result<Changes> {
        self.schema().resolve(field)?;
        calibration.iter().try_for_each(Calibration::validate)?;
        let mut payload = self.next_payload();
        payload.calibrations.remove(field);
        payload.calibrations.extend(calibration.map(|calibration| (field.to_owned(), calibration)));
        self.commit_as(payload)
    }

    /// Discards every change since the last commit.
    pub fn rollback(&mut self) -> Result<()> {
        self.encoder = new_encoder(&self.segments, &self.payload)?;
        self.restart_transaction();
        self.folder.remove_unused()
    }

    /// Waits until the background merges have settled, and reports the first that failed since the last such call.
    ///
    /// A writer that has written half of the index since then first merges all of it, which costs little beside that.
    /// A failed merge loses nothing. It is tried again after the next commit, and then ever less often.
    pub fn wait_for_merges(&mut self) -> Result<()> {
        self.segments.merges().begin_settling(&self.segments);
        let merged = self.segments.wait_while(|merges| merges.are_running()).end_settling();
        merged.and(self.folder.remove_unused())
    }

    /// Does what dropping the writer does, but reports failures, those of background merges among them.
    pub fn close(mut self) -> Result<()> {
        self.settle()
    }

    fn settle(&mut self) -> Result<()> {
        self.restart_transaction();
        self.wait_for_merges()
    }

    fn next_payload(&self) -> Payload {
        let Transaction { schema, next_automatic_key, .. } = &self.transaction;
        let (schema, fields) = (schema.clone(), self.encoder.fields.clone());
        Payload { schema, next_automatic_key: *next_automatic_key, fields, ..self.payload.clone() }
    }

    fn has_changes(&self) -> bool {
        self.transaction.changes != Changes::default()
            || *self.schema() != self.payload.schema
            || self.transaction.next_automatic_key != self.payload.next_automatic_key
    }

    fn commit_as(&mut self, payload: Payload) -> Result<Changes> {
        self.folder.check_running()?;
        let changes = self.transaction.changes;
        if self.has_changes()
            || payload.marker != self.payload.marker
            || payload.calibrations != self.payload.calibrations
        {
            let committed = self
                .restart_transaction()
                .finish()
                .and_then(|(edit, found)| self.segments.commit(Edit { payload: Some(payload.clone()), ..edit }, found));
            self.folder.stop_on_error(committed)?;
            self.go_on_from(payload);
        } else {
            // Its snapshot would keep the space of the segments that merges have replaced.
            self.restart_transaction();
        }
        Ok(changes)
    }

    /// Takes up a commit that it has just made. The transaction is empty.
    fn go_on_from(&mut self, payload: Payload) {
        self.transaction.schema = payload.schema.clone();
        self.transaction.next_automatic_key = payload.next_automatic_key;
        self.payload = payload;
    }

    fn restart_transaction(&mut self) -> Transaction {
        let mut next = Transaction::new(&self.segments, self.payload.schema.clone(), self.payload.next_automatic_key);
        next.keeps_journal = mem::take(&mut self.has_updated);
        mem::replace(&mut self.transaction, next)
    }
}

fn new_encoder(segments: &SegmentList, payload: &Payload) -> Result<Encoder> {
    let index = segments.current().commit.index_for(&payload.schema)?;
    Encoder::new(payload.schema.clone(), payload.fields.clone(), &index)
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.settle();
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Writer").field(&self.folder.readable().path()).finish()
    }
}
