//! The last stage of every method: cheap lower bounds for all candidates, then true distances for the few that the
//! bounds do not rule out.

use pivotry_codecs::Damage;
use pivotry_codecs::vectors::{Metric, Probe, VectorStore};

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
    /// A lower bound in the high half, so that they sort as integers, and a place among the candidates in the low.
    hopeful: Vec<u64>,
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

    /// The same for candidates whose lower bounds are known.
    pub(super) fn settle(
        &mut self,
        source: Source,
        candidates: &[u32],
        lows: &[f32],
        collector: &mut Collector,
    ) -> Result<(), Damage> {
        let bound = collector.bound();
        let hopeful = lows.iter().zip(0..).filter(|&(&low, _)| f64::from(low) <= bound);
        self.hopeful.clear();
        self.hopeful.extend(hopeful.map(|(&low, place)| pivotry_codecs::sort_key(low, place)));
        // The most hopeful go first, because their distances rule out most of the others.
        let first = collector.limit().min(self.hopeful.len());
        if first < self.hopeful.len() {
            self.hopeful.select_nth_unstable(first);
        }
        for round in [0..first, first..self.hopeful.len()] {
            let places = self.hopeful[round].iter().map(|&key| key as u32 as usize);
            self.rows.clear();
            self.rows.extend(
                places.filter(|&place| f64::from(lows[place]) <= collector.bound()).map(|place| candidates[place]),
            );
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
