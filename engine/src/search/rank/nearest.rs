//! The ranking by distance, on which those of all similarity parts are built.

use pivotry_codecs::series::Series;
use roaring::RoaringBitmap;
use rustc_hash::FxHashMap;
use tantivy::DocAddress;

use super::{Context, Entry, Measure, Place, Ranking, Recall, Slider, best};
use crate::meter::{Meter, Work};
use crate::search::Snapshot;
use crate::similarity::{self, Column, Gauge, Neighbour, Part, Query, Request, Team};
use crate::{Error, Kind, Object, ObjectMatch, Result, Similarity, Unfit};

/// So many documents are measured between two looks at the clock.
const RUN: usize = 32;

/// A document's nearest object and, if that is a series, the offset of its nearest window.
pub(in crate::search) type Match = (ObjectMatch, Option<usize>);

fn match_at(Place { entry, object, offset }: Place) -> Match {
    (ObjectMatch { object, distance: entry.cost }, Some(offset))
}

/// A similarity field that can be searched.
#[derive(Clone, Copy)]
pub(in crate::search) struct Field<'a> {
    pub name: &'a str,
    pub number: usize,
    pub similarity: &'a Similarity,
}

impl<'a> Field<'a> {
    pub fn new(snapshot: &'a Snapshot, name: &'a str) -> Result<Self> {
        let (number, similarity) = snapshot.schema.resolve(name)?;
        similarity.require_distance(name).map(|()| Self { name, number, similarity })
    }

    pub fn holds_series(&self) -> bool {
        self.similarity.kind() == Kind::Series
    }

    pub fn column<'c>(&self, context: Context<'c>, segment: u32) -> &'c Column {
        &context.scope.snapshot.segments[segment as usize].content.columns[self.number]
    }

    pub fn query<'q>(&self, object: &'q Object) -> Result<Query<'q>> {
        self.similarity.query(object).map_err(|cause| self.refusal(cause))
    }

    /// A document's objects as queries.
    pub fn queries_of(&self, snapshot: &Snapshot, address: DocAddress) -> Result<Vec<Query<'static>>> {
        let objects = snapshot.objects(address, self.number, self.similarity)?;
        objects.iter().map(|object| self.query(object).map(Query::into_owned)).collect()
    }

    /// The nearest object that each of `docs` has, if any. Those of one segment should be side by side.
    pub fn matches(&self, context: Context, query: &Query, docs: &[DocAddress]) -> Result<Vec<Option<Match>>> {
        context.log.stage(["measure", self.name], |meter| {
            if let Some(mut slider) = Slider::new(context, *self, query) {
                return docs.iter().map(|&address| Ok(slider.nearest_in(address, meter)?.map(match_at))).collect();
            }
            let mut gauge = Gauge::new(self.similarity, query).map_err(|cause| self.refusal(cause))?;
            let mut matches = Vec::with_capacity(docs.len());
            for run in docs.chunk_by(|a, b| a.segment_ord == b.segment_ord).flat_map(|docs| docs.chunks(RUN)) {
                meter.check()?;
                let column = self.column(context, run[0].segment_ord);
                let nearest = gauge.distances(column, run.iter().map(|address| address.doc_id))?;
                matches.extend(nearest.into_iter().map(|nearest| Some((nearest?, None))));
                let rows = run.iter().map(|address| column.objects_in(address.doc_id)).sum::<Result<usize, _>>()?;
                meter.add(Work { distances: rows as u64, ..Work::default() });
            }
            Ok(matches)
        })
    }

    /// The least distance of each of `docs` from any of the queries.
    pub fn distances(&self, context: Context, queries: &[Query], docs: &[DocAddress]) -> Result<Vec<Option<f64>>> {
        let mut least = vec![None; docs.len()];
        for query in queries {
            for (least, found) in least.iter_mut().zip(self.matches(context, query, docs)?) {
                *least = found.map(|(found, _)| least.map_or(found.distance, |least: f64| least.min(found.distance)));
            }
        }
        Ok(least)
    }

    fn refusal(&self, cause: Unfit) -> Error {
        Error::UnfitObject { field: self.name.to_owned(), key: None, cause }
    }
}

/// A cost is the least distance from any of the queries.
pub(in crate::search) struct Nearest<'a> {
    context: Context<'a>,
    field: Field<'a>,
    queries: &'a [Query<'a>],
    /// An exact search stops at this distance.
    pub within: f64,
    /// The exact answer to the first call of `top`, if a batch has found it already.
    pub found: Option<Vec<Neighbour>>,
    /// Of the series that a single query has found, which would take as long to find again.
    pub windows: FxHashMap<DocAddress, Place<'a>>,
}

impl<'a> Nearest<'a> {
    pub fn new(context: Context<'a>, field: Field<'a>, queries: &'a [Query<'a>]) -> Self {
        Self { context, field, queries, within: f64::INFINITY, found: None, windows: FxHashMap::default() }
    }

    pub fn request(&self, count: usize, recall: Recall) -> Request {
        // More, in case the examples find themselves.
        let limit = count.saturating_add(self.context.excluded.len()).max(1);
        let fixed = self.context.fixed.map(|(proposed, measured)| (proposed.max(limit), measured.max(limit)));
        Request { limit, recall: recall.and_then(|target| self.aim(target)), fixed, within: self.within }
    }

    /// The target, or a harder one if the field's calibration calls for it.
    fn aim(&self, target: f32) -> Recall {
        match self.context.scope.snapshot.commit.payload.calibrations.get(self.field.name) {
            Some(calibration) if !self.context.uncalibrated => {
                Some(calibration.aim(target.into()) as f32).filter(|&aim| aim < 1.0)
            }
            _ => Some(target),
        }
    }

    /// Whether a document in scope has an object. A series counts only if it is as long as the queries.
    pub fn is_member(&self, address: DocAddress) -> Result<bool> {
        let column = self.field.column(self.context, address.segment_ord);
        let Some(query) = self.queries.first().filter(|_| self.field.holds_series()) else {
            return Ok(column.objects_in(address.doc_id)? > 0);
        };
        let mut longest = 0;
        column.each_row_of(address.doc_id, |_, row| {
            longest = longest.max(Series::read(row).len());
            self.context.log.meter.check()
        })?;
        Ok(longest >= Series::read(query.row()).len())
    }

    fn columns(&self) -> Result<(&'a [Team], &'a [Part])> {
        let (scope, field) = (self.context.scope, self.field.number);
        Ok((scope.snapshot.teams(field)?, scope.parts(field)?))
    }

    /// The nearest documents, if the field holds series.
    fn slide(&mut self, query: &Query, request: Request, meter: &Meter) -> Result<Option<Vec<Neighbour>>> {
        let Some(mut slider) = Slider::new(self.context, self.field, query) else { return Ok(None) };
        let places = slider.scan(request.limit, 1, request.within, meter)?;
        if self.queries.len() == 1 {
            self.windows.extend(places.iter().map(|&place| (place.entry.address, place)));
        }
        let neighbour = |Place { entry: Entry { address, cost, .. }, .. }| Neighbour {
            part: address.segment_ord,
            doc: address.doc_id,
            distance: cost,
        };
        Ok(Some(places.into_iter().map(neighbour).collect()))
    }

    fn search(&mut self, request: Request) -> Result<Vec<Neighbour>> {
        self.context.log.stage(["search", self.field.name], |meter| {
            let (columns, mut neighbours, mut distinct) = (self.columns()?, Vec::new(), 0);
            for query in self.queries {
                let found = match self.slide(query, request, meter)? {
                    Some(found) => found,
                    None => similarity::nearest(columns, query, request, meter)?,
                };
                // No copy in the usual case of one object.
                if neighbours.is_empty() {
                    neighbours = found
                } else {
                    neighbours.extend(found)
                }
                if self.queries.len() > 1 && neighbours.len() > 2 * distinct {
                    keep_each_once(&mut neighbours);
                    distinct = neighbours.len();
                }
            }
            Ok(neighbours)
        })
    }
}

impl<'a> Ranking<'a> for Nearest<'a> {
    fn top(&mut self, count: usize, recall: Recall) -> Result<Vec<Entry<'a>>> {
        let mut neighbours = self.found.take().map_or_else(|| self.search(self.request(count, recall)), Ok)?;
        if self.queries.len() > 1 {
            keep_each_once(&mut neighbours);
        }
        let mut entries = Vec::with_capacity(neighbours.len());
        for neighbour in neighbours.iter().filter(|neighbour| !self.context.excludes(address(neighbour))) {
            entries.push(self.context.entry(address(neighbour), neighbour.distance)?);
        }
        Ok(best(entries, count))
    }

    fn is_exact(&self, count: usize, recall: f32) -> Result<bool> {
        Ok(self.found.is_some() || similarity::will_be_exact(self.columns()?, self.request(count, Some(recall))))
    }

    fn stops_at(&self, cost: f64) -> bool {
        self.within <= cost
    }

    fn members(&self, segment: usize) -> Result<RoaringBitmap> {
        let (column, visible) = (self.field.column(self.context, segment as u32), self.context.scope.visible(segment));
        let mut lacking = RoaringBitmap::new();
        if !column.is_one_to_one() || self.field.holds_series() {
            for (done, doc) in visible.iter().enumerate() {
                if done % 4096 == 0 {
                    self.context.log.meter.check()?;
                }
                lacking.extend((!self.is_member(DocAddress::new(segment as u32, doc))?).then_some(doc));
            }
        }
        Ok(visible.to_bitmap() - lacking)
    }

    fn score(&self, cost: f64) -> f64 {
        self.field.similarity.score(cost)
    }

    fn describe(&self, count: usize, recall: Recall) -> Vec<String> {
        let (Field { name, similarity, .. }, request) = (self.field, self.request(count, recall));
        let how = self.columns().map(|columns| similarity::describe(columns, request)).unwrap_or_default();
        let objects = match self.queries.len() {
            1 => String::new(),
            count => format!(" to any of {count} objects"),
        };
        let calibrated = match request.recall {
            aim if aim == recall => String::new(),
            aim => format!(", calibrated to aim for {}", aim.unwrap_or(1.0)),
        };
        vec![format!("nearest{objects} in {name:?} by {}: {how}{calibrated}", similarity.distance())]
    }
}

impl<'a> Measure<'a> for Nearest<'a> {
    fn costs(&mut self, docs: &[DocAddress], _: Recall) -> Result<Vec<Option<f64>>> {
        self.field.distances(self.context, self.queries, docs)
    }
}

fn address(neighbour: &Neighbour) -> DocAddress {
    DocAddress::new(neighbour.part, neighbour.doc)
}

/// Each document stays at its least distance.
fn keep_each_once(neighbours: &mut Vec<Neighbour>) {
    neighbours.sort_unstable_by(|a, b| address(a).cmp(&address(b)).then(a.distance.total_cmp(&b.distance)));
    neighbours.dedup_by_key(|neighbour| address(neighbour));
}
