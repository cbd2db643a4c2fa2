//! Reciprocal rank fusion.

use roaring::RoaringBitmap;
use rustc_hash::FxHashMap;
use tantivy::DocAddress;

use super::{Entry, Measured, Ranking, Recall, all_exact, best, outline, plain, union};
use crate::Result;

/// Added to each rank. The higher it is, the more two fair ranks weigh against one good one.
const DAMPING: f64 = 10.0;
/// Ranks add up among so many first documents of each part. Beyond, only a document's best counts.
const WINDOW: usize = 50;

/// A cost is minus the fused score.
pub(in crate::search) struct ByRanks<'a> {
    /// With their weights.
    pub parts: Vec<(Measured<'a>, f64)>,
    /// How many of each part's documents are known.
    depth: usize,
    seen: FxHashMap<DocAddress, Seen<'a>>,
    /// The ranks within the window: a row for each document, with a place for each part. Zero for none.
    ranks: Vec<u32>,
}

struct Seen<'a> {
    entry: Entry<'a>,
    /// Where its row starts in `ranks`.
    row: usize,
    /// The part and rank that are worth most alone, among those beyond the window.
    beyond: Option<(usize, usize)>,
}

impl<'a> ByRanks<'a> {
    pub fn new(parts: Vec<(Measured<'a>, f64)>) -> Self {
        Self { parts, depth: 0, seen: FxHashMap::default(), ranks: Vec::new() }
    }

    /// For each part, the rank that counts for a document and what it adds.
    pub fn shares(&self, address: DocAddress) -> Vec<Option<(usize, f64)>> {
        let mut shares = vec![None; self.parts.len()];
        for (part, rank) in self.seen.get(&address).into_iter().flat_map(|seen| self.counted(seen)) {
            shares[part] = Some((rank, self.worth((part, rank))));
        }
        shares
    }

    fn worth(&self, (part, rank): (usize, usize)) -> f64 {
        self.parts[part].1 / (DAMPING + rank as f64)
    }

    fn counted(&self, seen: &Seen) -> impl Iterator<Item = (usize, usize)> {
        let row = self.ranks[seen.row..][..self.parts.len()].iter().enumerate();
        let within = row.filter(|&(_, &rank)| rank > 0).map(|(part, &rank)| (part, rank as usize));
        let beyond = seen.beyond.filter(|&beyond| self.worth(beyond) > within.clone().map(|at| self.worth(at)).sum());
        within.filter(move |_| beyond.is_none()).chain(beyond)
    }

    /// The window is that of the first call, so that no listed document's score changes.
    fn deepen(&mut self, depth: usize, recall: Recall) -> Result<()> {
        for part in 0..self.parts.len() {
            let (found, mut rank) = (self.parts[part].0.top(depth, recall)?, 0);
            for (place, entry) in found.iter().enumerate() {
                // Ties share a rank, so that no score depends on keys.
                if place == 0 || found[place - 1].merit(entry).is_ne() {
                    rank = place + 1;
                }
                let known = self.seen.get(&entry.address).map(|seen| (seen.row, seen.beyond));
                let (row, mut beyond) = known.unwrap_or((self.ranks.len(), None));
                self.ranks.resize(self.ranks.len().max(row + self.parts.len()), 0);
                if self.depth == 0 && place < WINDOW {
                    self.ranks[row + part] = rank as u32;
                } else if self.ranks[row + part] == 0 && beyond.is_none_or(|known| known.0 != part) {
                    let rank = rank.max(WINDOW + 1);
                    beyond =
                        beyond.filter(|&known| self.worth(known) >= self.worth((part, rank))).or(Some((part, rank)));
                }
                self.seen.insert(entry.address, Seen { entry: *entry, row, beyond });
            }
        }
        self.depth = depth;
        Ok(())
    }
}

impl<'a> Ranking<'a> for ByRanks<'a> {
    fn top(&mut self, count: usize, recall: Recall) -> Result<Vec<Entry<'a>>> {
        if self.depth < count.max(WINDOW) {
            self.deepen(count.max(WINDOW), recall)?;
        }
        let cost = |seen| plain(-self.counted(seen).map(|at| self.worth(at)).sum::<f64>());
        Ok(best(self.seen.values().map(|seen| Entry { cost: cost(seen), tie: 0.0, ..seen.entry }).collect(), count))
    }

    fn is_exact(&self, count: usize, recall: f32) -> Result<bool> {
        all_exact(self.parts.iter().map(|(part, _)| part), count.max(WINDOW), recall)
    }

    fn members(&self, segment: usize) -> Result<RoaringBitmap> {
        union(self.parts.iter().map(|(part, _)| part), segment)
    }

    fn describe(&self, count: usize, recall: Recall) -> Vec<String> {
        let parts = self.parts.iter().map(|(part, _)| part.describe(count.max(WINDOW), recall));
        outline(format!("fuse by reciprocal rank, the first {WINDOW} of each part"), parts)
    }
}
