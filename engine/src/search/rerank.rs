//! A second opinion on the first documents of a list.

use super::hits::{add_part, in_address_order, lead_with};
use super::plan::{Plan, require};
use super::rank::Context;
use super::request::Reranker;
use crate::{Error, Hit, Result};

/// Scores the hits anew and orders them. Those that tie keep their order.
pub(super) fn rerank<'a>(context: Context<'a>, plan: &'a Plan<'a>, by: &Reranker, hits: &mut [Hit]) -> Result<()> {
    if let Reranker::Function(function) = by
        && !hits.is_empty()
    {
        let scores = context.log.stage(["re-rank", ""], |_| function(hits));
        let scores = scores.map_err(|error| Error::Reranker(error.into()))?;
        require(scores.len() == hits.len(), || {
            format!("the re-ranking function gave {} scores for {} hits", scores.len(), hits.len())
        })?;
        for (hit, score) in hits.iter_mut().zip(scores) {
            require(!score.is_nan(), || format!("the re-ranking function gave NaN for document {}", hit.key))?;
            hit.score = score + 0.0;
        }
    }
    if let Some(part) = plan.rerank.as_deref() {
        let mut ranking = part.ranking(context)?;
        let costs =
            in_address_order(hits, |docs, hits| add_part(context, (part, ranking.as_mut()), plan.recall, docs, hits));
        let lacking = ranking.score(if part.near().is_some() { f64::INFINITY } else { 0.0 });
        for hit in costs.map(|_| &mut *hits)? {
            hit.score = hit.parts[plan.parts.len()].score.unwrap_or(lacking);
            part.near().map(|near| lead_with(context, hit, (plan.parts.len(), near))).transpose()?;
        }
    }
    hits.sort_by(|a, b| reranked_cost(plan, a).total_cmp(&reranked_cost(plan, b)));
    context.log.meter.check()
}

/// The lowest comes first.
pub(super) fn reranked_cost(plan: &Plan, hit: &Hit) -> f64 {
    // Distances can differ where their scores round alike.
    let by_distance = plan.rerank.as_deref().and_then(|part| part.near()).is_some_and(|near| near.ranks_by_distance());
    if by_distance { hit.distance } else { -hit.score }
}
