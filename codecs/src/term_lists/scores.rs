//! Adds up a query's lists, a window of rows at a time.

use super::reader::{List, Run, TermLists, Words};
use super::{WINDOW, widen, window_len};
use crate::simd::{LANES, Simd, dispatch};
use crate::{Damage, sort_key};

/// Rounding moves a weight by up to 2⁻⁸ of itself.
const WEIGHT_ERROR: f32 = 1.01 / 256.0;
/// More than a gain can lose to underflow.
const TINY: f32 = 1e-30;

/// Dense runs that together can add at most this share of the floor are not added, but looked up for the few rows that
/// reach the rest of it. This is the idea of MaxScore.
const DEFERRED_SHARE: f32 = 0.4;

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
    /// The rows of the window's sparse runs.
    touched: Vec<Words<'a>>,
    /// The weights of its dense runs that were not added, each with its factor.
    deferred: Vec<(Words<'a>, f32)>,
    gain: Gain,
    /// The share of a gain that covers the rounding of its weight and of the sum.
    margin: f32,
    next: usize,
    postings: usize,
}

impl Default for Scores {
    fn default() -> Self {
        Self(Box::new(Window([0.0; WINDOW])))
    }
}

impl Scores {
    /// Starts on a query, which has a factor for each of its terms.
    pub fn sweep<'a>(&'a mut self, file: &'a TermLists, terms: &[(u32, f32)], gain: Gain) -> Result<Sweep<'a>, Damage> {
        let mut lists = file.lists(terms)?;
        // Small factors are deferred first.
        lists.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        let margin = WEIGHT_ERROR + (lists.len() + 8) as f32 * f32::EPSILON;
        let (touched, deferred) = (Vec::with_capacity(lists.len()), Vec::new());
        Ok(Sweep {
            scores: &mut self.0.0,
            rows: file.rows,
            lists,
            touched,
            deferred,
            gain,
            margin,
            next: 0,
            postings: 0,
        })
    }
}

impl Sweep<'_> {
    /// Appends the rows whose score may be above `floor`, until `found` has `enough` or the rows end. Each is the
    /// [`sort_key`] of a negated upper bound. A row with none of the terms scores 0. Returns whether rows are left.
    pub fn advance(&mut self, floor: f32, enough: usize, found: &mut Vec<u64>) -> bool {
        let margin = self.margin;
        dispatch!(|simd| while self.next < self.rows && found.len() < enough {
            match self.gain {
                Gain::Product => self.score(
                    (simd, floor, found),
                    #[inline(always)]
                    |factor, weight| factor * weight + (factor.abs() * margin * weight.abs() + TINY),
                ),
                Gain::Share(own) => self.score(
                    (simd, floor, found),
                    #[inline(always)]
                    |factor, weight| factor * (1.0 + margin) / (own + weight),
                ),
            }
            self.next += WINDOW;
        });
        self.next < self.rows
    }

    /// The number of its lists, and of the postings that it has passed. A dense run has one for every row.
    pub fn size(&self) -> (usize, usize) {
        (self.lists.len(), self.postings)
    }

    /// Does the next window.
    #[inline(always)]
    fn score<S: Simd>(&mut self, (simd, floor, found): (S, f32, &mut Vec<u64>), gain: impl Fn(f32, f32) -> f32 + Copy) {
        let (first, len) = (self.next, window_len(self.next, self.rows));
        let (mut postings, mut most_deferred) = (0, 0.0);
        self.touched.clear();
        self.deferred.clear();
        for (list, factor) in &mut self.lists {
            let run = if list.window() == Some(first) { list.take(self.rows) } else { None };
            if let Some(Run::Sparse { weights, .. } | Run::Dense { weights, .. }) = run {
                self.postings += weights.len();
            }
            match run {
                Some(Run::Sparse { rows, weights }) => {
                    add_sparse(self.scores, rows, (weights, *factor), gain);
                    self.touched.push(rows);
                    postings += rows.len();
                }
                Some(Run::Dense { extremes, weights }) => {
                    let most = extremes.iter().fold(0.0, |most, weight| gain(*factor, widen(weight)).max(most));
                    if most_deferred + most < DEFERRED_SHARE * floor {
                        most_deferred += most;
                        self.deferred.push((weights, *factor));
                    } else {
                        for (score, weight) in self.scores.iter_mut().zip(weights) {
                            *score += dense_gain(*factor, weight, gain);
                        }
                        postings += len;
                    }
                }
                None => {}
            }
        }
        let (deferred, lower_floor) = (&self.deferred, floor - 1.001 * most_deferred);
        let mut offer = |place: usize, mut score: f32| {
            if place < len {
                deferred.iter().for_each(|(weights, factor)| score += dense_gain(*factor, &weights[place], gain));
                found.extend((score > floor).then(|| sort_key(-score, (first + place) as u32)));
            }
        };
        // Scores are taken, and cleared, by the postings if those are few, and otherwise by the rows.
        if floor >= 0.0 && postings * LANES < len {
            for rows in &self.touched {
                for place in rows.iter().map(place) {
                    let score = std::mem::take(&mut self.scores[place]);
                    if score > lower_floor {
                        offer(place, score);
                    }
                }
            }
            return;
        }
        for (line, scores) in self.scores.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut above = simd.less(simd.splat(lower_floor), simd.load(scores));
            while above != 0 {
                let lane = above.trailing_zeros() as usize % LANES;
                offer(line * LANES + lane, scores[lane]);
                above &= above - 1;
            }
            *scores = [0.0; LANES];
        }
    }
}

#[inline(always)]
fn add_sparse(
    scores: &mut [f32; WINDOW],
    rows: Words,
    (weights, factor): (Words, f32),
    gain: impl Fn(f32, f32) -> f32,
) {
    let ((rows, last_rows), (weights, last_weights)) = (rows.as_chunks::<LANES>(), weights.as_chunks::<LANES>());
    for (rows, weights) in rows.iter().zip(weights) {
        let mut gains = [0.0; LANES];
        for lane in 0..LANES {
            gains[lane] = gain(factor, widen(&weights[lane]));
        }
        for lane in 0..LANES {
            scores[place(&rows[lane])] += gains[lane];
        }
    }
    for (row, weight) in last_rows.iter().zip(last_weights) {
        scores[place(row)] += gain(factor, widen(weight));
    }
}

#[inline(always)]
fn dense_gain(factor: f32, weight: &[u8; 2], gain: impl Fn(f32, f32) -> f32) -> f32 {
    if u16::from_le_bytes(*weight) == 0 { 0.0 } else { gain(factor, widen(weight)) }
}

#[inline(always)]
fn place(row: &[u8; 2]) -> usize {
    usize::from(u16::from_le_bytes(*row)) % WINDOW
}
