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

pub(super) const MOST_KNOBS: usize = 12;

/// A method uses the first few.
pub(super) type Knobs = [f32; MOST_KNOBS];
