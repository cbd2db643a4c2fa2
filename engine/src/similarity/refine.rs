//! The last stage of every method: cheap lower bounds for all candidates, then true distances for the few that the
//! bounds do not rule out.

use pivotry_codecs::vectors::{Metric, Probe, VectorStore};
use pivotry_codecs::{Damage, Pool, split_key};

use super::collector::{Collector, Neighbour};
use super::owners::Owners;

/// The rows that candidates come from.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) part: u32,
    pub(super) store: &'a VectorStore,
    pub(super) owners: &'a Owners,
}

/// Holds a query, and buffers that it keeps from one query to the next.
#[derive(Default)]
pub(super) struct Refiner {
    probe: Probe,
    lows: Vec<f32>,
    hopeful: Pool,
    ranked: Vec<u64>,
    rows: Vec<u32>,
    distances: Vec<f64>,
}

impl Refiner {
    pub(super) fn aim(&mut self, source: Source, metric: Metric, query: &[f32]) {
        self.probe.aim(source.store, metric, query);
    }

    /// Offers the collector every candidate that could be among its nearest.
    pub(super) fn refine(
        &mut self,
        source: Source,
        candidates: &[u32],
        collector: &mut Collector,
    ) -> Result<(), Damage> {
        let mut lows = std::mem::take(&mut self.lows);
        lows.resize(candidates.len(), 0.0);
        source.store.lower_bounds(&self.probe, candidates, &mut lows)?;
        self.settle(source, candidates, &lows, collector)?;
        self.lows = lows;
        Ok(())
    }

    /// Measures the other rows of the documents found, since a method may have proposed a document by a row that is not
    /// its nearest.
    pub(super) fn complete(&mut self, source: Source, collector: &mut Collector) -> Result<(), Damage> {
        if source.owners.is_one_to_one() {
            return Ok(());
        }
        let mut rows = Vec::new();
        for doc in collector.docs(source.part) {
            source.owners.rows(doc)?.try_for_each(|row| row.map(|row| rows.push(row)))?;
        }
        self.refine(source, &rows, collector)
    }

    /// [`Self::refine`] for candidates whose lower bounds are known.
    pub(super) fn settle(
        &mut self,
        source: Source,
        candidates: &[u32],
        lows: &[f32],
        collector: &mut Collector,
    ) -> Result<(), Damage> {
        // One step for the rounding, and one because a pool refuses what equals its bound.
        self.hopeful.reset((collector.bound() as f32).next_up().next_up());
        self.hopeful.offer(lows, candidates);
        if self.hopeful.is_empty() {
            return Ok(());
        }
        self.hopeful.rank(&mut self.ranked);
        // The most hopeful go first, because their distances rule out most of the others.
        let (first, rest) = self.ranked.split_at(collector.limit().min(self.ranked.len()));
        for round in [first, rest] {
            let hopeful = round.iter().map(|&key| split_key(key));
            self.rows.clear();
            self.rows.extend(hopeful.take_while(|&(low, _)| f64::from(low) <= collector.bound()).map(|(_, row)| row));
            if self.rows.is_empty() {
                break;
            }
            self.rows.iter().for_each(|&row| source.owners.prefetch_doc(row));
            self.distances.resize(self.rows.len(), 0.0);
            source.store.distances(&mut self.probe, &self.rows, &mut self.distances)?;
            for (&row, &distance) in self.rows.iter().zip(&self.distances) {
                collector.offer(Neighbour { part: source.part, doc: source.owners.doc(row)?, distance });
            }
            collector.tighten();
        }
        Ok(())
    }
}
