//! What is read off a search's list: rank, re-rank, thin, cut the page, count.

use std::borrow::Cow;

use roaring::RoaringBitmap;

use super::hits::hits;
use super::plan::Plan;
use super::rank::{Context, Entry, List, Scale};
use super::request::Reranker;
use super::rerank::rerank;
use super::sieve::Sieve;
use super::tree::Root;
use super::values::Values;
use crate::similarity::Neighbour;
use crate::{Hit, Result};

pub(super) struct Listing<'a> {
    pub context: Context<'a>,
    pub plan: &'a Plan<'a>,
    pub root: Root<'a>,
    list: List<'a>,
    /// The list ends past this cost.
    within: f64,
}

impl<'a> Listing<'a> {
    /// `scales` are as for [`Root::new`]. A batch may have `found` a plain search's neighbours already.
    pub fn new(
        context: Context<'a>,
        plan: &'a Plan<'a>,
        (within, scales): (f64, &[Scale]),
        found: Option<Vec<Neighbour>>,
    ) -> Result<Self> {
        let mut root = Root::new(context, plan, scales)?;
        if let Root::Nearest(nearest) = &mut root {
            nearest.found = found;
        }
        Ok(Self { context, plan, root, list: List::new(plan.recall, within, plan.search.single_page), within })
    }

    pub fn page(&mut self) -> Result<Vec<Hit>> {
        let (context, plan) = (self.context, self.plan);
        if let Some((by, candidates)) = plan.search.rerank.as_deref() {
            let entries = self.first(*candidates)?;
            let candidates = self.hits(&entries)?;
            let mut kept = self.reranked(by, candidates)?;
            return Ok(kept.split_off(plan.page.start.min(kept.len())));
        }
        let entries = thinned(context, plan, &mut self.root, &mut self.list)?;
        let page = &entries[plan.page.start.min(entries.len())..];
        if page.is_sorted_by(|a, b| a.order(b).is_le()) {
            return hits(context, plan, &mut self.root, page);
        }
        // It has documents that were found late.
        let mut page = page.to_vec();
        page.sort_unstable_by(Entry::order);
        hits(context, plan, &mut self.root, &page)
    }

    /// The start of the list, before any thinning.
    pub fn first(&mut self, count: usize) -> Result<Vec<Entry<'a>>> {
        self.list.reach(self.root.ranking(), count)?;
        Ok(self.list.entries.iter().take(count).copied().collect())
    }

    /// The list after thinning, to the end of the page.
    pub fn thinned(&mut self) -> Result<Vec<Entry<'a>>> {
        thinned(self.context, self.plan, &mut self.root, &mut self.list).map(Cow::into_owned)
    }

    pub fn hits(&mut self, entries: &[Entry]) -> Result<Vec<Hit>> {
        hits(self.context, self.plan, &mut self.root, entries)
    }

    /// Orders the candidates anew and thins them, to the end of the page.
    pub fn reranked(&self, by: &Reranker, mut candidates: Vec<Hit>) -> Result<Vec<Hit>> {
        let (mut sieve, mut kept) = (Sieve::new(self.context, self.plan)?, Vec::new());
        rerank(self.context, self.plan, by, &mut candidates)?;
        for hit in candidates {
            if kept.len() < self.plan.page.end && sieve.as_mut().map_or(Ok(true), |sieve| sieve.keeps(hit.address))? {
                kept.push(hit);
            }
        }
        Ok(kept)
    }

    /// Has each facet counted among all the documents of the list, a set for each segment.
    pub fn count<T>(&mut self, count: impl Fn(Values, &[RoaringBitmap], (&str, usize)) -> Result<T>) -> Result<Vec<T>> {
        let (context, facets, ranking) = (self.context, &self.plan.search.facets, self.root.ranking());
        if facets.is_empty() {
            return Ok(Vec::new());
        }
        let members = if self.within < f64::INFINITY {
            self.list.reach(ranking, usize::MAX).map(|()| context.sets(&self.list.entries))
        } else {
            context.log.stage(["list", "matches"], |_| context.members(ranking))
        }?;
        let counted = |&(field, most): &(&str, usize)| {
            let count = |meter| count(Values::of(context.scope, field, meter)?, &members, (field, most));
            context.log.stage(["facet", field], count)
        };
        facets.iter().map(counted).collect()
    }
}

fn thinned<'a, 'l>(
    context: Context<'a>,
    plan: &'a Plan<'a>,
    root: &mut Root<'a>,
    list: &'l mut List<'a>,
) -> Result<Cow<'l, [Entry<'a>]>> {
    let end = plan.page.end;
    let Some(mut sieve) = Sieve::new(context, plan)? else {
        list.reach(root.ranking(), end)?;
        return Ok(list.entries[..end.min(list.entries.len())].into());
    };
    let (mut kept, mut read) = (Vec::new(), 0usize);
    while kept.len() < end && !sieve.is_full()? {
        if read == list.entries.len() {
            list.reach(root.ranking(), read.saturating_add(end - kept.len()))?;
        }
        let Some(&entry) = list.entries.get(read) else { break };
        kept.extend(sieve.keeps(entry.address)?.then_some(entry));
        read += 1;
    }
    Ok(kept.into())
}
