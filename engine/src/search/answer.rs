//! One search from start to end: filter, rank, re-rank, thin, cut the page, count.

use super::explain::Log;
use super::hits::{hits, window_hit};
use super::plan::{BoundNear, BoundPart, Plan};
use super::rank::{Context, Entry, List, Slider};
use super::rerank::rerank;
use super::scope::Scope;
use super::sieve::Sieve;
use super::tree::Root;
use super::values::Values;
use crate::similarity::Neighbour;
use crate::{Answer, Facet, Fusion, Hit, Result, Searcher};

/// A batch may have `found` a plain search's neighbours already.
pub(super) fn answer(searcher: &Searcher, plan: &Plan, found: Option<Vec<Neighbour>>) -> Result<Answer> {
    let (search, log) = (plan.search, &Log::new(plan.search.deadline, plan.search.explain));
    log.meter.check()?;
    let scope = &log.stage(["filter", ""], |meter| Scope::new(searcher, search.filter.as_ref(), meter))?;
    let context =
        Context { scope, log, excluded: &plan.examples, fixed: search.candidates, uncalibrated: search.uncalibrated };
    let radius = search.radius.unwrap_or(f64::INFINITY);
    if let ([BoundPart::Near(part)], true) = (&plan.parts[..], search.windows)
        && let Some(slider) = Slider::new(context, part.field, &part.liked[0][0])
    {
        return answer_with_windows(context, plan, (part, slider), radius);
    }
    let first = plan.parts.iter().find_map(|part| part.near()).filter(|_| search.radius.is_some());
    let Some(first) = first.filter(|first| !ranks_by_distance(plan, first.ranks_by_distance())) else {
        return answer_within(context, plan, radius, found);
    };
    // The ranking is by something else, so the radius is one more filter.
    let mut in_range = List::new(plan.recall, radius, false);
    in_range.reach(first.by_distance(context, search.radius).ranking(), usize::MAX)?;
    let scope = &scope.narrowed(context.sets(&in_range.entries));
    answer_within(Context { scope, ..context }, plan, f64::INFINITY, None)
}

fn answer_with_windows(
    context: Context,
    plan: &Plan,
    (part, mut slider): (&BoundNear, Slider),
    within: f64,
) -> Result<Answer> {
    let (name, page) = (part.field.name, &plan.page);
    let places = context.log.stage(["search", name], |meter| slider.scan(page.end, page.end, within, meter))?;
    let hits = places.into_iter().skip(page.start).map(|place| window_hit(context, part, place));
    let hits = hits.collect::<Result<_>>()?;
    let ranking = || vec![format!("nearest windows in {name:?} by {}: scan", part.field.similarity.distance())];
    let explanation = context.log.explanation(context.scope.is_restricted(), || describe(context, plan, ranking()));
    Ok(Answer { hits, facets: Vec::new(), explanation })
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
    let (search, mut root) = (plan.search, Root::new(context, plan)?);
    if let Root::Nearest(nearest) = &mut root {
        nearest.found = found;
    }
    let mut list = List::new(plan.recall, within, search.single_page);
    let hits = page(context, plan, &mut root, &mut list)?;

    let mut facets = Vec::new();
    if !search.facets.is_empty() {
        let members = if within < f64::INFINITY {
            list.reach(root.ranking(), usize::MAX).map(|()| context.sets(&list.entries))
        } else {
            context.log.stage(["list", "matches"], |_| context.members(root.ranking()))
        }?;
        for &(field, most) in &search.facets {
            let count = |meter| Values::of(context.scope, field, meter)?.count(&members, most);
            facets.push(Facet { field: field.to_owned(), counts: context.log.stage(["facet", field], count)? });
        }
    }
    let explanation = context.log.explanation(context.scope.is_restricted(), || {
        let count = if search.single_page || plan.recall.is_none() { plan.page.end } else { List::FIRST };
        describe(context, plan, root.ranking().describe(count, plan.recall))
    });
    Ok(Answer { hits, facets, explanation })
}

fn page<'a>(context: Context<'a>, plan: &'a Plan<'a>, root: &mut Root<'a>, list: &mut List<'a>) -> Result<Vec<Hit>> {
    let (mut sieve, page) = (Sieve::new(context, plan)?, plan.page.clone());
    if let Some((by, candidates)) = plan.search.rerank.as_deref() {
        list.reach(root.ranking(), *candidates)?;
        let mut candidates = hits(context, plan, root, &list.entries[..list.entries.len().min(*candidates)])?;
        rerank(context, plan, by, &mut candidates)?;
        let mut kept = Vec::new();
        for hit in candidates {
            if kept.len() < page.end && sieve.as_mut().map_or(Ok(true), |sieve| sieve.keeps(hit.address))? {
                kept.push(hit);
            }
        }
        return Ok(kept.split_off(page.start.min(kept.len())));
    }

    let mut kept = Vec::new();
    let entries = match &mut sieve {
        None => list.reach(root.ranking(), page.end).map(|()| &mut list.entries)?,
        Some(sieve) => {
            let mut read = 0usize;
            while kept.len() < page.end && !sieve.is_full()? {
                if read == list.entries.len() {
                    list.reach(root.ranking(), read.saturating_add(page.end - kept.len()))?;
                }
                let Some(&entry) = list.entries.get(read) else { break };
                kept.extend(sieve.keeps(entry.address)?.then_some(entry));
                read += 1;
            }
            &mut kept
        }
    };
    let page = &entries[page.start.min(entries.len())..page.end.min(entries.len())];
    if page.is_sorted_by(|a, b| a.order(b).is_le()) {
        return hits(context, plan, root, page);
    }
    // It has documents that were found late.
    let mut page = page.to_vec();
    page.sort_unstable_by(Entry::order);
    hits(context, plan, root, &page)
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
