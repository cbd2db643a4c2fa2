//! Chooses pivots by k-means that keeps its lists even: a crowded pivot gets a handicap, and an idle one moves into a
//! crowd.

use std::io;

use fastrand::Rng;
use pivotry_codecs::container::Section;
use pivotry_codecs::sketch::{Pivots, PivotsWriter};
use pivotry_codecs::{Damage, OwnedBytes, floats, split_key};
use rayon::prelude::*;

use super::points::Points;
use super::regions::Regions;
use super::router::{Build, Router};
use super::transform::Buffers;
use super::walk::Walker;
use crate::interrupt::unwind_if_due;
use crate::similarity::matrix::Matrix;

/// How many points each pass draws for a pivot. Early passes need only be rough.
const PASSES: [usize; 7] = [8, 8, 12, 12, 16, 24, 40];
/// The last passes move no pivot, so that all settle.
const SETTLING: usize = 2;
/// A point counts towards the load of so many pivots.
const LOADED: usize = 3;
/// What a point of the pass before still counts for.
const MEMORY: f32 = 0.4;
/// The share of the handicap that should even out a load, that one pass applies.
const PUSH: f32 = 0.5;
/// A pivot is idle if the mean one has this many times its points.
const IDLE: f32 = 6.0;
/// A pivot is fine if a point's squared distance from it is under this share of its own squared length.
const FINE: f32 = 0.02;
/// How many values are routed at once.
const BATCH: usize = 1 << 20;

/// Chooses about `count` pivots for the points that are not `held_out`, which is sorted.
pub(super) fn train(points: Points, held_out: &[u32], count: usize, build: Build, rng: &mut Rng) -> io::Result<Router> {
    let weights = if build.inner { weights(points)? } else { Vec::new() };
    let draw = |size: usize, rng: &mut Rng| {
        let size = size.min(points.count());
        let mut drawn =
            if build.inner { weighted_sample(&weights, size, rng) } else { super::sample(points.count(), size, rng) };
        super::drop_held_out(&mut drawn, held_out);
        drawn
    };
    let mut buffers = Buffers::default();
    let mut clusters = Vec::new();
    for point in draw(count, rng) {
        points.read(point, &mut buffers)?;
        clusters.push(Cluster { centre: buffers.point.clone(), weight: 0.0, handicap: 0.0, fine: true });
    }
    let (mut earlier, mut regions) = (None, Regions::default());
    for (pass, size) in PASSES.into_iter().enumerate() {
        let router = Router::new(encode(&clusters)?, earlier.take(), build, rng)?;
        let mut drawn = draw(size * count, rng);
        if pass == 0 {
            regions = Regions::of(points, &router)?;
        }
        regions.sort(&mut drawn);
        let tallies = tally(points, &drawn, &router, build.format.width)?;
        let mean_load = tallies.iter().map(|tally| tally.load).sum::<f32>() / tallies.len() as f32;
        clusters.iter_mut().zip(&tallies).for_each(|(cluster, tally)| cluster.update(tally, mean_load));
        if pass + SETTLING < PASSES.len() {
            move_idle(&mut clusters, points, &tallies, rng)?;
        }
        // The first pass turns points into means, which lie elsewhere.
        earlier = (pass > 0).then_some(router);
    }
    clusters.retain(|cluster| cluster.weight > 0.0);
    let mut router = Router::new(encode(&clusters)?, None, build, rng)?;
    router.regions = regions;
    Ok(router)
}

/// The best inner products are nearly all those of long points, so they should have most of the pivots.
fn weights(points: Points) -> Result<Vec<f32>, Damage> {
    let weight = |buffers: &mut Buffers, point| {
        points.read(point, buffers)?;
        Ok(floats::dot(&buffers.point, &buffers.point).powi(2))
    };
    (0..points.count() as u32).into_par_iter().map_init(Buffers::default, weight).collect()
}

/// `size` different places in `weights`: the first to ring, if each has a clock that rings at random at its rate.
fn weighted_sample(weights: &[f32], size: usize, rng: &mut Rng) -> Vec<u32> {
    let ring = |(weight, place): (&f32, u32)| pivotry_codecs::sort_key(-(1.0 - rng.f32()).ln() / weight, place);
    let mut times: Vec<u64> = weights.iter().zip(0..).map(ring).collect();
    times.select_nth_unstable(size - 1);
    times[..size].iter().map(|&key| split_key(key).1).collect()
}

#[derive(Clone)]
struct Cluster {
    centre: Vec<f32>,
    /// How many points the centre stands for, those of earlier passes counting less.
    weight: f32,
    handicap: f32,
    fine: bool,
}

/// What a pass saw of one pivot.
struct Tally {
    /// The points to which it was nearest.
    members: Vec<u32>,
    sum: Vec<f32>,
    /// The least score among them.
    nearest: f32,
    load: f32,
    /// For the points of its load, the sum of how much farther their next few pivots were.
    margins: f32,
}

impl Cluster {
    fn update(&mut self, tally: &Tally, mean_load: f32) {
        let (old, new) = (MEMORY * self.weight, tally.members.len() as f32);
        self.weight = old + new;
        if new > 0.0 {
            floats::scale(&mut self.centre, (old / self.weight).into());
            floats::add_scaled(&mut self.centre, 1.0 / self.weight, &tally.sum);
            self.fine = tally.nearest - self.handicap < FINE * floats::dot(&self.centre, &self.centre);
        }
        let load = tally.load.max(1.0);
        let push = if tally.load > 0.0 { tally.margins / load * (load / mean_load).ln() } else { -self.handicap };
        self.handicap = (self.handicap + PUSH * push).max(0.0);
    }
}

/// The origin as the only pivot.
pub(super) fn origin(width: usize) -> Result<Pivots, Damage> {
    encode(&[Cluster { centre: vec![0.0; width], weight: 0.0, handicap: 0.0, fine: false }])
}

fn encode(clusters: &[Cluster]) -> Result<Pivots, Damage> {
    let mut writer = PivotsWriter::default();
    clusters.iter().for_each(|cluster| writer.push(&cluster.centre, cluster.handicap, cluster.fine));
    let width = clusters.first().map_or(0, |cluster| cluster.centre.len());
    Pivots::open(writer.finish().map(|bytes| Section::trusted(OwnedBytes::new(bytes))), width)
}

fn tally(points: Points, drawn: &[u32], router: &Router, width: usize) -> Result<Vec<Tally>, Damage> {
    let empty = |_| Tally { members: Vec::new(), sum: vec![0.0; width], nearest: f32::MAX, load: 0.0, margins: 0.0 };
    let mut tallies: Vec<Tally> = (0..router.pivots.count()).map(empty).collect();
    let mut batch = Matrix::zeros(0, width);
    for drawn in drawn.chunks(BATCH / width) {
        batch.resize(drawn.len());
        let route = |(buffers, walker): &mut (Buffers, Walker), (place, values): (usize, &mut [f32])| {
            points.prefetch(drawn.get(place + 2));
            points.read(drawn[place], buffers)?;
            values.copy_from_slice(&buffers.point);
            unwind_if_due();
            router.route(values, walker)?;
            Ok(std::array::from_fn(|place| split_key(walker.ranked[place.min(walker.ranked.len() - 1)])))
        };
        let pairs = batch.values.par_chunks_mut(width).enumerate().with_min_len(64);
        let routes: Vec<[(f32, u32); 2 * LOADED]> =
            pairs.map_init(Default::default, route).collect::<Result<_, _>>()?;
        for ((route, values), &point) in routes.iter().zip(batch.rows()).zip(drawn) {
            let home = &mut tallies[route[0].1 as usize];
            home.members.push(point);
            home.nearest = home.nearest.min(route[0].0);
            floats::add_scaled(&mut home.sum, 1.0, values);
            // Beside a small, lone cluster the next pivots are very far, and no handicap should reach them.
            let margin = (route[2 * LOADED - 1].0 - route[LOADED - 1].0).min(route[0].0.max(0.0));
            for &(_, pivot) in &route[..LOADED] {
                let tally = &mut tallies[pivot as usize];
                (tally.load, tally.margins) = (tally.load + 1.0, tally.margins + margin);
            }
        }
    }
    Ok(tallies)
}

/// Splits the most crowded clusters, with the pivots that have next to no points.
fn move_idle(clusters: &mut [Cluster], points: Points, tallies: &[Tally], rng: &mut Rng) -> Result<(), Damage> {
    let mean = clusters.iter().map(|cluster| cluster.weight).sum::<f32>() / clusters.len() as f32;
    let mut by_weight = Vec::from_iter(0..clusters.len());
    by_weight.sort_by(|&a, &b| clusters[a].weight.total_cmp(&clusters[b].weight));
    let idle = by_weight.partition_point(|&cluster| clusters[cluster].weight < mean / IDLE);
    let (mut idle, mut buffers) = (by_weight[..idle].iter(), Buffers::default());
    for &crowd in by_weight.iter().rev() {
        let spares: Vec<_> = idle.by_ref().take((clusters[crowd].weight / mean / 1.5) as usize).collect();
        clusters[crowd].weight /= (spares.len() + 1) as f32;
        for (&spare, &member) in spares.into_iter().zip(std::iter::from_fn(|| rng.choice(&tallies[crowd].members))) {
            points.read(member, &mut buffers)?;
            clusters[spare] = Cluster { weight: 0.0, ..clusters[crowd].clone() };
            floats::scale(&mut clusters[spare].centre, 0.7);
            floats::add_scaled(&mut clusters[spare].centre, 0.3, &buffers.point);
        }
    }
    Ok(())
}
