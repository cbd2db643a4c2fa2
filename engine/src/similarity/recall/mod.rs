//! The recall target. A method has *knobs*, each of which buys recall with time. When a column is built, some of its
//! rows are searched for exactly and through the method, and the cheapest knobs for each recall go in a [`Ladder`].

mod calibrate;
mod ladder;
mod trials;

pub(super) use calibrate::{Tunable, calibrate};
pub(super) use ladder::Ladder;
pub(super) use trials::{Trial, draw, solve};

pub(super) const MOST_KNOBS: usize = 12;

/// A method uses the first few.
pub(super) type Knobs = [f32; MOST_KNOBS];
