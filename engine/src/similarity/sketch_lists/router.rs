//! Finds the nearest pivots during a build, through the same levels that queries take.

use std::io;
use std::path::Path;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::sketch::{Format, Pivots};

use super::points::Points;
use super::post::Placement;
use super::walk::{Effort, Level, Walker};
use super::{kmeans, post};

/// How many pivots a route ranks, if there are so many.
pub(super) const RANKED: usize = 16;
/// More pivots than this get pivots of their own.
const MOST_IN_ONE_LIST: usize = 640;
/// How many lists hold a pivot, on average.
const COPIES: f32 = 3.0;
/// The most lists of the mean length that a route reads in a level.
const LISTS_READ: f32 = 14.0;

/// What all the levels of a build share.
#[derive(Clone, Copy)]
pub(super) struct Build<'a> {
    pub(super) format: Format,
    /// Whether queries will rank by inner product.
    pub(super) inner: bool,
    pub(super) scratch_folder: &'a Path,
}

pub(super) struct Router {
    /// The levels above the pivots, from the top.
    pub(super) levels: Vec<Level>,
    pub(super) pivots: Pivots,
    efforts: Vec<Effort>,
}

impl Router {
    /// A router for `pivots`. If they have moved little since an `earlier` one, they keep the pivots above them.
    pub(super) fn new(pivots: Pivots, earlier: Option<Self>, build: Build, rng: &mut Rng) -> io::Result<Self> {
        let (count, mut levels) = (pivots.count(), Vec::new());
        let points = Points::Pivots(&pivots);
        if count > MOST_IN_ONE_LIST {
            let above = ((3.0 * (count as f32).sqrt()) as usize).max(count / 64);
            let router =
                earlier.and_then(Self::above).map_or_else(|| kmeans::train(points, &[], above, build, rng), Ok)?;
            let placement = post::place(points, &router, COPIES)?;
            levels = post::write(points, router, placement, None, build)?;
        } else if count > 2 * RANKED && pivots.fine_count() * 16 <= count {
            // One list under the origin. Its sketches could not tell fine pivots apart.
            let origin = Router::new(kmeans::origin(build.format.width)?, None, build, rng)?;
            levels = post::write(points, origin, Placement::together(count), None, build)?;
        }
        let effort = |level: &Level| Effort {
            reach: (LISTS_READ * level.lists.postings() as f32 / level.pivots.count() as f32).sqrt(),
            keep: if level.pivots.count() == 1 { 3 * RANKED / 2 } else { 3 * RANKED },
        };
        Ok(Self { efforts: levels.iter().map(effort).collect(), levels, pivots })
    }

    fn above(mut self) -> Option<Self> {
        self.efforts.pop();
        Some(Self { pivots: self.levels.pop()?.pivots, ..self })
    }

    /// Leaves the pivots near `point` in `walker.ranked`.
    pub(super) fn route(&self, point: &[f32], walker: &mut Walker) -> Result<(), Damage> {
        walker.query.aim(point, false);
        if !self.levels.is_empty() {
            walker.descend(&self.levels, &self.efforts)?;
            walker.rank_proposed(&self.pivots)?;
        }
        if self.levels.is_empty() || walker.ranked.is_empty() {
            walker.rank_all(&self.pivots, RANKED)?;
        }
        Ok(())
    }
}
