//! Chooses the pivots of a table on a sample, and writes it if it would beat a scan.

use std::io;

use fastrand::Rng;
use pivotry_codecs::Damage;
use rayon::prelude::*;

use super::{PIVOTS, Pivot, SLACK, cost};
use crate::similarity::finder::{Job, Out};
use crate::similarity::permutations::PivotObjects;
use crate::similarity::refine::Prices;
use crate::similarity::sketch_lists::sample;
use crate::similarity::store::{Store, Tile};
use crate::similarity::{Method, finders};

/// A column with fewer rows is scanned soon enough. Under `m-index`, one needs only enough for the sample.
const FEWEST_ROWS: usize = 4_096;
/// The pivots are chosen among so many rows, to rule out the most rows of a sample for so many of them as queries.
const CANDIDATES: usize = 96;
const QUERIES: usize = 48;
const SAMPLE: std::ops::RangeInclusive<usize> = 256..=2_048;
/// A table must be so many times faster than a scan to be worth its bytes.
const GAIN: f32 = 2.0;

/// Writes the table of the job's rows, which are stored in `order` under `method`, if they should have one.
pub(in crate::similarity) fn write(
    (job, method): (Job, Method),
    order: &[u32],
    prefix: &str,
    out: &mut Out,
) -> io::Result<()> {
    let (rows, prices) = (job.rows.len(), Prices::new(job.space.as_ref(), job.reading));
    let pays = |passing: f32| match method {
        Method::MIndex => rows >= CANDIDATES + SAMPLE.start(),
        _ if method == Method::Scan || finders::answers_exactly(job.similarity, method) => false,
        _ if rows < FEWEST_ROWS || job.space.has_own_bounds() => false,
        _ => GAIN * cost(passing, (rows, rows), prices) < rows as f32 * prices.scanned,
    };
    // Few spaces let less than this pass.
    if !job.space.is_metric() || job.similarity.is_compact() || !pays(0.1) {
        return Ok(());
    }
    let store = &job.rows.only(order);
    let (pivots, passing) = choose(job, store)?;
    if !pays(passing) {
        return Ok(());
    }
    let measured = objects(job, store, &pivots.map(|pivot| pivot.row))?;
    let mut bytes = vec![[0; PIVOTS]; rows];
    each_row(store, &Vec::from_iter(0..rows as u32), &mut bytes, |row, bytes| {
        let mut distances = [0.0; PIVOTS];
        measured.measure(row, &mut distances);
        *bytes = std::array::from_fn(|at| pivots[at].byte(distances[at]));
    })?;
    out.add(&format!("{prefix}/table-pivots"), bytemuck::cast_slice(&pivots))?;
    out.add_json(&format!("{prefix}/table-passing"), &passing)?;
    out.add(&format!("{prefix}/table"), bytes.as_flattened())
}

fn objects(job: Job, store: &Store, rows: &[u32]) -> Result<PivotObjects, Damage> {
    Ok(PivotObjects::new(job.space, rows.iter().map(|&row| store.query(row)).collect::<Result<_, _>>()?))
}

/// Has `fill` turn each of `rows` into its item of `out`, in parallel.
fn each_row<T: Send>(
    store: &Store,
    rows: &[u32],
    out: &mut [T],
    fill: impl Fn(&[u8], &mut T) + Sync,
) -> Result<(), Damage> {
    rows.par_chunks(32).zip(out.par_chunks_mut(32)).try_for_each_init(Tile::default, |tile, (rows, out)| {
        store.read(rows, tile)?.into_iter().zip(out).for_each(|(row, out)| fill(row, out));
        Ok(())
    })
}

/// The pivots, and the share of the sample that passes them.
fn choose(job: Job, store: &Store) -> Result<([Pivot; PIVOTS], f32), Damage> {
    let size = (store.len() / 16).clamp(*SAMPLE.start(), *SAMPLE.end()) / 64 * 64;
    let drawn = sample(store.len(), CANDIDATES + size, &mut Rng::with_seed(0));
    // The queries are the first of the sample.
    let (measured, mut distances) =
        (objects(job, store, &drawn[..CANDIDATES + QUERIES])?, vec![[0.0; CANDIDATES + QUERIES]; size]);
    each_row(store, &drawn[CANDIDATES..], &mut distances, |row, out| measured.measure(row, out))?;
    let columns =
        Vec::from_iter((0..CANDIDATES + QUERIES).map(|at| Vec::from_iter(distances.iter().map(|row| row[at]))));
    let sorted = |at: usize| {
        let mut column = columns[at].clone();
        column.sort_unstable_by(f32::total_cmp);
        column
    };
    // About the distance of each query's tenth neighbour, its copies aside. In a large column, that of a farther one.
    let radii = Vec::from_iter((CANDIDATES..CANDIDATES + QUERIES).map(|query| {
        let column = sorted(query);
        column[(column.partition_point(|&distance| distance <= 0.0) + 10 * size / store.len()).min(size - 1)]
    }));
    // For each candidate, a bit for each query and row that it lets pass.
    let passes = Vec::from_iter(columns[..CANDIDATES].iter().map(|column| {
        let of_query = column.iter().zip(&radii).flat_map(|(own, radius)| {
            let radius = radius + SLACK as f32 * own;
            let word =
                move |rows: &[f32]| rows.iter().fold(0, |word, row| word << 1 | u64::from((row - own).abs() <= radius));
            column.chunks(64).map(word)
        });
        Vec::from_iter(of_query)
    }));
    let (mut passing, mut left) = (vec![u64::MAX; QUERIES * size / 64], Vec::from_iter(0..CANDIDATES));
    let pivots = [(); PIVOTS].map(|()| {
        let still =
            |place: &usize| passing.iter().zip(&passes[left[*place]]).map(|(a, b)| (a & b).count_ones()).sum::<u32>();
        let best = left.swap_remove((0..left.len()).min_by_key(still).unwrap_or(0));
        passing.iter_mut().zip(&passes[best]).for_each(|(all, own)| *all &= own);
        let column = sorted(best);
        Pivot { row: drawn[best], steps: std::array::from_fn(|step| column[step * size / 256]) }
    });
    Ok((pivots, passing.iter().map(|word| word.count_ones()).sum::<u32>() as f32 / (QUERIES * size) as f32))
}
