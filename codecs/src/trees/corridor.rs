//! Where an edit script of limited cost can pass.
//!
//! The cell `(x, y)` stands for scripts that turn the first `x` nodes of one tree into the first `y` of the other, and
//! the rest into the rest. Each part costs at least the string edit distance of its labels.

use std::ops::Range;

use super::postorder::{Entry, Postorder};

/// The cost of a cell that no script reaches.
pub(super) const FAR: u16 = u16::MAX;

/// The cells that the lengths of the parts allow: those with `y` from `x - below` to `x + above`.
#[derive(Clone, Copy, Default)]
pub(super) struct Band {
    pub(super) below: usize,
    pub(super) above: usize,
    /// A cell is stored at `x * stride + y`. Rows overlap outside the band, but for one cell after each.
    pub(super) stride: usize,
}

impl Band {
    fn new(rows: usize, columns: usize, limit: usize) -> Self {
        let spare = limit.saturating_sub(rows.abs_diff(columns)) / 2;
        let (below, above) = (rows.saturating_sub(columns) + spare, columns.saturating_sub(rows) + spare);
        Self { below, above, stride: (below + above + 2).min(columns + 2) }
    }

    /// The band's part of `columns` in row `x`.
    #[inline]
    pub(super) fn columns(self, x: usize, columns: Range<usize>) -> Range<usize> {
        x.saturating_sub(self.below).max(columns.start)..(x + self.above + 1).min(columns.end)
    }

    #[inline]
    pub(super) fn contains(self, x: usize, y: usize) -> bool {
        (y + self.below).wrapping_sub(x) <= self.below + self.above
    }
}

/// The cells of the band that the labels allow as well.
#[derive(Default)]
pub(super) struct Corridor {
    pub(super) band: Band,
    open: Vec<bool>,
    reversed: [Vec<Entry>; 2],
}

impl Corridor {
    /// Leaves the two `spare` tables large enough for the band.
    pub(super) fn survey(&mut self, a: &Postorder, b: &Postorder, limit: usize, spare: [&mut Vec<u16>; 2]) {
        self.band = Band::new(a.len(), b.len(), limit);
        let (cells, [before, after]) = (a.len() * self.band.stride + b.len() + 1, spare);
        before.resize(cells + 1, FAR);
        after.resize(cells + 1, FAR);
        for (reversed, tree) in self.reversed.iter_mut().zip([a, b]) {
            reversed.clear();
            reversed.extend(tree.nodes[1..].iter().rev());
        }
        string_edits(&a.nodes[1..], &b.nodes[1..], self.band, before);
        // The band is the same from its other end.
        string_edits(&self.reversed[0], &self.reversed[1], self.band, after);
        let (both, limit) = (before.iter().zip(after[..cells].iter().rev()), limit.min(FAR.into()) as u16);
        self.open.clear();
        self.open.extend(both.map(|(before, &after)| before.saturating_add(after) <= limit));
    }

    #[inline]
    pub(super) fn contains(&self, x: usize, y: usize) -> bool {
        self.band.contains(x, y) && self.open[x * self.band.stride + y]
    }
}

/// Fills the band of `table` with the edit distances between the labels' prefixes.
fn string_edits(a: &[Entry], b: &[Entry], band: Band, table: &mut [u16]) {
    let columns = band.columns(0, 0..b.len() + 1);
    table[columns.end] = FAR;
    columns.for_each(|y| table[y] = y as u16);
    for (node, x) in a.iter().zip(1..) {
        let (row, mut columns, mut left) = (x * band.stride, band.columns(x, 0..b.len() + 1), u32::from(FAR));
        if columns.start == 0 {
            (table[row], left, columns.start) = (x as u16, x as u32, 1);
        }
        let (earlier, current) = table.split_at_mut(row + columns.start);
        let cells = current.iter_mut().zip(earlier[row - band.stride + columns.start - 1..].windows(2));
        for ((cell, above), other) in cells.zip(&b[columns.start - 1..columns.end - 1]) {
            let matched = u32::from(above[0]) + u32::from(node.label != other.label);
            left = matched.min(u32::from(above[1]) + 1).min(left + 1);
            *cell = left as u16;
        }
        current[columns.len()] = FAR;
    }
}
