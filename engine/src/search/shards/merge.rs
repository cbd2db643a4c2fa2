//! One list from those of the shards.

use std::iter;

use roaring::RoaringBitmap;
use rustc_hash::{FxHashMap, FxHashSet};
use tantivy::DocAddress;

use super::Gathered;
use super::messages::{Choice, Listed, Lists, Offer, Page, Place};
use crate::search::rank::{ByRanks, Cost, Entry, Measure, Measured, Ranking, Recall};
use crate::search::values::Count;
use crate::{Facet, Result};

/// Always takes the best of the lists' first items. An approximate list is not quite sorted, and a sort would make the
/// order depend on how much of it was read.
fn interleaved<T>(lists: impl Iterator<Item: Iterator<Item = T>>, place: fn(&T) -> &Place) -> impl Iterator<Item = T> {
    let mut lists = Vec::from_iter(lists.map(Iterator::peekable));
    iter::from_fn(move || {
        let heads = lists.iter_mut().enumerate().filter_map(|(number, list)| Some((number, place(list.peek()?))));
        let (best, _) = heads.min_by(|a, b| a.1.order(b.1))?;
        lists[best].next()
    })
}

/// Takes each shard's page with what is shown of its offers. There is at least one.
pub(super) fn page<T>(mut shards: Vec<(Page, Vec<T>)>) -> Gathered<T> {
    let wanted = shards[0].0.wanted.clone();
    let mut facets = std::mem::take(&mut shards[0].0.facets);
    for (page, _) in &mut shards {
        facets.iter_mut().zip(&mut page.facets).for_each(|(all, more)| all.2.append(&mut more.2));
    }
    let facets =
        facets.into_iter().map(|(field, most, counts)| Facet { field, counts: Count::commonest(counts, most) });

    let offers = shards.into_iter().map(|(page, shown)| iter::zip(page.offers, shown));
    let mut groups = FxHashSet::default();
    let kept = interleaved(offers, |(Offer(place, _), _)| place).filter_map(|(Offer(place, group), shown)| {
        group.is_none_or(|group| groups.insert(group)).then_some((place, shown))
    });
    let mut hits = Vec::from_iter(kept.take(wanted.end).skip(wanted.start));
    // A stable sort, since the windows of one document can tie.
    hits.sort_by(|a, b| a.0.order(&b.0));
    Gathered { hits: hits.into_iter().map(|(Place(.., key), shown)| (key, shown)).collect(), facets: facets.collect() }
}

/// The wanted documents of the shards' lists, which are fused by ranks if each has several. There is at least one shard.
pub(super) fn choose(shards: &[Lists]) -> Result<Vec<Choice>> {
    let Lists { weights, wanted, .. } = &shards[0];
    let merged = |part: usize| {
        let lists = shards.iter().map(move |shard| shard.lists.get(part).into_iter().flatten());
        interleaved(lists, |listed: &&Listed| &listed.place).take(wanted.end.max(ByRanks::LEAST_DEPTH))
    };
    if weights.is_empty() {
        let choice = |listed: &Listed| Choice { place: listed.place.clone(), shares: Vec::new() };
        return Ok(merged(0).take(wanted.end).map(choice).collect());
    }

    // The fusion tells documents apart by address, so each key gets one.
    let (mut addresses, mut parts) = (FxHashMap::default(), vec![MergedPart::default(); weights.len()]);
    for part in 0..parts.len() {
        for Listed { place, costs } in merged(part) {
            let next = DocAddress::new(0, addresses.len() as u32);
            let address = *addresses.entry(place.key()).or_insert(next);
            parts[part].entries.push(place.at(address));
            for (other, cost) in parts.iter_mut().zip(costs) {
                other.costs.extend(cost.map(|cost| (address, cost.get())));
            }
        }
    }
    let parts = iter::zip(parts, weights).map(|(part, weight)| (Box::new(part) as Measured, weight.get()));
    let mut fusion = ByRanks::new(parts.collect());
    let best = fusion.top(wanted.end, None)?;
    let choice = |entry: &Entry| {
        let shares = fusion.shares(entry.address).into_iter();
        let shares = shares.map(|share| share.map(|(rank, share)| (rank, Cost::new(share))));
        Choice { place: Place::of(entry), shares: shares.collect() }
    };
    Ok(best.iter().skip(wanted.start).map(choice).collect())
}

/// As much of a part's ranking over all shards as a fusion by ranks asks for.
#[derive(Clone, Default)]
struct MergedPart<'a> {
    entries: Vec<Entry<'a>>,
    /// Those of the documents in the other parts' windows.
    costs: FxHashMap<DocAddress, f64>,
}

impl<'a> Ranking<'a> for MergedPart<'a> {
    fn top(&mut self, count: usize, _: Recall) -> Result<Vec<Entry<'a>>> {
        Ok(self.entries.iter().take(count).copied().collect())
    }

    fn is_exact(&self, _: usize, _: f32) -> Result<bool> {
        Ok(true)
    }

    fn members(&self, _: usize) -> Result<RoaringBitmap> {
        Ok(self.entries.iter().map(|entry| entry.address.doc_id).collect())
    }

    fn describe(&self, _: usize, _: Recall) -> Vec<String> {
        vec!["the shards' lists, merged".to_owned()]
    }
}

impl<'a> Measure<'a> for MergedPart<'a> {
    fn costs(&mut self, docs: &[DocAddress], _: Recall) -> Result<Vec<Option<f64>>> {
        Ok(docs.iter().map(|address| self.costs.get(address).copied()).collect())
    }
}
