//! The best documents of a search that has no distances.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use pivotry_codecs::keys::KeyRef;
use tantivy::{DocAddress, f64_to_u64, u64_to_f64};

use super::scope::Scope;
use super::snapshot::Snapshot;
use crate::{Hit, Key, Result};

/// Keeps the highest scores, and of equal ones the lowest keys, wherever their documents lie.
pub(super) struct Best<'a> {
    snapshot: &'a Snapshot,
    limit: usize,
    /// The worst is on top.
    kept: BinaryHeap<(Reverse<u64>, KeyRef<'a>, DocAddress)>,
}

impl<'a> Best<'a> {
    pub fn new(snapshot: &'a Snapshot, limit: usize) -> Self {
        Self { snapshot, limit, kept: BinaryHeap::new() }
    }

    pub fn offer(&mut self, score: f64, address: DocAddress) -> Result<()> {
        let rank = Reverse(f64_to_u64(score));
        if self.kept.len() < self.limit {
            self.kept.push((rank, self.snapshot.key(address)?, address));
        } else if let Some(mut worst) = self.kept.peek_mut().filter(|worst| rank <= worst.0) {
            let offered = (rank, self.snapshot.key(address)?, address);
            if offered < *worst {
                *worst = offered;
            }
        }
        Ok(())
    }

    pub fn hits(self) -> Vec<Hit> {
        let hit = |(Reverse(score), key, address)| Hit {
            key: Key::owned(key),
            distance: f64::INFINITY,
            score: u64_to_f64(score),
            address,
        };
        self.kept.into_sorted_vec().into_iter().map(hit).collect()
    }
}

/// The first documents in scope.
pub(super) fn by_key(scope: &Scope, limit: usize) -> Result<Vec<Hit>> {
    let mut best = Best::new(scope.snapshot, limit);
    for number in 0..scope.snapshot.segments.len() {
        let offer = |doc| best.offer(0.0, DocAddress::new(number as u32, doc));
        scope.visible(number).iter().try_for_each(offer)?;
    }
    Ok(best.hits())
}
