//! Exact search in a metric space. A row within `r` of the query is as far from any pivot as the query is, give or take `r`.
//! A column's *pivot table* has a few bytes of each row's distances to its pivots, and so rules out rows unread.

mod build;
mod coding;
mod simplex;

use std::ops::Range;

pub(super) use build::write;
use pivotry_codecs::Damage;
use pivotry_codecs::container::Section;
use pivotry_codecs::postings::{GROUP, Region};
use serde::{Deserialize, Serialize};

use self::coding::{Coding, Distances, Reach};
use super::finder::Stored;
use super::permutations::PivotObjects;
use super::refine::{Prices, Sink};
use super::shown::Shown;
use super::store::Tile;
use super::{Column, Method};
use crate::Result;
use crate::meter::Meter;
use crate::spaces::Space;

const PIVOTS: usize = GROUP;
/// About the nanoseconds of testing a row's bytes.
const ROW_COST: f32 = 2.5;
/// So many rows are tested against one bound, and so many that pass are measured together.
const RUN: usize = 1_024;
const BATCH: usize = 128;

pub(super) struct PivotTable {
    head: Head,
    coding: Coding,
    bytes: Section,
}

#[derive(Serialize, Deserialize)]
struct Head {
    /// Their rows.
    pivots: [u32; PIVOTS],
    /// The share of a sample's rows that passed, for the ten nearest.
    passing: f32,
}

/// About the nanoseconds of a search for `shown` of the `rows`, if a share of them is `passing` the table.
fn cost(passing: f32, (shown, rows): (usize, usize), prices: Prices) -> f32 {
    ROW_COST * rows as f32 + (PIVOTS as f32 + passing * shown as f32) * prices.candidate
}

impl PivotTable {
    pub(super) fn open(space: &dyn Space, stored: &Stored) -> Result<Option<Self>, Damage> {
        if !stored.file.has(&format!("{}/table", stored.prefix)) {
            return Ok(None);
        }
        let (head, bytes) = (stored.section("table-head")?.json::<Head>()?, stored.section("table")?);
        let fits = bytes.len() == stored.rows * PIVOTS && head.pivots.iter().all(|&row| (row as usize) < stored.rows);
        let coding = Coding::read(space.is_euclidean(), stored.section("table-coding")?.all()?).filter(|_| fits);
        let coding = coding.ok_or_else(|| stored.damage("the pivot table does not fit the rows"))?;
        Ok(Some(Self { head, coding, bytes }))
    }

    pub(super) fn passing(&self) -> f32 {
        self.head.passing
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
        let (prices, passing) = (source.prices(), self.table.as_ref().map_or(1.0, PivotTable::passing));
        let cost = cost(passing, (shown.len(), rows), prices);
        // Who asks for `m-index` wants few distances, but a rare filter leaves fewer still.
        (cost < shown.len() as f32 * prices.scanned || has_cells && shown.len() > rows / 4).then_some(cost)
    }

    /// Gives the sink every row that is shown and could be within its bound, ties included.
    pub(super) fn sweep(&self, query: &[u8], shown: &Shown, sink: &mut Sink) -> Result<()> {
        let (space, table, mut distances) = (sink.source.space, self.table.as_ref(), Distances::default());
        if let Some(table) = table {
            let tile = &mut Tile::default();
            PivotObjects::measure_each(
                space,
                &self.store.read(&table.head.pivots, tile)?,
                query,
                &mut distances,
                sink.meter,
            )?;
        }
        let (rounding, hopeful) = (space.rounding(query), Vec::new());
        let mut sweep = Sweep { sink, shown, table, distances, rounding, region: None, hopeful };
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
    distances: Distances,
    rounding: f64,
    /// The last one used.
    region: Option<(Reach, Region)>,
    hopeful: Vec<u32>,
}

impl Sweep<'_, '_> {
    pub(super) fn meter(&self) -> &Meter {
        self.sink.meter
    }

    /// The least and the most that a row within the bound can be from a pivot, given the query's `distance` from it.
    #[inline]
    pub(super) fn ring(&self, distance: f32) -> [f32; 2] {
        self.reach().ring(distance)
    }

    fn reach(&self) -> Reach {
        Reach::new(self.sink.bound(), self.rounding)
    }

    /// Measures those of the rows that are shown and pass the table.
    pub(super) fn visit(&mut self, rows: Range<usize>) -> Result<()> {
        for first in rows.clone().step_by(RUN) {
            let end = rows.end.min(first + RUN);
            match self.table {
                Some(PivotTable { coding, bytes, .. }) => {
                    let reach = self.reach();
                    self.region.take_if(|(old, _)| *old != reach);
                    let (_, region) = self.region.get_or_insert_with(|| (reach, coding.region(&self.distances, reach)));
                    region.keep(bytes.get(first * PIVOTS..end * PIVOTS)?, first as u32, &mut self.hopeful);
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
