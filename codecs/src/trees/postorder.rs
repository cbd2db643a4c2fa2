use std::iter::successors;
use std::mem::replace;

/// A tree whose labels are numbers. Its nodes count from 1, children before their parent.
#[derive(Default)]
pub(super) struct Postorder {
    /// Entry 0 stands for no node.
    pub(super) nodes: Vec<Entry>,
    /// The root and each node with a left sibling, unless they are leaves, in order. Set by [`Self::find_keyroots`].
    pub(super) keyroots: Vec<usize>,
    /// Each node's first child, or 0. Set with the keyroots.
    first_children: Vec<u16>,
    /// Scratch space.
    stack: Vec<u16>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub(super) label: u16,
    /// How many nodes come before its subtree.
    pub(super) start: u16,
}

impl Postorder {
    /// A tree and its mirror image, from each node's label and size.
    pub(super) fn both_ways(nodes: impl Iterator<Item = (u16, usize)>) -> [Self; 2] {
        let [mut left, mut right] = <[Self; 2]>::default();
        left.clear();
        nodes.for_each(|(label, size)| left.push(label, size));
        right.mirror(&left);
        left.find_keyroots();
        right.find_keyroots();
        [left, right]
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len() - 1
    }

    pub(super) fn clear(&mut self) {
        self.nodes.clear();
        self.nodes.push(Entry::default());
    }

    #[inline]
    pub(super) fn push(&mut self, label: u16, size: usize) {
        self.nodes.push(Entry { label, start: self.nodes.len().saturating_sub(size) as u16 });
    }

    #[inline]
    pub(super) fn start(&self, node: usize) -> usize {
        self.nodes[node].start.into()
    }

    /// Becomes `tree` with the children of every node reversed.
    pub(super) fn mirror(&mut self, tree: &Self) {
        self.nodes.clear();
        self.nodes.resize(tree.nodes.len(), Entry::default());
        self.stack.clear();
        for (node, entry) in tree.nodes.iter().enumerate().skip(1).rev() {
            while self.stack.pop_if(|start| usize::from(*start) >= node).is_some() {}
            // Its ancestors and the nodes to its left come after it in the image.
            let image = tree.len().saturating_sub(self.stack.len() + tree.start(node));
            let start = image.saturating_sub(node - tree.start(node)) as u16;
            self.nodes[image] = Entry { label: entry.label, start };
            self.stack.push(entry.start);
        }
    }

    pub(super) fn find_keyroots(&mut self) {
        // Even in a damaged tree, the root is above all the rest.
        self.nodes.last_mut().into_iter().for_each(|root| root.start = 0);
        // The highest node above each leaf that has it as its first.
        self.stack.clear();
        self.stack.resize(self.nodes.len(), 0);
        self.first_children.clear();
        let nodes = self.nodes.iter().zip(0..);
        self.first_children.extend(nodes.map(|(entry, node)| replace(&mut self.stack[usize::from(entry.start)], node)));
        let is_keyroot = |&node: &usize| {
            let start = usize::from(self.nodes[node].start);
            usize::from(self.stack[start]) == node && start + 1 < node
        };
        self.keyroots.clear();
        self.keyroots.extend((1..self.nodes.len()).filter(is_keyroot));
    }

    /// A node that is no leaf, its first child, and so on, without the leaf at the end.
    #[inline]
    pub(super) fn left_path(&self, node: usize) -> impl Iterator<Item = usize> {
        let first_child = |&node: &usize| Some(usize::from(self.first_children[node]));
        successors(Some(node), first_child).take_while(|&node| self.first_children[node] != 0)
    }

    /// Comparing two trees takes the product of their steps.
    pub(super) fn steps(&self) -> u64 {
        self.keyroots.iter().map(|&root| (root - self.start(root)) as u64).sum()
    }

    /// The labels in order, each as one character.
    pub(super) fn spell(&self, text: &mut String) {
        text.clear();
        text.extend(self.nodes[1..].iter().filter_map(|entry| char::from_u32(entry.label.into())));
    }
}
