//! Searches, alone and in batches.

use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use axum::Json;
use pivotry::{Distance, Error, Kind, Schema, Searcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::Server;
use super::failure::{Failure, Outcome};
use super::limits::Due;
use super::posted::Posted;
use crate::commands::search::{Layout, Parts, Question, ShownAnswer};

/// How long a search may keep the thread that serves connections. One that needs more starts again on another.
const GLANCE: Duration = Duration::from_millis(2);

const MAX_SEARCHES_IN_A_BATCH: usize = 1000;
const MAX_ANSWER_BYTES: usize = 64 << 20;

/// An answer as JSON, so that it no longer borrows from its question.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Answered(#[schemars(with = "ShownAnswer<'static>")] Box<RawValue>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    #[schemars(length(max = MAX_SEARCHES_IN_A_BATCH))]
    #[serde(deserialize_with = "crate::arguments::at_most::<MAX_SEARCHES_IN_A_BATCH, _, _>")]
    searches: Vec<Question>,
}

#[derive(Serialize, JsonSchema)]
pub struct Answers {
    answers: Vec<Answered>,
}

pub async fn search(server: Arc<Server>, posted: Posted<Question>) -> Outcome<Json<Answered>> {
    let due = server.limits.due();
    // Handing a search to another thread would cost nearly as much as most searches do.
    if posted.is_small() {
        let searcher = server.index.searcher()?;
        if is_quick_to_interrupt(searcher.schema()) {
            match answer(&server, &searcher, &posted.parse()?, Due::after(GLANCE)) {
                Err(failure) if failure.is_late() => {}
                done => return done.map(Json),
            }
        }
    }
    let shared = server.clone();
    let work = move || answer(&shared, &shared.index.searcher()?, &posted.parse()?, due);
    server.lanes.searches.run(due, work).await.map(Json)
}

/// One after another, so that a batch takes no more of the machine than a slow search does.
pub async fn batch(server: Arc<Server>, posted: Posted<Batch>) -> Outcome<Json<Answers>> {
    let (due, shared) = (server.limits.due(), server.clone());
    let work = move || {
        let (searcher, mut answers, mut bytes) = (shared.index.searcher()?, Vec::new(), 0);
        for (number, question) in posted.parse()?.searches.iter().enumerate() {
            let answered = answer(&shared, &searcher, question, due)
                .map_err(|failure| failure.at(format_args!("searches[{number}]")))?;
            bytes += answered.0.get().len();
            check_size(bytes)?;
            answers.push(answered);
        }
        Ok(Json(Answers { answers }))
    };
    server.lanes.searches.run(due, work).await
}

/// A deadline stops neither a model, nor a decoder, nor a single distance.
fn is_quick_to_interrupt(schema: &Schema) -> bool {
    schema.similarities().all(|(_, field)| {
        matches!(field.kind(), Kind::Vector | Kind::Bits | Kind::Sparse | Kind::Set)
            && !matches!(field.distance(), Distance::Emd | Distance::Quadratic)
            && field.recipe().is_none()
    })
}

fn answer(server: &Server, searcher: &Searcher, question: &Question, due: Due) -> Outcome<Answered> {
    server.limits.check(question)?;
    question.check().map_err(anyhow::Error::from)?;
    let extractors = server.extractors(searcher.schema());
    let parts = {
        let _decoding =
            question.has_pictures(searcher.schema()).then(|| server.lanes.pictures.enter_blocking(due)).transpose()?;
        Parts::new(question, searcher, &extractors)?
    };
    let (left, most) = (due.time_left()?, server.limits.hits());
    let mut search = parts.search([])?.deadline(question.deadline().map_or(left, |own| own.min(left)));
    if question.limit().is_none() && !parts.is_reranked() {
        search = search.limit(most + 1);
    }
    let answer = searcher.answer(&search).map_err(|error| match error {
        Error::DeadlinePassed(allowed) if allowed == left => due.missed(),
        other => Failure::from(other),
    })?;
    if answer.hits.len() > most {
        let listed = if question.windows { "windows" } else { "documents" };
        return Err(
            anyhow!("more than {most} {listed} are within `radius`; give `k`, and `offset` for later pages").into()
        );
    }
    let layout = Layout::new(question, &parts, searcher)?;
    let hits = answer.hits.iter().map(|hit| due.time_left().and_then(|_| Ok(layout.hit(searcher, hit)?)));
    let json = to_raw_value(&ShownAnswer::new(hits.collect::<Outcome<_>>()?, &answer)).map_err(anyhow::Error::from)?;
    check_size(json.get().len()).map(|()| Answered(json))
}

fn check_size(bytes: usize) -> Outcome<()> {
    if bytes <= MAX_ANSWER_BYTES {
        return Ok(());
    }
    Err(anyhow!("the answer would pass {} MiB; ask for fewer hits or `fields`", MAX_ANSWER_BYTES >> 20).into())
}
