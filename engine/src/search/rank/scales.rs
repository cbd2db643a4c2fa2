//! Puts the parts of a fusion on one scale, by a sample of documents that depends on their keys alone.

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use pivotry_codecs::hash;
use pivotry_codecs::keys::KeyRef;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tantivy::DocAddress;

use super::{Context, Cost, Field, List, Measured, Recall, Term};
use crate::storage::lock;
use crate::{Key, Result};

const SAMPLE: usize = 64;
/// So many of the sample are measured against the rest, for a field's spread.
const PROBES: usize = 16;

/// What is known of each similarity field, by its number. Found on first use.
#[derive(Default)]
pub(crate) struct Samples {
    /// By rising hash.
    docs: Mutex<FxHashMap<usize, Arc<[DocAddress]>>>,
    spreads: Mutex<FxHashMap<usize, f64>>,
    /// How many have a sample. Each restricted search reads this, and so takes no lock.
    fields: AtomicUsize,
}

impl Samples {
    /// About what it holds on the heap.
    pub fn bytes(&self) -> usize {
        self.fields.load(Ordering::Relaxed) * (SAMPLE * size_of::<DocAddress>() + 256)
    }
}

/// What one shard knows of a part's scale.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::search) struct Sampled {
    /// The hash, key and cost of each document in its sample.
    docs: Vec<(u64, Key, Option<Cost>)>,
    best: Option<Cost>,
}

/// A part's scale over all shards: the mean and deviation of the sample's costs, and the best cost.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(in crate::search) struct Scale(Cost, Cost, Option<Cost>);

impl Sampled {
    pub fn new(context: Context, ranking: &mut Measured, field: Option<Field>, recall: Recall) -> Result<Self> {
        let docs = field.map(|field| sample_costs(context, field, ranking, recall)).transpose()?.unwrap_or_default();
        let described = docs.into_iter().map(|(address, cost)| {
            let key = context.scope.snapshot.key(address)?;
            Ok((hash_of(key), Key::owned(key), cost.map(Cost::new)))
        });
        // An approximate search for one document would miss the best too often.
        let best = ranking.top(List::FIRST, recall)?.first().map(|best| Cost::new(best.cost));
        Ok(Self { docs: described.collect::<Result<_>>()?, best })
    }
}

impl Scale {
    /// The sample of a whole is among those of its shards.
    pub fn new<'s>(shards: impl Iterator<Item = &'s Sampled> + Clone) -> Self {
        let mut docs = Vec::from_iter(shards.clone().flat_map(|shard| &shard.docs));
        docs.sort_unstable_by_key(|&(hash, key, _)| (hash, key));
        let (mean, deviation) = moments(docs.iter().take(SAMPLE).map(|(.., cost)| cost.map(Cost::get)));
        let best = shards.filter_map(|shard| shard.best).min_by(|a, b| a.get().total_cmp(&b.get()));
        Self(Cost::new(mean), Cost::new(deviation), best)
    }
}

impl<'a> Term<'a> {
    /// The best document adds minus `weight`, and one that is as near as the sample is on average adds nothing. Words have
    /// no field, and add nothing where they are missing.
    pub fn weighted(
        context: Context,
        (mut ranking, weight): (Measured<'a>, f64),
        field: Option<Field>,
        recall: Recall,
    ) -> Result<Self> {
        let usual = field.map(|field| usual_cost(context, field, &mut ranking, recall));
        Ok(Self::around((ranking, weight), usual.transpose()?.unwrap_or_default()))
    }

    /// The same on one shard of several.
    pub fn scaled(weighted: (Measured<'a>, f64), Scale(mean, deviation, best): Scale) -> Self {
        let mut term = Self::around(weighted, (mean.get(), deviation.get()));
        term.fix_unit(best.map(Cost::get));
        term
    }

    fn around((ranking, weight): (Measured<'a>, f64), (zero, spread): (f64, f64)) -> Self {
        Self { ranking, factor: weight, zero, absent: zero, least_unit: Some(spread) }
    }

    /// A distance over its `scale`, or else over the field's spread for each of the `summed` objects. A document that lacks the field is as far as the
    /// sample is on average.
    pub fn distance(
        context: Context,
        (mut ranking, weight): (Measured<'a>, f64),
        field: Field,
        (scale, summed): (Option<f64>, f64),
    ) -> Result<Self> {
        let absent = usual_cost(context, field, &mut ranking, None)?.0;
        let factor = weight / scale.map_or_else(|| spread(context, field).map(|spread| summed * spread), Ok)?;
        Ok(Self { ranking, factor, zero: 0.0, absent, least_unit: None })
    }
}

/// The mean and the standard deviation of the sample's costs.
fn usual_cost(context: Context, field: Field, ranking: &mut Measured, recall: Recall) -> Result<(f64, f64)> {
    Ok(moments(sample_costs(context, field, ranking, recall)?.into_iter().map(|(_, cost)| cost)))
}

fn sample_costs(
    context: Context,
    field: Field,
    ranking: &mut Measured,
    recall: Recall,
) -> Result<Vec<(DocAddress, Option<f64>)>> {
    let mut docs = sample(context, field)?.to_vec();
    docs.sort_unstable();
    Ok(docs.iter().copied().zip(ranking.costs(&docs, recall)?).collect())
}

/// The standard deviation of the distances between documents. If they are all alike, that distance itself.
fn spread(context: Context, field: Field) -> Result<f64> {
    let spreads = &context.scope.memo().samples.spreads;
    if let Some(&spread) = lock(spreads).get(&field.number) {
        return Ok(spread);
    }
    let (docs, mut distances) = (sample(context, field)?, Vec::new());
    for (place, &probe) in docs.iter().enumerate().take(PROBES) {
        let queries = field.queries_of(context.scope.snapshot, probe)?;
        distances.extend(field.distances(context, &queries[..queries.len().min(1)], &docs[place + 1..])?);
    }
    let (mean, deviation) = moments(distances);
    let spread = [deviation, mean.abs()].into_iter().find(|&spread| spread > 1e-6 * mean.abs()).unwrap_or(1.0);
    lock(spreads).insert(field.number, spread);
    Ok(spread)
}

/// Of the finite values, in an order that no segment decides.
fn moments(values: impl IntoIterator<Item = Option<f64>>) -> (f64, f64) {
    let mut values = Vec::from_iter(values.into_iter().flatten().filter(|value| value.is_finite()));
    values.sort_unstable_by(f64::total_cmp);
    let count = values.len().max(1) as f64;
    let mean = values.iter().sum::<f64>() / count;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt())
}

/// Of the documents that have the field and that the searcher may see, those whose keys have the least hashes.
fn sample(context: Context, field: Field) -> Result<Arc<[DocAddress]>> {
    let (scope, known) = (context.scope, &context.scope.memo().samples.docs);
    if let Some(docs) = lock(known).get(&field.number) {
        return Ok(docs.clone());
    }
    let docs: Arc<[_]> = context.log.stage(["sample", field.name], |meter| {
        let mut least = BinaryHeap::<(u64, KeyRef, DocAddress)>::new();
        for (number, segment) in scope.snapshot.segments.iter().enumerate() {
            for doc in scope.population(number).iter() {
                if doc % 4096 == 0 {
                    meter.check()?;
                }
                let key = segment.content.file.keys.key(doc)?;
                let hash = hash_of(key);
                let is_low = least.len() < SAMPLE || least.peek().is_some_and(|highest| hash <= highest.0);
                if is_low && field.column(context, number as u32).objects_in(doc)? > 0 {
                    least.push((hash, key, DocAddress::new(number as u32, doc)));
                    if least.len() > SAMPLE {
                        least.pop();
                    }
                }
            }
        }
        Result::<_>::Ok(least.into_sorted_vec().into_iter().map(|(_, _, address)| address).collect())
    })?;
    if lock(known).insert(field.number, docs.clone()).is_none() {
        scope.memo().samples.fields.fetch_add(1, Ordering::Relaxed);
    }
    Ok(docs)
}

fn hash_of(key: KeyRef) -> u64 {
    match key {
        KeyRef::Integer(integer) => hash::of_number(integer as u64),
        KeyRef::Text(text) => hash::of_bytes(text.as_bytes()),
    }
}
