//! The inverted file of sparse vectors and sets.
#![no_main]

use std::io::{self, Write};

use fastrand::Rng;
use pivotry_codecs::container::Section;
use pivotry_codecs::term_lists::{Gain, Posting, Scores, TermLists, TermListsWriter};
use pivotry_codecs::{Damage, split_key};
use pivotry_fuzz::{Case, Out};

/// The second has a full window and a short one.
const ROWS: [u32; 2] = [50, 8250];
const TERMS: [u32; 5] = [0, 9, 1 << 30, 1 << 31, u32::MAX];

pivotry_fuzz::target!(ROWS.len(), write, read);

fn write(sample: usize, rng: &mut Rng, out: &mut Out) -> io::Result<()> {
    let (mut writer, mut lists) = (TermListsWriter::new(ROWS[sample] as usize), Vec::new());
    for (term, step) in TERMS.into_iter().zip([2, 3, 11, 20, 50]) {
        // Most of them are among the last rows, which keeps the file small.
        let rows = (0..ROWS[sample]).filter(|row| row % if ROWS[sample] - row > 50 { 200 * step } else { step } == 0);
        let postings = Vec::from_iter(rows.map(|row| Posting::new(term, row, 1.0 + rng.f32())));
        writer.extend(&postings, |bytes| lists.write_all(bytes))?;
    }
    writer.finish(Section::of_values(&lists)).write("terms", out)
}

fn read(case: &Case) -> Result<(), Damage> {
    let (rows, mut scores, mut found) = (ROWS[case.sample], Scores::default(), Vec::new());
    let file = TermLists::open(&case.file, "terms", rows as usize)?;
    let terms = TERMS.into_iter().zip(case.floats(TERMS.len())).filter(|&(_, factor)| factor > 0.0);
    let gain = [Gain::Product, Gain::Share(2.0)][case.setting % 2];
    let mut sweep = scores.sweep(&file, &Vec::from_iter(terms), gain)?;
    while sweep.advance((case.setting / 2) as f32 - 1.0, found.len() + 1, &mut found) {}
    assert!(found.iter().all(|&key| split_key(key).1 < rows));
    Ok(())
}
