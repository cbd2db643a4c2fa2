//! The algorithm of Zhang and Shasha, for those pairs of subtrees that start and end in the corridor.

use super::corridor::{Band, Corridor, FAR};
use super::postorder::Postorder;

/// The tables, which are kept from one pair of trees to the next.
#[derive(Default)]
pub(super) struct Tables {
    corridor: Corridor,
    /// For two nodes' subtrees, the cost of a script that is as good as any that matches those nodes.
    trees: Vec<u16>,
    /// The distance between two keyroots' subtrees, cut off after two nodes.
    forests: Vec<u16>,
}

impl Tables {
    /// The edit distance if it is at most `limit`, and otherwise some number that is no less than the distance.
    pub(super) fn edits(&mut self, a: &Postorder, b: &Postorder, limit: usize) -> usize {
        self.corridor.survey(a, b, limit, [&mut self.trees, &mut self.forests]);
        let band = self.corridor.band;
        self.match_leaves(a, b, band);
        for &i in &a.keyroots {
            for &j in b.keyroots.iter().filter(|&&j| (i, j) != (a.len(), b.len())) {
                if let Some((i, j)) = self.needed_part((a, i), (b, j)) {
                    self.compare_keyroots((a, i), (b, j), band);
                }
            }
        }
        // The roots need not be matched, so these two are compared whole.
        self.compare_keyroots((a, a.len()), (b, b.len()), band);
        self.forests[a.len() * band.stride + b.len()].into()
    }

    /// Sets the cost of each pair of subtrees: far, unless one is a leaf.
    fn match_leaves(&mut self, a: &Postorder, b: &Postorder, band: Band) {
        for (x, node) in a.nodes.iter().enumerate().skip(1) {
            let (columns, below) = (band.columns(x, 1..b.len() + 1), x as u16 - node.start - 1);
            let cells = self.trees[x * band.stride + columns.start..].iter_mut().zip(&b.nodes[columns.clone()]);
            for ((cell, other), y) in cells.zip(columns) {
                let other_below = y as u16 - other.start - 1;
                let known = (below.min(other_below) == 0) & band.contains(node.start.into(), other.start.into());
                *cell = if known { below + other_below + u16::from(node.label != other.label) } else { FAR };
            }
        }
    }

    /// The highest nodes on the leftmost paths from two keyroots that a script within the corridor can match.
    #[inline]
    fn needed_part(&self, (a, i): (&Postorder, usize), (b, j): (&Postorder, usize)) -> Option<(usize, usize)> {
        if !self.corridor.contains(a.start(i), b.start(j)) {
            return None;
        }
        let highest = |x| Some((x, b.left_path(j).find(|&y| self.corridor.contains(x, y))?));
        a.left_path(i).filter_map(highest).reduce(|(x, y), (_, other)| (x, y.max(other)))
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
