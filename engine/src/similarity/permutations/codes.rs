//! A row's *code*: all that its method keeps of its distances to the pivots. Postings are made of codes, so a merge measures
//! nothing.

use super::lsh::Hashing;
use super::permutation_scan::Positions;
use super::tries::Deal;
use crate::similarity::sorter::Sorter;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Code {
    /// So many closest pivots, each a `u16`.
    Prefix(usize),
    /// A prefix of bytes for each set of pivots.
    Dealt(Deal),
    /// The same, and then the least distance.
    Keyed(Deal),
    Positions(Positions),
    Hashes(Hashing),
}

impl Code {
    /// In bytes.
    pub(super) fn size(self) -> usize {
        match self {
            Self::Prefix(length) => length * size_of::<u16>(),
            Self::Dealt(deal) => deal.sets * deal.depth,
            Self::Keyed(deal) => deal.sets * deal.depth + size_of::<f32>(),
            Self::Positions(positions) => positions.size(),
            Self::Hashes(hashing) => hashing.tables * size_of::<u32>(),
        }
    }

    /// In how many lists it puts a row.
    pub(super) fn postings(self) -> usize {
        match self {
            Self::Prefix(length) => length,
            Self::Dealt(deal) | Self::Keyed(deal) => deal.sets,
            Self::Positions(_) => 1,
            Self::Hashes(hashing) => hashing.tables,
        }
    }

    /// Appends the code of a row that has these `distances`.
    pub(super) fn write(self, distances: &[f32], sorter: &mut Sorter, out: &mut Vec<u8>) {
        match self {
            Self::Prefix(length) => {
                out.extend(sorter.closest(distances, length).iter().flat_map(|&pivot| (pivot as u16).to_le_bytes()))
            }
            Self::Dealt(deal) => deal.prefixes(distances, sorter, out),
            Self::Keyed(deal) => {
                deal.prefixes(distances, sorter, out);
                out.extend(distances.iter().copied().fold(f32::INFINITY, f32::min).to_le_bytes());
            }
            Self::Positions(positions) => positions.write(distances, sorter, out),
            Self::Hashes(hashing) => hashing.write(distances, out),
        }
    }

    /// Whether stored `codes` name none but so many pivots.
    pub(super) fn is_among(self, codes: &[u8], pivots: usize) -> bool {
        let mut named = codes.as_chunks().0.iter().map(|&pivot| usize::from(u16::from_le_bytes(pivot)));
        !matches!(self, Self::Prefix(_)) || named.all(|pivot| pivot < pivots)
    }
}
