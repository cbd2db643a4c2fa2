//! Our file in each segment: the key column, and a column for each similarity field.

use std::io;
use std::path::Path;
use std::sync::Arc;

use pivotry_codecs::container::{Container, ContainerWriter, Owner};
use pivotry_codecs::keys::{KeyColumn, KeyColumnWriter, KeyRef};
use tantivy::directory::{FileSlice, OwnedBytes, TerminatingWrite};
use tantivy::index::SegmentComponent;
use tantivy::{Directory, Segment, SegmentReader, TantivyError};

use super::checked_file::CheckedFile;
use super::seals::SealedStore;
use super::weights::Weights;
use super::{EXTENSION, SHARED_EXTENSION, seals};
use crate::similarity::{Column, ColumnWriter, Estate, Out, PivotSet, Posting};
use crate::{Damage, Result, Schema, Similarity};

/// Lists the files of the pivot sets that a segment uses.
pub(crate) const SHARED: &str = "shared";

/// An opened file. It stays readable after a merge has removed it.
pub(crate) struct SegmentFile {
    container: Container,
    pub keys: KeyColumn,
    pub weights: Weights,
    shared: Vec<String>,
}

impl SegmentFile {
    pub fn component() -> SegmentComponent {
        SegmentComponent::Custom(EXTENSION.to_owned())
    }

    pub fn open(segment: &SegmentReader) -> Result<Self> {
        let name = format!("{}.{EXTENSION}", segment.segment_id().uuid_string());
        let container = open(&name, segment.open_read(Self::component()).map_err(TantivyError::from)?)?;
        let shared = container.section(SHARED)?.json()?;
        let (keys, weights) = (KeyColumn::open(&container, segment.max_doc())?, Weights::open(&container));
        Ok(Self { container, keys, weights, shared })
    }

    /// The segment's ordinary fields, from the bytes of their file.
    pub fn store(&self, name: &str, bytes: OwnedBytes) -> Result<FileSlice, Damage> {
        Ok(FileSlice::new(Arc::new(SealedStore::open(&self.container, name, bytes)?)))
    }

    /// The name and size of each section.
    pub fn sizes(&self) -> impl Iterator<Item = (&str, usize)> {
        self.container.sizes()
    }

    /// The names of the shared files that the segment needs.
    pub fn shared_files(&self) -> Vec<String> {
        self.shared.clone()
    }

    /// Opens a column for each similarity field, in the schema's order. Pivot sets come from `known`, or join it.
    pub fn columns(
        &self,
        segment: &SegmentReader,
        schema: &Schema,
        known: &mut Vec<Arc<PivotSet>>,
    ) -> Result<Vec<Arc<Column>>> {
        let column = |(field, (_, similarity)): (usize, (&str, &Similarity))| {
            let open_file = |name: &str| {
                open(name, segment.index().directory().open_read(Path::new(name)).map_err(TantivyError::from)?)
            };
            let open_pivots = |name: &str| pivot_set(known, name, similarity, || open_file(name));
            Column::open(similarity, segment, (&self.container, &prefix(field)), open_pivots).map(Arc::new)
        };
        schema.similarities().enumerate().map(column).collect()
    }
}

/// The set in the file of this name. It comes from `known`, or joins it.
pub(crate) fn pivot_set(
    known: &mut Vec<Arc<PivotSet>>,
    name: &str,
    similarity: &Similarity,
    open_file: impl FnOnce() -> Result<Container>,
) -> Result<Arc<PivotSet>> {
    if let Some(set) = known.iter().find(|set| set.name == name) {
        return Ok(set.clone());
    }
    Ok(known.push_mut(Arc::new(PivotSet::open(name, &open_file()?, similarity)?)).clone())
}

/// Collects a new segment's keys and rows, from a writer or a merge.
pub(crate) struct SegmentFileWriter {
    pub keys: KeyColumnWriter,
    weights: Vec<u8>,
    columns: Vec<ColumnWriter>,
    /// For each field, the pivots that its column may adopt. A field that has no entry chooses its own.
    pub estates: Vec<Estate>,
}

impl SegmentFileWriter {
    pub fn new(schema: &Schema, scratch_folder: &Path) -> Self {
        let columns = schema.similarities().map(|(_, similarity)| ColumnWriter::new(similarity, scratch_folder));
        let (keys, weights, estates) = Default::default();
        Self { keys, weights, columns: columns.collect(), estates }
    }

    /// Starts with the live documents of `sources`.
    pub fn merging(
        sources: &[SegmentReader],
        schema: &Schema,
        estates: Vec<Estate>,
        scratch_folder: &Path,
    ) -> Result<Self> {
        let mut known = estates.iter().flat_map(Estate::sets).cloned().collect();
        let (mut keys, mut weights, mut opened) = (KeyColumnWriter::default(), Vec::new(), Vec::new());
        for source in sources {
            let file = SegmentFile::open(source)?;
            source.doc_ids_alive().try_for_each(|doc| file.keys.key(doc).map(|key| keys.push(key)))?;
            weights.extend(file.weights.of(source.doc_ids_alive()));
            opened.push(file.columns(source, schema, &mut known)?);
        }
        let columns = schema.similarities().enumerate().map(|(field, (_, similarity))| {
            let columns = opened.iter().map(|columns| columns[field].clone());
            ColumnWriter::merging(similarity, scratch_folder, columns.zip(renumbered(sources)).collect())
        });
        Ok(Self { keys, weights, columns: columns.collect::<Result<_, _>>()?, estates })
    }

    /// Appends a document: its key, its rows with the numbers of their fields, and the size of what the store has of it.
    pub fn push<'a>(
        &mut self,
        key: KeyRef,
        rows: impl IntoIterator<Item = (usize, &'a [u8])>,
        stored_bytes: usize,
    ) -> io::Result<()> {
        let (doc, before) = (self.keys.count(), self.keys.bytes());
        self.keys.push(key);
        let mut bytes = stored_bytes + self.keys.bytes() - before;
        for (field, row) in rows {
            self.columns[field].push(doc, row)?;
            bytes += row.len();
        }
        self.weights.push(Weights::of_bytes(bytes));
        Ok(())
    }

    /// The size of the keys and rows so far, in memory or spilled.
    pub fn bytes(&self) -> usize {
        self.keys.bytes() + self.columns.iter().map(ColumnWriter::bytes).sum::<usize>()
    }

    /// Builds the columns, and writes the file and those of any new pivot sets.
    pub fn finish(self, segment: &Segment) -> tantivy::Result<()> {
        let (id, documents, none) = (segment.id().uuid_string(), self.keys.count(), Estate::default());
        write_container(segment, &format!("{id}.{EXTENSION}"), |out| {
            self.keys.finish(out)?;
            let mut shared = Vec::new();
            for (field, column) in self.columns.into_iter().enumerate() {
                let number = u128::from_be_bytes(owner(&id)).wrapping_add(1 + field as u128);
                let new_set = format!("{number:032x}.{SHARED_EXTENSION}");
                let estate = self.estates.get(field).unwrap_or(&none);
                let posting = column.finish(documents, (estate, &new_set), &prefix(field), out)?;
                if let Posting::Chosen(set) = &posting {
                    write_container(segment, &new_set, |out| Ok(set.write(out)?))?;
                }
                shared.extend(posting.file().map(str::to_owned));
            }
            Weights::write(&self.weights, out)?;
            seals::write(segment, out)?;
            Ok(out.add_json(SHARED, &shared)?)
        })
    }
}

/// The old and new numbers of each source's live documents. tantivy keeps a merge's numbering private, but in an unsorted
/// index it is theirs, in order.
pub(crate) fn renumbered(sources: &[SegmentReader]) -> impl Iterator<Item = impl Iterator<Item = (u32, u32)>> {
    sources.iter().scan(0, |next, source| {
        let first = std::mem::replace(next, *next + source.num_docs());
        Some(source.doc_ids_alive().zip(first..))
    })
}

/// Opens one of our files that still has tantivy's footer.
pub(crate) fn open_container(name: &str, file: &FileSlice) -> Result<Container> {
    CheckedFile::open(name, file.read_bytes()?)?.container()
}

fn open(name: &str, file: FileSlice) -> Result<Container> {
    Ok(Container::open(name, file.read_bytes()?, owner(name))?)
}

pub(crate) fn write_container(
    segment: &Segment,
    name: &str,
    fill: impl FnOnce(&mut Out) -> tantivy::Result<()>,
) -> tantivy::Result<()> {
    let mut file = segment.index().directory().open_write(Path::new(name))?;
    let mut out = ContainerWriter::new(&mut file as &mut dyn io::Write, owner(name))?;
    fill(&mut out)?;
    out.finish()?;
    Ok(file.terminate()?)
}

/// Starts the names of a field's sections, and names its surrogate texts. By number, since names may hold any character.
pub(crate) fn prefix(field: usize) -> String {
    format!("field{field}")
}

/// The number with which a file's name starts.
pub(super) fn owner(name: &str) -> Owner {
    name.get(..32).and_then(|digits| u128::from_str_radix(digits, 16).ok()).unwrap_or_default().to_be_bytes()
}
