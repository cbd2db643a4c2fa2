//! The file of `--queries`.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use pivotry::{Answer, Error, Searcher};

use super::parts::Parts;
use super::question::Question;
use crate::arguments::ForField;
use crate::commands::query_file;

/// An exact batch is answered in chunks of at most this many queries, and fewer if they would bring more hits than this.
const QUERIES_IN_A_CHUNK: usize = 4096;
const HITS_IN_A_CHUNK: usize = 1 << 20;
/// Approximate searches share no work, and gain from queries and hits that stay in the cache.
const APPROXIMATE_QUERIES_A_THREAD: usize = 64;

/// Hands each query's answer to `deliver`, in order.
pub fn answer_file(
    searcher: &Searcher,
    question: &Question,
    parts: &Parts,
    ForField { field, value: path }: &ForField<impl AsRef<Path>>,
    mut deliver: impl FnMut(&Answer) -> Result<()>,
) -> Result<()> {
    let path = path.as_ref();
    let (mut input, maker) = query_file::open(searcher.schema(), field, path)?;
    let possible = if question.windows { usize::MAX } else { searcher.len() };
    let hits_a_query = question.limit().unwrap_or(usize::MAX).saturating_add(question.offset).min(possible);
    let threads = rayon::current_num_threads();
    let most = if question.recall() == 1.0 { QUERIES_IN_A_CHUNK } else { APPROXIMATE_QUERIES_A_THREAD * threads };
    let chunk = (HITS_IN_A_CHUNK / hits_a_query.max(1)).min(most).max(threads);
    loop {
        let mut queries = input.next_queries(chunk)?;
        if queries.is_empty() {
            return Ok(());
        }
        if let Some(maker) = &maker {
            queries = maker.objects(&queries)?;
        }
        let searches =
            queries.iter().map(|(place, objects)| parts.search(objects).with_context(|| place.in_file(path)));
        let answers = searcher.answer_batch(&searches.collect::<Result<Vec<_>>>()?).map_err(|error| match error {
            Error::InBatch { number, cause } if is_of_one_query(&cause, field) => {
                anyhow!(cause).context(queries[number].0.in_file(path))
            }
            Error::InBatch { cause, .. } => anyhow!(cause),
            other => anyhow!(other),
        })?;
        answers.iter().try_for_each(&mut deliver)?;
    }
}

/// Whether an error is about what the file gave for the field, and not about the flags.
fn is_of_one_query(error: &Error, queried: &str) -> bool {
    matches!(error, Error::UnfitObject { field, .. } if field == queried) || matches!(error, Error::DeadlinePassed(_))
}
