//! The lists of `napp` and `mi-file`, the buckets of `lsh`, and the tally that they are added to.
#![no_main]

use std::io;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::postings::{Buckets, PositionLists, RoaringLists, Tally};
use pivotry_fuzz::{Case, Out, add_all, bytes_of};

const PIVOTS: usize = 3;
const LENGTH: usize = 2;
/// Roaring keeps the lists of the second as bits.
const ROWS: [usize; 2] = [20, 6500];

pivotry_fuzz::target!(ROWS.len(), write, read);

fn write(sample: usize, rng: &mut Rng, out: &mut Out) -> io::Result<()> {
    let firsts = (0..ROWS[sample]).map(|_| rng.usize(..PIVOTS));
    let prefixes = Vec::from_iter(firsts.flat_map(|first| [first as u16, ((first + 1) % PIVOTS) as u16]));
    add_all("roaring", RoaringLists::new(&prefixes, LENGTH, PIVOTS)?.sections().map(bytes_of), out)?;
    add_all("positions", PositionLists::new(&prefixes[..40], LENGTH, PIVOTS).sections().map(bytes_of), out)?;
    add_all("buckets", Buckets::new(prefixes[..20].iter().map(|&hash| hash.into())).sections().map(bytes_of), out)?;
    out.add_json("length", &LENGTH)
}

fn read(case: &Case) -> Result<(), Damage> {
    let (rows, mut tally, mut best) = (ROWS[case.sample], Tally::default(), Vec::new());
    let roaring = RoaringLists::open(case.sections("roaring"));
    let positions = PositionLists::open(case.sections("positions"), case.file.section("length")?.json()?);
    tally.start(rows);
    for pivot in case.rows(PIVOTS).into_iter().take(4) {
        tally.add(positions.rows(pivot as usize, case.setting % LENGTH)?, 1);
        tally.add(Buckets::open(case.sections("buckets")).rows(pivot)?, 1);
        roaring.tally(pivot as usize, 30_000, &mut tally)?;
    }
    tally.take_best(case.setting, &mut best);
    assert!(best.iter().all(|&(_, row)| (row as usize) < rows));
    Ok(())
}
