//! How each distance becomes a score that is a sum over the terms that a row shares with the query.

use pivotry_codecs::term_lists::Gain;
use serde::{Deserialize, Serialize};

use crate::spaces::sets::Set;
use crate::spaces::sparse::{entries, square};

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Scoring {
    /// The inner product of the vectors at length 1.
    Cosine,
    /// The inner product, with the rows divided by their `largest` value and the query by its own.
    Dot { largest: f64 },
    /// The shared members, divided by the sum of both sizes. A posting's weight is the size of its set.
    Jaccard,
}

/// The one term of the empty set.
const NOTHING: u32 = 0;

/// A query, in the terms of the inverted file.
pub(super) struct Terms {
    scoring: Scoring,
    pub(super) factors: Vec<(u32, f32)>,
    pub(super) gain: Gain,
    /// The inner product that makes a score of 1.
    unit: f64,
}

pub(super) fn largest_value(row: &[u8]) -> f64 {
    entries(row).map(|(_, value)| value.abs()).fold(0.0, f32::max).into()
}

impl Scoring {
    /// Gives each term of a row with its weight. Members of a set can share a term, which only raises a bound.
    pub(super) fn terms(self, row: &[u8], mut each: impl FnMut(u32, f32)) {
        let divisor = match self {
            Self::Cosine => square(row).sqrt(),
            Self::Dot { largest } => largest,
            Self::Jaccard => {
                return match Set::new(row) {
                    Set { size: 0, .. } => each(NOTHING, 1.0),
                    set => set.hashes().for_each(|hash| each(hash as u32, set.size as f32)),
                };
            }
        };
        for (index, value) in entries(row).filter(|&(_, value)| value != 0.0) {
            // An odd factor spreads the indices, and keeps them distinct.
            each(index.wrapping_mul(0x9E37_79B1), (f64::from(value) / divisor) as f32);
        }
    }

    pub(super) fn query(self, query: &[u8]) -> Terms {
        let (own, unit) = match self {
            Self::Dot { largest } => (Self::Dot { largest: largest_value(query) }, largest * largest_value(query)),
            _ => (self, 1.0),
        };
        let (mut factors, mut gain) = (Vec::with_capacity(query.len() / 4 + 1), Gain::Product);
        own.terms(query, |term, weight| {
            let factor;
            (factor, gain) = if matches!(self, Self::Jaccard) { (1.0, Gain::Share(weight)) } else { (weight, gain) };
            factors.push((term, factor));
        });
        Terms { scoring: self, factors, gain, unit }
    }
}

impl Terms {
    /// The distance of a row that has none of the terms, and so scores 0.
    pub(super) fn unrelated(&self) -> f64 {
        if matches!(self.scoring, Scoring::Dot { .. }) { 0.0 } else { 1.0 }
    }

    /// Every row within `distance` scores more than this.
    pub(super) fn floor(&self, distance: f64) -> f32 {
        // A distance near 1 has lost the last digits of its score.
        let likeness = 1.0 - distance - 4.0 * f64::EPSILON;
        let score = match self.scoring {
            Scoring::Cosine => likeness,
            Scoring::Dot { .. } => -distance / self.unit.max(f64::MIN_POSITIVE),
            Scoring::Jaccard => likeness / (1.0 + likeness.max(0.0)),
        };
        (score as f32).next_down()
    }
}
