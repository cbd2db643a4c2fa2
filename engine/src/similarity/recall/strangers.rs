//! Queries that resemble no row have no neighbours that stand out, and need far more work. Where they are to be
//! expected they get a ladder of their own, and each query's familiarity places it between the two.

use pivotry_codecs::Damage;
use serde::{Deserialize, Serialize};

use super::calibrate::calibrate;
use super::ladder::{Ladder, Setting};
use super::{Knobs, Trial, Tunable};

#[derive(Debug, Serialize, Deserialize)]
pub(in crate::similarity) struct Calibration {
    rows: Ladder,
    strangers: Option<Strangers>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Strangers {
    ladder: Ladder,
    /// The setting at which familiarity is measured.
    probe: Knobs,
    /// A query is wholly a stranger up to this familiarity.
    strange: f32,
    /// And none at all from this one on.
    familiar: f32,
}

impl Calibration {
    pub(in crate::similarity) fn new(
        method: &impl Tunable,
        rows: &[Trial],
        strangers: &[Trial],
    ) -> Result<Self, Damage> {
        let ladder = calibrate(method, rows)?;
        let Some(usual) = ladder.setting(10.0, 0.9).filter(|_| !strangers.is_empty()) else {
            return Ok(Self { rows: ladder, strangers: None });
        };
        let familiarity = |trials: &[Trial], quantile: f32| {
            let (mut scratch, mut all) = (Default::default(), Vec::new());
            for trial in trials {
                all.extend(method.propose(trial, &usual.knobs, &mut scratch)?.map(|found| found.familiarity));
            }
            all.sort_by(f32::total_cmp);
            Ok::<_, Damage>(all.get((quantile * all.len() as f32) as usize).copied().unwrap_or(0.0))
        };
        let strange = familiarity(strangers, 0.65)?;
        let familiar = familiarity(rows, 0.5)?.max(strange + 0.05);
        Ok(Self {
            rows: ladder,
            strangers: Some(Strangers { ladder: calibrate(method, strangers)?, probe: usual.knobs, strange, familiar }),
        })
    }

    /// About 0 for a query like the rows, and 1 for a stranger. `familiarity` measures the query at a setting.
    pub(in crate::similarity) fn strangeness(
        &self,
        familiarity: impl FnOnce(&Knobs) -> Result<f32, Damage>,
    ) -> Result<f32, Damage> {
        let Some(Strangers { probe, strange, familiar, .. }) = &self.strangers else { return Ok(0.0) };
        Ok(((familiar - familiarity(probe)?) / (familiar - strange)).clamp(-0.3, 1.3))
    }

    /// What should give `recall` at `k`.
    pub(in crate::similarity) fn setting(&self, k: f32, recall: f32, strangeness: f32) -> Option<Setting> {
        let usual = self.rows.setting(k, recall)?;
        match &self.strangers {
            Some(strangers) => Some(usual.towards(strangers.ladder.setting(k, recall)?, strangeness)),
            None => Some(usual),
        }
    }
}
