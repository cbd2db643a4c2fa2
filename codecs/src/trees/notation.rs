//! Bracket notation: `{a{b}{c}}` is a root `a` with the children `b` and `c`.

use std::fmt::{self, Write};

use super::postorder::Postorder;
use super::{MOST_NODES, MOST_STEPS, Node, Tree};

const ESCAPED: [char; 3] = ['{', '}', '\\'];

/// Why a text is not taken as a tree. Positions count characters from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadTree {
    /// It breaks the notation.
    #[error("at character {position} of the tree, expected {expected} but found {}",
        .found.map_or("the end".to_owned(), |found| format!("{found:?}")))]
    Syntax {
        /// Where.
        position: usize,
        /// What could stand there.
        expected: &'static str,
        /// What does, unless the text has ended.
        found: Option<char>,
    },
    /// It has more than [`MOST_NODES`].
    #[error("the tree has more than the limit of {MOST_NODES} nodes")]
    TooManyNodes,
    /// The label that starts at this position is too long.
    #[error("the label at character {0} of the tree is longer than the limit of 65535 bytes")]
    LongLabel(usize),
    /// A distance to it could take hours.
    #[error("the tree is too deep for its size: comparing it takes {0} steps a node, and the limit is {MOST_STEPS}")]
    TooDeep(u64),
}

/// Appends the stored form of the tree in `text` to `out`, which is left with any content after an error.
pub fn parse(text: &str, out: &mut Vec<u8>) -> Result<(), BadTree> {
    let unexpected =
        |rest: &str, expected| BadTree::Syntax { position: position(text, rest), expected, found: rest.chars().next() };
    let first = out.len();
    out.extend([0, 0]);
    // For each unclosed node, the nodes closed before it and the start of its label.
    let (mut open, mut labels, mut closed) = (Vec::new(), String::new(), 0);
    let mut rest = text.trim_start();
    while closed == 0 || !open.is_empty() {
        if let Some(label) = rest.strip_prefix('{') {
            if closed + open.len() == MOST_NODES {
                return Err(BadTree::TooManyNodes);
            }
            let start = labels.len();
            rest = read_label(label, &mut labels).map_err(|at| unexpected(at, "'{', '}' or '\\' after a backslash"))?;
            if labels.len() - start > u16::MAX.into() {
                return Err(BadTree::LongLabel(position(text, label)));
            }
            open.push((closed, start));
        } else {
            let (before, start) = open.pop().ok_or_else(|| unexpected(rest, "'{'"))?;
            rest = rest.strip_prefix('}').ok_or_else(|| unexpected(rest, "'{' or '}'"))?;
            closed += 1;
            out.extend(bytemuck::bytes_of(&[(closed - before) as u16, (labels.len() - start) as u16]));
            out.extend(&labels.as_bytes()[start..]);
            labels.truncate(start);
        }
    }
    if !rest.trim_start().is_empty() {
        return Err(unexpected(rest.trim_start(), "the end"));
    }
    out[first..first + 2].copy_from_slice(&(closed as u16).to_le_bytes());
    check_depth(Tree(&out[first..]))
}

fn position(text: &str, rest: &str) -> usize {
    text[..text.len() - rest.len()].chars().count() + 1
}

/// Returns the text after the label, or as the error the text after a stray backslash.
fn read_label<'a>(mut text: &'a str, label: &mut String) -> Result<&'a str, &'a str> {
    loop {
        let (plain, rest) = text.split_at(text.find(ESCAPED).unwrap_or(text.len()));
        label.push_str(plain);
        let Some(escaped) = rest.strip_prefix('\\') else { return Ok(rest) };
        text = escaped.strip_prefix(ESCAPED).ok_or(escaped)?;
        label.push_str(&escaped[..1]);
    }
}

fn check_depth(tree: Tree) -> Result<(), BadTree> {
    if tree.size().pow(2) as u64 <= MOST_STEPS {
        return Ok(());
    }
    let [left, right] = Postorder::both_ways(tree.nodes().map(|node| (0, node.size)));
    let steps = (left.steps() * right.steps()).isqrt();
    if steps > MOST_STEPS { Err(BadTree::TooDeep(steps)) } else { Ok(()) }
}

impl fmt::Display for Tree<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let nodes: Vec<Node> = self.nodes().collect();
        // The nodes that open just before each leaf closes, the outermost last.
        let mut openings = vec![Vec::new(); nodes.len()];
        nodes.iter().zip(1..).for_each(|(node, number)| openings[number - node.size].push(node.label));
        for labels in openings {
            for label in labels.into_iter().rev() {
                out.write_char('{')?;
                for character in String::from_utf8_lossy(label).chars() {
                    if ESCAPED.contains(&character) {
                        out.write_char('\\')?;
                    }
                    out.write_char(character)?;
                }
            }
            out.write_char('}')?;
        }
        Ok(())
    }
}
