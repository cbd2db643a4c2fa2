//! What a repair must report and keep, worked out from the documented formats and the documents that were given.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use pivotry::{Document, Key, Lost};
use serde_json::Value;
use tantivy::HasLen;
use tantivy::directory::{FileHandle, FileSlice, OwnedBytes};
use tantivy::store::StoreReader;

use crate::damage::sample::*;

pub struct Outcome {
    pub losses: Vec<(Lost, Vec<Key>)>,
    pub documents: Documents,
}

impl Outcome {
    pub fn whole(sample: &Sample) -> Self {
        Self { losses: Vec::new(), documents: sample.documents.clone() }
    }

    pub fn without_file(sample: &Sample, segment: usize, extension: &str) -> Self {
        let (mut outcome, given) = (Self::whole(sample), &sample.segments[segment].1);
        let live = Vec::from_iter(given.iter().filter(|given| is_live(sample, given)));
        let mut keys = Vec::from_iter(live.iter().map(|given| key(given)));
        let lost = match extension {
            ".pivotry" => {
                keys.drain(..).for_each(|key| drop(outcome.documents.remove(&key)));
                Lost::Documents { count: live.len() }
            }
            ".store" => {
                outcome
                    .documents
                    .extend(live.iter().map(|&given| (key(given), given.clone().with_fields(<_>::default()))));
                Lost::Fields
            }
            _ => return outcome,
        };
        keys.sort();
        Self { losses: vec![(lost, keys)], ..outcome }
    }

    /// After the loss of these bytes of the first segment's store. tantivy tells which bytes each document needs.
    pub fn without_stored(sample: &Sample, lost: Range<usize>) -> Self {
        let store = Arc::new(Recorder(body(sample.file(0, ".store").1).to_vec(), Mutex::default()));
        let reader = StoreReader::open(FileSlice::new(store.clone()), 0).unwrap();
        let end = reader.space_usage().data_usage().get_bytes() as usize;
        let (mut outcome, mut keys) = (Self::whole(sample), Vec::new());
        for (given, doc) in sample.segments[0].1.iter().zip(0..).filter(|(given, _)| is_live(sample, given)) {
            reader.get_document_bytes(doc).unwrap();
            let read = store.1.lock().unwrap().clone();
            if lost.start < read.end.next_multiple_of(BLOCK).min(end) && lost.end > read.start / BLOCK * BLOCK {
                outcome.documents.insert(key(given), given.clone().with_fields(<_>::default()));
                keys.push(key(given));
            }
        }
        keys.sort();
        Self { losses: Vec::from_iter((!keys.is_empty()).then_some((Lost::Fields, keys))), ..outcome }
    }

    /// After the loss of one block of the first segment's own file.
    pub fn without_block(sample: &Sample, block: usize) -> Self {
        let bytes = sample.file(0, ".pivotry").1;
        let (file, given) = (File { bytes, sections: sections(bytes).0, block }, &sample.segments[0].1);
        let (mut outcome, mut losers, mut count) = (Self::whole(sample), BTreeMap::<Lost, Vec<Key>>::new(), 0);
        let entries = |doc| file.number("starts", doc)..file.number("starts", doc + 1);
        let has_count = |doc: usize| file.has("field0/starts", 4 * doc..4 * doc + 8);
        let has_entry = |entry: usize| file.has("field0/entries", 4 * entry..4 * entry + 4);
        let has_owner = |doc, entry| {
            let row = file.number("entries", entry);
            file.has("field0/docs", 4 * row..4 * row + 4) || has_count(doc) && has_entry(entry)
        };
        let all_have_owners = (0..given.len()).all(|doc| entries(doc).all(|entry| has_owner(doc, entry)));
        let rows = file.number("starts", given.len());
        for (doc, given) in given.iter().enumerate().filter(|(_, given)| is_live(sample, given)) {
            if !file.has_item("keys/values", "keys/ends", doc) {
                outcome.documents.remove(&key(given));
                count += 1;
                continue;
            }
            let is_kept = |&entry: &usize| has_owner(doc, entry) && file.has_row(file.number("entries", entry), rows);
            let mut kept = Vec::from_iter(entries(doc).filter(is_kept));
            if kept.len() < entries(doc).len() || !(all_have_owners || has_count(doc)) {
                losers.entry(Lost::Objects { field: "v".into() }).or_default().push(key(given));
            }
            if kept.len() > 1 && !kept.iter().all(|&entry| has_entry(entry)) {
                losers.entry(Lost::Order { field: "v".into() }).or_default().push(key(given));
                kept.sort_by_key(|&entry| (!has_entry(entry), file.number("entries", entry)));
            }
            outcome.keep_objects(given, &Vec::from_iter(kept.iter().map(|entry| entry - entries(doc).start)));
        }
        losers.extend((count > 0).then_some((Lost::Documents { count }, Vec::new())));
        losers.values_mut().for_each(|keys| keys.sort());
        Self { losses: losers.into_iter().collect(), ..outcome }
    }

    /// Leaves a document with the objects at these places.
    pub fn keep_objects(&mut self, given: &Document<'static>, places: &[usize]) {
        let bare = Document::new().with_key(key(given)).with_fields(given.fields().clone());
        let objects = places.iter().map(|&place| given.objects("v").nth(place).unwrap().clone());
        self.documents.insert(key(given), objects.fold(bare, |document, object| document.with_object("v", object)));
    }
}

/// Bytes, and the last range of them that was read.
#[derive(Debug)]
struct Recorder(Vec<u8>, Mutex<Range<usize>>);

impl FileHandle for Recorder {
    fn read_bytes(&self, range: Range<usize>) -> std::io::Result<OwnedBytes> {
        *self.1.lock().unwrap() = range.clone();
        Ok(OwnedBytes::new(self.0[range].to_vec()))
    }
}

impl HasLen for Recorder {
    fn len(&self) -> usize {
        self.0.len()
    }
}

fn key(document: &Document) -> Key {
    document.key().unwrap().clone()
}

fn is_live(sample: &Sample, given: &Document<'static>) -> bool {
    sample.documents.get(&key(given)) == Some(given)
}

/// A whole file, and the block that it is about to lose.
struct File<'a> {
    bytes: &'a [u8],
    sections: BTreeMap<String, Range<usize>>,
    block: usize,
}

impl File<'_> {
    /// Whether some bytes of a section survive. So do those of one that need not be stored.
    fn has(&self, section: &str, bytes: Range<usize>) -> bool {
        let Some(&Range { start, .. }) = self.sections.get(section) else { return true };
        start + bytes.end <= self.block * BLOCK || start + bytes.start >= (self.block + 1) * BLOCK
    }

    fn has_item(&self, values: &str, ends: &str, item: usize) -> bool {
        let start = item.checked_sub(1).map_or(0, |before| self.read(ends, 8 * before, 8));
        self.has(ends, 8 * item.saturating_sub(1)..8 * item + 8)
            && self.has(values, start..self.read(ends, 8 * item, 8))
    }

    fn has_row(&self, row: usize, rows: usize) -> bool {
        if let Some(packing) = self.sections.get("field0/packing") {
            let packing: Value = serde_json::from_slice(&self.bytes[packing.clone()]).unwrap();
            let [in_a_pack, size] =
                ["rows_in_a_pack", "length_bytes"].map(|name| packing[name].as_u64().unwrap() as usize);
            let (line, place) = (64 * (row / in_a_pack / (56 / size)), row / in_a_pack % (56 / size));
            let length = |place| self.read("field0/pack-places", line + 8 + size * place, size);
            let start = self.read("field0/pack-places", line, 8) + (0..place).map(length).sum::<usize>();
            self.has("field0/dictionary", 0..self.sections["field0/dictionary"].len())
                && self.has("field0/pack-places", line..line + 64)
                && self.has("field0/packs", start..start + length(place))
        } else if self.sections.contains_key("field0/ends") {
            self.has_item("field0/rows", "field0/ends", row)
        } else {
            let size = self.sections["field0/rows"].len() / rows;
            self.has("field0/rows", row * size..(row + 1) * size)
        }
    }

    /// An item of one of the owners' tables.
    fn number(&self, table: &str, place: usize) -> usize {
        let table = format!("field0/{table}");
        if self.sections.contains_key(&table) { self.read(&table, 4 * place, 4) } else { place }
    }

    fn read(&self, section: &str, at: usize, size: usize) -> usize {
        let bytes = &self.bytes[self.sections[section].start + at..][..size];
        bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
    }
}
