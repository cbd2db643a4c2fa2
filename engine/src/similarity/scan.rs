//! The `scan` method, which is also how every other method answers exactly.

use pivotry_codecs::{Damage, RowSet};

use super::collector::Collector;
use super::refine::{Buffers, Sink, Source};
use super::screen::Screener;
use super::store::Tile;

/// How many rows are bounded at once.
const RUN: usize = 1024;
/// The most values in a tile of rows, which should stay in the cache.
const TILE: usize = 1 << 17;

pub(super) fn scan(hidden: &RowSet, sink: &mut Sink) -> Result<(), Damage> {
    let (count, mut rows) = (sink.source.store.len(), Vec::new());
    for first in (0..count).step_by(RUN) {
        hidden.others(first..count.min(first + RUN), &mut rows);
        sink.refine(&rows)?;
    }
    Ok(())
}

/// Scans for many queries at once, so that each tile of rows is read once.
pub(super) fn scan_together(
    source: Source,
    hidden: &RowSet,
    queries: &[&[u8]],
    collectors: &mut [Collector],
) -> Result<(), Damage> {
    let mut buffers: Vec<Buffers> = queries.iter().map(|_| Buffers::default()).collect();
    let each_query = queries.iter().zip(&mut buffers).zip(collectors);
    let mut sinks: Vec<Sink> =
        each_query.map(|((query, buffers), collector)| Sink::new(source, query, buffers, collector)).collect();
    let mut screener = source.space.screen().map(|screen| Screener::new(screen, queries));
    let (count, mut rows, mut tile) = (source.store.len(), Vec::new(), Tile::default());
    let run = match source.space.screen() {
        Some(screen) => (TILE / screen.shape().1).clamp(64, RUN / 2),
        None => (TILE * count / source.store.bytes().max(1)).clamp(16, RUN),
    };
    for first in (0..count).step_by(run) {
        hidden.others(first..count.min(first + run), &mut rows);
        let objects = source.store.read(&rows, &mut tile)?;
        match &mut screener {
            Some(screener) if !rows.is_empty() => screener.sift(&rows, &objects, &mut sinks)?,
            _ => sinks.iter_mut().try_for_each(|sink| sink.measure_read(&rows, &objects))?,
        }
    }
    Ok(())
}
