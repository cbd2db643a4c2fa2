//! Chooses pivots, measures every row against them once, and builds the inverted files.

use std::io;
use std::sync::Arc;

use fastrand::Rng;
use pivotry_codecs::vectors::Metric;
use rayon::prelude::*;

use super::lsh::Hashing;
use super::marks::Marks;
use super::pivots::{Objects, Pivots};
use super::projections::Projections;
use super::select::{SAMPLE_PER_PIVOT, select};
use super::sketches::Sketcher;
use super::tries::{Deal, MOST_IN_A_TRIE};
use super::{Permuted, PrefixFrame, Shape};
use crate::similarity::finder::{Finder, Job};
use crate::similarity::finders::Built;
use crate::similarity::sketch_lists::{FEWEST_ROWS, Means, drop_held_out, sample};
use crate::{Method, Permutations, Ranking, Selection};

/// Builds `method`, or for `auto` every method that can compete.
pub(in crate::similarity) fn build(method: Method, job: Job, rng: &mut Rng) -> io::Result<Built> {
    let (settings, pinned) = (job.similarity.permutations(), job.similarity.pinned().map_err(io::Error::other)?);
    let pivots = match pinned {
        Some(pinned) => pinned.clone(),
        None if method == Method::Lsh => {
            Arc::new(Pivots::Projections(Projections::draw(job, Hashing::new(settings), rng)?))
        }
        None => Arc::new(choose_pivots(method, job, rng)?),
    };
    let count = pivots.count();
    let sets = if method == Method::MIndex { 1 } else { settings.pivot_sets.unwrap_or(8) };
    let has_tries = matches!(method, Method::PpIndex | Method::PppCodes | Method::MIndex);
    let deal = Deal::new(count, sets, settings.prefix.filter(|_| has_tries));
    let (shape, sketcher) =
        (Shape { length: settings.prefix_among(count), deal }, Sketcher::choose(job, &pivots, rng)?);
    let (pinned, inner) = (pinned.is_some(), job.space.metric() == Some(Metric::Dot));
    let frame = PrefixFrame { method, settings, pivots, pinned, inner, shape, sketcher };
    let (marks, homes) = Marks::of_rows(job.rows, &frame)?;
    let order = marks.order(&frame)?;
    let marks = marks.in_order(&order);
    let finder = |method| -> io::Result<Box<dyn Finder>> {
        let frame = Arc::new(PrefixFrame { method, ..frame.clone() });
        Ok(Box::new(Permuted { members: vec![frame.member(&marks, job)?], frame, growth: 1.0 }))
    };
    Ok(Built { rivals: method.rivals().into_par_iter().map(finder).collect::<Result<_, _>>()?, order, homes })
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
fn choose_pivots(method: Method, job: Job, rng: &mut Rng) -> io::Result<Pivots> {
    let (settings, rows) = (job.similarity.permutations(), job.rows.len());
    // The triangle inequality needs true distances, which only objects have.
    let needs_objects = method == Method::MIndex && job.space.is_metric();
    let selection = settings.selection.unwrap_or(if needs_objects { Selection::Medoids } else { Selection::Means });
    let means = selection == Selection::Means && job.space.stand_in().is_some() && rows >= FEWEST_ROWS;
    let cheap = means || job.space.panel(&[job.rows.query(0)?.row()]).is_some();
    let root = (rows as f32).sqrt() as usize;
    let usual = match method {
        Method::MIndex | Method::PermutationScan => (4 * root).min(MOST_IN_A_TRIE),
        _ if cheap => (4 * root).min(4_096),
        _ => (3 * root / 2).min(1_024),
    };
    let count = settings.pivots.unwrap_or(usual).min(rows / 4);
    if means {
        return Ok(Pivots::Means(Box::new(Means::train(job, count, rng)?)));
    }
    let mut drawn = sample(rows, (SAMPLE_PER_PIVOT * count).min(rows / 2), rng);
    drop_held_out(&mut drawn, job.held_out);
    let objects = drawn.into_iter().map(|row| job.rows.query(row));
    let chosen = select(job.space, objects.collect::<Result<_, _>>()?, count, selection);
    Ok(Pivots::Objects(Objects::new(job.space, chosen)))
}
