use fastrand::Rng;

use super::*;
use crate::simd::at_each_level;

/// The definition.
fn edits(a: &str, b: &str) -> usize {
    let mut row: Vec<usize> = (0..=b.chars().count()).collect();
    for (done, a) in a.chars().enumerate() {
        let mut before = std::mem::replace(&mut row[0], done + 1);
        for (at, b) in b.chars().enumerate() {
            let cell = (before + usize::from(a != b)).min(row[at] + 1).min(row[at + 1] + 1);
            before = std::mem::replace(&mut row[at + 1], cell);
        }
    }
    row[row.len() - 1]
}

fn letter(letters: u32, rng: &mut Rng) -> char {
    char::from_u32(u32::from('a') + rng.u32(..letters)).unwrap()
}

fn string(length: usize, letters: u32, rng: &mut Rng) -> String {
    (0..length).map(|_| letter(letters, rng)).collect()
}

fn edited(original: &str, changes: usize, letters: u32, rng: &mut Rng) -> String {
    let mut characters: Vec<char> = original.chars().collect();
    for _ in 0..changes {
        let at = rng.usize(..=characters.len());
        let end = characters.len().min(at + rng.usize(..2));
        characters.splice(at..end, rng.bool().then(|| letter(letters, rng)));
    }
    characters.into_iter().collect()
}

#[test]
fn a_pattern_counts_edits_up_to_any_limit() {
    let rng = &mut Rng::with_seed(1);
    for length in (0..6).chain(60..70).chain([127, 128, 129, 300, 1500]) {
        for letters in [2, 26, 3000] {
            let query = string(length, letters, rng);
            let mut pattern = Pattern::new(&query);
            let mut texts = [0, 1, 5, length / 8, length].map(|changes| edited(&query, changes, letters, rng)).to_vec();
            texts.extend([0, length / 3, length, 2 * length].map(|length| string(length, letters, rng)));
            texts.push(query.chars().skip(length / 5).chain(string(length / 5, letters, rng).chars()).collect());
            for text in texts {
                let expected = edits(&query, &text);
                for limit in [0, expected / 2, expected.saturating_sub(1), expected, expected + 1, usize::MAX] {
                    let (found, length) = pattern.edits(text.as_bytes(), |_| limit);
                    assert!(found == expected || found.min(expected) > limit, "{query} and {text} within {limit}");
                    assert_eq!(length, text.chars().count());
                }
            }
        }
    }
}

#[test]
fn bytes_that_are_not_text_count_as_replacement_characters() {
    assert_eq!(Pattern::new("a\u{FFFD}c").edits(b"a\xFFb", |_| 9), (1, 3));
}

fn check_block(strings: &[&str], alphabet: &Alphabet, query: &str) {
    let (shape, bytes) = Block::encode(strings, alphabet);
    let block = Block::new(shape, &bytes).unwrap();
    let mut expected: Vec<_> = strings.iter().map(|string| edits(query, string)).zip(0..).collect();
    expected.sort_unstable();
    assert!(strings.iter().enumerate().all(|(lane, string)| block.length(lane) == string.chars().count()));
    at_each_level(|| {
        let (mut sweep, mut all) = (Sweep::default(), [0; BLOCK_STRINGS]);
        sweep.aim(query, alphabet);
        sweep.all(block, &mut all);
        assert!(expected.iter().all(|&(edits, lane)| all[lane] as usize == edits), "{query} in {shape:?}");
        for limit in [0, 1, 2, 3, expected[0].0, expected[expected.len() / 2].0, usize::MAX] {
            let mut found = Vec::new();
            sweep.nearest(block, limit, &mut |lane, edits| {
                found.push((edits, lane));
                Some(limit)
            });
            let within = expected.partition_point(|&(edits, _)| edits <= limit);
            assert_eq!(found, expected[..within], "{query} in {shape:?} within {limit}");
        }
    });
}

#[test]
fn a_sweep_finds_the_strings_within_a_limit_nearest_first() {
    let rng = &mut Rng::with_seed(2);
    for letters in [1, 4, 7, 30, 60, 120, 250, 1000, 8000, 20_000] {
        let alphabet = Alphabet::new((0..20_000).filter_map(|code| char::from_u32(u32::from('a') + code)));
        for (count, length, changes) in [(512, 6, 4), (1, 0, 0), (33, 1, 3), (100, 20, 0), (65, 70, 30), (32, 300, 150)]
        {
            let original = string(length, letters, rng);
            let strings: Vec<_> = (0..count).map(|_| edited(&original, changes, letters, rng)).collect();
            let strings: Vec<_> = strings.iter().map(String::as_str).collect();
            // The last has characters that the block's bits cannot hold, and some that the alphabet lacks.
            let queries = [String::new(), original.repeat(3), edited(&original, 2, letters, rng)];
            for query in queries.into_iter().chain([edited(&original, 6, 30_000, rng)]) {
                check_block(&strings, &alphabet, &query);
            }
        }
    }
}

#[test]
fn a_shape_must_fit_its_bytes() {
    let (shape, bytes) = Block::encode(&["ab", "abc"], &Alphabet::new("abc".chars()));
    assert!(Block::new(shape, &bytes).is_some() && Block::new(shape, &bytes[1..]).is_none());
    for wrong in [Shape { depth: 4, ..shape }, Shape { strings: 513, ..shape }, Shape { shortest: 9, ..shape }] {
        assert!(Block::new(wrong, &vec![0; wrong.bytes()]).is_none());
    }
}

#[test]
fn a_string_fits_the_group_that_shares_its_pairs() {
    let groups = [["banana", "bandana"], ["東京都", "京都府"], ["stress", "street"]];
    let table = Profiles::encode(&groups.map(|group| Profile::of(group.into_iter())));
    at_each_level(|| {
        let best = |text, mut sums| Profiles::new(&table).best(text, &mut sums).0;
        assert_eq!(["cabana", "京都", "tress"].map(|text| best(text, vec![0; 3])), [0, 1, 2]);
        assert_eq!(best("banana street", vec![u16::MAX, 0, 0]), 2);
    });
}
