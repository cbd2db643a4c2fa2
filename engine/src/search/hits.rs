//! From a ranking's entries to hits that show their parts.

use tantivy::DocAddress;

use super::plan::{BoundNear, BoundPart, Plan};
use super::rank::{Context, Entry, Measure, Place, Recall};
use super::tree::Root;
use crate::{Fusion, Hit, HitPart, Key, ObjectMatch, Result};

pub(super) fn hits<'a>(context: Context<'a>, plan: &Plan, root: &mut Root<'a>, entries: &[Entry]) -> Result<Vec<Hit>> {
    let ranking = root.ranking();
    let mut hits = Vec::from_iter(entries.iter().map(|entry| bare_hit(entry, ranking.score(entry.cost))));
    match (&plan.parts[..], &*root) {
        ([BoundPart::Near(part)], Root::Nearest(nearest)) if part.liked[0].len() == 1 && plan.rerank.is_none() => {
            for (hit, entry) in hits.iter_mut().zip(entries) {
                match nearest.windows.get(&entry.address) {
                    Some(&window) => *hit = window_hit(context, part, window)?,
                    None => (hit.distance, hit.object) = (entry.cost, nearest_object(context, part, entry.address)?),
                }
            }
        }
        ([] | [BoundPart::Words(_)], _) if plan.rerank.is_none() => {}
        _ => in_address_order(&mut hits, |docs, hits| add_parts(context, plan, root, docs, hits))?,
    }
    if plan.fusion == Some(Fusion::Distances) {
        hits.iter_mut().zip(entries).for_each(|(hit, entry)| hit.distance = entry.cost);
    }
    Ok(hits)
}

pub(super) fn window_hit(context: Context, part: &BoundNear, Place { entry, object, offset }: Place) -> Result<Hit> {
    let (distance, score) = (entry.cost, part.field.similarity.score(entry.cost));
    let (matches, offset) = (vec![ObjectMatch { object, distance }], Some(offset));
    let parts =
        vec![HitPart { score: Some(score), distance: Some(distance), offset, rank: None, share: None, matches }];
    let object = has_several_objects(context, part, entry.address)?.then_some(object);
    Ok(Hit { distance, object, parts, ..bare_hit(&entry, score) })
}

fn bare_hit(entry: &Entry, score: f64) -> Hit {
    Hit::bare(Key::owned(entry.key), entry.address, f64::INFINITY, score)
}

/// Gives `work` the hits' documents sorted, as rankings measure them, and the hits in the same order.
pub(super) fn in_address_order<T>(hits: &mut [Hit], work: impl FnOnce(&[DocAddress], &mut [&mut Hit]) -> T) -> T {
    let mut hits = Vec::from_iter(hits);
    hits.sort_unstable_by_key(|hit| hit.address);
    work(&Vec::from_iter(hits.iter().map(|hit| hit.address)), &mut hits)
}

/// Appends what a part makes of each hit, and returns its costs.
pub(super) fn add_part(
    context: Context,
    (part, ranking): (&BoundPart, &mut dyn Measure),
    recall: Recall,
    docs: &[DocAddress],
    hits: &mut [&mut Hit],
) -> Result<Vec<Option<f64>>> {
    let mut matches = vec![Vec::new(); docs.len()];
    let near = part.near();
    for (field, query) in near.iter().flat_map(|near| near.liked.iter().flatten().map(|query| (near.field, query))) {
        matches.iter_mut().zip(field.matches(context, query, docs)?).for_each(|(all, found)| all.extend(found));
    }
    let distance = |matches: &Vec<(ObjectMatch, _)>| {
        near.filter(|_| !matches.is_empty()).map(|near| near.distance(matches.iter().map(|(found, _)| found.distance)))
    };
    let costs = match near {
        Some(near) if near.ranks_by_distance() => matches.iter().map(distance).collect(),
        _ => ranking.costs(docs, recall)?,
    };
    for ((hit, matches), cost) in hits.iter_mut().zip(matches).zip(&costs) {
        let (score, distance) = (cost.map(|cost| ranking.score(cost)), distance(&matches));
        let offset = matches.iter().min_by(|a, b| a.0.distance.total_cmp(&b.0.distance)).and_then(|nearest| nearest.1);
        let matches = matches.into_iter().map(|(found, _)| found).collect();
        hit.parts.push(HitPart { score, distance, offset, rank: None, share: None, matches });
    }
    Ok(costs)
}

/// Gives a hit the distance and the nearest object of its part with this `number`.
pub(super) fn lead_with(context: Context, hit: &mut Hit, (number, part): (usize, &BoundNear)) -> Result<()> {
    let HitPart { distance, matches, .. } = &hit.parts[number];
    let has_choice = has_several_objects(context, part, hit.address)?;
    let nearest = matches.iter().min_by(|a, b| a.distance.total_cmp(&b.distance)).filter(|_| has_choice);
    (hit.distance, hit.object) = (distance.unwrap_or(f64::INFINITY), nearest.map(|nearest| nearest.object));
    Ok(())
}

fn add_parts(context: Context, plan: &Plan, root: &mut Root, docs: &[DocAddress], hits: &mut [&mut Hit]) -> Result<()> {
    for (number, part) in plan.parts.iter().enumerate() {
        let ranking: &mut dyn Measure = match root {
            Root::Keys(_) => break,
            Root::Nearest(ranking) => ranking,
            Root::Part(ranking) => ranking.as_mut(),
            Root::Ranks(fusion) => fusion.parts[number].0.as_mut(),
            Root::Sum(fusion) => fusion.terms[number].ranking.as_mut(),
        };
        let costs = add_part(context, (part, ranking), plan.recall, docs, hits)?;
        if let Root::Sum(fusion) = root {
            let shares = costs.into_iter().map(|cost| 0.0 - fusion.terms[number].share(cost));
            hits.iter_mut().zip(shares).for_each(|(hit, share)| hit.parts[number].share = Some(share));
        }
    }
    for hit in hits {
        if let Root::Ranks(fusion) = root {
            show_ranks(hit, fusion.shares(hit.address));
        }
        if let Some(first) = plan.parts.iter().enumerate().find_map(|(number, part)| Some((number, part.near()?))) {
            lead_with(context, hit, first)?;
        }
    }
    Ok(())
}

/// Takes for each part the rank that counted and what it added.
pub(super) fn show_ranks(hit: &mut Hit, shares: impl IntoIterator<Item = Option<(usize, f64)>>) {
    for (part, counted) in hit.parts.iter_mut().zip(shares) {
        (part.rank, part.share) = (counted.map(|(rank, _)| rank), Some(counted.map_or(0.0, |(_, share)| share)));
    }
}

fn nearest_object(context: Context, part: &BoundNear, address: DocAddress) -> Result<Option<usize>> {
    if !has_several_objects(context, part, address)? {
        return Ok(None);
    }
    Ok(part.field.matches(context, &part.liked[0][0], &[address])?[0].map(|(nearest, _)| nearest.object))
}

fn has_several_objects(context: Context, part: &BoundNear, address: DocAddress) -> Result<bool> {
    Ok(part.field.column(context, address.segment_ord).objects_in(address.doc_id)? > 1)
}
