//! The search of a series: a coarse bound for every window, then finer ones from the most hopeful chunk on.

use super::chunk::Chunk;
use super::exact::Exact;
use super::outline::{BLOCK, Outline};
use super::shortlist::Shortlist;
use super::warp::Batch;
use super::{Series, Window};
use crate::simd::LANES;

/// The caller is asked whether to go on after about so many steps of a kernel.
const STEPS_BETWEEN_CHECKS: usize = 1 << 16;
/// For each window that is wanted, so many hopeful ones are warped before any other.
const SEEDS: usize = 4;

/// A block of windows is correlated if comparing them would take more than this many passes over the query.
const CORRELATING: f32 = 1.6;
/// Correlating a shorter query spends too much on its ends.
const SHORTEST_CORRELATED: usize = 128;

/// A query, prepared for searching many series.
pub struct Pattern {
    exact: Exact,
    outline: Outline,
    chunk: Chunk,
    /// The coarse bounds of the chunk's windows.
    bounds: Vec<f32>,
    batch: Batch,
    shortlist: Shortlist,
}

struct Pace<F> {
    steps: usize,
    check: F,
}

impl<E, F: FnMut() -> Result<(), E>> Pace<F> {
    fn spend(&mut self, steps: usize) -> Result<(), E> {
        self.steps += steps;
        if self.steps < STEPS_BETWEEN_CHECKS {
            return Ok(());
        }
        self.steps = 0;
        (self.check)()
    }
}

impl Pattern {
    /// A value of the query may be paired with those of a window that are up to `band` places away.
    pub fn new(query: Series, band: usize) -> Self {
        let (exact, (chunk, bounds, batch, shortlist)) = (Exact::new(query, band), Default::default());
        Self { outline: Outline::new(&exact.query, exact.band), exact, chunk, bounds, batch, shortlist }
    }

    /// The number of windows that a series has.
    pub fn windows_in(&self, series: Series) -> usize {
        if self.length() == 0 { 0 } else { (series.len() + 1).saturating_sub(self.length()) }
    }

    /// The nearest window, then the nearest that does not overlap it, and so on: up to `count`, and none beyond `bound`.
    /// Of equally near ones the first wins. `check` is called now and then, and its error ends the search.
    pub fn search<E>(
        &mut self,
        series: Series,
        (count, bound): (usize, f64),
        check: impl FnMut() -> Result<(), E>,
    ) -> Result<Vec<Window>, E> {
        let (length, pace) = (self.length(), &mut Pace { steps: 0, check });
        if self.windows_in(series) == 0 || count == 0 || bound < 0.0 {
            return Ok(Vec::new());
        }
        self.shortlist.reset(length, count, bound);
        self.batch.offsets.clear();
        let (mut hopeful, mut loaded) = (Vec::new(), 0);
        for first in (0..self.windows_in(series)).step_by(length) {
            pace.spend(length)?;
            loaded = self.load(series, first);
            let least = self.bounds.iter().map(|bound| bound.to_bits()).min().unwrap_or(0);
            hopeful.extend((f32::from_bits(least) <= self.shortlist.limit()).then_some((least, first)));
        }
        hopeful.sort_unstable();
        if self.exact.band > 0 && hopeful.len() > count {
            // A first bound from a few windows spares the best chunks from being warped whole.
            for &(least, first) in hopeful.iter().take(count.saturating_mul(SEEDS).max(LANES)) {
                loaded = self.load(series, first);
                let best = self.bounds.iter().position(|bound| bound.to_bits() == least);
                self.enqueue(series, first + best.unwrap_or(0), pace)?;
            }
            self.warp(series, pace)?;
        }
        for (least, first) in hopeful {
            if f32::from_bits(least) > self.shortlist.limit() {
                break;
            }
            if loaded != first {
                loaded = self.load(series, first);
            }
            self.sift(series, first, pace)?;
        }
        self.warp(series, pace)?;
        let steps = self.steps_to_warp();
        self.shortlist.pick(|offset| pace.spend(steps).map(|()| self.exact.distance(series, offset)))
    }

    fn length(&self) -> usize {
        self.exact.query.len()
    }

    fn steps_to_warp(&self) -> usize {
        self.length() * self.length().min(2 * self.exact.band + 1)
    }

    fn load(&mut self, series: Series, first: usize) -> usize {
        self.chunk.load(series, first, self.length());
        self.outline.coarse(&self.chunk, &mut self.bounds);
        first
    }

    /// Passes on those of the chunk's windows that no bound rules out.
    fn sift<E>(
        &mut self,
        series: Series,
        first: usize,
        pace: &mut Pace<impl FnMut() -> Result<(), E>>,
    ) -> Result<(), E> {
        let (length, band) = (self.length(), self.exact.band);
        for at in (0..self.chunk.windows).step_by(LANES) {
            pace.spend(length)?;
            if at.is_multiple_of(BLOCK) && self.gains_by_correlating(at) {
                self.outline.correlate(&self.chunk, at, &mut self.bounds[at..]);
            }
            let (limit, bounds) = (self.shortlist.limit(), &self.bounds[at..self.bounds.len().min(at + LANES)]);
            let mut alive = bounds.iter().rfold(0, |alive, &bound| alive << 1 | u16::from(bound <= limit));
            let mut squares = None;
            if alive != 0 && self.chunk.is_sure {
                let (passed, sums) = self.outline.fine(&self.chunk, at, alive, limit);
                (alive, squares) = (passed, Some(sums));
                if alive != 0 && band > 0 {
                    self.chunk.envelop(length, band);
                    alive = self.outline.reversed(&self.chunk, at, alive, limit);
                }
            }
            while alive != 0 {
                let lane = alive.trailing_zeros() as usize;
                match squares {
                    _ if band > 0 => self.enqueue(series, first + at + lane, pace)?,
                    Some(squares) => self.shortlist.offer(first + at + lane, squares[lane]),
                    None => self.shortlist.offer_unknown(first + at + lane),
                }
                alive &= alive - 1;
            }
        }
        Ok(())
    }

    /// An unrelated window's squared distance is twice the length, so its comparison ends at about the limit's share of that.
    fn gains_by_correlating(&self, first: usize) -> bool {
        let suits = self.exact.band == 0 && self.chunk.is_sure && self.length() >= SHORTEST_CORRELATED;
        let Some(bounds) = self.bounds.get(first..first + BLOCK).filter(|_| suits) else { return false };
        let limit = self.shortlist.limit();
        let share = limit / (2 * self.length()) as f32;
        let groups = || bounds.chunks(LANES).filter(|group| group.iter().any(|&bound| bound <= limit)).count();
        share < 1.0 && share * (BLOCK / LANES) as f32 > CORRELATING && share * groups() as f32 > CORRELATING
    }

    fn enqueue<E>(
        &mut self,
        series: Series,
        offset: usize,
        pace: &mut Pace<impl FnMut() -> Result<(), E>>,
    ) -> Result<(), E> {
        self.batch.offsets.push(offset);
        if self.batch.offsets.len() < LANES { Ok(()) } else { self.warp(series, pace) }
    }

    /// Empties the batch.
    fn warp<E>(&mut self, series: Series, pace: &mut Pace<impl FnMut() -> Result<(), E>>) -> Result<(), E> {
        if !self.batch.offsets.is_empty() {
            pace.spend(self.steps_to_warp())?;
            let squares = self.batch.squares(series, &self.outline, self.exact.band, self.shortlist.limit());
            self.batch.offsets.drain(..).zip(squares).for_each(|(offset, square)| self.shortlist.offer(offset, square));
        }
        Ok(())
    }
}
