//! Times searches through pivotry's public API, for the harness in `benches/harness`.
//!
//! It prints the kernel level, then answers each JSON line on standard input with one timed pass.
//! Staying alive between passes lets the harness alternate them with the peers' on a warm index.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use clap::Parser;
use pivotry::{Hit, Index, Key, Search, Searcher};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Parser)]
struct Arguments {
    /// An index with integer keys
    index: PathBuf,
    /// Its vector field
    field: String,
    /// A .npy matrix of f32, a query a row
    queries: PathBuf,
    /// Threads that share the searches
    threads: usize,
}

/// One pass over the queries.
#[derive(Deserialize)]
struct Request {
    /// How many of the queries to use, from the first.
    count: usize,
    repeats: usize,
    k: usize,
    /// Without it the search is exact.
    recall: Option<f64>,
    /// One call for all the queries, rather than a call for each.
    batch: bool,
}

#[derive(Serialize)]
struct Reply {
    seconds: f64,
    /// The answers to the last time round the queries.
    keys: Vec<Vec<i64>>,
}

fn read_queries(path: &Path) -> Result<Vec<Vec<f32>>> {
    let array = npyz::NpyFile::new(BufReader::new(File::open(path)?))?;
    let (&[_, width @ (1..)], npyz::Order::C) = (array.shape(), array.order()) else {
        bail!("expected a matrix in row order");
    };
    Ok(array.into_vec::<f32>()?.chunks_exact(usize::try_from(width)?).map(<[f32]>::to_vec).collect())
}

fn integer_keys(hits: Vec<Hit>) -> Result<Vec<i64>> {
    hits.iter()
        .map(|hit| match &hit.key {
            Key::Integer(key) => Ok(*key),
            Key::Text(key) => bail!("expected integer keys, found {key:?}"),
        })
        .collect()
}

fn answer(searcher: &Searcher, field: &str, queries: &[Vec<f32>], request: &Request) -> pivotry::Result<Vec<Vec<Hit>>> {
    let searches = queries.par_iter().take(request.count).map(|query| {
        let search = Search::near(field, &query[..]).limit(request.k);
        match request.recall {
            Some(recall) => search.recall(recall),
            None => search.exact(),
        }
    });
    if request.batch {
        searcher.search_batch(&searches.collect::<Vec<_>>())
    } else {
        searches.map(|search| searcher.search(&search)).collect()
    }
}

fn time_pass(searcher: &Searcher, field: &str, queries: &[Vec<f32>], request: &Request) -> Result<Reply> {
    let mut answers = Vec::new();
    let start = Instant::now();
    for _ in 0..request.repeats {
        answers = answer(searcher, field, queries, request)?;
    }
    let seconds = start.elapsed().as_secs_f64();
    Ok(Reply { seconds, keys: answers.into_iter().map(integer_keys).collect::<Result<_>>()? })
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    // With this thread in the pool, a pool of one hands no work over.
    rayon::ThreadPoolBuilder::new().num_threads(arguments.threads).use_current_thread().build_global()?;
    let searcher = Index::open(&arguments.index)?.searcher()?;
    let queries =
        read_queries(&arguments.queries).with_context(|| format!("reading {}", arguments.queries.display()))?;
    println!("{}", pivotry::kernel_level());
    for line in io::stdin().lines() {
        let reply = time_pass(&searcher, &arguments.field, &queries, &serde_json::from_str(&line?)?)?;
        println!("{}", serde_json::to_string(&reply)?);
    }
    Ok(())
}
