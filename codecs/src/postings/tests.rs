use fastrand::Rng;
use roaring::RoaringBitmap;

use super::*;

#[test]
fn leaves_come_by_rising_cost() {
    let prefixes: [&[u8]; 5] = [&[3, 1, 0], &[0, 1, 3], &[2, 0, 1], &[0, 1, 2], &[0, 2, 1]];
    let trie = Trie::new(&prefixes, 1).unwrap();
    let toll = |depth, pivot| f32::from(pivot) / [1.0, 10.0, 100.0][depth];
    assert!(trie.cheapest(toll).unwrap().flat_map(|places| trie.rows(places).unwrap()).eq([3, 1, 4, 2, 0]));
}

#[test]
fn a_walk_skips_what_lies_under_a_refused_prefix() {
    let prefixes: [&[u8]; 5] = [&[3, 1, 0], &[0, 1, 3], &[2, 0, 1], &[0, 1, 2], &[0, 2, 1]];
    let mut seen = Vec::new();
    let visit = |prefix: &[u8], places| {
        seen.push(format!("{prefix:?} {places:?}"));
        Ok::<_, Damage>(prefix != [0, 1])
    };
    Trie::new(&prefixes, 1).unwrap().walk(visit).unwrap();
    assert_eq!(seen, ["[] None", "[0] None", "[0, 1] None", "[0, 2] Some(2..3)", "[2] Some(3..4)", "[3] Some(4..5)"]);
}

/// Visits every leaf.
fn walk(leaves: &[u8], rows: &Section) -> Result<usize, Damage> {
    let trie = Trie::open([Section::of_values(leaves), rows.clone()]);
    let mut leaves = trie.cheapest(|_, _| 0.0)?;
    leaves.try_for_each(|places| trie.rows(places).map(drop))?;
    Ok(leaves.branches())
}

fn random_trie(rows: usize, pivots: u8) -> Trie {
    let mut rng = Rng::with_seed(1);
    let prefixes = Vec::from_iter((0..3 * rows).map(|_| rng.u8(..=pivots)));
    Trie::new(&Vec::from_iter(prefixes.chunks(3)), 1).unwrap()
}

#[test]
fn the_check_of_a_trie_counts_the_branches_that_a_walk_sees() {
    for (rows, pivots) in [(0, 0), (1, 255), (30, 0), (30, 2), (300, 31), (300, 32), (300, 99), (5000, 255)] {
        let trie = random_trie(rows, pivots);
        let leaves = trie.sections()[0].all().unwrap();
        assert_eq!(fst_check::count_paths(leaves), Some(walk(leaves, trie.sections()[1]).unwrap()), "{rows}, {pivots}");
    }
}

#[test]
fn no_wrong_byte_in_a_trie_panics() {
    let (trie, mut refused) = (random_trie(20, 3), 0);
    let [leaves, rows] = trie.sections();
    for (at, byte) in (0..leaves.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
        let mut leaves = leaves.to_vec::<u8>().unwrap();
        leaves[at] = byte;
        refused += usize::from(walk(&leaves, rows).is_err());
    }
    assert!(refused > 100 * leaves.len(), "{refused}");
}

#[test]
fn a_trie_with_far_more_leaves_than_rows_is_damage() {
    let keys = (0..1u32 << 12).map(|number| Vec::from_iter((0..12).rev().map(|bit| (number >> bit & 1) as u8)));
    let leaves = fst::raw::Fst::from_iter_set(keys).unwrap().to_vec();
    let damage = walk(&leaves, &Section::of_values(&[0u32; 4])).unwrap_err();
    assert_eq!(damage.cause(), "its prefixes are not a trie of its rows");
}

#[test]
fn a_bitmap_of_rows_that_do_not_exist_is_damage() {
    let (mut bytes, mut tally) = (Vec::new(), Tally::default());
    RoaringBitmap::from_iter([1, 5]).serialize_into(&mut bytes).unwrap();
    let lists = RoaringLists::open([Section::of_values(&[0, bytes.len() as u64]), Section::of_values(&bytes)]);
    tally.start(5);
    assert_eq!(lists.tally(0, 1, &mut tally).unwrap_err().cause(), "it refers to row 5, which it lacks");
    tally.start(6);
    assert_eq!(lists.tally(0, 1, &mut tally), Ok(2));
}

#[test]
fn a_vast_length_of_prefixes_is_damage() {
    let sections = PositionLists::new(&[0, 1, 2, 0], 2, 3).sections().map(Section::clone);
    assert!(PositionLists::open(sections, 1 << 63).rows(2, 1).is_err());
}
