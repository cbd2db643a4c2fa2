//! Climbs from low recall to high, always by the knobs that buy the most recall for their cost.

use pivotry_codecs::Pool;
use rayon::prelude::*;

use super::ladder::{Flight, Ladder, Setting};
use super::trials::LARGEST_K;
use super::{Knobs, Trial};
use crate::Result;
use crate::meter::Meter;
use crate::similarity::finder::{Ask, Finder, Proposal};

/// A method, as calibration sees it.
pub(in crate::similarity) struct Tuning<'a> {
    pub(in crate::similarity) finder: &'a dyn Finder,
    /// The cost of refining a row.
    pub(in crate::similarity) candidate: f32,
    /// The cost of an exact search, past which no setting is of use.
    pub(in crate::similarity) exact_cost: f32,
}

impl Tuning<'_> {
    /// `None` if the trial would be answered exactly. The cost includes refining.
    pub(super) fn propose(&self, trial: &Trial, knobs: &Knobs, pool: &mut Pool) -> Result<Option<Proposal>> {
        let meter = &Meter::new(None);
        let ask = Ask { query: trial.query.row(), place: &trial.place, absent: &trial.absent, fixed: None, meter };
        let found = self.finder.propose(&ask, knobs, pool)?;
        Ok(found.map(|found| Proposal { cost: found.cost + pool.len() as f32 * self.candidate, ..found }))
    }
}

pub(super) const MEASURED_KS: [usize; 3] = [1, 10, LARGEST_K];
/// A step raises one knob by this factor.
const STEP: f32 = 1.35;
/// From one rung to the next, the recall that a unit of cost must buy falls by this factor.
const THRIFT: f32 = 2.5;
/// The climb ends at this share of misses.
const TOP: f32 = 0.003;
/// Or at this one in a column so large that a query by then costs this much, and a scan a hundred times more. Further rungs
/// would take much of its build.
const DEAR_TOP: (f32, f32) = (0.01, 150_000.0);
/// Rungs whose misses differ by more than this factor get another between them.
pub(super) const WIDEST_GAP: f32 = 2.2;
/// A trial that costs several times this leaves the choice of a rung to fewer, but to so many that miss something.
const DEAR_TRIAL: f32 = 50_000.0;
const FEWEST_SCOUTS: usize = 40;
/// So many trials show what a step costs.
const COSTED: usize = 24;

pub(super) fn calibrate(method: &Tuning, trials: &[Trial]) -> Result<Ladder> {
    let flights = MEASURED_KS.map(|k| Climb { method, trials: trials_for(k, trials).collect(), k }.flight(TOP));
    Ok(Ladder(flights.into_iter().collect::<Result<_>>()?))
}

/// What a query for ten neighbours at the usual recall costs.
pub(in crate::similarity) fn usual_cost(method: &Tuning, trials: &[Trial]) -> Result<f32> {
    let flight = Climb { method, trials: trials_for(LARGEST_K, trials).collect(), k: 10 }.flight(0.04)?;
    Ok(Ladder(vec![flight]).setting(10.0, 0.95).map_or(f32::INFINITY, |setting| setting.cost))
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

struct Climb<'a> {
    method: &'a Tuning<'a>,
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

impl Climb<'_> {
    /// Climbs until the share of misses is `top`.
    fn flight(&self, top: f32) -> Result<Flight> {
        let (least, mut knobs, mut flight) =
            (self.method.finder.least_knobs(self.k), Knobs::default(), Flight::new(self.k));
        if self.trials.is_empty() {
            return Ok(flight);
        }
        knobs[..least.len()].copy_from_slice(&least);
        let mut here = self.measure(knobs, None)?;
        let mut price = 0.5 * here.missed() / here.cost;
        loop {
            flight.push(with_margin(&here.misses, self.k), here.setting());
            let top = if here.cost > DEAR_TOP.1 && self.method.exact_cost > 100.0 * here.cost {
                top.max(DEAR_TOP.0)
            } else {
                top
            };
            flight.finished = here.missed() <= top.max(2.0 / (self.trials.len() * self.k) as f32);
            if flight.finished || here.cost > self.method.exact_cost || price < 1e-12 {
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
    fn improve(&self, from: &Foothold, count: usize, price: f32) -> Result<Knobs> {
        let (scouts, mut here) = self.scouts(from)?;
        let mut open = Vec::from_iter((0..count).rev().filter(|&knob| from.knobs[knob] > 0.0));
        for _ in 0..3 {
            for knob in std::mem::take(&mut open) {
                let mut knobs = here.knobs;
                knobs[knob] *= STEP;
                let there = scouts.measure(knobs, Some(&here))?;
                if here.missed() - there.missed() > price * (there.cost - here.cost).max(0.01 * here.cost) {
                    here = there;
                    open.push(knob);
                }
            }
        }
        Ok(here.knobs)
    }

    /// The trials that choose the next rung, with their foothold. Where each is dear, a part of them does: the rung is
    /// then measured on all.
    fn scouts(&self, from: &Foothold) -> Result<(Self, Foothold)> {
        let missing = from.misses.iter().filter(|&&missed| missed > 0.0).count();
        let step = ((from.cost / DEAR_TRIAL) as usize).min(missing / FEWEST_SCOUTS).max(1);
        let scouts = Self { trials: self.trials.iter().copied().step_by(step).collect(), ..*self };
        // Other trials now show what a step costs.
        let foothold = if step == 1 { from.clone() } else { scouts.measure(from.knobs, None)? };
        Ok((scouts, foothold))
    }

    /// Runs the trials. Those that missed nothing at a `lower` foothold are taken to miss nothing here.
    fn measure(&self, knobs: Knobs, lower: Option<&Foothold>) -> Result<Foothold> {
        let costed = |place: usize| place.is_multiple_of(self.trials.len().div_ceil(COSTED));
        let run = |pool: &mut Pool, (place, trial): (usize, &&Trial)| {
            if !costed(place) && lower.is_some_and(|lower| lower.misses[place] == 0.0) {
                return Ok((0.0, 0.0));
            }
            let Some(Proposal { cost, .. }) = self.method.propose(trial, &knobs, pool)? else {
                return Ok((0.0, 0.0));
            };
            Ok((trial.missed(self.k, pool.ids()), if costed(place) { cost } else { 0.0 }))
        };
        let runs = self.trials.par_iter().enumerate().with_min_len(32).map_init(Default::default, run);
        let (misses, costs): (Vec<f32>, Vec<f32>) = runs.collect::<Result<_>>()?;
        Ok(Foothold { knobs, misses, cost: 1.0 + costs.iter().sum::<f32>() / COSTED as f32 })
    }
}
