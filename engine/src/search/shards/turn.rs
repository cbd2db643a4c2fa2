//! What a shard does for one search in one round.

use std::iter;

use rustc_hash::FxHashMap;

use super::messages::{Choice, Listed, Lists, Offer, Page, Place, Progress, Step};
use crate::search::answer::windows;
use crate::search::hits::show_ranks;
use crate::search::listing::Listing;
use crate::search::plan::{BoundPart, Plan};
use crate::search::rank::{ByRanks, Context, Cost, Entry, List, Measured, Recall, Sampled};
use crate::search::rerank::reranked_cost;
use crate::search::tree::Root;
use crate::search::values::Values;
use crate::similarity::Neighbour;
use crate::{Fusion, Hit, Result};

/// Takes the first step that is still open: the scales of the parts, the lists to choose from, or the page.
pub(super) fn take_turn<'a>(
    context: Context<'a>,
    plan: &'a Plan<'a>,
    (within, progress): (f64, &Progress),
    found: Option<Vec<Neighbour>>,
) -> Result<(Step, Vec<Hit>)> {
    let mut page = Page { offers: Vec::new(), wanted: plan.page.clone(), held: 0, facets: Vec::new() };
    if let Some((_, hits)) = windows(context, plan, 0..plan.page.end, within)? {
        page.offers.extend(hits.iter().map(|hit| Offer(place(hit, hit.distance, 0), None)));
        return Ok((Step::Page(page), hits));
    }
    if plan.fusion == Some(Fusion::Weights) && progress.scales.is_empty() {
        let sampled = |part: &'a BoundPart<'a>| {
            Sampled::new(context, &mut part.ranking(context)?, part.near().map(|near| near.field), plan.recall)
        };
        return Ok((Step::Scales(plan.parts.iter().map(sampled).collect::<Result<_>>()?), Vec::new()));
    }

    let mut listing = Listing::new(context, plan, (within, &progress.scales), found)?;
    let (places, hits) = if let Some(chosen) = &progress.chosen {
        show_chosen(&mut listing, chosen, &mut page)?
    } else if let Some(lists) = lists(&mut listing)? {
        return Ok((Step::Lists(lists), Vec::new()));
    } else {
        let entries = listing.thinned()?;
        (entries.iter().map(Place::of).collect(), listing.hits(&entries)?)
    };
    let groups = plan.search.group_by.map(|field| Values::of(context.scope, field, &context.log.meter)).transpose()?;
    for (place, hit) in iter::zip(places, &hits) {
        page.offers.push(Offer(place, groups.as_ref().map_or(Ok(None), |values| values.group(hit.address))?));
    }
    page.facets = listing
        .count(|values, members, (field, most)| Ok((field.to_owned(), most, values.count_on_shard(members, most)?)))?;
    Ok((Step::Page(page), hits))
}

/// `None` unless the other shards' lists decide which documents count.
fn lists(listing: &mut Listing) -> Result<Option<Lists>> {
    let plan = listing.plan;
    let candidates = plan.search.rerank.as_deref().map(|&(_, candidates)| 0..candidates);
    if let Root::Ranks(ByRanks { parts, .. }) = &mut listing.root {
        let wanted = candidates.unwrap_or(plan.page.clone());
        let lists = (0..parts.len()).map(|part| list_of_part(parts, part, wanted.end, plan.recall));
        let lists = lists.collect::<Result<_>>()?;
        return Ok(Some(Lists { lists, weights: parts.iter().map(|part| Cost::new(part.1)).collect(), wanted }));
    }
    let Some(wanted) = candidates else { return Ok(None) };
    let list =
        listing.first(wanted.end)?.iter().map(|entry| Listed { place: Place::of(entry), costs: Vec::new() }).collect();
    Ok(Some(Lists { lists: vec![list], weights: Vec::new(), wanted }))
}

fn list_of_part(parts: &mut [(Measured, f64)], part: usize, count: usize, recall: Recall) -> Result<Vec<Listed>> {
    // Stretches of fixed lengths make every page a slice of one list.
    let (mut list, depth) = (List::new(recall, f64::INFINITY, true), count.max(ByRanks::LEAST_DEPTH));
    let mut stretch = if recall.is_some() { ByRanks::LEAST_DEPTH } else { depth };
    loop {
        list.reach(parts[part].0.as_mut(), stretch)?;
        if stretch >= depth {
            break;
        }
        stretch = stretch.saturating_mul(3);
    }
    let listed = |entry| Listed { place: Place::of(entry), costs: vec![None; parts.len()] };
    let mut listed = Vec::from_iter(list.entries.iter().take(depth).map(listed));

    // If another part's window ends within a tie, the fusion asks which of this window's documents are in that tie.
    let mut window = Vec::from_iter(list.entries.iter().map(|entry| entry.address).zip(0..ByRanks::LEAST_DEPTH));
    window.sort_unstable();
    let docs = Vec::from_iter(window.iter().map(|&(address, _)| address));
    for (other, (ranking, _)) in parts.iter_mut().enumerate().filter(|&(other, _)| other != part) {
        for (&(_, place), cost) in window.iter().zip(ranking.costs(&docs, recall)?) {
            listed[place].costs[other] = cost.map(Cost::new);
        }
    }
    Ok(listed)
}

/// The hits of the chosen documents that this shard has, re-ranked if the search says so.
fn show_chosen(listing: &mut Listing, chosen: &[Choice], page: &mut Page) -> Result<(Vec<Place>, Vec<Hit>)> {
    let (plan, searcher) = (listing.plan, listing.context.scope.searcher);
    let mut own = Vec::<(usize, Entry)>::new();
    for (number, choice) in chosen.iter().enumerate() {
        own.extend(searcher.locate(choice.place.key())?.map(|address| (number, choice.place.at(address))));
    }
    let mut hits = listing.hits(&Vec::from_iter(own.iter().map(|&(_, entry)| entry)))?;
    for (hit, &(number, _)) in hits.iter_mut().zip(&own) {
        show_ranks(hit, chosen[number].shares.iter().map(|share| share.map(|(rank, share)| (rank, share.get()))));
    }
    page.held = own.len();
    let Some((by, _)) = plan.search.rerank.as_deref() else {
        page.wanted = 0..chosen.len();
        return Ok((own.iter().map(|(_, entry)| Place::of(entry)).collect(), hits));
    };
    // Hits that tie keep their first order.
    let numbers = FxHashMap::from_iter(own.iter().map(|&(number, entry)| (entry.address, number)));
    let hits = listing.reranked(by, hits)?;
    Ok((hits.iter().map(|hit| place(hit, reranked_cost(plan, hit), numbers[&hit.address])).collect(), hits))
}

fn place(hit: &Hit, cost: f64, tie: usize) -> Place {
    Place(Cost::new(cost), Cost::new(tie as f64), hit.key.clone())
}
