use rayon::prelude::*;
use tantivy::DocAddress;

use super::request::Example;
use super::scope::Scope;
use super::snapshot::Snapshot;
use crate::similarity::{Neighbour, Query, Request, gain_together, nearest, nearest_together};
use crate::{Error, Hit, Key, Result, Search, Similarity};

/// A similarity search, checked and bound to a snapshot.
pub(super) struct Plan<'a> {
    snapshot: &'a Snapshot,
    search: &'a Search<'a>,
    field: usize,
    similarity: &'a Similarity,
    /// The document that a `like` search names.
    example: Option<DocAddress>,
    /// One for each of the search's objects.
    queries: Vec<Query<'a>>,
}

impl<'a> Plan<'a> {
    pub fn new(scope: &Scope<'a>, search: &'a Search<'a>, name: &str, example: &'a Example) -> Result<Self> {
        let snapshot = scope.snapshot;
        if !(search.recall > 0.0 && search.recall <= 1.0) {
            return Err(Error::InvalidSearch(format!("recall must be above 0 and at most 1, not {}", search.recall)));
        }
        let (field, similarity) = snapshot.schema.resolve(name)?;
        similarity.require_distance(name)?;
        let unfit = |cause| Error::UnfitObject { field: name.to_owned(), key: None, cause };
        let (example, queries) = match example {
            Example::Near(object) => (None, vec![similarity.query(object).map_err(unfit)?]),
            Example::Like(key) => {
                let example = scope.require(key)?;
                let objects = snapshot.objects(example, field, similarity)?;
                if objects.is_empty() {
                    return Err(Error::InvalidSearch(format!("document {key} has no object in field {name:?}")));
                }
                let queries =
                    objects.iter().map(|object| similarity.query(object).map(Query::into_owned).map_err(unfit));
                (Some(example), queries.collect::<Result<_>>()?)
            }
        };
        Ok(Self { snapshot, search, field, similarity, example, queries })
    }

    pub fn run(&self, scope: &Scope) -> Result<Vec<Hit>> {
        let (mut neighbours, columns) = (Vec::new(), (self.snapshot.teams(self.field)?, scope.parts(self.field)?));
        for query in &self.queries {
            join(&mut neighbours, nearest(columns, query, self.request(), &crate::meter::Meter::default())?);
        }
        self.hits(neighbours)
    }

    /// Whether one call to [`run_together`](Self::run_together) can answer both.
    pub fn goes_with(&self, other: &Self) -> bool {
        let shape = |plan: &Self| (plan.field, plan.request());
        shape(self) == shape(other)
    }

    /// Answers plans that go with each other, in one pass over the data where the method allows.
    pub fn run_together(plans: &[Self], scope: &Scope) -> Result<Vec<Vec<Hit>>> {
        let Some(first) = plans.first() else { return Ok(Vec::new()) };
        let (parts, request) = (scope.parts(first.field)?, first.request());
        let queries: Vec<&Query> = plans.iter().flat_map(|plan| &plan.queries).collect();
        if !gain_together(parts, queries.len(), request) {
            return plans.par_iter().map(|plan| plan.run(scope)).collect();
        }
        let mut answers = nearest_together(parts, &queries, request.limit)?.into_iter();
        let neighbours = plans.iter().map(|plan| {
            let mut neighbours = Vec::new();
            answers.by_ref().take(plan.queries.len()).for_each(|found| join(&mut neighbours, found));
            neighbours
        });
        neighbours.collect::<Vec<_>>().into_par_iter().zip(plans).map(|(found, plan)| plan.hits(found)).collect()
    }

    fn request(&self) -> Request {
        let recall = (self.search.recall as f32).max(f32::MIN_POSITIVE);
        // One more, in case the example finds itself.
        let limit = self.search.limit.saturating_add(self.example.is_some().into());
        let fixed = self.search.candidates.map(|(proposed, measured)| (proposed.max(limit), measured.max(limit)));
        Request { limit: limit.max(1), recall: (recall < 1.0).then_some(recall), fixed, within: f64::INFINITY }
    }

    fn hits(&self, mut neighbours: Vec<Neighbour>) -> Result<Vec<Hit>> {
        if self.queries.len() > 1 {
            neighbours.sort_by(|a, b| address(a).cmp(&address(b)).then(a.distance.total_cmp(&b.distance)));
            neighbours.dedup_by_key(|neighbour| address(neighbour));
        }
        let mut hits = Vec::with_capacity(neighbours.len());
        for neighbour in neighbours.iter().filter(|neighbour| Some(address(neighbour)) != self.example) {
            // Adding zero turns -0 into 0, so that the two tie.
            let (address, distance) = (address(neighbour), neighbour.distance + 0.0);
            let key = Key::owned(self.snapshot.key(address)?);
            hits.push(Hit { key, distance, score: self.similarity.score(distance), address });
        }
        hits.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance).then_with(|| a.key.cmp(&b.key)));
        hits.truncate(self.search.limit);
        Ok(hits)
    }
}

fn address(neighbour: &Neighbour) -> DocAddress {
    DocAddress::new(neighbour.part, neighbour.doc)
}

/// Appends without a copy in the usual case of one object.
fn join(neighbours: &mut Vec<Neighbour>, found: Vec<Neighbour>) {
    if neighbours.is_empty() { *neighbours = found } else { neighbours.extend(found) }
}
