//! Timed passes of searches of any kind, on an index of records.

mod question;
pub mod records;
pub mod tantivy;

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use pivotry::{Hit, Index, Searcher};
use serde::Deserialize;
use serde_json::json;

use self::question::Question;
use crate::matrix::Matrix;
use crate::passes::{answer_lines, integer_keys};

const VECTOR: &str = "v";
const TEXT: &str = "text";

#[derive(Deserialize)]
struct Request {
    questions: Vec<Question>,
    /// Whether each hit's stored fields are read.
    fields: bool,
    /// Empties the cache of filters before the pass, and gives it this many bytes.
    fresh_cache: Option<usize>,
}

fn ask(searcher: &Searcher, question: &Question, vectors: &Matrix, fields: bool) -> Result<Vec<Hit>> {
    let restricted = question.restriction().map(|filter| searcher.restricted(filter)).transpose()?;
    let searcher = restricted.as_ref().unwrap_or(searcher);
    let hits = searcher.answer(&question.search(vectors)?)?.hits;
    for hit in hits.iter().filter(|_| fields) {
        black_box(searcher.fields(hit)?);
    }
    Ok(hits)
}

pub fn serve(index: &Path, vectors: &Path) -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let (index, vectors) = (Index::open(index)?, Matrix::read(vectors)?);
    let searcher = index.searcher()?;
    println!("{}", pivotry::kernel_level());
    println!("{}", index.filter_cache().budget);
    answer_lines(|Request { questions, fields, fresh_cache }| {
        if let Some(budget) = fresh_cache {
            index.set_filter_cache(0);
            index.set_filter_cache(budget);
        }
        let start = Instant::now();
        let answers = questions.iter().map(|question| integer_keys(&ask(&searcher, question, &vectors, fields)?));
        let keys = answers.collect::<Result<Vec<_>>>()?;
        Ok(json!({"seconds": start.elapsed().as_secs_f64(), "keys": keys, "cache_bytes": index.filter_cache().bytes}))
    })
}
