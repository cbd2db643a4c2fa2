//! Shares strings out among blocks: first by length, and then by what they are made of.

use std::cmp::Reverse;

use fastrand::Rng;
use pivotry_codecs::strings::{BLOCK_STRINGS, Profile, Profiles, Shape};
use rayon::prelude::*;

use crate::interrupt::unwind_if_due;

/// The most groups that one clustering makes. Larger classes are clustered again, so that a build stays near linear.
const MOST_GROUPS: usize = 256;
const ROUNDS: usize = 4;
/// The lengths in a block should differ by at most one part in so many, since each extra one widens the band.
const LENGTH_SPREAD: usize = 12;

/// The numbers of each block's strings.
pub(super) fn blocks(strings: &[&str]) -> Vec<Vec<u32>> {
    let mut by_length: Vec<_> = strings.iter().zip(0..).map(|(string, row)| (string.chars().count(), row)).collect();
    by_length.par_sort_unstable();
    let (mut classes, mut rest) = (Vec::new(), &by_length[..]);
    while !rest.is_empty() {
        let class;
        (class, rest) = rest.split_at(class_size(rest));
        classes.push(class.iter().map(|&(_, row)| row).collect());
    }
    classes.into_par_iter().flat_map(|class| divide(strings, class)).collect()
}

/// How many of the shortest strings may share blocks. Those of nearly one length may, and others only to fill a block.
fn class_size(by_length: &[(usize, u32)]) -> usize {
    let shortest = by_length[0].0;
    let alike = by_length.partition_point(|&(length, _)| length <= shortest + shortest / LENGTH_SPREAD);
    alike.max(Shape::fitting(by_length, |&(length, _)| length))
}

fn divide(strings: &[&str], mut rows: Vec<u32>) -> Vec<Vec<u32>> {
    unwind_if_due();
    let blocks = rows.len().div_ceil(BLOCK_STRINGS);
    if blocks <= 1 {
        return vec![rows];
    }
    Rng::with_seed(rows.len() as u64).shuffle(&mut rows);
    let blocks_each = blocks.div_ceil(MOST_GROUPS);
    let groups = cluster(strings, &rows, blocks.div_ceil(blocks_each), blocks_each * BLOCK_STRINGS);
    groups.into_par_iter().filter(|group| !group.is_empty()).flat_map(|group| divide(strings, group)).collect()
}

pub(super) fn members<'a>(strings: &[&'a str], rows: &[u32]) -> impl Iterator<Item = &'a str> {
    rows.iter().map(|&row| strings[row as usize])
}

/// The table of the groups' profiles.
pub(super) fn profiles(strings: &[&str], groups: &[Vec<u32>]) -> Vec<u8> {
    let profile = |rows: &Vec<u32>| Profile::of(members(strings, rows));
    Profiles::encode(&groups.par_iter().map(profile).collect::<Vec<_>>())
}

/// Like k-means, with profiles for means, into `count` groups of at most `room` rows.
fn cluster(strings: &[&str], rows: &[u32], count: usize, room: usize) -> Vec<Vec<u32>> {
    let mut groups: Vec<_> = rows[..count].iter().map(|&row| vec![row]).collect();
    for _ in 0..ROUNDS {
        let table = profiles(strings, &groups);
        // Zero for a group with room, and more than any cost for the others.
        let mut handicaps = vec![0; count];
        let choose = |costs: &mut Vec<u16>, row: u32, handicaps: &[u16]| {
            handicaps.clone_into(costs);
            Profiles::new(&table).best(strings[row as usize], costs)
        };
        let wish = |costs: &mut Vec<u16>, &row: &u32| {
            let (group, lead) = choose(costs, row, &handicaps);
            (Reverse(lead), row, group as u32)
        };
        // Those who would lose most by their second choice go first.
        let mut turns: Vec<_> = rows.par_iter().with_min_len(1024).map_init(Vec::new, wish).collect();
        turns.par_sort_unstable();
        groups.iter_mut().for_each(Vec::clear);
        let mut costs = Vec::new();
        for (_, row, wish) in turns {
            let group =
                if handicaps[wish as usize] == 0 { wish as usize } else { choose(&mut costs, row, &handicaps).0 };
            groups[group].push(row);
            if groups[group].len() == room {
                handicaps[group] = u16::MAX;
            }
        }
    }
    groups
}
