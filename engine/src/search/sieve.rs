//! Thins a list: the best document of each group, and none that is close to a better one.

use rustc_hash::FxHashSet;
use tantivy::DocAddress;

use super::plan::Plan;
use super::rank::{Context, Field};
use super::values::Values;
use crate::similarity::Query;
use crate::{Distance, Result};

/// Counting the groups takes a pass over the matches, so it waits until this many documents have been turned away.
const PATIENCE: usize = 500;

pub(super) struct Sieve<'a> {
    context: Context<'a>,
    groups: Option<Groups<'a>>,
    distinct: Option<(Field<'a>, f64)>,
    kept: Vec<DocAddress>,
    /// The objects of those, if the distance has a direction.
    kept_objects: Vec<Query<'a>>,
    refused: usize,
}

struct Groups<'a> {
    values: Values<'a>,
    taken: FxHashSet<Vec<u8>>,
    count: Option<usize>,
}

impl<'a> Sieve<'a> {
    /// `None` if the plan keeps every document.
    pub fn new(context: Context<'a>, plan: &'a Plan<'a>) -> Result<Option<Self>> {
        let values = |field| context.log.stage(["group by", field], |meter| Values::of(context.scope, field, meter));
        let values = plan.search.group_by.map(values).transpose()?;
        let groups = values.map(|values| Groups { values, taken: FxHashSet::default(), count: None });
        let (distinct, kept, kept_objects) = (plan.distinct, Vec::new(), Vec::new());
        Ok((groups.is_some() || distinct.is_some()).then_some(Self {
            context,
            groups,
            distinct,
            kept,
            kept_objects,
            refused: 0,
        }))
    }

    /// Decides on the list's next document.
    pub fn keeps(&mut self, address: DocAddress) -> Result<bool> {
        self.context.log.meter.check()?;
        let group = self.groups.as_ref().map(|groups| groups.values.group(address)).transpose()?.flatten();
        let is_taken =
            self.groups.as_ref().zip(group.as_ref()).is_some_and(|(groups, group)| groups.taken.contains(group));
        if is_taken || !self.stands_apart(address)? {
            self.refused += 1;
            return Ok(false);
        }
        self.groups.iter_mut().zip(group).for_each(|(groups, group)| _ = groups.taken.insert(group));
        self.kept.push(address);
        Ok(true)
    }

    /// Whether every group has its document, so that the rest of the list need not be made.
    pub fn is_full(&mut self) -> Result<bool> {
        let Some(groups) = self.groups.as_mut().filter(|_| self.refused >= PATIENCE) else { return Ok(false) };
        if groups.count.is_none() {
            groups.count =
                Some(self.context.log.stage(["count", "groups"], |_| groups.values.groups_in(self.context.scope))?);
        }
        Ok(groups.count == Some(self.kept.len()))
    }

    fn stands_apart(&mut self, address: DocAddress) -> Result<bool> {
        let Some((field, least)) = self.distinct else { return Ok(true) };
        let objects = field.queries_of(self.context.scope.snapshot, address)?;
        let are_far = |queries: &[Query], docs: &[DocAddress]| {
            let distances = field.distances(self.context, queries, docs)?;
            Result::<_>::Ok(distances.into_iter().flatten().all(|distance| distance >= least))
        };
        let stands_apart = are_far(&objects, &self.kept)? && are_far(&self.kept_objects, &[address])?;
        if stands_apart && matches!(field.similarity.distance(), Distance::Kl | Distance::ReverseKl | Distance::Custom)
        {
            self.kept_objects.extend(objects);
        }
        Ok(stands_apart)
    }
}
