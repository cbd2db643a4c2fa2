//! Tells whether new rows are like those that pivots were chosen for. If not, the calibration says nothing of them.

use std::io;

use bytemuck::{Pod, Zeroable};
use pivotry_codecs::Damage;
use pivotry_codecs::container::{Container, Section};

use super::finder::Out;

/// One in so many rows that are like the others is far from its pivot.
const ROWS_PER_FAR: usize = 50;
/// A sample fits with up to this share of rows that are far, or in a crowd.
const MISFITS: f32 = 0.12;
/// A pivot is crowded if it gets this many times the rows that it had, or that the mean pivot had.
const CROWD: f32 = 4.0;
/// In a pivot's spread, that of all pivots counts for so many rows.
const PRIOR: f32 = 8.0;

/// A row's nearest pivot, and a measure that rises with its distance.
#[derive(Clone, Copy, Default)]
pub(super) struct Home {
    pub(super) pivot: u32,
    pub(super) gap: f32,
}

/// The rows to which a pivot was nearest.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Cell {
    rows: f32,
    /// The gap beyond which a row is far.
    rim: f32,
}

pub(super) struct Census(Section);

impl Census {
    /// The pivots are nearer to the rows that chose them, so those that were `held_out` set the rims.
    pub(super) fn of(homes: &[Home], held_out: &[u32]) -> Self {
        let pivots = homes.iter().map(|home| home.pivot as usize + 1).max().unwrap_or(0);
        let sums = |term: &dyn Fn(Home) -> f32| {
            let mut sums = vec![0.0f64; pivots];
            homes.iter().for_each(|&home| sums[home.pivot as usize] += f64::from(term(home)));
            Vec::from_iter(sums.into_iter().map(|sum| sum as f32))
        };
        let (rows, gaps) = (sums(&|_| 1.0), sums(&|home| home.gap));
        let mean = |pivot: usize| gaps[pivot] / rows[pivot].max(1.0);
        let excess = |home: Home| home.gap - mean(home.pivot as usize);
        let deviations = sums(&|home| excess(home).abs());
        let usual = (deviations.iter().sum::<f32>() / homes.len() as f32).max(f32::MIN_POSITIVE);
        let spread = |pivot: usize| (deviations[pivot] + PRIOR * usual) / (rows[pivot] + PRIOR);
        let mut scores = Vec::from_iter(held_out.iter().map(|&row| homes[row as usize]).map(|home| {
            // A row has drawn its pivot's mean towards itself.
            let others = (rows[home.pivot as usize] - 1.0).max(1.0);
            excess(home) * (others + 1.0) / others / spread(home.pivot as usize)
        }));
        scores.sort_by(|a, b| b.total_cmp(a));
        let far = scores.get(scores.len() / ROWS_PER_FAR).copied().unwrap_or(0.0).max(0.0);
        let cell = |pivot: usize| Cell { rows: rows[pivot], rim: mean(pivot) + far * spread(pivot) };
        Self(Section::of_values(&Vec::from_iter((0..pivots).map(cell))))
    }

    /// Whether a column of `rows` fits, going by a random sample. The census was of `counted` rows.
    pub(super) fn fits(&self, mut sample: Vec<Home>, rows: usize, counted: usize) -> Result<bool, Damage> {
        let (pivots, size) = (self.0.len() / size_of::<Cell>(), sample.len() as f32);
        let (mean_rows, growth) = (counted as f32 / pivots as f32, (rows as f32 / counted as f32).max(1.0));
        let mut misfits = 0;
        sample.sort_unstable_by_key(|home| home.pivot);
        for homes in sample.chunk_by(|a, b| a.pivot == b.pivot) {
            let (pivot, count) = (homes[0].pivot as usize, homes.len() as f32);
            let cell = if pivot < pivots { self.0.read(pivot)? } else { Cell::zeroed() };
            // Less two deviations, since a few sampled rows may meet by chance.
            let surely = (count - 2.0 * count.sqrt()) * rows as f32 / size;
            let crowded = surely > CROWD * growth * cell.rows.max(mean_rows);
            misfits += homes.iter().filter(|home| crowded || home.gap > cell.rim).count();
        }
        Ok(misfits as f32 <= MISFITS * size + 1.5)
    }

    pub(super) fn write(&self, prefix: &str, out: &mut Out) -> io::Result<()> {
        out.add(&format!("{prefix}/census"), self.0.all()?)
    }

    pub(super) fn open(file: &Container, prefix: &str) -> Result<Self, Damage> {
        file.section(&format!("{prefix}/census")).map(Self)
    }
}
