use fastrand::Rng;

use super::*;
use crate::OwnedBytes;
use crate::container::ContainerWriter;

const SECTIONS: [&str; 4] = ["r/packs", "r/pack-places", "r/dictionary", "r/packing"];

fn container(write: impl FnOnce(&mut ContainerWriter<Vec<u8>>)) -> Container {
    let mut out = ContainerWriter::new(Vec::new(), [0; 16]).unwrap();
    write(&mut out);
    Container::open("f", OwnedBytes::new(out.finish().unwrap()), [0; 16]).unwrap()
}

fn pack(rows: &[Vec<u8>]) -> (Packer, Container) {
    let read = |place: usize, row: &mut Vec<u8>| {
        row.extend(&rows[place]);
        Ok(())
    };
    let row_bytes = rows.first().map(Vec::len).filter(|&first| rows.iter().all(|row| row.len() == first));
    let packer = Packer::train(rows.len(), rows.concat().len() as u64, row_bytes, read).unwrap();
    let file = container(|out| packer.write(read, "r", out).unwrap());
    (packer, file)
}

/// Reads the rows in order, at random and alone.
fn round_trip(rows: &[Vec<u8>]) -> (Packer, PackedRows) {
    let (packer, file) = pack(rows);
    let (packed, mut out) = (PackedRows::open(&file, "r").unwrap(), Unpacked::default());
    let in_order = Vec::from_iter(0..rows.len() as u32);
    let mut shuffled = in_order.repeat(2);
    Rng::with_seed(0).shuffle(&mut shuffled);
    for wanted in [&in_order[..], &shuffled].into_iter().chain(shuffled.chunks(1).take(20)) {
        packed.unpack(wanted, &mut out).unwrap();
        assert!(out.rows().eq(wanted.iter().map(|&row| &rows[row as usize])));
    }
    assert!(packed.unpack(&[rows.len() as u32], &mut out).is_err());
    (packer, packed)
}

/// Small values are the likeliest, and nothing repeats.
fn skewed(count: usize, width: usize) -> Vec<Vec<u8>> {
    let mut rng = Rng::with_seed(1);
    (0..count).map(|_| (0..width).map(|_| (-20.0 * rng.f32().ln()) as u8).collect()).collect()
}

fn phrases(count: usize, most_words: usize) -> Vec<Vec<u8>> {
    let (mut rng, words) = (Rng::with_seed(2), ["kettle ", "teapot ", "saucepan ", "é", "blue ", "stainless "]);
    (0..count).map(|_| (0..rng.usize(..=most_words)).flat_map(|_| words[rng.usize(..6)].bytes()).collect()).collect()
}

#[test]
fn rows_of_one_length_become_streams() {
    for width in [5, 64, 128, 300] {
        let mut rows = skewed(1501, width);
        // Neither of these has a stream: one is noise, and the other a single run.
        Rng::with_seed(4).fill(&mut rows[7]);
        rows[8].fill(3);
        let (packer, packed) = round_trip(&rows);
        assert_eq!(packed.layout.form, Form::Stream, "{width}");
        assert!(packed.stored_bytes() < rows.concat().len() * 4 / 5, "{width}");
        assert!(packer.stored_bytes().abs_diff(packed.stored_bytes() as u64) < packer.stored_bytes() / 20, "{width}");
    }
}

#[test]
fn rows_of_any_length_come_back() {
    for most_words in [2, 60] {
        let rows = phrases(2000, most_words);
        let (_, packed) = round_trip(&rows);
        assert_eq!(packed.layout.rows_in_a_pack > 1, most_words == 2);
        assert!(packed.stored_bytes() < rows.concat().len() / 2);
    }
    round_trip(&skewed(40, 1024));
    round_trip(&[phrases(5000, 1), skewed(1, 254), skewed(1, 255), skewed(1, 300_000)].concat());
    round_trip(&[vec![7; 3_000_000], Vec::new()]);
}

#[test]
fn rows_too_few_to_train_on_come_back() {
    for rows in [Vec::new(), vec![Vec::new(); 3], skewed(1, 1), skewed(2, 128), phrases(3, 4), vec![vec![0; 99]; 500]] {
        round_trip(&rows);
    }
}

#[test]
fn wrong_bytes_under_a_right_checksum_never_panic() {
    let mut rng = Rng::with_seed(3);
    for rows in [skewed(300, 128), phrases(1000, 3)] {
        let (_, file) = pack(&rows);
        let (all, mut refused) = (Vec::from_iter(0..rows.len() as u32), 0);
        for round in 0..400 {
            let changed = container(|out| {
                for (number, name) in SECTIONS.into_iter().enumerate() {
                    let mut bytes: Vec<u8> = file.section(name).unwrap().to_vec().unwrap();
                    if number == round % SECTIONS.len() {
                        let at = rng.usize(..bytes.len());
                        bytes[at] ^= 1 << rng.u8(..8);
                    }
                    out.add(name, &bytes).unwrap();
                }
            });
            let read = PackedRows::open(&changed, "r").and_then(|packed| packed.unpack(&all, &mut Unpacked::default()));
            refused += usize::from(read.is_err_and(|damage| damage.file() == "f"));
        }
        assert!(refused > 100, "{refused}");
    }
}

#[test]
fn a_vast_longest_pack_takes_no_memory() {
    let (rows, mut out) = (phrases(50, 60), Unpacked::default());
    let mut packed = PackedRows::open(&pack(&rows).1, "r").unwrap();
    packed.layout.longest_pack = usize::MAX;
    packed.unpack(&[3], &mut out).unwrap();
    assert_eq!(out.bytes, rows[3]);
}
