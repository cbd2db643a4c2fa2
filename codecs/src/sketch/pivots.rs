use bytemuck::{Pod, Zeroable};

use super::{Query, push_bytes};
use crate::container::Section;
use crate::simd::{dispatch, prefetch_line};
use crate::vectors::{Encoding, VectorStore};
use crate::{Damage, Pool, floats};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Head {
    /// The value of a unit of the pivot's bytes.
    step: f32,
    square: f32,
    /// Added to the pivot's score, to keep its list from growing.
    pub(super) handicap: f32,
    /// The pivot's place among the fine ones, or [`COARSE`].
    pub(super) fine: u32,
}

pub(super) const COARSE: u32 = u32::MAX;

/// Encodes pivots as the three sections that [`Pivots::open`] takes.
#[derive(Default)]
pub struct PivotsWriter {
    heads: Vec<u8>,
    bytes: Vec<u8>,
    floats: Vec<u8>,
}

impl PivotsWriter {
    /// Appends a pivot, rounded to 8 bits unless it is `fine`.
    pub fn push(&mut self, pivot: &[f32], handicap: f32, fine: bool) {
        let start = self.bytes.len();
        let step = push_bytes(pivot, &mut self.bytes);
        let square = self.bytes[start..].iter().map(|&byte| i32::from(byte as i8).pow(2)).sum::<i32>();
        let mut head = Head { step, square: square as f32 * step * step, handicap, fine: COARSE };
        if fine {
            head.fine = (self.floats.len() / size_of_val(pivot)) as u32;
            self.floats.extend_from_slice(bytemuck::cast_slice(pivot));
        }
        self.heads.extend_from_slice(bytemuck::bytes_of(&head));
    }

    /// The heads, the rows in bytes, and the fine rows in floats.
    pub fn finish(self) -> [Vec<u8>; 3] {
        [self.heads, self.bytes, self.floats]
    }
}

/// Pivots in 8 bits. A *fine* one has its objects so near, against its distance from the origin, that rounding would
/// drown them: it is kept in floats too, and its list is read with a table of its own.
#[derive(Clone)]
pub struct Pivots {
    heads: Section,
    bytes: VectorStore,
    floats: VectorStore,
}

impl Pivots {
    /// Opens what a [`PivotsWriter`] wrote.
    pub fn open([heads, bytes, floats]: [Section; 3], width: usize) -> Result<Self, Damage> {
        let bytes = VectorStore::open(bytes, Encoding::I8, width)?;
        if bytes.is_empty() || heads.len() != bytes.len() * size_of::<Head>() {
            return Err(heads.damage(format_args!("{} bytes do not describe {} pivots", heads.len(), bytes.len())));
        }
        Ok(Self { heads, bytes, floats: VectorStore::open(floats, Encoding::F32, width)? })
    }

    /// What [`Self::open`] took.
    pub fn sections(&self) -> [&Section; 3] {
        [&self.heads, self.bytes.section(), self.floats.section()]
    }

    /// The number of pivots, which is at least one.
    pub fn count(&self) -> usize {
        self.bytes.len()
    }

    /// How many of them are fine.
    pub fn fine_count(&self) -> usize {
        self.floats.len()
    }

    /// The number of values in a pivot.
    pub fn width(&self) -> usize {
        self.bytes.width()
    }

    /// What is added to a pivot's squared distance to make its score.
    #[inline]
    pub fn handicap(&self, pivot: u32) -> Result<f32, Damage> {
        Ok(self.head(pivot)?.handicap)
    }

    #[inline]
    pub(super) fn is_fine(&self, pivot: u32) -> Result<bool, Damage> {
        Ok(self.head(pivot)?.fine != COARSE)
    }

    /// Fills `out` with a pivot, and tells whether it is fine.
    pub fn read(&self, pivot: u32, out: &mut [f32]) -> Result<bool, Damage> {
        let head = self.head(pivot)?;
        if head.fine == COARSE {
            self.bytes.read(pivot, out)?;
            floats::scale(out, head.step.into());
        } else {
            self.floats.read(head.fine, out)?;
        }
        Ok(head.fine != COARSE)
    }

    /// Sets `pool` to `pivots`, in their order, with their scores.
    pub fn measure(&self, query: &Query, pivots: &[u32], pool: &mut Pool) -> Result<(), Damage> {
        pool.set_ids(pivots);
        self.score(query, pool)
    }

    /// Replaces the values of the pivots in `pool` with their scores.
    pub fn remeasure(&self, query: &Query, pool: &mut Pool) -> Result<(), Damage> {
        let heads = self.heads.unverified();
        for &pivot in pool.ids() {
            self.bytes.prefetch(pivot);
            prefetch_line::<false>(heads.as_ptr().wrapping_add(pivot as usize * size_of::<Head>()));
        }
        self.score(query, pool)
    }

    fn score(&self, query: &Query, pool: &mut Pool) -> Result<(), Damage> {
        let (width, rows, heads) = (self.width(), self.bytes.section().all()?, self.heads()?);
        dispatch!(|simd| {
            for (ids, scores) in pool.fours() {
                let (mut records, mut four) = ([&[][..]; 4], [Head::zeroed(); 4]);
                for place in 0..4 {
                    four[place] = self.head_in(heads, ids[place])?;
                    records[place] = &rows[ids[place] as usize * width..][..width];
                }
                let dots = query.words.dots(simd, records);
                for (place, head) in four.iter().enumerate() {
                    let dot = dots[place] as f32 * (head.step * query.words.step);
                    scores[place] = query.weight * (query.square + head.square + head.handicap) - 2.0 * dot;
                }
                if four[0].fine & four[1].fine & four[2].fine & four[3].fine != COARSE {
                    self.score_finely(query, ids, scores)?;
                }
            }
            Ok(())
        })
    }

    #[inline(always)]
    pub(super) fn head(&self, pivot: u32) -> Result<Head, Damage> {
        self.head_in(self.heads()?, pivot)
    }

    #[inline(always)]
    fn heads(&self) -> Result<&[[u8; size_of::<Head>()]], Damage> {
        Ok(self.heads.all()?.as_chunks().0)
    }

    #[inline(always)]
    fn head_in(&self, heads: &[[u8; size_of::<Head>()]], pivot: u32) -> Result<Head, Damage> {
        let head = heads.get(pivot as usize).ok_or_else(|| self.heads.damage("it refers to a pivot that it lacks"))?;
        Ok(bytemuck::cast(*head))
    }

    /// Calls `use_row` with a fine pivot's values.
    pub(super) fn with_fine_row<R>(&self, head: Head, use_row: impl FnOnce(&[f32]) -> R) -> Result<R, Damage> {
        let size = 4 * self.floats.width();
        let record = self.floats.section().get(head.fine as usize * size..(head.fine as usize + 1) * size)?;
        Ok(match bytemuck::try_cast_slice(record) {
            Ok(row) => use_row(row),
            Err(_) => use_row(&bytemuck::pod_collect_to_vec(record)),
        })
    }

    #[inline(never)]
    fn score_finely(&self, query: &Query, pivots: &[u32; 4], scores: &mut [f32; 4]) -> Result<(), Damage> {
        for (&pivot, score) in pivots.iter().zip(scores) {
            let head = self.head(pivot)?;
            if head.fine != COARSE {
                *score = self.with_fine_row(head, |row| match query.is_inner() {
                    true => -2.0 * floats::dot(&query.values, row),
                    false => floats::squared_gap(&query.values, row) + head.handicap,
                })?;
            }
        }
        Ok(())
    }
}
