//! What pivots are chosen for: a column's rows, or the pivots of the level below.

use pivotry_codecs::sketch::Pivots;
use pivotry_codecs::vectors::VectorStore;
use pivotry_codecs::{Damage, floats};

use super::transform::{Buffers, Transform};
use crate::similarity::matrix::Matrix;

/// Rows are transformed each time they are read, which costs less than routing them and keeps them out of memory.
#[derive(Clone, Copy)]
pub(super) enum Points<'a> {
    Rows(&'a VectorStore, &'a Transform),
    Pivots(&'a Pivots),
}

impl Points<'_> {
    pub(super) fn count(self) -> usize {
        match self {
            Self::Rows(store, _) => store.len(),
            Self::Pivots(pivots) => pivots.count(),
        }
    }

    /// Sets `buffers.point`.
    pub(super) fn read(self, point: u32, buffers: &mut Buffers) -> Result<(), Damage> {
        match self {
            Self::Rows(store, transform) => {
                buffers.vector.resize(store.width(), 0.0);
                store.read(point, &mut buffers.vector)?;
                transform.place_object(buffers);
            }
            Self::Pivots(pivots) => {
                buffers.point.resize(pivots.width(), 0.0);
                pivots.read(point, &mut buffers.point)?;
            }
        }
        Ok(())
    }

    /// The squared length that a projection took from the point last read.
    pub(super) fn dropped(self, Buffers { vector, point, .. }: &Buffers) -> f32 {
        if self.are_projected() { floats::dot(vector, vector) - floats::dot(point, point) } else { 0.0 }
    }

    fn are_projected(self) -> bool {
        matches!(self, Self::Rows(_, transform) if transform.is_projection())
    }

    /// Reads the members of a list into `points`, and returns what to add to each one's estimates.
    pub(super) fn read_list(
        self,
        members: &[u32],
        buffers: &mut Buffers,
        points: &mut Matrix,
    ) -> Result<Vec<f32>, Damage> {
        let cuts = self.are_projected();
        let mut vectors = Vec::new();
        points.values.clear();
        for (place, &member) in members.iter().enumerate() {
            if let (Self::Rows(store, _), Some(&next)) = (self, members.get(place + 2)) {
                store.prefetch(next);
            }
            self.read(member, buffers)?;
            points.values.extend_from_slice(&buffers.point);
            vectors.extend_from_slice(if cuts { &buffers.vector } else { &[] });
        }
        match self {
            Self::Pivots(pivots) => members.iter().map(|&pivot| pivots.handicap(pivot)).collect(),
            Self::Rows(store, _) if cuts => Ok(dropped(&Matrix { values: vectors, width: store.width() }, points)),
            Self::Rows(..) => Ok(vec![0.0; members.len()]),
        }
    }
}

/// What a projection drops still adds to a distance, though less than in full, since neighbours share some of it.
fn dropped(vectors: &Matrix, points: &Matrix) -> Vec<f32> {
    const SHARE: f32 = 0.4;
    let (whole_mean, kept_mean) = (vectors.mean(), points.mean());
    let dropped = |(whole, kept)| floats::squared_gap(whole, &whole_mean) - floats::squared_gap(kept, &kept_mean);
    vectors.rows().zip(points.rows()).map(|pair| SHARE * dropped(pair).max(0.0)).collect()
}
