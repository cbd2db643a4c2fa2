//! Each key must lead to one live document.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use pivotry_codecs::container::Container;
use pivotry_codecs::keys::{KeyColumn, KeyRef};
use tantivy::index::SegmentComponent;
use tantivy::{DocId, SegmentMeta};

use super::Findings;
use crate::storage::{Commit, CommitFiles, SegmentFile};
use crate::{Damage, Key, KeyKind};

/// Opens a key column, if it is in order and finds each of its keys.
pub(super) fn check(file: &Container, segment: &SegmentMeta, kind: KeyKind) -> Result<KeyColumn, Damage> {
    let keys = KeyColumn::open(file, segment.max_doc())?;
    let mut previous = None;
    for entry in in_order(&keys) {
        let (key, doc) = entry?;
        kind.check(&Key::owned(key)).map_err(|error| file.damage(error))?;
        if previous.replace((key, doc)) >= Some((key, doc)) || keys.find(key)? < Some(doc) {
            return Err(file.damage(format_args!("the key of document {doc} is out of order")));
        }
    }
    Ok(keys)
}

fn in_order(keys: &KeyColumn) -> impl Iterator<Item = Result<(KeyRef<'_>, DocId), Damage>> {
    keys.docs_by_key().map(|doc| doc.and_then(|doc| Ok((keys.key(doc)?, doc))))
}

impl Findings {
    /// Merges the key columns that are in order, so it holds only one key of each.
    pub(super) fn check_keys_together(&mut self, commit: &Commit) -> Result<(), Damage> {
        let readable = self.segments.iter().map(|verdict| verdict.keys.iter().flat_map(in_order));
        let (mut streams, mut heads) = (Vec::from_iter(readable), BinaryHeap::new());
        for (segment, stream) in streams.iter_mut().enumerate() {
            heads.extend(stream.next().transpose()?.map(|(key, doc)| Reverse((key, segment, doc))));
        }
        let (mut last_live, mut duplicates, mut next_key) = (None, Vec::new(), 0);
        while let Some(Reverse((key, segment, doc))) = heads.pop() {
            let next = streams[segment].next().transpose()?;
            heads.extend(next.map(|(key, doc)| Reverse((key, segment, doc))));
            if let KeyRef::Integer(used @ 0..) = key {
                next_key = used as u64 + 1;
            }
            if !self.segments[segment].live.as_ref().is_some_and(|live| live.contains(doc)) {
                continue;
            }
            // The later one counts: segments go from the largest down, and the larger tends to be the older.
            let taken = match next {
                Some((next, _)) if next == key => Some((key, segment, doc)),
                _ => last_live.replace((key, segment, doc)).filter(|&(last, ..)| last == key),
            };
            duplicates.extend(taken.map(|(key, segment, doc)| (Key::owned(key), segment, doc)));
        }
        drop(streams);

        for (key, number, doc) in duplicates {
            let segment = &commit.segments[number];
            let file = if segment.has_deletes() { SegmentComponent::Delete } else { SegmentFile::component() };
            let file = Commit::file_of(segment, file);
            self.note(Damage::new(&file, format_args!("document {doc} is live, but another has taken its key, {key}")));
            self.segments[number].damaged.insert(file);
            self.segments[number].duplicates.push(doc);
        }
        if next_key > self.next_automatic_key {
            let cause =
                format!("its next automatic key is {}, but {} is in use", self.next_automatic_key, next_key - 1);
            self.note(Damage::new(CommitFiles::META, cause));
            self.next_automatic_key = next_key;
        }
        Ok(())
    }
}
