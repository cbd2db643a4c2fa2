//! Finds the nearest pivots during a build, through the same levels that queries take.

use std::io;
use std::path::Path;

use fastrand::Rng;
use pivotry_codecs::sketch::{Format, Lists, Pivots};
use pivotry_codecs::{Damage, split_key};

use super::points::Points;
use super::post::{Placement, Rounding};
use super::regions::Regions;
use super::transform::{Buffers, Transform};
use super::walk::{Effort, Level, Walker};
use super::{kmeans, post};
use crate::similarity::census::Home;
use crate::similarity::finder::Job;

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

impl<'a> Build<'a> {
    pub(super) fn new(transform: &Transform, job: Job<'a>) -> Self {
        Self { format: transform.format, inner: transform.is_inner(), scratch_folder: job.scratch_folder }
    }
}

pub(super) struct Router {
    /// The levels above the pivots, from the top.
    pub(super) levels: Vec<Level>,
    pub(super) pivots: Pivots,
    efforts: Vec<Effort>,
    /// Of the points that the pivots were chosen for, if those are the ones to route.
    pub(super) regions: Regions,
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
            let placement = post::place(points, &router, COPIES, Rounding::WholeBlocks)?;
            levels = router.with_lists(post::write((points, None), &router.pivots, placement, None, build)?.0, build);
        } else if count > 2 * RANKED && pivots.fine_count() * 16 <= count {
            // One list under the origin. Its sketches could not tell fine pivots apart.
            let origin = Router::new(kmeans::origin(build.format.width)?, None, build, rng)?;
            let lists = post::write((points, None), &origin.pivots, Placement::together(count), None, build)?.0;
            levels = origin.with_lists(lists, build);
        }
        Ok(Self::of(levels, pivots))
    }

    pub(super) fn of(levels: Vec<Level>, pivots: Pivots) -> Self {
        let effort = |level: &Level| Effort {
            reach: (LISTS_READ * level.outline.postings() as f32 / level.pivots.count() as f32).sqrt(),
            keep: if level.pivots.count() == 1 { 3 * RANKED / 2 } else { 3 * RANKED },
        };
        Self { efforts: levels.iter().map(effort).collect(), levels, pivots, regions: Regions::default() }
    }

    /// All the levels, once the pivots have these lists.
    pub(super) fn with_lists(&self, lists: Lists, Build { format, .. }: Build) -> Vec<Level> {
        let last = Level { format, pivots: self.pivots.clone(), outline: lists.spans().clone(), lists: vec![lists] };
        self.levels.iter().cloned().chain([last]).collect()
    }

    /// Reads and routes a point, and returns its nearest pivot.
    pub(super) fn home(
        &self,
        points: Points,
        point: u32,
        buffers: &mut Buffers,
        walker: &mut Walker,
    ) -> Result<Home, Damage> {
        points.read(point, buffers)?;
        self.route(&buffers.point, walker)?;
        let (score, pivot) = walker.ranked.first().map_or((0.0, 0), |&key| split_key(key));
        Ok(Home { pivot, gap: (score - self.pivots.handicap(pivot)? + points.dropped(buffers)).max(0.0).sqrt() })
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
