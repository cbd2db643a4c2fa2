//! Queries with their true answers, and how well and how fast a searcher does on them.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use pivotry::{Error, Hit, Search, Searcher};
use serde::Serialize;

use super::queries::Query;

/// The timing of one target ends after this long, whether or not every query has had its turn.
const LONGEST_TIMING: Duration = Duration::from_secs(2);
/// The fastest counts, since other programs can only slow one down.
const TIMED_PASSES: usize = 3;
const HITS_IN_A_BATCH: usize = 1 << 20;

pub struct Trial<'a> {
    field: &'a str,
    pub queries: &'a [Query],
    pub k: usize,
    truths: Vec<Truth>,
}

/// How many hits an exact search has, and the last one's distance. Any document as near is as good.
struct Truth {
    hits: usize,
    radius: f64,
}

/// The mean over the queries, and its standard error.
pub struct Recall {
    pub mean: f64,
    pub error: f64,
}

#[derive(Serialize)]
pub struct Point {
    pub target: f64,
    pub recall: f64,
    pub standard_error: f64,
    /// On one thread.
    pub searches_per_second: f64,
}

impl<'a> Trial<'a> {
    pub fn new(searcher: &Searcher, field: &'a str, queries: &'a [Query], k: usize) -> Result<Self> {
        let trial = Self { field, queries, k: k.min(searcher.len().max(1)), truths: Vec::new() };
        let truth = |_, hits: &[Hit]| Truth { hits: hits.len(), radius: hits.last().map_or(0.0, |hit| hit.distance) };
        let truths = trial.judge(searcher, Search::exact, truth)?;
        ensure!(truths.iter().all(|truth| truth.hits > 0), "the field {field:?} has too few documents to search");
        Ok(Self { truths, ..trial })
    }

    /// Of the searches as `adjust` sets them.
    pub fn recall(&self, searcher: &Searcher, adjust: impl Fn(Search<'a>) -> Search<'a>) -> Result<Recall> {
        let recalls = self.judge(searcher, adjust, |query, found| {
            let Truth { hits, radius } = self.truths[query];
            found.iter().filter(|hit| hit.distance <= radius).count() as f64 / hits as f64
        })?;
        let count = recalls.len() as f64;
        let mean = recalls.iter().sum::<f64>() / count;
        let variance = recalls.iter().map(|recall| (recall - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
        Ok(Recall { mean, error: (variance / count).sqrt() })
    }

    /// The pass that finds the recall also brings the index into memory for the timed ones.
    pub fn point(&self, searcher: &Searcher, target: f64) -> Result<Point> {
        let Recall { mean, error } = match target {
            1.0 => Recall { mean: 1.0, error: 0.0 },
            _ => self.recall(searcher, |search| search.recall(target))?,
        };
        let (end, mut searches_per_second) = (Instant::now() + LONGEST_TIMING, 0.0_f64);
        for _ in 0..TIMED_PASSES {
            let (start, mut searches) = (Instant::now(), 0);
            while searches < self.queries.len() && (searches == 0 || Instant::now() < end) {
                searcher.search(&self.search(&self.queries[searches]).recall(target))?;
                searches += 1;
            }
            let pass = start.elapsed().max(Duration::from_nanos(1));
            searches_per_second = searches_per_second.max(searches as f64 / pass.as_secs_f64());
            // A pass that is cut short has other queries than the rest.
            if Instant::now() + pass >= end {
                break;
            }
        }
        Ok(Point { target, recall: mean, standard_error: error, searches_per_second })
    }

    fn search(&self, query: &'a Query) -> Search<'a> {
        Search::of(query.part(self.field)).limit(self.k)
    }

    /// What `verdict` says of each query's number and hits. It uses every thread.
    fn judge<T>(
        &self,
        searcher: &Searcher,
        adjust: impl Fn(Search<'a>) -> Search<'a>,
        verdict: impl Fn(usize, &[Hit]) -> T,
    ) -> Result<Vec<T>> {
        let mut verdicts = Vec::new();
        for queries in self.queries.chunks(HITS_IN_A_BATCH.div_ceil(self.k)) {
            let searches = Vec::from_iter(queries.iter().map(|query| adjust(self.search(query))));
            let answers = searcher.search_batch(&searches).map_err(|error| match error {
                Error::InBatch { number, cause } => anyhow!(cause).context(queries[number].place()),
                other => anyhow!(other),
            })?;
            answers.iter().for_each(|hits| verdicts.push(verdict(verdicts.len(), hits)));
        }
        Ok(verdicts)
    }
}
