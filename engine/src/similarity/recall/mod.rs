//! The recall target. A method has *knobs*, each of which buys recall with time. When a column is built, some of its
//! rows are searched for exactly and through the method, and the cheapest knobs for each recall go in a ladder.

mod calibrate;
mod families;
mod horizon;
mod ladder;
mod strangers;
pub(super) mod trials;

pub(super) use calibrate::{Tuning, usual_cost};
pub(super) use horizon::Horizon;
pub(super) use ladder::Setting;
pub(super) use strangers::Calibration;
pub(super) use trials::Trial;

use crate::{Error, Result};

pub(super) const MOST_KNOBS: usize = 12;

/// A method uses the first few.
pub(super) type Knobs = [f32; MOST_KNOBS];

/// A user's target as a request has it: `None` asks for the exact answer.
pub(crate) fn recall_target(recall: f64) -> Result<Option<f32>> {
    if !(recall > 0.0 && recall <= 1.0) {
        return Err(Error::InvalidSearch(format!("recall must be above 0 and at most 1, not {recall}")));
    }
    Ok(Some((recall as f32).max(f32::MIN_POSITIVE)).filter(|&recall| recall < 1.0))
}
