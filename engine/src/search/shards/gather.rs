//! The coordinator. It knows neither the schema nor the searches: the replies tell it what to merge.

use std::sync::Arc;
use std::time::Instant;

use super::merge;
use super::messages::{Body, Progress, Reply, Request, Step};
use super::pool::Survey;
use crate::fields::catalogue::Catalogue;
use crate::search::plan::require;
use crate::search::rank::Scale;
use crate::{Error, Facet, Key, Result};

/// The answer to one search over all shards.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gathered<T> {
    /// The page: each hit's key, and what its shard [showed](Reply::show) of it.
    pub hits: Vec<(Key, T)>,
    /// One for each [`Search::facet`](crate::Search::facet).
    pub facets: Vec<Facet>,
}

/// Answers the searches that the shards [serve](crate::Searcher::serve), in order.
///
/// `ask` makes one round: it has every shard serve the request, and returns all their replies or an error.
pub fn gather<T, E: From<Error>>(
    mut ask: impl FnMut(&Request) -> Result<Vec<Reply<T>>, E>,
) -> Result<Vec<Gathered<T>>, E> {
    let (start, mut shards) = (Instant::now(), None);
    let mut coordinator = Coordinator { request: Request::default(), answers: Vec::new() };
    loop {
        let replies = ask(&coordinator.request)?;
        let (count, expected) = (replies.len(), *shards.get_or_insert(replies.len()));
        require(count > 0, || "no shard replied".to_owned())?;
        require(count == expected, || format!("{count} shards replied in one round, and {expected} in another"))?;
        if coordinator.take(replies)? {
            return Ok(coordinator.answers.into_iter().flatten().collect());
        }
        coordinator.request.elapsed = start.elapsed();
    }
}

/// Unwraps all the items, which must be of one variant.
macro_rules! all {
    ($items:expr, $pattern:pat => $inner:expr) => {
        $items
            .into_iter()
            .map(|item| if let $pattern = item { Ok($inner) } else { Err(discord()) })
            .collect::<Result<Vec<_>>>()?
    };
}

struct Coordinator<T> {
    request: Request,
    answers: Vec<Option<Gathered<T>>>,
}

impl<T> Coordinator<T> {
    /// Takes the replies of a round, and returns whether it was the last. Each round settles something, so they end.
    fn take(&mut self, replies: Vec<Reply<T>>) -> Result<bool> {
        if let Some(number) = replies.iter().position(|reply| reply.schema != replies[0].schema) {
            let fault = format!("shard {number} differs from shard 0 in its key, language, fields or distances");
            return Err(Error::SchemaMismatch(fault));
        }
        let Request { pool, asks_for_catalogue, .. } = &mut self.request;
        let pool = Arc::make_mut(pool);
        let (bodies, shown): (Vec<_>, Vec<_>) = replies.into_iter().map(|reply| (reply.body, reply.shown)).unzip();
        if *asks_for_catalogue {
            let mut union = Catalogue::new();
            for (path, flags) in all!(bodies, Body::Catalogue(catalogue) => catalogue).into_iter().flatten() {
                *union.entry(path).or_default() |= flags;
            }
            (pool.catalogue, *asks_for_catalogue) = (Some(union), false);
        } else if pool.catalogue.is_none() && bodies.iter().any(|body| matches!(body, Body::Unsure)) {
            *asks_for_catalogue = true;
        } else if pool.survey.is_none() && matches!(bodies[0], Body::Survey(_)) {
            let sum = pool.survey.insert(Survey::default());
            all!(bodies, Body::Survey(survey) => survey).into_iter().for_each(|survey| sum.add(survey));
        } else {
            return self.take_steps(all!(bodies, Body::Steps(steps) => steps), shown);
        }
        Ok(false)
    }

    /// Both have an item for each shard.
    fn take_steps(&mut self, steps: Vec<Vec<Step>>, shown: Vec<Vec<T>>) -> Result<bool> {
        let (count, progress) = (steps[0].len(), &mut self.request.progress);
        if steps.iter().any(|steps| steps.len() != count) || !progress.is_empty() && progress.len() != count {
            return Err(discord());
        }
        progress.resize_with(count, Progress::default);
        self.answers.resize_with(count, || None);
        let mut shards =
            Vec::from_iter(steps.into_iter().map(Vec::into_iter).zip(shown.into_iter().map(Vec::into_iter)));
        for (progress, answer) in progress.iter_mut().zip(&mut self.answers) {
            let steps = Vec::from_iter(shards.iter_mut().filter_map(|(steps, _)| steps.next()));
            match &steps[0] {
                _ if progress.is_done => {}
                Step::Scales(parts) if progress.scales.is_empty() && !parts.is_empty() => {
                    let parts = 0..parts.len();
                    let sampled = all!(steps, Step::Scales(sampled) => sampled);
                    let scale = |part| Scale::new(sampled.iter().filter_map(move |shard| shard.get(part)));
                    progress.scales = parts.map(scale).collect();
                }
                Step::Lists(_) if progress.chosen.is_none() => {
                    progress.chosen = Some(merge::choose(&all!(steps, Step::Lists(lists) => lists))?);
                }
                _ => {
                    let pages = all!(steps, Step::Page(page) => page);
                    let (held, chosen) =
                        (pages.iter().map(|page| page.held), progress.chosen.as_ref().map_or(0, Vec::len));
                    require(held.sum::<usize>() == chosen, || {
                        "a shard's documents changed between two rounds, or a key is in two shards".to_owned()
                    })?;
                    let pages = pages.into_iter().zip(&mut shards).map(|(page, (_, shown))| {
                        let shown = shown.take(page.offers.len()).collect();
                        (page, shown)
                    });
                    *answer = Some(merge::page(pages.collect()));
                    *progress = Progress { is_done: true, ..Progress::default() };
                }
            }
        }
        Ok(progress.iter().all(|progress| progress.is_done))
    }
}

fn discord() -> Error {
    Error::InvalidSearch("the shards did not all serve the same request and the same searches".to_owned())
}
