//! Spares the members of a crowd of near-copies their searches, each of which would list all the others.
//!
//! By the triangle inequality, a member's neighbours lie within the radius plus its own distance from a *scout*. If all
//! the documents that near to the scout are in its group already, the member's search could add nothing.

use rustc_hash::FxHashSet;
use tantivy::DocAddress;

use super::forest::Forest;
use super::side::Wish;
use super::sides::Sides;
use crate::Result;

/// One document in so many is a scout.
const STRIDE: usize = 64;
/// So many scouts are searched for at once. It is fixed, so that threads change nothing.
const TOGETHER: usize = 64;
/// With fewer neighbours than this, a scout's second search would not be repaid.
const CROWD: usize = 256;
/// That search lists up to so many times the scout's neighbours.
const WIDER: usize = 4;

/// Unites some of the `docs` of a self-join under a radius with all their neighbours, and returns those.
pub(super) fn settle(sides: &Sides, docs: &[DocAddress], forest: &Forest) -> Result<FxHashSet<DocAddress>> {
    let mut settled = FxHashSet::default();
    for stretch in docs.chunks(STRIDE * TOGETHER).filter(|_| docs.len() > CROWD) {
        sides.watcher.tell(0, docs.len())?;
        let scouts = Vec::from_iter(stretch.iter().step_by(STRIDE).copied().filter(|doc| !settled.contains(doc)));
        for (scout, neighbours) in scouts.iter().zip(forest.unite_with_neighbours(sides, &scouts)?) {
            if neighbours >= CROWD && !settled.contains(scout) {
                settled.extend(members(sides, *scout, WIDER * neighbours, forest)?);
            }
        }
        settled.extend(scouts);
    }
    Ok(settled)
}

/// The scout's neighbours that can have none outside its group, as far as the `limit` nearest documents show.
fn members(sides: &Sides, scout: DocAddress, limit: usize, forest: &Forest) -> Result<Vec<DocAddress>> {
    let (side, Wish { radius, recall, .. }) = (&sides.right, sides.wish);
    let objects = side.objects(scout)?;
    // The least distance of several objects obeys no triangle inequality.
    let [object] = &objects[..] else { return Ok(Vec::new()) };
    let Some(reach) = side.two_steps(object, radius)? else { return Ok(Vec::new()) };
    side.search(&side.scope()?, (&objects, None), Wish { limit, radius: reach(radius), recall }, |found| {
        let neighbours = &found[..found.partition_point(|entry| entry.cost <= radius)];
        neighbours.iter().for_each(|entry| forest.unite(scout, entry.address));
        let stranger = found.iter().find(|entry| !forest.are_united(scout, entry.address));
        let edge = stranger.or(found.get(limit - 1)).map_or(f64::INFINITY, |entry| entry.cost);
        let mut members = Vec::new();
        for entry in neighbours.iter().filter(|entry| reach(entry.cost) < edge) {
            members
                .extend((side.column(entry.address).objects_in(entry.address.doc_id)? == 1).then_some(entry.address));
        }
        Ok(members)
    })
}
