//! One posting for each of some rows, copied out of their lists and packed side by side. Reading it takes time by the
//! number of those rows, wherever they lie.

use bytemuck::{Pod, Zeroable, cast, cast_slice};

use super::encode::coarsen;
use super::table::Table;
use super::{BLOCK, Lists, ListsWriter, Pivots, Query, SCALE_SHIFT};
use crate::simd::{Line, Simd, dispatch};
use crate::{Damage, Pool};

/// How many postings ahead of the copy their blocks are asked for.
const LEAD: usize = 8;
/// How many blocks are summed before they are turned into estimates.
const RUN: usize = 8;

/// Where a row's best posting is: the one that is nearest to its pivot.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    posting: u32,
    pivot: u32,
}

impl Lists {
    /// The address of each of so many `rows`, in the lists of so many `pivots`. `go_on` is asked before each list.
    pub fn addresses<E: From<Damage>>(
        &self,
        (rows, pivots): (usize, usize),
        go_on: impl Fn() -> Result<(), E>,
    ) -> Result<Box<[Address]>, E> {
        let (mut addresses, mut scales) = (vec![Address::default(); rows], vec![u16::MAX; rows]);
        for pivot in 0..pivots as u32 {
            go_on()?;
            let first = self.spans().get(pivot)?.start / BLOCK * BLOCK;
            for (lane, [factors, row]) in self.list(pivot)?.words() {
                let scale = (factors << SCALE_SHIFT >> SCALE_SHIFT) as u16;
                if let Some(least) = scales.get_mut(row as usize).filter(|least| scale < **least) {
                    (*least, addresses[row as usize]) = (scale, Address { pivot, posting: (first + lane) as u32 });
                }
            }
        }
        match scales.iter().position(|&scale| scale == u16::MAX) {
            Some(row) => Err(self.blocks().damage(format_args!("row {row} is in no list")).into()),
            None => Ok(addresses.into()),
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Aligned(Line);

/// Postings in the order of their pivots, with no gaps between one pivot's and the next's.
pub struct Excerpt {
    rows: Box<[u32]>,
    /// Blocks as lists have them, but without the ids.
    lines: Box<[Aligned]>,
    pivots: Box<[u32]>,
    /// Each pivot's handicap, and where its postings end.
    lists: Box<[(f32, u32)]>,
}

impl Excerpt {
    /// [`Self::estimate`] needs so much more room than it has rows.
    pub const SPARE: usize = BLOCK;

    /// Copies the postings of these rows. `go_on` is asked every few hundred.
    pub fn new<E: From<Damage>>(
        (pivots, lists): (&Pivots, &Lists),
        mut rows: Vec<(Address, u32)>,
        go_on: impl Fn() -> Result<(), E>,
    ) -> Result<Self, E> {
        rows.sort_unstable_by_key(|(address, _)| address.posting);
        let format = lists.format();
        let mut lines = Vec::with_capacity(rows.len().div_ceil(BLOCK) * (format.block_bytes() / size_of::<Line>() - 1));
        let mut centre = vec![0.0; format.width];
        for (batch, first) in rows.chunks(32 * BLOCK).zip((0..).step_by(32 * BLOCK)) {
            go_on()?;
            let mut writer = ListsWriter::new(format);
            for (&(address, _), at) in batch.iter().zip(first..) {
                rows.get(at + LEAD).inspect(|(ahead, _)| lists.prefetch(ahead.posting));
                writer.extend(&lists.posting(address.posting)?, Some);
            }
            let mut blocks = writer.finish().1;
            for (block, rows) in blocks.chunks_exact_mut(format.block_bytes()).zip(batch.chunks(BLOCK)) {
                // A table for each fine pivot would cost more than measuring the few rows that it has here.
                for (lane, (Address { pivot, .. }, _)) in rows.iter().enumerate() {
                    if pivots.is_fine(*pivot)? && pivots.read(*pivot, &mut centre)? {
                        coarsen(format, block, lane, &centre);
                    }
                }
                lines
                    .extend(block.as_chunks().0.iter().take(block.len() / size_of::<Line>() - 1).copied().map(Aligned));
            }
        }
        let (mut own, mut ends, mut end) = (Vec::new(), Vec::new(), 0);
        for list in rows.chunk_by(|a, b| a.0.pivot == b.0.pivot) {
            end += list.len() as u32;
            own.push(list[0].0.pivot);
            ends.push((pivots.handicap(list[0].0.pivot)?, end));
        }
        let rows = rows.iter().map(|&(_, row)| row).collect();
        Ok(Self { rows, lines: lines.into(), pivots: own.into(), lists: ends.into() })
    }

    /// In the order of their postings.
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// How many different pivots its postings have.
    pub fn pivots(&self) -> usize {
        self.pivots.len()
    }

    /// Its size on the heap.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.rows) + size_of_val(&*self.lines) + size_of_val(&*self.pivots) + size_of_val(&*self.lists)
    }

    /// Starts `out` with the estimate of each posting, as a scan of its list would give it. `pool` is a buffer.
    pub fn estimate(&self, pivots: &Pivots, query: &Query, pool: &mut Pool, out: &mut [f32]) -> Result<(), Damage> {
        pivots.measure(query, &self.pivots, pool)?;
        let table = &query.table.lines[..];
        // With a constant length the loops over a sketch unroll.
        macro_rules! unrolled {
            ($($pairs:literal)*) => {
                match table.len() {
                    $($pairs => dispatch!(|simd| self.read(simd, query, &table[..$pairs], pool.values(), out)),)*
                    _ => dispatch!(|simd| self.read(simd, query, table, pool.values(), out)),
                }
            };
        }
        unrolled!(2 3 4);
        Ok(())
    }

    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, query: &Query, table: &[[[Line; 2]; 2]], scores: &[f32], out: &mut [f32]) {
        let mut start = 0;
        for (score, &(handicap, end)) in scores.iter().zip(&self.lists) {
            // Whole blocks are quicker to write, and the next list mends what is too much.
            while start < end as usize {
                out[start..start + BLOCK].copy_from_slice(&[score - query.weight * handicap; BLOCK]);
                start += BLOCK;
            }
            start = end as usize;
        }
        let (lines, stride): (&[Line], _) = (cast_slice(&self.lines), 2 * table.len() + 1);
        let (slope, weight) = (simd.splat(-query.table.step), simd.splat(query.weight));
        let offset = simd.splat(query.table.step * Table::MIDDLE * (16 * table.len()) as f32);
        let mut sums = [S::Ints::zeroed(); RUN];
        for (run, out) in out.as_chunks_mut::<BLOCK>().0[..lines.len() / stride].chunks_mut(RUN).enumerate() {
            let lines = &lines[run * RUN * stride..];
            for at in 0..out.len() {
                sums[at] = simd.look_up(lines[at * stride..][..stride - 1].as_chunks().0, table);
            }
            for at in 0..out.len() {
                let factors = lines[at * stride + stride - 1];
                let scale = cast(simd.shift_left(cast(factors), SCALE_SHIFT));
                let base = simd.mul_add(cast(factors), weight, simd.load(&out[at]));
                let dot = simd.mul_add(simd.floats_from_ints(sums[at]), slope, offset);
                out[at] = cast(simd.mul_add(dot, scale, base));
            }
        }
    }
}
