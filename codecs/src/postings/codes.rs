//! Scans of short codes, one for each row.

use bytemuck::cast;

use crate::simd::dispatch;

/// A code is a whole number of groups of so many bytes.
pub const GROUP: usize = 32;

type Group = [u8; GROUP];

/// How far apart two codes are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gap {
    /// The sum of the differences between their bytes.
    Footrule,
    /// The sum of the squares of those.
    Rho,
    /// The number of bits that differ.
    Hamming,
}

impl Gap {
    /// Gives each of `codes` a score above zero, which falls as its gap from `query` rises.
    pub fn score(self, codes: &[u8], query: &[u8], scores: &mut [u16]) {
        let (codes, query) = (codes.as_chunks::<GROUP>().0, query.as_chunks::<GROUP>().0);
        // The scores reach to about the gap between unrelated permutations.
        let shift = |usual: u64| (usual >> u16::BITS).checked_ilog2().map_or(0, |bits| bits + 1);
        let sum = |power| query.as_flattened().iter().map(|&rank| u64::from(rank).pow(power)).sum::<u64>();
        match self {
            Self::Footrule => scan(codes, query, shift(sum(1)), scores, footrule),
            Self::Rho => scan(codes, query, shift(sum(2) / 2), scores, rho),
            Self::Hamming => scan(codes, query, 0, scores, hamming),
        }
    }
}

fn scan(codes: &[Group], query: &[Group], shift: u32, scores: &mut [u16], gap: impl Fn(&Group, &Group) -> u32) {
    const MOST: u32 = u16::MAX as u32;
    let score_of = |sum: u32| (MOST - (sum >> shift).min(MOST - 1)) as u16;
    dispatch!(|_| match *query {
        // The usual size, for which the query stays in registers.
        [query] => {
            for (code, score) in codes.iter().zip(scores) {
                *score = score_of(gap(code, &query));
            }
        }
        _ => {
            for (code, score) in codes.chunks_exact(query.len().max(1)).zip(scores) {
                let mut sum = 0;
                for group in 0..query.len() {
                    sum += gap(&code[group], &query[group]);
                }
                *score = score_of(sum);
            }
        }
    })
}

#[inline(always)]
fn footrule(a: &Group, b: &Group) -> u32 {
    let mut sum = 0;
    for at in 0..GROUP {
        sum += (i32::from(a[at]) - i32::from(b[at])).unsigned_abs();
    }
    sum
}

#[inline(always)]
fn rho(a: &Group, b: &Group) -> u32 {
    let mut sum = 0;
    for at in 0..GROUP {
        let gap = i32::from(i16::from(a[at]) - i16::from(b[at]));
        sum += (gap * gap) as u32;
    }
    sum
}

#[inline(always)]
fn hamming(a: &Group, b: &Group) -> u32 {
    let (a, b, mut sum): ([u64; 4], [u64; 4], _) = (cast(*a), cast(*b), 0);
    for at in 0..4 {
        sum += (a[at] ^ b[at]).count_ones();
    }
    sum
}

/// A set of codes of one group.
#[derive(Clone, Copy, Debug)]
pub enum Region {
    /// Each byte is from that of the first code to that of the second.
    Between([Group; 2]),
    /// The sum of the squared differences from a code is at most so much.
    Ball(Group, u32),
}

impl Region {
    /// Appends the rows whose `codes` are in it. The first is row `first`.
    pub fn keep(self, codes: &[u8], first: u32, kept: &mut Vec<u32>) {
        match self {
            Self::Between([low, high]) => keep(
                codes,
                first,
                kept,
                #[inline(always)]
                move |code| {
                    let mut strays = 0;
                    for byte in 0..GROUP {
                        strays |= low[byte].saturating_sub(code[byte]) | code[byte].saturating_sub(high[byte]);
                    }
                    strays == 0
                },
            ),
            Self::Ball(centre, most) => keep(
                codes,
                first,
                kept,
                #[inline(always)]
                move |code| rho(code, &centre) <= most,
            ),
        }
    }
}

fn keep(codes: &[u8], first: u32, kept: &mut Vec<u32>, is_inside: impl Fn(&Group) -> bool + Copy) {
    let (codes, start) = (codes.as_chunks::<GROUP>().0, kept.len());
    kept.resize(start + codes.len(), 0);
    let count = dispatch!(|_| {
        let (is_inside, kept, mut count) = (is_inside, &mut kept[start..], 0);
        for (at, code) in codes.iter().enumerate() {
            kept[count] = first + at as u32;
            count += usize::from(is_inside(code));
        }
        count
    });
    kept.truncate(start + count);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn the_four_objects_of_naidans_talk_have_its_footrules() {
        let code = |ranks: [u8; 4]| [&ranks[..], &[0; GROUP - 4]].concat();
        let codes = [[0, 1, 2, 3], [0, 1, 3, 2], [1, 2, 0, 3], [2, 1, 3, 0]].map(code).concat();
        for (gap, expected) in [(Gap::Footrule, [0, 2, 4, 6]), (Gap::Rho, [0, 2, 6, 14]), (Gap::Hamming, [0, 2, 4, 4])]
        {
            let mut scores = [0; 4];
            gap.score(&codes, &codes[..GROUP], &mut scores);
            assert_eq!(scores.map(|score| u16::MAX - score), expected, "{gap:?}");
        }
    }

    #[test]
    fn every_level_scores_wide_codes_in_the_order_of_their_gaps() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let query = Vec::from_iter((0..40 * GROUP).map(|_| rng.u8(..)));
        let codes = Vec::from_iter((0..50).flat_map(|noise| query.iter().map(move |&byte| byte ^ noise)));
        type Term = fn(u8, u8) -> u32;
        let terms: [(Gap, Term); 3] = [
            (Gap::Footrule, |a, b| a.abs_diff(b).into()),
            (Gap::Rho, |a, b| u32::from(a.abs_diff(b)).pow(2)),
            (Gap::Hamming, |a, b| (a ^ b).count_ones()),
        ];
        for (gap, term) in terms {
            let sums = codes.chunks(query.len()).map(|code| code.iter().zip(&query).map(|(&a, &b)| term(a, b)).sum());
            let sums: Vec<u32> = sums.collect();
            at_each_level(|| {
                let mut scores = [0; 50];
                gap.score(&codes, &query, &mut scores);
                let is_shifted = |shift| sums.iter().map(|sum| u16::MAX - (sum >> shift) as u16).eq(scores);
                assert!((0..10).any(is_shifted) && scores[49] < scores[0], "{gap:?}");
            });
        }
    }

    #[test]
    fn every_level_keeps_the_codes_in_a_region_and_on_its_edge() {
        let rng = &mut fastrand::Rng::with_seed(2);
        let codes = Vec::from_iter((0..500 * GROUP).map(|_| rng.u8(..)));
        let squares = |code: &[u8]| code.iter().map(|byte| u32::from(byte.abs_diff(100)).pow(2)).sum::<u32>();
        let edge = squares(&codes[..GROUP]);
        let check = |region: Region, is_inside: &dyn Fn(&[u8]) -> bool| {
            let inside = codes.chunks(GROUP).zip(70..).filter(|(code, _)| is_inside(code)).map(|(_, row)| row);
            let expected = Vec::from_iter([9].into_iter().chain(inside));
            assert!((3..497).contains(&expected.len()));
            at_each_level(|| {
                let mut kept = vec![9];
                region.keep(&codes, 70, &mut kept);
                assert_eq!(kept, expected);
            });
        };
        check(Region::Between([[3; GROUP], [250; GROUP]]), &|code| code.iter().all(|byte| (3..=250).contains(byte)));
        check(Region::Ball([100; GROUP], edge), &|code| squares(code) <= edge);
    }
}
