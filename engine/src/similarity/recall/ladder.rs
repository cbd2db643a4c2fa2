use serde::{Deserialize, Serialize};

use super::Knobs;
use super::calibrate::WIDEST_GAP;

/// Measured settings, for a few values of k.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(in crate::similarity) struct Ladder(pub(super) Vec<Flight>);

/// The rungs for one k, by rising recall.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Flight {
    k: usize,
    rungs: Vec<Rung>,
    /// Whether the last rung misses next to nothing. If not, more effort was of no use.
    pub(super) finished: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct Rung {
    /// The share of true neighbours that were missed, with a margin. Never zero.
    missed: f32,
    setting: Setting,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(in crate::similarity) struct Setting {
    pub(in crate::similarity) knobs: Knobs,
    /// What a query should cost.
    pub(in crate::similarity) cost: f32,
}

impl Ladder {
    /// What should give `recall` at `k`, if anything, up to the largest k measured. Between the settings
    /// measured, all is linear in logarithms.
    pub(in crate::similarity) fn setting(&self, k: f32, recall: f32) -> Option<Setting> {
        let next = self.0.partition_point(|flight| (flight.k as f32) < k);
        let above = self.0.get(next).or(self.0.last())?;
        let (setting, above) = (above.setting(1.0 - recall)?, above.k as f32);
        Some(match self.0.get(next.wrapping_sub(1)) {
            _ if k >= above => setting,
            Some(below) => below.setting(1.0 - recall)?.towards(setting, place(k, below.k as f32, above)),
            None => setting,
        })
    }
}

impl Flight {
    pub(super) fn new(k: usize) -> Self {
        Self { k, rungs: Vec::new(), finished: false }
    }

    /// Adds a rung, if it misses less than the last.
    pub(super) fn push(&mut self, missed: f32, setting: Setting) {
        if self.rungs.last().is_none_or(|last| missed < last.missed) {
            self.rungs.push(Rung { missed, setting });
        }
    }

    fn setting(&self, missed: f32) -> Option<Setting> {
        let next = self.rungs.partition_point(|rung| rung.missed > missed);
        Some(match (self.rungs.get(next.wrapping_sub(1)), self.rungs.get(next)) {
            // Misses fall off a cliff as a method runs out of rows to read, and logarithms would promise that too soon.
            (Some(below), Some(above)) if below.missed > WIDEST_GAP * above.missed => {
                below.setting.towards(above.setting, (below.missed - missed) / (below.missed - above.missed))
            }
            (Some(below), Some(above)) => {
                below.setting.towards(above.setting, place(missed, below.missed, above.missed))
            }
            // Past what the trials can show, a quarter of the misses is taken to need twice the work.
            (Some(top), None) => self.finished.then(|| top.setting.times((top.missed / missed).sqrt()))?,
            (None, lowest) => lowest?.setting,
        })
    }
}

impl Setting {
    fn times(self, factor: f32) -> Self {
        Self { knobs: self.knobs.map(|knob| knob * factor), cost: self.cost * factor }
    }

    pub(super) fn towards(self, other: Self, place: f32) -> Self {
        let mix = |from: f32, to: f32| if from > 0.0 { from * (to / from).powf(place) } else { 0.0 };
        Self { knobs: std::array::from_fn(|at| mix(self.knobs[at], other.knobs[at])), cost: mix(self.cost, other.cost) }
    }
}

fn place(value: f32, from: f32, to: f32) -> f32 {
    (value / from).ln() / (to / from).ln()
}
