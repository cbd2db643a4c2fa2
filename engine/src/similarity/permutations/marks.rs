//! All that is kept of the rows' distances to the pivots.

use bytemuck::cast_slice;
use pivotry_codecs::Damage;
use pivotry_codecs::container::Section;
use rayon::prelude::*;

use super::{PrefixFrame, Shape, hyperplanes};
use crate::Method;
use crate::similarity::census::Home;
use crate::similarity::finder::Stored;
use crate::similarity::sorter::Sorter;
use crate::similarity::store::{Store, Tile};

/// How many rows a thread takes at a time, at most.
const RUN: usize = 256;

/// One row's after another's. The prefixes that the method has no use for are absent.
#[derive(Default)]
pub(super) struct Marks {
    pub(super) prefixes: Vec<u16>,
    /// The prefixes of `pp-index`.
    pub(super) dealt: Vec<u8>,
    pub(super) sketches: Vec<u64>,
}

impl Marks {
    pub(super) fn of_rows(store: &Store, frame: &PrefixFrame) -> Result<(Self, Vec<Home>), Damage> {
        let PrefixFrame { method, pivots, planes, shape, .. } = frame;
        let mark = |(tile, sorter, distances): &mut (Tile, Sorter, Vec<f32>), rows: &[u32]| {
            let (mut marks, mut homes) = (Self::default(), Vec::new());
            for row in store.read(rows, tile)? {
                pivots.measure(row, distances)?;
                let closest = sorter.closest(distances, shape.length);
                homes.push(
                    closest.first().map_or_else(Home::default, |&pivot| Home { pivot, gap: distances[pivot as usize] }),
                );
                if *method != Method::PpIndex {
                    marks.prefixes.extend(closest.iter().map(|&pivot| pivot as u16));
                }
                if matches!(method, Method::PpIndex | Method::Auto) {
                    shape.deal.prefixes(distances, sorter, &mut marks.dealt);
                }
                marks.sketches.push(hyperplanes::sketch(planes, distances));
            }
            Ok((marks, homes))
        };
        let rows = Vec::from_iter(0..store.len() as u32);
        let runs = rows.par_chunks((rows.len() / 16).clamp(1, RUN)).map_init(Default::default, mark);
        let (mut all, mut all_homes) = (Self::default(), Vec::new());
        for (marks, homes) in runs.collect::<Result<Vec<_>, Damage>>()? {
            all.append(marks);
            all_homes.extend(homes);
        }
        Ok((all, all_homes))
    }

    /// What [`Self::read`] needs beside the sketches.
    pub(super) fn prefix_section(&self, method: Method) -> Section {
        Section::of_values(if method == Method::PpIndex { &self.dealt } else { cast_slice(&self.prefixes) })
    }

    /// Those of a column, unless it was too compact to keep them.
    pub(super) fn read(stored: &Stored, frame: &PrefixFrame) -> Result<Option<Self>, Damage> {
        let (section, Shape { length, deal }) = (stored.section("prefixes")?, frame.shape);
        let mut marks = Self { sketches: stored.section("sketches")?.to_vec()?, ..Self::default() };
        let whole = if frame.method == Method::PpIndex {
            marks.dealt = section.to_vec()?;
            marks.dealt.len() == stored.rows * deal.sets * deal.depth
        } else {
            marks.prefixes = section.to_vec()?;
            marks.prefixes.len() == stored.rows * length
                && marks.prefixes.iter().all(|&pivot| usize::from(pivot) < frame.pivots.count())
        };
        Ok((whole && marks.sketches.len() == stored.rows).then_some(marks))
    }

    pub(super) fn append(&mut self, other: Self) {
        self.prefixes.extend(other.prefixes);
        self.dealt.extend(other.dealt);
        self.sketches.extend(other.sketches);
    }

    /// Rows in the order of their prefixes lie near their neighbours, in lists and in the store. tantivy's lists follow
    /// the documents.
    pub(super) fn order(&self, frame: &PrefixFrame) -> Vec<u32> {
        let (mut order, Shape { length, deal }) = (Vec::from_iter(0..self.sketches.len() as u32), frame.shape);
        match frame.method {
            Method::SurrogateText => {}
            Method::PpIndex => order.par_sort_by_key(|&row| of_row(&self.dealt, deal.sets * deal.depth, row)),
            _ => order.par_sort_by_key(|&row| of_row(&self.prefixes, length, row)),
        }
        order
    }

    /// Those of the rows in `order`.
    pub(super) fn in_order(self, order: &[u32]) -> Self {
        fn gather<T: Copy>(all: Vec<T>, rows: usize, order: &[u32]) -> Vec<T> {
            order.iter().flat_map(|&row| of_row(&all, all.len() / rows, row)).copied().collect()
        }
        let rows = self.sketches.len();
        Self {
            prefixes: gather(self.prefixes, rows, order),
            dealt: gather(self.dealt, rows, order),
            sketches: gather(self.sketches, rows, order),
        }
    }
}

fn of_row<T>(all: &[T], width: usize, row: u32) -> &[T] {
    &all[row as usize * width..][..width]
}
