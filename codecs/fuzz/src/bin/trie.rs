//! The tries of `pp-index`, `ppp-codes` and `m-index`.
#![no_main]

use std::io;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::postings::Trie;
use pivotry_fuzz::{Case, Out, add_all, bytes_of};

/// The rows and the pivots. A node with over 32 branches has another form, and so has one with over 63.
const SAMPLES: [(usize, u8); 5] = [(0, 1), (1, 200), (20, 3), (80, 40), (200, 100)];

pivotry_fuzz::target!(SAMPLES.len(), write, read);

fn write(sample: usize, rng: &mut Rng, out: &mut Out) -> io::Result<()> {
    let (rows, pivots) = SAMPLES[sample];
    let prefixes = Vec::from_iter((0..3 * rows).map(|_| rng.u8(..pivots)));
    add_all("trie", Trie::new(&Vec::from_iter(prefixes.chunks(3)), 1)?.sections().map(bytes_of), out)
}

fn read(case: &Case) -> Result<(), Damage> {
    let (tolls, trie) = (case.floats(256), Trie::open(case.sections("trie")));
    let toll = |depth, pivot| if depth < 3 { tolls[usize::from(pivot)] } else { 0.0 };
    trie.cheapest(toll)?.take(case.setting.pow(2)).try_for_each(|places| trie.rows(places).map(drop))?;
    trie.walk(|prefix, _| Ok(prefix.len() <= case.setting))
}
