use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::edits::Tables;
use super::postorder::Postorder;
use super::{MOST_STEPS, Tree};
use crate::strings::Pattern;

/// A first try allows so many edits above the lower bound, and each further one four times as many.
const FIRST_SLACK: usize = 3;

/// A tree that is ready to be compared with many others.
pub struct TreePattern {
    /// A number for each of its labels. All other labels are 0.
    numbers: FxHashMap<Box<[u8]>, u16>,
    /// How often it has each.
    counts: Vec<u16>,
    /// The tree and its mirror image, and their labels in order.
    own: [Postorder; 2],
    spellings: [Pattern; 2],
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    other: [Postorder; 2],
    unmatched: Vec<u16>,
    text: String,
}

// They can be large, and a batch has hundreds of patterns.
thread_local!(static TABLES: RefCell<Tables> = RefCell::default());

impl TreePattern {
    /// Prepares `tree`.
    pub fn new(tree: Tree) -> Self {
        let (mut numbers, mut counts) = (FxHashMap::default(), vec![0]);
        let own = Postorder::both_ways(tree.nodes().map(|node| {
            let number = *numbers.entry(node.label.into()).or_insert_with(|| {
                counts.push(0);
                counts.len() as u16 - 1
            });
            counts[usize::from(number)] += 1;
            (number, node.size)
        }));
        let mut scratch = Scratch::default();
        let spellings = own.each_ref().map(|order| {
            order.spell(&mut scratch.text);
            Pattern::new(&scratch.text)
        });
        Self { numbers, counts, own, spellings, scratch }
    }

    /// The fewest insertions, deletions and renamings of nodes that turn `tree` into this one, if they are at most
    /// `limit`. Otherwise some number above `limit`.
    pub fn edits(&mut self, tree: Tree, limit: usize) -> usize {
        let Some(least) = self.lower_bound(tree, limit) else { return limit.saturating_add(1) };
        let other = &mut self.scratch.other;
        if self.own[0].len().min(other[0].len()) == 0 {
            return least;
        }
        other.iter_mut().for_each(Postorder::find_keyroots);
        let [left, right] = [0, 1].map(|side| self.own[side].steps() * other[side].steps());
        // Only a damaged tree is so deep, and comparing it could take days.
        if left.min(right) > (MOST_STEPS + 1).pow(2) {
            return least;
        }
        let (own, other) = (&self.own[usize::from(right < left)], &other[usize::from(right < left)]);

        let (mut limit, mut slack) = (limit.min(own.len() + other.len()), FIRST_SLACK + least / 16);
        loop {
            let tried = if least + 2 * slack < limit { least + slack } else { limit };
            let edits = TABLES.with_borrow_mut(|tables| tables.edits(own, other, tried));
            if edits <= tried + 1 || tried == limit {
                return edits;
            }
            // What a narrow corridor finds is the cost of some script.
            (limit, slack) = (limit.min(edits), 4 * slack);
        }
    }

    /// Reads `tree`, unless its size, its labels or their order show that it is more than `limit` away.
    fn lower_bound(&mut self, tree: Tree, limit: usize) -> Option<usize> {
        let Scratch { other: [left, right], unmatched, text, .. } = &mut self.scratch;
        let mut misses = self.own[0].len().saturating_sub(tree.size());
        if self.own[0].len().abs_diff(tree.size()) > limit {
            return None;
        }
        unmatched.clone_from(&self.counts);
        left.clear();
        for node in tree.nodes() {
            let number = self.numbers.get(node.label).copied().unwrap_or(0);
            let unmatched = &mut unmatched[usize::from(number)];
            misses += usize::from(*unmatched == 0);
            *unmatched = unmatched.saturating_sub(1);
            if misses > limit {
                return None;
            }
            left.push(number, node.size);
        }
        // An edit of the tree is at most one edit of its labels in either order.
        let mut string_edits = |side: usize, order: &Postorder| {
            order.spell(text);
            Some(self.spellings[side].edits(text.as_bytes(), |_| limit).0).filter(|&edits| edits <= limit)
        };
        let least = string_edits(0, left)?;
        right.mirror(left);
        Some(least.max(string_edits(1, right)?))
    }
}
