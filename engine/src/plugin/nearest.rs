//! The query that matches the nearest documents of a whole index.

use std::collections::HashMap;
use std::sync::Arc;

use roaring::RoaringBitmap;
use tantivy::index::SegmentId;
use tantivy::query::{EnableScoring, Explanation, Query, Scorer, Weight};
use tantivy::{DocAddress, DocId, DocSet, Score, Searcher, SegmentReader, TERMINATED, Term};

use super::SimilarityField;
use super::probe::Probe;
use super::registered::Registered;
use crate::error::through_tantivy;
use crate::meter::Meter;
use crate::similarity::{Part, Request, Team, nearest, recall_target};
use crate::{Error, Object, Result, Search};

/// Matches the `limit` live documents that are nearest to an object, or all that have one if they are fewer.
///
/// They are chosen before any sibling in a `BooleanQuery` is asked, so a required sibling leaves fewer. To have the
/// nearest of some documents, give it a [`filter`](Self::filter).
#[derive(Clone, Debug)]
#[must_use]
pub struct Nearest {
    probe: Probe,
    limit: usize,
    recall: f64,
    filters: Vec<Arc<dyn Query>>,
}

impl Nearest {
    /// Fails if the object does not fit the field.
    pub fn new<'a>(field: &SimilarityField, object: impl Into<Object<'a>>, limit: usize) -> Result<Self> {
        let probe = Probe::new(field, &object.into())?;
        Ok(Self { probe, limit, recall: Search::DEFAULT_RECALL, filters: Vec::new() })
    }

    /// Searches only among the documents that this query matches, and any earlier filter too. Its scores do not count.
    pub fn filter(mut self, filter: impl Query) -> Self {
        self.filters.push(Arc::new(filter));
        self
    }

    /// Sets the share of the true neighbours to aim for, above 0 and at most 1.
    pub fn recall(self, recall: f64) -> Self {
        Self { recall, ..self }
    }

    /// Asks for the true neighbours.
    pub fn exact(self) -> Self {
        self.recall(1.0)
    }

    /// The matches with their distances, which scores round: the nearest first, and ties by address.
    pub fn neighbours(&self, searcher: &Searcher) -> Result<Vec<(f64, DocAddress)>> {
        let Self { probe, limit, recall, filters } = self;
        let recall = recall_target(*recall)?;
        let unscored = EnableScoring::disabled_from_searcher(searcher);
        probe.check(unscored)?;
        let filters = filters.iter().map(|filter| filter.weight(unscored)).collect::<tantivy::Result<Vec<_>>>()?;
        let (mut columns, mut parts) = (Vec::new(), Vec::new());
        for reader in searcher.segment_readers() {
            let open = Registered::open(&probe.field, reader)?;
            parts.push(match passing(&filters, reader)? {
                Some(docs) => Part::only(open.column.clone(), &docs)?,
                None => open.part(reader)?,
            });
            columns.push(open.column.clone());
        }
        let teams = Team::all(&Vec::from_iter(columns.iter().map(AsRef::as_ref)))?;
        let request = Request { limit: (*limit).max(1), recall, fixed: None, within: f64::INFINITY };
        let mut found = nearest((&teams, &parts), &probe.query, request, &Meter::default())?;
        // A series that is shorter than the query has no window.
        found.retain(|hit| hit.distance.is_finite() || probe.field.similarity().kind() != crate::Kind::Series);
        // Adding zero turns -0 into 0, so that the two tie.
        let mut found =
            Vec::from_iter(found.iter().map(|hit| (hit.distance + 0.0, DocAddress::new(hit.part, hit.doc))));
        found.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        found.truncate(*limit);
        Ok(found)
    }
}

/// The live documents that pass every filter, if there is any.
fn passing(filters: &[Box<dyn Weight>], reader: &SegmentReader) -> Result<Option<RoaringBitmap>> {
    filters.iter().try_fold(None, |so_far: Option<RoaringBitmap>, filter| {
        let mut docs = RoaringBitmap::new();
        filter.for_each_no_score(reader, &mut |run| docs.extend(run.iter().filter(|&&doc| !reader.is_deleted(doc))))?;
        so_far.inspect(|so_far| docs &= so_far);
        Ok(Some(docs))
    })
}

impl Query for Nearest {
    fn weight(&self, scoring: EnableScoring) -> tantivy::Result<Box<dyn Weight>> {
        let unbound =
            || Error::InvalidSearch("Nearest needs a searcher, which deletes and aggregations lack".to_owned());
        let searcher = scoring.searcher().ok_or_else(unbound).map_err(through_tantivy)?;
        let mut found = self.neighbours(searcher).map_err(through_tantivy)?;
        found.sort_unstable_by_key(|&(_, address)| address);
        let mut hits = vec![Vec::new(); searcher.segment_readers().len()];
        found.iter().for_each(|&(distance, at)| hits[at.segment_ord as usize].push((at.doc_id, distance)));
        let segments = searcher.segment_readers().iter().map(SegmentReader::segment_id);
        Ok(Box::new(Found { probe: self.probe.clone(), hits: segments.zip(hits).collect() }))
    }

    fn query_terms<'a>(&'a self, visitor: &mut dyn FnMut(&'a Term, bool)) {
        self.filters.iter().for_each(|filter| filter.query_terms(visitor));
    }
}

struct Found {
    probe: Probe,
    /// Rising documents, with their distances.
    hits: HashMap<SegmentId, Vec<(DocId, f64)>>,
}

impl Found {
    fn hits(&self, reader: &SegmentReader) -> tantivy::Result<&[(DocId, f64)]> {
        let stranger = || through_tantivy(Error::InvalidSearch("Nearest was run on another searcher".to_owned()));
        self.hits.get(&reader.segment_id()).map(Vec::as_slice).ok_or_else(stranger)
    }
}

impl Weight for Found {
    fn scorer(&self, reader: &SegmentReader, boost: Score) -> tantivy::Result<Box<dyn Scorer>> {
        let hits = self.hits(reader)?.iter().map(|&(doc, distance)| (doc, self.probe.score(distance, boost)));
        Ok(Box::new(Hits { hits: hits.collect(), place: 0 }))
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> tantivy::Result<Explanation> {
        let hit = self.hits(reader)?.iter().find(|hit| hit.0 == doc);
        self.probe.explain("Nearest", doc, hit.map(|hit| hit.1))
    }
}

struct Hits {
    hits: Vec<(DocId, Score)>,
    place: usize,
}

impl DocSet for Hits {
    fn advance(&mut self) -> DocId {
        self.place = self.hits.len().min(self.place + 1);
        self.doc()
    }

    fn seek(&mut self, target: DocId) -> DocId {
        self.place += self.hits[self.place..].partition_point(|hit| hit.0 < target);
        self.doc()
    }

    fn doc(&self) -> DocId {
        self.hits.get(self.place).map_or(TERMINATED, |hit| hit.0)
    }

    fn size_hint(&self) -> u32 {
        self.hits.len() as u32
    }
}

impl Scorer for Hits {
    fn score(&mut self) -> Score {
        self.hits.get(self.place).map_or(0.0, |hit| hit.1)
    }
}
