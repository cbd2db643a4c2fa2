//! The file of `--queries`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use pivotry::{Answer, Document, Error, Kind, Object, Schema, Searcher};
use serde_json::Value;

use super::parts::Parts;
use super::question::Question;
use crate::arguments::ForField;
use crate::commands::add::pictures::anchored;
use crate::commands::similarity;
use crate::extraction::{Extractors, source_field};
use crate::input::{Format, Input, Position, Wanted};

/// An exact batch is answered in chunks of at most this many queries, and fewer if they would bring more hits than this.
const QUERIES_IN_A_CHUNK: usize = 4096;
const HITS_IN_A_CHUNK: usize = 1 << 20;
/// Approximate searches share no work, and gain from queries and hits that stay in the cache.
const APPROXIMATE_QUERIES_A_THREAD: usize = 64;

type Queries<'a> = Vec<(Position, Vec<Object<'a>>)>;

/// Hands each query's answer to `deliver`, in order.
pub fn answer_file(
    searcher: &Searcher,
    question: &Question,
    parts: &Parts,
    ForField { field, value: path }: &ForField<impl AsRef<Path>>,
    mut deliver: impl FnMut(&Answer) -> Result<()>,
) -> Result<()> {
    let (path, similarity) = (path.as_ref(), similarity(searcher.schema(), field)?);
    let has_sources = similarity.recipe().is_some() && Format::of(path).is_none_or(can_hold_text);
    let maker = has_sources.then(|| Maker::new(searcher.schema(), field, source_field(field, similarity), path));
    let wanted = maker
        .as_ref()
        .map_or_else(|| Wanted::one(field, similarity.kind()), |maker| Wanted::one(maker.source, Kind::Text));
    let mut input = Input::open(path, &wanted)?;
    let hits_a_query = question.limit().unwrap_or(usize::MAX).saturating_add(question.offset).min(searcher.len());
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

fn can_hold_text(format: Format) -> bool {
    format.has_fields() || "txt".parse().is_ok_and(|lines| format.is_like(lines))
}

/// Whether an error is about what the file gave for the field, and not about the flags.
fn is_of_one_query(error: &Error, queried: &str) -> bool {
    matches!(error, Error::UnfitObject { field, .. } if field == queried) || matches!(error, Error::DeadlinePassed(_))
}

/// Makes objects of a file's paths or sentences, just as `add` does.
struct Maker<'a> {
    extractors: Extractors,
    field: &'a str,
    source: &'a str,
    file: &'a Path,
}

impl<'a> Maker<'a> {
    fn new(schema: &Schema, field: &'a str, source: &'a str, file: &'a Path) -> Self {
        let mut extractors = Extractors::new(schema);
        extractors.retain(|made| made.name == field);
        Self { extractors, field, source, file }
    }

    fn objects(&self, sources: &Queries) -> Result<Queries<'static>> {
        let text = |object: &Object| if let Object::Text(text) = object { Value::from(&**text) } else { Value::Null };
        let documents = sources.iter().map(|(_, texts)| {
            let document = Document::new().with_field(self.source, Value::from_iter(texts.iter().map(text)));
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
