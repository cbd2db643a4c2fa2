//! The way down the levels. The first level's pivots are all measured; each level's lists propose the pivots of the
//! next, and the last level's propose rows.

use pivotry_codecs::sketch::{BLOCK, Format, Lists, Pivots, Query, Scanner, Spans};
use pivotry_codecs::{Damage, Pool, split_key};

use super::cost;
use crate::meter::Work;

#[derive(Clone)]
pub(super) struct Level {
    pub(super) format: Format,
    pub(super) pivots: Pivots,
    /// The lists as they were when the pivots were chosen. They decide how many are read.
    pub(super) outline: Spans,
    /// In the last level, those of each segment. Above it, just those of the outline.
    pub(super) lists: Vec<Lists>,
}

/// What a query may spend on one level.
#[derive(Clone, Copy, Debug)]
pub(super) struct Effort {
    /// Its square is the postings to read if all pivots were equally near. A query whose first pivots stand out reads
    /// fewer.
    pub(super) reach: f32,
    /// How many of the best postings go on.
    pub(super) keep: usize,
}

/// Holds a query, and buffers that it keeps from one query to the next.
#[derive(Default)]
pub(super) struct Walker {
    pub(super) query: Query,
    /// What the last level read has proposed.
    pub(super) pool: Pool,
    /// The pivots measured last, nearest first, as sort keys.
    pub(super) ranked: Vec<u64>,
    /// The cost of the lists and pivots so far.
    pub(super) cost: f32,
    /// The lists and postings read so far.
    pub(super) work: Work,
    /// One for each of a level's `lists`.
    scanners: Vec<Scanner>,
    /// 0, 1, 2…
    numbers: Vec<u32>,
    /// A bit for each id, all clear between uses.
    seen: Vec<u64>,
}

impl Walker {
    /// Fills the pool with the best postings of the last level, some of which may have the same id.
    pub(super) fn descend(&mut self, levels: &[Level], efforts: &[Effort]) -> Result<(), Damage> {
        self.query.tabulate(levels[0].format);
        for (depth, (level, effort)) in levels.iter().zip(efforts).enumerate() {
            if depth == 0 {
                // More than the lists that the effort would take if they were all of the mean length.
                let lists = 1.5 * effort.reach.powi(2) * level.pivots.count() as f32 / level.outline.postings() as f32;
                self.rank_all(&level.pivots, (lists as usize).max(4))?;
            } else {
                self.rank_proposed(&level.pivots)?;
                self.cost += self.ranked.len() as f32 * cost::pivot(level.format);
            }
            let (chosen, outlined) = self.choose(&level.outline, *effort)?;
            self.cost += chosen as f32 * cost::LIST + outlined.div_ceil(BLOCK) as f32 * cost::block(level.format);
            self.read(level, chosen, effort.keep as f32 / outlined.max(effort.keep) as f32)?;
        }
        Ok(())
    }

    /// Fills the pool from the lists of the first `chosen` pivots, with a `share` of their postings. So lists that have
    /// grown since the calibration bring more candidates.
    fn read(&mut self, Level { pivots, lists, .. }: &Level, chosen: usize, share: f32) -> Result<(), Damage> {
        if self.scanners.len() < lists.len() {
            self.scanners.resize_with(lists.len(), Scanner::default);
        }
        // All are planned first, so that their waits for memory overlap.
        let mut postings = 0;
        for (scanner, lists) in self.scanners.iter_mut().zip(lists) {
            postings += scanner.plan(pivots, lists, &self.query, &self.ranked[..chosen])?;
        }
        self.work.lists += (chosen * lists.len()) as u64;
        self.work.postings += postings as u64;
        let keep = ((share * postings as f32).round() as usize).max(1);
        self.pool.reset(f32::INFINITY);
        for (scanner, lists) in self.scanners.iter_mut().zip(lists) {
            scanner.scan((pivots, lists), &self.query, keep, &mut self.pool)?;
        }
        self.pool.tighten(keep, keep / 8);
        Ok(())
    }

    /// Ranks at least the nearest `count` of all the pivots.
    pub(super) fn rank_all(&mut self, pivots: &Pivots, count: usize) -> Result<(), Damage> {
        self.numbers.extend(self.numbers.len() as u32..pivots.count() as u32);
        pivots.measure(&self.query, &self.numbers[..pivots.count()], &mut self.pool)?;
        self.pool.tighten(count, count / 2);
        self.pool.rank(&mut self.ranked);
        Ok(())
    }

    /// Ranks the pivots in the pool.
    pub(super) fn rank_proposed(&mut self, pivots: &Pivots) -> Result<(), Damage> {
        self.drop_repeats(pivots.count());
        pivots.remeasure(&self.query, &mut self.pool)?;
        self.pool.rank(&mut self.ranked);
        Ok(())
    }

    /// Leaves each id in the pool once. Ids should be below `count`; others stay, to be found out when they are read.
    pub(super) fn drop_repeats(&mut self, count: usize) {
        if self.seen.len() <= count / 64 {
            self.seen.resize(count / 64 + 1, 0);
        }
        let seen = &mut self.seen[..];
        self.pool.retain(|id| {
            let (bit, word) = (1 << (id % 64), seen.get_mut(id as usize / 64));
            word.is_none_or(|word| std::mem::replace(word, *word | bit) & bit == 0)
        });
        for &id in self.pool.ids() {
            if let Some(word) = seen.get_mut(id as usize / 64) {
                *word = 0;
            }
        }
    }

    /// How many of the ranked pivots to read, and the postings in their lists.
    ///
    /// A list is worth reading while the postings before it, times a high power of its pivot's distance over the
    /// nearest's, are under the reach. So a hard query, which has many pivots at about one distance, gets more work.
    /// Pivots whose lists are too short to fill the pool do not count as the nearest.
    fn choose(&self, outline: &Spans, effort: Effort) -> Result<(usize, usize), Damage> {
        let score = |place: usize| self.ranked.get(place).or(self.ranked.last()).map_or(0.0, |&key| split_key(key).0);
        let (mut nearest, mut postings) = (0.0, 0);
        for (place, &key) in self.ranked.iter().enumerate() {
            if postings <= effort.keep / 2 {
                nearest = 0.5 * (score(place) + score(place + 1));
            }
            let (score, pivot) = split_key(key);
            let ratio = if self.query.is_inner() || score <= nearest { 1.0 } else { score / f32::max(nearest, 0.0) };
            if postings >= effort.keep && postings as f32 * ratio.powi(6) >= effort.reach.powi(2) {
                return Ok((place, postings));
            }
            postings += outline.get(pivot)?.len();
        }
        Ok((self.ranked.len(), postings))
    }
}
