//! The ladder says little about a query that is far harder than the trials. One whose hits prove to be beyond theirs
//! is searched again, for more neighbours.

use serde::{Deserialize, Serialize};

use super::Trial;
use super::calibrate::MEASURED_KS;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(in crate::similarity) struct Horizon {
    /// The distance within which three trials in four have a row, if they were made to be of new families.
    first: Option<f64>,
    /// For each k that is measured, the distance within which all but one trial in a hundred have so many rows.
    last: [Option<f64>; MEASURED_KS.len()],
    /// And that within which just one in a hundred has.
    least: [Option<f64>; MEASURED_KS.len()],
}

impl Horizon {
    pub(in crate::similarity) fn of(trials: &[Trial], families: bool) -> Self {
        let within = |k: usize, percent: usize| {
            let mut gaps = Vec::from_iter(trials.iter().filter_map(|trial| trial.gap(k)));
            gaps.sort_by(f64::total_cmp);
            gaps.get(gaps.len() * percent / 100).copied().filter(|&gap| gap > 0.0 && gap.is_finite())
        };
        let [last, least] = [99, 1].map(|percent| MEASURED_KS.map(|k| within(k, percent)));
        Self { first: within(1, 75).filter(|_| families), last, least }
    }

    /// Whether `k` rows within `last` are a cluster far tighter than any that the trials had to search.
    pub(in crate::similarity) fn is_tight(&self, k: usize, last: f64) -> bool {
        let least = self.least[MEASURED_KS.partition_point(|&measured| measured <= k).saturating_sub(1)];
        last > 0.0 && least.is_some_and(|least| last < 0.6 * least)
    }

    /// How many neighbours to ask for instead of `k`, if the `first` or the `last` of those found is beyond. The search had
    /// `density` times the rows that the trials had.
    pub(in crate::similarity) fn widen(&self, k: usize, density: f32, first: f64, last: f64) -> Option<usize> {
        let beyond = |found: f64, usual: Option<f64>| usual.map_or(0.0, |usual| found / usual);
        let usual =
            |k: f32| self.last.get(MEASURED_KS.partition_point(|&measured| (measured as f32) < k)).copied().flatten();
        // The trials' last hits may lie in other clusters, and then only the first tells that the query is in none.
        let of_first = beyond(first, self.first).max(beyond(first, usual(k.min(10) as f32)));
        let factor = match of_first.max(beyond(last, usual(k as f32))).max(0.0).powi(6) {
            factor @ 8.0.. => factor.min(100.0),
            // A few rows more or less move the k-th hit too little to matter.
            _ if beyond(last, usual(0.7 * k as f32 / density)) > 1.0 => 4.0,
            _ => return None,
        };
        Some((k.max(10) as f64 * factor) as usize)
    }
}
