//! Routing reads lists all over the levels. Once those outgrow the processor's cache, near points are routed in a row.

use pivotry_codecs::Damage;
use rayon::prelude::*;

use super::points::Points;
use super::router::Router;

/// The levels of so many pivots stay in the cache.
const CACHED_PIVOTS: usize = 40_000;
/// A level needs so many pivots to divide the points into regions.
const FEWEST_REGIONS: usize = 64;

/// Each point's region. The default has none, and leaves points in their own order.
#[derive(Default)]
pub(super) struct Regions(Vec<u32>);

impl Regions {
    pub(super) fn of(points: Points, router: &Router) -> Result<Self, Damage> {
        let depth = router.levels.iter().position(|level| level.pivots.count() >= FEWEST_REGIONS);
        let Some(depth) = depth.filter(|_| router.pivots.count() > CACHED_PIVOTS) else { return Ok(Self::default()) };
        let top = Router::of(router.levels[..depth].to_vec(), router.levels[depth].pivots.clone());
        let points_by_number = (0..points.count() as u32).into_par_iter().with_min_len(64);
        let region = |(buffers, walker): &mut (_, _), point| Ok(top.home(points, point, buffers, walker)?.pivot);
        points_by_number.map_init(Default::default, region).collect::<Result<_, _>>().map(Self)
    }

    /// By region, and then by number.
    pub(super) fn sort(&self, points: &mut [u32]) {
        let key = |&point: &u32| (self.0.get(point as usize).copied(), point);
        if self.0.is_empty() { points.sort_unstable() } else { points.par_sort_by_cached_key(key) }
    }
}
