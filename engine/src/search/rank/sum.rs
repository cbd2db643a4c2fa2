//! A weighted sum of other rankings' costs: late interaction, feedback, and fusion by weights or distances.
//!
//! The terms' best documents are the candidates, and each gets its true sum. No other document can beat the sum of the
//! terms' last costs, so an exact search goes deeper until that is worse than its hits (Fagin's threshold algorithm). An
//! approximate one also stops once going deeper has brought too few better hits to matter.

use roaring::RoaringBitmap;
use rustc_hash::{FxHashMap, FxHashSet};
use tantivy::DocAddress;

use super::{
    Context, Entry, Field, Measure, Measured, Nearest, Ranking, Recall, all_exact, outline, plain, sort_best, union,
};
use crate::Result;
use crate::similarity::Query;

/// The terms are first read to this depth, or to four times the documents wanted.
const FIRST_DEPTH: usize = 40;
const DEEPER: usize = 3;
/// Up to so many documents, the true best cost little more.
const FEW: usize = 10_000;

/// Adds `factor × (cost − zero)`.
pub(in crate::search) struct Term<'a> {
    pub ranking: Measured<'a>,
    /// A negative one brings no candidates.
    pub factor: f64,
    pub zero: f64,
    /// The cost of a document that it lacks and other terms have.
    pub absent: f64,
    /// Set until the factor has been divided by the lead of the best cost over `zero`, or by this if it is more.
    pub least_unit: Option<f64>,
}

impl<'a> Term<'a> {
    /// One of several on the same field.
    pub fn new(ranking: Measured<'a>, factor: f64) -> Self {
        Self { ranking, factor, zero: 0.0, absent: f64::INFINITY, least_unit: None }
    }

    /// Takes the cost of the best document, the first time.
    pub fn fix_unit(&mut self, best: Option<f64>) {
        if let Some(least) = self.least_unit.take() {
            let lead = best.map(|best| self.zero - best).filter(|lead| lead.is_finite());
            self.factor /= Some(lead.unwrap_or(0.0).max(least)).filter(|&unit| unit > 0.0).unwrap_or(1.0);
        }
    }

    pub fn share(&self, cost: Option<f64>) -> f64 {
        if self.factor == 0.0 { 0.0 } else { self.factor * (cost.unwrap_or(self.absent) - self.zero) }
    }
}

pub(in crate::search) struct Sum<'a> {
    context: Context<'a>,
    /// For the plan.
    name: &'static str,
    pub terms: Vec<Term<'a>>,
    /// Whether it sums the distances of one query's objects, and scores as they do.
    pub scores_as_terms: bool,
    /// An object near which the best sums tend to lie. An approximate search measures its neighbours first.
    pub guide: Option<(Field<'a>, Query<'static>)>,
    depth: usize,
    /// The candidates that have no true sum yet, with the least that it can be; the most hopeful are last.
    waiting: Vec<(f64, DocAddress)>,
    /// The least sum of a document that is no candidate, if there is any.
    floor: Option<f64>,
    measured: Vec<Entry<'a>>,
    is_measured: FxHashSet<DocAddress>,
}

impl<'a> Sum<'a> {
    pub fn new(context: Context<'a>, name: &'static str, terms: Vec<Term<'a>>) -> Self {
        let (guide, waiting, floor, measured, is_measured) = Default::default();
        Self { context, name, terms, scores_as_terms: false, guide, depth: 0, waiting, floor, measured, is_measured }
    }

    /// Whether the least sums are true bounds. A negative term could take anything off.
    fn is_bounded(&self) -> bool {
        self.terms.iter().all(|term| term.factor >= 0.0)
    }

    /// Reads each term's best `depth` documents.
    fn deepen(&mut self, depth: usize, recall: Recall) -> Result<()> {
        // How much less than the floor each candidate's sum can be.
        let (mut leads, mut floor, mut are_all) = (FxHashMap::<DocAddress, f64>::default(), 0.0, true);
        let takes_all = depth >= self.context.len() / 2 || recall.is_none() && !self.is_bounded();
        for term in self.terms.iter_mut().filter(|term| term.factor >= 0.0 && !(takes_all && term.least_unit.is_none()))
        {
            let found = term.ranking.top(if takes_all { 1 } else { depth }, recall)?;
            term.fix_unit(found.first().map(|best| best.cost));
            let last = found.get(depth - 1).map(|last| last.cost.min(term.absent));
            (floor, are_all) = (floor + term.share(last), are_all && last.is_none());
            for entry in found.iter().filter(|entry| !self.is_measured.contains(&entry.address)) {
                *leads.entry(entry.address).or_default() += term.share(last) - term.share(Some(entry.cost));
            }
        }
        (self.depth, self.floor) = (depth, (!takes_all && !are_all).then_some(plain(floor)));
        if takes_all {
            let members = self.context.members(self)?.into_iter().zip(0..);
            let members =
                members.flat_map(|(docs, segment)| docs.into_iter().map(move |doc| DocAddress::new(segment, doc)));
            self.depth = usize::MAX;
            self.waiting = members.filter(|doc| !self.is_measured.contains(doc)).map(|doc| (f64::MIN, doc)).collect();
            return Ok(());
        }
        if let Some((field, guide)) = self.guide.as_ref().filter(|_| recall.is_some()) {
            let near = Nearest::new(self.context, *field, std::slice::from_ref(guide)).top(depth, recall)?;
            let new = near.iter().filter(|entry| !self.is_measured.contains(&entry.address));
            leads.extend(new.map(|entry| (entry.address, f64::INFINITY)));
        }
        // The margin is for rounding, since the true sum is added up in another order.
        let least = |lead: f64| floor - lead - 1e-9 * (floor.abs() + lead.abs());
        self.waiting = leads.into_iter().map(|(doc, lead)| (least(lead).max(f64::MIN), doc)).collect();
        self.waiting.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        Ok(())
    }

    /// Measures up to `budget` of the candidates that could be among the best `count`. Returns how many beat the last of
    /// those before.
    fn settle(&mut self, count: usize, mut budget: usize, recall: Recall) -> Result<usize> {
        let (before, is_bounded, mut gains, mut run) = (self.cutoff(count), self.is_bounded(), 0, count.max(16));
        loop {
            let cutoff = if is_bounded { self.cutoff(count) } else { f64::INFINITY };
            let hopeful = self.waiting.iter().rev().take(run.min(budget)).take_while(|(least, _)| *least <= cutoff);
            let mut docs = Vec::from_iter(hopeful.map(|&(_, address)| address));
            if docs.is_empty() {
                return Ok(gains);
            }
            self.waiting.truncate(self.waiting.len() - docs.len());
            docs.sort_unstable();
            for (&address, cost) in docs.iter().zip(self.costs(&docs, recall)?) {
                let entry = self.context.entry(address, cost.unwrap_or(f64::INFINITY))?;
                gains += usize::from(entry.cost < before);
                self.measured.push(entry);
                self.is_measured.insert(address);
            }
            (budget, run) = (budget - docs.len(), run.saturating_mul(2));
        }
    }

    /// The sum of the last of the best `count` so far.
    fn cutoff(&mut self, count: usize) -> f64 {
        if self.measured.len() < count {
            return f64::INFINITY;
        }
        self.measured.select_nth_unstable_by(count - 1, Entry::order).1.cost
    }
}

impl<'a> Ranking<'a> for Sum<'a> {
    fn top(&mut self, count: usize, recall: Recall) -> Result<Vec<Entry<'a>>> {
        let (count, mut is_first) = (count.max(1), true);
        let mut depth = self.depth.max(count.saturating_mul(4)).max(FIRST_DEPTH);
        loop {
            if depth > self.depth {
                self.deepen(depth, recall)?;
            }
            let budget = if recall.is_some() && self.floor.is_some() { depth.saturating_mul(2) } else { usize::MAX };
            let (gains, cutoff) = (self.settle(count, budget, recall)?, self.cutoff(count));
            let Some(floor) = self.floor else { break };
            let least = self.waiting.last().map_or(floor, |&(least, _)| least.min(floor));
            let is_stable = |recall: f32| gains as f32 <= (1.0 - recall) * count as f32 && self.measured.len() >= count;
            if cutoff < least && self.is_bounded() || !is_first && recall.is_some_and(is_stable) {
                break;
            }
            (depth, is_first) = (depth.saturating_mul(DEEPER), false);
        }
        Ok(sort_best(&mut self.measured, count).to_vec())
    }

    fn is_exact(&self, _: usize, recall: f32) -> Result<bool> {
        Ok(self.context.len() <= FEW && all_exact(self.terms.iter().map(|term| &term.ranking), FIRST_DEPTH, recall)?)
    }

    fn members(&self, segment: usize) -> Result<RoaringBitmap> {
        // Terms that lack no document of the others all have the same.
        let different = if self.terms[0].absent == f64::INFINITY { 1 } else { self.terms.len() };
        union(self.terms[..different].iter().map(|term| &term.ranking), segment)
    }

    fn score(&self, cost: f64) -> f64 {
        let count = self.terms.len() as f64;
        if self.scores_as_terms { count * self.terms[0].ranking.score(cost / count) } else { 0.0 - cost }
    }

    fn describe(&self, _: usize, recall: Recall) -> Vec<String> {
        let terms = self.terms.iter().filter(|term| term.factor >= 0.0);
        let head = format!("{}, {} terms", self.name, self.terms.len());
        outline(head, terms.map(|term| term.ranking.describe(FIRST_DEPTH, recall)))
    }
}

impl<'a> Measure<'a> for Sum<'a> {
    fn costs(&mut self, docs: &[DocAddress], recall: Recall) -> Result<Vec<Option<f64>>> {
        let mut sums = vec![(0.0, false); docs.len()];
        for term in &mut self.terms {
            for ((sum, is_member), cost) in sums.iter_mut().zip(term.ranking.costs(docs, recall)?) {
                (*sum, *is_member) = (*sum + term.share(cost), *is_member || cost.is_some());
            }
        }
        Ok(sums.into_iter().map(|(sum, is_member)| is_member.then_some(plain(sum))).collect())
    }
}
