//! Ranks the blocks for a query, and reads them.

use std::ops::Range;

use pivotry_codecs::strings::{Block, Profile, Profiles, Sweep};

use super::{Entry, StringLists, clipped};
use crate::Result;
use crate::meter::{Meter, Work};
use crate::similarity::finder::{Kept, reuse};
use crate::similarity::refine::Sink;
use crate::similarity::shown::Shown;
use crate::similarity::sorter::Sorter;

/// Each character by which a block's lengths miss the query's adds this to the query's cost in the block's profile.
const GAP_COST: u16 = 3 * Profile::BIT / 2;
/// Wider gaps count as this, so that costs fit in 16 bits.
const WIDEST_GAP: u16 = i16::MAX as u16 / GAP_COST;
/// An approximate search reads at most this many times the blocks that it would wait for.
const MOST_PATIENCES: f32 = 3.0;
/// An exact search reads so many of the likeliest blocks first, for a bound that rules out much of the others.
const LEADERS: usize = 24;
/// So many bytes of the next block are asked for while one is measured.
const AHEAD: usize = 4096;
/// In about nanoseconds: ranking a block, and starting on one.
const RANKING_COST: f32 = 1.5;
const BLOCK_COST: f32 = 80.0;

/// Takes the rows that a walk finds.
pub(super) trait Keeper {
    /// Nothing farther than this is wanted.
    fn bound(&self) -> f64;

    /// Whether any of these rows could be wanted.
    fn takes_any(&self, _rows: Range<u32>) -> bool {
        true
    }

    /// Returns whether the row was wanted.
    fn offer(&mut self, row: u32, distance: f64) -> Result<bool>;

    fn offer_unmeasured(&mut self, rows: Range<u32>) -> Result<()>;
}

/// Passes on the rows that are shown.
pub(super) struct Visible<'a, 'b> {
    pub(super) shown: &'a Shown,
    pub(super) sink: &'a mut Sink<'b>,
}

impl Keeper for Visible<'_, '_> {
    fn bound(&self) -> f64 {
        self.sink.bound()
    }

    fn takes_any(&self, rows: Range<u32>) -> bool {
        self.shown.has_any(rows)
    }

    fn offer(&mut self, row: u32, distance: f64) -> Result<bool> {
        if !self.shown.contains(row) { Ok(false) } else { self.sink.offer(row, distance).map(|()| true) }
    }

    fn offer_unmeasured(&mut self, rows: Range<u32>) -> Result<()> {
        self.sink.refine(&Vec::from_iter(rows.filter(|&row| self.shown.contains(row))))
    }
}

#[derive(Default)]
struct Buffers {
    sweep: Sweep,
    sums: Vec<u16>,
    estimates: Vec<f32>,
    sorter: Sorter,
    /// The blocks to read, in order.
    route: Vec<u32>,
}

thread_local!(static BUFFERS: Kept<Buffers> = Kept::default());

impl StringLists {
    /// Reads blocks, the likeliest first, until `patience` in a row bring nothing. Returns the cost.
    pub(super) fn read_likeliest(
        &self,
        query: &str,
        patience: f32,
        keeper: &mut impl Keeper,
        meter: &Meter,
    ) -> Result<f32> {
        reuse(&BUFFERS, |buffers| {
            self.rank(query, (MOST_PATIENCES * patience).ceil() as usize, buffers)?;
            self.follow(buffers, patience.round() as usize, keeper, meter)
        })
    }

    /// Reads every block whose lengths do not rule it out. Returns the cost.
    pub(super) fn read_all(&self, query: &str, keeper: &mut impl Keeper, meter: &Meter) -> Result<f32> {
        reuse(&BUFFERS, |buffers| {
            self.rank(query, LEADERS, buffers)?;
            let Buffers { estimates, route, .. } = buffers;
            route.iter().for_each(|&leader| estimates[leader as usize] = f32::NAN);
            route.extend((0..).zip(estimates).filter(|(_, estimate)| !estimate.is_nan()).map(|(block, _)| block));
            self.follow(buffers, usize::MAX, keeper, meter)
        })
    }

    /// Sets the route to the `count` likeliest blocks.
    fn rank(&self, query: &str, count: usize, buffers: &mut Buffers) -> Result<()> {
        let Buffers { sweep, sums, estimates, sorter, route } = buffers;
        sweep.aim(query, &self.alphabet);
        let length = clipped(sweep.length());
        let gap = |&[shortest, longest]: &[u16; 2]| shortest.saturating_sub(length) | length.saturating_sub(longest);
        sums.clear();
        sums.extend(self.lengths.iter().map(|lengths| GAP_COST * gap(lengths).min(WIDEST_GAP)));
        Profiles::new(self.profiles.all()?).add(query, sums);
        estimates.clear();
        estimates.extend(sums.iter().map(|&sum| f32::from(sum)));
        sorter.closest(estimates, count.min(estimates.len())).clone_into(route);
        Ok(())
    }

    fn follow(&self, buffers: &mut Buffers, patience: usize, keeper: &mut impl Keeper, meter: &Meter) -> Result<f32> {
        let Buffers { sweep, route, .. } = buffers;
        let (mut read, mut idle) = (0, 0);
        for (step, &block) in route.iter().enumerate() {
            let entry = &self.entries[block as usize];
            let limit = self.most_edits(entry, sweep.length(), keeper.bound());
            let Some(limit) = limit.filter(|&limit| entry.shape.gap(sweep.length()) <= limit) else { continue };
            if !keeper.takes_any(entry.row..entry.row + entry.shape.strings) {
                continue;
            }
            let next = route.get(step + 1).map(|&next| &self.entries[next as usize]);
            // The processor itself fetches a block that follows this one.
            if let Some(next) = next.filter(|next| next.row != entry.row + entry.shape.strings) {
                self.blocks.prefetch(next.offset..next.offset.saturating_add(next.shape.bytes().min(AHEAD)));
            }
            read += 1;
            meter.check()?;
            let strings = u64::from(entry.shape.strings);
            meter.add(Work {
                lists: 1,
                postings: strings,
                distances: if entry.shape.is_sliced() { strings } else { 0 },
            });
            idle = if self.read(entry, limit, sweep, keeper)? { 0 } else { idle + 1 };
            if idle >= patience {
                break;
            }
        }
        Ok(RANKING_COST * self.entries.len() as f32 + BLOCK_COST * read as f32 + sweep.cost())
    }

    fn most_edits(&self, entry: &Entry, length: usize, bound: f64) -> Option<usize> {
        self.space.most_edits(bound, length.max(entry.shape.longest as usize))
    }

    /// Offers a block's rows that are within `limit` edits. Returns whether any was wanted.
    fn read(&self, entry: &Entry, limit: usize, sweep: &mut Sweep, keeper: &mut impl Keeper) -> Result<bool> {
        let Entry { shape, row, offset } = *entry;
        if !shape.is_sliced() {
            return keeper.offer_unmeasured(row..row + shape.strings).map(|()| true);
        }
        let block = Block::new(shape, self.blocks.get(offset..offset.saturating_add(shape.bytes()))?);
        let block = block.ok_or_else(|| self.blocks.damage(format_args!("it has a block of {shape:?}")))?;
        let (length, mut wanted) = (sweep.length(), Ok(false));
        sweep.nearest(block, limit, &mut |lane, edits| {
            let distance = self.space.distance(edits, length.max(block.length(lane)));
            wanted = keeper.offer(row + lane as u32, distance).map(|now| now || matches!(wanted, Ok(true)));
            self.most_edits(entry, length, keeper.bound()).filter(|_| wanted.is_ok())
        });
        wanted
    }
}
