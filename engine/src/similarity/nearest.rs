use std::cell::RefCell;

use pivotry_codecs::Damage;
use rayon::prelude::*;

use super::collector::{Collector, Neighbour};
use super::matrix::Matrix;
use super::refine::{Refiner, Source};
use super::scan::{scan, scan_together};
use super::shortlist::Shortlist;
use super::{Part, Query};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Request {
    pub limit: usize,
    /// `None` asks for the exact answer.
    pub recall: Option<f32>,
}

/// Fewer exact queries than this are faster one at a time.
const FEWEST_TOGETHER: usize = 8;
const MOST_TOGETHER: usize = 512;

thread_local!(static BUFFERS: RefCell<(Refiner, Shortlist)> = RefCell::default());

/// The nearest live documents by rising distance: `limit` of them if there are so many, and all that tie with the last.
pub(crate) fn nearest(parts: &[Part], query: &Query, request: Request) -> Result<Vec<Neighbour>, Damage> {
    let mut collector = collector(parts, request.limit);
    BUFFERS.with_borrow_mut(|(refiner, shortlist)| {
        for (part, source) in sources(parts) {
            refiner.aim(source, query.metric, &query.values);
            let shortlisted = match part.column.shortlister.as_ref().zip(request.recall) {
                Some((shortlister, recall)) => {
                    shortlister.shortlist((source, &part.hidden), &query.values, (request.limit, recall), shortlist)?
                }
                None => false,
            };
            if shortlisted {
                refiner.refine(source, shortlist.rows(), &mut collector)?;
                refiner.complete(source, &mut collector)?;
            } else {
                scan(source, &part.hidden, refiner, &mut collector)?;
            }
        }
        Ok(collector.finish())
    })
}

/// Whether [`nearest_together`] answers so many queries sooner than [`nearest`] does each.
pub(crate) fn gain_together(parts: &[Part], queries: usize, request: Request) -> bool {
    let approximate = request.recall.is_some() && parts.iter().any(|part| part.column.shortlister.is_some());
    !approximate && queries.div_ceil(rayon::current_num_threads()) >= FEWEST_TOGETHER
}

/// Answers each query exactly, in the current rayon pool. There is at least one.
pub(crate) fn nearest_together(
    parts: &[Part],
    queries: &[&Query],
    limit: usize,
) -> Result<Vec<Vec<Neighbour>>, Damage> {
    let share = queries.len().div_ceil(rayon::current_num_threads());
    let groups = queries.par_chunks(share.div_ceil(share.div_ceil(MOST_TOGETHER))).map(|queries| {
        let values = queries.iter().flat_map(|query| query.values.iter().copied()).collect();
        let (metric, matrix) = (queries[0].metric, Matrix { values, width: queries[0].values.len() });
        let mut collectors: Vec<_> = queries.iter().map(|_| collector(parts, limit)).collect();
        for (part, source) in sources(parts) {
            scan_together(source, &part.hidden, metric, &matrix, &mut collectors)?;
        }
        Ok(collectors.into_iter().map(Collector::finish).collect())
    });
    Ok(groups.collect::<Result<Vec<Vec<_>>, Damage>>()?.into_iter().flatten().collect())
}

fn collector(parts: &[Part], limit: usize) -> Collector {
    let mut collector = Collector::new(limit);
    collector.repeats = parts.iter().any(|part| !part.column.owners.is_one_to_one());
    collector
}

fn sources(parts: &[Part]) -> impl Iterator<Item = (&Part, Source<'_>)> {
    let numbered = parts.iter().zip(0..).filter(|(part, _)| part.visible_rows() > 0);
    numbered
        .map(|(part, number)| (part, Source { part: number, store: &part.column.store, owners: &part.column.owners }))
}
