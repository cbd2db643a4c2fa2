use std::cmp::Reverse;

use pivotry_codecs::keys::KeyRef;
use tantivy::DocAddress;

use crate::Result;
use crate::search::Snapshot;

/// The highest scores so far, and of equal ones the lowest keys. Scores are positive, so their bits are in order.
pub(super) struct Leaders<'a> {
    snapshot: &'a Snapshot,
    pub count: usize,
    /// In no order, and with up to half as many again, since one selection costs less than a heap's many steps.
    kept: Vec<(Reverse<u64>, KeyRef<'a>, DocAddress)>,
    /// At least `count` documents are known to score this much, unless it is 0. One that equals it may still win by its key.
    pub floor: f64,
}

impl<'a> Leaders<'a> {
    pub fn new(snapshot: &'a Snapshot, count: usize) -> Self {
        Self { snapshot, count, kept: Vec::new(), floor: 0.0 }
    }

    #[inline]
    pub fn offer(&mut self, score: f64, address: DocAddress) -> Result<()> {
        if score >= self.floor && score > 0.0 {
            self.kept.push((Reverse(score.to_bits()), self.snapshot.key(address)?, address));
            if self.kept.len().saturating_sub(self.count) > self.count / 2 {
                self.cut();
            }
        }
        Ok(())
    }

    pub fn into_sorted(mut self) -> Vec<(f64, DocAddress)> {
        if self.kept.len() > self.count {
            self.cut();
        }
        self.kept.sort_unstable();
        self.kept.into_iter().map(|(Reverse(score), _, address)| (f64::from_bits(score), address)).collect()
    }

    fn cut(&mut self) {
        let (_, &mut (Reverse(last), ..), _) = self.kept.select_nth_unstable(self.count - 1);
        self.floor = f64::from_bits(last);
        self.kept.truncate(self.count);
    }
}
