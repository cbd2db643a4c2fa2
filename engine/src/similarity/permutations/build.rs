//! Chooses pivots, measures every row against them once, and builds the inverted files.

use std::io;
use std::sync::Arc;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::container::Section;
use pivotry_codecs::postings::{PositionLists, RoaringLists};
use pivotry_codecs::vectors::Metric;
use rayon::prelude::*;

use super::hyperplanes::{self, Plane};
use super::mi_file::MiFile;
use super::napp::Napp;
use super::pivots::{Objects, Pivots};
use super::pp_index::{Deal, PpIndex};
use super::select::{SAMPLE_PER_PIVOT, select};
use super::surrogate::Rehearsal;
use super::{Frame, Permuted, Postings, Shape};
use crate::similarity::finder::{Finder, Job};
use crate::similarity::finders::Built;
use crate::similarity::sketch_lists::{FEWEST_ROWS, Means, drop_held_out, sample};
use crate::similarity::sorter::Sorter;
use crate::similarity::store::Tile;
use crate::{Method, Permutations, Ranking, Selection};

/// How many rows a thread takes at a time.
const RUN: usize = 256;

/// Builds `method`, or for `auto` every method that can compete.
pub(in crate::similarity) fn build(method: Method, job: Job, rng: &mut Rng) -> io::Result<Built> {
    let methods =
        if method == Method::Auto { vec![Method::Napp, Method::MiFile, Method::PpIndex] } else { vec![method] };
    let (settings, pinned) = (job.similarity.permutations(), job.similarity.pinned().map_err(io::Error::other)?);
    let pivots = match pinned {
        Some(pinned) => pinned.clone(),
        None => Arc::new(choose_pivots(job, rng)?),
    };
    let count = pivots.count();
    let deal = Deal::new(count, settings.pivot_sets, settings.prefix.filter(|_| method == Method::PpIndex));
    let shape = Shape { length: settings.prefix_among(count), deal };

    let distances = |&row: &u32| {
        let mut distances = Vec::new();
        pivots.measure(job.rows.query(row)?.row(), &mut distances).map(|_| distances)
    };
    let drawn = sample(job.rows.len(), hyperplanes::SAMPLE.min(job.rows.len()), rng);
    let planes = hyperplanes::choose(&drawn.par_iter().map(distances).collect::<Result<Vec<_>, _>>()?, rng);
    let marks = Marks::of_rows(job, &pivots, &planes, shape, methods.contains(&Method::PpIndex))?;
    let order = marks.order(method, shape);
    let Marks { prefixes, dealt, sketches } = marks.in_order(&order);

    let sketches = Section::of_values(&sketches);
    let inner = job.space.metric() == Some(Metric::Dot);
    let frame = Arc::new(Frame { pivots, pinned: pinned.is_some(), inner, shape, planes, sketches });
    let length = shape.length;
    let mi_file =
        |ranking, window| MiFile { lists: PositionLists::new(&prefixes, length, count), length, ranking, window };
    let finder = |method| -> io::Result<Box<dyn Finder>> {
        let postings: Box<dyn Postings> = match method {
            Method::Napp => Box::new(Napp { lists: RoaringLists::new(&prefixes, length, count)?, length }),
            Method::PpIndex => Box::new(PpIndex::new(&dealt, deal)?),
            Method::SurrogateText => {
                let sizes = Vec::from_iter(job.docs.chunk_by(u32::eq).map(<[u32]>::len));
                let sizes = if sizes.len() == job.docs.len() { Vec::new() } else { sizes };
                Box::new(Rehearsal { file: mi_file(Ranking::Rho, None), sizes })
            }
            _ => Box::new(mi_file(settings.ranking(), settings.window)),
        };
        Ok(Box::new(Permuted { frame: frame.clone(), postings }))
    };
    Ok((methods.into_par_iter().map(finder).collect::<Result<_, _>>()?, order))
}

impl Permutations {
    pub(super) fn prefix_among(&self, pivots: usize) -> usize {
        self.prefix.unwrap_or((pivots / 4).clamp(1, 16)).min(pivots)
    }

    pub(super) fn ranking(&self) -> Ranking {
        self.ranking.unwrap_or(Ranking::Rho)
    }
}

/// Every query and every row is measured against all the pivots, so there are more of them where that is cheap.
fn choose_pivots(job: Job, rng: &mut Rng) -> io::Result<Pivots> {
    let (settings, rows) = (job.similarity.permutations(), job.rows.len());
    let selection = settings.selection.unwrap_or(Selection::Means);
    let means = selection == Selection::Means && job.space.stand_in().is_some() && rows >= FEWEST_ROWS;
    let cheap = means || job.space.panel(&[job.rows.query(0)?.row()]).is_some();
    let root = (rows as f32).sqrt() as usize;
    let count =
        settings.pivots.unwrap_or(if cheap { (4 * root).min(4_096) } else { (3 * root / 2).min(1_024) }).min(rows / 4);
    if means {
        return Ok(Pivots::Means(Box::new(Means::train(job, count, rng)?)));
    }
    let mut drawn = sample(rows, (SAMPLE_PER_PIVOT * count).min(rows / 2), rng);
    drop_held_out(&mut drawn, job.held_out);
    let objects = drawn.into_iter().map(|row| job.rows.query(row));
    let chosen = select(job.space, objects.collect::<Result<_, _>>()?, count, selection);
    Ok(Pivots::Objects(Objects::new(job.space, chosen)))
}

/// All that is kept of the rows' distances to the pivots, one row after another.
#[derive(Default)]
struct Marks {
    prefixes: Vec<u16>,
    /// The prefixes of `pp-index`.
    dealt: Vec<u8>,
    sketches: Vec<u64>,
}

impl Marks {
    fn of_rows(job: Job, pivots: &Pivots, planes: &[Plane], shape: Shape, deals: bool) -> Result<Self, Damage> {
        let mark = |(tile, sorter, distances): &mut (Tile, Sorter, Vec<f32>), rows: &[u32]| {
            let mut marks = Self::default();
            for row in job.rows.read(rows, tile)? {
                pivots.measure(row, distances)?;
                marks.prefixes.extend(sorter.closest(distances, shape.length).iter().map(|&pivot| pivot as u16));
                marks.sketches.push(hyperplanes::sketch(planes, distances));
                if deals {
                    shape.deal.prefixes(distances, sorter, &mut marks.dealt);
                }
            }
            Ok(marks)
        };
        let rows = Vec::from_iter(0..job.rows.len() as u32);
        let runs: Vec<Self> = rows.par_chunks(RUN).map_init(Default::default, mark).collect::<Result<_, Damage>>()?;
        Ok(runs.into_iter().fold(Self::default(), |mut all, run| {
            all.prefixes.extend(run.prefixes);
            all.dealt.extend(run.dealt);
            all.sketches.extend(run.sketches);
            all
        }))
    }

    /// Rows in the order of their prefixes lie near their neighbours, in lists and in the store. tantivy's lists follow
    /// the documents.
    fn order(&self, method: Method, Shape { length, deal }: Shape) -> Vec<u32> {
        let mut order = Vec::from_iter(0..self.sketches.len() as u32);
        match method {
            Method::SurrogateText => {}
            Method::PpIndex => order.par_sort_by_key(|&row| of_row(&self.dealt, deal.sets * deal.depth, row)),
            _ => order.par_sort_by_key(|&row| of_row(&self.prefixes, length, row)),
        }
        order
    }

    fn in_order(self, order: &[u32]) -> Self {
        fn gather<T: Copy>(all: Vec<T>, order: &[u32]) -> Vec<T> {
            order.iter().flat_map(|&row| of_row(&all, all.len() / order.len(), row)).copied().collect()
        }
        Self {
            prefixes: gather(self.prefixes, order),
            dealt: gather(self.dealt, order),
            sketches: gather(self.sketches, order),
        }
    }
}

fn of_row<T>(all: &[T], width: usize, row: u32) -> &[T] {
    &all[row as usize * width..][..width]
}
