//! Many searches at once.

use rayon::prelude::*;

use super::answer::answer;
use super::plan::Plan;
use super::scope::Scope;
use crate::meter::Meter;
use crate::similarity::{Neighbour, Query, Request, gain_together, nearest_together};
use crate::{Answer, Error, Filter, Result, Search, Searcher};

/// Returns what `take` makes of each answer, in order.
pub(super) fn answer_batch<T: Send>(searcher: &Searcher, searches: &[Search], take: fn(Answer) -> T) -> Result<Vec<T>> {
    for_each_plan(searcher, searches, |_, plan, found| answer(searcher, plan, found).map(take))
}

/// Does some `work` with each search's number and plan, and its neighbours if one pass has found them.
pub(super) fn for_each_plan<T: Send>(
    searcher: &Searcher,
    searches: &[Search],
    work: impl Fn(usize, &Plan, Option<Vec<Neighbour>>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let plans =
        first_fault((0..searches.len()).into_par_iter().map(|number| checked(searcher, searches, number)).collect())?;
    let answer = |plan, found| work(plans.element_offset(plan).unwrap_or_default(), plan, found);
    let runs = plans.par_chunk_by(|a, b| shape(a).is_some_and(|own| Some(own) == shape(b))).map(|plans| {
        // An error is met again by the search that it belongs to.
        match scan_together(searcher, plans).ok().flatten() {
            Some(found) => plans.par_iter().zip(found).map(|(plan, found)| answer(plan, Some(found))).collect(),
            None => plans.par_iter().map(|plan| answer(plan, None)).collect(),
        }
    });
    first_fault(runs.collect::<Vec<Vec<_>>>().into_iter().flatten().collect())
}

/// The plan of a search whose filter is sound too, so that a batch fails before its work and not after.
fn checked<'a>(searcher: &'a Searcher, searches: &'a [Search], number: usize) -> Result<Plan<'a>> {
    let (search, earlier) =
        (&searches[number], number.checked_sub(1).and_then(|before| searches[before].filter.as_ref()));
    if let Some(filter) = search.filter.as_ref().filter(|&filter| Some(filter) != earlier) {
        searcher.binder(&Meter::default()).bind(filter)?;
    }
    Plan::new(searcher, search)
}

/// Equal for the searches that one pass over the data can answer.
fn shape<'a>(plan: &Plan<'a>) -> Option<(usize, Option<&'a Filter>, Request)> {
    let (limit, recall) = (plan.page.end.saturating_add(plan.examples.len()).max(1), plan.recall);
    let request = Request { limit, recall, fixed: None, within: f64::INFINITY };
    Some((plan.plain()?.field.number, plan.search.filter.as_ref(), request))
}

/// The neighbours of plans of one shape, if such a pass is faster than a search for each.
fn scan_together(searcher: &Searcher, plans: &[Plan]) -> Result<Option<Vec<Vec<Neighbour>>>> {
    let Some((field, filter, request)) = plans.get(1).and_then(shape) else { return Ok(None) };
    let objects = Vec::from_iter(plans.iter().filter_map(Plan::plain).map(|part| &part.liked[0]));
    let (scope, queries) = (Scope::new(searcher, filter, &Meter::default())?, objects.iter().copied().flatten());
    let (parts, queries) = (scope.parts(field)?, Vec::<&Query>::from_iter(queries));
    if !gain_together(parts, queries.len(), request) {
        return Ok(None);
    }
    let mut found = nearest_together(parts, &queries, request.limit)?.into_iter();
    Ok(Some(objects.iter().map(|objects| found.by_ref().take(objects.len()).flatten().collect()).collect()))
}

fn first_fault<T>(results: Vec<Result<T>>) -> Result<Vec<T>> {
    let numbered = |(number, result): (usize, Result<T>)| {
        result.map_err(|cause| match cause {
            Error::Damaged(_) | Error::Io(_) | Error::Stopped => cause,
            _ => Error::InBatch { number, cause: Box::new(cause) },
        })
    };
    results.into_iter().enumerate().map(numbered).collect()
}
