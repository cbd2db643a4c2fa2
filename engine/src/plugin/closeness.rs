//! The query that scores whatever its siblings match.

use std::sync::Arc;

use self_cell::self_cell;
use tantivy::fastfield::AliveBitSet;
use tantivy::query::{EnableScoring, Explanation, Query, Scorer, Weight};
use tantivy::{DocId, DocSet, Score, SegmentReader, TERMINATED};

use super::SimilarityField;
use super::probe::Probe;
use super::registered::Registered;
use super::segment::OpenColumn;
use crate::error::through_tantivy;
use crate::similarity::Gauge;
use crate::{Damage, Object, Result};

/// Matches every live document that has an object in the field, and scores it by the true distance of its nearest.
///
/// A document is measured only when tantivy asks for its score. So as a required clause of a `BooleanQuery`, or as its
/// only optional one, this measures just what the other clauses match. Alone, it measures everything.
#[derive(Clone, Debug)]
pub struct Closeness(Probe);

impl Closeness {
    /// Fails if the object does not fit the field.
    pub fn new<'a>(field: &SimilarityField, object: impl Into<Object<'a>>) -> Result<Self> {
        Probe::new(field, &object.into()).map(Self)
    }
}

impl Query for Closeness {
    fn weight(&self, scoring: EnableScoring) -> tantivy::Result<Box<dyn Weight>> {
        self.0.check(scoring).map_err(through_tantivy)?;
        Ok(Box::new(Bound { probe: self.0.clone(), is_scored: scoring.is_scoring_enabled() }))
    }
}

struct Bound {
    probe: Probe,
    is_scored: bool,
}

impl Bound {
    fn holders(&self, reader: &SegmentReader, boost: Score, is_scored: bool) -> Result<Holders> {
        let open = Registered::open(&self.probe.field, reader)?;
        let count = open.holders()?.len() as u32;
        let prepare = || {
            // A scorer has no way to fail, so damage must be found now.
            open.verify()?;
            let gauge =
                OwnedGauge::try_new(self.probe.clone(), |probe| Gauge::new(probe.field.similarity(), &probe.query));
            gauge.map_err(|cause| self.probe.field.unfit(cause))
        };
        let (gauge, alive) = (is_scored.then(prepare).transpose()?, reader.alive_bitset().cloned());
        let mut holders = Holders { open, alive, count, doc: 0, gauge, boost, score: None };
        holders.move_to(0);
        Ok(holders)
    }
}

impl Weight for Bound {
    fn scorer(&self, reader: &SegmentReader, boost: Score) -> tantivy::Result<Box<dyn Scorer>> {
        Ok(Box::new(self.holders(reader, boost, self.is_scored).map_err(through_tantivy)?))
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> tantivy::Result<Explanation> {
        let mut holders = self.holders(reader, 1.0, true).map_err(through_tantivy)?;
        let distance = if holders.seek(doc) == doc { holders.distance().map_err(through_tantivy)? } else { None };
        self.probe.explain("Closeness", doc, distance)
    }
}

self_cell!(
    /// tantivy's scorers may borrow nothing, and preparing a query again for each document can cost more than measuring.
    struct OwnedGauge {
        owner: Probe,
        #[not_covariant]
        dependent: Gauge,
    }
);

/// A segment's live documents that have an object.
struct Holders {
    open: Arc<OpenColumn>,
    alive: Option<AliveBitSet>,
    count: u32,
    doc: DocId,
    /// Absent if nothing is scored.
    gauge: Option<OwnedGauge>,
    boost: Score,
    /// Of `doc`, once it has been measured.
    score: Option<Score>,
}

impl Holders {
    fn move_to(&mut self, least: DocId) -> DocId {
        let is_alive = |&doc: &DocId| self.alive.as_ref().is_none_or(|alive| alive.is_alive(doc));
        let next = self.open.holders().ok().and_then(|holders| holders.range(least..).find(is_alive));
        (self.doc, self.score) = (next.unwrap_or(TERMINATED), None);
        self.doc
    }

    fn distance(&mut self) -> Result<Option<f64>, Damage> {
        let Some(gauge) = self.gauge.as_mut().filter(|_| self.doc != TERMINATED) else { return Ok(None) };
        let closest = gauge.with_dependent_mut(|_, gauge| gauge.distances(&self.open.column, [self.doc]))?;
        Ok(closest[0].map(|closest| closest.distance))
    }
}

impl DocSet for Holders {
    fn advance(&mut self) -> DocId {
        self.move_to(self.doc + 1)
    }

    fn seek(&mut self, target: DocId) -> DocId {
        if target > self.doc { self.move_to(target) } else { self.doc }
    }

    fn doc(&self) -> DocId {
        self.doc
    }

    fn size_hint(&self) -> u32 {
        self.count
    }
}

impl Scorer for Holders {
    fn score(&mut self) -> Score {
        if self.score.is_none() {
            let distance = self.distance().ok().flatten().unwrap_or(f64::INFINITY);
            self.score = self.gauge.as_ref().map(|gauge| gauge.borrow_owner().score(distance, self.boost));
        }
        self.score.unwrap_or(self.boost)
    }
}
