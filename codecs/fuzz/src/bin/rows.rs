//! Plain rows of bytes.
#![no_main]

use std::io;

use fastrand::Rng;
use pivotry_codecs::Damage;
use pivotry_codecs::rows::RowStore;
use pivotry_fuzz::{Case, Out, add_all};

pivotry_fuzz::target!(1, write, read);

fn write(_: usize, _: &mut Rng, out: &mut Out) -> io::Result<()> {
    add_all("rows", [&[7; 40][..], bytemuck::bytes_of(&[0u64, 3, 3, 20, 40])], out)
}

fn read(case: &Case) -> Result<(), Damage> {
    let [bytes, ends] = case.sections("rows");
    let store = RowStore::open(bytes, ends);
    for rows in [case.rows(store.len()), (0..store.len() as u32).collect()] {
        let one_by_one = rows.iter().map(|&row| store.get(row)).collect::<Result<Vec<_>, _>>();
        assert_eq!(store.get_all(&rows)?, one_by_one?);
    }
    Ok(())
}
