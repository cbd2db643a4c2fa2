//! A query against all strings of a block at once. Each bit of a register works through one string's edit matrix, cell
//! by cell, on the differences between neighbouring cells.

use std::ops::RangeInclusive;

use bytemuck::{Zeroable, cast};

use super::tally::{Aligned, Tally};
use super::{Alphabet, BLOCK_STRINGS, Band, Block};
use crate::simd::{Bits, Line, Logic, dispatch, fused};

/// A cell takes so many operations, and one more for each bit of a code.
const CELL_OPERATIONS: usize = 8;
/// Starting and counting a column takes as long as so many cells.
const COLUMN_CELLS: usize = 3;
/// In about nanoseconds.
const OPERATION_COST: f32 = 0.2;

/// Each bit of each byte, spread over a word.
static SPREAD: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut case = 0;
    while case < 256 * 8 {
        table[case / 8][case % 8] = ((case / 8) as u32 >> (case % 8) & 1).wrapping_neg();
        case += 1;
    }
    table
};

/// Holds a query, and buffers that it keeps from one query to the next.
#[derive(Default)]
pub struct Sweep {
    query: Vec<u32>,
    /// For each row, the lanes in which its cell is one more, and one less, than the cell above.
    column: Vec<[Aligned; 2]>,
    tally: Tally,
    /// Operations on lines since the query was set.
    work: usize,
}

impl Sweep {
    /// Sets the query, for blocks that were encoded with `alphabet`.
    pub fn aim(&mut self, query: &str, alphabet: &Alphabet) {
        self.work = 0;
        self.query.clear();
        self.query.extend(alphabet.codes(query));
        self.column.resize(self.query.len(), Zeroable::zeroed());
        // At 128 bytes a character, one long query must not keep its room for good.
        self.column.shrink_to(1 << 12);
    }

    /// The query's length in characters.
    #[inline]
    pub fn length(&self) -> usize {
        self.query.len()
    }

    /// About the nanoseconds spent since the query was set. No clock is read.
    pub fn cost(&self) -> f32 {
        OPERATION_COST * self.work as f32
    }

    /// Calls `found` with the lane and the edits of each string within `limit` edits, the nearest first. It returns
    /// the limit from then on, which may only fall, or `None` to stop.
    #[inline]
    pub fn nearest(&mut self, block: Block, limit: usize, found: &mut dyn FnMut(usize, usize) -> Option<usize>) {
        let mut limit = Some(limit.min(self.most_edits(block)));
        let mut least = block.shape.gap(self.query.len());
        while let Some(most) = limit.filter(|&most| least <= most) {
            let tried = Band::widen(least, most);
            self.within(block, least..=tried, &mut |lane, edits| {
                limit = found(lane, edits).map(|lower| lower.min(most));
                limit
            });
            least = tried + 1;
        }
    }

    fn within(
        &mut self,
        block: Block,
        wanted: RangeInclusive<usize>,
        found: &mut dyn FnMut(usize, usize) -> Option<usize>,
    ) {
        let mut limit = *wanted.end();
        dispatch!(|simd| {
            let (mut lanes, excess) = self.count(simd, block, limit);
            while !lanes.is_zero() {
                let (count, nearest) = self.tally.least(simd, lanes);
                let edits = count.wrapping_add_signed(-excess);
                lanes = lanes ^ nearest;
                for (at, mut word) in cast::<_, [u64; 8]>(nearest.line()).into_iter().enumerate() {
                    while word != 0 && edits >= *wanted.start() {
                        if edits > limit {
                            return;
                        }
                        let Some(lower) = found(64 * at + word.trailing_zeros() as usize, edits) else { return };
                        (limit, word) = (lower, word & (word - 1));
                    }
                }
            }
        })
    }

    /// The edits to every string of the block.
    pub fn all(&mut self, block: Block, edits: &mut [u32; BLOCK_STRINGS]) {
        dispatch!(|simd| {
            let (_, excess) = self.count(simd, block, self.most_edits(block));
            self.tally.read(excess as u32, edits);
        })
    }

    fn most_edits(&self, block: Block) -> usize {
        self.query.len().max(block.shape.longest as usize)
    }

    /// Returns the lanes within `limit` edits, and by how much their counts in the tally exceed their edits. The limit
    /// is at least the gap in length.
    ///
    /// The tally follows the diagonal that ends at the shortest length, and then the last row. There each column adds
    /// one more than its slope, so that counts never fall and a lane that passes the limit is out for good.
    #[inline(always)]
    fn count<S: Logic>(&mut self, simd: S, block: Block, limit: usize) -> (Bits<S>, isize) {
        let (rows, shape) = (self.query.len(), block.shape);
        let excess = block.presence.len() as isize - rows.abs_diff(shape.shortest as usize) as isize;
        self.tally.reset(simd, limit.wrapping_add_signed(excess));
        let band = Band::new(rows, (shape.shortest as usize, shape.longest as usize), limit);
        let lanes = match shape.depth {
            2 => self.cross::<S, 2>(simd, block, band),
            3 => self.cross::<S, 3>(simd, block, band),
            5 => self.cross::<S, 5>(simd, block, band),
            6 => self.cross::<S, 6>(simd, block, band),
            7 => self.cross::<S, 7>(simd, block, band),
            8 => self.cross::<S, 8>(simd, block, band),
            10 => self.cross::<S, 10>(simd, block, band),
            13 => self.cross::<S, 13>(simd, block, band),
            _ => self.cross::<S, 21>(simd, block, band),
        };
        (lanes, excess)
    }

    /// Works across the matrix. Cells outside the band count as one more than their neighbour.
    #[inline(always)]
    fn cross<S: Logic, const DEPTH: usize>(&mut self, simd: S, block: Block, band: Band) -> Bits<S> {
        let (rows, shortest) = (self.query.len(), block.shape.shortest as usize);
        let (query, column) = (&self.query[..], &mut self.column[..rows]);
        let rising = [simd.repeat(!0), simd.repeat(0)];
        let rising_cell = [Aligned(rising[0].line()), Aligned(rising[1].line())];
        column[..rows.min(band.behind)].fill(rising_cell);
        let (mut lanes, mut cells) = (simd.bits(first_lanes(block.shape.strings)), 0);
        for (position, lines) in block.characters.as_chunks::<DEPTH>().0.iter().enumerate() {
            let mut character = [simd.repeat(0); DEPTH];
            for (at, bit) in character.iter_mut().enumerate() {
                *bit = simd.bits(lines[at]);
            }
            if let Some(entering) = column.get_mut(position + band.behind) {
                *entering = rising_cell;
            }
            // The row of the diagonal is not in the matrix before that begins, nor after it ends.
            let diagonal = (position + rows).wrapping_sub(shortest);
            let (mut slope, mut grown) = (rising, simd.repeat(0));
            let span = position.saturating_sub(band.ahead)..rows.min(position + band.behind + 1);
            cells += span.len() + COLUMN_CELLS;
            for row in span {
                let level = cell(simd, mismatches(simd, &character, query[row]), &mut slope, &mut column[row]);
                if row == diagonal {
                    grown = !level;
                }
            }
            if let Some(&present) = block.presence.get(position.wrapping_sub(shortest)) {
                lanes = lanes & !self.tally.add(simd, slope[0] & simd.bits(present));
                grown = !(slope[1] & simd.bits(present));
            }
            lanes = lanes & !self.tally.add(simd, grown);
            if lanes.is_zero() {
                break;
            }
        }
        self.work += cells * (DEPTH + CELL_OPERATIONS);
        lanes
    }
}

#[inline(always)]
fn first_lanes(count: u32) -> Line {
    let mut words = [0; 8];
    for (at, word) in words.iter_mut().enumerate() {
        *word = !u64::MAX.unbounded_shl(count.saturating_sub(64 * at as u32));
    }
    cast(words)
}

/// The lanes whose character is not `code`.
#[inline(always)]
fn mismatches<S: Logic, const DEPTH: usize>(simd: S, character: &[Bits<S>; DEPTH], code: u32) -> Bits<S> {
    let mut lanes = simd.repeat(u32::from(code >> DEPTH != 0).wrapping_neg());
    for (bit, &theirs) in character.iter().enumerate() {
        let ours = simd.repeat(SPREAD[usize::from(code.to_le_bytes()[bit / 8])][bit % 8]);
        lanes = fused!(simd, |lanes, theirs, ours| lanes | (theirs ^ ours));
    }
    lanes
}

/// Turns the rises and falls along a cell's top and left sides into those along its bottom and right. Returns the lanes
/// in which the cell equals the one before it on its diagonal.
#[inline(always)]
fn cell<S: Logic>(simd: S, mismatches: Bits<S>, across: &mut [Bits<S>; 2], down: &mut [Aligned; 2]) -> Bits<S> {
    let ([top_rises, top_falls], left_rises, left_falls) = (*across, simd.bits(down[0].0), simd.bits(down[1].0));
    let level = fused!(simd, |mismatches, top_falls, left_falls| !mismatches | top_falls | left_falls);
    *across = [
        fused!(simd, |left_rises, left_falls, level| left_falls | !(level | left_rises)),
        // The same as `level & left_rises`, but the next cell need not wait for `level`.
        fused!(simd, |mismatches, top_falls, left_rises| (!mismatches | top_falls) & left_rises),
    ];
    let right_rises = fused!(simd, |top_rises, top_falls, level| top_falls | !(level | top_rises));
    *down = [Aligned(right_rises.line()), Aligned((level & top_rises).line())];
    level
}
