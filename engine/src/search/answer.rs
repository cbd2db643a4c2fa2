//! From searches to hits, singly and in batches.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use rayon::prelude::*;

use super::plan::Plan;
use super::request::Target;
use super::scope::Scope;
use super::{Matcher, best, text};
use crate::{Error, Filter, Hit, Result, Search, Searcher};

pub(super) fn answer(searcher: &Searcher, search: &Search) -> Result<Vec<Hit>> {
    answer_within(&Scope::new(searcher, bind(searcher, search.filter.as_ref())?.as_ref())?, search)
}

pub(super) fn answer_batch(searcher: &Searcher, searches: &[Search]) -> Result<Vec<Vec<Hit>>> {
    let plans = searches.par_iter().map(|search| match &search.target {
        Target::Similar(field, example) => Plan::new(&searcher.0, search, field, example).map(Some),
        _ => Ok(None),
    });
    let mut groups = HashMap::new();
    for (number, (search, plan)) in searches.iter().zip(plans.collect::<Vec<_>>()).enumerate() {
        let at_fault = |cause| Error::InBatch { number, cause: Box::new(cause) };
        let group = match groups.entry(search.filter.as_ref()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let matcher = bind(searcher, *entry.key()).map_err(at_fault)?;
                entry.insert(Group { matcher, ..Group::default() })
            }
        };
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
    matcher: Option<Matcher<'a>>,
    plans: Vec<Plan<'a>>,
    plan_numbers: Vec<usize>,
    others: Vec<(usize, &'a Search<'a>)>,
}

impl Group<'_> {
    /// The matches are held only meanwhile, so a batch of many filters needs the memory of a few.
    fn answer(self, searcher: &Searcher) -> Result<Vec<(usize, Vec<Hit>)>> {
        let scope = Scope::new(searcher, self.matcher.as_ref())?;
        let others = self.others.par_iter().map(|&(number, search)| Ok((number, answer_within(&scope, search)?)));
        let mut answers = others.collect::<Result<Vec<_>>>()?;
        let runs = self.plans.par_chunk_by(Plan::goes_with).map(|plans| Plan::run_together(plans, &scope));
        answers.extend(self.plan_numbers.into_iter().zip(runs.collect::<Result<Vec<_>>>()?.into_iter().flatten()));
        Ok(answers)
    }
}

fn bind<'a>(searcher: &Searcher, filter: Option<&'a Filter>) -> Result<Option<Matcher<'a>>> {
    filter.map(|filter| Matcher::new(filter, &searcher.0.schema, &searcher.0.commit.payload.fields)).transpose()
}

fn answer_within(scope: &Scope, search: &Search) -> Result<Vec<Hit>> {
    match &search.target {
        Target::Similar(field, example) => Plan::new(scope.snapshot, search, field, example)?.run(scope),
        Target::Text(words) => text::search(scope, words, search.limit),
        Target::Everything => best::by_key(scope, search.limit),
    }
}
