//! How well a string fits each of some groups of strings, judged by its pairs of neighbouring characters.

use crate::simd::dispatch;

/// Pairs are hashed to so many numbers.
const PAIRS: usize = 2048;
/// Only so many characters of a string count, which keeps a sum of costs within 15 bits.
const CHARACTERS: usize = 255;
/// Groups are summed so many at a time.
const STEP: usize = 32;

/// The pairs of `text`, with one for its start and one for its end.
#[inline(always)]
fn pairs(text: &str) -> impl Iterator<Item = usize> {
    const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;
    let mut pair = 0u64;
    text.chars().take(CHARACTERS).chain(['\0']).map(move |character| {
        pair = pair << 32 | u64::from(character);
        let mixed = pair.wrapping_mul(MIXER);
        ((mixed ^ mixed >> 29).wrapping_mul(MIXER) >> (u64::BITS - PAIRS.ilog2())) as usize
    })
}

/// The cost of each pair in one group: the negative logarithm of its frequency there.
pub struct Profile([u8; PAIRS]);

impl Profile {
    /// The cost of halving a frequency.
    pub const BIT: u16 = 8;

    /// Counts the pairs of a group.
    pub fn of<'a>(strings: impl Iterator<Item = &'a str>) -> Self {
        let mut counts = [0u64; PAIRS];
        strings.flat_map(pairs).for_each(|pair| counts[pair] += 1);
        let total = counts.iter().sum::<u64>().max(1) as f32;
        // The added share keeps one absent pair from ruling a group out.
        let cost = |count: u64| (-f32::from(Self::BIT) * (count as f32 / total + 0.5 / PAIRS as f32).log2()) as u8;
        let absent = cost(0);
        Self(counts.map(|count| if count == 0 { absent } else { cost(count) }))
    }
}

/// A table of profiles: for each pair, a byte for each group, padded to a multiple of 32 groups.
#[derive(Clone, Copy)]
pub struct Profiles<'a> {
    costs: &'a [[u8; STEP]],
}

impl<'a> Profiles<'a> {
    /// Lays profiles out as a table.
    pub fn encode(groups: &[Profile]) -> Vec<u8> {
        let width = groups.len().next_multiple_of(STEP);
        let mut bytes = vec![0; PAIRS * width];
        for (group, Profile(costs)) in groups.iter().enumerate() {
            costs.iter().enumerate().for_each(|(pair, &cost)| bytes[pair * width + group] = cost);
        }
        bytes
    }

    /// A view of a table's bytes.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { costs: bytes.as_chunks().0 }
    }

    /// Adds the cost of `text` in each group to that group's sum, without overflow.
    pub fn add(self, text: &str, sums: &mut Vec<u16>) {
        let (groups, steps) = (sums.len(), self.costs.len() / PAIRS);
        sums.resize(steps * STEP, 0);
        dispatch!(|_| for pair in pairs(text) {
            let row = &self.costs[pair * steps..][..steps];
            for (step, sums) in sums.as_chunks_mut::<STEP>().0.iter_mut().enumerate() {
                let (mut totals, costs) = (*sums, row[step]);
                for at in 0..STEP {
                    totals[at] = totals[at].saturating_add(costs[at].into());
                }
                *sums = totals;
            }
        });
        sums.resize(groups, u16::MAX);
    }

    /// After [`Self::add`], the group with the least sum, and its lead over the next. There are at most 65,536.
    pub fn best(self, text: &str, sums: &mut Vec<u16>) -> (usize, u16) {
        self.add(text, sums);
        dispatch!(|_| {
            let keys = sums.iter().enumerate().map(|(group, &sum)| u32::from(sum) << 16 | group as u32);
            let best = keys.clone().fold(u32::MAX, u32::min);
            let lead = keys.fold(u32::MAX, |least, key| least.min(key.wrapping_sub(best).wrapping_sub(1)));
            (usize::from(best as u16), (lead >> 16) as u16)
        })
    }
}
