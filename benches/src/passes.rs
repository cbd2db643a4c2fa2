//! Timed passes over the queries.
//!
//! Staying alive between passes lets the harness alternate them with the peers' on a warm index.

use std::io;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use pivotry::{Hit, Index, Key, Object, Search, Searcher};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{black_box, queries};

/// One pass over the queries.
#[derive(Deserialize)]
struct Request {
    /// How many of the queries to use, from the first.
    count: usize,
    repeats: usize,
    k: usize,
    /// Without it the search is exact.
    recall: Option<f64>,
    /// How many rows a permutation method proposes, and how many of them are measured.
    candidates: Option<(usize, usize)>,
    /// One call for all the queries, rather than a call for each.
    batch: bool,
    /// Whether to count the distances, in a further pass that is not timed.
    counted: bool,
}

#[derive(Serialize)]
struct Reply {
    seconds: f64,
    /// Of the black-box distance, in the whole pass.
    calls: u64,
    /// The distances that the engine reports for one time round the queries, if they were counted.
    measured: u64,
    /// The answers to the last time round the queries.
    keys: Vec<Vec<i64>>,
    distances: Vec<Vec<f64>>,
}

pub fn integer_keys(hits: &[Hit]) -> Result<Vec<i64>> {
    hits.iter()
        .map(|hit| match &hit.key {
            Key::Integer(key) => Ok(*key),
            Key::Text(key) => bail!("expected integer keys, found {key:?}"),
        })
        .collect()
}

fn search<'a>(field: &'a str, query: &'a Object, request: &Request) -> Search<'a> {
    let mut search = Search::near(field, query).limit(request.k);
    if let Some((proposed, measured)) = request.candidates {
        search = search.candidates(proposed, measured);
    }
    match request.recall {
        Some(recall) => search.recall(recall),
        None => search.exact(),
    }
}

fn count_distances(searcher: &Searcher, field: &str, queries: &[Object], request: &Request) -> pivotry::Result<u64> {
    let distances = queries.iter().take(request.count).map(|query| {
        let explanation = searcher.answer(&search(field, query, request).explain())?.explanation;
        Ok(explanation.iter().flat_map(|explanation| &explanation.stages).map(|stage| stage.distances).sum::<u64>())
    });
    distances.sum()
}

fn answer(searcher: &Searcher, field: &str, queries: &[Object], request: &Request) -> pivotry::Result<Vec<Vec<Hit>>> {
    let searches = queries.par_iter().take(request.count).map(|query| search(field, query, request));
    if request.batch {
        searcher.search_batch(&searches.collect::<Vec<_>>())
    } else {
        searches.map(|search| searcher.search(&search)).collect()
    }
}

fn time_pass(searcher: &Searcher, field: &str, queries: &[Object], request: &Request) -> Result<Reply> {
    let mut answers = Vec::new();
    black_box::take_calls();
    let start = Instant::now();
    for _ in 0..request.repeats {
        answers = answer(searcher, field, queries, request)?;
    }
    Ok(Reply {
        seconds: start.elapsed().as_secs_f64(),
        calls: black_box::take_calls(),
        measured: if request.counted { count_distances(searcher, field, queries, request)? } else { 0 },
        keys: answers.iter().map(|hits| integer_keys(hits)).collect::<Result<_>>()?,
        distances: answers.iter().map(|hits| hits.iter().map(|hit| hit.distance).collect()).collect(),
    })
}

pub fn serve(index: &Path, field: &str, queries: &Path, threads: usize) -> Result<()> {
    // With this thread in the pool, a pool of one hands no work over.
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;
    let index = Index::open(index)?;
    let kind = index.schema().similarity(field).with_context(|| format!("the index has no field {field:?}"))?.kind();
    let queries = queries::read(queries, kind).with_context(|| format!("reading {}", queries.display()))?;
    let searcher = index.searcher()?;
    println!("{}", pivotry::kernel_level());
    let stats = searcher.stats()?;
    let segments = stats.fields.first().map_or(0, |field| field.segments.len());
    println!("{}", json!({"documents": stats.documents, "deleted": stats.deleted, "segments": segments}));
    answer_lines(|request| time_pass(&searcher, field, &queries, &request))
}

/// Answers each JSON line on standard input with one on standard output.
pub fn answer_lines<Q: DeserializeOwned, A: Serialize>(mut answer: impl FnMut(Q) -> Result<A>) -> Result<()> {
    for line in io::stdin().lines() {
        println!("{}", serde_json::to_string(&answer(serde_json::from_str(&line?)?)?)?);
    }
    Ok(())
}
