//! What the steps of a query cost, in about nanoseconds. Choices rest on these figures and not on a clock, so that a
//! busy machine builds the same index as an idle one.

use pivotry_codecs::sketch::{BLOCK, Format};

use crate::similarity::finder::Job;
use crate::similarity::refine::Prices;
use crate::similarity::store::Reading;

pub(super) const LIST: f32 = 25.0;

pub(super) fn block(format: Format) -> f32 {
    7.0 + 0.5 * format.bytes() as f32
}

/// Keeping a pivot in the pool, measuring it and sorting it.
pub(super) fn pivot(format: Format) -> f32 {
    18.0 + 0.03 * format.width as f32
}

/// Reading an excerpt of so many `postings` and `pivots`, which is likely to be in the cache.
pub(super) fn excerpt(format: Format, postings: f32, pivots: f32) -> f32 {
    postings * (0.6 + 0.012 * format.bytes() as f32) + pivots * (2.0 + 0.012 * format.width as f32)
}

pub(super) fn projection(from: usize, to: usize) -> f32 {
    0.009 * (from * to) as f32
}

/// How many lists should hold a row. More spare a query some work, so the limit is about 155 bytes of postings a row.
pub(super) fn copies(format: Format, job: Job) -> f32 {
    if job.similarity.is_compact() { 1.0 } else { (155.0 / posting_bytes(format)).clamp(2.8, 4.0) / coarseness(job) }
}

/// Whether a compact field can afford this sketch beside a stored row of `row_bytes`.
pub(super) fn is_compact(format: Format, row_bytes: usize) -> bool {
    format.bytes() <= (row_bytes / 5).max(16)
}

/// How many postings a list of rows should have. Shorter lists fit a query better, but each has a cost of its own.
pub(super) fn list_length(format: Format, job: Job) -> f32 {
    (5000.0 / posting_bytes(format)).clamp(110.0, 190.0) * coarseness(job)
}

/// Queries that are far from every row read many lists, and gain too little from fine ones to repay their build.
fn coarseness(job: Job) -> f32 {
    if job.space.has_families() { 1.6 } else { 1.0 }
}

fn posting_bytes(format: Format) -> f32 {
    (format.block_bytes() / BLOCK) as f32
}

/// A query for ten neighbours. `blur` and `dropped` are the errors of rounding and of cutting dimensions, as shares
/// of the variance of the inner products between near objects.
pub(super) fn typical_query(format: Format, blur: f32, dropped: f32, job: Job) -> f32 {
    // Previews make candidates cheap, but a shorter sketch would cost as much again in further lists.
    let candidate = Prices::new(job.space.as_ref(), Reading { preview: None, ..job.reading }).candidate;
    // A new family may lie along a direction that the rows seldom take.
    let dropped = if job.space.has_families() { 4.0 * dropped } else { dropped };
    let scanning = (300.0 * block(format) + 70.0 * pivot(format)) / copies(format, job).sqrt();
    scanning * (1.0 + 1.5 * blur + 3.0 * dropped) + 16.0 * (3.5 * blur + 6.0 * dropped).exp() * candidate
}
