use roaring::RoaringBitmap;
use tantivy::DocAddress;

use super::{Context, Entry, Measure, Ranking, Recall};
use crate::search::text::TextQuery;
use crate::{Result, Words};

/// A cost is minus BM25.
pub(in crate::search) struct ByWords<'a> {
    context: Context<'a>,
    query: TextQuery<'a>,
}

impl<'a> ByWords<'a> {
    pub fn new(context: Context<'a>, words: &'a Words<'a>) -> Result<Self> {
        let look_up = |meter| TextQuery::new(context.scope, words.text, &words.fields, meter);
        Ok(Self { context, query: context.log.stage(["look up", "words"], look_up)? })
    }
}

impl<'a> Ranking<'a> for ByWords<'a> {
    fn top(&mut self, count: usize, _: Recall) -> Result<Vec<Entry<'a>>> {
        let context = self.context;
        let asked = count.saturating_add(context.excluded.len());
        let found = context.log.stage(["search", "words"], |meter| self.query.top(asked, meter))?;
        let others = found.into_iter().filter(|&(_, address)| !context.excludes(address));
        others.take(count).map(|(score, address)| context.entry(address, -score)).collect()
    }

    fn is_exact(&self, _: usize, _: f32) -> Result<bool> {
        Ok(true)
    }

    fn members(&self, segment: usize) -> Result<RoaringBitmap> {
        self.query.members(segment, &self.context.log.meter)
    }

    fn describe(&self, _: usize, _: Recall) -> Vec<String> {
        vec!["words: BM25, exact".to_owned()]
    }
}

impl<'a> Measure<'a> for ByWords<'a> {
    fn costs(&mut self, docs: &[DocAddress], _: Recall) -> Result<Vec<Option<f64>>> {
        let scores = self.context.log.stage(["score", "words"], |meter| self.query.scores(docs, meter))?;
        Ok(scores.into_iter().map(|score| (score > 0.0).then_some(-score)).collect())
    }
}
