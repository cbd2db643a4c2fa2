//! Compressed rows: streams and blocks, with one row in a pack and with several.
#![no_main]

use std::io;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::rows::{PackedRows, Packer, Unpacked};
use pivotry_fuzz::{Case, Out};

const SAMPLES: [fn(&mut Rng) -> Vec<u8>; 5] =
    [|rng| skewed(rng, 128), |rng| skewed(rng, 20), |rng| phrase(rng, 4), |rng| phrase(rng, 80), |_| vec![1; 1100]];
const ROWS: usize = 100;

pivotry_fuzz::target!(SAMPLES.len(), write, read);

fn skewed(rng: &mut Rng, width: usize) -> Vec<u8> {
    (0..width).map(|_| (-20.0 * rng.f32().ln()) as u8).collect()
}

fn phrase(rng: &mut Rng, most_words: usize) -> Vec<u8> {
    (0..rng.usize(..most_words)).flat_map(|_| ["kettle ", "teapot ", "é", "blue "][rng.usize(..4)].bytes()).collect()
}

fn write(sample: usize, rng: &mut Rng, out: &mut Out) -> io::Result<()> {
    let rows = Vec::from_iter((0..ROWS).map(|_| SAMPLES[sample](rng)));
    let read = |place: usize, row: &mut Vec<u8>| {
        row.extend(&rows[place]);
        Ok(())
    };
    let row_bytes = Some(rows[0].len()).filter(|&first| rows.iter().all(|row| row.len() == first));
    Packer::train(ROWS, rows.concat().len() as u64, row_bytes, read)?.write(read, "rows", out)
}

fn read(case: &Case) -> Result<(), Damage> {
    let (packed, mut out) = (PackedRows::open(&case.file, "rows")?, Unpacked::default());
    for rows in [case.rows(packed.len().min(u32::MAX as usize)), (0..ROWS as u32).collect()] {
        packed.unpack(&rows, &mut out)?;
        assert_eq!(out.rows().count(), rows.len());
        assert!(out.rows().all(|row| packed.row_bytes().is_none_or(|bytes| bytes == row.len())));
    }
    Ok(())
}
