//! Rules out most documents by the few that are stored beside them, and by a sample of the right side.

use tantivy::DocAddress;

use super::Target;
use crate::Result;
use crate::search::join::side::Objects;
use crate::search::join::sides::Sides;

/// The sample has so many documents for each neighbour, which leaves about one document in as many to be searched for.
const PER_NEIGHBOUR: usize = 200;
const MOST_BYTES: usize = 32 << 20;

pub(super) struct Witnesses(Vec<(DocAddress, Objects)>);

impl Witnesses {
    /// So many documents that are stored side by side are sifted together.
    pub const RUN: usize = 128;

    pub fn new(sides: &Sides) -> Result<Self> {
        let (mut docs, mut sample, mut bytes) = (sides.right.documents()?, Vec::new(), 0);
        let (mut random, limit) = (fastrand::Rng::with_seed(0), sides.wish.limit);
        while limit < docs.len() && sample.len() / PER_NEIGHBOUR < limit && bytes < MOST_BYTES {
            let doc = docs.swap_remove(random.usize(..docs.len()));
            let objects = sides.right.objects(doc)?;
            bytes += objects.iter().map(|object| size_of_val(object) + object.row().len()).sum::<usize>();
            sample.push((doc, objects));
        }
        Ok(Self(sample))
    }

    /// Those of a run of left documents that may have the target as a neighbour.
    pub fn sift(&self, sides: &Sides, run: &[DocAddress], target: &Target) -> Result<Vec<DocAddress>> {
        let Sides { left, right, is_self_join, wish, .. } = sides;
        let run = run.iter().map(|&doc| Ok((doc, left.objects(doc)?))).collect::<Result<Vec<_>>>()?;
        let beside = Vec::from_iter(run.iter().filter(|(doc, _)| *is_self_join && right.contains(*doc)));
        let mut kept = Vec::new();
        for (place, (doc, queries)) in run.iter().enumerate() {
            let mut rulers = left.rulers(queries);
            let distance = rulers.distance(target.objects, f64::INFINITY);
            let mut is_witness = |(other, objects): &(DocAddress, Objects)| {
                let is_third = Some(*other) != target.address && (!is_self_join || other != doc);
                is_third && rulers.distance(objects, distance) < distance
            };
            // The closest rows go first. The two lists may share documents, so each must have enough on its own.
            let (before, after) = beside.split_at(place.saturating_sub(wish.limit / 2).min(beside.len()));
            let mut has_enough = |others: &mut dyn Iterator<Item = _>| {
                others.filter(|&other| is_witness(other)).nth(wish.limit - 1).is_some()
            };
            let is_ruled_out = distance > wish.radius
                || wish.limit < beside.len() && has_enough(&mut after.iter().chain(before.iter().rev()).copied())
                || has_enough(&mut self.0.iter());
            kept.extend((!is_ruled_out).then_some(*doc));
        }
        Ok(kept)
    }
}
