//! Dense vectors that rank about as a column's objects do.

use std::io;
use std::path::Path;

use pivotry_codecs::Damage;
use pivotry_codecs::vectors::{Encoding, Metric, VectorStore};
use rayon::prelude::*;

use super::spool::Spool;
use super::store::{Store, Tile};
use crate::spaces::Space;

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
