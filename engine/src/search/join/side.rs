//! One side of a join: some documents, and their objects in a field.

use std::sync::Arc;

use pivotry_codecs::keys::KeyRef;
use tantivy::DocAddress;

use crate::meter::Meter;
use crate::search::explain::Log;
use crate::search::rank::{Context, Entry, Field, List, Nearest, Recall};
use crate::search::scope::Scope;
use crate::similarity::{Column, Neighbour, Query, Request, gain_together};
use crate::spaces::{Ruler, Space};
use crate::{Distance, Error, Filter, Hit, Key, Result, Searcher};

/// More than rounding can scale a metric, and more than it can add to a cosine distance.
const ROUNDING_FACTOR: f64 = 1.002;
const COSINE_ROUNDING: f64 = 1e-5;

/// Those of one document.
pub(super) type Objects = Vec<Query<'static>>;

/// What a search on a side is for.
#[derive(Clone, Copy)]
pub(super) struct Wish {
    pub limit: usize,
    pub radius: f64,
    pub recall: Recall,
}

impl Wish {
    pub fn request(self) -> Request {
        Request { limit: self.limit, recall: self.recall, fixed: None, within: self.radius }
    }
}

pub(super) struct Side {
    /// Restricted to the side's documents.
    pub searcher: Searcher,
    name: String,
    number: usize,
    space: Arc<dyn Space>,
}

impl Side {
    pub fn new(searcher: &Searcher, name: &str, filter: Option<&Filter>) -> Result<Self> {
        let Field { number, similarity, .. } = Field::new(searcher.snapshot(), name)?;
        let space = similarity.space().map_err(|cause| Error::InvalidSchema(cause.to_string()))?.clone();
        let searcher = Scope::new(searcher, filter, &Meter::default())?.to_searcher();
        Ok(Self { searcher, name: name.to_owned(), number, space })
    }

    pub fn field(&self) -> Result<Field<'_>> {
        Field::new(self.searcher.snapshot(), &self.name)
    }

    pub fn scope(&self) -> Result<Scope<'_>> {
        Scope::new(&self.searcher, None, &Meter::default())
    }

    /// Those that have an object, in the order of their rows, which puts similar ones side by side.
    pub fn documents(&self) -> Result<Vec<DocAddress>> {
        let mut docs = Vec::new();
        for (part, segment) in self.scope()?.parts(self.number)?.iter().zip(0..) {
            part.for_each_document(|doc| docs.push(DocAddress::new(segment, doc)))?;
        }
        Ok(docs)
    }

    /// Fails if a document cannot be searched for, which only a long series cannot.
    pub fn check_queries(&self) -> Result<()> {
        for doc in if self.field()?.holds_series() { self.documents()? } else { Vec::new() } {
            if let Err(cause) = self.objects(doc)?.iter().try_for_each(|query| self.space.check_query(query.row())) {
                return Err(Error::UnfitObject {
                    field: self.name.clone(),
                    key: Some(Key::owned(self.key(doc)?)),
                    cause,
                });
            }
        }
        Ok(())
    }

    /// Whether searches measure every document, and are so many that they gain by doing so together.
    pub fn is_scanned(&self, searches: usize, wish: Wish) -> Result<bool> {
        Ok(gain_together(self.scope()?.parts(self.number)?, searches, wish.request()))
    }

    /// Rises in the order of [`Self::documents`].
    pub fn place(&self, doc: DocAddress) -> Result<(u32, Option<u32>)> {
        Ok((doc.segment_ord, self.column(doc).first_row(doc.doc_id)?))
    }

    pub fn contains(&self, doc: DocAddress) -> bool {
        self.searcher.population(doc.segment_ord as usize).contains(doc.doc_id)
    }

    pub fn key(&self, doc: DocAddress) -> Result<KeyRef<'_>> {
        Ok(self.searcher.snapshot().key(doc)?)
    }

    pub fn objects(&self, doc: DocAddress) -> Result<Objects> {
        Ok(self.column(doc).queries(doc.doc_id)?)
    }

    /// What a search for `queries` reports of a document with these `objects`.
    pub fn distance(&self, objects: &[Query], queries: &[Query]) -> f64 {
        self.rulers(queries).distance(objects, f64::INFINITY)
    }

    pub fn is_symmetric(&self) -> bool {
        self.space.is_symmetric()
    }

    /// For an object at some distance from `origin`, the farthest from there that one within `radius` of it can be.
    /// `None` if the distance sets no such bound.
    pub fn two_steps(&self, origin: &Query, radius: f64) -> Result<Option<impl Fn(f64) -> f64 + use<>>> {
        let is_cosine = self.field()?.similarity.distance() == Distance::Cosine;
        let rounding = if is_cosine { COSINE_ROUNDING } else { self.space.rounding(origin.row()) };
        // The root of a cosine distance is a metric: it is proportional to the chord between unit vectors.
        let power = if is_cosine { 2 } else { 1 };
        let length = move |distance: f64| ((distance + rounding) * ROUNDING_FACTOR).powf(1.0 / f64::from(power));
        let bound = move |distance| (length(distance) + length(radius)).powi(power) * ROUNDING_FACTOR + rounding;
        Ok((is_cosine || self.space.is_metric()).then_some(bound))
    }

    pub fn rulers(&self, queries: &[Query]) -> Rulers<'_> {
        Rulers(queries.iter().map(|query| self.space.ruler(query.row())).collect())
    }

    pub fn hit(&self, address: DocAddress, distance: f64) -> Result<Hit> {
        Ok(Hit::bare(Key::owned(self.key(address)?), address, distance, self.field()?.similarity.score(distance)))
    }

    /// Gives `take` what a search for `queries` finds, in order. The exact answer may be `found` already.
    pub fn search<T>(
        &self,
        scope: &Scope,
        (queries, found): (&[Query], Option<Vec<Neighbour>>),
        Wish { limit, radius, recall }: Wish,
        take: impl FnOnce(&[Entry]) -> Result<T>,
    ) -> Result<T> {
        let context = Context { scope, log: &Log::new(None, false), excluded: &[], fixed: None, uncalibrated: false };
        let (mut nearest, mut list) = (Nearest::new(context, self.field()?, queries), List::new(recall, radius, true));
        (nearest.within, nearest.found) = (radius, found);
        list.reach(&mut nearest, limit)?;
        list.entries.sort_unstable_by(Entry::order);
        take(&list.entries)
    }

    pub fn column(&self, doc: DocAddress) -> &Column {
        &self.searcher.snapshot().segments[doc.segment_ord as usize].content.columns[self.number]
    }
}

/// A document's objects, prepared for measuring others.
pub(super) struct Rulers<'a>(Vec<Box<dyn Ruler + 'a>>);

impl Rulers<'_> {
    /// The least distance of any of the objects. One above `bound` may come back as any value above it.
    pub fn distance(&mut self, objects: &[Query], bound: f64) -> f64 {
        let mut least = f64::INFINITY;
        for ruler in &mut self.0 {
            objects.iter().for_each(|object| least = least.min(ruler.distance(object.row(), least.min(bound))));
        }
        // Adding zero turns -0 into 0.
        least + 0.0
    }
}

/// Equal for documents with the same objects, bit for bit.
pub(super) fn rows<'a>(objects: &'a [Query]) -> Vec<&'a [u8]> {
    objects.iter().map(Query::row).collect()
}
