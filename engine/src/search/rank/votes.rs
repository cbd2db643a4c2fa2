//! Each of a query's objects votes for the documents that are nearest to it.

use roaring::RoaringBitmap;
use rustc_hash::FxHashMap;
use tantivy::DocAddress;

use super::{Context, Entry, Field, Measure, Nearest, Ranking, Recall, best, outline};
use crate::Result;
use crate::similarity::Query;

/// A cost is minus the votes. The nearest vote settles ties, and documents with none follow by their distance.
pub(in crate::search) struct Votes<'a> {
    voters: Vec<Nearest<'a>>,
    /// How many documents each votes for.
    each: usize,
    all: Nearest<'a>,
    /// Counted on first use.
    tally: Option<FxHashMap<DocAddress, Entry<'a>>>,
}

impl<'a> Votes<'a> {
    pub fn new(context: Context<'a>, field: Field<'a>, queries: &'a [Query<'a>], each: usize) -> Self {
        let voters = queries.chunks(1).map(|query| Nearest::new(context, field, query)).collect();
        Self { voters, each, all: Nearest::new(context, field, queries), tally: None }
    }

    fn tally(&mut self, recall: Recall) -> Result<&FxHashMap<DocAddress, Entry<'a>>> {
        if self.tally.is_none() {
            let mut tally = FxHashMap::default();
            for voter in &mut self.voters {
                for vote in voter.top(self.each, recall)? {
                    let entry = tally.entry(vote.address).or_insert(unvoted(vote));
                    (entry.cost, entry.tie) = (entry.cost - 1.0, entry.tie.min(vote.cost));
                }
            }
            self.tally = Some(tally);
        }
        Ok(self.tally.get_or_insert_default())
    }
}

fn unvoted(nearest: Entry) -> Entry {
    Entry { cost: 0.0, tie: nearest.cost, ..nearest }
}

impl<'a> Ranking<'a> for Votes<'a> {
    fn top(&mut self, count: usize, recall: Recall) -> Result<Vec<Entry<'a>>> {
        let mut entries = Vec::from_iter(self.tally(recall)?.values().copied());
        if entries.len() < count {
            let (nearest, tally) = (self.all.top(count, recall)?, self.tally(recall)?);
            entries.extend(nearest.into_iter().filter(|entry| !tally.contains_key(&entry.address)).map(unvoted));
        }
        Ok(best(entries, count))
    }

    fn is_exact(&self, _: usize, recall: f32) -> Result<bool> {
        self.all.is_exact(self.each, recall)
    }

    fn members(&self, segment: usize) -> Result<RoaringBitmap> {
        self.all.members(segment)
    }

    fn describe(&self, _: usize, recall: Recall) -> Vec<String> {
        let head = format!("votes of {} objects, each for {} documents", self.voters.len(), self.each);
        outline(head, self.voters.iter().take(1).map(|voter| voter.describe(self.each, recall)))
    }
}

impl<'a> Measure<'a> for Votes<'a> {
    fn costs(&mut self, docs: &[DocAddress], recall: Recall) -> Result<Vec<Option<f64>>> {
        let members = docs.iter().map(|&address| self.all.is_member(address)).collect::<Result<Vec<_>>>()?;
        let tally = self.tally(recall)?;
        let cost = |address| tally.get(address).map_or(0.0, |entry| entry.cost);
        Ok(docs.iter().zip(members).map(|(address, is_member)| is_member.then(|| cost(address))).collect())
    }
}
