//! The algorithm of Zhang and Shasha, kept to the band of its tables that a limit on the edits allows.
//!
//! An edit script that maps the first `x` nodes of one tree to the first `y` of the other costs at least
//! `|x - y|` for those, and the same difference for the rest.

use std::ops::Range;

use super::postorder::Postorder;

/// The cost of a cell outside the band.
const FAR: u16 = u16::MAX;

/// The tables, which are kept from one pair of trees to the next.
#[derive(Default)]
pub(super) struct Tables {
    /// The distance between the subtrees of two nodes.
    trees: Vec<u16>,
    /// The distance between two keyroots' subtrees, cut off after two nodes.
    forests: Vec<u16>,
}

/// The cells `(x, y)` with `y` from `x - below` to `x + above`.
#[derive(Clone, Copy)]
struct Band {
    below: usize,
    above: usize,
    /// A cell is stored at `x * stride + y`. Rows overlap outside the band.
    stride: usize,
}

impl Band {
    fn new(rows: usize, columns: usize, limit: usize) -> Self {
        let spare = limit.saturating_sub(rows.abs_diff(columns)) / 2;
        let (below, above) = (rows.saturating_sub(columns) + spare, columns.saturating_sub(rows) + spare);
        Self { below, above, stride: (below + above + 2).min(columns + 2) }
    }

    /// The band's part of `columns` in row `x`.
    #[inline]
    fn columns(self, x: usize, columns: Range<usize>) -> Range<usize> {
        x.saturating_sub(self.below).max(columns.start)..(x + self.above + 1).min(columns.end)
    }

    fn rows(self, y: usize, rows: Range<usize>) -> Range<usize> {
        Self { below: self.above, above: self.below, ..self }.columns(y, rows)
    }
}

impl Tables {
    /// The edit distance if it is at most `limit`, and otherwise a larger number.
    pub(super) fn edits(&mut self, a: &Postorder, b: &Postorder, limit: usize) -> usize {
        let band = Band::new(a.len(), b.len(), limit);
        let last = a.len() * band.stride + b.len();
        self.trees.clear();
        self.trees.resize(last + 1, FAR);
        self.forests.resize(self.forests.len().max(last + 2), FAR);
        compare_leaves(a, b, |x| band.columns(x, 1..b.len() + 1), |x, y, cost| self.trees[x * band.stride + y] = cost);
        compare_leaves(b, a, |y| band.rows(y, 1..a.len() + 1), |y, x, cost| self.trees[x * band.stride + y] = cost);
        for &i in &a.keyroots {
            let starts = band.columns(a.start(i), 0..b.len());
            for &j in b.keyroots.iter().filter(|&&j| starts.contains(&b.start(j))) {
                self.compare_keyroots((a, i), (b, j), band);
            }
        }
        self.trees[last].into()
    }

    fn compare_keyroots(&mut self, (a, i): (&Postorder, usize), (b, j): (&Postorder, usize), band: Band) {
        let (top, edge) = (a.start(i), b.start(j));
        let (forests, trees) = (&mut self.forests[..], &mut self.trees[..]);
        let columns = band.columns(top, edge..j + 1);
        forests[top * band.stride + columns.end] = FAR;
        columns.for_each(|y| forests[top * band.stride + y] = (y - edge) as u16);

        for x in top + 1..=i.min(j + band.below) {
            let (row, mut columns) = (x * band.stride, band.columns(x, edge..j + 1));
            let mut left = FAR;
            if columns.start == edge {
                (left, columns.start) = ((x - top) as u16, edge + 1);
                forests[row + edge] = left;
            }
            let (label, start) = (a.nodes[x].label, a.start(x));
            let (earlier, current) = forests.split_at_mut(row + columns.start);
            let (above, before) = (&earlier[row - band.stride + columns.start - 1..], &earlier[start * band.stride..]);
            let cells = current.iter_mut().zip(&mut trees[row + columns.start..]).zip(above.windows(2));
            for (((cell, tree), above), other) in cells.zip(&b.nodes[columns.clone()]) {
                let are_trees = start == top && usize::from(other.start) == edge;
                let matched = match are_trees {
                    true => above[0].saturating_add((label != other.label).into()),
                    // Where the cell before the two subtrees is outside the band, their own distance is far.
                    false => before[usize::from(other.start)].saturating_add(*tree),
                };
                left = matched.min(above[1].saturating_add(1)).min(left.saturating_add(1));
                *cell = left;
                if are_trees {
                    *tree = left;
                }
            }
            current[columns.len()] = FAR;
        }
    }
}

/// Gives the distance from each leaf of `a` to each subtree of `b` that lies wholly among the nodes `near` it.
fn compare_leaves(
    a: &Postorder,
    b: &Postorder,
    near: impl Fn(usize) -> Range<usize>,
    mut set: impl FnMut(usize, usize, u16),
) {
    for leaf in (1..=a.len()).filter(|&node| a.start(node) + 1 == node) {
        let (nodes, mut last_equal) = (near(leaf), 0);
        for node in nodes.clone() {
            last_equal = if b.nodes[node].label == a.nodes[leaf].label { node } else { last_equal };
            let start = b.start(node);
            if start + 1 >= nodes.start {
                set(leaf, node, (node - start) as u16 - u16::from(last_equal > start));
            }
        }
    }
}
