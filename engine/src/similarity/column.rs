//! One similarity field of one segment: the stored objects, their documents, and the method's own data.

use std::fmt;
use std::sync::Arc;

use pivotry_codecs::Damage;
use pivotry_codecs::container::Container;
use pivotry_codecs::vectors::Previews;
use serde::{Deserialize, Serialize};
use tantivy::SegmentReader;

use super::bounds::PivotTable;
use super::finder::Stored;
use super::newcomers::Newcomers;
use super::objects::{Objects, as_pushed};
use super::owners::Owners;
use super::refine::Source;
use super::shortlist::Shortlister;
use super::sketch_lists::SketchStats;
use super::store::{Packing, Store};
use super::{Method, PivotSet, Query, Similarity, previews};
use crate::Result;
use crate::spaces::Space;

#[derive(Serialize, Deserialize)]
pub(super) struct Layout {
    pub(super) packing: Packing,
    pub(super) method: Method,
    /// The file of the pivot set that the rows are posted under.
    pub(super) pivots: Option<String>,
    /// How many rows came after those pivots were chosen.
    pub(super) newcomers: usize,
}

pub(crate) struct Column {
    pub(super) similarity: Similarity,
    space: Arc<dyn Space>,
    pub(super) store: Store,
    previews: Option<Previews>,
    pub(super) owners: Owners,
    pub(super) stored: Stored,
    pub(super) pivots: Option<Arc<PivotSet>>,
    pub(super) newcomers: Newcomers,
    pub(super) table: Option<PivotTable>,
    /// Searches this column alone. Absent if it is scanned.
    pub(super) shortlister: Option<Arc<Shortlister>>,
}

impl Column {
    /// `open_pivots` gives the set that a file's name stands for.
    pub(crate) fn open(
        similarity: &Similarity,
        segment: &SegmentReader,
        (file, prefix): (&Container, &str),
        open_pivots: impl FnOnce(&str) -> Result<Arc<PivotSet>>,
    ) -> Result<Self> {
        Self::open_in(similarity, (segment.max_doc(), Some(segment)), (file, prefix), open_pivots)
    }

    /// Opens what [`ColumnWriter::finish_whole`](super::ColumnWriter::finish_whole) wrote. It keeps nothing but `file` open.
    pub(crate) fn open_whole(similarity: &Similarity, documents: u32, place: (&Container, &str)) -> Result<Self> {
        let open_pivots = |name: &str| Ok(Arc::new(PivotSet::open_within(name, place, similarity)?));
        Self::open_in(similarity, (documents, None), place, open_pivots)
    }

    fn open_in(
        similarity: &Similarity,
        (documents, segment): (u32, Option<&SegmentReader>),
        (file, prefix): (&Container, &str),
        open_pivots: impl FnOnce(&str) -> Result<Arc<PivotSet>>,
    ) -> Result<Self> {
        let space = similarity.space().map_err(|unfit| file.damage(unfit))?.clone();
        let Objects { layout, store, owners } = Objects::open(similarity, documents, (file, prefix))?;
        let (method, pivots, newcomers) =
            layout.map_or((Method::Scan, None, 0), |layout| (layout.method, layout.pivots, layout.newcomers));
        let (segment, rows) = (segment.cloned(), store.len());
        let stored = Stored { documents, segment, file: file.clone(), prefix: prefix.into(), rows };
        let pivots = pivots.as_deref().map(open_pivots).transpose()?;
        let shortlister = match &pivots {
            Some(set) => Some(Arc::new(set.shortlister(&[&stored], newcomers)?)),
            None if method == Method::Scan => None,
            None => Some(Arc::new(Shortlister::open(method, similarity, &stored)?)),
        };
        let (newcomers, table) = (Newcomers::open(newcomers, &stored)?, PivotTable::open(space.as_ref(), &stored)?);
        let (similarity, previews) = (similarity.clone(), previews::open(&store, space.metric(), &stored)?);
        Ok(Self { similarity, space, store, previews, owners, stored, pivots, newcomers, table, shortlister })
    }

    /// The set that its rows are posted under.
    pub(crate) fn pivots(&self) -> Option<&Arc<PivotSet>> {
        self.pivots.as_ref()
    }

    /// Whether a merge can take its rows without indexing them anew.
    pub(crate) fn is_copyable(&self) -> bool {
        let keeps_postings = |set: &Arc<PivotSet>| !(set.header.method.permutes() && self.similarity.is_compact());
        self.pivots.as_ref().map_or(self.shortlister.is_none(), keeps_postings)
    }

    pub(super) fn uses(&self, set: &PivotSet) -> bool {
        self.pivots.as_ref().is_some_and(|own| own.name == set.name)
    }

    pub(super) fn source(&self, part: u32) -> Source<'_> {
        let (space, previews) = (self.space.as_ref(), self.previews.as_ref());
        Source { part, space, store: &self.store, previews, owners: &self.owners }
    }

    /// A document's rows as they were pushed.
    pub(crate) fn rows_of(&self, doc: u32) -> Result<Vec<Vec<u8>>, Damage> {
        self.owners.rows(doc)?.map(|row| Ok(as_pushed(self.store.query(row?)?, &self.similarity))).collect()
    }

    /// A document's rows, to search with.
    pub(crate) fn queries(&self, doc: u32) -> Result<Vec<Query<'static>>, Damage> {
        self.owners.rows(doc)?.map(|row| self.store.query(row?)).collect()
    }

    pub(crate) fn first_row(&self, doc: u32) -> Result<Option<u32>, Damage> {
        self.owners.rows(doc)?.next().transpose()
    }

    pub(crate) fn stats(&self) -> ColumnStats {
        let (rows, finder) = (self.store.len(), self.shortlister.as_ref().map(|shortlister| &shortlister.finder));
        let mut stats = ColumnStats {
            rows,
            method: finder.map_or(Method::Scan, |finder| finder.method()),
            row_bytes: self.store.compressed_bytes().unwrap_or(self.store.bytes()).div_ceil(rows.max(1)),
            compressed: self.store.compressed_bytes().is_some(),
            previews: self.previews.is_some(),
            pivot_file: self.pivots.as_ref().map(|set| set.name.clone()),
            newcomers: self.newcomers.count,
            passing_bounds: self.table.as_ref().map(PivotTable::passing),
            lists: None,
            sketch_bits: None,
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
    /// Whether each object also has a preview, at four bits a value, by which candidates are thinned.
    pub previews: bool,
    /// The file of the pivots, if the method can share them. Segments that name the same one are searched as one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pivot_file: Option<String>,
    /// How many of the objects came after those pivots were chosen.
    pub newcomers: usize,
    /// If exact searches have a table of metric bounds, about the share of the objects that it leaves to be measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passing_bounds: Option<f32>,
    /// The size of the inverted file, unless it has dense sketches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lists: Option<ListStats>,
    /// The size of each object's sketch, under a permutation method or `lsh`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sketch_bits: Option<usize>,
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
        formatter.write_str(if self.previews { ", previews" } else { "" })?;
        formatter.write_str(if self.passing_bounds.is_some() { ", metric bounds" } else { "" })?;
        if let Some(ListStats { pivots, postings }) = &self.lists {
            write!(formatter, ", {pivots} pivots, {postings} postings")?;
        }
        let Some(SketchStats { dimensions, bits, projected, pivots, postings }) = &self.sketches else { return Ok(()) };
        let (kind, pivots) = (if *projected { "axes" } else { "dimensions" }, pivots.last().unwrap_or(&0));
        write!(formatter, ", {pivots} pivots, {postings} postings, {bits}-bit sketches of {dimensions} {kind}")
    }
}
