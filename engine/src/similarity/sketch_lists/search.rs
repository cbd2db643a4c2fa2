//! Proposes a query's candidates, for a search or for calibration.

use pivotry_codecs::Damage;

use super::transform::Buffers;
use super::walk::{Effort, Level, Walker};
use super::{MOST_LEVELS, SketchLists, cost};
use crate::similarity::recall::{Knobs, Proposal};

/// Buffers that are kept from one query to the next.
#[derive(Default)]
pub(in crate::similarity) struct Scratch {
    buffers: Buffers,
    walker: Walker,
}

/// The knobs are each level's reach and keep, from the top.
impl SketchLists {
    /// Settings that are too low for any useful recall at `k`.
    pub(in crate::similarity) fn least_knobs(&self, k: usize) -> Vec<f32> {
        let k = k as f32;
        let upper = self.levels[..self.levels.len() - 1].iter();
        // A single list is always read whole.
        let reach = |level: &Level| if level.pivots.count() == 1 { 0.0 } else { 13.0 + 0.1 * k };
        let mut knobs: Vec<f32> = upper.flat_map(|level| [reach(level), 8.0 + 0.1 * k]).collect();
        knobs.extend([(150.0 + 20.0 * k).sqrt(), 3.0 + 1.5 * k]);
        knobs
    }

    /// Finds candidates among `rows`, as if those in `absent` were not there. A query that only a scan can answer gets
    /// none.
    pub(in crate::similarity) fn propose<'a>(
        &self,
        query: &[f32],
        knobs: &Knobs,
        (rows, row_bytes): (usize, usize),
        absent: &[u32],
        Scratch { buffers, walker }: &'a mut Scratch,
    ) -> Result<Option<Proposal<'a>>, Damage> {
        if !self.transform.place_query(query, buffers) {
            return Ok(None);
        }
        let effort = |level: usize| Effort { reach: knobs[2 * level], keep: knobs[2 * level + 1].round() as usize };
        let mut efforts: [Effort; MOST_LEVELS] = std::array::from_fn(effort);
        let last = &mut efforts[self.levels.len() - 1];
        let keep = last.keep;
        last.keep += 4 * absent.len();
        walker.cost = 0.0;
        walker.query.aim(&buffers.point, self.transform.is_inner());
        walker.descend(&self.levels, &efforts)?;
        if !absent.is_empty() {
            walker.pool.retain(|row| !absent.contains(&row));
            walker.pool.tighten(keep, keep / 8);
        }
        let postings = walker.pool.len();
        walker.drop_repeats(rows);
        let cost = walker.cost + walker.pool.len() as f32 * cost::candidate(row_bytes);
        // The more often the best rows turn up in several lists, the fewer have turned up in none.
        let familiarity = 1.0 - walker.pool.len() as f32 / postings.max(1) as f32;
        Ok(Some(Proposal { pool: &walker.pool, cost, familiarity }))
    }
}
