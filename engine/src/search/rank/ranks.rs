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

/// Stands for a weight of 0. It changes no sum, and still orders the documents that no other part has.
const FEATHER: f64 = 1e-200;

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
    /// Each part is read at least so far. One more than the window shows whether that ends within a tie.
    pub const LEAST_DEPTH: usize = WINDOW + 1;

    pub fn new(parts: Vec<(Measured<'a>, f64)>) -> Self {
        Self { parts, depth: 0, seen: FxHashMap::default(), ranks: Vec::new() }
    }

    /// For each part, the rank that counts for a document and what it adds.
    pub fn shares(&self, address: DocAddress) -> Vec<Option<(usize, f64)>> {
        let mut shares = vec![None; self.parts.len()];
        for (part, rank) in self.seen.get(&address).into_iter().flat_map(|seen| self.counted(seen)) {
            shares[part] = Some((rank, self.score(-self.worth((part, rank)))));
        }
        shares
    }

    fn worth(&self, (part, rank): (usize, usize)) -> f64 {
        self.parts[part].1.max(FEATHER) / (DAMPING + rank as f64)
    }

    fn counted(&self, seen: &Seen) -> impl Iterator<Item = (usize, usize)> {
        let row = self.ranks[seen.row..][..self.parts.len()].iter().enumerate();
        let within = row.filter(|&(_, &rank)| rank > 0).map(|(part, &rank)| (part, rank as usize));
        let beyond = seen.beyond.filter(|&beyond| self.worth(beyond) > within.clone().map(|at| self.worth(at)).sum());
        within.filter(move |_| beyond.is_none()).chain(beyond)
    }

    /// The window is that of the first call, so that no listed document's score changes.
    fn deepen(&mut self, depth: usize, recall: Recall) -> Result<()> {
        let mut cut_ties = Vec::new();
        for part in 0..self.parts.len() {
            let (found, mut rank) = (self.parts[part].0.top(depth, recall)?, 0);
            for (place, entry) in found.iter().enumerate() {
                // Ties share a rank.
                if place == 0 || found[place - 1].merit(entry).is_ne() {
                    rank = place + 1;
                } else if self.depth == 0 && place == WINDOW {
                    cut_ties.push((part, rank, entry.cost));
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
        cut_ties.into_iter().try_for_each(|tie| self.share_rank(tie, recall))
    }

    /// Keys decide which documents of a tie fit in a part's window. Those in any other window get its rank too.
    fn share_rank(&mut self, (part, rank, cost): (usize, usize, f64), recall: Recall) -> Result<()> {
        let is_elsewhere = |row: &[u32]| row[part] == 0 && row.iter().any(|&rank| rank > 0);
        let others = self.seen.iter().filter(|(_, seen)| is_elsewhere(&self.ranks[seen.row..][..self.parts.len()]));
        let mut docs = Vec::from_iter(others.map(|(&address, _)| address));
        docs.sort_unstable();
        for (address, own) in docs.iter().zip(self.parts[part].0.costs(&docs, recall)?) {
            if own == Some(cost) {
                self.ranks[self.seen[address].row + part] = rank as u32;
            }
        }
        Ok(())
    }
}

impl<'a> Ranking<'a> for ByRanks<'a> {
    fn top(&mut self, count: usize, recall: Recall) -> Result<Vec<Entry<'a>>> {
        let depth = count.max(Self::LEAST_DEPTH);
        if self.depth < depth {
            self.deepen(depth, recall)?;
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

    fn score(&self, cost: f64) -> f64 {
        if cost < -1e3 * FEATHER { -cost } else { 0.0 }
    }

    fn describe(&self, count: usize, recall: Recall) -> Vec<String> {
        let parts = self.parts.iter().map(|(part, _)| part.describe(count.max(WINDOW), recall));
        outline(format!("fuse by reciprocal rank, the first {WINDOW} of each part"), parts)
    }
}
