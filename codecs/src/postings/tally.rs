use crate::simd::dispatch;

/// The scores of so many rows are passed over at once if none is high enough.
const RUN: usize = 32;

/// A score for each row. All are zero between uses.
#[derive(Default)]
pub struct Tally {
    scores: Vec<u16>,
    rows: usize,
    /// How many lists have been read since the start. Their readers count them.
    pub lists: usize,
    /// And how many rows they had.
    pub postings: usize,
}

impl Tally {
    /// Makes room for so many rows.
    pub fn start(&mut self, rows: usize) {
        (self.rows, self.lists, self.postings) = (rows, 0, 0);
        self.scores.resize(self.scores.len().max(rows.next_multiple_of(RUN)), 0);
    }

    /// Raises the scores of `rows`.
    #[inline]
    pub fn add(&mut self, rows: impl Iterator<Item = u32>, gain: u16) {
        let (scores, mut postings) = (self.scores(), 0);
        rows.for_each(|row| {
            postings += 1;
            if let Some(score) = scores.get_mut(row as usize) {
                *score = score.saturating_add(gain);
            }
        });
        self.postings += postings;
    }

    /// Sets the scores of `rows` to zero.
    pub fn clear(&mut self, rows: &[u32]) {
        rows.iter().for_each(|&row| self.scores[row as usize] = 0);
    }

    /// Each row's score.
    #[inline]
    pub fn scores(&mut self) -> &mut [u16] {
        &mut self.scores[..self.rows]
    }

    /// Sets `best` to the `count` highest scores above zero with their rows, in no order, and clears all the scores.
    pub fn take_best(&mut self, count: usize, best: &mut Vec<(u16, u32)>) {
        let runs = self.scores[..self.rows.next_multiple_of(RUN)].as_chunks_mut::<RUN>().0;
        let (count, mut floor, mut len) = (count.clamp(1, self.rows.max(1)), 0, 0);
        best.resize(3 * count + 2 * RUN, (0, 0));
        dispatch!(|_| for (run, first) in runs.iter_mut().zip((0..).step_by(RUN)) {
            let highest = run.iter().fold(0, |highest, &score| highest.max(score));
            if highest > floor {
                let mut above = (0..RUN).fold(0u32, |above, at| above | u32::from(run[at] > floor) << at);
                while above != 0 {
                    best[len] = (run[above.trailing_zeros() as usize % RUN], first + above.trailing_zeros());
                    (len, above) = (len + 1, above & (above - 1));
                }
                if len > 3 * count + RUN {
                    (floor, len) = (cut(&mut best[..len], count), count);
                }
            }
            if highest > 0 {
                *run = [0; RUN];
            }
        });
        if len > count {
            cut(&mut best[..len], count);
        }
        best.truncate(len.min(count));
    }
}

/// Brings the highest `count` to the front, and returns the lowest of those.
#[inline(never)]
fn cut(best: &mut [(u16, u32)], count: usize) -> u16 {
    best.select_nth_unstable_by_key(count - 1, |&(score, _)| !score).1.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn the_highest_scores_are_taken_and_all_are_cleared() {
        let (mut tally, mut best) = (Tally::default(), Vec::new());
        for (rows, count) in [(5_000, 10), (33, 100), (1_000, 1), (1, 1)] {
            at_each_level(|| {
                let mut rng = fastrand::Rng::with_seed(1);
                let mut scores = Vec::from_iter((0..rows).map(|_| rng.u16(..3) * rng.u16(..30_000)));
                tally.start(rows);
                (0..).zip(&scores).for_each(|(row, &score)| tally.add([row, u32::MAX].into_iter(), score));
                tally.take_best(count, &mut best);
                assert!(best.iter().all(|&(score, row)| scores[row as usize] == score));
                scores.retain(|&score| score > 0);
                scores.sort_by_key(|score| !score);
                best.sort_by_key(|&(score, _)| !score);
                assert!(best.iter().map(|(score, _)| score).eq(scores.iter().take(count)));
                assert!(tally.scores.iter().all(|&score| score == 0));
            });
        }
    }
}
