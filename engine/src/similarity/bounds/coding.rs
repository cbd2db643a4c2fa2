//! How a row's distances to a table's pivots become its bytes, and which bytes a row near the query can have.

use bytemuck::cast_slice;
use pivotry_codecs::postings::Region;

use super::PIVOTS;
use super::simplex::Simplex;

/// The share of a distance by which the bounds are widened. It covers what
/// [`Space::is_metric`](crate::spaces::Space::is_metric) allows in each side of a triangle, and single floats.
const SLACK: f64 = 2.5e-3;

pub(super) type Distances = [f32; PIVOTS];

pub(super) enum Coding {
    /// For each pivot, the distance at which each byte starts. Those part a sample evenly, so no outlier coarsens them.
    Rings(Vec<[f32; 256]>),
    Simplex(Box<Simplex>),
}

impl Coding {
    pub(super) fn read(is_euclidean: bool, stored: &[u8]) -> Option<Self> {
        if is_euclidean {
            return bytemuck::try_pod_read_unaligned(stored).ok().map(Box::new).map(Self::Simplex);
        }
        Some(bytemuck::pod_collect_to_vec(stored)).filter(|steps| steps.len() == PIVOTS).map(Self::Rings)
    }

    pub(super) fn stored(&self) -> &[u8] {
        match self {
            Self::Rings(steps) => cast_slice(steps),
            Self::Simplex(simplex) => bytemuck::bytes_of(simplex.as_ref()),
        }
    }

    pub(super) fn bytes(&self, distances: &Distances) -> [u8; PIVOTS] {
        match self {
            // A byte never falls as the distance rises, which is all that exactness needs of it.
            Self::Rings(steps) => {
                std::array::from_fn(|at| steps[at][1..].partition_point(|&step| step <= distances[at]) as u8)
            }
            Self::Simplex(simplex) => simplex.bytes(distances),
        }
    }

    /// It has the bytes of every row within `reach` of a query with these `distances`.
    pub(super) fn region(&self, distances: &Distances, reach: Reach) -> Region {
        match self {
            Self::Rings(_) => {
                Region::Between([0, 1].map(|side| self.bytes(&distances.map(|distance| reach.ring(distance)[side]))))
            }
            Self::Simplex(simplex) => simplex.ball(distances, reach),
        }
    }
}

/// How far from the query a hit can be.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Reach {
    pub(super) radius: f64,
    /// What any distance near the query may be off by, beside a share of itself.
    pub(super) rounding: f64,
}

impl Reach {
    pub(super) fn new(bound: f64, rounding: f64) -> Self {
        let rounding = rounding + f64::from(f32::MIN_POSITIVE);
        Self { radius: (1.0 + SLACK) * bound.max(0.0) + rounding, rounding }
    }

    /// The least and the most that a hit can be from a pivot, given the query's `distance` from it.
    #[inline]
    pub(super) fn ring(self, distance: f32) -> [f32; 2] {
        let (distance, width) = (f64::from(distance), self.radius + SLACK * f64::from(distance) + 2.0 * self.rounding);
        [(distance - width) as f32, (distance + width) as f32]
    }
}
