//! One similarity field of one segment: the stored objects, their documents, and the method's own data.

use std::fmt;
use std::io;
use std::path::Path;
use std::sync::Arc;

use pivotry_codecs::Damage;
use pivotry_codecs::container::{Container, Section};
use serde::{Deserialize, Serialize};
use tantivy::SegmentReader;

use super::finder::{Job, Out};
use super::owners::Owners;
use super::refine::Source;
use super::shortlist::Shortlister;
use super::sketch_lists::SketchStats;
use super::spool::Spool;
use super::store::{Packing, Plan, Store};
use super::{Kind, Method, Query, Similarity, finders};
use crate::spaces::Space;

#[derive(Serialize, Deserialize)]
struct Layout {
    packing: Packing,
    method: Method,
}

/// Gathers rows, and builds the column when it has them all.
pub(crate) struct ColumnWriter {
    similarity: Similarity,
    rows: Spool,
    /// Where each row ends, unless they are vectors.
    ends: Vec<u64>,
    docs: Vec<u32>,
}

impl ColumnWriter {
    pub(crate) fn new(similarity: &Similarity, scratch_folder: &Path) -> Self {
        Self { similarity: similarity.clone(), rows: Spool::new(scratch_folder), ends: Vec::new(), docs: Vec::new() }
    }

    /// Takes a row from [`Similarity::encode`]. Documents must not descend.
    pub(crate) fn push(&mut self, doc: u32, row: &[u8]) -> io::Result<()> {
        self.docs.push(doc);
        self.ends.extend((self.similarity.kind() != Kind::Vector).then(|| (self.rows.len() + row.len()) as u64));
        self.rows.push(row)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn finish(self, max_doc: u32, prefix: &str, out: &mut Out) -> io::Result<()> {
        let Self { similarity, rows, ends, docs } = self;
        let (scratch_folder, space) = (&rows.folder().to_owned(), similarity.space().map_err(io::Error::other)?);
        let rows = &Store::of_encoded(&similarity, rows.finish()?, &ends)?;
        let plan = Plan::new(rows, space.as_ref(), similarity.is_compact())?;
        let mut store = |order: &[u32]| plan.write(order, prefix, out);
        let (method, order) = match finders::choose(&similarity, space.as_ref(), rows.len()) {
            Method::Scan => {
                let order = Vec::from_iter(0..rows.len() as u32);
                store(&order)?;
                (Method::Scan, order)
            }
            method => {
                let reading = plan.reading(space.metric().is_some());
                let job =
                    Job { similarity: &similarity, space, rows, docs: &docs, reading, held_out: &[], scratch_folder };
                let (shortlister, order) = Shortlister::build(method, job, store)?;
                shortlister.write(prefix, out)?;
                (shortlister.finder.method(), order)
            }
        };
        out.add_json(&format!("{prefix}/layout"), &Layout { packing: plan.packing, method })?;
        Owners::write(&docs, &order, max_doc, prefix, out)
    }
}

pub(crate) struct Column {
    similarity: Similarity,
    space: Arc<dyn Space>,
    pub(super) store: Store,
    pub(super) owners: Owners,
    /// Absent if the column is scanned.
    pub(super) shortlister: Option<Shortlister>,
}

impl Column {
    pub(crate) fn open(
        similarity: &Similarity,
        segment: &SegmentReader,
        file: &Container,
        prefix: &str,
    ) -> Result<Self, Damage> {
        if !file.has(&format!("{prefix}/layout")) {
            return Self::empty(similarity, segment.max_doc());
        }
        let layout = file.section(&format!("{prefix}/layout"))?;
        let Layout { packing, method } = layout.json()?;
        let space = similarity.space().map_err(|unfit| layout.damage(unfit))?.clone();
        let store = Store::open(packing, similarity.width(), file, prefix)?;
        let open = || Shortlister::open(method, (similarity, &space), (segment, store.len()), file, prefix);
        let shortlister = (method != Method::Scan).then(open).transpose()?;
        Ok(Self { similarity: similarity.clone(), space, store, owners: Owners::open(file, prefix)?, shortlister })
    }

    /// The column of a segment that is older than its field.
    fn empty(similarity: &Similarity, max_doc: u32) -> Result<Self, Damage> {
        let rows = Section::of_values::<u8>(&[]);
        let space = similarity.space().map_err(|unfit| rows.damage(unfit))?.clone();
        let store = Store::of_encoded(similarity, rows, &[])?;
        Ok(Self { similarity: similarity.clone(), space, store, owners: Owners::none(max_doc), shortlister: None })
    }

    pub(super) fn source(&self, part: u32) -> Source<'_> {
        Source { part, space: self.space.as_ref(), store: &self.store, owners: &self.owners }
    }

    /// A document's rows as they were pushed.
    pub(crate) fn rows_of(&self, doc: u32) -> Result<Vec<Vec<u8>>, Damage> {
        let original = |row: Result<u32, Damage>| {
            let mut bytes = Vec::new();
            match (self.store.query(row?)?, self.similarity.encoding()) {
                (Query::Floats(values), Some(encoding)) => encoding.encode(&values, &mut bytes),
                (query, _) => bytes.extend_from_slice(query.row()),
            }
            Ok(bytes)
        };
        self.owners.rows(doc)?.map(original).collect()
    }

    pub(crate) fn stats(&self) -> ColumnStats {
        let (rows, finder) = (self.store.len(), self.shortlister.as_ref().map(|shortlister| &shortlister.finder));
        let mut stats = ColumnStats {
            rows,
            method: finder.map_or(Method::Scan, |finder| finder.method()),
            row_bytes: self.store.compressed_bytes().unwrap_or(self.store.bytes()).div_ceil(rows.max(1)),
            compressed: self.store.compressed_bytes().is_some(),
            lists: None,
            sketches: None,
        };
        finder.inspect(|finder| finder.describe(&mut stats));
        stats
    }
}

/// What one segment holds for a similarity field, and what its method chose.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColumnStats {
    /// The number of objects, those of deleted documents among them.
    pub rows: usize,
    /// The method in use.
    pub method: Method,
    /// The mean size of a stored object.
    pub row_bytes: usize,
    /// Whether the objects are compressed.
    pub compressed: bool,
    /// The size of the inverted file, unless it has dense sketches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lists: Option<ListStats>,
    /// The choices of [`Method::SketchLists`] for dense vectors or stand-ins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sketches: Option<SketchStats>,
}

/// The size of an inverted file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ListStats {
    /// The number of pivots. For sparse vectors and sets, the dimensions and members are the pivots.
    pub pivots: usize,
    /// The size of their lists.
    pub postings: usize,
}

impl fmt::Display for ColumnStats {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let rows = if self.rows == 1 { "row" } else { "rows" };
        write!(formatter, "{}, {} {rows} of {} bytes", self.method, self.rows, self.row_bytes)?;
        formatter.write_str(if self.compressed { " in zstd" } else { "" })?;
        if let Some(ListStats { pivots, postings }) = &self.lists {
            write!(formatter, ", {pivots} pivots, {postings} postings")?;
        }
        let Some(SketchStats { dimensions, bits, projected, pivots, postings }) = &self.sketches else { return Ok(()) };
        let (kind, pivots) = (if *projected { "axes" } else { "dimensions" }, pivots.last().unwrap_or(&0));
        write!(formatter, ", {pivots} pivots, {postings} postings, {bits}-bit sketches of {dimensions} {kind}")
    }
}
