//! Joins the lists that several segments have under the same pivots. No row is read, and no distance measured.

use std::io;
use std::path::Path;

use pivotry_codecs::Damage;
use pivotry_codecs::sketch::{Format, Lists, ListsWriter};

use super::router::Build;
use crate::similarity::frame::GONE;
use crate::spool::Spool;

/// Lists that are written by rising pivot.
pub(super) struct ListSpool {
    format: Format,
    writer: ListsWriter,
    /// The one whose list is being written.
    pivot: usize,
    blocks: Spool,
}

impl ListSpool {
    pub(super) fn new(format: Format, scratch_folder: &Path) -> Self {
        Self { format, writer: ListsWriter::new(format), pivot: 0, blocks: Spool::new(scratch_folder) }
    }

    /// Ends the lists before this pivot's.
    pub(super) fn list_of(&mut self, pivot: usize) -> io::Result<&mut ListsWriter> {
        (std::mem::replace(&mut self.pivot, pivot)..pivot).for_each(|_| self.writer.end_list());
        if pivot.is_multiple_of(16) {
            self.blocks.push(&self.writer.take_blocks())?;
        }
        Ok(&mut self.writer)
    }

    pub(super) fn finish(mut self, pivots: usize) -> io::Result<Lists> {
        self.list_of(pivots)?;
        let (spans, rest) = self.writer.finish();
        self.blocks.push(&rest)?;
        Ok(Lists::open(spans, self.blocks.finish()?, self.format)?)
    }
}

/// Lists, and the entry that each of their rows becomes, or [`GONE`].
pub(super) type Strand = (Lists, Vec<u32>);

/// The entries in the order of their nearest pivots.
///
/// A segment's rows lie in that order, so a row is at home in the list that holds it when its turn comes.
pub(super) fn order(strands: &[Strand], pivots: usize) -> Result<Vec<u32>, Damage> {
    let (mut order, mut next_rows) = (Vec::new(), vec![0; strands.len()]);
    for pivot in 0..pivots as u32 {
        for ((lists, entries), next) in strands.iter().zip(&mut next_rows) {
            let first = *next;
            lists.list(pivot)?.ids().for_each(|row| *next += usize::from(row as usize == *next));
            order.extend(entries.iter().take(*next).skip(first).filter(|&&entry| entry != GONE));
        }
    }
    for ((_, entries), next) in strands.iter().zip(next_rows) {
        order.extend(entries.iter().skip(next).filter(|&&entry| entry != GONE));
    }
    Ok(order)
}

/// The joined lists. `places` has each entry's new row.
pub(super) fn join(strands: &[Strand], places: &[u32], pivots: usize, build: Build) -> io::Result<Lists> {
    let new_row = |&entry: &u32| places.get(entry as usize).copied().unwrap_or(GONE);
    let new_rows = Vec::from_iter(strands.iter().map(|(_, entries)| Vec::from_iter(entries.iter().map(new_row))));
    let mut spool = ListSpool::new(build.format, build.scratch_folder);
    for pivot in 0..pivots {
        let writer = spool.list_of(pivot)?;
        for ((lists, _), rows) in strands.iter().zip(&new_rows) {
            writer.extend(&lists.list(pivot as u32)?, |row| rows.get(row as usize).copied().filter(|&row| row != GONE));
        }
    }
    spool.finish(pivots)
}
