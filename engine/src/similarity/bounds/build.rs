//! Chooses the pivots of a table on a sample, and writes it if it would beat a scan.

use std::io;

use fastrand::Rng;
use pivotry_codecs::Damage;
use rayon::prelude::*;

use super::coding::{Coding, Distances, Reach};
use super::simplex::Simplex;
use super::{Head, PIVOTS, cost};
use crate::interrupt::unwind_if_due;
use crate::similarity::finder::{Job, Out};
use crate::similarity::permutations::PivotObjects;
use crate::similarity::refine::Prices;
use crate::similarity::sketch_lists::sample;
use crate::similarity::store::{Store, Tile};
use crate::similarity::{Method, finders};

/// A column with fewer rows is scanned soon enough. Under `m-index`, one needs only enough for the sample.
const FEWEST_ROWS: usize = 4_096;
/// The pivots are chosen among so many rows, and tried on a sample with so many of its rows as queries.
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
    let (head, coding) = choose(job, store)?;
    if !pays(head.passing) {
        return Ok(());
    }
    let measured = objects(job, store, &head.pivots)?;
    let mut bytes = vec![[0; PIVOTS]; rows];
    each_row(store, &Vec::from_iter(0..rows as u32), &mut bytes, |row, bytes| {
        let mut distances = [0.0; PIVOTS];
        measured.measure(row, &mut distances);
        *bytes = coding.bytes(&distances);
    })?;
    out.add_json(&format!("{prefix}/table-head"), &head)?;
    out.add(&format!("{prefix}/table-coding"), coding.stored())?;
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
        unwind_if_due();
        store.read(rows, tile)?.into_iter().zip(out).for_each(|(row, out)| fill(row, out));
        Ok(())
    })
}

fn choose(job: Job, store: &Store) -> Result<(Head, Coding), Damage> {
    let size = (store.len() / 16).clamp(*SAMPLE.start(), *SAMPLE.end()) / 64 * 64;
    let drawn = sample(store.len(), CANDIDATES + size, &mut Rng::with_seed(0));
    // The queries are the first of the sample.
    let measured = objects(job, store, &drawn[..CANDIDATES + QUERIES])?;
    let mut distances = vec![[0.0; CANDIDATES + QUERIES]; size];
    each_row(store, &drawn[CANDIDATES..], &mut distances, |row, out| measured.measure(row, out))?;
    let columns =
        Vec::from_iter((0..CANDIDATES + QUERIES).map(|at| Vec::from_iter(distances.iter().map(|row| row[at]))));
    let mut sorted = columns.clone();
    sorted.iter_mut().for_each(|column| column.sort_unstable_by(f32::total_cmp));
    // About the distance of each query's tenth neighbour, its copies aside. In a large column, that of a farther one.
    let reaches = Vec::from_iter(sorted[CANDIDATES..].iter().map(|column| {
        let place = column.partition_point(|&distance| distance <= 0.0) + 10 * size / store.len();
        Reach::new(column[place.min(size - 1)].into(), 0.0)
    }));

    let (simplex, chosen) = if job.space.is_euclidean() {
        // A far pivot would drown the others in its rounding.
        let mut central = Vec::from_iter(0..CANDIDATES);
        central.sort_by(|&a, &b| sorted[a][size / 2].total_cmp(&sorted[b][size / 2]));
        let (simplex, chosen) =
            span(job, store, central[..CANDIDATES * 3 / 4].iter().map(|&candidate| drawn[candidate]))?;
        (Some(simplex), chosen.map(|place| central[place]))
    } else {
        (None, strictest(&columns[..CANDIDATES], &reaches))
    };
    let sample: Vec<Distances> = distances.iter().map(|all| chosen.map(|pivot| all[pivot])).collect();
    let coding = match simplex {
        Some(mut simplex) => {
            simplex.fit(&sample);
            Coding::Simplex(simplex.into())
        }
        None => Coding::Rings(chosen.map(|pivot| std::array::from_fn(|step| sorted[pivot][step * size / 256])).into()),
    };
    let (bytes, mut kept) = (Vec::from_iter(sample.iter().flat_map(|distances| coding.bytes(distances))), Vec::new());
    sample.iter().zip(reaches).for_each(|(query, reach)| coding.region(query, reach).keep(&bytes, 0, &mut kept));
    Ok((
        Head { pivots: chosen.map(|pivot| drawn[pivot]), passing: kept.len() as f32 / (QUERIES * size) as f32 },
        coding,
    ))
}

fn span(job: Job, store: &Store, candidates: impl Iterator<Item = u32>) -> Result<(Simplex, [usize; PIVOTS]), Damage> {
    let (rows, space) = (candidates.map(|row| store.query(row)).collect::<Result<Vec<_>, _>>()?, job.space);
    let squares = Vec::from_iter(rows.iter().map(|row| {
        let mut ruler = space.ruler(row.row());
        Vec::from_iter(rows.iter().map(|other| ruler.distance(other.row(), f64::INFINITY).powi(2)))
    }));
    let rounding = rows.iter().map(|row| space.rounding(row.row())).fold(0.0, f64::max);
    let widest = squares.iter().flatten().copied().fold(0.0, f64::max);
    Ok(Simplex::span(&squares, 2e-12 * widest + rounding * rounding))
}

/// The candidates that each rule out the most of what those before let pass. `columns` has each one's distances to the sample.
fn strictest(columns: &[Vec<f32>], reaches: &[Reach]) -> [usize; PIVOTS] {
    // For each candidate, a bit for each query and row.
    let passes = Vec::from_iter(columns.iter().map(|column| {
        Vec::from_iter(column.iter().zip(reaches).flat_map(|(&own, reach)| {
            let [low, high] = reach.ring(own);
            column
                .chunks(64)
                .map(move |rows| rows.iter().fold(0, |word, row| word << 1 | u64::from((low..=high).contains(row))))
        }))
    }));
    let (mut passing, mut left) = (vec![u64::MAX; passes[0].len()], Vec::from_iter(0..columns.len()));
    [(); PIVOTS].map(|()| {
        let still =
            |place: &usize| passing.iter().zip(&passes[left[*place]]).map(|(a, b)| (a & b).count_ones()).sum::<u32>();
        let best = left.swap_remove((0..left.len()).min_by_key(still).unwrap_or(0));
        passing.iter_mut().zip(&passes[best]).for_each(|(all, own)| *all &= own);
        best
    })
}
