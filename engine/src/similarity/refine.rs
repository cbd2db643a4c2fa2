//! The last stage of every method: true distances for the candidates, but for those that a cheap bound rules out.

use pivotry_codecs::rows::Packer;
use pivotry_codecs::vectors::{Metric, Miniatures, Previewer, Previews, Probe, VectorStore};
use pivotry_codecs::{Damage, Pool, split_key};

use super::collector::{Collector, Neighbour};
use super::owners::Owners;
use super::previews;
use super::shown::Shown;
use super::store::{Reading, Store, Tile};
use super::team::Lineup;
use crate::Result;
use crate::meter::{Meter, Work};
use crate::spaces::{Ruler, Space, floats};

/// A ruler measures so many rows against one bound.
const RUN: usize = 16;
/// The deadline is checked after so many rows that the store bounds in place.
const NATIVE_RUN: usize = 4096;
/// Fewer candidates do not repay preparing the query for their previews.
const FEWEST_PREVIEWED: usize = 12;
/// So many bytes of rows can stay in the processor's caches.
const CACHED: usize = 16 << 20;
/// In nanoseconds. It is checked before each distance that is as dear as this.
const DEAR: f32 = 1000.0;

/// Has `ruler` measure `objects`, and stops soon after the deadline however slow `space` is.
pub(super) fn distances(
    (space, ruler): (&dyn Space, &mut (dyn Ruler + '_)),
    objects: &[&[u8]],
    bound: f64,
    out: &mut [f64],
    meter: &Meter,
) -> Result<()> {
    let is_dear = objects.first().is_some_and(|object| space.cost(object.len()) >= DEAR);
    let step = if is_dear { 1 } else { RUN };
    for (objects, out) in objects.chunks(step).zip(out.chunks_mut(step)) {
        meter.check()?;
        ruler.distances(objects, bound, out);
    }
    Ok(())
}

/// A pool's bound that admits `distance`: one step for the rounding, and one because a pool refuses what equals its bound.
fn above(distance: f64) -> f32 {
    (distance as f32).next_up().next_up()
}

/// The rows that candidates come from.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) part: u32,
    pub(super) space: &'a dyn Space,
    pub(super) store: &'a Store,
    pub(super) previews: Option<&'a Previews>,
    pub(super) owners: &'a Owners,
}

impl<'a> Source<'a> {
    /// The rows and their metric, if the store can measure them in place.
    pub(super) fn native(&self) -> Option<(&'a VectorStore, Metric)> {
        let Store::Vectors(store) = self.store else { return None };
        Some((store, self.space.metric()?))
    }

    pub(super) fn prices(&self) -> Prices {
        let plain = self.store.bytes() / self.store.len().max(1);
        let (bytes, decoding) = match (self.native(), self.store) {
            (Some((store, _)), _) => (store.front(), 0.0),
            (None, Store::Packed(..)) => (plain, Packer::least_cost(plain)),
            (None, _) => (plain, 0.0),
        };
        let preview = self.previews.and(self.native()).map(|(store, _)| Previewer::record_bytes(store.width()));
        Prices::new(self.space, Reading { bytes, preview, decoding, stored: plain })
    }
}

/// What measuring a row costs, in about nanoseconds.
#[derive(Clone, Copy)]
pub(super) struct Prices {
    /// With keeping it in a pool, and fetching it from anywhere in memory.
    pub(super) candidate: f32,
    pub(super) scanned: f32,
}

impl Prices {
    pub(super) fn new(space: &dyn Space, Reading { bytes, preview, decoding, .. }: Reading) -> Self {
        let in_place = space.metric().is_some() && decoding == 0.0;
        let work = if in_place { 0.0 } else { decoding + space.cost(bytes) };
        let fetched = preview.unwrap_or(bytes);
        Self { candidate: 25.0 + 0.07 * fetched as f32 + work, scanned: 5.0 + 0.05 * bytes as f32 + work }
    }
}

/// Buffers that are kept from one query to the next.
#[derive(Default)]
pub(super) struct Buffers {
    probe: Probe,
    lows: Vec<f32>,
    hopeful: Pool,
    ranked: Vec<u64>,
    rows: Vec<u32>,
    distances: Vec<f64>,
    tile: Tile,
}

impl Buffers {
    /// Prepares for a team. If it shows few rows, the next query is likely to read the same ones.
    pub(super) fn expect(&mut self, lineup: &Lineup) {
        self.probe.revisits =
            lineup.leader().native().is_some_and(|(store, _)| lineup.visible_rows() * store.front() <= CACHED);
    }
}

/// Takes one query's rows from one source to the collector.
pub(super) struct Sink<'a> {
    pub(super) source: Source<'a>,
    query: &'a [u8],
    /// Made on first use, since a method may measure for itself.
    ruler: Option<Box<dyn Ruler + 'a>>,
    buffers: &'a mut Buffers,
    collector: &'a mut Collector,
    pub(super) meter: &'a Meter,
    /// Present while candidates are appraised.
    horizon: Option<f64>,
}

impl<'a> Sink<'a> {
    pub(super) fn new(
        source: Source<'a>,
        query: &'a [u8],
        buffers: &'a mut Buffers,
        collector: &'a mut Collector,
        meter: &'a Meter,
    ) -> Self {
        if let Some((store, metric)) = source.native() {
            buffers.probe.aim(store, metric, floats(query));
        }
        Self { source, query, ruler: None, buffers, collector, meter, horizon: None }
    }

    /// Nothing farther than this is among the nearest. It falls as rows are given.
    pub(super) fn bound(&self) -> f64 {
        self.collector.bound()
    }

    /// About the nanoseconds of scanning the rows that are `shown`.
    pub(super) fn scanning_cost(&self, shown: &Shown) -> f32 {
        shown.len() as f32 * self.source.prices().scanned
    }

    /// How many documents are wanted.
    pub(super) fn limit(&self) -> usize {
        self.collector.limit()
    }

    /// Gives a row whose true distance is known.
    pub(super) fn offer(&mut self, row: u32, distance: f64) -> Result<()> {
        if distance <= self.collector.bound() {
            self.collector.offer(Neighbour { part: self.source.part, doc: self.source.owners.doc(row)?, distance });
            self.collector.tighten();
        }
        Ok(())
    }

    /// Gives rows to be measured. The likeliest should come first, unless the distance is cheap.
    pub(super) fn refine(&mut self, candidates: &[u32]) -> Result<()> {
        let Some((store, _)) = self.source.native() else { return self.measure(candidates) };
        if self.buffers.probe.is_whole() {
            return self.measure_whole(store, candidates);
        }
        self.settle_by(candidates, |probe, rows, lows| store.lower_bounds(probe, rows, lows))
    }

    /// [`Self::refine`], which may pass over a near row so seldom as to be lost in a search's `recall`.
    pub(super) fn refine_likely(&mut self, candidates: &[u32], recall: f32) -> Result<()> {
        let Some(previews) = self.source.previews.filter(|_| candidates.len() >= FEWEST_PREVIEWED) else {
            return self.refine(candidates);
        };
        let deviations = previews::deviations(recall);
        self.settle_by(candidates, |probe, rows, lows| previews.likely_bounds(probe, deviations, rows, lows))
    }

    /// Measures all of `rows`, and looks up the documents of only the nearest.
    fn measure_whole(&mut self, store: &VectorStore, rows: &[u32]) -> Result<()> {
        self.count(rows.len());
        self.measure_in_place(store, rows)?;
        let Buffers { distances, lows, hopeful, .. } = &mut *self.buffers;
        lows.clear();
        lows.extend(distances.iter().map(|&distance| distance as f32));
        hopeful.reset(above(self.collector.bound()));
        hopeful.offer(lows, rows);
        if hopeful.is_empty() {
            return Ok(());
        }
        if self.source.owners.is_one_to_one() && self.collector.limit() < hopeful.len() {
            hopeful.tighten(self.collector.limit(), 1 + self.collector.limit() / 8);
        }
        hopeful.ids().iter().for_each(|&row| self.source.owners.prefetch_doc(row));
        let bound = hopeful.bound().next_up().into();
        self.collect(rows, bound)
    }

    fn measure_in_place(&mut self, store: &VectorStore, rows: &[u32]) -> Result<()> {
        self.buffers.distances.resize(rows.len(), 0.0);
        for (rows, distances) in rows.chunks(NATIVE_RUN).zip(self.buffers.distances.chunks_mut(NATIVE_RUN)) {
            self.meter.check()?;
            store.distances(&mut self.buffers.probe, rows, distances)?;
        }
        Ok(())
    }

    fn settle_by(
        &mut self,
        candidates: &[u32],
        bounds: impl Fn(&mut Probe, &[u32], &mut [f32]) -> Result<(), Damage>,
    ) -> Result<()> {
        let mut lows = std::mem::take(&mut self.buffers.lows);
        lows.resize(candidates.len(), 0.0);
        for (rows, lows) in candidates.chunks(NATIVE_RUN).zip(lows.chunks_mut(NATIVE_RUN)) {
            self.meter.check()?;
            bounds(&mut self.buffers.probe, rows, lows)?;
        }
        self.count(candidates.len());
        self.settle(candidates, &lows)?;
        self.buffers.lows = lows;
        Ok(())
    }

    /// [`Self::refine`] for rows that have miniatures.
    pub(super) fn refine_copied(&mut self, rows: &[u32], miniatures: &Miniatures) -> Result<()> {
        let mut lows = std::mem::take(&mut self.buffers.lows);
        lows.resize(rows.len(), 0.0);
        miniatures.lower_bounds(&mut self.buffers.probe, &mut lows);
        self.count(rows.len());
        self.settle(rows, &lows)?;
        self.buffers.lows = lows;
        Ok(())
    }

    /// [`Self::refine`], which also appends about the distance of each candidate to `out`. One that is beyond both the
    /// bound and `horizon` may get any value beyond them.
    pub(super) fn appraise(&mut self, candidates: &[u32], horizon: f64, out: &mut Vec<f32>) -> Result<()> {
        self.buffers.lows.clear();
        self.horizon = Some(horizon);
        self.refine(candidates)?;
        out.extend_from_slice(&self.buffers.lows);
        Ok(())
    }

    /// Measures the other rows of the documents found, since a method may have proposed a document by a row that is not
    /// its nearest.
    pub(super) fn complete(&mut self) -> Result<()> {
        let Source { part, owners, .. } = self.source;
        if owners.is_one_to_one() {
            return Ok(());
        }
        let mut rows = Vec::new();
        for doc in self.collector.docs(part) {
            owners.rows(doc)?.try_for_each(|row| row.map(|row| rows.push(row)))?;
        }
        self.refine(&rows)
    }

    /// [`Self::refine`] for candidates whose lower bounds are known.
    pub(super) fn settle(&mut self, candidates: &[u32], lows: &[f32]) -> Result<()> {
        self.buffers.hopeful.reset(above(self.collector.bound()));
        self.buffers.hopeful.offer(lows, candidates);
        if self.buffers.hopeful.is_empty() {
            return Ok(());
        }
        let (mut ranked, mut rows) = (std::mem::take(&mut self.buffers.ranked), std::mem::take(&mut self.buffers.rows));
        self.buffers.hopeful.rank_first(self.limit(), &mut ranked);
        // The most hopeful go first, because their distances rule out most of the others.
        let (first, rest) = ranked.split_at_mut(self.limit().min(self.buffers.hopeful.len()));
        for round in [first, rest] {
            let mut hopeful = 0;
            for at in 0..round.len() {
                let key = round[at];
                round[hopeful] = key;
                hopeful += usize::from(f64::from(split_key(key).0) <= self.bound());
            }
            if hopeful == 0 {
                break;
            }
            round[..hopeful].sort_unstable();
            rows.clear();
            rows.extend(round[..hopeful].iter().map(|&key| split_key(key).1));
            self.measure(&rows)?;
        }
        (self.buffers.ranked, self.buffers.rows) = (ranked, rows);
        Ok(())
    }

    /// Gives rows that the caller has read: `objects` has one for each of `rows`.
    pub(super) fn measure_read(&mut self, rows: &[u32], objects: &[&[u8]]) -> Result<()> {
        for (rows, objects) in rows.chunks(RUN).zip(objects.chunks(RUN)) {
            let ruler = self.ruler.get_or_insert_with(|| self.source.space.ruler(self.query));
            self.buffers.distances.resize(rows.len(), 0.0);
            let bound = self.collector.bound().max(self.horizon.unwrap_or(f64::NEG_INFINITY));
            distances((self.source.space, ruler.as_mut()), objects, bound, &mut self.buffers.distances, self.meter)?;
            if self.horizon.is_some() {
                self.buffers.lows.extend(self.buffers.distances.iter().map(|&distance| distance as f32));
            }
            self.count(rows.len());
            self.collect(rows, f64::INFINITY)?;
        }
        Ok(())
    }

    fn measure(&mut self, rows: &[u32]) -> Result<()> {
        if let Some((store, _)) = self.source.native() {
            rows.iter().for_each(|&row| self.source.owners.prefetch_doc(row));
            self.measure_in_place(store, rows)?;
            return self.collect(rows, f64::INFINITY);
        }
        let mut tile = std::mem::take(&mut self.buffers.tile);
        for rows in rows.chunks(2 * RUN) {
            let objects = self.source.store.read(rows, &mut tile)?;
            self.measure_read(rows, &objects)?;
        }
        self.buffers.tile = tile;
        Ok(())
    }

    /// Tells the meter of so many distances.
    pub(super) fn count(&self, distances: usize) {
        self.meter.add(Work { distances: distances as u64, ..Work::default() });
    }

    /// Offers the distances last measured, up to `bound`.
    fn collect(&mut self, rows: &[u32], bound: f64) -> Result<()> {
        let (Source { part, owners, .. }, bound) = (self.source, bound.min(self.collector.bound()));
        for (&row, &distance) in rows.iter().zip(&self.buffers.distances) {
            if distance <= bound {
                self.collector.offer(Neighbour { part, doc: owners.doc(row)?, distance });
            }
        }
        self.collector.tighten();
        Ok(())
    }
}
