use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use roaring::RoaringBitmap;
use serde_json::{Map, Value};
use tantivy::directory::OwnedBytes;
use tantivy::fastfield::AliveBitSet;
use tantivy::index::{SegmentComponent, SegmentId};
use tantivy::store::StoreReader;
use tantivy::{BitSet, DocId, SegmentReader};

use super::cache::Serial;
use super::text::SegmentWords;
use super::visible::{Docs, Visible, bitmap_of};
use crate::fields::walk;
use crate::similarity::{Column, Part, PivotSet};
use crate::storage::{Commit, Folder, SegmentFile, StoredFields};
use crate::{Damage, Document, Key, Object, Result, Schema, Similarity};

/// How many decompressed blocks of stored fields, of 4 or 16 KB each, a segment keeps.
const CACHED_BLOCKS: usize = 32;

/// A part, with the documents that it shows.
type EarlierPart = (Part, Option<AliveBitSet>);

/// A segment with the deletes of one commit. All its files are open, so it outlives their removal.
#[derive(Clone)]
pub(crate) struct Segment {
    pub reader: SegmentReader,
    pub content: Arc<Content>,
    /// The size of each of its files, the shared ones among them.
    pub files: Arc<BTreeMap<String, u64>>,
    /// One for each similarity field. Made on first use: a writer's snapshots only look up keys.
    parts: Arc<[OnceLock<Result<Part, Damage>>]>,
    /// For each field, the last part that was made before some of these deletes.
    earlier_parts: Arc<[Option<EarlierPart>]>,
    /// The live documents and the deleted ones. Made on first use.
    sets: Arc<OnceLock<(Docs, RoaringBitmap)>>,
}

/// What deletes leave unchanged, and snapshots therefore share.
pub(crate) struct Content {
    pub serial: Serial,
    /// How many terms wide ranges have read one by one since a column was last made for them.
    pub terms_read: AtomicU64,
    pub file: SegmentFile,
    /// One for each similarity field.
    pub columns: Vec<Arc<Column>>,
    pub(super) words: SegmentWords,
    schema: Schema,
    store_name: String,
    store_bytes: OwnedBytes,
    /// Opened on first use.
    store: OnceLock<Result<StoreReader>>,
}

impl Segment {
    /// Opens a segment, taking what it can from the `known` ones, which are open already.
    pub fn open(segment: &tantivy::Segment, folder: &Folder, schema: &Schema, known: &[&Self]) -> Result<Self> {
        let same = known.iter().copied().find(|known| known.id() == segment.id() && known.content.schema == *schema);
        if let Some(same) = same.filter(|same| same.reader.delete_opstamp() == segment.meta().delete_opstamp()) {
            return Ok(same.clone());
        }
        let reader = SegmentReader::open(segment)?;
        reader.alive_bitset().map(|alive| Commit::check_deletes(segment.meta(), alive)).transpose()?;
        let content = match same {
            Some(same) => same.content.clone(),
            None => {
                let columns = known.iter().flat_map(|known| &known.content.columns);
                let sets = columns.filter_map(|column| column.pivots()).cloned();
                Arc::new(Content::open(segment, folder, &reader, schema, sets.collect())?)
            }
        };
        let sized = |name: String| {
            let known = same.and_then(|same| same.files.get(&name).copied());
            known.map_or_else(|| folder.size(&name), Ok).map(|size| (name, size))
        };
        // A search does not need the copy of the deletes, so it opens without.
        let [_, spare] = Commit::files_of_deletes(segment.meta());
        let names = Commit::files_of(segment.meta()).chain(content.file.shared_files());
        let files = names.filter(|name| *name != spare || folder.size(name).is_ok()).map(sized);
        let parts = content.columns.iter().map(|_| OnceLock::new()).collect();
        let earlier = same.filter(|same| same.reader.delete_opstamp() < reader.delete_opstamp());
        let earlier_parts = (0..content.columns.len()).map(|field| earlier?.last_part(field)).collect();
        let files = Arc::new(files.collect::<Result<_>>()?);
        Ok(Self { files, reader, content, parts, earlier_parts, sets: Arc::default() })
    }

    pub fn part(&self, field: usize) -> Result<Part, Damage> {
        let make = || match self.earlier_parts[field].clone() {
            Some((part, alive)) => part.narrowed(alive.as_ref(), self.reader.alive_bitset()),
            None => Part::new(self.content.columns[field].clone(), self.reader.alive_bitset()),
        };
        self.parts[field].get_or_init(make).clone()
    }

    fn last_part(&self, field: usize) -> Option<EarlierPart> {
        match self.parts[field].get() {
            Some(Ok(part)) => Some((part.clone(), self.reader.alive_bitset().cloned())),
            _ => self.earlier_parts[field].clone(),
        }
    }

    pub fn live(&self) -> Visible<'_> {
        self.sets().0.visible()
    }

    /// `None` if there are none.
    pub fn deleted(&self) -> Option<&RoaringBitmap> {
        self.reader.has_deletes().then(|| &self.sets().1)
    }

    /// Deleted documents too.
    pub fn every_doc(&self) -> RoaringBitmap {
        let mut docs = RoaringBitmap::new();
        docs.insert_range(0..self.reader.max_doc());
        docs
    }

    fn sets(&self) -> &(Docs, RoaringBitmap) {
        self.sets.get_or_init(|| {
            let live = self.reader.alive_bitset().map(|alive| {
                let mut live = BitSet::with_max_value_and_full(self.reader.max_doc());
                live.intersect_update(alive.bitset());
                bitmap_of(&live)
            });
            let live = live.unwrap_or_else(|| self.every_doc());
            let deleted = self.every_doc() - &live;
            (Docs::new(live, self.reader.max_doc()), deleted)
        })
    }

    /// The share of its documents that is live.
    pub fn live_share(&self) -> f64 {
        f64::from(self.reader.num_docs()) / f64::from(self.reader.max_doc())
    }

    /// The order in which consecutive keys stay so when segments are joined, and go on taking no space.
    pub fn by_first_key<'a>(segments: impl IntoIterator<Item = &'a Self>) -> Result<Vec<&'a Self>, Damage> {
        let keyed = segments.into_iter().map(|segment| Ok((segment.key(0)?, segment)));
        let mut keyed = keyed.collect::<Result<Vec<_>, Damage>>()?;
        keyed.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(keyed.into_iter().map(|(_, segment)| segment).collect())
    }

    pub fn id(&self) -> SegmentId {
        self.reader.segment_id()
    }

    pub fn key(&self, doc: DocId) -> Result<Key, Damage> {
        self.content.file.keys.key(doc).map(Key::owned)
    }

    /// The live document with this key.
    pub fn find(&self, key: &Key) -> Result<Option<DocId>, Damage> {
        Ok(self.content.file.keys.find(key.borrowed())?.filter(|&doc| self.is_live(doc)))
    }

    pub fn is_live(&self, doc: DocId) -> bool {
        doc < self.reader.max_doc() && !self.reader.is_deleted(doc)
    }

    pub fn objects(&self, doc: DocId, field: usize, similarity: &Similarity) -> Result<Vec<Object<'static>>> {
        Ok(self.content.columns[field].rows_of(doc)?.iter().map(|row| similarity.decode(row)).collect())
    }

    pub fn fields(&self, doc: DocId) -> Result<Map<String, Value>> {
        let Content { file, store_name, store_bytes, store, .. } = &*self.content;
        let store =
            store.get_or_init(|| Ok(StoreReader::open(file.store(store_name, store_bytes.clone())?, CACHED_BLOCKS)?));
        let stored = store.as_ref().map_err(Clone::clone)?.get(doc)?;
        Ok(StoredFields::decode(&stored).map_err(|error| Damage::new(store_name, error))?)
    }

    /// A document's strings at the paths that are `wanted`, those of a similarity field that is also a text included.
    pub fn strings(&self, doc: DocId, wanted: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        let mut strings = Vec::new();
        walk(&self.fields(doc)?, |_, path, value| {
            strings.extend(value.as_str().filter(|_| wanted(path)).map(str::to_owned));
            Ok(())
        })?;
        for (field, (name, similarity)) in self.schema().similarities().enumerate() {
            if wanted(name) && self.schema().field_type(name).is_some() {
                let text = |object| if let Object::Text(text) = object { Some(text.into_owned()) } else { None };
                strings.extend(self.objects(doc, field, similarity)?.into_iter().filter_map(text));
            }
        }
        Ok(strings)
    }

    pub fn schema(&self) -> &Schema {
        &self.content.schema
    }

    pub fn document(&self, doc: DocId) -> Result<Document<'static>> {
        let mut document = Document::new().with_key(self.key(doc)?).with_fields(self.fields(doc)?);
        for (field, (name, similarity)) in self.content.schema.similarities().enumerate() {
            for object in self.objects(doc, field, similarity)? {
                document = document.with_object(name.to_owned(), object);
            }
        }
        Ok(document)
    }
}

impl Content {
    fn open(
        segment: &tantivy::Segment,
        folder: &Folder,
        reader: &SegmentReader,
        schema: &Schema,
        mut sets: Vec<Arc<PivotSet>>,
    ) -> Result<Self> {
        let file = SegmentFile::open(reader)?;
        let store_name = Commit::file_of(segment.meta(), SegmentComponent::Store);
        Ok(Self {
            serial: Serial::next(),
            terms_read: AtomicU64::new(0),
            columns: file.columns(reader, schema, &mut sets)?,
            file,
            words: SegmentWords::new(schema),
            schema: schema.clone(),
            store_bytes: folder.unverified(&store_name)?,
            store_name,
            store: OnceLock::new(),
        })
    }
}
