//! What pivots are chosen for: a column's rows, or the pivots of the level below.

use pivotry_codecs::sketch::Pivots;
use pivotry_codecs::vectors::VectorStore;
use pivotry_codecs::{Damage, floats};

use super::transform::{Buffers, Transform};
use crate::interrupt::unwind_if_due;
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

    /// Asks for a point that will be read soon, if there is one.
    pub(super) fn prefetch(self, point: Option<&u32>) {
        if let (Self::Rows(store, _), Some(&point)) = (self, point) {
            store.prefetch(point);
        }
    }

    /// Sets `buffers.point`.
    pub(super) fn read(self, point: u32, buffers: &mut Buffers) -> Result<(), Damage> {
        unwind_if_due();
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

    /// Reads the members of a list into `list`, with what to add to each one's estimates.
    ///
    /// What a projection drops still adds to a distance, though less than in full, since neighbours share some of it. The
    /// points that chose the pivot show how much. Later ones may be too few to, and are given their `share` of all that was
    /// dropped, which this returns.
    pub(super) fn read_list(self, members: &[u32], share: Option<f32>, list: &mut List) -> Result<f32, Damage> {
        let List { buffers, points, vectors, extras } = list;
        let (learns, mut dropped) = (self.are_projected() && share.is_none(), 0.0);
        [&mut points.values, &mut vectors.values, extras].into_iter().for_each(Vec::clear);
        members.iter().take(8).for_each(|member| self.prefetch(Some(member)));
        for (place, &member) in members.iter().enumerate() {
            self.prefetch(members.get(place + 8));
            self.read(member, buffers)?;
            (points.width, vectors.width) = (buffers.point.len(), buffers.vector.len());
            points.values.extend_from_slice(&buffers.point);
            vectors.values.extend_from_slice(if learns { &buffers.vector } else { &[] });
            let own = self.dropped(buffers).max(0.0);
            dropped += own;
            extras.push(if let Self::Pivots(pivots) = self {
                pivots.handicap(member)?
            } else {
                share.unwrap_or(0.0) * own
            });
        }
        if learns {
            const COUNTED: f32 = 0.4;
            let (whole_mean, kept_mean) = (vectors.mean(), points.mean());
            for (extra, (whole, kept)) in extras.iter_mut().zip(vectors.rows().zip(points.rows())) {
                let unshared = floats::squared_gap(whole, &whole_mean) - floats::squared_gap(kept, &kept_mean);
                *extra = COUNTED * unshared.max(0.0);
            }
        }
        Ok(if dropped > 0.0 { (extras.iter().sum::<f32>() / dropped).min(1.0) } else { 0.0 })
    }
}

/// The members of a list, and buffers that are kept from one list to the next.
pub(super) struct List {
    buffers: Buffers,
    pub(super) points: Matrix,
    vectors: Matrix,
    pub(super) extras: Vec<f32>,
}

impl Default for List {
    fn default() -> Self {
        let [points, vectors] = [(); 2].map(|()| Matrix::zeros(0, 1));
        Self { buffers: Buffers::default(), points, vectors, extras: Vec::new() }
    }
}
