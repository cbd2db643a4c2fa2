//! Raises the aim step by step, and notes what the queries get at each.

use anyhow::Result;
use pivotry::{Calibration, CalibrationStep, Search, Searcher};

use super::trial::{Recall, Trial};

/// With fewer, the margin for luck would make most searches exact.
pub const FEWEST_QUERIES: usize = 100;

/// A step takes about a quarter more work than the last.
const AIMS: [f64; 27] = [
    0.5, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.96, 0.97, 0.98, 0.985, 0.99, 0.993, 0.995, 0.997, 0.998, 0.999, 0.9995,
    0.9997, 0.9998, 0.9999, 0.99995, 0.99998, 0.99999, 0.999995, 0.999998, 0.999999,
];

/// Other queries of the kind must get the recall too, so it is counted this many standard errors lower.
const MARGIN: f64 = 2.0;

pub fn measure(trial: &Trial, searcher: &Searcher) -> Result<Calibration> {
    let (k, queries, mut steps) = (trial.k, trial.queries.len(), Vec::new());
    for aim in AIMS {
        let Recall { mean, error } = trial.recall(searcher, |search| search.recall(aim).uncalibrated())?;
        // And one neighbour lower, since a sample with no miss has no standard error.
        let recall = (mean - MARGIN * error - 1.0 / (k * queries) as f64).max(0.0);
        steps.push(CalibrationStep { aim, recall });
        if mean == 1.0 {
            break;
        }
    }
    Ok(Calibration { k, queries, steps })
}

pub fn describe_calibration(calibration: &Calibration) -> String {
    let (Calibration { k, queries, .. }, target) = (calibration, Search::DEFAULT_RECALL);
    let effect = match calibration.aim(target) {
        1.0 => "is searched exactly".to_owned(),
        aim if aim == target => "needs no correction".to_owned(),
        aim => format!("aims for {aim}"),
    };
    format!("from {queries} queries at k = {k}; a target of {target} {effect}")
}
