//! Climbs from low recall to high, always by the knobs that buy the most recall for their cost.

use pivotry_codecs::{Damage, Pool};
use rayon::prelude::*;

use super::ladder::{Flight, Ladder, Setting};
use super::trials::LARGEST_K;
use super::{Knobs, Trial};

/// A method, as calibration sees it.
pub(in crate::similarity) trait Tunable: Sync {
    type Scratch: Default;

    /// Settings that are too low for any useful recall at `k`.
    fn least_knobs(&self, k: usize) -> Vec<f32>;

    /// The cost of a scan, past which no setting is of use.
    fn scan_cost(&self) -> f32;

    /// `None` if the trial would be answered by a scan.
    fn propose<'a>(
        &self,
        trial: &Trial,
        knobs: &Knobs,
        scratch: &'a mut Self::Scratch,
    ) -> Result<Option<Proposal<'a>>, Damage>;
}

/// What a method finds for a query.
pub(in crate::similarity) struct Proposal<'a> {
    /// The rows to refine, each once, with estimates that rank them.
    pub(in crate::similarity) pool: &'a Pool,
    /// Of finding and refining them.
    pub(in crate::similarity) cost: f32,
    /// From 0 to 1. It is low if the query has no neighbours that stand out.
    pub(in crate::similarity) familiarity: f32,
}

pub(super) const MEASURED_KS: [usize; 3] = [1, 10, LARGEST_K];
/// A step raises one knob by this factor.
const STEP: f32 = 1.35;
/// From one rung to the next, the recall that a unit of cost must buy falls by this factor.
const THRIFT: f32 = 2.5;
/// The climb ends at this share of misses.
const TOP: f32 = 0.003;
/// Rungs whose misses differ by more than this factor get another between them.
const WIDEST_GAP: f32 = 2.2;
/// So many trials show what a step costs.
const COSTED: usize = 24;

pub(super) fn calibrate(method: &impl Tunable, trials: &[Trial]) -> Result<Ladder, Damage> {
    let flights = MEASURED_KS.map(|k| Climb { method, trials: trials_for(k, trials).collect(), k }.flight());
    Ok(Ladder(flights.into_iter().collect::<Result<_, Damage>>()?))
}

/// A trial with many neighbours to find says more, and costs more.
pub(super) fn trials_for<T>(k: usize, trials: &[T]) -> impl Iterator<Item = &T> {
    trials.iter().step_by(if k == LARGEST_K { 3 } else { 1 })
}

/// The mean of the trials' misses at `k` with a margin for luck: up to 1.5 standard errors, and one neighbour more.
pub(super) fn with_margin(misses: &[f32], k: usize) -> f32 {
    let count = misses.len().max(1) as f32;
    let mean = misses.iter().sum::<f32>() / count;
    let error = misses.iter().map(|missed| (missed - mean).powi(2)).sum::<f32>().sqrt() / count;
    // Where misses are rare, a full margin would double the work.
    mean + (1.5 * error).min(0.25 * mean) + 1.0 / (k as f32 * count)
}

struct Climb<'a, M> {
    method: &'a M,
    trials: Vec<&'a Trial>,
    k: usize,
}

#[derive(Clone)]
struct Foothold {
    knobs: Knobs,
    /// For each trial, the share of its neighbours that it missed.
    misses: Vec<f32>,
    cost: f32,
}

impl Foothold {
    fn setting(&self) -> Setting {
        Setting { knobs: self.knobs, cost: self.cost }
    }

    fn missed(&self) -> f32 {
        self.misses.iter().sum::<f32>() / self.misses.len() as f32
    }
}

impl<M: Tunable> Climb<'_, M> {
    fn flight(&self) -> Result<Flight, Damage> {
        let (least, mut knobs, mut flight) = (self.method.least_knobs(self.k), Knobs::default(), Flight::new(self.k));
        if self.trials.is_empty() {
            return Ok(flight);
        }
        knobs[..least.len()].copy_from_slice(&least);
        let mut here = self.measure(knobs, None)?;
        let mut price = 0.5 * here.missed() / here.cost;
        loop {
            flight.push(with_margin(&here.misses, self.k), here.setting());
            flight.finished = here.missed() <= TOP.max(2.0 / (self.trials.len() * self.k) as f32);
            if flight.finished || here.cost > self.method.scan_cost() || price < 1e-12 {
                return Ok(flight);
            }
            let knobs = self.improve(&here, least.len(), price)?;
            // Knobs can hold each other back, so that none gains alone.
            let next =
                self.measure(if knobs == here.knobs { knobs.map(|knob| knob * STEP.sqrt()) } else { knobs }, None)?;
            if here.missed() > WIDEST_GAP * next.missed() {
                let between = self.measure(here.setting().towards(next.setting(), 0.5).knobs, Some(&here))?;
                flight.push(with_margin(&between.misses, self.k), between.setting());
            }
            (here, price) = (next, price / THRIFT);
        }
    }

    /// Raises each of the first `count` knobs for as long as a unit of cost buys `price` of recall.
    fn improve(&self, from: &Foothold, count: usize, price: f32) -> Result<Knobs, Damage> {
        let (mut here, mut open) =
            (from.clone(), Vec::from_iter((0..count).rev().filter(|&knob| from.knobs[knob] > 0.0)));
        for _ in 0..3 {
            for knob in std::mem::take(&mut open) {
                let mut knobs = here.knobs;
                knobs[knob] *= STEP;
                let there = self.measure(knobs, Some(&here))?;
                if here.missed() - there.missed() > price * (there.cost - here.cost).max(0.01 * here.cost) {
                    here = there;
                    open.push(knob);
                }
            }
        }
        Ok(here.knobs)
    }

    /// Runs the trials. Those that missed nothing at a `lower` foothold are taken to miss nothing here.
    fn measure(&self, knobs: Knobs, lower: Option<&Foothold>) -> Result<Foothold, Damage> {
        let costed = |place: usize| place.is_multiple_of(self.trials.len().div_ceil(COSTED));
        let run = |scratch: &mut M::Scratch, (place, trial): (usize, &&Trial)| {
            if !costed(place) && lower.is_some_and(|lower| lower.misses[place] == 0.0) {
                return Ok((0.0, 0.0));
            }
            let Some(Proposal { pool, cost, .. }) = self.method.propose(trial, &knobs, scratch)? else {
                return Ok((0.0, 0.0));
            };
            Ok((trial.missed(self.k, pool.ids()), if costed(place) { cost } else { 0.0 }))
        };
        let runs = self.trials.par_iter().enumerate().with_min_len(32).map_init(Default::default, run);
        let (misses, costs): (Vec<f32>, Vec<f32>) = runs.collect::<Result<_, Damage>>()?;
        Ok(Foothold { knobs, misses, cost: 1.0 + costs.iter().sum::<f32>() / COSTED as f32 })
    }
}
