use std::ops::Range;

use bytemuck::{Zeroable, cast, cast_slice};

use super::pivots::COARSE;
use super::table::Table;
use super::{BLOCK, Format, Pivots, Postings, Query, SCALE_SHIFT, Spans};
use crate::container::Section;
use crate::simd::{Line, Simd, dispatch, prefetch_line};
use crate::{Damage, Pool, split_key};

/// A posting list for each pivot. A list may start and end inside a block.
#[derive(Clone)]
pub struct Lists {
    format: Format,
    spans: Spans,
    blocks: Section,
    /// What a scan adds to each id.
    base: u32,
}

impl Lists {
    /// Opens what a [`ListsWriter`](super::ListsWriter) wrote.
    pub fn open(spans: Spans, blocks: Section, format: Format) -> Result<Self, Damage> {
        if !format.is_valid() || blocks.len() != spans.postings().div_ceil(BLOCK) * format.block_bytes() {
            let (bytes, postings) = (blocks.len(), spans.postings());
            return Err(blocks.damage(format_args!("{bytes} bytes are not {postings} postings of {format:?}")));
        }
        Ok(Self { format, spans, blocks, base: 0 })
    }

    /// The same lists, of which a scan gives each id plus `base`, so that several can fill one pool.
    pub fn numbered_from(self, base: u32) -> Self {
        Self { base, ..self }
    }

    /// Where each list is.
    pub fn spans(&self) -> &Spans {
        &self.spans
    }

    /// All the blocks.
    pub fn blocks(&self) -> &Section {
        &self.blocks
    }

    /// A pivot's list.
    #[inline(always)]
    pub fn list(&self, pivot: u32) -> Result<Postings<'_>, Damage> {
        let (span, size) = (self.spans.get(pivot)?, self.format.block_bytes());
        let blocks = self.blocks.get(span.start / BLOCK * size..span.end.div_ceil(BLOCK) * size)?;
        Ok(Postings { format: self.format, blocks, lanes: span.start % BLOCK..span.start % BLOCK + span.len() })
    }

    pub(super) fn format(&self) -> Format {
        self.format
    }

    /// One posting, by its place among all.
    #[inline]
    pub(super) fn posting(&self, place: u32) -> Result<Postings<'_>, Damage> {
        let lane = place as usize % BLOCK;
        Ok(Postings { format: self.format, blocks: self.blocks.get(self.block_of(place))?, lanes: lane..lane + 1 })
    }

    /// Asks for a posting that will be read soon.
    #[inline]
    pub(super) fn prefetch(&self, place: u32) {
        self.blocks.prefetch(self.block_of(place));
    }

    #[inline]
    fn block_of(&self, place: u32) -> Range<usize> {
        let (block, size) = (place as usize / BLOCK, self.format.block_bytes());
        block * size..(block + 1) * size
    }

    fn lead(&self) -> usize {
        LEAD.div_ceil(self.format.block_bytes())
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
    /// Those that belong to the list.
    lanes: u16,
}

/// How many blocks are summed before they are turned into estimates. In one loop, the second step's long chain of
/// instructions would stall the first.
const RUN: usize = 8;
/// How far the prefetches run ahead, in bytes.
const LEAD: usize = 8192;

impl Scanner {
    /// Prepares to read the lists `chosen`, which are sort keys of pivots and their scores, and asks for their first blocks.
    /// Returns how many postings they have.
    pub fn plan(&mut self, pivots: &Pivots, lists: &Lists, query: &Query, chosen: &[u64]) -> Result<usize, Damage> {
        let (size, mut postings) = (lists.format.block_bytes(), 0);
        self.visits.clear();
        self.fine.clear();
        for &key in chosen {
            let (score, pivot) = split_key(key);
            let span = lists.spans.get(pivot)?;
            if span.is_empty() {
                continue;
            }
            let (head, first) = (pivots.head(pivot)?, self.visits.len());
            let blocks = span.start / BLOCK..span.end.div_ceil(BLOCK);
            prefetch_line::<false>(lists.blocks.get(blocks.start * size..blocks.end * size)?.as_ptr());
            let to_pivot = score - query.weight * head.handicap;
            self.visits.extend(blocks.map(|block| Visit { block: block as u32, to_pivot, lanes: u16::MAX }));
            let last = self.visits.len() - 1;
            self.visits[first].lanes &= u16::MAX << (span.start % BLOCK);
            self.visits[last].lanes &= u16::MAX >> (span.end.wrapping_neg() % BLOCK);
            if head.fine != COARSE && !query.is_inner() {
                self.fine.push((pivot, first..last + 1));
            }
            postings += span.len();
        }
        for visit in self.visits.iter().take(lists.lead()) {
            lists.blocks.prefetch(visit.block as usize * size..(visit.block as usize + 1) * size);
        }
        Ok(postings)
    }

    /// Offers `pool` the postings that were planned with the same arguments, and lowers its bound as far as leaves it the
    /// best `keep`.
    pub fn scan(
        &mut self,
        (pivots, lists): (&Pivots, &Lists),
        query: &Query,
        keep: usize,
        pool: &mut Pool,
    ) -> Result<(), Damage> {
        let reading = Reading { lists, visits: &self.visits, weight: query.weight, keep };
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
        let (lead, last) = (self.lists.lead(), self.visits.len().saturating_sub(1));
        let (mut sums, base) = ([S::Ints::zeroed(); RUN], self.lists.base);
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
                        let mut ids: [u32; BLOCK] = cast(ids);
                        for id in &mut ids {
                            *id = id.wrapping_add(base);
                        }
                        let base = simd.mul_add(cast(factors), weight, simd.splat(visit.to_pivot));
                        let dot = simd.mul_add(simd.floats_from_ints(sums), slope, offset);
                        end.offer_lanes(visit.lanes, simd.mul_add(dot, scale, base), cast(ids));
                    }
                },
            );
            if pool.len() >= 3 * self.keep + 32 {
                pool.tighten(self.keep, self.keep / 2);
            }
        }
    }
}
