use std::cmp::Reverse;

use pivotry_codecs::keys::KeyRef;
use tantivy::DocAddress;

use crate::Result;
use crate::search::Snapshot;

/// Scores are positive, so their bits are in order.
type Leader<'a> = (Reverse<u64>, KeyRef<'a>, DocAddress);

/// The highest scores so far, and of equal ones the lowest keys.
pub(super) struct Leaders<'a> {
    snapshot: &'a Snapshot,
    pub count: usize,
    /// In no order, and with up to half as many again, since one selection costs less than a heap's many steps.
    kept: Vec<Leader<'a>>,
    /// The last that the latest selection kept. Short texts often tie with it, and lose by their keys.
    last: Option<Leader<'a>>,
    /// At least `count` documents are known to score this much, unless it is 0. One that equals it may still win by its key.
    pub floor: f64,
}

impl<'a> Leaders<'a> {
    pub fn new(snapshot: &'a Snapshot, count: usize) -> Self {
        Self { snapshot, count, kept: Vec::new(), last: None, floor: 0.0 }
    }

    #[inline]
    pub fn offer(&mut self, score: f64, address: DocAddress) -> Result<()> {
        if score >= self.floor && score > 0.0 {
            let offered = (Reverse(score.to_bits()), self.snapshot.key(address)?, address);
            if self.last.is_none_or(|last| offered < last) {
                self.kept.push(offered);
            }
            if self.kept.len().saturating_sub(self.count) > self.count / 2 {
                self.cut();
            }
        }
        Ok(())
    }

    /// Takes the bits of what some different documents in scope score at least.
    pub fn raise_floor(&mut self, mut scores: Vec<u64>) {
        if let Some(below) = scores.len().checked_sub(self.count) {
            self.floor = self.floor.max(f64::from_bits(*scores.select_nth_unstable(below).1));
        }
    }

    pub fn into_sorted(mut self) -> Vec<(f64, DocAddress)> {
        if self.kept.len() > self.count {
            self.cut();
        }
        self.kept.sort_unstable();
        self.kept.into_iter().map(|(Reverse(score), _, address)| (f64::from_bits(score), address)).collect()
    }

    fn cut(&mut self) {
        let (_, &mut last, _) = self.kept.select_nth_unstable(self.count - 1);
        (self.last, self.floor) = (Some(last), self.floor.max(f64::from_bits(last.0.0)));
        self.kept.truncate(self.count);
    }
}
