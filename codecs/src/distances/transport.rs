//! The earth mover's distance under a matrix of costs.
//!
//! The prices that solve one problem are feasible for the dual of every other with the same query. So each solved row
//! leaves a *floor*: a linear function of a histogram that its distance is never below. Most rows fall to one of those.

use std::cell::RefCell;

use super::lanes::{Padded, padded, slack, sum};
use super::shares::{fill, rough_scale};
use super::shipping::{MOST_SINKS, Shipping};
use crate::simd::{LANES, Simd, dispatch};

/// What it costs to move a unit from each of a row's bins to each of the query's.
pub struct Ground {
    costs: Vec<Vec<f64>>,
    /// The columns, over `unit`.
    towards: Vec<Padded<f32>>,
    unit: f64,
    /// Whether staying is free and no detour is cheaper. What two histograms have in common then stays where it is.
    direct: bool,
    symmetric: bool,
    /// Leaving out all amounts under this share of what is moved changes a distance by less than [`Self::PRECISION`].
    speck: f64,
}

impl Ground {
    /// The most bins.
    pub const MAX_BINS: usize = MOST_SINKS;
    /// As a share of the distance. Rounding a histogram to single floats changes it more.
    const PRECISION: f64 = 1e-8;

    /// Takes a square matrix of finite costs, none negative.
    pub fn new(costs: &[Vec<f64>]) -> Self {
        let unit = costs.iter().flatten().fold(f64::MIN_POSITIVE, |most, &cost| most.max(cost));
        let towards = (0..costs.len()).map(|to| padded(costs.iter().map(|row| (row[to] / unit) as f32))).collect();
        let mut direct = true;
        dispatch!(|_| for (from, row) in costs.iter().enumerate() {
            direct &= row[from] == 0.0;
            for (first, onward) in row.iter().zip(costs) {
                for (straight, second) in row.iter().zip(onward) {
                    direct &= *straight <= (first + second) * (1.0 + 8.0 * f64::EPSILON);
                }
            }
        });
        let moves = costs.iter().enumerate().flat_map(|(from, row)| {
            row.iter().enumerate().filter(move |&(to, _)| to != from || !direct).map(|(_, &cost)| cost)
        });
        let speck = Self::PRECISION * moves.fold(unit, f64::min) / unit / costs.len() as f64;
        let symmetric = (0..costs.len()).all(|from| (0..from).all(|to| costs[from][to] == costs[to][from]));
        Self { costs: costs.to_vec(), towards, unit, direct, symmetric, speck }
    }

    /// Whether each move costs as much as the move back.
    pub fn is_symmetric(&self) -> bool {
        self.symmetric
    }

    /// Whether the costs are a metric, as the distance between histograms then is.
    pub fn is_metric(&self) -> bool {
        self.direct && self.symmetric
    }

    /// The largest cost.
    pub fn unit(&self) -> f64 {
        self.unit
    }
}

/// In the ground's unit.
struct Floor {
    slopes: Padded<f32>,
    offset: f64,
}

impl Floor {
    #[inline(always)]
    fn under(&self, simd: impl Simd, row: &[f32], scale: f32) -> f64 {
        f64::from(sum(simd, row, &self.slopes, |bin: f32, slope| bin * slope) * scale) + self.offset
    }
}

/// A query under a [`Ground`].
pub struct Transport<'a> {
    ground: &'a Ground,
    query: Vec<f64>,
    row: Vec<f64>,
    /// Bins with their amounts.
    sources: Vec<(usize, f64)>,
    sinks: Vec<(usize, f64)>,
    /// Those that rule out rows rise to the front.
    floors: Vec<Floor>,
}

// It can be large, and a batch has hundreds of queries.
thread_local!(static SHIPPING: RefCell<Shipping> = RefCell::default());

impl<'a> Transport<'a> {
    const MOST_FLOORS: usize = 64;
    /// The prices are tried as a floor each time that what is left to ship has shrunk by this factor.
    const STAGE: f64 = 4.0;

    /// Prepares `query`.
    pub fn new(query: &[f32], ground: &'a Ground) -> Self {
        let mut shares = vec![0.0; query.len()];
        dispatch!(|simd| fill(simd, query, &mut shares, |share| share));
        let (sources, sinks, floors) = Default::default();
        Self { ground, row: shares.clone(), query: shares, sources, sinks, floors }
    }

    /// The distance from `row`, or infinity if it is clearly above `bound`.
    pub fn distance(&mut self, row: &[f32], bound: f64) -> f64 {
        SHIPPING.with_borrow_mut(|shipping| self.solve(row, bound, shipping))
    }

    fn solve(&mut self, row: &[f32], bound: f64, shipping: &mut Shipping) -> f64 {
        let limit = bound / self.ground.unit + 2.0 * slack(row.len());
        dispatch!(|simd| {
            let scale = rough_scale(simd, row).filter(|_| limit < f64::INFINITY);
            if let Some(scale) = scale {
                for place in 0..self.floors.len() {
                    if self.floors[place].under(simd, row, scale) > limit {
                        self.floors.swap(place, place / 2);
                        return f64::INFINITY;
                    }
                }
            }
            self.pose(simd, row, shipping);
            let mut left: f64 = self.sources.iter().map(|source| source.1).sum();
            let mut next_stage = left / Self::STAGE;
            for &(from, supply) in &self.sources {
                if let Some(scale) = scale.filter(|_| left < next_stage) {
                    let floor = self.floor(shipping);
                    if floor.under(simd, row, scale) > limit {
                        self.keep(floor);
                        return f64::INFINITY;
                    }
                    next_stage = if left > 1e-4 { left / Self::STAGE } else { f64::NEG_INFINITY };
                }
                let costs = &self.ground.costs[from];
                shipping.add_source(supply, self.sinks.iter().map(|&(to, _)| costs[to]));
                left -= supply;
            }
            if !self.sinks.is_empty() {
                self.keep(self.floor(shipping));
            }
            shipping.total()
        })
    }

    /// Sets the sinks, and the sources by falling supply.
    #[inline(always)]
    fn pose(&mut self, simd: impl Simd, row: &[f32], shipping: &mut Shipping) {
        fill(simd, row, &mut self.row, |share| share);
        self.sources.clear();
        self.sinks.clear();
        for (bin, (&supply, &demand)) in self.row.iter().zip(&self.query).enumerate() {
            let common = if self.ground.direct { supply.min(demand) } else { 0.0 };
            self.sources.extend((supply > common).then_some((bin, supply - common)));
            self.sinks.extend((demand > common).then_some((bin, demand - common)));
        }
        // Bins that differ by rounding alone would be most of the work.
        let speck = self.ground.speck * self.sources.iter().map(|source| source.1).sum::<f64>();
        self.sources.retain(|source| source.1 > speck);
        self.sinks.retain(|sink| sink.1 > speck);
        self.sources.sort_by(|a, b| b.1.total_cmp(&a.1));
        shipping.reset(self.sinks.iter().map(|sink| sink.1));
    }

    /// From the prices so far: a bin's slope is the least that it would pay at any sink.
    #[inline(always)]
    fn floor(&self, shipping: &Shipping) -> Floor {
        let mut slopes = vec![[2.0f32; LANES]; self.query.len().div_ceil(LANES)];
        let mut paid = 0.0;
        for (&(to, demand), price) in self.sinks.iter().zip(shipping.prices()) {
            let price = price / self.ground.unit;
            paid += price * demand;
            for (slope, cost) in slopes.as_flattened_mut().iter_mut().zip(self.ground.towards[to].as_flattened()) {
                let asked = cost + price as f32;
                *slope = if asked < *slope { asked } else { *slope };
            }
        }
        if self.ground.direct {
            paid = slopes.as_flattened().iter().zip(&self.query).map(|(&slope, share)| f64::from(slope) * share).sum();
        }
        Floor { slopes, offset: -paid }
    }

    fn keep(&mut self, floor: Floor) {
        self.floors.truncate(Self::MOST_FLOORS - 1);
        self.floors.insert(self.floors.len() / 2, floor);
    }
}
