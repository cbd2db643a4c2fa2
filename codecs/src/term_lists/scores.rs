//! Adds up a query's lists, a window of rows at a time.

use super::reader::{List, Run, TermLists};
use super::{WINDOW, window_len};
use crate::simd::{LANES, Simd, dispatch};
use crate::{Damage, sort_key};

/// Rounding moves a weight by up to 2⁻⁸ of itself.
const WEIGHT_ERROR: f32 = 1.01 / 256.0;
/// More than a gain can lose to underflow.
const TINY: f32 = 1e-30;

/// What a posting adds to its row's score.
#[derive(Clone, Copy)]
pub enum Gain {
    /// The term's factor times the posting's weight, neither of which is far above 1.
    Product,
    /// The term's factor, divided by this number plus the posting's weight. All three are at least 1.
    Share(f32),
}

/// The scores of a window, which are all zero between uses.
pub struct Scores(Box<Window>);

#[repr(align(64))]
struct Window([f32; WINDOW]);

/// A query on its way through the windows.
pub struct Sweep<'a> {
    scores: &'a mut [f32; WINDOW],
    rows: usize,
    lists: Vec<(List<'a>, f32)>,
    runs: Vec<Run<'a>>,
    gain: Gain,
    /// The share of a gain that covers the rounding of its weight and of the sum.
    margin: f32,
    next: usize,
}

impl Default for Scores {
    fn default() -> Self {
        Self(Box::new(Window([0.0; WINDOW])))
    }
}

impl Scores {
    /// Starts on a query, which has a factor for each of its terms.
    pub fn sweep<'a>(&'a mut self, file: &'a TermLists, terms: &[(u32, f32)], gain: Gain) -> Result<Sweep<'a>, Damage> {
        let lists = file.lists(terms)?;
        let margin = WEIGHT_ERROR + (lists.len() + 8) as f32 * f32::EPSILON;
        let runs = Vec::with_capacity(lists.len());
        Ok(Sweep { scores: &mut self.0.0, rows: file.rows, lists, runs, gain, margin, next: 0 })
    }
}

impl Sweep<'_> {
    /// Appends the rows whose score may be above `floor`, until `found` has `enough` or the rows end. Each is the
    /// [`sort_key`] of a negated upper bound. A row with none of the terms scores 0. Returns whether rows are left.
    pub fn advance(&mut self, floor: f32, enough: usize, found: &mut Vec<u64>) -> bool {
        let margin = self.margin;
        dispatch!(|simd| while self.next < self.rows && found.len() < enough {
            match self.gain {
                Gain::Product => self.add(
                    #[inline(always)]
                    |factor, weight| factor * weight + (factor.abs() * margin * weight.abs() + TINY),
                ),
                Gain::Share(own) => self.add(
                    #[inline(always)]
                    |factor, weight| factor * (1.0 + margin) / (own + weight),
                ),
            }
            self.collect(simd, floor, found);
            self.next += WINDOW;
        });
        self.next < self.rows
    }

    #[inline(always)]
    fn add(&mut self, gain: impl Fn(f32, f32) -> f32) {
        let widen = |weight: &[u8; 2]| f32::from_bits(u32::from(u16::from_le_bytes(*weight)) << 16);
        self.runs.clear();
        for (list, factor) in self.lists.iter_mut().filter(|(list, _)| list.window() == Some(self.next)) {
            let (Some(run), factor) = (list.take(self.rows), *factor) else { continue };
            self.runs.push(run);
            if run.rows.is_empty() {
                for (score, weight) in self.scores.iter_mut().zip(run.weights) {
                    *score += if u16::from_le_bytes(*weight) == 0 { 0.0 } else { gain(factor, widen(weight)) };
                }
            }
            let ((rows, last_rows), (weights, last_weights)) = (run.rows.as_chunks(), run.weights.as_chunks());
            for (rows, weights) in rows.iter().zip(weights) {
                let (rows, weights): (&[_; LANES], &[_; LANES]) = (rows, weights);
                let mut gains = [0.0; LANES];
                for lane in 0..LANES {
                    gains[lane] = gain(factor, widen(&weights[lane]));
                }
                for lane in 0..LANES {
                    self.scores[place(&rows[lane])] += gains[lane];
                }
            }
            for (row, weight) in last_rows.iter().zip(last_weights) {
                self.scores[place(row)] += gain(factor, widen(weight));
            }
        }
    }

    /// Takes the window's scores, by its postings if they are few and otherwise by its rows.
    #[inline(always)]
    fn collect<S: Simd>(&mut self, simd: S, floor: f32, found: &mut Vec<u64>) {
        let (first, len) = (self.next, window_len(self.next, self.rows));
        let postings: usize = self.runs.iter().map(|run| run.weights.len()).sum();
        if floor >= 0.0 && postings * LANES < len {
            for run in &self.runs {
                for place in run.rows.iter().map(place) {
                    let score = std::mem::take(&mut self.scores[place]);
                    if score > floor && place < len {
                        found.push(sort_key(-score, (first + place) as u32));
                    }
                }
            }
            return;
        }
        let floors = simd.splat(floor);
        for (line, scores) in self.scores.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut above = simd.less(floors, simd.load(scores));
            while above != 0 {
                let lane = above.trailing_zeros() as usize;
                if line * LANES + lane < len {
                    found.push(sort_key(-scores[lane % LANES], (first + line * LANES + lane) as u32));
                }
                above &= above - 1;
            }
            *scores = [0.0; LANES];
        }
    }
}

#[inline(always)]
fn place(row: &[u8; 2]) -> usize {
    usize::from(u16::from_le_bytes(*row)) % WINDOW
}
