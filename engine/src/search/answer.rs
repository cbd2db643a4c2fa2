//! One search from start to end: filter, list, count, explain.

use std::ops::Range;

use super::explain::Log;
use super::hits::window_hit;
use super::listing::Listing;
use super::plan::{BoundNear, BoundPart, Plan};
use super::rank::{Context, Field, List, Slider};
use super::scope::Scope;
use crate::similarity::Neighbour;
use crate::{Answer, Facet, Fusion, Hit, Result, Searcher};

/// A batch may have `found` a plain search's neighbours already.
pub(super) fn answer(searcher: &Searcher, plan: &Plan, found: Option<Vec<Neighbour>>) -> Result<Answer> {
    let log = Log::new(plan.search.deadline, plan.search.explain);
    in_scope(searcher, plan, &log, |context, plan, within| {
        let Some((part, hits)) = windows(context, plan, plan.page.clone(), within)? else {
            return answer_within(context, plan, within, found);
        };
        let Field { name, similarity, .. } = part.field;
        let ranking = || vec![format!("nearest windows in {name:?} by {}: scan", similarity.distance())];
        let explanation = log.explanation(context.scope.is_restricted(), || describe(context, plan, ranking()));
        Ok(Answer { hits, facets: Vec::new(), explanation })
    })
}

/// Does some `work` on the documents that the search considers. It is told the cost past which the list ends.
pub(super) fn in_scope<T>(
    searcher: &Searcher,
    plan: &Plan,
    log: &Log,
    work: impl for<'a> FnOnce(Context<'a>, &'a Plan<'a>, f64) -> Result<T>,
) -> Result<T> {
    let search = plan.search;
    log.meter.check()?;
    let scope = &log.stage(["filter", ""], |meter| Scope::new(searcher, search.filter.as_ref(), meter))?;
    let context =
        Context { scope, log, excluded: &plan.examples, fixed: search.candidates, uncalibrated: search.uncalibrated };
    let radius = search.radius.unwrap_or(f64::INFINITY);
    let first = plan.parts.iter().find_map(|part| part.near()).filter(|_| search.radius.is_some());
    let Some(first) = first.filter(|first| !ranks_by_distance(plan, first.ranks_by_distance())) else {
        return work(context, plan, radius);
    };
    // The ranking is by something else, so the radius is one more filter.
    let mut in_range = List::new(plan.recall, radius, false);
    in_range.reach(first.by_distance(context, search.radius).ranking(), usize::MAX)?;
    let scope = &scope.narrowed(context.sets(&in_range.entries));
    work(Context { scope, ..context }, plan, f64::INFINITY)
}

/// A page of windows with their part, if the search is for those.
pub(super) fn windows<'a>(
    context: Context<'a>,
    plan: &'a Plan<'a>,
    page: Range<usize>,
    within: f64,
) -> Result<Option<(&'a BoundNear<'a>, Vec<Hit>)>> {
    let ([BoundPart::Near(part)], true) = (&plan.parts[..], plan.search.windows) else { return Ok(None) };
    let Some(mut slider) = Slider::new(context, part.field, &part.liked[0][0]) else { return Ok(None) };
    let scan = |meter| slider.scan(page.end, page.end, within, meter);
    let places = context.log.stage(["search", part.field.name], scan)?;
    let hits = places.into_iter().skip(page.start).map(|place| window_hit(context, part, place));
    Ok(Some((part, hits.collect::<Result<_>>()?)))
}

fn ranks_by_distance(plan: &Plan, first_part_does: bool) -> bool {
    plan.fusion.map_or(first_part_does, |fusion| fusion == Fusion::Distances)
}

/// The list ends past the cost `within`.
fn answer_within<'a>(
    context: Context<'a>,
    plan: &'a Plan<'a>,
    within: f64,
    found: Option<Vec<Neighbour>>,
) -> Result<Answer> {
    let (search, mut listing) = (plan.search, Listing::new(context, plan, (within, &[]), found)?);
    let hits = listing.page()?;
    let facets = listing.count(|values, members, (field, most)| {
        Ok(Facet { field: field.to_owned(), counts: values.count(members, most)? })
    })?;
    let explanation = context.log.explanation(context.scope.is_restricted(), || {
        let count = if search.single_page || plan.recall.is_none() { plan.page.end } else { List::FIRST };
        describe(context, plan, listing.root.ranking().describe(count, plan.recall))
    });
    Ok(Answer { hits, facets, explanation })
}

fn describe(context: Context, plan: &Plan, ranking: Vec<String>) -> Vec<String> {
    let (search, mut lines) = (plan.search, Vec::new());
    lines.extend(context.scope.is_restricted().then(|| "keep to the searcher's restriction".to_owned()));
    let source = if context.scope.was_cached() && !context.scope.is_restricted() { ", from the cache" } else { "" };
    lines.extend(search.filter.as_ref().map(|_| format!("filter every part: {} documents{source}", context.len())));
    let listed = if search.windows { "windows" } else { "documents" };
    lines.extend(search.radius.map(|radius| format!("keep the {listed} within {radius}")));
    lines.extend(ranking);
    lines.extend(search.rerank.as_deref().map(|(_, candidates)| format!("re-rank the first {candidates}")));
    lines.extend(search.group_by.map(|field| format!("keep the best of each {field:?}")));
    lines.extend(search.distinct.map(|(field, least)| format!("keep hits at least {least} apart in {field:?}")));
    lines.extend(search.facets.iter().map(|(field, _)| format!("count the values of {field:?}")));
    lines
}
