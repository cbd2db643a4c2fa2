//! What all readers of a segment share: our file, its columns, and the rows that deletes hide.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use pivotry_codecs::container::Container;
use roaring::RoaringBitmap;
use tantivy::SegmentReader;
use tantivy::directory::FileSlice;
use tantivy::fastfield::AliveBitSet;
use tantivy::index::SegmentId;
use tantivy::schema::Field;

use super::SimilarityField;
use crate::similarity::{Column, Objects, Part};
use crate::storage::{EXTENSION, lock, open_container, prefix};
use crate::{Damage, Error, Result};

/// A column keeps its hidden rows for so many commits, since searchers of several may be in use at once.
const KEPT_PARTS: usize = 4;

pub(super) fn file_name(segment: SegmentId) -> String {
    format!("{}.{EXTENSION}", segment.uuid_string())
}

/// The start of the names of a field's sections, and the name of the one that has its stamp.
pub(super) fn section_names(field: &SimilarityField) -> (String, String) {
    let prefix = prefix(field.field().field_id() as usize);
    (prefix.clone(), prefix + "/stamp")
}

/// It must hold no [`SegmentReader`], since those hold it.
pub(super) struct OpenSegment {
    file: FileSlice,
    opened: Mutex<Opened>,
}

#[derive(Default)]
struct Opened {
    container: Option<Container>,
    columns: HashMap<Field, Arc<OpenColumn>>,
}

impl OpenSegment {
    /// Reads nothing yet: tantivy opens segments to apply deletes, too.
    pub fn new(file: FileSlice) -> Self {
        Self { file, opened: Mutex::default() }
    }

    pub fn column(&self, field: &SimilarityField, reader: &SegmentReader) -> Result<Arc<OpenColumn>> {
        let Opened { container, columns } = &mut *lock(&self.opened);
        if let Some(column) = columns.get(&field.field()) {
            return Ok(column.clone());
        }
        let file = match container {
            Some(file) => file,
            none => none.insert(open_container(&file_name(reader.segment_id()), &self.file)?),
        };
        let column = Arc::new(OpenColumn::open(field, file, reader.max_doc())?);
        Ok(columns.entry(field.field()).or_insert(column).clone())
    }
}

pub(super) struct OpenColumn {
    pub column: Arc<Column>,
    field: SimilarityField,
    file: Container,
    documents: u32,
    /// The last used comes last.
    parts: Mutex<Vec<KeptPart>>,
    holders: OnceLock<Result<RoaringBitmap, Damage>>,
    verdict: OnceLock<Result<(), Damage>>,
}

struct KeptPart {
    /// A segment's deletes only grow, so their number tells which they are.
    deleted: u32,
    alive: Option<AliveBitSet>,
    part: Part,
}

impl OpenColumn {
    fn open(field: &SimilarityField, file: &Container, documents: u32) -> Result<Self> {
        let (prefix, stamp) = section_names(field);
        // tantivy's schema has no checksum, and rows must not be read under other settings.
        if !file.has(&stamp) || file.section(&stamp)?.json::<u32>()? != field.stamp {
            let name = field.name();
            return Err(Error::SchemaMismatch(format!("a segment was written with other settings of field {name:?}")));
        }
        let column = Arc::new(Column::open_whole(field.similarity(), documents, (file, &prefix))?);
        let (parts, holders, verdict) = Default::default();
        Ok(Self { column, field: field.clone(), file: file.clone(), documents, parts, holders, verdict })
    }

    /// The column with a reader's deletes. The work is that of those since the nearest earlier commit that is kept.
    pub fn part(&self, reader: &SegmentReader) -> Result<Part, Damage> {
        let (deleted, alive) = (reader.num_deleted_docs(), reader.alive_bitset());
        let mut parts = lock(&self.parts);
        if let Some(place) = parts.iter().position(|kept| kept.deleted == deleted) {
            parts[place..].rotate_left(1);
            return Ok(parts[parts.len() - 1].part.clone());
        }
        let part = match parts.iter().filter(|kept| kept.deleted < deleted).max_by_key(|kept| kept.deleted) {
            Some(earlier) => earlier.part.clone().narrowed(earlier.alive.as_ref(), alive)?,
            None => Part::new(self.column.clone(), alive)?,
        };
        if parts.len() == KEPT_PARTS {
            parts.remove(0);
        }
        parts.push(KeptPart { deleted, alive: alive.cloned(), part: part.clone() });
        Ok(part)
    }

    /// The documents that have an object, deleted ones among them.
    pub fn holders(&self) -> Result<&RoaringBitmap, Damage> {
        let find = || {
            let mut holders = RoaringBitmap::new();
            holders.insert_range(0..self.documents);
            for doc in (0..self.documents).take_while(|_| !self.column.is_one_to_one()) {
                if self.column.objects_in(doc)? == 0 {
                    holders.remove(doc);
                }
            }
            Ok(holders)
        };
        self.holders.get_or_init(find).as_ref().map_err(Damage::clone)
    }

    /// Reads all the objects, the first time. After that no read of one fails.
    pub fn verify(&self) -> Result<(), Damage> {
        let check =
            || Objects::check(self.field.similarity(), self.documents, (&self.file, &section_names(&self.field).0));
        self.verdict.get_or_init(check).clone()
    }
}
