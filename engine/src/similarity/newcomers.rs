//! The rows of a column that came after its pivots were chosen.

use std::io;

use pivotry_codecs::Damage;
use pivotry_codecs::container::Section;

use super::finder::{Out, Stored};

/// So many of a query's best candidates show whether it lies among newcomers.
pub(super) const WITNESSES: usize = 10;

/// The share of queries that may seem to by chance.
const BY_CHANCE: f32 = 0.005;

pub(super) struct Newcomers {
    pub(super) count: usize,
    /// A bit for each row, unless all or none are newcomers.
    bits: Option<Section>,
}

impl Newcomers {
    /// Takes a flag for each row, and returns how many are set.
    pub(super) fn write(flags: &[bool], prefix: &str, out: &mut Out) -> io::Result<usize> {
        let count = flags.iter().filter(|&&flag| flag).count();
        if (1..flags.len()).contains(&count) {
            let byte = |flags: &[bool]| flags.iter().zip(0..).map(|(&flag, bit)| u8::from(flag) << bit).sum::<u8>();
            out.add(&format!("{prefix}/newcomers"), &Vec::from_iter(flags.chunks(8).map(byte)))?;
        }
        Ok(count)
    }

    pub(super) fn open(count: usize, stored: &Stored) -> Result<Self, Damage> {
        Ok(Self { count, bits: (1..stored.rows).contains(&count).then(|| stored.section("newcomers")).transpose()? })
    }

    #[inline]
    pub(super) fn contains(&self, row: u32) -> Result<bool, Damage> {
        let Some(bits) = &self.bits else { return Ok(self.count > 0) };
        Ok(bits.read::<u8>(row as usize / 8)? >> (row % 8) & 1 == 1)
    }
}

/// The fewest newcomers among the witnesses that chance does not explain, if they are a `share` of all rows. All of
/// them always count.
pub(super) fn telling_count(share: f32) -> Option<usize> {
    let (mut ways, mut chance, mut telling) = (1.0, 0.0, (share > 0.0).then_some(WITNESSES));
    for count in (WITNESSES / 2..=WITNESSES).rev().filter(|_| share > 0.0) {
        chance += ways * share.powi(count as i32) * (1.0 - share).powi((WITNESSES - count) as i32);
        telling = if chance <= BY_CHANCE { Some(count) } else { telling };
        ways *= count as f32 / (WITNESSES - count + 1) as f32;
    }
    telling
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_more_newcomers_there_are_the_more_it_takes() {
        assert_eq!(
            [0.0, 0.01, 0.2, 0.33, 0.5, 0.7].map(telling_count),
            [None, Some(5), Some(7), Some(8), Some(10), Some(10)]
        );
    }
}
