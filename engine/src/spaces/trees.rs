//! Ordered, labelled trees under `tree-edit`.

use pivotry_codecs::hash::{of_bytes, of_pair};
use pivotry_codecs::trees::{Tree, TreePattern, parse};
use pivotry_codecs::vectors::Metric;
use rustc_hash::FxHashMap;

use super::{Ruler, Space};
use crate::{Object, Unfit};

const STAND_IN_WIDTH: usize = 512;
/// A node's place in the two orders falls in a cell of a grid with so many to a side.
const CELLS: f32 = 4.0;
/// How far each of the grids is shifted, in cells, so that near places share most of their cells.
const SHIFTS: [(f32, f32); 4] = [(0.0, 0.0), (0.25, 0.75), (0.5, 0.5), (0.75, 0.25)];

pub(super) struct Trees;

impl Space for Trees {
    fn encode(&self, object: &Object, row: &mut Vec<u8>) -> Result<(), Unfit> {
        let Object::Text(text) = object else { return Err(Unfit::wrong_kind(object, "a tree such as {a{b}{c}}")) };
        let start = row.len();
        parse(text, row).map_err(|fault| Unfit::new(fault.to_string())).inspect_err(|_| row.truncate(start))
    }

    fn decode(&self, row: &[u8]) -> Object<'static> {
        Tree(row).to_string().into()
    }

    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        Box::new(TreePattern::new(Tree(query)))
    }

    fn cost(&self, row_bytes: usize) -> f32 {
        400.0 + 5.0 * row_bytes as f32
    }

    fn stand_in(&self) -> Option<(Metric, usize)> {
        Some((Metric::L2, STAND_IN_WIDTH))
    }

    /// Counts traits of the nodes, of which one edit changes few.
    fn place(&self, row: &[u8], out: &mut [f32]) {
        out.fill(0.0);
        let mut counts = FxHashMap::<u64, u64>::default();
        // Each repeat of a trait has a direction of its own, so that a squared distance counts the unshared ones.
        let mut count = |kind: u64, what: u64, weight: f32| {
            let feature = of_pair(what, kind);
            let bits = of_pair(feature, *counts.entry(feature).and_modify(|count| *count += 1).or_default());
            for bits in [bits as u32, (bits >> 32) as u32] {
                out[(bits >> 1) as usize % STAND_IN_WIDTH] += if bits & 1 == 1 { weight } else { -weight };
            }
        };
        let nodes = Vec::from_iter(Tree(row).nodes());
        let mut ancestors: Vec<(usize, u64)> = Vec::new();
        for (number, node) in nodes.iter().enumerate().rev() {
            while ancestors.pop_if(|(start, _)| *start > number).is_some() {}
            let (label, start, is_leaf) = (of_bytes(node.label), number + 1 - node.size, u64::from(node.size == 1));
            count(0, 0, 0.5);
            count(1, label, 0.7);
            count(2, of_pair(label, ancestors.last().map_or(0, |&(_, parent)| parent)), 0.6);
            let [post, pre] =
                [number, start + ancestors.len()].map(|at| (at as f32 + 0.5) * CELLS / nodes.len() as f32);
            for (grid, (across, down)) in (0..).zip(SHIFTS) {
                let cell = grid << 24 | ((post + across) as u64) << 16 | ((pre + down) as u64) << 8;
                count(cell | 3, label ^ (is_leaf & grid), 0.5);
                count(cell | 4, is_leaf << 32, 0.25);
            }
            ancestors.push((start, label));
        }
    }

    fn is_metric(&self) -> bool {
        true
    }

    fn has_own_bounds(&self) -> bool {
        true
    }
}

impl Ruler for TreePattern {
    fn distance(&mut self, row: &[u8], bound: f64) -> f64 {
        self.edits(Tree(row), bound as usize) as f64
    }
}
