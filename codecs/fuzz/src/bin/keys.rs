//! A key column in each layout.
#![no_main]

use std::io;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::keys::KeyRef::{Integer, Text};
use pivotry_codecs::keys::{KeyColumn, KeyColumnWriter, KeyRef};
use pivotry_fuzz::{Case, Out};

const DOCS: u32 = 4;
const SAMPLES: [[KeyRef; DOCS as usize]; 5] = [
    [Integer(i64::MAX - 3), Integer(i64::MAX - 2), Integer(i64::MAX - 1), Integer(i64::MAX)],
    [Integer(i64::MIN), Integer(1), Integer(1), Integer(7)],
    [Integer(7), Integer(1), Integer(7), Integer(-1)],
    [Text(""), Text("a"), Text("ab"), Text("é")],
    [Text("é"), Text("a"), Text(""), Text("a")],
];

pivotry_fuzz::target!(SAMPLES.len(), write, read);

fn write(sample: usize, _: &mut Rng, out: &mut Out) -> io::Result<()> {
    let mut writer = KeyColumnWriter::default();
    SAMPLES[sample].into_iter().for_each(|key| writer.push(key));
    writer.finish(out)
}

fn read(case: &Case) -> Result<(), Damage> {
    let (column, text) = (KeyColumn::open(&case.file, DOCS)?, String::from_utf8_lossy(case.query));
    for key in [Text(&text), Integer(case.setting as i64)].into_iter().chain(SAMPLES[case.sample]) {
        assert!(column.find(key)?.is_none_or(|doc| doc < DOCS));
    }
    for doc in column.docs_by_key() {
        let doc = doc?;
        assert!(doc < DOCS);
        column.key(doc)?;
    }
    Ok(())
}
