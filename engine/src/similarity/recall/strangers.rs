//! Queries that resemble no row have no neighbours that stand out, and need far more work. Where they are to be
//! expected they get a ladder of their own, and each query's familiarity places it between the two.

use pivotry_codecs::{Pool, floats};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::calibrate::{MEASURED_KS, calibrate, trials_for, with_margin};
use super::ladder::{Flight, Ladder, Setting};
use super::trials::LARGEST_K;
use super::{Knobs, MOST_KNOBS, Trial, Tuning};
use crate::Result;
use crate::similarity::finder::Finder;

/// The default one knows no setting, so that every search is a scan.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::similarity) struct Calibration {
    rows: Ladder,
    strangers: Option<Strangers>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Strangers {
    ladder: Ladder,
    /// The setting at which familiarity is measured.
    probe: Knobs,
    /// The familiarity of a typical stranger.
    strange: f32,
    /// And of a typical row.
    familiar: f32,
    /// Some strangers pass for rows, and some rows for strangers. So the mix of ladders is measured in turn: this one's
    /// knobs are the inverse of the share of misses to ask them for.
    aims: Ladder,
}

impl Calibration {
    pub(in crate::similarity) fn new(method: &Tuning, rows: &[Trial], strangers: &[Trial]) -> Result<Self> {
        if rows.is_empty() {
            return Ok(Self::default());
        }
        let mut calibration = Self { rows: calibrate(method, rows)?, strangers: None };
        if strangers.is_empty() {
            return Ok(calibration);
        }
        let Some(Setting { knobs: probe, .. }) = calibration.rows.setting(10.0, 0.9) else {
            return Ok(Self::default());
        };
        let families = [familiarities(method, rows, &probe)?, familiarities(method, strangers, &probe)?];
        let strange = median(&families[1]);
        let (ladder, familiar) = (calibrate(method, strangers)?, median(&families[0]).max(strange + 0.05));
        let mut known = Strangers { ladder, probe, strange, familiar, aims: Ladder::default() };
        let flights = MEASURED_KS.map(|k| known.measure_aims(method, &calibration.rows, &families, k));
        known.aims = Ladder(flights.into_iter().collect::<Result<_, _>>()?);
        calibration.strangers = Some(known);
        Ok(calibration)
    }

    /// The knobs at which [`Self::setting`] needs a query's familiarity, if it does.
    pub(in crate::similarity) fn probe(&self) -> Option<&Knobs> {
        self.strangers.as_ref().map(|strangers| &strangers.probe)
    }

    /// What should give `recall` at `k`, if anything.
    pub(in crate::similarity) fn setting(
        &self,
        finder: &dyn Finder,
        k: f32,
        recall: f32,
        familiarity: f32,
    ) -> Option<Setting> {
        let setting = match &self.strangers {
            Some(strangers) => {
                strangers.mix(&self.rows, k, strangers.aims.setting(k, recall)?.knobs[0], familiarity)?
            }
            None => self.rows.setting(k, recall)?,
        };
        Some(match k / LARGEST_K as f32 {
            ..=1.0 => setting,
            times => Setting { knobs: finder.widened(setting.knobs, times), cost: times * setting.cost },
        })
    }
}

impl Strangers {
    fn mix(&self, rows: &Ladder, k: f32, aim: f32, familiarity: f32) -> Option<Setting> {
        let strangeness = ((self.familiar - familiarity) / (self.familiar - self.strange)).clamp(0.0, 1.3);
        let recall = 1.0 - 1.0 / aim;
        Some(rows.setting(k, recall)?.towards(self.ladder.setting(k, recall)?, strangeness))
    }

    /// What the worse of the two families misses at each aim.
    fn measure_aims(&self, method: &Tuning, rows: &Ladder, families: &[Family; 2], k: usize) -> Result<Flight> {
        let mut flight = Flight::new(k);
        for aim in [2.0, 4.0, 8.0, 16.0, 32.0, 80.0, 200.0, 600.0] {
            let run = |pool: &mut Pool, &(trial, familiarity): &(&Trial, f32)| {
                let setting =
                    self.mix(rows, k as f32, aim, familiarity).filter(|setting| setting.cost < method.exact_cost);
                let Some(setting) = setting else { return Ok(0.0) };
                Ok(method.propose(trial, &setting.knobs, pool)?.map_or(0.0, |_| trial.missed(k, pool.ids())))
            };
            let mut worse = 0.0f32;
            for family in families {
                let trials = Vec::from_iter(trials_for(k, family)).into_par_iter().with_min_len(16);
                let misses: Vec<f32> = trials.map_init(Default::default, run).collect::<Result<_>>()?;
                worse = worse.max(with_margin(&misses, k));
            }
            flight.push(worse, Setting { knobs: [aim; MOST_KNOBS], cost: 0.0 });
            flight.finished = worse < 0.015;
        }
        Ok(flight)
    }
}

/// Trials with their familiarities.
type Family<'a> = Vec<(&'a Trial, f32)>;

fn familiarities<'a>(method: &Tuning, trials: &'a [Trial], probe: &Knobs) -> Result<Family<'a>> {
    let mut pool = Pool::default();
    let measure = |trial| Ok((trial, method.propose(trial, probe, &mut pool)?.map_or(0.0, |found| found.familiarity)));
    trials.iter().map(measure).collect()
}

fn median(family: &Family) -> f32 {
    floats::median(family.iter().map(|&(_, familiarity)| familiarity.into()).collect()).unwrap_or(0.0) as f32
}
