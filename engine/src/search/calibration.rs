//! What an app's own queries showed of a field's recall, and the harder targets that make up for it.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Makes a field's recall target hold for queries that are harder than its objects. Store it with
/// [`Writer::commit_calibration`](crate::Writer::commit_calibration).
///
/// It corrects the target and not a method's settings, so it keeps its meaning when segments come and go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The hits that each measured search asked for.
    pub k: usize,
    /// The number of queries that were measured.
    pub queries: usize,
    /// Up to 256, by rising aim.
    pub steps: Vec<CalibrationStep>,
}

/// One measurement.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CalibrationStep {
    /// The target of some [uncalibrated](crate::Search::uncalibrated) searches.
    pub aim: f64,
    /// The recall that they can be trusted to get.
    pub recall: f64,
}

impl Calibration {
    /// Every commit writes them again.
    const MAX_STEPS: usize = 256;

    /// What a search with this target aims for: never less, and 1, which is exact, if no step reached it.
    pub fn aim(&self, target: f64) -> f64 {
        // Recall can leap between two steps, where a scan takes over, so nothing is interpolated.
        let enough = self.steps.iter().find(|step| step.recall >= target);
        enough.map_or(1.0, |step| step.aim.max(target))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let are_shares =
            |step: &CalibrationStep| [step.aim, step.recall].iter().all(|share| (0.0..=1.0).contains(share));
        let Self { steps, .. } = self;
        if steps.len() <= Self::MAX_STEPS && steps.iter().all(are_shares) && steps.is_sorted_by_key(|step| step.aim) {
            return Ok(());
        }
        let most = Self::MAX_STEPS;
        Err(Error::Refused(format!("a calibration has up to {most} steps, by rising aim, of numbers from 0 to 1")))
    }
}
