//! Chooses pivots among objects, by their distances alone.

use std::sync::Arc;

use pivotry_codecs::sort_key;
use rayon::prelude::*;

use super::pivots::Objects;
use crate::Selection;
use crate::interrupt::unwind_if_due;
use crate::similarity::Query;
use crate::spaces::Space;

/// How many objects a sample should have for each pivot.
pub(in crate::similarity) const SAMPLE_PER_PIVOT: usize = 12;
const ROUNDS: usize = 2;
/// A medoid is sought among so many members of its cluster.
const MOST_MEMBERS: usize = 32;

/// Up to `count` of a sample that is in random order. No two are equal. A mean is no object, so it gives way to a medoid.
pub(in crate::similarity) fn select<'a>(
    space: &Arc<dyn Space>,
    mut sample: Vec<Query<'a>>,
    count: usize,
    selection: Selection,
) -> Vec<Query<'static>> {
    let mut seen = rustc_hash::FxHashSet::default();
    sample.retain(|object| seen.insert(object.row().to_vec()));
    let count = count.min(sample.len());
    let chosen = match selection {
        Selection::FarthestFirst => farthest_first(space.as_ref(), &sample, count),
        Selection::Means | Selection::Medoids => {
            (0..ROUNDS).fold((0..count).collect(), |medoids, _| recentre(space, &sample, medoids))
        }
    };
    copies(&sample, &chosen)
}

fn copies(sample: &[Query], chosen: &[usize]) -> Vec<Query<'static>> {
    chosen.iter().map(|&object| sample[object].clone().into_owned()).collect()
}

/// Gives each object to its closest medoid, and moves each medoid to the member with the least distance to the others.
fn recentre(space: &Arc<dyn Space>, sample: &[Query], medoids: Vec<usize>) -> Vec<usize> {
    let pivots = Objects::new(space, copies(sample, &medoids));
    let home = |distances: &mut Vec<f32>, object: &Query| {
        pivots.measure(object.row(), distances);
        distances.iter().zip(0..).map(|(&distance, pivot)| sort_key(distance, pivot)).min().unwrap_or(0) as u32
    };
    let homes: Vec<u32> = sample.par_iter().map_init(|| vec![0.0; medoids.len()], home).collect();
    let (mut clusters, mut is_medoid) =
        (Vec::from_iter(medoids.iter().map(|&medoid| vec![medoid])), vec![false; sample.len()]);
    medoids.iter().for_each(|&medoid| is_medoid[medoid] = true);
    for object in (0..sample.len()).filter(|&object| !is_medoid[object]) {
        clusters[homes[object] as usize].push(object);
    }
    let centre = |members: &Vec<usize>| {
        let members = &members[..members.len().min(MOST_MEMBERS)];
        let mut sums = vec![0.0; members.len()];
        for &other in members {
            unwind_if_due();
            let mut ruler = space.ruler(sample[other].row());
            for (sum, &member) in sums.iter_mut().zip(members) {
                *sum += ruler.distance(sample[member].row(), f64::INFINITY);
            }
        }
        members[(0..members.len()).min_by(|&a, &b| sums[a].total_cmp(&sums[b])).unwrap_or(0)]
    };
    clusters.par_iter().map(centre).collect()
}

fn farthest_first(space: &dyn Space, sample: &[Query], count: usize) -> Vec<usize> {
    let (mut gaps, mut chosen, mut next) = (vec![f64::INFINITY; sample.len()], Vec::new(), 0);
    while chosen.len() < count {
        chosen.push(next);
        gaps[next] = f64::NEG_INFINITY;
        gaps.par_chunks_mut(256).zip(sample.par_chunks(256)).for_each(|(gaps, objects)| {
            unwind_if_due();
            let mut ruler = space.ruler(sample[next].row());
            gaps.iter_mut().zip(objects).for_each(|(gap, object)| *gap = gap.min(ruler.distance(object.row(), *gap)));
        });
        next = (0..gaps.len()).max_by(|&a, &b| gaps[a].total_cmp(&gaps[b])).unwrap_or(0);
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Similarity;

    fn selected(points: &[f32], count: usize, selection: Selection) -> Vec<f32> {
        let sample = points.iter().map(|&point| Query::Floats(vec![point].into())).collect();
        let pivots = select(Similarity::l2(1).space().unwrap(), sample, count, selection);
        pivots.iter().map(|pivot| crate::spaces::floats(pivot.row())[0]).collect()
    }

    #[test]
    fn medoids_move_to_the_centres_of_clusters() {
        assert_eq!(selected(&[0.0, 100.0, 1.0, 2.0, 101.0, 102.0], 2, Selection::Medoids), [1.0, 101.0]);
    }

    #[test]
    fn each_farthest_first_pivot_is_the_farthest_from_those_before() {
        assert_eq!(selected(&[0.0, 1.0, 4.0, 9.0, 10.0], 3, Selection::FarthestFirst), [0.0, 10.0, 4.0]);
    }

    #[test]
    fn copies_make_one_pivot() {
        for selection in [Selection::Medoids, Selection::FarthestFirst] {
            assert_eq!(selected(&[7.0, 7.0, 7.0, 8.0], 3, selection), [7.0, 8.0]);
        }
    }
}
