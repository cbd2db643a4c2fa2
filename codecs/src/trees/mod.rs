//! Ordered, labelled trees: their notation, their stored form and their edit distance. Nothing here recurses.
//!
//! ```text
//! tree  the number of nodes (u16), then the nodes, children before their parent
//! node  the nodes in its subtree (u16), the length of its label (u16), the label in UTF-8
//! ```

mod corridor;
mod edits;
mod notation;
mod pattern;
mod postorder;
#[cfg(test)]
mod tests;

pub use notation::{BadTree, parse};
pub use pattern::TreePattern;

/// The most nodes in a tree.
pub const MOST_NODES: usize = 10_000;

/// The limit on the geometric mean of a tree's steps from the left and from the right. Its square bounds the work of
/// one distance.
const MOST_STEPS: u64 = 300_000;

/// A stored tree. Bytes that [`parse`] did not write give some other tree.
#[derive(Clone, Copy)]
pub struct Tree<'a>(pub &'a [u8]);

/// A node of a [`Tree`].
#[derive(Clone, Copy)]
pub struct Node<'a> {
    /// The nodes in its subtree, itself included.
    pub size: usize,
    /// Its label.
    pub label: &'a [u8],
}

impl<'a> Tree<'a> {
    /// The number of nodes.
    pub fn size(self) -> usize {
        self.0.first_chunk().map_or(0, |&size| usize::from(u16::from_le_bytes(size)).min(MOST_NODES))
    }

    /// The nodes, children before their parent.
    pub fn nodes(self) -> impl Iterator<Item = Node<'a>> {
        let mut rest = self.0.get(2..).unwrap_or_default();
        (1..=self.size()).map_while(move |number| {
            let (head, tail) = rest.split_first_chunk::<4>()?;
            let [size, length] = bytemuck::cast::<_, [u16; 2]>(*head).map(usize::from);
            let label;
            (label, rest) = tail.split_at_checked(length)?;
            Some(Node { size: size.clamp(1, number), label })
        })
    }
}
