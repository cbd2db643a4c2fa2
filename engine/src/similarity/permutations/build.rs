//! Chooses pivots, measures every row against them once, and builds the inverted files.

use std::io;
use std::sync::Arc;

use fastrand::Rng;
use pivotry_codecs::vectors::Metric;
use rayon::prelude::*;

use super::marks::Marks;
use super::pivots::{Objects, Pivots};
use super::pp_index::Deal;
use super::select::{SAMPLE_PER_PIVOT, select};
use super::{Permuted, PrefixFrame, Shape, hyperplanes};
use crate::similarity::finder::{Finder, Job};
use crate::similarity::finders::Built;
use crate::similarity::sketch_lists::{FEWEST_ROWS, Means, drop_held_out, sample};
use crate::{Method, Permutations, Ranking, Selection};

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
    let (pinned, inner) = (pinned.is_some(), job.space.metric() == Some(Metric::Dot));
    let frame = PrefixFrame { method, settings, pivots, pinned, inner, shape, planes };
    let (marks, homes) = Marks::of_rows(job.rows, &frame)?;
    let order = marks.order(&frame);
    let marks = marks.in_order(&order);
    let finder = |method| -> io::Result<Box<dyn Finder>> {
        let frame = Arc::new(PrefixFrame { method, ..frame.clone() });
        Ok(Box::new(Permuted { members: vec![frame.member(&marks, job)?], frame, growth: 1.0 }))
    };
    Ok(Built { rivals: methods.into_par_iter().map(finder).collect::<Result<_, _>>()?, order, homes })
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
