//! Reads what is left of a damaged segment's documents, from verified bytes alone.

use std::collections::BTreeMap;

use pivotry_codecs::keys::KeyColumn;
use serde_json::{Map, Value};
use tantivy::index::SegmentComponent;
use tantivy::{DocId, SegmentMeta};

use super::{Loss, Lost};
use crate::fields::catalogue;
use crate::similarity::Remains;
use crate::storage::{Commit, CommitFiles, SegmentFile, StoreFile, prefix};
use crate::{Key, Result};

pub(super) struct Wreck<'a> {
    files: &'a CommitFiles,
    segment: &'a SegmentMeta,
    keys: Option<KeyColumn>,
    /// With their fields' names.
    columns: Vec<(&'a str, Remains)>,
    store: Option<StoreFile>,
}

/// What is left of a document.
pub(super) struct Survivor {
    pub key: Key,
    pub fields: Map<String, Value>,
    /// With the numbers of their fields.
    pub rows: Vec<(usize, Vec<u8>)>,
    lost: Vec<Lost>,
}

impl<'a> Wreck<'a> {
    pub fn open(files: &'a CommitFiles, segment: &'a SegmentMeta) -> Result<Self> {
        let file = CommitFiles::apart(files.remains(&Commit::file_of(segment, SegmentFile::component())))?.ok();
        let (schema, documents) = (&files.commit.payload.schema, segment.max_doc());
        let column = |(field, (name, similarity))| {
            Some((name, Remains::of(similarity, documents, (file.as_ref()?, &prefix(field)))))
        };
        let columns = schema.similarities().enumerate().filter_map(column).collect();
        let store = files.store(segment, file.as_ref()).ok();
        let keys = file.and_then(|file| KeyColumn::open(&file, documents).ok());
        Ok(Self { files, segment, keys, columns, store })
    }

    pub fn key(&self, doc: DocId) -> Option<Key> {
        let key = Key::owned(self.keys.as_ref()?.key(doc).ok()?);
        self.files.commit.payload.schema.key_kind().check(&key).is_ok().then_some(key)
    }

    /// None has survived the loss of its key.
    pub fn survivor(&self, doc: DocId) -> Option<Survivor> {
        let mut survivor = Survivor { key: self.key(doc)?, fields: Map::new(), rows: Vec::new(), lost: Vec::new() };
        match self.store.as_ref().and_then(|store| store.fields(doc).ok()) {
            Some(fields) => survivor.fields = fields,
            None if !catalogue::has_been_used(&self.files.commit.payload.fields) => {}
            None => survivor.lost.push(Lost::Fields),
        }
        for (number, &(field, ref column)) in self.columns.iter().enumerate() {
            let rescued = column.rescue(doc);
            survivor.lost.extend((!rescued.are_all).then(|| Lost::Objects { field: field.to_owned() }));
            survivor.lost.extend((!rescued.are_in_order).then(|| Lost::Order { field: field.to_owned() }));
            survivor.rows.extend(rescued.rows.into_iter().map(|row| (number, row)));
        }
        Some(survivor)
    }

    /// Reads these documents to see what they have lost.
    pub fn losses(&self, docs: &[DocId]) -> Vec<Loss> {
        let (mut losers, mut count) = (BTreeMap::<Lost, Vec<Key>>::new(), 0);
        for &doc in docs {
            match self.survivor(doc) {
                Some(Survivor { key, lost, .. }) => {
                    lost.into_iter().for_each(|lost| losers.entry(lost).or_default().push(key.clone()));
                }
                None => count += 1,
            }
        }
        losers.extend((count > 0).then_some((Lost::Documents { count }, Vec::new())));
        losers.into_iter().map(|(lost, keys)| self.loss(lost, keys)).collect()
    }

    pub fn loss(&self, lost: Lost, mut keys: Vec<Key>) -> Loss {
        let component = match lost {
            Lost::Fields => SegmentComponent::Store,
            Lost::Deletes { .. } | Lost::Duplicates if self.segment.has_deletes() => SegmentComponent::Delete,
            _ => SegmentFile::component(),
        };
        keys.sort_unstable();
        Loss { file: Commit::file_of(self.segment, component), lost, keys }
    }
}
