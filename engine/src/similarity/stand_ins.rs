//! Dense vectors that rank about as a column's objects do.

use std::io;
use std::path::Path;

use pivotry_codecs::Damage;
use pivotry_codecs::vectors::{Encoding, Metric, Probe, VectorStore};
use rayon::prelude::*;

use super::store::{Store, Tile};
use crate::spaces::{Ruler, Screen, Space};
use crate::spool::Spool;

/// How many rows a thread places at a time, and how many such tasks wait in memory.
const RUN: usize = 64;
const RUNS: usize = 64;

/// The stand-ins of `rows`, in a space that has them.
pub(super) fn of(space: &dyn Space, rows: &Store, scratch_folder: &Path) -> io::Result<(VectorStore, Metric)> {
    let (metric, width) = space.stand_in().ok_or_else(|| io::Error::other("the space has no stand-in"))?;
    if let (Store::Vectors(store), Some(_)) = (rows, space.metric()) {
        return Ok((store.clone(), metric));
    }
    let (mut spool, mut batch) = (Spool::new(scratch_folder), Vec::new());
    for numbers in Vec::from_iter(0..rows.len() as u32).chunks(RUN * RUNS) {
        batch.resize(numbers.len() * width, 0.0);
        let place = |tile: &mut Tile, (numbers, out): (&[u32], &mut [f32])| {
            let rows = rows.read(numbers, tile)?;
            rows.into_iter().zip(out.chunks_exact_mut(width)).for_each(|(row, out)| space.place(row, out));
            Ok::<(), Damage>(())
        };
        numbers.par_chunks(RUN).zip(batch.par_chunks_mut(RUN * width)).try_for_each_init(Tile::default, place)?;
        spool.push(bytemuck::cast_slice(&batch))?;
    }
    Ok((VectorStore::open(spool.finish()?, Encoding::F32, width)?, metric))
}

/// A space's rows, under the distance between their stand-ins.
pub(super) struct StandIns<'a> {
    pub(super) space: &'a dyn Space,
    pub(super) shape: (Metric, usize),
}

impl Space for StandIns<'_> {
    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        let mut values = vec![0.0; self.shape.1];
        self.query(query, &mut values);
        Box::new(StandInRuler { space: self.space, probe: Probe::new(self.shape.0, &values), values })
    }

    fn cost(&self, row_bytes: usize) -> f32 {
        self.space.cost(row_bytes)
    }

    fn screen(&self) -> Option<&dyn Screen> {
        Some(self)
    }
}

impl Screen for StandIns<'_> {
    fn shape(&self) -> (Metric, usize) {
        self.shape
    }

    fn object(&self, row: &[u8], out: &mut [f32]) {
        self.space.place(row, out);
    }

    fn reach(&self, distance: f64) -> f64 {
        distance
    }
}

struct StandInRuler<'a> {
    space: &'a dyn Space,
    probe: Probe,
    values: Vec<f32>,
}

impl Ruler for StandInRuler<'_> {
    fn distance(&mut self, row: &[u8], _: f64) -> f64 {
        self.space.place(row, &mut self.values);
        self.probe.distance_of(&self.values)
    }
}
