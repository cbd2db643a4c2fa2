//! A set of pivots, and an object's distances to them.

use std::io;
use std::sync::Arc;

use pivotry_codecs::Damage;
use pivotry_codecs::container::Container;

use super::projections::Projections;
use crate::interrupt::unwind_if_due;
use crate::meter::{Meter, Work};
use crate::similarity::finder::Out;
use crate::similarity::sketch_lists::Means;
use crate::similarity::{Query, refine};
use crate::spaces::{Panel, Space};
use crate::{Kind, Result};

/// Distances are cut off here, so that their differences and squares are finite.
pub(super) const FARTHEST: f32 = 1e37;

pub(in crate::similarity) enum Pivots {
    Means(Box<Means>),
    Objects(Objects),
    Projections(Projections),
}

/// Pivots that are objects of the space. They take the object's side of an asymmetric distance.
pub(in crate::similarity) struct Objects {
    space: Arc<dyn Space>,
    rows: Vec<Query<'static>>,
    panel: Option<Box<dyn Panel>>,
    /// About the nanoseconds of measuring them all.
    cost: f32,
}

impl Objects {
    pub(in crate::similarity) fn new(space: &Arc<dyn Space>, rows: Vec<Query<'static>>) -> Self {
        let panel = space.panel(&Vec::from_iter(rows.iter().map(Query::row)));
        let one_by_one = || rows.iter().map(|row| space.cost(row.row().len())).sum();
        let cost = panel.as_ref().map_or_else(one_by_one, |panel| panel.cost());
        Self { space: space.clone(), rows, panel, cost }
    }

    pub(in crate::similarity) fn measure(&self, row: &[u8], out: &mut [f32]) {
        unwind_if_due();
        // Only a deadline fails it.
        _ = self.measure_in_time(row, out, &Meter::default());
    }

    fn measure_in_time(&self, row: &[u8], out: &mut [f32], meter: &Meter) -> Result<()> {
        let Some(panel) = &self.panel else {
            let pivots = Vec::from_iter(self.rows.iter().map(Query::row));
            return Self::measure_each(self.space.as_ref(), &pivots, row, out, meter);
        };
        meter.add(Work { distances: self.rows.len() as u64, ..Work::default() });
        panel.measure(row, out);
        Ok(())
    }

    /// The same for pivots that are measured too seldom to be prepared.
    pub(in crate::similarity) fn measure_each(
        space: &dyn Space,
        pivots: &[&[u8]],
        row: &[u8],
        out: &mut [f32],
        meter: &Meter,
    ) -> Result<()> {
        meter.add(Work { distances: pivots.len() as u64, ..Work::default() });
        let mut distances = vec![0.0; pivots.len()];
        refine::distances((space, space.ruler(row).as_mut()), pivots, f64::INFINITY, &mut distances, meter)?;
        out.iter_mut().zip(distances).for_each(|(out, distance)| *out = (distance as f32).clamp(-FARTHEST, FARTHEST));
        Ok(())
    }
}

impl Pivots {
    pub(super) fn count(&self) -> usize {
        match self {
            Self::Means(means) => means.count(),
            Self::Objects(objects) => objects.rows.len(),
            Self::Projections(lines) => lines.count(),
        }
    }

    /// About the nanoseconds of [`Self::measure`].
    pub(super) fn cost(&self) -> f32 {
        match self {
            Self::Means(means) => means.cost(),
            Self::Objects(objects) => objects.cost,
            Self::Projections(lines) => lines.cost(),
        }
    }

    /// Sets `out` to a score for each pivot, which rises with its distance. Returns false if they say nothing of this row.
    pub(super) fn measure(&self, row: &[u8], out: &mut Vec<f32>) -> Result<bool, Damage> {
        out.resize(self.count(), 0.0);
        match self {
            Self::Means(means) => return means.measure(row, out),
            Self::Objects(objects) => objects.measure(row, out),
            Self::Projections(lines) => lines.measure(row, out),
        }
        Ok(true)
    }

    /// The same for a query.
    pub(super) fn measure_in_time(&self, row: &[u8], out: &mut Vec<f32>, meter: &Meter) -> Result<bool> {
        let Self::Objects(objects) = self else { return Ok(self.measure(row, out)?) };
        out.resize(self.count(), 0.0);
        objects.measure_in_time(row, out, meter).map(|()| true)
    }

    pub(super) fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        match self {
            Self::Means(means) => means.write(prefix, out),
            Self::Projections(lines) => lines.write(prefix, out),
            Self::Objects(Objects { rows, .. }) => {
                let rows = Vec::from_iter(rows.iter().map(Query::row));
                out.add(&format!("{prefix}/pivot-rows"), &rows.concat())?;
                out.add_json(&format!("{prefix}/pivot-lengths"), &Vec::from_iter(rows.iter().map(|row| row.len())))
            }
        }
    }

    pub(super) fn open(space: &Arc<dyn Space>, kind: Kind, file: &Container, prefix: &str) -> Result<Self, Damage> {
        if !file.has(&format!("{prefix}/pivot-rows")) {
            return Ok(Self::Means(Box::new(Means::open(space, file, prefix)?)));
        }
        let lengths: Vec<usize> = file.section(&format!("{prefix}/pivot-lengths"))?.json()?;
        let (bytes, mut end) = (file.section(&format!("{prefix}/pivot-rows"))?, 0usize);
        let row = |length: usize| {
            end = end.saturating_add(length);
            bytes.get(end - length..end).map(|row| Query::copy_of(row, kind))
        };
        Ok(Self::Objects(Objects::new(space, lengths.into_iter().map(row).collect::<Result<_, _>>()?)))
    }
}
