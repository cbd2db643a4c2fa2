//! From searches to hits, singly and in batches.

use std::collections::HashMap;

use rayon::prelude::*;

use super::plan::Plan;
use super::request::Target;
use super::scope::Scope;
use super::{best, text};
use crate::meter::Meter;
use crate::{Error, Filter, Hit, Result, Search, Searcher};

pub(super) fn answer(searcher: &Searcher, search: &Search) -> Result<Vec<Hit>> {
    answer_within(&Scope::new(searcher, search.filter.as_ref(), &Meter::default())?, search)
}

pub(super) fn answer_batch(searcher: &Searcher, searches: &[Search]) -> Result<Vec<Vec<Hit>>> {
    let plans = searches.par_iter().map(|search| match &search.target {
        Target::Similar(field, example) => {
            Plan::new(&Scope::new(searcher, None, &Meter::default())?, search, field, example).map(Some)
        }
        _ => Ok(None),
    });
    let mut groups = HashMap::<_, Group>::new();
    for (number, (search, plan)) in searches.iter().zip(plans.collect::<Vec<_>>()).enumerate() {
        let at_fault = |cause| Error::InBatch { number, cause: Box::new(cause) };
        Scope::new(searcher, search.filter.as_ref(), &Meter::default()).map_err(at_fault)?;
        let group = groups.entry(search.filter.as_ref().map(Filter::fingerprint)).or_default();
        group.filter = search.filter.as_ref();
        match plan.map_err(at_fault)? {
            Some(plan) => {
                group.plans.push(plan);
                group.plan_numbers.push(number);
            }
            None => group.others.push((number, search)),
        }
    }
    let answers = groups.into_par_iter().map(|(_, group)| group.answer(searcher)).collect::<Result<Vec<_>>>()?;
    let mut in_order = vec![Vec::new(); searches.len()];
    answers.into_iter().flatten().for_each(|(number, hits)| in_order[number] = hits);
    Ok(in_order)
}

/// The searches of a batch that have equal filters, with their places in it.
#[derive(Default)]
struct Group<'a> {
    filter: Option<&'a Filter>,
    plans: Vec<Plan<'a>>,
    plan_numbers: Vec<usize>,
    others: Vec<(usize, &'a Search<'a>)>,
}

impl Group<'_> {
    /// The matches are held only meanwhile, so a batch of many filters needs the memory of a few.
    fn answer(self, searcher: &Searcher) -> Result<Vec<(usize, Vec<Hit>)>> {
        let scope = Scope::new(searcher, self.filter, &Meter::default())?;
        let others = self.others.par_iter().map(|&(number, search)| Ok((number, answer_within(&scope, search)?)));
        let mut answers = others.collect::<Result<Vec<_>>>()?;
        let runs = self.plans.par_chunk_by(Plan::goes_with).map(|plans| Plan::run_together(plans, &scope));
        answers.extend(self.plan_numbers.into_iter().zip(runs.collect::<Result<Vec<_>>>()?.into_iter().flatten()));
        Ok(answers)
    }
}

fn answer_within(scope: &Scope, search: &Search) -> Result<Vec<Hit>> {
    match &search.target {
        Target::Similar(field, example) => Plan::new(scope, search, field, example)?.run(scope),
        Target::Text(words) => text::search(scope, words, search.limit),
        Target::Everything => best::by_key(scope, search.limit),
    }
}
