use std::collections::BinaryHeap;
use std::ops::Range;

use pivotry_codecs::Pool;

use super::walk::Keeper;
use crate::Result;

/// The nearest rows of an approximate search. One that only ties with the last is not wanted, which narrows the band.
pub(super) struct Best<'a> {
    keep: usize,
    absent: &'a [u32],
    /// Distances are not negative, so their bits sort as they do.
    nearest: BinaryHeap<(u64, u32)>,
    unmeasured: Vec<u32>,
    bound: f64,
}

impl<'a> Best<'a> {
    pub(super) fn new(keep: usize, absent: &'a [u32]) -> Self {
        let nearest = BinaryHeap::with_capacity(keep.min(1000) + 1);
        Self { keep, absent, nearest, unmeasured: Vec::new(), bound: f64::INFINITY }
    }

    pub(super) fn pour(self, pool: &mut Pool) {
        let measured = self.nearest.iter().map(|&(distance, row)| (f64::from_bits(distance) as f32, row));
        let (estimates, rows): (Vec<_>, Vec<_>) =
            measured.chain(self.unmeasured.iter().map(|&row| (f32::MAX, row))).unzip();
        pool.reset(f32::INFINITY);
        pool.offer(&estimates, &rows);
    }
}

impl Keeper for Best<'_> {
    fn bound(&self) -> f64 {
        self.bound
    }

    fn offer(&mut self, row: u32, distance: f64) -> Result<bool> {
        if distance > self.bound || self.absent.contains(&row) {
            return Ok(false);
        }
        self.nearest.push((distance.to_bits(), row));
        if self.nearest.len() > self.keep {
            self.nearest.pop();
        }
        if let Some(&(last, _)) = self.nearest.peek().filter(|_| self.nearest.len() == self.keep) {
            self.bound = f64::from_bits(last).next_down();
        }
        Ok(true)
    }

    fn offer_unmeasured(&mut self, rows: Range<u32>) -> Result<()> {
        self.unmeasured.extend(rows.filter(|row| !self.absent.contains(row)));
        Ok(())
    }
}
