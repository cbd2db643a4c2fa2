//! A shard's side of a round.

use std::borrow::Cow;
use std::time::Duration;

use super::messages::{Body, Progress, Reply, Request, Step};
use super::pool::Survey;
use super::turn::take_turn;
use crate::search::answer::in_scope;
use crate::search::batch::for_each_plan;
use crate::search::explain::Log;
use crate::search::plan::{Plan, require};
use crate::search::request::Reranker;
use crate::similarity::Neighbour;
use crate::{Error, Filter, Fusion, Hit, Matching, Result, Search, SearchPart, Searcher};

impl Searcher {
    /// Answers one round of [`gather`](super::gather) as a shard. Every shard gets the same `searches` in every round,
    /// and answers all rounds from one commit. Several searches run in parallel, in the current rayon pool.
    pub fn serve(&self, searches: &[Search], request: &Request) -> Result<Reply<Hit>> {
        searches.iter().try_for_each(check)?;
        let mut searcher = self.clone();
        searcher.pool = Some(request.pool.clone());
        // The searches of a batch wait for each other, which is no fault of theirs.
        let elapsed = if searches.len() == 1 { request.elapsed } else { Duration::ZERO };
        let round = Round { searcher, searches, request, elapsed };
        let (body, shown) = match round.answer() {
            Err(error) if request.pool.catalogue.is_none() && may_be_local(&error) => (Body::Unsure, Vec::new()),
            answer => answer?,
        };
        Ok(Reply { schema: *self.memo().schema.get_or_init(|| digest_of_schema(self)), body, shown })
    }

    /// [`restricted`](Self::restricted) for one shard of several, which may never have held the filter's fields.
    ///
    /// `request` is the last of a [`gather`](super::gather) of a search with this filter. It has the fields of all shards,
    /// if any shard needed them.
    pub fn restricted_among(&self, filter: impl Into<Filter>, request: &Request) -> Result<Self> {
        let mut searcher = self.clone();
        searcher.pool = Some(request.pool.clone());
        let mut restricted = searcher.restricted(filter)?;
        restricted.pool.clone_from(&self.pool);
        Ok(restricted)
    }
}

struct Round<'a> {
    searcher: Searcher,
    searches: &'a [Search<'a>],
    request: &'a Request,
    /// What the earlier rounds have used of a deadline.
    elapsed: Duration,
}

impl Round<'_> {
    fn answer(&self) -> Result<(Body, Vec<Hit>)> {
        let Self { searcher, searches, request, .. } = self;
        if request.asks_for_catalogue {
            return Ok((Body::Catalogue(searcher.catalogue().clone()), Vec::new()));
        }
        if request.pool.survey.is_none() && searches.iter().flat_map(all_parts).any(Survey::is_needed_for) {
            return Ok((Body::Survey(self.survey()?), Vec::new()));
        }
        let turns = match &self.unfinished()[..] {
            [search] => vec![self.turn(0, &Plan::new(searcher, search)?, None)?],
            batch => for_each_plan(searcher, batch, |number, plan, found| self.turn(number, plan, found))?,
        };
        let (steps, hits): (_, Vec<_>) = turns.into_iter().unzip();
        Ok((Body::Steps(steps), hits.into_iter().flatten().collect()))
    }

    fn survey(&self) -> Result<Survey> {
        let mut survey = Survey::default();
        for search in self.searches {
            self.timed(search, |log| {
                all_parts(search).try_for_each(|part| survey.note(&self.searcher, part, &log.meter))
            })?;
        }
        Ok(survey)
    }

    /// The searches, with blanks for those that are done, so that no pass over the data is made for them.
    fn unfinished(&self) -> Cow<'_, [Search<'_>]> {
        let mut searches = Cow::from(self.searches);
        for (number, progress) in self.request.progress.iter().enumerate().take(searches.len()) {
            if progress.is_done {
                searches.to_mut()[number] = Search::default();
            }
        }
        searches
    }

    fn turn(&self, number: usize, plan: &Plan, found: Option<Vec<Neighbour>>) -> Result<(Step, Vec<Hit>)> {
        let start = Progress::default();
        let progress = self.request.progress.get(number).unwrap_or(&start);
        if progress.is_done {
            return Ok((Step::Done, Vec::new()));
        }
        self.timed(plan.search, |log| {
            in_scope(&self.searcher, plan, log, |context, plan, within| {
                take_turn(context, plan, (within, progress), found)
            })
        })
    }

    /// Gives some `work` what is left of a search's deadline.
    fn timed<T>(&self, search: &Search, work: impl FnOnce(&Log) -> Result<T>) -> Result<T> {
        let left = search.deadline.map(|allowed| allowed.saturating_sub(self.elapsed));
        work(&Log::new(left, false)).map_err(|error| match (error, search.deadline) {
            (Error::DeadlinePassed(_), Some(allowed)) => Error::DeadlinePassed(allowed),
            (error, _) => error,
        })
    }
}

/// With the one that re-ranks.
fn all_parts<'s, 'a>(search: &'s Search<'a>) -> impl Iterator<Item = &'s SearchPart<'a>> {
    let last = if let Some((Reranker::Part(part), _)) = search.rerank.as_deref() { Some(part) } else { None };
    search.parts.iter().chain(last)
}

/// Refuses what shards would answer differently from a single index.
fn check(search: &Search) -> Result<()> {
    let votes =
        |part: &SearchPart| matches!(part, SearchPart::Near(near) if matches!(near.matching, Matching::Votes(_)));
    let by_ranks = search.parts.len() > 1 && search.chosen_fusion() == Fusion::Ranks;
    let unsupported = [
        (all_parts(search).any(votes), "count votes, as a sub-image search does"),
        (search.fusion == Some(Fusion::Distances), "fuse by distances; fuse by weights"),
        (search.distinct.is_some(), "keep hits distinct"),
        (by_ranks && search.group_by.is_some() && search.rerank.is_none(), "group a fusion by ranks; fuse by weights"),
        (matches!(search.rerank.as_deref(), Some((Reranker::Function(_), _))), "re-rank by a function"),
        (search.explain, "be explained; explain it on one shard"),
    ];
    unsupported.iter().try_for_each(|(is_so, what)| require(!is_so, || format!("a search over shards cannot {what}")))
}

/// Whether a shard that had seen other fields might accept the search.
fn may_be_local(error: &Error) -> bool {
    match error {
        Error::InBatch { cause, .. } => may_be_local(cause),
        _ => matches!(error, Error::InvalidFilter(_) | Error::InvalidSearch(_)),
    }
}

/// Of all that decides an exact answer. Methods and pivots may differ.
fn digest_of_schema(searcher: &Searcher) -> u32 {
    let schema = searcher.schema();
    let measures = Vec::from_iter(schema.similarities().map(|(name, field)| {
        (name, field.distance(), field.kind(), field.width(), field.custom_name(), field.matrix(), field.recipe())
    }));
    let fields = Vec::from_iter(schema.fields());
    let settings = (schema.key_kind(), schema.key_field(), schema.analyser(), fields, measures);
    crc32fast::hash(&serde_json::to_vec(&settings).unwrap_or_default())
}
