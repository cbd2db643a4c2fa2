//! What one word adds to a document's score.

use super::totals::Totals;

/// How soon more repeats of a word stop counting, and how much a document's length weighs against it.
const K1: f64 = 1.2;
const B: f64 = 0.75;

/// More than all the rounding in a bound, which is kept as a single float.
const SLACK: f64 = 1.0 + 1e-6;

/// The part of BM25 that depends on the mean length.
#[derive(Clone, Copy)]
pub(super) struct Damping {
    per_word: f64,
}

impl Damping {
    pub fn new(totals: Totals) -> Self {
        Self { per_word: K1 * B * totals.documents as f64 / totals.words as f64 }
    }

    /// A posting scores its word's weight over one more than this.
    #[inline]
    pub fn drag(self, repeats: u32, length: u32) -> f64 {
        self.of(length) / f64::from(repeats)
    }

    #[inline]
    fn of(self, length: u32) -> f64 {
        K1 * (1.0 - B) + self.per_word * f64::from(length)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Formula {
    weight: f64,
    damping: Damping,
    /// Adding this power of two rounds a score to a multiple of its last bit.
    rounder: f64,
    /// That less its last bit, so that no word scores 0.
    unrounder: f64,
}

impl Formula {
    /// For a word that so many documents have.
    pub fn new(totals: Totals, holders: u64) -> Self {
        let (documents, holders) = (totals.documents as f64, holders as f64);
        let weight = (K1 + 1.0) * ((documents - holders + 0.5) / (holders + 0.5)).ln_1p();
        Self { weight, damping: Damping::new(totals), rounder: 0.0, unrounder: 0.0 }
    }

    /// No score is higher.
    pub fn weight(self) -> f64 {
        self.weight
    }

    /// Gives up the few bits that a sum of up to `highest` would lose. Sums are then exact, and so the same in any order.
    pub fn round_for_sums_to(&mut self, highest: f64) {
        self.rounder = (highest.ceil() as u64).next_power_of_two() as f64;
        self.unrounder = self.rounder * (1.0 - f64::EPSILON);
    }

    #[inline]
    pub fn score(self, repeats: u32, length: u32) -> f64 {
        let repeats = f64::from(repeats);
        self.round(self.weight * repeats / (repeats + self.damping.of(length)))
    }

    /// Also for no repeats, and without a branch.
    #[inline]
    pub fn score_or_zero(self, repeats: u32, length: u32) -> f64 {
        self.score(repeats, length) * f64::from(repeats.min(1))
    }

    /// The most that a posting scores whose drag is at least this, under `other` totals.
    #[inline]
    pub fn ceiling(self, drag: f32, other: Damping) -> f64 {
        let least = f64::from(drag) * (self.damping.per_word / other.per_word).min(1.0);
        self.round(SLACK * self.weight / (1.0 + least))
    }

    #[inline]
    fn round(self, score: f64) -> f64 {
        (score + self.rounder) - self.unrounder
    }
}
