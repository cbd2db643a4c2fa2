//! Exact search in a metric space. A row within `r` of the query is as far from any pivot as the query is, give or take `r`.
//! A column's *pivot table* has each row's distances to a few pivots, a byte each, and so rules out rows unread.

mod build;

use std::ops::Range;

pub(super) use build::write;
use bytemuck::{Pod, Zeroable};
use pivotry_codecs::Damage;
use pivotry_codecs::container::Section;
use pivotry_codecs::postings::{GROUP, keep_between};

use super::finder::Stored;
use super::permutations::PivotObjects;
use super::refine::{Prices, Sink};
use super::shown::Shown;
use super::store::Tile;
use super::{Column, Method};
use crate::Result;
use crate::meter::Meter;

const PIVOTS: usize = GROUP;
/// About the nanoseconds of testing a row's bytes.
const ROW_COST: f32 = 1.5;
/// The share of a distance by which the bounds are widened. It covers what
/// [`Space::is_metric`](crate::spaces::Space::is_metric) allows in each side of a triangle, and single floats.
const SLACK: f64 = 2.5e-3;
/// So many rows are tested against one bound, and so many that pass are measured together.
const RUN: usize = 1_024;
const BATCH: usize = 128;

pub(super) struct PivotTable {
    pivots: Vec<Pivot>,
    /// The share of a sample's rows that passed, for the ten nearest.
    pub(super) passing: f32,
    bytes: Section,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Pivot {
    row: u32,
    /// The distance at which each byte starts. They part a sample evenly, so no outlier coarsens them.
    steps: [f32; 256],
}

impl Pivot {
    /// It never falls as the distance rises, which is all that exactness needs of it.
    fn byte(&self, distance: f32) -> u8 {
        self.steps[1..].partition_point(|&step| step <= distance) as u8
    }
}

/// About the nanoseconds of a search for `shown` of the `rows`, if a share of them is `passing` the table.
fn cost(passing: f32, (shown, rows): (usize, usize), prices: Prices) -> f32 {
    ROW_COST * rows as f32 + (PIVOTS as f32 + passing * shown as f32) * prices.candidate
}

impl PivotTable {
    pub(super) fn open(stored: &Stored) -> Result<Option<Self>, Damage> {
        if !stored.file.has(&format!("{}/table", stored.prefix)) {
            return Ok(None);
        }
        let (pivots, bytes) = (stored.section("table-pivots")?.to_vec::<Pivot>()?, stored.section("table")?);
        let has_pivots = pivots.len() == PIVOTS && pivots.iter().all(|pivot| (pivot.row as usize) < stored.rows);
        if !has_pivots || bytes.len() != stored.rows * PIVOTS {
            return Err(stored.damage("the pivot table does not fit the rows"));
        }
        Ok(Some(Self { pivots, passing: stored.section("table-passing")?.json()?, bytes }))
    }
}

impl Column {
    /// About the nanoseconds of [`Self::sweep`], if an exact search of these rows should use it.
    pub(super) fn sweeping_cost(&self, shown: &Shown) -> Option<f32> {
        let (source, rows) = (self.source(0), self.store.len());
        let has_cells = self.shortlister.as_ref().is_some_and(|method| method.finder.method() == Method::MIndex);
        if self.table.is_none() && !has_cells || !source.space.is_metric() {
            return None;
        }
        let (prices, passing) = (source.prices(), self.table.as_ref().map_or(1.0, |table| table.passing));
        let cost = cost(passing, (shown.len(), rows), prices);
        // Who asks for `m-index` wants few distances, but a rare filter leaves fewer still.
        (cost < shown.len() as f32 * prices.scanned || has_cells && shown.len() > rows / 4).then_some(cost)
    }

    /// Gives the sink every row that is shown and could be within its bound, ties included.
    pub(super) fn sweep(&self, query: &[u8], shown: &Shown, sink: &mut Sink) -> Result<()> {
        let (mut distances, rounding) = ([0.0; PIVOTS], sink.source.space.rounding(query));
        if let Some(table) = &self.table {
            let (rows, tile) = (Vec::from_iter(table.pivots.iter().map(|pivot| pivot.row)), &mut Tile::default());
            PivotObjects::measure_each(
                sink.source.space,
                &self.store.read(&rows, tile)?,
                query,
                &mut distances,
                sink.meter,
            )?;
        }
        let (table, hopeful) = (self.table.as_ref(), Vec::new());
        let mut sweep =
            Sweep { sink, shown, table, distances, rounding, window: (f64::NAN, Default::default()), hopeful };
        if !self.shortlister.as_ref().map_or(Ok(false), |method| method.finder.cells(query, &mut sweep))? {
            sweep.visit(0..self.store.len())?;
        }
        sweep.measure()
    }
}

/// One query's pass over a column.
pub(super) struct Sweep<'a, 'b> {
    sink: &'a mut Sink<'b>,
    shown: &'a Shown,
    table: Option<&'a PivotTable>,
    /// The query's, to the table's pivots.
    distances: [f32; PIVOTS],
    rounding: f64,
    /// A bound, and the least and the most bytes of a row within it.
    window: (f64, [[u8; PIVOTS]; 2]),
    hopeful: Vec<u32>,
}

impl Sweep<'_, '_> {
    pub(super) fn meter(&self) -> &Meter {
        self.sink.meter
    }

    /// The least and the most that a row within the bound can be from a pivot, given the query's `distance` from it.
    #[inline]
    pub(super) fn ring(&self, distance: f32) -> [f32; 2] {
        let (distance, bound) = (f64::from(distance), self.sink.bound().max(0.0));
        let width = bound + SLACK * (distance + bound) + 3.0 * self.rounding + f64::from(f32::MIN_POSITIVE);
        [(distance - width) as f32, (distance + width) as f32]
    }

    /// Measures those of the rows that are shown and pass the table.
    pub(super) fn visit(&mut self, rows: Range<usize>) -> Result<()> {
        for first in rows.clone().step_by(RUN) {
            let end = rows.end.min(first + RUN);
            match self.table {
                Some(PivotTable { pivots, bytes, .. }) => {
                    if self.window.0 != self.sink.bound() {
                        let edge = |side: usize| {
                            std::array::from_fn(|at| pivots[at].byte(self.ring(self.distances[at])[side]))
                        };
                        self.window = (self.sink.bound(), [edge(0), edge(1)]);
                    }
                    keep_between(
                        bytes.get(first * PIVOTS..end * PIVOTS)?,
                        first as u32,
                        &self.window.1,
                        &mut self.hopeful,
                    );
                }
                None => self.hopeful.extend(first as u32..end as u32),
            }
            if self.hopeful.len() >= BATCH {
                self.measure()?;
            }
        }
        self.sink.meter.check()
    }

    fn measure(&mut self) -> Result<()> {
        if !self.shown.is_all() {
            self.hopeful.retain(|&row| self.shown.contains(row));
        }
        self.sink.refine(&self.hopeful)?;
        self.hopeful.clear();
        Ok(())
    }
}
