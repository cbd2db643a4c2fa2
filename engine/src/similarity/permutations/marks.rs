//! All that is kept of the rows' distances to the pivots.

use std::io;

use pivotry_codecs::Damage;
use rayon::prelude::*;

use super::PrefixFrame;
use super::codes::Code;
use super::m_index::MIndex;
use crate::Method;
use crate::similarity::census::Home;
use crate::similarity::finder::Stored;
use crate::similarity::sorter::Sorter;
use crate::similarity::store::{Store, Tile};

/// How many rows a thread takes at a time, at most.
const RUN: usize = 256;

/// One row's after another's.
pub(super) struct Marks {
    /// Of each kind that the frame's methods need.
    codes: Vec<(Code, Vec<u8>)>,
    pub(super) sketches: Vec<u8>,
    rows: usize,
}

impl Marks {
    pub(super) fn new(frame: &PrefixFrame) -> Self {
        let mut codes =
            Vec::from_iter(frame.method.rivals().into_iter().map(|method| (frame.code(method), Vec::new())));
        codes.dedup();
        Self { codes, sketches: Vec::new(), rows: 0 }
    }

    pub(super) fn of_rows(store: &Store, frame: &PrefixFrame) -> Result<(Self, Vec<Home>), Damage> {
        let mark = |(tile, sorter, [distances, margins]): &mut (Tile, Sorter, [Vec<f32>; 2]), rows: &[u32]| {
            let (mut marks, mut homes) = (Self { rows: rows.len(), ..Self::new(frame) }, Vec::new());
            for row in store.read(rows, tile)? {
                frame.pivots.measure(row, distances)?;
                let pivot = sorter.closest(distances, 1).first().copied().unwrap_or(0);
                let gap = distances[pivot as usize];
                // A row that is far from the others has its least projection far below theirs.
                homes.push(Home { pivot, gap: if frame.method == Method::Lsh { -gap } else { gap } });
                marks.codes.iter_mut().for_each(|(code, all)| code.write(distances, sorter, all));
                frame.sketcher.write((row, distances), margins, &mut marks.sketches);
            }
            Ok((marks, homes))
        };
        let rows = Vec::from_iter(0..store.len() as u32);
        let runs = rows.par_chunks((rows.len() / 16).clamp(1, RUN)).map_init(Default::default, mark);
        let (mut all, mut all_homes) = (Self::new(frame), Vec::new());
        for (marks, homes) in runs.collect::<Result<Vec<_>, Damage>>()? {
            all.append(marks);
            all_homes.extend(homes);
        }
        Ok((all, all_homes))
    }

    /// Those of a column, unless it was too compact to keep them.
    pub(super) fn read(stored: &Stored, frame: &PrefixFrame) -> Result<Option<Self>, Damage> {
        let (code, rows) = (frame.code(frame.method), stored.rows);
        let (codes, sketches) = (stored.section("prefixes")?.to_vec()?, stored.section("sketches")?.to_vec()?);
        let whole = codes.len() == rows * code.size() && sketches.len() == rows * frame.sketcher.size();
        let sound = whole && code.is_among(&codes, frame.pivots.count());
        Ok(sound.then(|| Self { codes: vec![(code, codes)], sketches, rows }))
    }

    pub(super) fn codes(&self, kind: Code) -> &[u8] {
        self.codes.iter().find(|(code, _)| *code == kind).map_or(&[], |(_, codes)| codes)
    }

    pub(super) fn append(&mut self, other: Self) {
        self.codes.iter_mut().zip(other.codes).for_each(|((_, codes), (_, more))| codes.extend(more));
        self.sketches.extend(other.sketches);
        self.rows += other.rows;
    }

    /// Rows in the order of their codes lie near their neighbours, in lists and in the store. tantivy's lists follow
    /// the documents.
    pub(super) fn order(&self, frame: &PrefixFrame) -> io::Result<Vec<u32>> {
        let (mut order, (code, codes)) = (Vec::from_iter(0..self.rows as u32), &self.codes[0]);
        match *code {
            _ if frame.method == Method::SurrogateText => {}
            Code::Keyed(deal) => order = MIndex::new(codes.chunks(code.size()), deal)?.order()?,
            _ => order.par_sort_by_key(|&row| of_row(codes, code.size(), row)),
        }
        Ok(order)
    }

    /// Those of the rows in `order`.
    pub(super) fn in_order(self, order: &[u32]) -> Self {
        let gather = |all: Vec<u8>| {
            let mut gathered = Vec::with_capacity(all.len());
            order.iter().for_each(|&row| gathered.extend_from_slice(of_row(&all, all.len() / self.rows, row)));
            gathered
        };
        let codes = self.codes.into_iter().map(|(code, all)| (code, gather(all))).collect();
        Self { codes, sketches: gather(self.sketches), rows: order.len() }
    }
}

fn of_row(all: &[u8], size: usize, row: u32) -> &[u8] {
    &all[row as usize * size..][..size]
}
