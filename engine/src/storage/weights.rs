//! About how large each of a segment's documents is, so that the merge policy knows what its deletes waste.
//!
//! A byte for each is four times the binary logarithm of its size. If they are all alike, one byte stands for all.

use std::io;
use std::sync::{LazyLock, OnceLock};

use pivotry_codecs::container::{Container, Section};
use tantivy::fastfield::AliveBitSet;
use tantivy::{BitSet, DocId};

use crate::similarity::Out;

const SECTION: &str = "weights";
const STEPS_PER_DOUBLING: f32 = 4.0;
/// Documents within so many steps of each other are alike.
const ALIKE: u8 = 2;

static BYTES: LazyLock<[f64; 256]> =
    LazyLock::new(|| std::array::from_fn(|weight| (weight as f64 / f64::from(STEPS_PER_DOUBLING)).exp2()));

/// They only steer merges, so those that cannot be read count as the least.
pub(crate) struct Weights {
    section: Option<Section>,
    total: OnceLock<f64>,
}

impl Weights {
    pub(super) fn of_bytes(bytes: usize) -> u8 {
        (STEPS_PER_DOUBLING * (bytes as f32).log2()).round() as u8
    }

    pub(super) fn write(weights: &[u8], out: &mut Out) -> io::Result<()> {
        let (least, most) = (weights.iter().min().unwrap_or(&0), weights.iter().max().unwrap_or(&0));
        out.add(SECTION, if most - least <= ALIKE { std::slice::from_ref(most) } else { weights })
    }

    pub(super) fn open(file: &Container) -> Self {
        Self { section: file.section(SECTION).ok(), total: OnceLock::new() }
    }

    pub(super) fn of(&self, docs: impl Iterator<Item = DocId>) -> impl Iterator<Item = u8> {
        let all = self.all();
        docs.map(|doc| all.get(doc as usize).or(all.first()).copied().unwrap_or(0))
    }

    /// The bytes of the deleted documents and of all, unless they are alike.
    pub fn deleted(&self, alive: &AliveBitSet) -> Option<(f64, f64)> {
        let (all, bytes) = (Some(self.all()).filter(|all| all.len() > 1)?, &*BYTES);
        let size = |&weight: &u8| bytes[usize::from(weight)];
        let mut live = BitSet::with_max_value_and_full(alive.bitset().max_value());
        live.intersect_update(alive.bitset());
        let mut deleted = 0.0;
        for (weights, word) in all.chunks(64).zip(0..live.max_value().div_ceil(64)) {
            let mut gone = !u64::from_le_bytes(live.tinyset(word).into_bytes());
            while gone != 0 {
                deleted += weights.get(gone.trailing_zeros() as usize).map_or(0.0, size);
                gone &= gone - 1;
            }
        }
        Some((deleted, *self.total.get_or_init(|| all.iter().map(size).sum())))
    }

    fn all(&self) -> &[u8] {
        self.section.as_ref().and_then(|section| section.all().ok()).unwrap_or_default()
    }
}
