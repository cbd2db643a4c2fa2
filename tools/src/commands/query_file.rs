//! A file of queries for one field, as every command reads it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use pivotry::{Document, Error, Kind, Object, Schema, Search, Searcher};
use serde_json::Value;

use super::search::{Parts, Question};
use super::similarity;
use crate::arguments::ForField;
use crate::extraction::{Extractors, anchored};
use crate::input::{Format, Input, Position, Wanted};

pub type Queries<'a> = Vec<(Position, Vec<Object<'a>>)>;

/// An exact batch is answered in chunks of at most this many queries, and fewer if they would bring more hits than this.
const QUERIES_IN_A_CHUNK: usize = 4096;
const HITS_IN_A_CHUNK: usize = 1 << 20;
/// Approximate searches share no work, and gain from queries and hits that stay in the cache.
const APPROXIMATE_QUERIES_A_THREAD: usize = 64;

/// Gives `batch` the question's search for each query, and hands what it makes of them to `deliver`, in order.
pub fn answer<T>(
    searcher: &Searcher,
    (question, parts): (&Question, &Parts),
    file: &ForField<PathBuf>,
    batch: impl Fn(&[Search]) -> pivotry::Result<Vec<T>>,
    mut deliver: impl FnMut(&T) -> Result<()>,
) -> Result<()> {
    let path = &file.value;
    in_chunks(
        searcher.schema(),
        file,
        queries_in_a_chunk(question, searcher, APPROXIMATE_QUERIES_A_THREAD),
        |queries| {
            let searches =
                queries.iter().map(|(place, objects)| parts.search(objects).with_context(|| place.in_file(path)));
            let answers = batch(&searches.collect::<Result<Vec<_>>>()?).map_err(|error| match error {
                Error::InBatch { number, cause } if is_of_one_query(&cause, &file.field) => {
                    anyhow!(cause).context(queries[number].0.in_file(path))
                }
                Error::InBatch { cause, .. } => anyhow!(cause),
                other => anyhow!(other),
            })?;
            answers.iter().try_for_each(&mut deliver)
        },
    )
}

/// How many queries to answer at a time, in the current rayon pool. Of approximate ones, a thread gets `usual`.
pub fn queries_in_a_chunk(question: &Question, searcher: &Searcher, usual: usize) -> usize {
    let possible = if question.windows { usize::MAX } else { searcher.len() };
    let hits_a_query = question.limit().unwrap_or(usize::MAX).saturating_add(question.offset).min(possible);
    let threads = rayon::current_num_threads();
    let most = if question.recall() == 1.0 { QUERIES_IN_A_CHUNK } else { usual * threads };
    (HITS_IN_A_CHUNK / hits_a_query.max(1)).min(most).max(threads)
}

/// Whether an error is about what the file gave for the field, and not about the flags.
fn is_of_one_query(error: &Error, queried: &str) -> bool {
    matches!(error, Error::UnfitObject { field, .. } if field == queried) || matches!(error, Error::DeadlinePassed(_))
}

/// Gives `each` the queries as objects, up to `chunk` at a time.
pub fn in_chunks(
    schema: &Schema,
    file: &ForField<PathBuf>,
    chunk: usize,
    mut each: impl FnMut(&Queries) -> Result<()>,
) -> Result<()> {
    let (mut input, maker) = open(schema, &file.field, &file.value)?;
    loop {
        match (input.next_queries(chunk)?, &maker) {
            (queries, _) if queries.is_empty() => return Ok(()),
            (sources, Some(maker)) => each(&maker.objects(&sources)?)?,
            (queries, None) => each(&queries)?,
        }
    }
}

/// If the file has paths or sentences in place of objects, they come as strings, with what makes objects of them.
pub fn open<'a>(schema: &Schema, field: &'a str, file: &'a Path) -> Result<(Input, Option<Maker<'a>>)> {
    let (kind, mut extractors) = (similarity(schema, field)?.kind(), Extractors::new(schema));
    extractors.retain(|made| made.name == field && Format::of(file).is_none_or(can_hold_text));
    let Some(source) = extractors.field(field).map(|made| made.source_field().to_owned()) else {
        return Ok((Input::open(file, &Wanted::one(field, kind))?, None));
    };
    Ok((Input::open(file, &Wanted::one(&source, Kind::Text))?, Some(Maker { extractors, field, source, file })))
}

fn can_hold_text(format: Format) -> bool {
    format.has_fields() || "txt".parse().is_ok_and(|lines| format.is_like(lines))
}

/// Makes objects of a file's paths or sentences, just as `add` does.
pub struct Maker<'a> {
    extractors: Extractors,
    field: &'a str,
    source: String,
    file: &'a Path,
}

impl Maker<'_> {
    pub fn objects(&self, sources: &Queries) -> Result<Queries<'static>> {
        let text = |object: &Object| if let Object::Text(text) = object { Value::from(&**text) } else { Value::Null };
        let documents = sources.iter().map(|(_, texts)| {
            let document = Document::new().with_field(&self.source, Value::from_iter(texts.iter().map(text)));
            (anchored(document, self.file, &self.extractors), None)
        });
        let objects = |document: Document<'static>| {
            let objects = Vec::from_iter(document.objects(self.field).cloned());
            ensure!(!objects.is_empty(), "it is blank, so there is nothing to search for");
            Ok(objects)
        };
        let filled = self.extractors.fill(documents.collect())?.into_iter().zip(sources);
        filled
            .map(|(document, &(place, _))| {
                Ok((place, document.and_then(objects).with_context(|| place.in_file(self.file))?))
            })
            .collect()
    }
}
