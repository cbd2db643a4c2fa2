//! The `scan` method, which is also how every other method answers exactly.

use super::Column;
use super::collector::Collector;
use super::finder::Finder;
use super::owners::Owners;
use super::refine::{Buffers, Sink, Source};
use super::screen::Screener;
use super::shown::Shown;
use super::stand_ins::StandIns;
use super::store::Tile;
use crate::Result;
use crate::meter::Meter;

/// How many rows are bounded at once.
const RUN: usize = 1024;
/// The most values in a tile of rows, which should stay in the cache.
const TILE: usize = 1 << 17;
/// In nanoseconds. A dearer distance repays a scan of the stand-ins.
const DEAR: f32 = 1000.0;

pub(super) fn scan(shown: &Shown, sink: &mut Sink) -> Result<()> {
    shown.in_runs(RUN, |rows| sink.refine(rows))
}

/// Answers by the method's own exact search, or else by a scan.
pub(super) fn exactly(finder: &dyn Finder, query: &[u8], shown: &Shown, sink: &mut Sink) -> Result<()> {
    if finder.exact(query, shown, sink)? { Ok(()) } else { scan(shown, sink) }
}

impl Column {
    /// The same, by metric bounds where those are faster.
    pub(super) fn search_exactly(&self, query: &[u8], shown: &Shown, sink: &mut Sink) -> Result<()> {
        match &self.shortlister {
            _ if self.sweeping_cost(shown).is_some() => self.sweep(query, shown, sink),
            Some(method) => exactly(method.finder.as_ref(), query, shown, sink),
            None => scan(shown, sink),
        }
    }
}

/// Scans for many queries at once, so that each tile of rows is read once.
pub(super) fn scan_together(
    source: Source,
    shown: &Shown,
    queries: &[&[u8]],
    collectors: &mut [Collector],
) -> Result<()> {
    let (leads, meter) = (leads(source, shown, queries, collectors)?, &Meter::new(None));
    let mut buffers: Vec<Buffers> = queries.iter().map(|_| Buffers::default()).collect();
    let each_query = queries.iter().zip(&mut buffers).zip(collectors);
    let mut sinks: Vec<Sink> =
        each_query.map(|((query, buffers), collector)| Sink::new(source, query, buffers, collector, meter)).collect();
    sinks.iter_mut().zip(&leads).try_for_each(|(sink, rows)| sink.refine(rows))?;
    let mut screener = source.space.screen().map(|screen| Screener::new(screen, queries));
    let (count, mut tile) = (source.store.len(), Tile::default());
    let run = match source.space.screen() {
        Some(screen) => (TILE / screen.shape().1).clamp(64, RUN / 2),
        None => (TILE * count / source.store.bytes().max(1)).clamp(16, RUN),
    };
    shown.in_runs(run, |rows| {
        let objects = source.store.read(rows, &mut tile)?;
        match &mut screener {
            Some(screener) => screener.sift(rows, &objects, &mut sinks),
            None => sinks.iter_mut().try_for_each(|sink| sink.measure_read(rows, &objects)),
        }
    })
}

/// For each query, rows to measure before the rest, if the distance is dear. They are the nearest by their stand-ins, and
/// bring the bound down at once. The scan meets them again, which the collectors are told.
fn leads(source: Source, shown: &Shown, queries: &[&[u8]], collectors: &mut [Collector]) -> Result<Vec<Vec<u32>>> {
    let Source { space, store, .. } = source;
    let dear = space.screen().is_none() && space.cost(store.bytes() / store.len().max(1)) > DEAR;
    let few = collectors.iter().all(|collector| collector.limit() < shown.len() / 16);
    let Some(shape) = space.stand_in().filter(|_| dear && few) else { return Ok(Vec::new()) };
    let lead = |collector: &mut Collector| {
        collector.repeats = true;
        Collector::keeping(2 * collector.limit(), 2 * collector.limit())
    };
    let mut nearest = Vec::from_iter(collectors.iter_mut().map(lead));
    let stand_ins = Source { space: &StandIns { space, shape }, owners: &Owners::IDENTITY, ..source };
    scan_together(stand_ins, shown, queries, &mut nearest)?;
    Ok(nearest.into_iter().map(|found| found.finish().iter().map(|row| row.doc).collect()).collect())
}
