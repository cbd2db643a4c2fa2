//! Dense vectors in each encoding, under each metric.
#![no_main]

use std::io;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::vectors::{Encoding, Metric, Probe, VectorStore};
use pivotry_fuzz::{Case, Out, random_floats};

const ENCODINGS: [Encoding; 5] = [Encoding::U8, Encoding::I8, Encoding::F16, Encoding::F32, Encoding::SplitF32];
const WIDTHS: [usize; 4] = [1, 17, 32, 70];

pivotry_fuzz::target!(ENCODINGS.len() * WIDTHS.len(), write, read);

fn write(sample: usize, rng: &mut Rng, out: &mut Out) -> io::Result<()> {
    let (encoding, width, mut rows) = (ENCODINGS[sample / WIDTHS.len()], WIDTHS[sample % WIDTHS.len()], Vec::new());
    (0..4).for_each(|_| encoding.encode(&random_floats(rng, width), &mut rows));
    out.add_json("layout", &(encoding, width))?;
    out.add("rows", &rows)
}

fn read(case: &Case) -> Result<(), Damage> {
    let (encoding, width) = case.file.section("layout")?.json()?;
    let (store, mut probe) = (VectorStore::open(case.file.section("rows")?, encoding, width)?, Probe::default());
    let mut values = case.floats(width);
    probe.aim(&store, [Metric::L2, Metric::Cosine, Metric::Dot][case.setting % 3], &values);
    for rows in [(0..store.len() as u32).collect(), case.rows(store.len())] {
        store.lower_bounds(&mut probe, &rows, &mut vec![0.0; rows.len()])?;
        store.distances(&mut probe, &rows, &mut vec![0.0; rows.len()])?;
        rows.iter().try_for_each(|&row| store.read(row, &mut values))?;
    }
    Ok(())
}
