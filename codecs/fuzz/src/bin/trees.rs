//! Stored trees: written out, and compared with each other.
#![no_main]

use std::io;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::trees::{Tree, TreePattern, parse};
use pivotry_fuzz::{Case, Out};

const NODES: [[usize; 2]; 4] = [[1, 3], [6, 6], [12, 20], [40, 40]];

pivotry_fuzz::target!(NODES.len(), write, read);

fn write(sample: usize, rng: &mut Rng, out: &mut Out) -> io::Result<()> {
    for (number, nodes) in NODES[sample].into_iter().enumerate() {
        let (mut text, mut open, mut stored) = (String::new(), 0, Vec::new());
        for _ in 0..nodes {
            let closed = rng.usize(..open.clamp(1, 3));
            text.extend(["}".repeat(closed), format!("{{{}", rng.char('a'..='c'))]);
            open = open + 1 - closed;
        }
        parse(&(text + &"}".repeat(open)), &mut stored).map_err(io::Error::other)?;
        out.add(&format!("tree{number}"), &stored)?;
    }
    Ok(())
}

fn read(case: &Case) -> Result<(), Damage> {
    let [a, b] = case.sections("tree");
    let (a, b) = (Tree(a.all()?), Tree(b.all()?));
    for (own, other) in [(a, b), (b, a)] {
        assert_eq!(own.to_string().is_empty(), own.nodes().next().is_none());
        let mut pattern = TreePattern::new(own);
        pattern.edits(other, case.setting);
        pattern.edits(other, usize::MAX);
    }
    Ok(())
}
