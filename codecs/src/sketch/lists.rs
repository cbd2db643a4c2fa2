use std::ops::Range;

use bytemuck::{Zeroable, cast, cast_slice};

use super::pivots::COARSE;
use super::table::Table;
use super::{BLOCK, Format, Pivots, Query, SCALE_SHIFT};
use crate::container::Section;
use crate::simd::{Line, Simd, dispatch, prefetch_line};
use crate::{Damage, Pool, split_key};

/// A posting list for each pivot.
#[derive(Clone)]
pub struct Lists {
    format: Format,
    /// Each list's first block, and then the number of blocks.
    starts: Section,
    blocks: Section,
}

impl Lists {
    /// Opens the lists' starts, as `u32`, and the blocks of a [`BlockWriter`](super::BlockWriter).
    pub fn open([starts, blocks]: [Section; 2], format: Format) -> Result<Self, Damage> {
        if !format.is_valid() || !blocks.len().is_multiple_of(format.block_bytes()) {
            return Err(blocks.damage(format_args!("{} bytes are not blocks of {format:?}", blocks.len())));
        }
        Ok(Self { format, starts, blocks })
    }

    /// What [`Self::open`] took.
    pub fn sections(&self) -> [&Section; 2] {
        [&self.starts, &self.blocks]
    }

    /// The size of the sketches.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The number of postings in all lists, empty lanes among them.
    pub fn postings(&self) -> usize {
        self.blocks.len() / self.format.block_bytes() * BLOCK
    }

    /// The blocks of a pivot's list.
    #[inline(always)]
    pub fn span(&self, pivot: u32) -> Result<Range<usize>, Damage> {
        let at = 4 * pivot as usize;
        let [start, end]: [u32; 2] = bytemuck::pod_read_unaligned(self.starts.get(at..at + 8)?);
        Ok(start as usize..end as usize)
    }
}

/// Reads lists into a pool. It keeps its buffers from one use to the next.
#[derive(Default)]
pub struct Scanner {
    /// The blocks to read, in one sequence, so that neither prefetching nor the loop stops where a list ends.
    visits: Vec<Visit>,
    /// The visits that belong to each fine pivot.
    fine: Vec<(u32, Range<usize>)>,
    residual: Vec<f32>,
    own_table: Table,
}

#[derive(Clone, Copy)]
struct Visit {
    block: u32,
    to_pivot: f32,
}

/// How many blocks are summed before they are turned into estimates. In one loop, the second step's long chain of
/// instructions would stall the first.
const RUN: usize = 8;
/// How far the prefetches run ahead, in bytes.
const LEAD: usize = 8192;

impl Scanner {
    /// Offers `pool` the postings of the lists `chosen`, which are sort keys of pivots and their scores, and lowers its bound
    /// as far as leaves it the best `keep`.
    pub fn scan(
        &mut self,
        (pivots, lists): (&Pivots, &Lists),
        query: &Query,
        chosen: &[u64],
        keep: usize,
        pool: &mut Pool,
    ) -> Result<(), Damage> {
        let size = lists.format.block_bytes();
        self.visits.clear();
        self.fine.clear();
        for &key in chosen {
            let (score, pivot) = split_key(key);
            let (head, span) = (pivots.head(pivot)?, lists.span(pivot)?);
            prefetch_line::<false>(lists.blocks.get(span.start * size..span.end * size)?.as_ptr());
            if head.fine != COARSE && !query.is_inner() {
                self.fine.push((pivot, self.visits.len()..self.visits.len() + span.len()));
            }
            let to_pivot = score - query.weight * head.handicap;
            self.visits.extend(span.map(|block| Visit { block: block as u32, to_pivot }));
        }
        let reading = Reading { lists, visits: &self.visits, weight: query.weight, keep };
        for visit in self.visits.iter().take(reading.lead()) {
            lists.blocks.prefetch(visit.block as usize * size..(visit.block as usize + 1) * size);
        }
        let mut done = 0;
        for (pivot, own) in &self.fine {
            self.residual.clear();
            pivots.with_fine_row(pivots.head(*pivot)?, |row| {
                self.residual.extend(query.values.iter().zip(row).map(|(value, pivot)| value - pivot));
            })?;
            dispatch!(|simd| self.own_table.fill(simd, lists.format, &self.residual));
            reading.read(done..own.start, &query.table, pool);
            reading.read(own.clone(), &self.own_table, pool);
            done = own.end;
        }
        reading.read(done..self.visits.len(), &query.table, pool);
        Ok(())
    }
}

/// Visits whose blocks have been verified.
struct Reading<'a> {
    lists: &'a Lists,
    visits: &'a [Visit],
    weight: f32,
    keep: usize,
}

impl Reading<'_> {
    fn lead(&self) -> usize {
        LEAD.div_ceil(self.lists.format.block_bytes())
    }

    fn read(&self, part: Range<usize>, table: &Table, pool: &mut Pool) {
        // With a constant length the loops over a sketch unroll.
        macro_rules! unrolled {
            ($($pairs:literal)*) => {
                match table.lines.len() {
                    $($pairs => dispatch!(|simd| self.read_with(simd, part, &table.lines[..$pairs], table.step, pool)),)*
                    _ => dispatch!(|simd| self.read_with(simd, part, &table.lines, table.step, pool)),
                }
            };
        }
        unrolled!(1 2 3 4 6)
    }

    #[inline(always)]
    fn read_with<S: Simd>(&self, simd: S, part: Range<usize>, table: &[[[Line; 2]; 2]], step: f32, pool: &mut Pool) {
        // In pairs of lines, a block is its sketches and then one of factors and ids.
        let (pairs, stride): (&[[Line; 2]], _) = (cast_slice(self.lists.blocks.unverified()), table.len() + 1);
        let (slope, weight) = (simd.splat(-step), simd.splat(self.weight));
        let offset = simd.splat(step * Table::MIDDLE * (16 * table.len()) as f32);
        let (lead, last) = (self.lead(), self.visits.len().saturating_sub(1));
        let mut sums = [S::Ints::zeroed(); RUN];
        for first in part.clone().step_by(RUN) {
            let run = &self.visits[first..part.end.min(first + RUN)];
            for (place, (visit, sums)) in run.iter().zip(&mut sums).enumerate() {
                let ahead = self.visits[last.min(first + place + lead)].block as usize;
                let ahead: *const Line = pairs.as_ptr().wrapping_add(ahead * stride).cast();
                for line in 0..2 * stride {
                    prefetch_line::<false>(ahead.wrapping_add(line).cast());
                }
                *sums = simd.look_up(&pairs[visit.block as usize * stride..][..table.len()], table);
            }
            pool.append(
                simd,
                RUN * BLOCK,
                #[inline(always)]
                |end| {
                    for (visit, &sums) in run.iter().zip(&sums) {
                        let [factors, ids] = pairs[visit.block as usize * stride + table.len()];
                        let scale = cast(simd.shift_left(cast(factors), SCALE_SHIFT));
                        let base = simd.mul_add(cast(factors), weight, simd.splat(visit.to_pivot));
                        let dot = simd.mul_add(simd.floats_from_ints(sums), slope, offset);
                        end.offer(simd.mul_add(dot, scale, base), cast(ids));
                    }
                },
            );
            if pool.len() >= 3 * self.keep + 32 {
                pool.tighten(self.keep, self.keep / 2);
            }
        }
    }
}
